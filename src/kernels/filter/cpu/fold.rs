//! Sums, weighted or not, and extremes: stages, each of whose rows folds some shifted rows of earlier ones.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::rings::{BLOCK_BYTES, Rings};
use super::rows::Coding;
use super::{Plan, RowFilter, members};
use crate::cpu::simd;
use crate::kernels::filter::pass::{Combiner, Pass, Taps};
use crate::kernels::reduce::cpu::convert;
use crate::numeric::{Number, with_number};
use crate::{DType, Result, Scalar};

/// Each rung of a ladder has windows so many times as long as the one below. More would take more loads, and fewer more
/// stores.
const RADIX: usize = 4;
/// The bytes of a vector.
const VECTOR: usize = BLOCK_BYTES / 8;

#[derive(Clone, Copy)]
struct Tap {
    stage: usize,
    shift: [usize; 2],
}

#[derive(Default)]
struct Stage {
    taps: Vec<Tap>,
    /// The bytes of one for each tap, or of none.
    weights: Vec<u64>,
    /// How many rows and columns of the input it spans beyond its first.
    reach: [usize; 2],
    /// The rows of it that later stages need at once.
    depth: usize,
}

/// Writes each element of its last argument from those that lie at some positions on in its first.
type RowLoop = fn(&[u8], &[usize], &[u64], &mut [u8]);

/// The first is the input, and the last the results.
pub(super) struct Stages {
    stages: Vec<Stage>,
    fold: Combiner,
    dtype: DType,
    kernel: RowLoop,
}

impl Stages {
    /// `arrays` are the bytes of the pass's taps.
    pub(super) fn new(pass: &Pass, fold: Combiner, arrays: &[&[u8]]) -> Stages {
        let (dtype, size) = (pass.planes.dtype(), pass.frame.size);
        let kernel = kernel(fold, dtype, matches!(pass.taps, Taps::Weights(_) | Taps::Separable(_)));
        let mut stages = Stages { stages: vec![Stage { depth: 1, ..Stage::default() }], fold, dtype, kernel };
        match pass.taps {
            Taps::Box => [1, 0].into_iter().for_each(|axis| stages.add_ladder(axis, size[axis])),
            Taps::Footprint(_) => {
                let taps = members(pass, Some(arrays[0])).into_iter().map(|shift| Tap { stage: 0, shift });
                stages.add(taps.collect(), Vec::new(), size.map(|side| side - 1));
            }
            Taps::Weights(_) => stages.add_weighted(arrays[0], size),
            Taps::Separable(_) => {
                stages.add_weighted(arrays[1], [1, size[1]]);
                stages.add_weighted(arrays[0], [size[0], 1]);
            }
        }
        stages
    }

    /// The last stage's position and reach.
    fn last(&self) -> (usize, [usize; 2]) {
        (self.stages.len() - 1, self.stages[self.stages.len() - 1].reach)
    }

    fn add(&mut self, taps: Vec<Tap>, weights: Vec<u64>, reach: [usize; 2]) {
        for tap in &taps {
            let earlier = &mut self.stages[tap.stage];
            earlier.depth = earlier.depth.max(reach[0] - earlier.reach[0] - tap.shift[0] + 1);
        }
        self.stages.push(Stage { taps, weights, reach, depth: 1 });
    }

    fn add_weighted(&mut self, bytes: &[u8], size: [usize; 2]) {
        let ((stage, reach), dtype) = (self.last(), self.dtype);
        let is_zero = |weight: &[u8]| Scalar::from_stored_bytes(weight, dtype).to_f64() == 0.0;
        let tap = |(at, weight)| (Tap { stage, shift: [at / size[1], at % size[1]] }, weight);
        let (taps, weights): (_, Vec<&[u8]>) =
            bytes.chunks(dtype.size()).enumerate().filter(|(_, weight)| !is_zero(weight)).map(tap).unzip();
        let weights = bytemuck::pod_collect_to_vec(&weights.concat());
        self.add(taps, weights, [reach[0] + size[0] - 1, reach[1] + size[1] - 1]);
    }

    /// Folds windows of `len` along an axis from those of 1, 4, 16 … elements, as many of each as its digits say.
    ///
    /// Unlike a running sum this never cancels, keeps an infinity or a NaN within its windows, and has no origin.
    fn add_ladder(&mut self, axis: usize, len: usize) {
        let (first, reach) = self.last();
        let along = |distance: usize| [0, 1].map(|side| if side == axis { distance } else { 0 });
        let reaching = |len: usize| [0, 1].map(|side| reach[side] + along(len - 1)[side]);
        let mut span = 1;
        while len / span >= 2 * RADIX {
            let stage = self.last().0;
            let taps = (0..RADIX).map(|part| Tap { stage, shift: along(part * span) }).collect();
            span *= RADIX;
            self.add(taps, Vec::new(), reaching(span));
        }
        let (mut taps, mut covered) = (Vec::new(), 0);
        for stage in (first..self.stages.len()).rev() {
            while covered + span <= len {
                taps.push(Tap { stage, shift: along(covered) });
                covered += span;
            }
            span /= RADIX;
        }
        if len > 1 {
            self.add(taps, Vec::new(), reaching(len));
        }
    }
}

impl Plan for Stages {
    fn coding(&self) -> Coding {
        if self.fold == Combiner::Sum {
            Coding::Numbers
        } else {
            Coding::Orders { inverted: self.fold == Combiner::Min }
        }
    }

    fn start(&self, columns: usize) -> Result<Box<dyn RowFilter + '_>> {
        let width = columns + self.last().1[1];
        let rings =
            Rings::new(self.dtype.size(), self.stages.iter().map(|stage| [stage.depth, width - stage.reach[1]]))?;
        Ok(Box::new(Folding { plan: self, rings, width, positions: Vec::new(), decoded: Vec::new() }))
    }
}

struct Folding<'a> {
    plan: &'a Stages,
    rings: Rings,
    /// The columns of the input.
    width: usize,
    positions: Vec<usize>,
    decoded: Vec<u64>,
}

impl RowFilter for Folding<'_> {
    fn room(&mut self, row: usize) -> (&mut [u8], &mut [u8]) {
        (self.rings.row(0, row), &mut [])
    }

    fn advance(&mut self, row: usize) -> Option<&[u8]> {
        let (Stages { stages, dtype, kernel, .. }, size) = (self.plan, self.plan.dtype.size());
        for (index, stage) in stages.iter().enumerate().skip(1) {
            let (own, rings) = (row.checked_sub(stage.reach[0])?, &self.rings.each);
            self.positions.clear();
            self.positions
                .extend(stage.taps.iter().map(|tap| rings[tap.stage].position(own + tap.shift[0]) + tap.shift[1]));
            let (start, len) =
                (rings[index].position(own), (self.width - stage.reach[1]).next_multiple_of(BLOCK_BYTES / size));
            let (earlier, out) = self.rings.bytes().split_at_mut(start * size);
            kernel(earlier, &self.positions, &stage.weights, &mut out[..len * size]);
        }
        let (last, reach) = self.plan.last();
        let results = &self.rings.row(last, row - reach[0])[..(self.width - reach[1]) * size];
        let Coding::Orders { inverted } = self.plan.coding() else { return Some(results) };
        self.decoded.resize(results.len().div_ceil(8), 0);
        let decoded = &mut cast_slice_mut(&mut self.decoded)[..results.len()];
        with_number!(*dtype, T => convert(cast_slice(results), cast_slice_mut(decoded), move |order: <T as Number>::Order| {
            T::from_order(if inverted { !order } else { order })
        }));
        Some(decoded)
    }
}

fn kernel(fold: Combiner, dtype: DType, is_weighted: bool) -> RowLoop {
    macro_rules! folding {
        ($type:ty, $identity:expr, $step:expr) => {
            |rows, positions, weights, out| {
                let (rows, weights, out) = (cast_slice(rows), cast_slice(weights), cast_slice_mut(out));
                fold_rows::<$type, { VECTOR / size_of::<$type>() }>(rows, positions, weights, out, $identity, $step)
            }
        };
    }
    match (fold, dtype) {
        (Combiner::Sum, DType::F32) if is_weighted => folding!(f32, 0.0, |sum, x, weight| sum + x * weight),
        (Combiner::Sum, DType::F64) if is_weighted => folding!(f64, 0.0, |sum, x, weight| sum + x * weight),
        (Combiner::Sum, DType::F32) => folding!(f32, 0.0, |sum, x, _| sum + x),
        (Combiner::Sum, DType::F64) => folding!(f64, 0.0, |sum, x, _| sum + x),
        (Combiner::Sum, DType::U8 | DType::I8) => folding!(u8, 0, |sum, x, _| sum.wrapping_add(x)),
        (Combiner::Sum, DType::U16 | DType::I16) => folding!(u16, 0, |sum, x, _| sum.wrapping_add(x)),
        (Combiner::Sum, DType::U32 | DType::I32) => folding!(u32, 0, |sum, x, _| sum.wrapping_add(x)),
        (Combiner::Sum, _) => folding!(u64, 0, |sum, x, _| sum.wrapping_add(x)),
        _ => with_number!(dtype, T => folding!(<T as Number>::Order, T::FIRST, |greatest, x, _| greatest.max(x))),
    }
}

/// Eight vectors at once hide the latency of an addition. Only as separate variables do they stay in registers.
#[inline(always)]
fn fold_rows<T: Pod, const LANES: usize>(
    rows: &[T],
    positions: &[usize],
    weights: &[T],
    out: &mut [T],
    identity: T,
    step: impl Fn(T, T, T) -> T,
) {
    macro_rules! with_states {
        ($($state:ident $vector:literal)*) => {
            for (block, out) in out.as_chunks_mut::<LANES>().0.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                $(let mut $state = [identity; LANES];)*
                for (tap, position) in positions.iter().enumerate() {
                    let vectors = rows[position + block * 8 * LANES..][..8 * LANES].as_chunks::<LANES>().0;
                    let weight = weights.get(tap).copied().unwrap_or(identity);
                    $(for lane in 0..LANES {
                        $state[lane] = step($state[lane], vectors[$vector][lane], weight);
                    })*
                }
                *out = [$($state),*];
            }
        };
    }
    simd(
        #[inline(always)]
        move || with_states!(a 0 b 1 c 2 d 3 e 4 f 5 g 6 h 7),
    );
}

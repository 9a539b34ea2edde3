//! The segmented kernel on the GPU.

use std::ops::Range;

use super::segments::{Piece, PieceLimits, Plan, WEIGHT_BITS};
use super::{OPERATIONS, Segments, WeightedSummary};
use crate::exec::{Source, SourceKey, Window, WindowPlan, declare_lane};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Launch, Shader, include_wgsl};
use crate::numeric::{Accumulator, Exact, KeyRange, Lane};
use crate::{DType, Result, Summary};

/// Zones and rows are often small, so a workgroup is too.
const WORKGROUP_SIZE: u32 = 64;
/// These bound an invocation's loop turns, and keep every digit of its sums and of the totals within 31 bits.
const LIMITS: PieceLimits = PieceLimits { run_elements: 32, runs: 8 * WORKGROUP_SIZE as usize, elements: 4096 };
/// Enough to fill a GPU, while the table and the results stay small.
const MAX_PIECES: u64 = 4096;
/// The count and the two extremes.
const HEADER_WORDS: usize = 5;
/// The digits of a weight, and two for carries.
const WEIGHT_DIGITS: usize = WEIGHT_BITS as usize / 16 + 2;

/// Where a piece's totals lie in its result, as digits of 16 bits.
struct Format {
    /// The digits of one value.
    digits: usize,
    /// The exponent of the lowest bit of the lowest place.
    unit: i32,
    weight: Range<usize>,
    sum: Range<usize>,
    squares: Range<usize>,
}

impl Format {
    fn of(dtype: DType) -> Format {
        let (digits, last_place, unit) = match dtype.lane() {
            Lane::F32 => (3, 15, -150),
            Lane::F64 => (5, 127, -1075),
            _ => (dtype.size().div_ceil(2), 0, 0),
        };
        let weight = HEADER_WORDS..HEADER_WORDS + WEIGHT_DIGITS;
        let sum = weight.end..weight.end + last_place + digits + WEIGHT_DIGITS;
        let squares = sum.end..sum.end + 2 * (last_place + digits) + WEIGHT_DIGITS;
        Format { digits, unit, weight, sum, squares }
    }

    fn words(&self) -> usize {
        self.squares.end
    }

    fn decode(&self, words: &[i32], piece: &Piece, dtype: DType) -> WeightedSummary {
        let key = |at: usize| u64::from(words[at + 1] as u32) << 32 | u64::from(words[at] as u32);
        let extremes = (words[0] > 0).then(|| KeyRange { first: key(1) ^ dtype.lane().all_ones(), last: key(3) });
        let sum = total(&words[self.sum.clone()], self.unit);
        let squares = total(&words[self.squares.clone()], 2 * self.unit);
        let values = Summary { count: words[0] as u64, extremes, sum, squares, ..Summary::empty(dtype) };
        WeightedSummary::new(values, total(&words[self.weight.clone()], 0), piece.base)
    }
}

fn total(digits: &[i32], unit: i32) -> Exact {
    let mut total = Accumulator::default();
    for (place, &digit) in (0..).zip(digits).filter(|(_, digit)| **digit != 0) {
        total.add(digit.into(), unit + 16 * place);
    }
    total.total()
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Segmented(SourceKey);

impl Kernel for Segmented {
    const NAME: &'static str = "segmented";

    fn shader(&self) -> Shader {
        let (mut shader, dtype) = (Shader::default(), self.0.dtype(0));
        let format = Format::of(dtype);
        declare_lane(&mut shader, dtype.lane());
        self.0.write(&mut shader);
        for (name, value) in [
            ("WG_SIZE", WORKGROUP_SIZE as usize),
            ("DIGITS", format.digits),
            ("WEIGHT_AT", format.weight.start),
            ("SUM_AT", format.sum.start),
            ("SQUARES_AT", format.squares.start),
            ("RESULT_WORDS", format.words()),
        ] {
            shader.constant(name, value as u32);
        }
        shader.include(include_wgsl!("segmented"));
        shader
    }
}

pub(super) async fn summarise(
    source: &Source,
    segments: &Segments,
    nodata: Option<KeyRange>,
    summaries: &mut [WeightedSummary],
) -> Result<()> {
    let (gpu, dtype) = (source.context().gpu()?, source.dtype(0));
    let format = Format::of(dtype);
    let piece_bytes = (16 * (LIMITS.runs + 1)).max(4 * format.words()) as u64;
    let by_work = gpu.caps.work_per_submit / (OPERATIONS * LIMITS.elements as u64);
    let max_pieces = MAX_PIECES.min(gpu.caps.workgroups.into()).min(gpu.caps.max_binding / piece_bytes).min(by_work);

    let mut collect = async |plan: Plan, results: Buffer| {
        let words: Vec<i32> = gpu.read(&results, plan.pieces.len() * format.words()).await?;
        let mut pieces = plan.pieces.iter().zip(words.chunks(format.words()));
        pieces.try_for_each(|(piece, words)| summaries[piece.segment].absorb(format.decode(words, piece, dtype)))
    };
    // One dispatch runs while the host plans the next and adds up the last.
    let mut in_flight = None;
    for window in source.windows(gpu, &WindowPlan { max_groups: usize::MAX, operations: 1, sink: None })? {
        for plan in segments.plans(window.indices.span(), &LIMITS, max_pieces.max(1) as usize) {
            let results = dispatch(gpu, &window, &plan, nodata, format.words())?;
            if let Some((plan, results)) = in_flight.replace((plan, results)) {
                collect(plan, results).await?;
            }
        }
    }
    match in_flight {
        Some((plan, results)) => collect(plan, results).await,
        None => Ok(()),
    }
}

fn dispatch(gpu: &Gpu, window: &Window, plan: &Plan, nodata: Option<KeyRange>, result_words: usize) -> Result<Buffer> {
    let (pieces, origin) = (plan.pieces.len(), window.indices.span().start);
    let mut table: Vec<[u32; 4]> = Vec::with_capacity(pieces + plan.runs.len());
    table.extend(
        plan.pieces.iter().map(|piece| [pieces + piece.runs.start, pieces + piece.runs.end, 0, 0].map(|at| at as u32)),
    );
    for piece in &plan.pieces {
        table.extend(plan.runs[piece.runs.clone()].iter().map(|run| {
            let (start, len, shift) = (run.elements.start - origin, run.elements.len(), run.exponent - 32 * piece.base);
            [start as u32, len as u32 | (shift as u32) << 16, run.significand as u32, (run.significand >> 32) as u32]
        }));
    }
    // No key lies within a range that ends before it starts.
    let nodata = nodata.unwrap_or(KeyRange { first: 1, last: 0 });
    let table = gpu.upload(bytemuck::cast_slice(&table))?;
    let results = gpu.allocate((4 * pieces * result_words) as u64)?;
    let own = [Binding::uniform(&[nodata.first, nodata.last]), table.read(), results.write()];
    let work = OPERATIONS * plan.pieces.iter().map(|piece| piece.elements as u64).sum::<u64>();
    gpu.dispatch(&Segmented(window.key.clone()), Launch { work, ..window.launch(pieces as u32, own) })?;
    Ok(results)
}

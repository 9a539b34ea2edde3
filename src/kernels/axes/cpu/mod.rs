//! Reductions along axes on the CPU. As on the GPU, rows of elements are added to rows of slots.
//!
//! How a box is cut depends on its shape alone, so results do not depend on the number of threads.

mod folds;
pub(crate) mod scaled;
mod slots;

use std::ops::Range;

use bytemuck::cast_slice_mut;
use folds::{
    Euclidean, Extreme, Integer, Mean, Moments, NarrowEuclidean, NarrowMoments, Position, Powers, Product, Sum,
};
use slots::{Slots, States, Values, slots_of};

use super::{Extents, Operator, Parameters, Reduction};
use crate::cpu::{CHUNK, Cpu, simd, split};
use crate::exec::{BLOCK, CpuSource, Reader};
use crate::numeric::{Lane, Number};
use crate::{DType, Scalar, bf16, f16};

/// Slabs of up to this many elements are turned in the cache, so that many of them share the vectors.
const SMALL_SLAB: usize = 128;
/// Narrow rows are folded to about this many slots: enough vectors to hide the latency of an addition.
const FOLDED_WIDTH: usize = 128;
/// At least so many folds make any width a whole number of unrolled vector steps.
const MIN_FOLDS: usize = 16;
/// Beyond this many steps the rows are halved and the halves merged, which bounds the serial rounding error.
const MAX_STEPS: usize = 512;
/// With fewer tasks than this, the rows of each are shared among threads instead, in as many parts.
const MIN_TASKS: usize = 64;

pub(super) fn reduce(
    cpu: &Cpu,
    source: &CpuSource<'_>,
    extents: Extents,
    (reduction, parameters): (Reduction, Parameters),
    out: &mut [u8],
) {
    let Extents { reduced, inner, .. } = extents;
    let folds = match inner * MIN_FOLDS <= BLOCK {
        true => (FOLDED_WIDTH / inner).max(MIN_FOLDS).min(reduced / 16).max(1).next_power_of_two(),
        false => 1,
    };
    let slots = slots_for(reduction, parameters);
    let plan = Plan { source, extents, folds, slots: &*slots, result: reduction.result_dtype() };

    let tile_width = inner.min(BLOCK);
    let task_results = tile_width * (CHUNK / tile_width / reduced).max(1);
    let tasks = split(0..extents.results(), task_results).zip(out.chunks_mut(task_results * plan.result.size()));
    let tasks: Vec<_> = tasks.collect();
    if tasks.len() < MIN_TASKS && reduced * tile_width > 4 * CHUNK {
        return tasks.into_iter().for_each(|(results, out)| Walk::new(&plan).tiles(results, out, Some(cpu)));
    }
    cpu.map_chunks(tasks, &|(results, out): (_, &mut [u8])| match reduced * inner <= SMALL_SLAB {
        true => Walk::new(&plan).small_slabs(results, out),
        false => Walk::new(&plan).tiles(results, out, None),
    });
}

fn slots_for(Reduction { operator, dtype, skip_nan }: Reduction, Parameters { ddof, p }: Parameters) -> Box<dyn Slots> {
    let extreme = Extreme::new(dtype, matches!(operator, Operator::Min | Operator::ArgMin));
    let moments = Moments { ddof: ddof.into(), root: operator == Operator::Std };
    match operator {
        Operator::Sum if dtype.is_float() => slots_of(Sum, skip_nan),
        Operator::Sum => slots_of(Integer::<false>, false),
        Operator::Product if dtype.is_float() => slots_of(Product, skip_nan),
        Operator::Product => slots_of(Integer::<true>, false),
        Operator::Min | Operator::Max => slots_of(extreme, skip_nan),
        Operator::ArgMin | Operator::ArgMax => slots_of(Position(extreme), skip_nan),
        Operator::Mean => slots_of(Mean, skip_nan),
        Operator::Variance | Operator::Std if dtype == DType::F64 => slots_of(moments, skip_nan),
        Operator::Variance | Operator::Std => slots_of(NarrowMoments(moments), skip_nan),
        Operator::Euclidean if dtype == DType::F64 => slots_of(Euclidean, skip_nan),
        Operator::Euclidean => slots_of(NarrowEuclidean, skip_nan),
        Operator::PNorm => slots_of(Powers(p), skip_nan),
    }
}

struct Plan<'a> {
    source: &'a CpuSource<'a>,
    extents: Extents,
    /// Rows in one step, a power of two. It is 1 unless a tile has all the columns.
    folds: usize,
    slots: &'a dyn Slots,
    result: DType,
}

/// Some columns of one slab.
#[derive(Clone, Copy)]
struct Tile {
    slab: usize,
    column: usize,
    columns: usize,
}

/// One thread's work and its scratch memory.
struct Walk<'a> {
    plan: &'a Plan<'a>,
    reader: Reader<'a>,
    widened: Vec<u64>,
    results: Vec<u64>,
}

impl<'a> Walk<'a> {
    fn new(plan: &'a Plan<'a>) -> Walk<'a> {
        Walk { plan, reader: plan.source.reader(0..0), widened: Vec::new(), results: Vec::new() }
    }

    /// Computes a range of the results, tile by tile. With `threads`, each tile's rows are shared among them.
    fn tiles(&mut self, results: Range<usize>, out: &mut [u8], threads: Option<&Cpu>) {
        let Plan { extents: Extents { reduced, inner, .. }, folds, slots, result, .. } = *self.plan;
        let mut states = States::default();
        let mut next = results.start;
        while next < results.end {
            let columns = (inner - next % inner).min(results.end - next).min(BLOCK);
            let tile = Tile { slab: next / inner, column: next % inner, columns };
            match threads {
                Some(cpu) => self.shared_rows(tile, cpu, &mut states),
                None => self.rows(tile, 0..reduced, &mut states),
            }
            (0..folds.ilog2()).for_each(|_| slots.halve(&mut states));
            slots.finish(&states, inner as u64, &mut self.results);
            store(result, &self.results[..columns], &mut out[(next - results.start) * result.size()..]);
            next += columns;
        }
    }

    fn shared_rows(&self, tile: Tile, cpu: &Cpu, states: &mut States) {
        let (plan, reduced) = (self.plan, self.plan.extents.reduced);
        let part = reduced.div_ceil(MIN_TASKS).max(CHUNK / tile.columns).next_multiple_of(plan.folds);
        let parts = cpu.map(split(0..reduced, part).collect(), &|rows| {
            let mut states = States::default();
            Walk::new(plan).rows(tile, rows, &mut states);
            states
        });
        plan.slots.reset(states, plan.folds * tile.columns);
        parts.iter().for_each(|part| plan.slots.merge(states, part));
    }

    /// Sets `states` to those of some rows of a tile.
    fn rows(&mut self, tile: Tile, rows: Range<usize>, states: &mut States) {
        let Plan { extents: Extents { reduced, inner, .. }, folds, slots, .. } = *self.plan;
        if rows.len() > MAX_STEPS * folds {
            let middle = rows.start + (rows.len() / 2).next_multiple_of(folds);
            let mut upper = States::default();
            self.rows(tile, rows.start..middle, states);
            self.rows(tile, middle..rows.end, &mut upper);
            return slots.merge(states, &upper);
        }
        let (width, slab_start) = (folds * tile.columns, tile.slab * reduced * inner);
        let rows_at_once = if tile.columns == inner { BLOCK / width * folds } else { 1 };
        slots.reset(states, width);
        for rows in split(rows, rows_at_once) {
            let first = rows.start * inner + tile.column;
            slots.add(states, self.read(slab_start + first, rows.len() * tile.columns), first as u64);
        }
    }

    /// Computes the results of whole slabs, several at once: the same row of each goes side by side.
    fn small_slabs(&mut self, results: Range<usize>, out: &mut [u8]) {
        let Plan { extents: Extents { reduced, inner, .. }, slots, result, .. } = *self.plan;
        let width = (BLOCK / (reduced * inner) / 8 * 8 * inner).min(results.len());
        let element = |row: usize, slot: usize| ((slot / inner * reduced + row) * inner + slot % inner) as u16;
        let order: Vec<_> = (0..reduced).flat_map(|row| (0..width).map(move |slot| element(row, slot))).collect();
        let (mut states, mut words) = (States::default(), Vec::new());
        #[cfg(not(target_arch = "wasm32"))]
        let mut floats = Vec::new();
        for (results, out) in split(results, width).zip(out.chunks_mut(width * result.size())) {
            let turned = match self.read(results.start * reduced, results.len() * reduced) {
                #[cfg(not(target_arch = "wasm32"))]
                Values::F32(values) => Values::F32(gather(values, &order, &mut floats)),
                Values::Words(values) => Values::Words(gather(values, &order, &mut words)),
            };
            slots.reset(&mut states, width);
            slots.add(&mut states, turned, 0);
            slots.finish(&states, width as u64, &mut self.results);
            store(result, &self.results[..results.len()], out);
        }
    }

    /// At most a block of elements.
    fn read(&mut self, start: usize, len: usize) -> Values<'_> {
        self.reader.seek(start..start + len);
        self.reader.advance();
        let dtype = self.plan.source.dtype(0);
        match dtype.lane() {
            #[cfg(not(target_arch = "wasm32"))]
            Lane::F32 => Values::F32(self.reader.values(0)),
            Lane::F64 | Lane::U64 | Lane::I64 => Values::Words(self.reader.values(0)),
            lane => {
                self.widened.resize(len, 0);
                match dtype {
                    _ if lane == Lane::F32 => {
                        convert(self.reader.values::<f32>(0), &mut self.widened, |value| f64::from(value).to_bits())
                    }
                    DType::I8 => widen::<i8>(&self.reader, &mut self.widened),
                    DType::U16 => widen::<u16>(&self.reader, &mut self.widened),
                    DType::I16 => widen::<i16>(&self.reader, &mut self.widened),
                    DType::U32 => widen::<u32>(&self.reader, &mut self.widened),
                    DType::I32 => widen::<i32>(&self.reader, &mut self.widened),
                    _ => widen::<u8>(&self.reader, &mut self.widened),
                }
                Values::Words(&self.widened)
            }
        }
    }
}

fn widen<T: Number + Into<i64>>(reader: &Reader<'_>, words: &mut [u64]) {
    convert(reader.values::<T>(0), words, |value| Into::<i64>::into(value) as u64);
}

/// The last block may lack some slabs; the slots of those get any value.
fn gather<'a, V: Copy + Default>(values: &[V], order: &[u16], turned: &'a mut Vec<V>) -> &'a [V] {
    turned.clear();
    turned.extend(order.iter().map(|&index| values.get(usize::from(index)).copied().unwrap_or_default()));
    turned
}

/// Writes results, which are the bits of `f64`s or integers, to the start of `out` as elements of `dtype`.
pub(crate) fn store(dtype: DType, results: &[u64], out: &mut [u8]) {
    let out = &mut out[..results.len() * dtype.size()];
    let float = |bits| Scalar::Float(f64::from_bits(bits));
    match (dtype, dtype.size()) {
        (DType::F32, _) => convert(results, cast_slice_mut(out), |bits| f64::from_bits(bits) as f32),
        (DType::F16, _) => convert(results, cast_slice_mut(out), |bits| float(bits).cast::<f16>()),
        (DType::BF16, _) => convert(results, cast_slice_mut(out), |bits| float(bits).cast::<bf16>()),
        (_, 1) => convert(results, out, |bits| bits as u8),
        (_, 2) => convert(results, cast_slice_mut(out), |bits| bits as u16),
        (_, 4) => convert(results, cast_slice_mut(out), |bits| bits as u32),
        _ => out.copy_from_slice(bytemuck::cast_slice(results)),
    }
}

/// Converts each value, in vector arithmetic.
pub(crate) fn convert<A: Copy, B>(from: &[A], to: &mut [B], conversion: impl Fn(A) -> B) {
    simd(
        #[inline(always)]
        || {
            for (to, &from) in to.iter_mut().zip(from) {
                *to = conversion(from);
            }
        },
    );
}

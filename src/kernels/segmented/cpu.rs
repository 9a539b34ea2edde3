//! The segmented kernel on the CPU.
//!
//! The inside of a zone weighs 1. Such runs are gathered for the vector code of `stats`; the rest go one by one.

use super::segments::{Piece, PieceLimits, Run};
use super::{Segments, WeightedSummary};
use crate::cpu::{CHUNK, Cpu, hot};
use crate::exec::{CpuSource, Source};
use crate::kernels::stats::{Tally, Terms};
use crate::numeric::{Accumulator, Exact, KeyRange, Number, decompose, with_number};
use crate::task::yield_now;
use crate::{DType, Result, Summary};

/// A weighted element costs some nanoseconds, so a piece is well under a millisecond of work.
const LIMITS: PieceLimits = PieceLimits { run_elements: CHUNK / 4, runs: 4096, elements: CHUNK };
/// Shorter runs are not worth gathering.
const LEAST_GATHERED: usize = 8;
/// Pieces for each thread between two yields to the executor.
const PIECES_PER_STEP: usize = 64;
/// Up to this many elements, waking other threads costs about as much as it saves.
const INLINE_ELEMENTS: u64 = 4 * CHUNK as u64;

pub(super) async fn summarise(
    source: &Source,
    segments: &Segments,
    nodata: Option<KeyRange>,
    summaries: &mut [WeightedSummary],
) -> Result<()> {
    let (cpu, source) = (source.context().cpu(), source.on_cpu()?);
    let threads = if segments.elements() <= INLINE_ELEMENTS { 1 } else { cpu.threads() };
    for (step, plan) in segments.plans(0..source.len(), &LIMITS, threads * PIECES_PER_STEP).enumerate() {
        if step > 0 {
            yield_now().await;
        }
        let summarise = |at: usize| {
            let piece = &plan.pieces[at];
            with_number!(source.dtype(0), T => summarise_piece::<T>(&source, piece, &plan.runs[piece.runs.clone()], nodata))
        };
        let positions = 0..plan.pieces.len();
        let parts =
            if threads > 1 { cpu.map(positions.collect(), &summarise) } else { positions.map(summarise).collect() };
        plan.pieces.iter().zip(parts).try_for_each(|(piece, part)| summaries[piece.segment].absorb(part?))?;
    }
    Ok(())
}

fn summarise_piece<T: Number>(
    source: &CpuSource,
    piece: &Piece,
    runs: &[Run],
    nodata: Option<KeyRange>,
) -> Result<WeightedSummary> {
    let mut totals = Totals::<T>::new(source.dtype(0), nodata);
    let (mut gathered, mut gathered_mask) = (Vec::with_capacity(piece.elements), Vec::new());
    let mut reader = source.reader(0..0);
    // A row of a zone is a few runs that follow one another, and is loaded as one.
    for adjacent in runs.chunk_by(|a, b| a.elements.end == b.elements.start) {
        reader.seek(adjacent[0].elements.start..adjacent[adjacent.len() - 1].elements.end);
        let mut runs = adjacent.iter().peekable();
        while let Some(block) = reader.advance() {
            let (values, mask) = (reader.values::<T>(0), reader.mask());
            while let Some(run) = runs.peek().filter(|run| run.elements.start < block.end) {
                let part =
                    run.elements.start.saturating_sub(block.start)..run.elements.end.min(block.end) - block.start;
                let (values, mask) = (&values[part.clone()], mask.map(|mask| &mask[part]));
                if run.weighs_one() && values.len() >= LEAST_GATHERED {
                    gathered.extend_from_slice(values);
                    gathered_mask.extend_from_slice(mask.unwrap_or_default());
                } else {
                    totals.add(values, mask, run.significand, run.exponent - 32 * piece.base);
                }
                if runs.next_if(|run| run.elements.end <= block.end).is_none() {
                    break;
                }
            }
        }
    }
    let mut summary = totals.finish(piece.base);
    if !gathered.is_empty() {
        let mask = Some(&gathered_mask[..]).filter(|mask| !mask.is_empty());
        let mut tally = Tally::new(source.dtype(0), Terms::Stats, nodata);
        tally.add_now(&Cpu::Inline, &CpuSource::from_bytes(T::DTYPE, bytemuck::cast_slice(&gathered), mask));
        let values = tally.host_summary();
        let weight = Exact::from_integer(values.count.into());
        summary.absorb(WeightedSummary::new(values, weight, 0))?;
    }
    Ok(summary)
}

struct Totals<T: Number> {
    dtype: DType,
    nodata: [T::Order; 2],
    count: u64,
    least: T::Order,
    greatest: T::Order,
    weight: Accumulator,
    sums: Sums,
}

impl<T: Number> Totals<T> {
    fn new(dtype: DType, nodata: Option<KeyRange>) -> Self {
        let order = |key| dtype.lane().value(key).cast::<T>().order();
        let nodata = nodata.map_or([T::LAST, T::FIRST], |keys| [order(keys.first), order(keys.last)]);
        let (weight, sums) = Default::default();
        Totals { dtype, nodata, count: 0, least: T::LAST, greatest: T::FIRST, weight, sums }
    }

    /// Each value weighs `significand × 2^shift`, in the unit of the piece.
    #[inline]
    fn add(&mut self, values: &[T], mask: Option<&[u8]>, significand: u64, shift: i32) {
        let mut count = 0;
        for (at, &value) in values.iter().enumerate() {
            let order = value.order();
            if value.is_nan()
                || (self.nodata[0]..=self.nodata[1]).contains(&order)
                || mask.is_some_and(|mask| mask[at] == 0)
            {
                continue;
            }
            count += 1;
            (self.least, self.greatest) = (self.least.min(order), self.greatest.max(order));
            self.sums.add(parts(value), significand, shift);
        }
        self.count += count;
        self.weight.add_magnitude(u128::from(significand) * u128::from(count), false, shift);
    }

    fn finish(self, base: i32) -> WeightedSummary {
        if self.count == 0 {
            return WeightedSummary::empty(self.dtype);
        }
        let key = |order| self.dtype.lane().key(T::from_order(order).into());
        let extremes = Some(KeyRange { first: key(self.least), last: key(self.greatest) });
        let (sum, squares) = (self.sums.values.total(), self.sums.squares.total());
        let values = Summary { count: self.count, extremes, sum, squares, ..Summary::empty(self.dtype) };
        WeightedSummary::new(values, self.weight.total(), base)
    }
}

#[derive(Default)]
struct Sums {
    values: Accumulator,
    squares: Accumulator,
}

impl Sums {
    /// Adds a value, by its [`parts`], that weighs `significand × 2^shift`.
    #[inline(always)]
    fn add(&mut self, (magnitude, negative, exponent): (u64, bool, i32), significand: u64, shift: i32) {
        hot(
            #[inline(always)]
            move || {
                let (weight, square) = (u128::from(significand), u128::from(magnitude) * u128::from(magnitude));
                self.values.add_magnitude(weight * u128::from(magnitude), negative, shift + exponent);
                self.squares.add_magnitude(weight * u128::from(square as u64), false, shift + 2 * exponent);
                if square >> 64 != 0 {
                    self.squares.add_magnitude(weight * (square >> 64), false, shift + 2 * exponent + 64);
                }
            },
        );
    }
}

/// The magnitude, sign and exponent of a value. An infinity passes for finite, as it voids the sums anyway.
#[inline(always)]
fn parts<T: Number>(value: T) -> (u64, bool, i32) {
    if !T::DTYPE.is_float() {
        let integer = value.to_i128();
        return (integer.unsigned_abs() as u64, integer < 0, 0);
    }
    let (significand, exponent) = decompose(value.to_f64());
    // Without the zeros that widening added, the square of an `f32` fits one word.
    let zeros = if size_of::<T>() == 4 { f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS } else { 0 };
    (significand >> zeros, value.to_f64().is_sign_negative(), exponent + zeros as i32)
}

//! The exact accumulator on the CPU. Each block is screened, and then summed from the L1 cache.

use std::ops::Range;

use super::blocks::{Floats, add_integers, add_products, add_weighted, parts, screen};
use super::totals::{Terms, Totals};
use crate::cpu::{CHUNK, Cpu, vectorised};
use crate::exec::{ALL_LIVE, BLOCK, CpuSource, Reader};
use crate::kernels::reduce::Run;
use crate::kernels::reduce::cpu::SEGMENT_CAPACITY;
use crate::kernels::reduce::segments::{Piece, Plan, plans};
use crate::numeric::{Accumulator, KeyRange, Number, with_number};
use crate::{DType, Result, WeightedSummary};

/// Shorter runs are not worth gathering.
const LEAST_GATHERED: usize = 8;

pub(super) fn totals(
    source: &CpuSource<'_>,
    range: Range<usize>,
    terms: Terms,
    nodata: Option<KeyRange>,
) -> Box<Totals> {
    let (mut totals, mut reader) = (Box::<Totals>::default(), source.reader(range));
    with_number!(source.dtype(0), T => {
        let mut adder = Adder::<T>::new(terms, nodata);
        while reader.advance().is_some() {
            let (values, mask) = (reader.values(0), reader.mask().unwrap_or(&ALL_LIVE));
            match terms {
                Terms::Products => add_products(&mut totals, &mut adder.floats, values, reader.values(1), mask),
                _ => adder.add(&mut totals, values, mask),
            }
        }
    });
    totals
}

pub(super) async fn add_runs(
    cpu: &Cpu,
    source: &CpuSource<'_>,
    runs: &[Run],
    nodata: Option<KeyRange>,
    summaries: &mut [WeightedSummary],
) -> Result<()> {
    let work = |plan: Plan| -> Vec<_> {
        let (dtype, mut reader, mut sums) = (source.dtype(0), source.reader(0..0), Vec::new());
        with_number!(dtype, T => {
            let mut adder = Adder::<T>::new(Terms::Stats, nodata);
            for piece in &plan.pieces {
                adder.add_piece(&mut reader, dtype, piece, plan.runs_of(piece), &mut sums);
            }
        });
        sums
    };
    let mut outcome = Ok(());
    let join = |sums: Vec<(usize, WeightedSummary)>| {
        outcome = outcome.clone().and(sums.into_iter().try_for_each(|(segment, sums)| summaries[segment].absorb(sums)));
    };
    cpu.run(plans(runs, 0..source.len(), &SEGMENT_CAPACITY), source.operations_on(CHUNK), &work, join).await;
    outcome
}

/// What adds elements to totals, and its scratch memory.
struct Adder<T: Number> {
    terms: Terms,
    nodata: (T::Order, T::Order),
    kept: [T; BLOCK],
    floats: Floats,
}

impl<T: Number> Adder<T> {
    fn new(terms: Terms, nodata: Option<KeyRange>) -> Self {
        let order = |key: u64| T::DTYPE.lane().value(key).cast::<T>().order();
        let nodata = nodata.map_or((T::LAST, T::FIRST), |keys| (order(keys.first), order(keys.last)));
        Adder { terms, nodata, kept: [T::default(); BLOCK], floats: Floats::default() }
    }

    /// Adds at most a block, of weight 1, in vector arithmetic.
    fn add(&mut self, totals: &mut Totals, values: &[T], mask: &[u8]) {
        let kept = &mut self.kept[..values.len()];
        let Some((least, greatest)) = vectorised!(T, screen(totals, values, mask, self.nodata, kept)) else { return };
        totals.widen(keys_of(least, greatest));
        let bound = least.to_f64().abs().max(greatest.to_f64().abs());
        if !T::DTYPE.is_float() {
            vectorised!(T, add_integers(totals, kept, self.terms));
        } else if bound.is_finite() {
            // With an infinity among the terms, the finite ones no longer matter.
            vectorised!(T, self.floats.add(totals, kept, bound, self.terms));
        }
    }

    /// The inside of a zone weighs 1. Such runs are gathered for the vector code; the rest go one by one.
    fn add_piece(
        &mut self,
        reader: &mut Reader<'_>,
        dtype: DType,
        piece: &Piece,
        runs: &[Run],
        sums: &mut Vec<(usize, WeightedSummary)>,
    ) {
        let (mut weighted, mut weight) = (Totals::default(), Accumulator::default());
        let (mut least, mut greatest) = (T::LAST, T::FIRST);
        let (mut gathered, mut gathered_mask) = (Vec::with_capacity(piece.elements), Vec::new());
        // A row of a zone is a few runs that follow one another, and is loaded as one.
        for adjacent in runs.chunk_by(|a, b| a.elements.end == b.elements.start) {
            reader.seek(adjacent[0].elements.start..adjacent[adjacent.len() - 1].elements.end);
            let mut runs = adjacent.iter().peekable();
            while let Some(block) = reader.advance() {
                let (values, mask) = (reader.values::<T>(0), reader.mask());
                while let Some(run) = runs.peek().filter(|run| run.elements.start < block.end) {
                    let part = run.within(&block).elements;
                    let (values, mask) = (&values[part.clone()], mask.map(|mask| &mask[part]));
                    if run.weighs_one() && values.len() >= LEAST_GATHERED {
                        gathered.extend_from_slice(values);
                        gathered_mask.extend_from_slice(mask.unwrap_or_default());
                    } else {
                        let (before, shift, kept) =
                            (weighted.valid, run.exponent - 32 * piece.base, &mut self.kept[..values.len()]);
                        if let Some((low, high)) =
                            screen(&mut weighted, values, mask.unwrap_or(&ALL_LIVE), self.nodata, kept)
                        {
                            (least, greatest) = (least.min(low.order()), greatest.max(high.order()));
                            kept.iter()
                                .for_each(|&value| add_weighted(&mut weighted, parts(value), run.significand, shift));
                            weight.add_magnitude(
                                u128::from(run.significand) * u128::from(weighted.valid - before),
                                false,
                                shift,
                            );
                        }
                    }
                    if runs.next_if(|run| run.elements.end <= block.end).is_none() {
                        break;
                    }
                }
            }
        }
        if weighted.elements > 0 {
            weighted.extremes = (weighted.valid > 0).then(|| keys_of(T::from_order(least), T::from_order(greatest)));
            sums.push((piece.segment, weighted.weighted_summary(dtype, &weight, piece.base)));
        }
        if !gathered.is_empty() {
            let (mut ones, mut masks) = (Totals::default(), gathered_mask.chunks(BLOCK));
            gathered.chunks(BLOCK).for_each(|values| self.add(&mut ones, values, masks.next().unwrap_or(&ALL_LIVE)));
            sums.push((piece.segment, ones.summary(dtype, Terms::Stats).weighing_one()));
        }
    }
}

fn keys_of<T: Number>(least: T, greatest: T) -> KeyRange {
    KeyRange { first: T::DTYPE.lane().key(least.into()), last: T::DTYPE.lane().key(greatest.into()) }
}

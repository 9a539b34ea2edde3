//! The exact accumulator on the CPU. Each block is screened, and then summed from the L1 cache.

use std::ops::Range;

use super::blocks::{Floats, add_integers, add_products, add_weighted, parts, screen};
use super::totals::{Terms, Totals};
use crate::cpu::{CHUNK, Cpu, vectorised};
use crate::exec::{ALL_LIVE, BLOCK, CpuSource, Reader};
use crate::kernels::reduce::Run;
use crate::kernels::reduce::cpu::SEGMENT_CAPACITY;
use crate::kernels::reduce::segments::{Plan, plans};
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
    let mut adder = adder(source.dtype(0), terms, nodata);
    while reader.advance().is_some() {
        adder.add_block(&mut totals, &reader);
    }
    totals
}

pub(super) async fn of_runs(
    cpu: &Cpu,
    source: &CpuSource<'_>,
    runs: &[Run],
    nodata: Option<KeyRange>,
    join: &mut super::Join<'_>,
) -> Result<()> {
    let work = |plan: Plan| {
        let (dtype, mut reader, mut sums) = (source.dtype(0), source.reader(0..0), Vec::new());
        let mut adder = adder(dtype, Terms::Stats, nodata);
        for piece in &plan.pieces {
            let (mut weighted, mut weight, mut ones) = Default::default();
            for_each_part(&mut reader, plan.runs_of(piece), &mut |reader, run| {
                adder.add_run(&mut weighted, &mut weight, reader, run, piece.base);
            });
            adder.end_piece(&mut weighted, &mut ones);
            if weighted.elements > 0 {
                sums.push((piece.segment, weighted.weighted_summary(dtype, &weight, piece.base)));
            }
            if ones.elements > 0 {
                sums.push((piece.segment, ones.summary(dtype, Terms::Stats).weighing_one()));
            }
        }
        sums
    };
    let mut outcome = Ok(());
    let join_all = |sums: Vec<(usize, WeightedSummary)>| {
        outcome = outcome.clone().and(sums.into_iter().try_for_each(|(segment, sums)| join(segment, sums)));
    };
    cpu.run(plans(runs, 0..source.len(), SEGMENT_CAPACITY), source.operations_on(CHUNK), &work, join_all).await;
    outcome
}

/// Calls `each` with the part of each run that is in the reader's block, counted from the start of that.
fn for_each_part(reader: &mut Reader<'_>, runs: &[Run], each: &mut impl FnMut(&Reader<'_>, &Run)) {
    // A row of a zone is a few runs that follow one another, and is loaded as one.
    for adjacent in runs.chunk_by(|a, b| a.elements.end == b.elements.start) {
        reader.seek(adjacent[0].elements.start..adjacent[adjacent.len() - 1].elements.end);
        let mut runs = adjacent.iter().peekable();
        while let Some(block) = reader.advance() {
            while let Some(run) = runs.peek().filter(|run| run.elements.start < block.end) {
                each(reader, &run.within(&block));
                if runs.next_if(|run| run.elements.end <= block.end).is_none() {
                    break;
                }
            }
        }
    }
}

/// What adds elements of one type to totals. It is a trait object, so that the walks are compiled once.
trait Adder {
    fn add_block(&mut self, totals: &mut Totals, reader: &Reader<'_>);
    /// The inside of a zone weighs 1, and such runs are gathered for the vector code. The rest go one by one, with their
    /// weights in units of `2^(32 × base)`.
    fn add_run(&mut self, weighted: &mut Totals, weight: &mut Accumulator, reader: &Reader<'_>, run: &Run, base: i32);
    /// Completes `weighted`, and adds what was gathered to `ones`.
    fn end_piece(&mut self, weighted: &mut Totals, ones: &mut Totals);
}

fn adder(dtype: DType, terms: Terms, nodata: Option<KeyRange>) -> Box<dyn Adder> {
    with_number!(dtype, T => Box::new(AdderOf::<T>::new(terms, nodata)))
}

struct AdderOf<T: Number> {
    terms: Terms,
    nodata: (T::Order, T::Order),
    /// Of the weighted runs of a piece.
    extremes: (T::Order, T::Order),
    gathered: (Vec<T>, Vec<u8>),
    kept: [T; BLOCK],
    floats: Floats,
}

impl<T: Number> AdderOf<T> {
    const NOTHING: (T::Order, T::Order) = (T::LAST, T::FIRST);

    #[inline(always)]
    fn new(terms: Terms, nodata: Option<KeyRange>) -> Self {
        let order = |key: u64| T::DTYPE.lane().value(key).cast::<T>().order();
        let nodata = nodata.map_or(Self::NOTHING, |keys| (order(keys.first), order(keys.last)));
        let (gathered, floats) = Default::default();
        AdderOf { terms, nodata, extremes: Self::NOTHING, gathered, kept: [T::default(); BLOCK], floats }
    }

    /// Adds at most a block, of weight 1, in vector arithmetic.
    fn add(&mut self, totals: &mut Totals, values: &[T], mask: Option<&[u8]>) {
        let (kept, mut bound) = (&mut self.kept[..values.len()], 0.0);
        // A plain sum of integers has nothing to leave out or to count.
        let screens = T::DTYPE.is_float() || self.terms == Terms::Stats || mask.is_some();
        if screens {
            let mask = mask.unwrap_or(&ALL_LIVE);
            let Some((least, greatest)) = vectorised!(T, screen(totals, values, mask, self.nodata, kept)) else {
                return;
            };
            totals.widen(keys_of(least, greatest));
            bound = least.to_f64().abs().max(greatest.to_f64().abs());
        }
        let values = if screens { kept } else { values };
        if !T::DTYPE.is_float() {
            vectorised!(T, add_integers(totals, values, self.terms));
        } else if bound.is_finite() {
            // With an infinity among the terms, the finite ones no longer matter.
            vectorised!(T, self.floats.add(totals, values, bound, self.terms));
        }
    }
}

impl<T: Number> Adder for AdderOf<T> {
    fn add_block(&mut self, totals: &mut Totals, reader: &Reader<'_>) {
        let (values, mask) = (reader.values(0), reader.mask());
        match self.terms {
            Terms::Products => {
                add_products(totals, &mut self.floats, values, reader.values(1), mask.unwrap_or(&ALL_LIVE))
            }
            _ => self.add(totals, values, mask),
        }
    }

    fn add_run(&mut self, weighted: &mut Totals, weight: &mut Accumulator, reader: &Reader<'_>, run: &Run, base: i32) {
        let (values, mask) =
            (&reader.values(0)[run.elements.clone()], reader.mask().map(|mask| &mask[run.elements.clone()]));
        if run.weighs_one() && values.len() >= LEAST_GATHERED {
            self.gathered.0.extend_from_slice(values);
            return self.gathered.1.extend_from_slice(mask.unwrap_or_default());
        }
        let (before, shift, kept) = (weighted.valid, run.exponent - 32 * base, &mut self.kept[..values.len()]);
        if let Some((least, greatest)) = screen(weighted, values, mask.unwrap_or(&ALL_LIVE), self.nodata, kept) {
            self.extremes = (self.extremes.0.min(least.order()), self.extremes.1.max(greatest.order()));
            kept.iter().for_each(|&value| add_weighted(weighted, parts(value), run.significand, shift));
            weight.add_magnitude(u128::from(run.significand) * u128::from(weighted.valid - before), false, shift);
        }
    }

    fn end_piece(&mut self, weighted: &mut Totals, ones: &mut Totals) {
        let (least, greatest) = std::mem::replace(&mut self.extremes, Self::NOTHING);
        weighted.extremes = (weighted.valid > 0).then(|| keys_of(T::from_order(least), T::from_order(greatest)));
        let (mut values, mut mask) = std::mem::take(&mut self.gathered);
        let mut masks = mask.chunks(BLOCK);
        values.chunks(BLOCK).for_each(|values| self.add(ones, values, masks.next()));
        values.clear();
        mask.clear();
        self.gathered = (values, mask);
    }
}

fn keys_of<T: Number>(least: T, greatest: T) -> KeyRange {
    KeyRange { first: T::DTYPE.lane().key(least.into()), last: T::DTYPE.lane().key(greatest.into()) }
}

//! The exact accumulator on the CPU. Each block is screened, and then summed from the L1 cache.

use std::ops::Range;

use super::Summed;
use super::blocks::{Floats, add_integers, add_products, add_weighted, parts, screen};
use super::totals::{Terms, Totals};
use crate::cpu::{CHUNK, Cpu, vectorised};
use crate::exec::{ALL_LIVE, BLOCK, CpuSource, Reader};
use crate::kernels::reduce::Run;
use crate::kernels::reduce::cpu::SEGMENT_CAPACITY;
use crate::kernels::reduce::segments::{Plan, plans};
use crate::numeric::{Accumulator, KeyRange, Number, with_number};
use crate::{DType, Result, WeightedSummary};

/// The unit of the weights of [`NarrowSums`] is 2 to this power.
const NARROW_UNIT: i32 = -63;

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
    all: &[Summed<CpuSource<'_>>],
    runs: &[Run],
    join: &mut super::Join<'_>,
) -> Result<()> {
    let Some(len) = all.iter().map(|summed| summed.source.len()).max() else { return Ok(()) };
    let work = |plan: Plan| {
        let mut sums = Vec::new();
        for summed in all {
            of_plan(summed, &plan, &mut |segment, part| sums.push((summed.number, segment, part)));
        }
        sums
    };
    let mut outcome = Ok(());
    let join_all = |sums: Vec<(usize, usize, WeightedSummary)>| {
        let joined = sums.into_iter().try_for_each(|(sample, segment, sums)| join(sample, segment, sums));
        outcome = outcome.clone().and(joined);
    };
    let operations = all.iter().map(|summed| summed.source.operations_on(CHUNK)).sum();
    cpu.run(plans(runs, 0..len, SEGMENT_CAPACITY), operations, &work, join_all).await;
    outcome
}

fn of_plan(summed: &Summed<CpuSource<'_>>, plan: &Plan, found: &mut dyn FnMut(usize, WeightedSummary)) {
    let (dtype, mut reader) = (summed.source.dtype(0), summed.source.reader(0..0));
    let mut adder = adder(dtype, Terms::Stats, summed.nodata);
    for piece in &plan.pieces {
        // Only the squares of `f64`s leave an accumulator no room for every weight.
        let mut sums = WeightedTotals { base: if dtype == DType::F64 { piece.base } else { 0 }, ..Default::default() };
        let mut hand_over = |WeightedTotals { totals, weight, base }: &WeightedTotals| {
            if totals.elements > 0 {
                found(piece.segment, totals.weighted_summary(dtype, weight, *base));
            }
        };
        plan.read(piece, &mut reader, &mut |reader, block, runs| adder.add_runs(&mut sums, reader, block, runs));
        adder.end_weighted(&mut sums);
        if sums.base != 0 {
            hand_over(&std::mem::take(&mut sums));
        }
        let before = sums.totals.valid;
        adder.add_gathered(&mut sums.totals);
        sums.weight.add((sums.totals.valid - before).into(), 0);
        hand_over(&sums);
    }
}

/// Its weights are in units of `2^(32 × base)`.
#[derive(Default)]
struct WeightedTotals {
    totals: Totals,
    weight: Accumulator,
    base: i32,
}

/// The weighted sums of a piece's integers of up to 16 bits, which fit in registers while weights are usual ones.
#[derive(Clone, Copy, Default)]
struct NarrowSums {
    weight: u128,
    sum: i128,
    squares: u128,
}

/// What adds elements of one type to totals. It is a trait object, so that the walks are compiled once.
trait Adder {
    fn add_block(&mut self, totals: &mut Totals, reader: &Reader<'_>);
    /// The inside of a zone weighs 1, and such runs are gathered for the vector code. The rest go one by one.
    fn add_runs(&mut self, sums: &mut WeightedTotals, reader: &Reader<'_>, block: &Range<usize>, runs: &[Run]);
    /// Completes the sums of those that went one by one.
    fn end_weighted(&mut self, sums: &mut WeightedTotals);
    fn add_gathered(&mut self, totals: &mut Totals);
}

fn adder(dtype: DType, terms: Terms, nodata: Option<KeyRange>) -> Box<dyn Adder> {
    with_number!(dtype, T => Box::new(AdderOf::<T>::new(terms, nodata)))
}

struct AdderOf<T: Number> {
    terms: Terms,
    nodata: (T::Order, T::Order),
    /// Of the weighted runs of a piece.
    extremes: (T::Order, T::Order),
    narrow: NarrowSums,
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
        let (narrow, gathered, floats) = Default::default();
        AdderOf { terms, nodata, extremes: Self::NOTHING, narrow, gathered, kept: [T::default(); BLOCK], floats }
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

    /// Adds an element of a run that does not weigh 1.
    #[inline(always)]
    fn add_one(&mut self, sums: &mut WeightedTotals, value: T, run: &Run) {
        let order = value.order();
        sums.totals.nans += u64::from(value.is_nan());
        if value.is_nan() || (self.nodata.0..=self.nodata.1).contains(&order) {
            return;
        }
        sums.totals.valid += 1;
        self.extremes = (self.extremes.0.min(order), self.extremes.1.max(order));
        let places = run.exponent - NARROW_UNIT;
        if size_of::<T>() <= 2 && (0..=run.significand.leading_zeros() as i32).contains(&places) {
            let (weight, value) = (run.significand << places, value.to_i128() as i64);
            self.narrow.weight += u128::from(weight);
            self.narrow.sum += i128::from(weight) * i128::from(value);
            self.narrow.squares += u128::from(weight) * u128::from((value * value).cast_unsigned());
        } else {
            let shift = run.exponent - 32 * sums.base;
            add_weighted(&mut sums.totals, parts(value), run.significand, shift);
            sums.weight.add_magnitude(run.significand.into(), false, shift);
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

    fn add_runs(&mut self, sums: &mut WeightedTotals, reader: &Reader<'_>, block: &Range<usize>, runs: &[Run]) {
        let (values, mask) = (reader.values::<T>(0), reader.mask());
        for run in runs {
            let part = run.within(block).elements;
            if run.weighs_one() {
                self.gathered.0.extend_from_slice(&values[part.clone()]);
                mask.into_iter().for_each(|mask| self.gathered.1.extend_from_slice(&mask[part.clone()]));
                continue;
            }
            sums.totals.elements += part.len() as u64;
            for at in part.filter(|&at| mask.is_none_or(|mask| mask[at] != 0)) {
                self.add_one(sums, values[at], run);
            }
        }
    }

    fn end_weighted(&mut self, WeightedTotals { totals, weight, base }: &mut WeightedTotals) {
        let (least, greatest) = std::mem::replace(&mut self.extremes, Self::NOTHING);
        totals.extremes = (totals.valid > 0).then(|| keys_of(T::from_order(least), T::from_order(greatest)));
        if size_of::<T>() <= 2 {
            let (narrow, unit) = (std::mem::take(&mut self.narrow), NARROW_UNIT - 32 * *base);
            weight.add_magnitude(narrow.weight, false, unit);
            totals.sum.add(narrow.sum, unit);
            totals.products.add_magnitude(narrow.squares, false, unit);
        }
    }

    fn add_gathered(&mut self, totals: &mut Totals) {
        let (mut values, mut mask) = std::mem::take(&mut self.gathered);
        let mut masks = mask.chunks(BLOCK);
        values.chunks(BLOCK).for_each(|values| self.add(totals, values, masks.next()));
        values.clear();
        mask.clear();
        self.gathered = (values, mask);
    }
}

fn keys_of<T: Number>(least: T, greatest: T) -> KeyRange {
    KeyRange { first: T::DTYPE.lane().key(least.into()), last: T::DTYPE.lane().key(greatest.into()) }
}

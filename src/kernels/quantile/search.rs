//! Radix selection, pass by pass. Only `kept_keys` reads data.

mod kept_keys;
mod page;

use std::ops::Range;

use self::kept_keys::KeptKeys;
use super::method::{Position, QuantileMethod, check_probabilities, interpolate, value_of};
use super::radix::{self, FEW_KEYS, Subrange};
use crate::exec::CpuSource;
use crate::kernels::histogram::{Rule, Tally};
use crate::numeric::KeyRange;
use crate::{DType, Error, Result};

/// Keeping up to this many keys, 2 MiB, is cheaper than the further passes that it saves.
const KEYS_WORTH_A_PASS: u64 = 1 << 18;
/// In less memory nearly all keys would be forgotten.
const LEAST_KEPT_KEY_BYTES: usize = 1 << 20;

/// A search for exact quantiles in data that can be read more than once: the plan of its next pass.
///
/// Each pass counts all the data, in any parts and order, with [`Context::quantile_stream`](crate::Context::quantile_stream), and
/// hands the merged [`QuantileTally`] to [`QuantileSearch::advance`]. Types of 8 and 16 bits take one pass. For up to
/// 32 quantiles, types of 32 bits take two and types of 64 bits two to four. With the `serde` feature the search and the
/// tally serialise, with a format version, so that the parts can be on other machines.
///
/// ```
/// use treefold::{Context, DType, Device, QuantileMethod, QuantileSearch, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let parts = [[5.0f32, 1.0, 4.0], [2.0, 3.0, f32::NAN]];
/// let mut search = QuantileSearch::new(DType::F32, &[0.25, 0.5], QuantileMethod::Linear)?;
/// while !search.is_done() {
///     let mut stream = ctx.quantile_stream(&search);
///     for part in &parts {
///         stream.push(part).wait()?;
///     }
///     search.advance(&stream.finish().wait()?)?;
/// }
/// assert_eq!(search.quantiles()?, [2.0, 3.0]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct QuantileSearch {
    pub(super) dtype: DType,
    pub(super) probabilities: Vec<f64>,
    pub(super) method: QuantileMethod,
    pub(super) progress: Progress,
    memory: usize,
}

/// What the passes so far have found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Progress {
    /// The number of values, once the first pass has told it.
    pub(super) count: Option<u64>,
    /// The ranges that hold a wanted rank, in ascending order. One that is down to a single key is settled.
    pub(super) buckets: Vec<Bucket>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Bucket {
    pub(super) keys: KeyRange,
    /// The values before the range, and those in it.
    pub(super) below: u64,
    pub(super) count: u64,
}

impl Bucket {
    fn is_open(&self) -> bool {
        self.keys.first < self.keys.last
    }
}

impl Progress {
    fn open_buckets(&self) -> impl Iterator<Item = &Bucket> {
        self.buckets.iter().filter(|bucket| bucket.is_open())
    }

    /// The rule of the next pass.
    pub(super) fn rule(&self, dtype: DType) -> Rule {
        if self.count.is_none() {
            return radix::first_rule(dtype, None);
        }
        let digits = radix::digits(dtype, self.open_buckets().map(|bucket| bucket.keys).collect());
        let candidates: u64 = self.open_buckets().map(|bucket| bucket.count).sum();
        match candidates <= if digits.shift == 0 { FEW_KEYS } else { KEYS_WORTH_A_PASS } {
            true => Rule::Collect { ranges: digits.ranges, room: candidates as usize },
            false => Rule::Digits(digits),
        }
    }

    pub(super) fn bucket_of(&self, rank: u64) -> Option<&Bucket> {
        let bucket = self.buckets.get(self.buckets.partition_point(|bucket| bucket.below + bucket.count <= rank));
        bucket.filter(|bucket| bucket.below <= rank)
    }
}

impl QuantileSearch {
    /// A search for the quantiles at these probabilities, among elements of `dtype`.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless every probability is from 0 to 1.
    pub fn new(dtype: DType, probabilities: &[f64], method: QuantileMethod) -> Result<QuantileSearch> {
        check_probabilities(probabilities)?;
        Ok(QuantileSearch {
            dtype,
            probabilities: probabilities.to_vec(),
            method,
            progress: Progress::default(),
            memory: 0,
        })
    }

    /// Lets each stream and each tally of the first pass hold about this many more bytes, for data that is costly to read
    /// again. With 16 MiB, types of 32 bits mostly need no second pass. The quantiles are the same in any case.
    ///
    /// Such a stream keeps the values near the wanted ranks, and counts on the thread that pushes. It has no effect on
    /// other types, on a GPU or below 1 MiB, and is not serialised.
    ///
    /// ```
    /// use treefold::{Context, DType, Device, QuantileMethod, QuantileSearch, Wait};
    ///
    /// let mut search = QuantileSearch::new(DType::F32, &[0.5], QuantileMethod::Linear)?.memory(16 << 20);
    /// let mut stream = Context::new(Device::Cpu).wait()?.quantile_stream(&search);
    /// stream.push(&[5.0f32, 1.0, 4.0]).wait()?;
    /// search.advance(&stream.finish().wait()?)?;
    /// assert_eq!(search.quantiles()?, [4.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    #[must_use]
    pub fn memory(self, bytes: usize) -> QuantileSearch {
        QuantileSearch { memory: bytes, ..self }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// How many values are not masked, nodata or NaN. It is known after the first pass.
    pub fn count(&self) -> Option<u64> {
        self.progress.count
    }

    /// Whether no more passes are needed.
    pub fn is_done(&self) -> bool {
        self.progress.count.is_some() && self.progress.open_buckets().next().is_none()
    }

    /// The most passes that the whole search takes on any data, for a scheduler that plans them in advance.
    pub fn max_passes(&self) -> usize {
        let first_shift = radix::digits(self.dtype, vec![radix::keys_of(self.dtype)]).shift;
        let unsettled = if self.dtype.size() <= 2 { 0 } else { first_shift };
        1 + unsettled.div_ceil(radix::digit_bits(2 * self.probabilities.len())) as usize
    }

    /// The tally of no data for the next pass, which merges with any other of that pass.
    pub fn empty_tally(&self) -> QuantileTally {
        self.tally_of(Tally::empty(&self.next_rule()))
    }

    pub(crate) fn next_rule(&self) -> Rule {
        self.progress.rule(self.dtype)
    }

    /// Labels the outcome of the next pass.
    pub(crate) fn tally_of(&self, tally: Tally) -> QuantileTally {
        QuantileTally { dtype: self.dtype, progress: self.progress.clone(), tally, kept_keys: None }
    }

    /// A tally that keeps keys as it [counts](QuantileTally::count), if the next pass is to.
    pub(crate) fn start_keeping_keys(&self) -> Option<QuantileTally> {
        let is_wanted = self.memory >= LEAST_KEPT_KEY_BYTES && self.dtype.size() == 4 && self.progress.count.is_none();
        let kept_keys = || Some(KeptKeys::new(self.dtype, &self.probabilities, self.memory));
        is_wanted.then(|| QuantileTally { kept_keys: kept_keys(), ..self.tally_of(Tally::default()) })
    }

    /// Takes the merged tally of a pass over all the data, and plans the next. A search that is done stays as it is.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the tally is of another pass, or contradicts an earlier one because the data has changed
    /// or a part is missing. Nothing changes then.
    pub fn advance(&mut self, tally: &QuantileTally) -> Result<()> {
        if self.is_done() {
            return Ok(());
        }
        tally.check_pass(self.dtype, &self.progress)?;
        self.narrow(&self.next_rule(), &tally.tally)?;
        if let Some(kept_keys) = &tally.kept_keys {
            self.settle(kept_keys);
        }
        Ok(())
    }

    /// The quantiles, in the order of their probabilities.
    ///
    /// # Errors
    ///
    /// [`Error::Empty`] if there were no values, and [`Error::Argument`] before the search [is done](Self::is_done).
    pub fn quantiles(&self) -> Result<Vec<f64>> {
        self.combine(interpolate)
    }

    /// Applies `combine` to the two values around each quantile and the weight of the second.
    pub(super) fn combine(&self, combine: fn([f64; 2], f64) -> f64) -> Result<Vec<f64>> {
        let unfinished = || Error::Argument("the search for quantiles needs another pass".into());
        let count = self.progress.count.filter(|_| self.is_done()).ok_or_else(unfinished)?;
        if count == 0 {
            return Err(Error::Empty);
        }
        let value = |rank| Ok(value_of(self.progress.bucket_of(rank).ok_or_else(unfinished)?.keys.first, self.dtype));
        self.positions(count).map(|at| Ok(combine([value(at.ranks[0])?, value(at.ranks[1])?], at.weight))).collect()
    }

    pub(super) fn positions(&self, count: u64) -> impl Iterator<Item = Position> {
        let probabilities = if count == 0 { &[] } else { &self.probabilities[..] };
        probabilities.iter().map(move |&probability| self.method.position(probability, count))
    }

    /// Replaces each open bucket by those of its subranges that hold a wanted rank.
    pub(super) fn narrow(&mut self, rule: &Rule, tally: &Tally) -> Result<()> {
        let count = self.progress.count.unwrap_or(tally.values);
        radix::check_unchanged(tally.values, count)?;
        let everything = [Bucket { keys: radix::keys_of(self.dtype), below: 0, count }];
        let parents = if self.progress.count.is_some() { &self.progress.buckets[..] } else { &everything };
        let expected = parents.iter().filter(|parent| parent.is_open()).map(|parent| parent.count).sum();
        radix::check_unchanged(tally.counts.iter().sum(), expected)?;

        let is_wanted = self.holds_a_rank(count);
        // For each parent, the values found in it so far and the subranges to keep.
        let mut families = vec![(0, Vec::new()); parents.len()];
        let mut parent = 0;
        radix::for_each_subrange(self.dtype, rule, tally, &mut |Subrange { keys, count }| {
            while parent + 1 < parents.len() && parents[parent].keys.last < keys.first {
                parent += 1;
            }
            let (found, kept) = &mut families[parent];
            let below = parents[parent].below.saturating_add(*found);
            kept.extend(Some(Bucket { keys, below, count }).filter(&is_wanted));
            *found += count;
        });

        let mut buckets = Vec::new();
        for (parent, (found, kept)) in parents.iter().zip(families) {
            if parent.is_open() {
                radix::check_unchanged(found, parent.count)?;
                buckets.extend(kept);
            } else {
                buckets.push(*parent);
            }
        }
        self.progress = Progress { count: Some(count), buckets };
        Ok(())
    }

    /// Replaces each bucket of the first pass whose keys were kept by those of them that hold a wanted rank.
    fn settle(&mut self, kept_keys: &KeptKeys) {
        let is_wanted = self.holds_a_rank(self.progress.count.unwrap_or(0));
        for parent in std::mem::take(&mut self.progress.buckets) {
            let Some(counts) = kept_keys.counts_from(parent.keys.first, parent.count) else {
                self.progress.buckets.push(parent);
                continue;
            };
            let mut below = parent.below;
            for (key, count) in (parent.keys.first..).zip(counts).filter(|&(_, count)| count > 0) {
                let bucket = Bucket { keys: KeyRange { first: key, last: key }, below, count };
                self.progress.buckets.extend(Some(bucket).filter(&is_wanted));
                below += count;
            }
        }
    }

    /// The test of whether a bucket holds a rank that the quantiles of `count` values need.
    fn holds_a_rank(&self, count: u64) -> impl Fn(&Bucket) -> bool + use<> {
        let mut ranks: Vec<u64> = self.positions(count).flat_map(|position| position.ranks).collect();
        ranks.sort_unstable();
        move |bucket| {
            let next = ranks.get(ranks.partition_point(|&rank| rank < bucket.below));
            next.is_some_and(|rank| rank - bucket.below < bucket.count)
        }
    }
}

/// What one pass of a [`QuantileSearch`] found in a part of the data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QuantileTally {
    pub(super) dtype: DType,
    /// That of the search before the pass, which fixes the rule.
    pub(super) progress: Progress,
    pub(super) tally: Tally,
    /// Of some or all of the values that `tally` counts.
    pub(super) kept_keys: Option<KeptKeys>,
}

impl QuantileTally {
    /// Adds what the same pass found in another part.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if `other` is of another pass, and [`Error::Overflow`] if a count passes 2^64. Nothing
    /// changes then.
    pub fn merge(&mut self, other: &QuantileTally) -> Result<()> {
        other.check_pass(self.dtype, &self.progress)?;
        self.tally.add_counts(&other.tally)?;
        self.tally.keys.extend(&other.tally.keys);
        self.tally.keys.sort_unstable();
        match (&mut self.kept_keys, &other.kept_keys) {
            (Some(ours), Some(theirs)) => ours.merge(theirs),
            (absent @ None, theirs) => absent.clone_from(theirs),
            (Some(_), None) => {}
        }
        Ok(())
    }

    /// Adds elements to a tally from [`QuantileSearch::start_keeping_keys`].
    pub(crate) fn count(&mut self, source: &CpuSource<'_>, range: Range<usize>, nodata: Option<KeyRange>) {
        if let Some(kept_keys) = &mut self.kept_keys {
            kept_keys.count(source, range, nodata);
        }
    }

    /// Ends the pass. `rest` counts the elements of the pass that it has not seen.
    pub(crate) fn end_keeping_keys(self, mut rest: Tally) -> QuantileTally {
        if let Some(kept_keys) = &self.kept_keys {
            kept_keys.add_counts_to(&mut rest);
        }
        QuantileTally { tally: rest, ..self }
    }

    fn check_pass(&self, dtype: DType, progress: &Progress) -> Result<()> {
        match self.dtype == dtype && self.progress == *progress {
            true => Ok(()),
            false => {
                Err(Error::Argument("the tally belongs to another search for quantiles, or to another pass".into()))
            }
        }
    }
}

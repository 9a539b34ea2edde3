//! The most frequent value, by branch and bound over ranges of keys.
//!
//! A range's count bounds that of any value in it. Crowded ranges are cut by another digit, sparse ones are collected
//! and sorted in batches, and those that cannot beat the best value so far are dropped. A GPU sorts all the values
//! instead of collecting any, if a buffer can hold them.

use super::radix::{self, Subrange};
use crate::context::Side;
use crate::kernels::Sample;
use crate::kernels::histogram::{Passes, Rule};
use crate::kernels::sort::check_gpu;
use crate::numeric::KeyRange;
use crate::task::yield_now;
use crate::{DynArray, Error, Result, Scalar};

/// A range with more values is cut rather than collected.
const CROWDED: u64 = 1 << 16;
/// Crowded ranges in one pass.
const CUT_RANGES: usize = 16;
/// Keys and ranges that one pass collects.
const BATCH_KEYS: u64 = 1 << 21;
const BATCH_RANGES: usize = 1024;

/// The most frequent value of an array.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mode {
    value: Scalar,
    count: u64,
}

impl Mode {
    /// The value; of several that are as frequent, the least.
    pub fn value(&self) -> Scalar {
        self.value
    }

    /// How often it occurs.
    pub fn count(&self) -> u64 {
        self.count
    }
}

/// A range that may hold the mode.
#[derive(Clone, Copy)]
struct Candidate {
    keys: KeyRange,
    count: u64,
    /// No value in the range occurs more often.
    peak: u64,
}

#[derive(Clone, Copy, Default)]
struct Best {
    key: u64,
    count: u64,
}

impl Best {
    fn loses_to(self, key: u64, count: u64) -> bool {
        count > self.count || (count == self.count && key < self.key)
    }
}

pub(super) async fn find(array: DynArray) -> Result<Mode> {
    let sample = Sample::of(&array)?;
    let dtype = sample.array.dtype();
    let lane = dtype.lane();
    let (negative_zero, zero) = (lane.key((-0.0).into()), lane.key(0.0.into()));
    let mut rule = radix::first_rule(dtype, Some(sample.array.len()));
    let (mut best, mut candidates, mut expected) = (Best::default(), Vec::new(), None);
    let mut passes = Passes::over(&sample)?;
    loop {
        if let (Rule::Collect { .. }, Some(by_sorting)) = (&rule, super::link::linked())
            && passes.place("mode", &rule).await? == Side::Gpu
            && u32::try_from(array.len() + 1).is_ok()
            && check_gpu(array.context().gpu()?, &array).is_ok()
        {
            return by_sorting(&array).await;
        }
        let tally = passes.count("mode", rule.clone()).await?;
        radix::check_unchanged(tally.counts.iter().sum(), expected.unwrap_or(tally.values))?;
        let ranges = match &rule {
            Rule::Digits(digits) => &digits.ranges[..],
            _ => &[],
        };
        let (mut found, mut zeros): (Vec<Candidate>, u64) = (Vec::new(), 0);
        radix::for_each_subrange(dtype, &rule, &tally, &mut |Subrange { keys, mut count }| {
            if keys.first < keys.last {
                return add_candidate(&mut found, ranges, Candidate { keys, count, peak: count });
            }
            // The two zeros are one value, and they always come in one pass.
            let key = if keys.first == negative_zero { zero } else { keys.first };
            if key == zero {
                zeros += count;
                count = zeros;
            }
            if best.loses_to(key, count) {
                best = Best { key, count };
            }
        });
        candidates = merged(candidates, found);
        candidates.retain(|candidate| best.loses_to(candidate.keys.first, candidate.peak));
        if candidates.is_empty() {
            break;
        }
        let batch = take_batch(&mut candidates);
        let (ranges, count) = (
            batch.iter().map(|candidate| candidate.keys).collect(),
            batch.iter().map(|candidate| candidate.count).sum(),
        );
        rule = match batch[0].count > CROWDED {
            true => Rule::Digits(radix::digits(dtype, ranges)),
            false => Rule::Collect { ranges, room: count as usize },
        };
        expected = Some(count);
        yield_now().await;
    }
    match best.count {
        0 => Err(Error::Empty),
        count => Ok(Mode { value: lane.value(best.key).cast_to(dtype), count }),
    }
}

pub(super) async fn by_sorting(array: &DynArray) -> Result<Mode> {
    let (value, count) = array.along(Vec::from_iter(0..array.ndim() as isize)).mode()?;
    match count.get(&[]).await?.cast() {
        0 => Err(Error::Empty),
        count => Ok(Mode { value: value.unmasked().get(&[]).await?, count }),
    }
}

/// Joins sparse neighbours within one of the pass's `ranges`, which keeps the candidates few.
fn add_candidate(found: &mut Vec<Candidate>, ranges: &[KeyRange], next: Candidate) {
    let range_of = |key: u64| ranges.partition_point(|range| range.last < key);
    match found.last_mut() {
        Some(last) if last.count + next.count <= CROWDED && range_of(last.keys.first) == range_of(next.keys.first) => {
            last.keys.last = next.keys.last;
            last.count += next.count;
            last.peak = last.peak.max(next.peak);
        }
        _ => found.push(next),
    }
}

/// Both lists are in ascending order of keys, and so is the result.
fn merged(old: Vec<Candidate>, new: Vec<Candidate>) -> Vec<Candidate> {
    let mut all = Vec::with_capacity(old.len() + new.len());
    let mut old = old.into_iter().peekable();
    for candidate in new {
        all.extend(std::iter::from_fn(|| old.next_if(|other| other.keys.first < candidate.keys.first)));
        all.push(candidate);
    }
    all.extend(old);
    all
}

/// Removes the candidates for the next pass, which are all crowded or all sparse. The most promising go first, since
/// they may rule out the rest.
fn take_batch(candidates: &mut Vec<Candidate>) -> Vec<Candidate> {
    let mut peaks: Vec<u64> = candidates.iter().map(|candidate| candidate.peak).collect();
    peaks.sort_unstable();
    let crowded = peaks[peaks.len() - 1] > CROWDED;
    let limit = if crowded { CUT_RANGES } else { BATCH_RANGES.min(BATCH_KEYS as usize / mean_count(candidates)) };
    let least_peak = peaks[peaks.len().saturating_sub(limit)];
    let (mut ranges, mut keys) = (0, 0);
    let fits = |candidate: &mut Candidate| {
        let has_room = if crowded { candidate.count > CROWDED } else { keys + candidate.count <= BATCH_KEYS };
        let taken = has_room && ranges < limit && candidate.peak >= least_peak;
        if taken {
            ranges += 1;
            keys += candidate.count;
        }
        taken
    };
    candidates.extract_if(.., fits).collect()
}

fn mean_count(candidates: &[Candidate]) -> usize {
    (candidates.iter().map(|candidate| candidate.count).sum::<u64>() / candidates.len() as u64) as usize
}

//! The stored forms of a [`QuantileSearch`] and a [`QuantileTally`], described in docs/histograms.md.
//!
//! Keys and probabilities are text, which every JSON reader passes on unchanged.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::radix::keys_of;
use super::search::{Bucket, Progress};
use super::{QuantileSearch, QuantileTally};
use crate::kernels::histogram::format::{check_version, checked_total};
use crate::kernels::histogram::{Rule, Tally};
use crate::numeric::KeyRange;
use crate::numeric::parse_f64;
use crate::{DType, Error, Result, Scalar};

/// A tally's cells follow from the progress, so a change to how passes are planned needs a new version too.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct ProgressRecord {
    count: Option<u64>,
    /// The first key, the last key, the values before the range and those in it.
    buckets: Vec<(String, String, u64, u64)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "QuantileSearch")]
struct SearchRecord {
    version: u32,
    dtype: String,
    probabilities: Vec<String>,
    method: String,
    progress: ProgressRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "QuantileTally")]
struct TallyRecord {
    version: u32,
    dtype: String,
    progress: ProgressRecord,
    count: u64,
    nodata_count: u64,
    nan_count: u64,
    /// Most cells are empty: each that is not has the empty ones before it here, and its count in `counts`.
    gaps: Vec<u64>,
    counts: Vec<u64>,
    keys: Vec<String>,
}

fn damaged(what: &str) -> Error {
    Error::Format(format!("the quantile {what}"))
}

fn key_text(key: u64) -> String {
    format!("{key:x}")
}

fn parse_key(text: &str) -> Result<u64> {
    u64::from_str_radix(text, 16).map_err(|_| damaged("keys are not hexadecimal numbers"))
}

impl ProgressRecord {
    fn of(progress: &Progress) -> ProgressRecord {
        let record =
            |bucket: &Bucket| (key_text(bucket.keys.first), key_text(bucket.keys.last), bucket.below, bucket.count);
        ProgressRecord { count: progress.count, buckets: progress.buckets.iter().map(record).collect() }
    }

    fn into_progress(self, dtype: DType) -> Result<Progress> {
        let all_keys = keys_of(dtype);
        let mut buckets: Vec<Bucket> = Vec::new();
        for (first, last, below, count) in self.buckets {
            let keys = KeyRange { first: parse_key(&first)?, last: parse_key(&last)? };
            let of_type = all_keys.first <= keys.first && keys.first <= keys.last && keys.last <= all_keys.last;
            let settled_if_narrow = dtype.size() > 2 || keys.first == keys.last;
            let counted = count > 0 && below.checked_add(count).is_some_and(|end| Some(end) <= self.count);
            let follows = |before: &Bucket| before.keys.last < keys.first && before.below + before.count <= below;
            if !(of_type && settled_if_narrow && counted && buckets.last().is_none_or(follows)) {
                return Err(damaged("buckets contradict each other, their type or their count"));
            }
            buckets.push(Bucket { keys, below, count });
        }
        Ok(Progress { count: self.count, buckets })
    }
}

impl Serialize for QuantileSearch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = SearchRecord {
            version: VERSION,
            dtype: self.dtype.name().into(),
            probabilities: self
                .probabilities
                .iter()
                .map(|&probability| Scalar::Float(probability).to_string())
                .collect(),
            method: self.method.name().into(),
            progress: ProgressRecord::of(&self.progress),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for QuantileSearch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<QuantileSearch, D::Error> {
        SearchRecord::deserialize(deserializer)?.into_search().map_err(serde::de::Error::custom)
    }
}

impl SearchRecord {
    fn into_search(self) -> Result<QuantileSearch> {
        check_version("quantile search", self.version, VERSION)?;
        let probabilities: Option<Vec<f64>> = self.probabilities.iter().map(|text| parse_f64(text)).collect();
        let probabilities = probabilities.ok_or_else(|| damaged("probabilities are not numbers"))?;
        let mut search = QuantileSearch::new(self.dtype.parse()?, &probabilities, self.method.parse()?)?;
        search.progress = self.progress.into_progress(search.dtype)?;
        let is_held = |rank: u64| search.progress.bucket_of(rank).is_some();
        if !search.positions(search.count().unwrap_or(0)).flat_map(|position| position.ranks).all(is_held) {
            return Err(damaged("buckets lack a rank that the probabilities need"));
        }
        Ok(search)
    }
}

impl Serialize for QuantileTally {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut gaps, mut counts, mut next_cell) = (Vec::new(), Vec::new(), 0);
        for (cell, &count) in (0..).zip(&self.tally.counts).filter(|&(_, &count)| count > 0) {
            gaps.push(cell - next_cell);
            counts.push(count);
            next_cell = cell + 1;
        }
        let record = TallyRecord {
            version: VERSION,
            dtype: self.dtype.name().into(),
            progress: ProgressRecord::of(&self.progress),
            count: self.tally.values,
            nodata_count: self.tally.nodata,
            nan_count: self.tally.nans,
            gaps,
            counts,
            keys: self.tally.keys.iter().copied().map(key_text).collect(),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for QuantileTally {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<QuantileTally, D::Error> {
        TallyRecord::deserialize(deserializer)?.into_tally().map_err(serde::de::Error::custom)
    }
}

impl TallyRecord {
    fn into_tally(self) -> Result<QuantileTally> {
        check_version("quantile tally", self.version, VERSION)?;
        let dtype = self.dtype.parse()?;
        let progress = self.progress.into_progress(dtype)?;
        let rule = progress.rule(dtype);
        let mut tally =
            Tally { values: self.count, nans: self.nan_count, nodata: self.nodata_count, ..Tally::empty(&rule) };
        let total =
            checked_total(&self.counts).filter(|&total| total <= self.count && self.gaps.len() == self.counts.len());
        let total = total.ok_or_else(|| damaged("tally's counts contradict each other"))?;
        let mut cells = tally.counts.iter_mut();
        for (gap, count) in self.gaps.into_iter().zip(self.counts) {
            let cell = usize::try_from(gap).ok().and_then(|gap| cells.nth(gap));
            *cell.ok_or_else(|| damaged("tally has more cells than its pass"))? = count;
        }
        tally.keys = self.keys.iter().map(|key| parse_key(key)).collect::<Result<_>>()?;
        let fits = match &rule {
            Rule::Collect { ranges, .. } => {
                let is_wanted = |&key: &u64| {
                    ranges.get(ranges.partition_point(|range| range.last < key)).is_some_and(|range| range.first <= key)
                };
                tally.keys.len() as u64 <= total && tally.keys.is_sorted() && tally.keys.iter().all(is_wanted)
            }
            Rule::Digits(digits) => {
                let ends_in_range = |(range, counts): (&KeyRange, &[u64])| {
                    let cells = ((range.last - range.first) >> digits.shift) as usize + 1;
                    counts[cells..].iter().all(|&count| count == 0)
                };
                tally.keys.is_empty()
                    && digits.ranges.iter().zip(tally.counts.chunks(digits.cells_per_range)).all(ends_in_range)
            }
            Rule::Edges { .. } => false,
        };
        if !fits {
            return Err(damaged("tally holds keys that its pass did not ask for"));
        }
        Ok(QuantileTally { dtype, progress, tally, kept_keys: None })
    }
}

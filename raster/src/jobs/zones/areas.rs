//! How much of a zone each value covers.

use std::ops::RangeInclusive;

use treefold::{DType, Scalar};

use super::cover::Run;
use crate::Plane;
use crate::pixels::sample::{Sample, with_sample};

/// A whole pixel. Covered fractions are multiples of its reciprocal, so areas in this unit add up exactly.
const PIXEL: u64 = 1 << 52;
const SIGN: u64 = 1 << 63;

pub(super) const ALL_KEYS: RangeInclusive<u64> = 0..=u64::MAX;

/// An integer that sorts as the values of one type do. The two zeros are one value.
#[inline]
pub(super) fn key_of(value: Scalar) -> u64 {
    match value {
        Scalar::UInt(value) => value,
        Scalar::Int(value) => value.cast_unsigned() ^ SIGN,
        _ => match (value.to_f64() + 0.0).to_bits() {
            negative if negative >= SIGN => !negative,
            positive => positive | SIGN,
        },
    }
}

pub(super) fn value_of(key: u64, dtype: DType) -> Scalar {
    if dtype.is_float() {
        Scalar::Float(f64::from_bits(if key >= SIGN { key ^ SIGN } else { !key }))
    } else if dtype.is_signed_integer() {
        Scalar::Int((key ^ SIGN).cast_signed())
    } else {
        Scalar::UInt(key)
    }
}

/// The area of each key or, once coarsened, of each bucket of keys.
#[derive(Clone, Debug, Default)]
pub(super) struct KeyAreas {
    /// A key without its lowest `shift` bits, and its area.
    entries: Vec<(u64, u128)>,
    /// How many entries there were when they were last in order and distinct.
    settled: usize,
    shift: u32,
}

impl KeyAreas {
    pub const ENTRY_BYTES: usize = size_of::<(u64, u128)>();

    /// Of the pixels of `runs` that are `valid`, and whose keys lie in one of `wanted`.
    pub fn of_runs(plane: &Plane, valid: &[u8], runs: &[Run], wanted: &[RangeInclusive<u64>]) -> Self {
        // Whole pixels are most, and bare keys sort fastest.
        let (mut whole, mut areas) = (Vec::new(), Self::default());
        with_sample!(plane.dtype(), T => for run in runs {
            let pixels = plane.values::<T>()[run.pixels.clone()].iter().zip(&valid[run.pixels.clone()]);
            let keys = pixels.filter(|(_, valid)| **valid != 0).map(|(value, _)| key_of(value.to_scalar()));
            let keys = keys.filter(|key| wanted.iter().any(|range| range.contains(key)));
            match (run.weight * PIXEL as f64) as u64 {
                PIXEL => whole.extend(keys),
                area => areas.entries.extend(keys.map(|key| (key, area.into()))),
            }
        });
        areas.add_whole_pixels(whole);
        areas.settle();
        areas
    }

    fn add_whole_pixels(&mut self, mut keys: Vec<u64>) {
        let area = |count: usize| count as u128 * u128::from(PIXEL);
        let (least, greatest) = keys.iter().fold((u64::MAX, 0), |(least, most), &key| (least.min(key), most.max(key)));
        match greatest.checked_sub(least).filter(|&span| span < 4 * keys.len() as u64) {
            Some(span) => {
                let mut counts = vec![0; span as usize + 1];
                keys.iter().for_each(|key| counts[(key - least) as usize] += 1);
                let found = (least..=greatest).zip(counts).filter(|(_, count)| *count > 0);
                self.entries.extend(found.map(|(key, count)| (key, area(count))));
            }
            None => {
                keys.sort_unstable();
                self.entries.extend(keys.chunk_by(u64::eq).map(|equal| (equal[0], area(equal.len()))));
            }
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Adds the keys of `other`, which is settled and not coarsened, that lie in `range`.
    pub fn add(&mut self, other: &Self, range: &RangeInclusive<u64>) {
        let within = other.entries.iter().filter(|(key, _)| range.contains(key));
        let was_empty = self.entries.is_empty() && self.shift == 0;
        self.entries.extend(within.map(|&(key, area)| (key >> self.shift, area)));
        if was_empty {
            self.settled = self.entries.len();
        } else if self.entries.len() > 2 * self.settled {
            self.settle();
        }
    }

    /// Puts the entries in order, one for each key.
    pub fn settle(&mut self) {
        if self.settled != self.entries.len() {
            // The stable sort merges the runs that are in order already.
            self.entries.sort_by_key(|entry| entry.0);
            self.join_equal();
        }
    }

    fn join_equal(&mut self) {
        self.entries.dedup_by(|next, kept| {
            let is_equal = next.0 == kept.0;
            kept.1 += if is_equal { next.1 } else { 0 };
            is_equal
        });
        self.settled = self.entries.len();
        // The budget goes by the length, and a window's keys may all have fallen into a few buckets.
        self.entries.shrink_to(2 * self.settled);
    }

    /// Joins neighbouring keys into buckets until there are at most `limit`, which is 2 or more.
    pub fn coarsen(&mut self, limit: usize) {
        self.settle();
        // Two neighbours stay apart as long as the highest bit in which they differ is kept.
        let mut apart_at = [0; 64];
        self.entries.windows(2).for_each(|pair| apart_at[(pair[0].0 ^ pair[1].0).ilog2() as usize] += 1);
        let dropped = (0..63).find(|&bits| apart_at[bits..].iter().sum::<usize>() < limit).unwrap_or(63) as u32;
        self.entries.iter_mut().for_each(|entry| entry.0 >>= dropped);
        self.shift += dropped;
        self.join_equal();
    }

    /// The keys of each bucket and its area, in ascending order. They are settled.
    pub fn buckets(&self) -> impl Iterator<Item = (RangeInclusive<u64>, u128)> {
        let last = (1 << self.shift) - 1;
        self.entries.iter().map(move |&(bucket, area)| (bucket << self.shift..=bucket << self.shift | last, area))
    }

    pub fn area(&self) -> u128 {
        self.entries.iter().map(|entry| entry.1).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coarsened_areas_keep_no_room_for_the_keys_that_they_have_joined() {
        let (mut window, mut zone) = (KeyAreas::default(), KeyAreas::default());
        window.add_whole_pixels((0..100_000).collect());
        window.settle();
        zone.add(&window, &ALL_KEYS);
        zone.coarsen(100);
        zone.add(&window, &ALL_KEYS);
        assert_eq!(zone.area(), 200_000 * u128::from(PIXEL));
        assert!(zone.entries.capacity() <= 200);
    }
}

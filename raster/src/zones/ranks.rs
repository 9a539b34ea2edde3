//! Exact percentiles of a zone, in bounded memory.
//!
//! The first pass tallies all values, and nearly always that settles it. Where memory runs short the tally is
//! coarsened, and then only tells which bucket a percentile lies in. A further pass tallies that bucket alone.

use std::ops::RangeInclusive;

use super::tally::{ALL_KEYS, Tally};

/// The buckets left by coarsening. Each pass so narrows a search by at least 9 of a key's 64 bits.
const BUCKETS: usize = 1024;
/// Percentages count as decimals of this many steps, so that 10% of ten pixels is exactly one.
const STEPS_PER_PERCENT: u128 = 1_000_000_000;

/// The tally of a range of keys.
#[derive(Clone, Debug)]
struct Search {
    keys: RangeInclusive<u64>,
    tally: Tally,
}

/// Where a percentile stands.
#[derive(Clone, Copy, Debug)]
enum Rank {
    /// It is the key at which the area, counted from the start of this search, reaches `area`.
    Sought { search: usize, area: u128 },
    /// `None` in a zone without pixels.
    Found(Option<u64>),
}

#[derive(Clone, Debug)]
pub(super) struct Ranks {
    searches: Vec<Search>,
    /// One for each percentage, after the first pass.
    ranks: Vec<Rank>,
}

impl Default for Ranks {
    fn default() -> Self {
        Self { searches: vec![Search { keys: ALL_KEYS, tally: Tally::default() }], ranks: Vec::new() }
    }
}

impl Ranks {
    /// The keys that this pass has to tally.
    pub fn wanted(&self) -> Vec<RangeInclusive<u64>> {
        self.searches.iter().map(|search| search.keys.clone()).collect()
    }

    pub fn add(&mut self, tally: &Tally) {
        self.searches.iter_mut().for_each(|search| search.tally.add(tally, &search.keys));
    }

    pub fn bytes(&self) -> usize {
        self.searches.iter().map(|search| search.tally.len() * Tally::ENTRY_BYTES).sum()
    }

    /// Gives up memory at the price of another pass.
    pub fn shrink(&mut self) {
        let large = self.searches.iter_mut().filter(|search| search.tally.len() > 4 * BUCKETS);
        large.for_each(|search| search.tally.coarsen(BUCKETS));
    }

    /// Ends a pass, and gives its first tally: after the first pass, that of all values.
    pub fn end_pass(&mut self, percentages: impl Iterator<Item = f64>) -> Tally {
        let mut searches = std::mem::take(&mut self.searches);
        searches.iter_mut().for_each(|search| search.tally.settle());
        if let ([all], []) = (&searches[..], &self.ranks[..]) {
            let total = all.tally.area();
            self.ranks =
                percentages.map(|percentage| Rank::Sought { search: 0, area: share(total, percentage) }).collect();
        }
        for index in 0..self.ranks.len() {
            if let Rank::Sought { search, area } = self.ranks[index] {
                self.ranks[index] = self.narrow(&searches[search].tally, area);
            }
        }
        searches.into_iter().next().map(|search| search.tally).unwrap_or_default()
    }

    fn narrow(&mut self, tally: &Tally, mut area: u128) -> Rank {
        for (keys, bucket_area) in tally.buckets() {
            if area > bucket_area {
                area -= bucket_area;
            } else if keys.start() == keys.end() {
                return Rank::Found(Some(*keys.start()));
            } else {
                self.searches.push(Search { keys, tally: Tally::default() });
                return Rank::Sought { search: self.searches.len() - 1, area };
            }
        }
        Rank::Found(None)
    }

    /// Whether all percentiles are found.
    pub fn is_done(&self) -> bool {
        self.searches.is_empty()
    }

    /// The key of each percentile.
    pub fn keys(&self) -> impl Iterator<Item = Option<u64>> {
        self.ranks.iter().map(|rank| if let Rank::Found(key) = rank { *key } else { None })
    }
}

/// A percentage of `total`, rounded up.
fn share(total: u128, percentage: f64) -> u128 {
    let (steps, all_steps) = ((percentage * STEPS_PER_PERCENT as f64).round() as u128, 100 * STEPS_PER_PERCENT);
    total / all_steps * steps + (total % all_steps * steps).div_ceil(all_steps)
}

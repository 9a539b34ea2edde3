//! Exact percentiles of a zone, in bounded memory.
//!
//! The first pass measures all values, and nearly always that settles it. Where memory runs short the areas are
//! coarsened, and then only tell which bucket a percentile lies in. A further pass measures that bucket alone.

use std::ops::RangeInclusive;

use super::areas::{ALL_KEYS, KeyAreas};

/// The buckets left by coarsening. Each pass so narrows a search by at least 9 of a key's 64 bits.
const BUCKETS: usize = 1024;
/// Percentages count as decimals of this many steps, so that 10% of ten pixels is exactly one.
const STEPS_PER_PERCENT: u128 = 1_000_000_000;

/// The areas of a range of keys.
#[derive(Clone, Debug)]
struct Search {
    keys: RangeInclusive<u64>,
    areas: KeyAreas,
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
        Self { searches: vec![Search { keys: ALL_KEYS, areas: KeyAreas::default() }], ranks: Vec::new() }
    }
}

impl Ranks {
    /// The keys that this pass has to measure.
    pub fn wanted(&self) -> Vec<RangeInclusive<u64>> {
        self.searches.iter().map(|search| search.keys.clone()).collect()
    }

    pub fn add(&mut self, areas: &KeyAreas) {
        self.searches.iter_mut().for_each(|search| search.areas.add(areas, &search.keys));
    }

    pub fn bytes(&self) -> usize {
        self.searches.iter().map(|search| search.areas.len() * KeyAreas::ENTRY_BYTES).sum()
    }

    /// Gives up memory at the price of another pass.
    pub fn shrink(&mut self) {
        let large = self.searches.iter_mut().filter(|search| search.areas.len() > 4 * BUCKETS);
        large.for_each(|search| search.areas.coarsen(BUCKETS));
    }

    /// Ends a pass, and gives its first areas: after the first pass, those of all values.
    pub fn end_pass(&mut self, percentages: impl Iterator<Item = f64>) -> KeyAreas {
        let mut searches = std::mem::take(&mut self.searches);
        searches.iter_mut().for_each(|search| search.areas.settle());
        if let ([all], []) = (&searches[..], &self.ranks[..]) {
            let total = all.areas.area();
            self.ranks =
                percentages.map(|percentage| Rank::Sought { search: 0, area: share(total, percentage) }).collect();
        }
        for index in 0..self.ranks.len() {
            if let Rank::Sought { search, area } = self.ranks[index] {
                self.ranks[index] = self.narrow(&searches[search].areas, area);
            }
        }
        searches.into_iter().next().map(|search| search.areas).unwrap_or_default()
    }

    fn narrow(&mut self, areas: &KeyAreas, mut area: u128) -> Rank {
        for (keys, bucket_area) in areas.buckets() {
            if area > bucket_area {
                area -= bucket_area;
            } else if keys.start() == keys.end() {
                return Rank::Found(Some(*keys.start()));
            } else {
                self.searches.push(Search { keys, areas: KeyAreas::default() });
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

//! Adds up what the windows find for each zone, and turns it into statistics.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use treefold::WeightedSummary;

use super::areas::{ALL_KEYS, KeyAreas, value_of};
use super::ranks::Ranks;
use super::{Statistic, ZonalOptions, ZoneValue};
use crate::pixels::cache::lock;
use crate::{Layer, Result};

/// Zones are spread over this many locks, so that threads seldom wait for each other.
const SHARDS: usize = 61;
/// The areas for percentiles take up to this part of the memory budget, and as much again while they grow.
const AREAS_SHARE: usize = 16;

/// What one window holds of one zone in one layer.
#[derive(Default)]
pub(super) struct Contribution {
    pub summary: Option<WeightedSummary>,
    pub weighted: Option<WeightedSummary>,
    pub areas: Option<KeyAreas>,
}

/// What is known of one zone in one layer.
struct LayerTotal {
    summary: WeightedSummary,
    weighted: Option<Box<WeightedSummary>>,
    ranks: Option<Ranks>,
}

struct OpenZone {
    layers: Vec<LayerTotal>,
    windows_seen: usize,
}

#[derive(Default)]
struct Shard {
    open: HashMap<u64, OpenZone>,
    /// The zones that need another pass.
    waiting: HashMap<u64, OpenZone>,
    closed: Vec<(u64, Vec<ZoneValue>)>,
}

pub(super) struct ZoneTotals<'a> {
    options: &'a ZonalOptions,
    layers: &'a [Layer],
    shards: Vec<Mutex<Shard>>,
    /// For each layer, whether any zone has a pixel.
    has_pixels: Vec<AtomicBool>,
    areas_bytes: AtomicUsize,
    areas_budget: usize,
    /// After the first pass: for each zone that is still sought and each layer, the keys to measure.
    sought: Option<HashMap<u64, Vec<Vec<RangeInclusive<u64>>>>>,
}

/// The statistics of one layer after another, for each zone.
pub(super) struct Results {
    pub zones: BTreeMap<u64, Vec<ZoneValue>>,
    /// Those of a zone that no window met.
    pub empty: Vec<ZoneValue>,
    pub has_pixels: Vec<bool>,
}

impl<'a> ZoneTotals<'a> {
    pub fn new(options: &'a ZonalOptions, layers: &'a [Layer], memory: usize) -> Self {
        Self {
            options,
            layers,
            shards: (0..SHARDS).map(|_| Mutex::default()).collect(),
            has_pixels: layers.iter().map(|_| AtomicBool::new(false)).collect(),
            areas_bytes: AtomicUsize::new(0),
            // Classes cannot be joined into buckets.
            areas_budget: if options.needs_classes() { usize::MAX } else { memory / AREAS_SHARE },
            sought: None,
        }
    }

    /// Later passes only measure areas.
    pub fn is_first_pass(&self) -> bool {
        self.sought.is_none()
    }

    pub fn wants(&self, zone: u64) -> bool {
        self.sought.as_ref().is_none_or(|sought| sought.contains_key(&zone))
    }

    /// The keys to measure in a zone that is wanted.
    pub fn wanted_keys(&self, zone: u64, layer: usize) -> &[RangeInclusive<u64>] {
        self.sought.as_ref().map_or(const { &[ALL_KEYS] }, |sought| &sought[&zone][layer])
    }

    /// Enters a window's contribution to each layer, or none if it has no pixel of the zone. The last of a zone's
    /// `windows` closes it.
    pub fn enter(&self, zone: u64, windows: usize, contributions: Vec<Contribution>) -> Result<()> {
        let mut shard = lock(&self.shards[(zone % SHARDS as u64) as usize]);
        let open = shard.open.entry(zone).or_insert_with(|| self.new_zone());
        for (total, contribution) in open.layers.iter_mut().zip(contributions) {
            contribution.summary.map_or(Ok(()), |summary| total.summary.merge(&summary))?;
            if let Some((sum, weighted)) = total.weighted.as_mut().zip(contribution.weighted) {
                sum.merge(&weighted)?;
            }
            if let Some((ranks, areas)) = total.ranks.as_mut().zip(contribution.areas) {
                self.add_areas(ranks, &areas);
            }
        }
        open.windows_seen += 1;
        if open.windows_seen == windows
            && let Some(open) = shard.open.remove(&zone)
        {
            self.close(zone, open, &mut shard);
        }
        Ok(())
    }

    /// Closes what is still open, and says whether any zone needs another pass.
    pub fn next_pass(&mut self) -> bool {
        let mut sought = HashMap::new();
        for shard in &self.shards {
            let mut shard = lock(shard);
            for (zone, open) in std::mem::take(&mut shard.open) {
                self.close(zone, open, &mut shard);
            }
            shard.open = std::mem::take(&mut shard.waiting);
            let wanted = |total: &LayerTotal| total.ranks.as_ref().map(Ranks::wanted).unwrap_or_default();
            sought.extend(shard.open.iter().map(|(zone, open)| (*zone, open.layers.iter().map(wanted).collect())));
        }
        !self.sought.insert(sought).is_empty()
    }

    pub fn into_results(self) -> Results {
        Results {
            empty: self.statistics(&mut self.new_zone()).unwrap_or_default(),
            zones: self.shards.iter().flat_map(|shard| std::mem::take(&mut lock(shard).closed)).collect(),
            has_pixels: self.has_pixels.iter().map(|has_pixels| has_pixels.load(Relaxed)).collect(),
        }
    }

    fn new_zone(&self) -> OpenZone {
        let total = |dtype| LayerTotal {
            summary: WeightedSummary::empty(dtype),
            weighted: self.options.weights.is_some().then(|| Box::new(WeightedSummary::empty(dtype))),
            ranks: self.options.needs_areas().then(Ranks::default),
        };
        OpenZone { layers: self.layers.iter().map(Layer::dtype).map(total).collect(), windows_seen: 0 }
    }

    fn add_areas(&self, ranks: &mut Ranks, areas: &KeyAreas) {
        let before = ranks.bytes();
        ranks.add(areas);
        if self.areas_bytes.load(Relaxed) - before + ranks.bytes() > self.areas_budget {
            ranks.shrink();
        }
        self.areas_bytes.fetch_add(ranks.bytes().wrapping_sub(before), Relaxed);
    }

    fn close(&self, zone: u64, mut open: OpenZone, shard: &mut Shard) {
        match self.statistics(&mut open) {
            Some(values) => shard.closed.push((zone, values)),
            None => drop(shard.waiting.insert(zone, OpenZone { windows_seen: 0, ..open })),
        }
    }

    /// Ends a zone's pass. `None` if a percentile is still sought.
    fn statistics(&self, open: &mut OpenZone) -> Option<Vec<ZoneValue>> {
        let mut values = Vec::with_capacity(open.layers.len() * self.options.chosen().len());
        for ((total, layer), has_pixels) in open.layers.iter_mut().zip(self.layers).zip(&self.has_pixels) {
            has_pixels.fetch_or(total.summary.min().is_some(), Relaxed);
            let areas = total.ranks.as_mut().map(|ranks| {
                self.areas_bytes.fetch_sub(ranks.bytes(), Relaxed);
                ranks.end_pass(self.options.percentages())
            });
            total.evaluate(layer, self.options, &areas.unwrap_or_default(), &mut values);
        }
        open.layers.iter().flat_map(|total| &total.ranks).all(Ranks::is_done).then_some(values)
    }
}

impl LayerTotal {
    fn evaluate(&self, layer: &Layer, options: &ZonalOptions, areas: &KeyAreas, values: &mut Vec<ZoneValue>) {
        let (summary, weighted) = (&self.summary, self.weighted.as_deref());
        let (parts, ddof) = (layer.parts(), layer.parts().ddof(options.ddof));
        let value = |key| value_of(key, summary.dtype());
        let classes = || areas.buckets().map(|(keys, area)| (value(*keys.start()), area));
        let mut percentiles = self.ranks.iter().flat_map(Ranks::keys);
        values.extend(options.chosen().iter().map(|statistic| match statistic {
            Statistic::Sum | Statistic::WeightedSum if !layer.has_sum() => ZoneValue::None,
            Statistic::Count => ZoneValue::of(Some(parts.weight(summary))),
            Statistic::Sum => ZoneValue::of(Some(parts.weighted_sum(summary))),
            Statistic::Mean => ZoneValue::of(summary.mean()),
            Statistic::Std => ZoneValue::of(summary.std(ddof)),
            Statistic::Variance => ZoneValue::of(summary.variance(ddof)),
            Statistic::Min => ZoneValue::of(summary.min()),
            Statistic::Max => ZoneValue::of(summary.max()),
            Statistic::Median | Statistic::Percentile(_) => ZoneValue::of(percentiles.next().flatten().map(value)),
            Statistic::Majority => {
                ZoneValue::of(classes().min_by_key(|(_, area)| Reverse(*area)).map(|(class, _)| class))
            }
            Statistic::Minority => ZoneValue::of(classes().min_by_key(|(_, area)| *area).map(|(class, _)| class)),
            Statistic::Variety => ZoneValue::of(Some(areas.len() as u64)),
            Statistic::Fractions => {
                let total = areas.area() as f64;
                ZoneValue::Fractions(classes().map(|(class, area)| (class, area as f64 / total)).collect())
            }
            Statistic::WeightedCount => ZoneValue::of(weighted.map(|weighted| parts.weight(weighted))),
            Statistic::WeightedSum => ZoneValue::of(weighted.map(|weighted| parts.weighted_sum(weighted))),
            Statistic::WeightedMean => ZoneValue::of(weighted.and_then(WeightedSummary::mean)),
            Statistic::WeightedStd => ZoneValue::of(weighted.and_then(|weighted| weighted.std(ddof))),
        }));
    }
}

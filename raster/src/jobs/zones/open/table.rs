//! The running results of the zones in progress, in columns that the kernels can index. A zone has one slot in all.

use std::mem::replace;

use treefold::{DType, Frequencies, FrequencySearch, Labelled, RunningSummary, WeightedSummary};

use super::slots::Slots;
use crate::Result;
use crate::jobs::zones::question::Question;

/// What the question needs of one zone in one layer, so far.
pub(super) struct Running {
    pub summary: Option<RunningSummary>,
    pub weighted: Option<RunningSummary>,
    pub search: Option<FrequencySearch>,
}

/// The same for each slot.
struct Columns {
    dtype: DType,
    summaries: Option<Vec<RunningSummary>>,
    weighted: Option<Vec<RunningSummary>>,
    searches: Option<Vec<FrequencySearch>>,
}

pub(super) struct Table {
    slots: Slots,
    free: Vec<u32>,
    /// For each slot, the pixels that this pass has seen of its zone's bounding box.
    seen: Vec<u64>,
    layers: Vec<Columns>,
    /// What the searches hold, what they should hold at most, and at how much they are next made to give some up.
    bytes: usize,
    budget: usize,
    threshold: usize,
    /// How many quantiles a search is for, if it may forget values.
    quantiles: Option<usize>,
}

impl Table {
    pub fn new(question: &Question, budget: usize, quantiles: Option<usize>) -> Self {
        let columns = |dtype| Columns {
            dtype,
            summaries: question.needs_summary().then(Vec::new),
            weighted: question.needs_weights().then(Vec::new),
            searches: question.needs_frequencies().then(Vec::new),
        };
        let layers = question.layers.iter().map(|layer| columns(layer.dtype)).collect();
        let (slots, free, seen) = Default::default();
        Self { slots, free, seen, layers, bytes: 0, budget, threshold: budget, quantiles }
    }

    pub fn zones(&self) -> impl ExactSizeIterator<Item = u64> {
        self.slots.zones()
    }

    /// In that of their slots, and so of their memory.
    pub fn zones_in_order(&self) -> Vec<u64> {
        let mut zones = Vec::from_iter(self.zones());
        zones.sort_by_cached_key(|&zone| self.find(zone));
        zones
    }

    #[inline]
    pub fn find(&self, zone: u64) -> Option<u32> {
        self.slots.get(zone)
    }

    /// It opens the zone if need be.
    #[inline]
    pub fn slot(&mut self, zone: u64) -> u32 {
        self.find(zone).unwrap_or_else(|| self.open(zone))
    }

    #[inline(never)]
    fn open(&mut self, zone: u64) -> u32 {
        let slot = self.free.pop().unwrap_or_else(|| {
            for Columns { dtype, summaries, weighted, searches } in &mut self.layers {
                summaries.iter_mut().chain(weighted).for_each(|column| column.push(RunningSummary::new(*dtype)));
                searches.iter_mut().for_each(|column| column.push(FrequencySearch::new(*dtype)));
            }
            self.seen.push(0);
            self.seen.len() as u32 - 1
        });
        self.slots.insert(zone, slot);
        slot
    }

    /// Notes more pixels of a bounding box, and gives all so far.
    pub fn see(&mut self, slot: u32, pixels: u64) -> u64 {
        self.seen[slot as usize] += pixels;
        self.seen[slot as usize]
    }

    pub fn take(&mut self, zone: u64) -> Option<(u64, Vec<Running>)> {
        let slot = self.slots.remove(zone)?;
        self.free.push(slot);
        let slot = slot as usize;
        self.seen[slot] = 0;
        let take = |Columns { dtype, summaries, weighted, searches }: &mut Columns| {
            let [summary, weighted] = [summaries, weighted]
                .map(|column| column.as_mut().map(|column| replace(&mut column[slot], RunningSummary::new(*dtype))));
            let search = searches.as_mut().map(|column| replace(&mut column[slot], FrequencySearch::new(*dtype)));
            self.bytes -= search.as_ref().map_or(0, FrequencySearch::bytes);
            Running { summary, weighted, search }
        };
        Some((zone, self.layers.iter_mut().map(take).collect()))
    }

    pub fn put_back(&mut self, zone: u64, layers: Vec<Running>) {
        fn put<T>(column: &mut Option<Vec<T>>, slot: u32, value: Option<T>) {
            column.iter_mut().zip(value).for_each(|(column, value)| column[slot as usize] = value);
        }
        let slot = self.open(zone);
        for (columns, Running { summary, weighted, search }) in self.layers.iter_mut().zip(layers) {
            self.bytes += search.as_ref().map_or(0, FrequencySearch::bytes);
            put(&mut columns.summaries, slot, summary);
            put(&mut columns.weighted, slot, weighted);
            put(&mut columns.searches, slot, search);
        }
    }

    /// Both are by layer, and then in the order of `slots`.
    pub fn add_summaries(
        &mut self,
        slots: &[u32],
        plain: Vec<Vec<WeightedSummary>>,
        weighted: Vec<Vec<WeightedSummary>>,
    ) -> Result<()> {
        let add = |column: &mut Vec<RunningSummary>, found: Vec<_>| {
            slots.iter().zip(found).try_for_each(|(&slot, summary)| column[slot as usize].add(summary))
        };
        for (column, found) in self.layers.iter_mut().flat_map(|layer| &mut layer.summaries).zip(plain) {
            add(column, found)?;
        }
        for (column, found) in self.layers.iter_mut().flat_map(|layer| &mut layer.weighted).zip(weighted) {
            add(column, found)?;
        }
        Ok(())
    }

    pub fn add_frequencies(&mut self, slots: &[u32], frequencies: Vec<Vec<Frequencies>>) -> Result<()> {
        for (column, found) in self.layers.iter_mut().flat_map(|layer| &mut layer.searches).zip(frequencies) {
            for (&slot, part) in slots.iter().zip(found) {
                let search = &mut column[slot as usize];
                self.bytes -= search.bytes();
                let added = search.add(part);
                self.bytes += search.bytes();
                added?;
            }
        }
        Ok(())
    }

    /// The groups of `values` are slots.
    pub fn add_labelled(&mut self, layer: usize, values: &Labelled, is_summed: bool) -> Result<()> {
        let Columns { summaries, searches, .. } = &mut self.layers[layer];
        if let Some(summaries) = summaries.as_mut().filter(|_| is_summed) {
            values.add_to_summaries(summaries)?;
        }
        if let Some(searches) = searches {
            self.bytes = self.bytes.saturating_add_signed(values.add_to_searches(searches)?);
        }
        Ok(())
    }

    /// Past the budget, each search that holds values keeps to its share of half of it.
    pub fn keep_to_budget(&mut self) {
        if self.bytes <= self.threshold {
            return;
        }
        let searches = self.layers.iter().flat_map(|layer| &layer.searches).flatten();
        let share = self.budget / 2 / searches.filter(|search| search.bytes() > 0).count().max(1);
        self.bytes = 0;
        for search in self.layers.iter_mut().flat_map(|layer| &mut layer.searches).flatten() {
            match self.quantiles {
                Some(quantiles) => search.shrink(share, quantiles),
                None if search.bytes() > share => search.compact(),
                None => {}
            }
            self.bytes += search.bytes();
        }
        // What cannot be given up must not be tried for again at every window.
        self.threshold = self.budget.max(self.bytes + self.bytes / 2);
    }
}

#[cfg(test)]
mod tests {
    use treefold::{Context, Device, Segments, Wait};

    use super::*;
    use crate::jobs::zones::question::{LayerKind, ZoneKind};
    use crate::sources::source::Parts;
    use crate::{PixelRule, Statistic};

    #[test]
    fn zones_that_only_wait_take_no_share_of_the_budget() {
        let layers = vec![LayerKind { dtype: DType::U32, parts: Parts::WHOLE, has_sum: true }];
        let (statistics, zones) = (vec![Statistic::Median], ZoneKind::Features(1000));
        let question = Question { statistics, ddof: 0, pixels: PixelRule::Fraction, layers, zones };
        let values = Context::new(Device::Cpu).wait().unwrap().array(Vec::from_iter(0..10_000u32)).unwrap();
        let found = values.segmented_frequencies(&Segments::from_offsets(&[0, 10_000]).unwrap()).wait().unwrap();
        let [alone, among_many] = [1, 1000].map(|open| {
            let mut table = Table::new(&question, 20_000, Some(1));
            let slots = Vec::from_iter((0..open).map(|zone| table.slot(zone)));
            table.add_frequencies(&slots[..1], vec![found.clone()]).unwrap();
            table.keep_to_budget();
            table.bytes
        });
        assert!((5_000..=10_000).contains(&alone), "{alone}");
        assert_eq!(among_many, alone);
    }
}

//! The zones in progress, which all threads add to.
//!
//! Segments are reduced and zones closed outside the lock. Scattered labels are looked up and their values added under it,
//! and so are searches shrunk to the budget, so that work does not run in parallel.

mod slots;
mod table;

use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use treefold::{Frequencies, Labelled, RunningSummary, WeightedSummary};

use self::table::{Running, Table};
use super::labels::Labels;
use super::question::Question;
use super::totals::LayerTotal;
use crate::Result;
use crate::pixels::cache::lock;

/// The values that are kept for percentiles take up to this part of the memory budget.
const VALUES_SHARE: usize = 3;
/// Zones that a thread closes for each time that it takes the lock.
const CLOSED_AT_ONCE: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    /// A zone closes once its percentiles are found, which may take further passes.
    Figures,
    /// Other parts of the raster are to come, so it keeps all its values.
    Partial,
}

/// How far a window takes a zone, in pixels of its bounding box.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub zone: u64,
    pub pixels: u64,
    /// All that the pass will see.
    pub extent: u64,
}

/// What the kernels found in a batch, by layer and then by zone. What was not asked for is empty.
#[derive(Default)]
pub(super) struct Findings {
    pub summaries: Vec<Vec<WeightedSummary>>,
    pub weighted: Vec<Vec<WeightedSummary>>,
    pub frequencies: Vec<Vec<Frequencies>>,
}

type Close<'a> = dyn Fn(u64, Vec<LayerTotal>) -> Result<()> + Sync + 'a;

pub(super) struct OpenZones<'a> {
    question: &'a Question,
    /// Those that are sought in these passes.
    probabilities: Vec<f64>,
    /// Whether all frequencies are wanted in the end.
    keeps_values: bool,
    close: &'a Close<'a>,
    is_first_pass: bool,
    table: Mutex<Table>,
}

impl<'a> OpenZones<'a> {
    /// `close` gets each zone when all is known of it.
    pub fn new(question: &'a Question, goal: Goal, memory: usize, close: &'a Close<'a>) -> Self {
        let probabilities = if goal == Goal::Figures { question.probabilities() } else { Vec::new() };
        let keeps_values = question.needs_classes() || goal == Goal::Partial;
        let table = Table::new(question, memory / VALUES_SHARE, (!keeps_values).then_some(probabilities.len()));
        Self { question, probabilities, keeps_values, close, is_first_pass: true, table: Mutex::new(table) }
    }

    /// Later passes only look for percentiles.
    pub fn is_first_pass(&self) -> bool {
        self.is_first_pass
    }

    /// Says whether any zone needs another pass.
    pub fn next_pass(&mut self) -> bool {
        self.is_first_pass = false;
        lock(&self.table).zones().len() > 0
    }

    pub fn wants(&self, zone: u64) -> bool {
        self.is_first_pass || lock(&self.table).find(zone).is_some()
    }

    /// Adds a batch, and closes the zones whose last pixels it has.
    pub fn enter(&self, steps: &[Step], Findings { summaries, weighted, frequencies }: Findings) -> Result<()> {
        let mut table = lock(&self.table);
        let slots = Vec::from_iter(steps.iter().map(|step| table.slot(step.zone)));
        table.add_summaries(&slots, summaries, weighted)?;
        table.add_frequencies(&slots, frequencies)?;
        let mut ended = Vec::new();
        for (step, &slot) in steps.iter().zip(&slots) {
            if table.see(slot, step.pixels) == step.extent {
                ended.extend(table.take(step.zone));
            }
        }
        table.keep_to_budget();
        drop(table);
        self.end_pass_of(ended)
    }

    /// The group of each pixel, for [`Self::enter_labelled`].
    pub fn groups(&self, labels: &Labels) -> Arc<[u32]> {
        let mut table = lock(&self.table);
        labels.groups(|zone| if self.is_first_pass { Some(table.slot(zone)) } else { table.find(zone) })
    }

    pub fn enter_labelled(&self, layer: usize, values: &Labelled) -> Result<()> {
        let mut table = lock(&self.table);
        table.add_labelled(layer, values, self.is_first_pass)?;
        table.keep_to_budget();
        Ok(())
    }

    /// Ends the pass of all zones, on the threads of the present pool.
    pub fn end_pass(&self) -> Result<()> {
        let zones = lock(&self.table).zones_in_order();
        zones.par_chunks(CLOSED_AT_ONCE).try_for_each(|zones| {
            let mut table = lock(&self.table);
            let ended = zones.iter().filter_map(|&zone| table.take(zone)).collect();
            drop(table);
            self.end_pass_of(ended)
        })
    }

    /// Closes zones that were taken from the table, or puts them back for another pass.
    fn end_pass_of(&self, zones: Vec<(u64, Vec<Running>)>) -> Result<()> {
        let mut waiting = Vec::new();
        for (zone, mut layers) in zones {
            let mut frequencies = Vec::new();
            for search in layers.iter_mut().filter_map(|layer| layer.search.as_mut()) {
                if self.question.needs_classes() {
                    search.compact();
                }
                frequencies.push(search.advance(&self.probabilities)?.filter(|_| self.keeps_values));
            }
            if layers.iter().flat_map(|layer| &layer.search).any(|search| search.quantiles().is_none()) {
                waiting.push((zone, layers));
                continue;
            }
            let mut frequencies = frequencies.into_iter();
            let totals = layers.into_iter().map(|layer| self.total(layer, frequencies.next().flatten()));
            (self.close)(zone, totals.collect::<Result<_>>()?)?;
        }
        if !waiting.is_empty() {
            let mut table = lock(&self.table);
            waiting.into_iter().for_each(|(zone, layers)| table.put_back(zone, layers));
        }
        Ok(())
    }

    fn total(
        &self,
        Running { summary, weighted, search }: Running,
        frequencies: Option<Frequencies>,
    ) -> Result<LayerTotal> {
        let quantiles = search.and_then(|search| search.quantiles()).filter(|quantiles| !quantiles.is_empty());
        Ok(LayerTotal {
            summary: summary.map(RunningSummary::finish).transpose()?,
            weighted: weighted.map(RunningSummary::finish).transpose()?,
            frequencies,
            percentiles: quantiles.map(|quantiles| quantiles.into_iter().flatten().collect()),
        })
    }
}

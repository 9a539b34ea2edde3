//! From what the kernels have found in a zone to its statistics.

use treefold::{Frequencies, Scalar, WeightedSummary};

use super::question::{LayerKind, Question};
use super::{Statistic, ZoneValue};

/// What the question needs of one zone in one layer.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct LayerTotal {
    pub summary: Option<WeightedSummary>,
    pub weighted: Option<WeightedSummary>,
    /// For classes, and for percentiles that are not found yet.
    pub frequencies: Option<Frequencies>,
    /// None at all in a zone without pixels.
    pub percentiles: Option<Vec<Scalar>>,
}

impl LayerTotal {
    fn has_pixels(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| summary.count() > 0)
            || self.frequencies.as_ref().is_some_and(|frequencies| !frequencies.is_empty())
            || self.percentiles.as_ref().is_some_and(|percentiles| !percentiles.is_empty())
    }

    fn figures<'a>(&'a self, layer: LayerKind, question: &'a Question) -> impl Iterator<Item = ZoneValue> + 'a {
        let (summary, weighted, classes) = (self.summary.as_ref(), self.weighted.as_ref(), self.frequencies.as_ref());
        let (parts, ddof) = (layer.parts, layer.parts.ddof(question.ddof));
        let count = move |sums: Option<&_>| ZoneValue::of(Some(sums.map_or(0.0, |sums| parts.weight(sums))));
        let sum = move |sums: Option<&_>| ZoneValue::of(Some(sums.map_or(0.0, |sums| parts.weighted_sum(sums))));
        let mut percentiles = self.percentiles.iter().flatten().copied();
        question.statistics.iter().map(move |statistic| match statistic {
            Statistic::Sum | Statistic::WeightedSum if !layer.has_sum => ZoneValue::None,
            Statistic::Count => count(summary),
            Statistic::Sum => sum(summary),
            Statistic::Mean => ZoneValue::of(summary.and_then(WeightedSummary::mean)),
            Statistic::Std => ZoneValue::of(summary.and_then(|summary| summary.std(ddof))),
            Statistic::Variance => ZoneValue::of(summary.and_then(|summary| summary.variance(ddof))),
            Statistic::Min => ZoneValue::of(summary.and_then(WeightedSummary::min)),
            Statistic::Max => ZoneValue::of(summary.and_then(WeightedSummary::max)),
            Statistic::Median | Statistic::Percentile(_) => ZoneValue::of(percentiles.next()),
            Statistic::Majority => ZoneValue::of(classes.and_then(Frequencies::heaviest)),
            Statistic::Minority => ZoneValue::of(classes.and_then(Frequencies::lightest)),
            Statistic::Variety => ZoneValue::of(Some(classes.map_or(0, Frequencies::len) as u64)),
            Statistic::Fractions => ZoneValue::Fractions(classes.map(Frequencies::shares).unwrap_or_default()),
            Statistic::WeightedCount => count(weighted),
            Statistic::WeightedSum => sum(weighted),
            Statistic::WeightedMean => ZoneValue::of(weighted.and_then(WeightedSummary::mean)),
            Statistic::WeightedStd => ZoneValue::of(weighted.and_then(|weighted| weighted.std(ddof))),
        })
    }
}

impl Question {
    /// The statistics of one layer after another.
    pub fn figures(&self, totals: &[LayerTotal]) -> Vec<ZoneValue> {
        let mut figures = Vec::with_capacity(totals.len() * self.statistics.len());
        totals.iter().zip(&self.layers).for_each(|(total, &layer)| figures.extend(total.figures(layer, self)));
        figures
    }

    pub fn figures_of_no_pixels(&self) -> Vec<ZoneValue> {
        let nothing = LayerTotal { summary: None, weighted: None, frequencies: None, percentiles: None };
        self.figures(&vec![nothing; self.layers.len()])
    }
}

/// The figures of the zones that some window met, in any order.
pub(super) struct Results {
    pub zones: Vec<(u64, Vec<ZoneValue>)>,
    /// For each layer, whether any zone has a pixel.
    pub has_pixels: Vec<bool>,
}

impl Results {
    pub fn new(question: &Question) -> Self {
        Self { zones: Vec::new(), has_pixels: vec![false; question.layers.len()] }
    }

    pub fn push(&mut self, zone: u64, figures: Vec<ZoneValue>, totals: &[LayerTotal]) {
        self.zones.push((zone, figures));
        self.has_pixels.iter_mut().zip(totals).for_each(|(has_pixels, total)| *has_pixels |= total.has_pixels());
    }
}

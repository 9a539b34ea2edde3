//! The results of zonal statistics.

use treefold::Scalar;

use super::keys::value_of_key;
use super::question::{Question, ZoneKind};
use super::totals::Results;
use super::{Statistic, Zones};
use crate::{Attribute, Layer, Properties};

/// What a statistic came to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ZoneValue {
    /// It has no value, as the mean of no pixels has none.
    None,
    /// A number. Extremes, percentiles and classes are stored values, and keep their type.
    Number(Scalar),
    /// The values that occur, in ascending order, each with its share of the count.
    Fractions(Vec<(Scalar, f64)>),
}

impl ZoneValue {
    pub(super) fn of(number: Option<impl Into<Scalar>>) -> Self {
        number.map_or(Self::None, |number| Self::Number(number.into()))
    }
}

/// The statistics of each layer in each zone.
#[derive(Clone, Debug)]
pub struct ZonalReport {
    zones: Zones,
    layers: Vec<Layer>,
    statistics: Vec<Statistic>,
    /// The properties of zones that are labels.
    labels: Vec<Properties>,
    /// For each zone, the statistics of one layer after another.
    values: Vec<Vec<ZoneValue>>,
    warnings: Vec<String>,
}

/// The statistics of one layer in one zone.
#[derive(Clone, Copy, Debug)]
pub struct ZoneRecord<'a> {
    report: &'a ZonalReport,
    layer: usize,
    zone: usize,
}

impl ZonalReport {
    pub(super) fn new(
        zones: &Zones,
        layers: &[Layer],
        question: &Question,
        mut results: Results,
        mut warnings: Vec<String>,
    ) -> Self {
        // Zones that all miss the raster have had a warning of their own.
        for (layer, _) in layers.iter().zip(&results.has_pixels).filter(|(_, has_pixels)| !**has_pixels) {
            if !warnings.iter().any(|warning| warning.starts_with("no zone overlaps")) {
                let band = layer.band().map(|band| format!("band {band} of ")).unwrap_or_default();
                warnings.push(format!("no zone holds a pixel that counts in {band}{}", layer.name()));
            }
        }
        results.zones.sort_unstable_by_key(|(zone, _)| *zone);
        let (labels, values) = match question.zones {
            ZoneKind::Features(count) => {
                let (mut found, empty) = (results.zones.into_iter().peekable(), question.figures_of_no_pixels());
                let of_zone =
                    |zone| found.next_if(|found| found.0 == zone).map_or_else(|| empty.clone(), |found| found.1);
                (Vec::new(), (0..count as u64).map(of_zone).collect())
            }
            ZoneKind::Labels(dtype) => {
                let properties =
                    |zone| Properties::from_iter([("label".into(), to_attribute(value_of_key(zone, dtype)))]);
                results.zones.into_iter().map(|(zone, values)| (properties(zone), values)).unzip()
            }
        };
        let statistics = question.statistics.clone();
        Self { zones: zones.clone(), layers: layers.to_vec(), statistics, labels, values, warnings }
    }

    /// Layer by layer, a record for each zone in order.
    pub fn records(&self) -> impl ExactSizeIterator<Item = ZoneRecord<'_>> + Clone {
        let zones = self.values.len();
        (0..self.layers.len() * zones).map(move |at| ZoneRecord { report: self, layer: at / zones, zone: at % zones })
    }

    /// What was assumed, repaired or found empty. Show these to the user.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// Labels are often whole numbers stored as floats.
fn to_attribute(label: Scalar) -> Attribute {
    match (label.to_integer(), label.to_f64()) {
        (Some(label), _) => Attribute::Integer(label),
        (None, label) if label == (label as i64) as f64 => Attribute::Integer(label as i128),
        (None, label) if label.is_finite() => Attribute::Real(label),
        (None, label) => Attribute::Text(label.to_string()),
    }
}

impl<'a> ZoneRecord<'a> {
    /// The position of the feature in its file, or of the label among the labels, from 0.
    pub fn zone(&self) -> usize {
        self.zone
    }

    /// The band or expression.
    pub fn layer(&self) -> &'a Layer {
        &self.report.layers[self.layer]
    }

    fn feature(&self) -> Option<&'a treefold_zones::Feature> {
        self.report.zones.layer().map(|layer| &layer.features()[self.zone])
    }

    /// The feature's polygons in the zones' own coordinates, nested as in a GeoJSON `MultiPolygon`. A label has none.
    pub fn polygons(&self) -> &'a [Vec<Vec<[f64; 2]>>] {
        self.feature().map_or(&[], |feature| feature.polygons())
    }

    /// The feature's id, if its file gives one.
    pub fn id(&self) -> Option<&'a Attribute> {
        self.feature()?.id()
    }

    /// The feature's attributes, or `label`.
    pub fn properties(&self) -> &'a Properties {
        self.feature().map_or_else(|| &self.report.labels[self.zone], |feature| feature.properties())
    }

    /// The statistics, in the order in which they were chosen.
    pub fn values(&self) -> impl ExactSizeIterator<Item = (Statistic, &'a ZoneValue)> + use<'a> {
        let statistics = &self.report.statistics;
        statistics.iter().copied().zip(&self.report.values[self.zone][self.layer * statistics.len()..])
    }

    /// One statistic as an `f64`, if it was chosen and has a value.
    pub fn number(&self, statistic: Statistic) -> Option<f64> {
        match self.values().find(|(chosen, _)| *chosen == statistic)? {
            (_, ZoneValue::Number(number)) => Some(number.to_f64()),
            _ => None,
        }
    }
}

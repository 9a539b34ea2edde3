//! What is asked of which zones and layers, apart from where their pixels are.

use treefold::DType;

use super::zone_set::ZoneSource;
use super::{Statistic, ZonalOptions, Zones};
use crate::sources::source::Parts;
use crate::{Layer, PixelRule};

/// The results of two parts of a raster merge if they answer the same one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Question {
    pub statistics: Vec<Statistic>,
    pub ddof: u64,
    pub pixels: PixelRule,
    pub layers: Vec<LayerKind>,
    pub zones: ZoneKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LayerKind {
    pub dtype: DType,
    pub parts: Parts,
    pub has_sum: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ZoneKind {
    /// So many of them.
    Features(usize),
    Labels(DType),
}

impl ZoneKind {
    pub fn of(zones: &Zones) -> Self {
        match zones.source() {
            ZoneSource::Polygons(layer) => Self::Features(layer.features().len()),
            ZoneSource::Labels(labels) => Self::Labels(labels.layers()[0].dtype()),
        }
    }
}

impl Question {
    pub fn new(layers: &[Layer], zones: &Zones, options: &ZonalOptions) -> Self {
        let kind = |layer: &Layer| LayerKind { dtype: layer.dtype(), parts: layer.parts(), has_sum: layer.has_sum() };
        Self {
            statistics: options.chosen().to_vec(),
            ddof: options.ddof,
            pixels: options.pixels,
            layers: layers.iter().map(kind).collect(),
            zones: ZoneKind::of(zones),
        }
    }

    /// Those of the percentiles, in order.
    pub fn probabilities(&self) -> Vec<f64> {
        self.statistics.iter().filter_map(|statistic| Some(statistic.percentage()? / 100.0)).collect()
    }

    /// The summary also tells whether a zone has pixels, unless the frequencies do.
    pub fn needs_summary(&self) -> bool {
        let is_summed = |it: &Statistic| !it.is_weighted() && !it.is_of_classes() && it.percentage().is_none();
        self.statistics.iter().any(is_summed) || !self.needs_frequencies()
    }

    pub fn needs_weights(&self) -> bool {
        self.statistics.iter().any(|statistic| statistic.is_weighted())
    }

    pub fn needs_classes(&self) -> bool {
        self.statistics.iter().any(|statistic| statistic.is_of_classes())
    }

    pub fn needs_percentiles(&self) -> bool {
        self.statistics.iter().any(|statistic| statistic.percentage().is_some())
    }

    pub fn needs_frequencies(&self) -> bool {
        self.needs_classes() || self.needs_percentiles()
    }
}

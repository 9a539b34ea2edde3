//! Zonal results of a part of a raster, which merge with those of the rest.

mod format;
mod origin;

use std::collections::BTreeMap;

use treefold::{Frequencies, FrequencySearch, WeightedSummary};

pub(super) use self::origin::Origin;
use super::question::{Question, ZoneKind};
use super::totals::{LayerTotal, Results};
use super::{ZonalReport, Zones};
use crate::{Error, Layer, Result, Source};

/// What [`Job::zonal_partial`](crate::Job::zonal_partial) found in a part of a raster.
///
/// Parts merge in any order to the bits that [`Job::zonal`](crate::Job::zonal) gives for the whole. They serialise, with a
/// format version, so that they can come from other machines.
///
/// The parts must be disjoint. [`merge`](Self::merge) can check that only for polygons that were placed on the whole grid.
///
/// For percentiles it holds every value of a zone. If the zones were [placed](Zones::placed_on) on the whole grid, it
/// lets go of them as soon as all parts of that zone have merged.
///
/// ```
/// use treefold::{Context, DType, Device, Wait};
/// use treefold_raster::{Grid, Job, Raster, Source, Statistic, Transform, ZonalOptions, Zones};
///
/// let below = |top| Transform::from_gdal([0.0, 1.0, 0.0, top, 0.0, -1.0]);
/// let row = |top, values| Source::bands(&Raster::from_array("row", DType::U8, [1, 1, 2], values)?.with_transform(below(top)), &[]);
/// let rows = [row(2.0, vec![1, 2])?, row(1.0, vec![3, 4])?];
/// let zones = Zones::from_geojson(r#"{"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [0, 2], [0, 0]]]}"#)?;
/// let zones = zones.placed_on(&Grid::new(2, 2).with_transform(below(2.0)))?;
///
/// let (job, options) = (Job::new(&Context::new(Device::Auto).wait()?), ZonalOptions::new().statistics([Statistic::Median]));
/// let whole = job.zonal_partial(&rows[0], &zones, &options)?.merge(job.zonal_partial(&rows[1], &zones, &options)?)?;
/// assert_eq!(whole.into_report(&rows[0], &zones)?.records().next().unwrap().number(Statistic::Median), Some(3.0));
/// # Ok::<(), treefold_raster::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ZonalPartial {
    question: Question,
    origin: Origin,
    warnings: Vec<String>,
    zones: BTreeMap<u64, Part>,
}

/// What is known of one zone.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Part {
    layers: Vec<LayerTotal>,
    /// The pixels of its bounding box that have been seen, and all that it has, if that is known.
    extents: Option<[u64; 2]>,
}

impl Part {
    pub fn new(layers: Vec<LayerTotal>, extents: Option<[u64; 2]>, question: &Question) -> Result<Self> {
        let mut part = Self { layers, extents };
        if extents.is_some_and(|[seen, all]| seen == all) {
            part.find_percentiles(question)?;
        }
        Ok(part)
    }

    fn merge(mut self, other: Self, question: &Question) -> Result<Self> {
        let refuse = |cause: &str| Err(Error::Invalid(cause.to_owned()));
        let extents = match (self.extents, other.extents) {
            (None, None) => None,
            (Some([seen, all]), Some([more, total])) if all == total => match seen.checked_add(more) {
                Some(both) if both <= all => Some([both, all]),
                _ => return refuse("the parts overlap: together they have more pixels of a zone than there are"),
            },
            _ => return refuse("the parts differ in the size of a zone, so their zones were placed differently"),
        };
        for (ours, theirs) in self.layers.iter_mut().zip(other.layers) {
            if ours.percentiles.is_some() || theirs.percentiles.is_some() {
                return refuse("the parts overlap: a zone's percentiles were complete already");
            }
            merge(&mut ours.summary, theirs.summary, WeightedSummary::merge)?;
            merge(&mut ours.weighted, theirs.weighted, WeightedSummary::merge)?;
            merge(&mut ours.frequencies, theirs.frequencies, Frequencies::merge)?;
        }
        Self::new(self.layers, extents, question)
    }

    fn find_percentiles(&mut self, question: &Question) -> Result<()> {
        for total in self.layers.iter_mut().filter(|total| question.needs_percentiles() && total.percentiles.is_none())
        {
            let Some(frequencies) = total.frequencies.take() else { continue };
            let mut search = FrequencySearch::new(frequencies.dtype());
            search.add(frequencies)?;
            total.frequencies = search.advance(&question.probabilities())?.filter(|_| question.needs_classes());
            total.percentiles = search.quantiles().map(|quantiles| quantiles.into_iter().flatten().collect());
        }
        Ok(())
    }
}

fn merge<T>(ours: &mut Option<T>, theirs: Option<T>, add: fn(&mut T, &T) -> treefold::Result<()>) -> Result<()> {
    Ok(ours.as_mut().zip(theirs).map_or(Ok(()), |(ours, theirs)| add(ours, &theirs))?)
}

impl ZonalPartial {
    pub(super) fn new(question: Question, origin: Origin, warnings: Vec<String>) -> Self {
        Self { question, origin, warnings, zones: BTreeMap::new() }
    }

    pub(super) fn insert(&mut self, zone: u64, part: Part) {
        self.zones.insert(zone, part);
    }

    /// The result of both parts together.
    ///
    /// # Errors
    /// [`Error::Invalid`] if their options, polygons or types of layers differ, or the grids on which the polygons were
    /// placed, or if they overlap on that grid.
    pub fn merge(mut self, other: Self) -> Result<Self> {
        if self.question != other.question {
            return Err(Error::Invalid(format!(
                "zonal results merge only if their options, zones and layers are alike\n  {:?}\n  {:?}",
                self.question, other.question
            )));
        }
        self.origin.merge(other.origin)?;
        for (zone, theirs) in other.zones {
            let merged = match self.zones.remove(&zone) {
                Some(ours) => ours.merge(theirs, &self.question)?,
                None => theirs,
            };
            self.zones.insert(zone, merged);
        }
        let new_warnings = Vec::from_iter(other.warnings.into_iter().filter(|it| !self.warnings.contains(it)));
        self.warnings.extend(new_warnings);
        Ok(self)
    }

    /// The statistics of all that has merged. `source` and `zones` are those of any part, and only give the records their
    /// names and attributes.
    ///
    /// # Errors
    /// [`Error::Invalid`] if they are not of the kind that the parts had.
    pub fn into_report(self, source: &Source, zones: &Zones) -> Result<ZonalReport> {
        let question = &self.question;
        let has_types = source.layers().iter().map(Layer::dtype).eq(question.layers.iter().map(|layer| layer.dtype));
        if !has_types || ZoneKind::of(zones) != question.zones || zones.checksum() != self.origin.polygons {
            let name = source.name();
            return Err(Error::Invalid(format!("{name}: the zonal result is of other layers or other zones")));
        }
        let mut results = Results::new(question);
        for (zone, mut part) in self.zones {
            part.find_percentiles(question)?;
            results.push(zone, question.figures(&part.layers), &part.layers);
        }
        Ok(ZonalReport::new(zones, source.layers(), question, results, self.warnings))
    }
}

//! Zonal statistics.
//!
//! A pass visits the windows that zones may touch. In each, `cover` turns the zones into segments, once for all layers,
//! and the kernels reduce the window's arrays by them. `open` adds up a zone's windows and closes it after the last, so
//! memory follows the zones in progress. All sums are exact, so the order of the windows does not matter.

mod checksum;
mod cover;
mod keys;
mod labels;
mod map;
mod open;
mod options;
mod partial;
mod pass;
mod placed;
mod question;
mod report;
mod totals;
mod weights;
mod zone_set;

pub use options::{Statistic, ZonalOptions};
pub use partial::ZonalPartial;
pub use report::{ZonalReport, ZoneRecord, ZoneValue};
pub use zone_set::Zones;

use std::sync::{Arc, Mutex};

use crate::pipeline::placement::{Demand, Use};
use crate::pixels::cache::lock;
use crate::{Error, Job, PixelRule, Result, Source, Window};
use cover::{Cover, Polygons};
use open::{Goal, OpenZones};
use partial::Origin;
use pass::Pass;
use placed::Placed;
use question::Question;
use totals::{LayerTotal, Results};
use zone_set::ZoneSource;

/// Zones on a source.
struct Survey {
    /// The layers to summarise, then the weights if there are any, then the labels if there are any.
    source: Source,
    cover: Cover,
    question: Question,
    /// Where the pixels lie in the grid on which the zones were placed, if they were, in its finest pixels.
    windows: Vec<Window>,
    warnings: Vec<String>,
}

impl Job {
    /// Statistics of each layer of `source` within each zone.
    ///
    /// Counts and sums are in the pixels of the layer's values, of which finer weights or labels give each a share.
    ///
    /// ```
    /// use treefold::{Context, DType, Device, Wait};
    /// use treefold_raster::{Job, Raster, Source, Statistic, Transform, ZonalOptions, Zones};
    ///
    /// let raster = Raster::from_array("demo", DType::U8, [1, 2, 2], vec![1, 2, 3, 4])?
    ///     .with_transform(Transform::from_gdal([0.0, 1.0, 0.0, 2.0, 0.0, -1.0]));
    /// let zones = Zones::from_geojson(r#"{"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [0, 2], [0, 0]]]}"#)?;
    ///
    /// let job = Job::new(&Context::new(Device::Auto).wait()?);
    /// let report = job.zonal(&Source::bands(&raster, &[])?, &zones, &ZonalOptions::new())?;
    /// let record = report.records().next().unwrap();
    /// assert_eq!(record.number(Statistic::Count), Some(2.0));
    /// assert_eq!(record.number(Statistic::Mean), Some(2.75));
    /// # Ok::<(), treefold_raster::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Zones`](crate::Error::Zones) if the zones cannot be brought into the raster's coordinate system, and
    /// [`Error::GridMismatch`](crate::Error::GridMismatch) if weights or labels are on another grid.
    pub fn zonal(&self, source: &Source, zones: &Zones, options: &ZonalOptions) -> Result<ZonalReport> {
        let survey = self.survey(source, zones, options)?;
        let question = &survey.question;
        let enter = |results: &Mutex<Results>, zone, totals: Vec<LayerTotal>| {
            let figures = question.figures(&totals);
            lock(results).push(zone, figures, &totals);
            Ok(())
        };
        let results = self.gather(&survey, Goal::Figures, || Results::new(question), enter)?;
        Ok(ZonalReport::new(zones, source.layers(), question, results, survey.warnings))
    }

    /// What [`Job::zonal`] finds in a part of a raster, in a form that merges with that of the other parts.
    ///
    /// # Errors
    /// As [`Job::zonal`].
    pub fn zonal_partial(&self, source: &Source, zones: &Zones, options: &ZonalOptions) -> Result<ZonalPartial> {
        let survey = self.survey(source, zones, options)?;
        let enter = |partial: &Mutex<ZonalPartial>, zone, totals| {
            // Only zones that were placed on the whole can tell when all their parts have come.
            let extents = match (&survey.cover, zones.placed()) {
                (Cover::Polygons(polygons), Some(_)) => Some([polygons.extent(zone), polygons.whole_extent(zone)]),
                _ => None,
            };
            let part = partial::Part::new(totals, extents, &survey.question)?;
            lock(partial).insert(zone, part);
            Ok(())
        };
        let origin = Origin::new(zones, survey.windows.clone());
        let start = || ZonalPartial::new(survey.question.clone(), origin.clone(), survey.warnings.clone());
        self.gather(&survey, Goal::Partial, start, enter)
    }

    /// Makes as many passes as it takes, and has each zone that has pixels `enter` the results.
    fn gather<R: Send>(
        &self,
        survey: &Survey,
        goal: Goal,
        start: impl Fn() -> R,
        enter: impl Fn(&Mutex<R>, u64, Vec<LayerTotal>) -> Result<()> + Sync,
    ) -> Result<R> {
        let all_windows = survey.cover.windows(|_| true);
        let pixels = all_windows.iter().map(|window| window.len() as u64).sum();
        self.placed(&[Demand { source: &survey.source, pixels, windows: all_windows.len() }], Use::Reduced, |job| {
            let results = Mutex::new(start());
            let close = |zone, totals| enter(&results, zone, totals);
            let mut open = OpenZones::new(&survey.question, goal, self.memory, &close);
            Pass { job, survey, open: &open }.run(&all_windows)?;
            while open.next_pass() {
                Pass { job, survey, open: &open }.run(&survey.cover.windows(|zone| open.wants(zone)))?;
            }
            Ok(results.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner()))
        })
    }

    fn survey(&self, source: &Source, zones: &Zones, options: &ZonalOptions) -> Result<Survey> {
        options.check()?;
        let mut joined = match &options.weights {
            Some(weights) => source.accompanied_by(weights)?,
            None => source.clone(),
        };
        let (mut windows, mut warnings) = (Vec::new(), Vec::new());
        let cover = match zones.source() {
            ZoneSource::Labels(labels) => {
                joined = joined.accompanied_by(labels)?;
                Cover::Labels(joined.tiling())
            }
            ZoneSource::Polygons(layer) => {
                let polygons = self.place(layer, zones.placed(), &joined, zoom(source, &joined, options.pixels)?)?;
                if source.grid().transform().is_none() {
                    warnings.push(format!("{} is not georeferenced, so x and y are columns and rows", source.name()));
                }
                warnings.extend(layer.warnings().iter().chain(polygons.warnings()).cloned());
                if let Some(placed) = zones.placed() {
                    let at = placed.window_of(joined.name(), joined.uncropped().grid())?.scaled(joined.split());
                    windows.extend(joined.pieces().map(|piece| Window {
                        x: at.x + piece.x,
                        y: at.y + piece.y,
                        ..piece
                    }));
                }
                // The polygons keep to the box.
                joined = joined.uncropped();
                Cover::Polygons(Box::new(polygons))
            }
        };
        let question = Question::new(&joined.layers()[..source.layers().len()], zones, options);
        Ok(Survey { source: joined, cover, question, windows, warnings })
    }

    /// Puts polygons on the whole grid of `source`, in pixels of which each spans `zoom` of its finest.
    fn place(
        &self,
        layer: &treefold_zones::Layer,
        placed: Option<&Arc<Placed>>,
        source: &Source,
        zoom: [usize; 2],
    ) -> Result<Polygons> {
        let (name, whole) = (source.name(), source.uncropped());
        let placed = placed.cloned().map_or_else(|| Placed::new(layer, name, whole.grid()).map(Arc::new), Ok)?;
        let split = [0, 1].map(|axis| source.split()[axis] / zoom[axis]);
        let window = placed.window_of(name, whole.grid())?.scaled(split);
        let placement = self.pool()?.install(|| placed.placement(layer, split))?;
        Ok(Polygons::new(placement, window, zoom, &whole, source.pieces().collect()))
    }
}

/// The finest pixels of `joined`, across and down, that `rule` takes or leaves together.
fn zoom(source: &Source, joined: &Source, rule: PixelRule) -> Result<[usize; 2]> {
    if rule == PixelRule::Fraction {
        return Ok([1, 1]);
    }
    match source.layers().iter().find(|layer| layer.pixel != source.split()) {
        None => Ok(joined.split()),
        Some(layer) => Err(Error::Invalid(format!(
            "{} is coarser than the layers that it is joined with, and the rule {rule} needs pixels of one size",
            layer.name()
        ))),
    }
}

//! Zonal statistics.
//!
//! A pass visits the windows that zones may touch. In each, `cover` turns the zones into runs of pixels, once for
//! all layers, and the segmented kernel reduces them. The `totals` add up a zone's windows and close it after the
//! last, so memory follows the zones in progress. All sums are exact, so the order of the windows does not matter.

mod areas;
mod cover;
mod map;
mod options;
mod pass;
mod placed;
mod ranks;
mod report;
mod totals;
mod zone_set;

pub use options::{Statistic, ZonalOptions};
pub use report::{ZonalReport, ZoneRecord, ZoneValue};
pub use zone_set::Zones;

use std::borrow::Cow;
use std::sync::Arc;

use crate::pipeline::placement::{Demand, Use};
use crate::{Error, Job, PixelRule, Result, Source};
use cover::{Cover, Polygons};
use pass::Pass;
use placed::Placed;
use totals::ZoneTotals;
use zone_set::ZoneSource;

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
        options.check()?;
        let mut joined = match &options.weights {
            Some(weights) => source.accompanied_by(weights)?,
            None => source.clone(),
        };
        let mut warnings = Vec::new();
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
                // The polygons keep to the box.
                joined = joined.uncropped();
                Cover::Polygons(Box::new(polygons))
            }
        };

        let layers = source.layers();
        let windows = cover.windows(|_| true);
        let pixels = windows.iter().map(|window| window.len() as u64).sum();
        let results =
            self.placed(&[Demand { source: &joined, pixels, windows: windows.len() }], Use::Reduced, |job| {
                let mut totals = ZoneTotals::new(options, &joined.layers()[..layers.len()], self.memory);
                let mut windows = Cow::Borrowed(&windows[..]);
                loop {
                    Pass { job, source: &joined, layers: layers.len(), cover: &cover, totals: &totals, options }
                        .run(&windows)?;
                    if !totals.next_pass() {
                        return Ok(totals.into_results());
                    }
                    windows = cover.windows(|zone| totals.wants(zone)).into();
                }
            })?;
        Ok(ZonalReport::new(zones, layers, options, results, warnings))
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

//! Zonal statistics.
//!
//! A pass visits the windows that zones may touch. In each, `cover` turns the zones into runs of pixels, once for
//! all layers, and the segmented kernel reduces them. The `ledger` adds up a zone's windows and closes it after the
//! last, so memory follows the zones in progress. All sums are exact, so the order of the windows does not matter.

mod cover;
mod ledger;
mod map;
mod options;
mod pass;
mod ranks;
mod report;
mod tally;
mod zone_set;

pub use options::{Statistic, ZonalOptions};
pub use report::{ZonalReport, ZoneRecord, ZoneValue};
pub use zone_set::Zones;

use crate::{Job, Result, Source};
use cover::Cover;
use ledger::Ledger;
use pass::Pass;
use zone_set::Kind;

impl Job {
    /// Statistics of each layer of `source` within each zone.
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
        let labels = match zones.kind() {
            Kind::Labels(labels) => Some(&**labels),
            Kind::Polygons(_) => None,
        };
        let mut joined = source.clone();
        for companion in options.weights.iter().chain(labels) {
            joined = joined.join(companion)?;
        }
        let mut warnings = Vec::new();
        if joined.grid().transform() != source.grid().transform() {
            let (name, grid) = (source.name(), joined.grid());
            warnings.push(format!("{name} is counted in the pixels of its weights or labels: {grid}"));
        }
        let cover = match zones.kind() {
            Kind::Labels(_) => Cover::of_labels(&joined),
            Kind::Polygons(layer) => {
                let placement = self.pool()?.install(|| layer.place(&map::pixel_grid(joined.grid())))?;
                if joined.grid().transform().is_none() {
                    warnings.push(format!("{} is not georeferenced, so x and y are columns and rows", source.name()));
                }
                warnings.extend(layer.warnings().iter().chain(placement.warnings()).cloned());
                Cover::of_polygons(&joined, placement)
            }
        };

        let layers = source.layers();
        let mut ledger = Ledger::new(options, layers, self.memory);
        loop {
            Pass { job: self, source: &joined, layers: layers.len(), cover: &cover, ledger: &ledger, options }.run()?;
            if !ledger.next_pass() {
                break;
            }
        }
        Ok(ZonalReport::new(zones, layers, options, ledger.into_results(), warnings))
    }
}

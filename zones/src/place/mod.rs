//! Puts a layer on a pixel grid.

mod cut;
mod footprint;
mod grid;
mod lon_lat;
mod reading;
mod reproject;
mod wrap;

use rayon::prelude::*;

pub use grid::PixelGrid;

use crate::crs::{Axes, Conversion};
use crate::error::about_features;
use crate::geometry::{Bounds, Polygon, points};
use crate::sweep::{Flaw, boundary};
use crate::{Crs, Error, Feature, Layer, Outline, Result};
use reproject::{Reprojected, Reprojector};

/// Another thread must first find its own way between the systems, which takes as long as converting so many points.
const POINTS_PER_THREAD: usize = 1 << 14;
/// The shift between datums is looked into at so many zones.
const DATUM_SAMPLES: usize = 8;

/// The zones of a layer on a pixel grid.
#[derive(Clone, Debug)]
pub struct Placement {
    outlines: Vec<Outline>,
    warnings: Vec<String>,
}

impl Placement {
    /// One outline for each feature.
    pub fn outlines(&self) -> &[Outline] {
        &self.outlines
    }

    /// What was assumed or repaired on the way. Features are named by their position, from 0.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn new(placed: Vec<(Outline, Option<Flaw>)>) -> Self {
        let mut warnings = Vec::new();
        for (flaw, problem) in [
            (Flaw::Invalid, "the boundary crosses or overlaps itself; no area is counted twice"),
            (Flaw::Unchecked, "too intricate to check for crossings, and taken to be valid"),
        ] {
            let flawed: Vec<_> = (0..placed.len()).filter(|&index| placed[index].1 == Some(flaw)).collect();
            warnings.extend(about_features(&flawed, problem));
        }
        Self { outlines: placed.into_iter().map(|(outline, _)| outline).collect(), warnings }
    }

    fn with_warning(mut self, warning: impl Into<Option<String>>) -> Self {
        self.warnings.splice(..0, warning.into());
        self
    }
}

impl Layer {
    /// Puts the zones on `grid`, reprojected if their system is another.
    ///
    /// Rings that cross are filled by the even-odd rule, and parts of a feature that overlap count once.
    ///
    /// # Errors
    /// [`Error::Reprojection`] if there is no way between the two systems, if the coordinates cannot be in the system
    /// that the layer names, or if one side names none and its coordinates do not suit the other's.
    pub fn place(&self, grid: &PixelGrid) -> Result<Placement> {
        if grid.is_degenerate() {
            return Err(Error::DegenerateGrid { transform: grid.transform });
        }
        let bounds = self.bounds();
        if bounds.is_empty() {
            return Ok(self.place_as_they_are(grid, None));
        }
        let reading = self.reading_on(grid, bounds)?;
        let placement = match reading.systems.filter(|[source, target]| !source.is_same_as(target)) {
            None => self.place_as_they_are(grid, reading.period),
            Some([source, target]) => self.place_from(&source, &target, grid, reading.period).map_err(|reason| {
                Error::Reprojection { zones: source.to_string(), raster: target.to_string(), reason }
            })?,
        };
        let all_miss = placement.outlines.iter().all(Outline::is_empty);
        Ok(placement.with_warning(reading.warning).with_warning(all_miss.then(|| self.describe_miss(bounds, grid))))
    }

    fn bounds(&self) -> Bounds {
        Bounds::of(self.features.iter().flat_map(|feature| points(&feature.polygons)))
    }

    fn place_as_they_are(&self, grid: &PixelGrid, period: Option<f64>) -> Placement {
        Placement::new(self.features.par_iter().map(|feature| outline(&feature.polygons, grid, period)).collect())
    }

    fn place_from(
        &self,
        source: &Crs,
        target: &Crs,
        grid: &PixelGrid,
        period: Option<f64>,
    ) -> Result<Placement, String> {
        let conversion = Conversion::new(source, target)?;
        let pixel = grid.pixel_side() * conversion.target.metres();
        if conversion.changes_nothing() {
            let doubt = conversion.doubt_at(self.bounds().center(), pixel);
            return Ok(self.place_as_they_are(grid, period).with_warning(doubt));
        }
        let reprojector = Reprojector::new(&conversion, grid);
        // The first thread takes it up again.
        drop(conversion);

        let place = |conversion: &mut Result<Conversion, String>, feature: &Feature| {
            let direct = reprojector.convert(conversion.as_ref().map_err(String::clone)?, &feature.polygons);
            Ok(direct.or_else(|| by_way_of_lon_lat(&feature.polygons, source, target, grid)).map(|reprojected| {
                let (outline, flaw) = outline(&reprojected.polygons, grid, period);
                let sample = reprojected.sample.filter(|_| !outline.is_empty());
                ((outline, flaw.filter(|flaw| !(reprojected.meets_horizon && *flaw == Flaw::Invalid))), sample)
            }))
        };
        let point_count: usize = self.features.iter().map(|feature| points(&feature.polygons).count()).sum();
        let features =
            self.features.par_iter().with_min_len(self.features.len() / point_count.div_ceil(POINTS_PER_THREAD));
        let placed =
            features.map_init(|| Conversion::new(source, target), place).collect::<Result<Vec<_>, String>>()?;
        let shapeless: Vec<_> = (0..placed.len()).filter(|&index| placed[index].is_none()).collect();
        let placed: Option<(Vec<_>, Vec<_>)> = placed.into_iter().collect();
        let (placed, samples) = placed.ok_or_else(|| unplaceable(&shapeless))?;

        let (samples, conversion) = (Vec::from_iter(samples.into_iter().flatten()), Conversion::new(source, target)?);
        let mut samples = samples.iter().step_by(samples.len().div_ceil(DATUM_SAMPLES).max(1));
        Ok(Placement::new(placed).with_warning(samples.find_map(|&point| conversion.doubt_at(point, pixel))))
    }

    fn describe_miss(&self, bounds: Bounds, grid: &PixelGrid) -> String {
        let named = |crs: Option<&Crs>| crs.map(|crs| format!(" in {crs}")).unwrap_or_default();
        format!(
            "no zone overlaps the raster: the zones span {}{}, and the raster {}{}",
            describe(bounds),
            named(self.crs()),
            describe(grid.map_bounds()),
            named(grid.crs.as_ref())
        )
    }
}

/// For projected polygons that cross a cut of the raster's projection, along which only longitudes can be cut.
fn by_way_of_lon_lat(polygons: &[Polygon], source: &Crs, target: &Crs, grid: &PixelGrid) -> Option<Reprojected> {
    let geographic = source.geographic()?;
    let [first, second] = [Conversion::new(source, &geographic).ok()?, Conversion::new(&geographic, target).ok()?];
    let degrees = grid.pixel_side() * second.target.metres() / Axes::Angles { full_turn: 360.0 }.metres();
    let globe = PixelGrid::of_globe(degrees.min(1.0), geographic.full_turn()?);
    let halfway = Reprojector::new(&first, &globe).convert(&first, polygons)?;
    let reprojected = Reprojector::new(&second, grid).convert(&second, &halfway.polygons)?;
    Some(Reprojected { sample: halfway.sample, ..reprojected })
}

fn outline(polygons: &[Polygon], grid: &PixelGrid, period: Option<f64>) -> (Outline, Option<Flaw>) {
    let (edges, flaw) = boundary(&wrap::in_pixels(polygons, grid, period), grid.extent());
    (Outline::new(edges, grid.size), flaw)
}

fn unplaceable(features: &[usize]) -> String {
    about_features(features, "the conversion fails, or tears the shape apart").unwrap_or_default()
}

fn describe(Bounds { min, max }: Bounds) -> String {
    format!("({}, {}) to ({}, {})", min[0], min[1], max[0], max[1])
}

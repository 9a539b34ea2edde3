//! Puts a layer on a pixel grid.

mod footprint;
mod grid;
mod reproject;

use rayon::prelude::*;

pub use grid::PixelGrid;

use crate::crs::Conversion;
use crate::error::about_features;
use crate::geometry::{Bounds, Polygon, map_points, points};
use crate::layer::LayerCrs;
use crate::sweep::{Flaw, boundary};
use crate::{Crs, Error, Feature, Layer, Outline, Result};
use reproject::Reprojector;

/// Two systems are one if no point of the grid differs by more pixels than this.
const SAME_SYSTEM: f64 = 1e-6;
/// How far past a pole, in degrees, a latitude may lie: as far as the edge of a pixel that is centred on it.
const POLE_SLACK: f64 = 2.5;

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

    fn is_empty(&self) -> bool {
        self.outlines.iter().all(Outline::is_empty)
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
    /// [`Error::Reprojection`] if there is no faithful way between the two systems, or if the coordinates cannot be
    /// in the system that the layer names.
    pub fn place(&self, grid: &PixelGrid) -> Result<Placement> {
        if grid.is_degenerate() {
            return Err(Error::DegenerateGrid { transform: grid.transform });
        }
        let bounds = Bounds::of(self.features.iter().flat_map(|feature| points(&feature.polygons)));
        let as_they_are = |warning: Option<String>| self.place_with(grid, None).with_warning(warning);
        let placement = match (&self.crs, &grid.crs) {
            (LayerCrs::Named(ours), Some(theirs)) => self.place_from(ours, theirs, bounds, grid)?,
            (LayerCrs::Named(ours), None) => {
                as_they_are(Some(format!("the raster names no CRS, so it is taken to be in that of the zones, {ours}")))
            }
            (LayerCrs::Unknown, Some(theirs)) => as_they_are(Some(unnamed_system(theirs))),
            (LayerCrs::GeoJsonDefault, Some(theirs)) => self.place_unnamed_geojson(theirs, bounds, grid)?,
            (_, None) => as_they_are(None),
        };
        let all_miss = placement.is_empty() && !bounds.is_empty();
        Ok(placement.with_warning(all_miss.then(|| self.describe_miss(bounds, grid))))
    }

    /// GeoJSON is in longitude and latitude, unless only the raster's coordinates make sense of it.
    fn place_unnamed_geojson(&self, target: &Crs, bounds: Bounds, grid: &PixelGrid) -> Result<Placement> {
        let wgs84 = Crs::wgs84();
        let by_the_standard = self.place_from(&wgs84, target, bounds, grid);
        let misses = by_the_standard.as_ref().map_or(!fits(&wgs84, bounds), Placement::is_empty);
        if misses && (bounds.overlaps(&grid.map_bounds()) || !fits(&wgs84, bounds)) && fits(target, bounds) {
            return Ok(self.place_with(grid, None).with_warning(unnamed_system(target)));
        }
        by_the_standard
    }

    fn place_from(&self, source: &Crs, target: &Crs, bounds: Bounds, grid: &PixelGrid) -> Result<Placement> {
        let failure = |reason| Error::Reprojection { zones: source.to_string(), raster: target.to_string(), reason };
        let is_named_alike = source.is_named_as(target);
        // A raster that bears the same wrong name still matches its zones.
        if !(fits(source, bounds) || is_named_alike && !fits(target, grid.map_bounds())) {
            return Err(failure(format!("their coordinates, {}, are not longitude and latitude", describe(bounds))));
        }
        if is_named_alike {
            return Ok(self.place_with(grid, None));
        }
        let conversion = Conversion::new(source, target).map_err(failure)?;
        let stays =
            |share| conversion.in_both(grid.point_at(share)).is_some_and(|[a, b]| grid.distance(a, b) < SAME_SYSTEM);
        let placement = match [[0.5, 0.5], [0.2, 0.3], [0.8, 0.2], [0.3, 0.8], [0.7, 0.7]].into_iter().all(stays) {
            true => self.place_with(grid, None),
            false => self.place_with(grid, Some(&Reprojector::new(&conversion, grid))),
        };
        Ok(placement.with_warning(conversion.warning.clone()))
    }

    fn place_with(&self, grid: &PixelGrid, reprojector: Option<&Reprojector>) -> Placement {
        let place = |feature: &Feature| {
            let reprojected = match reprojector {
                Some(reprojector) => Some(reprojector.convert(&feature.polygons)?),
                None => None,
            };
            let (edges, flaw) =
                boundary(&in_pixels(reprojected.as_ref().unwrap_or(&feature.polygons), grid), grid.extent());
            Some((Outline::new(edges, grid.size), flaw))
        };
        let placed: Vec<_> = self.features.par_iter().map(place).collect();

        let mut warnings = Vec::new();
        for (outcome, problem) in [
            (None, "not all points have a place in the raster's CRS, so no pixels are counted"),
            (Some(Some(Flaw::Invalid)), "the boundary crosses or overlaps itself; no area is counted twice"),
            (Some(Some(Flaw::Unchecked)), "too intricate to check for crossings, and taken to be valid"),
        ] {
            let has_it = |index: &usize| placed[*index].as_ref().map(|(_, flaw)| *flaw) == outcome;
            warnings.extend(about_features(&(0..placed.len()).filter(has_it).collect::<Vec<_>>(), problem));
        }
        Placement { outlines: placed.into_iter().map(|placed| placed.unwrap_or_default().0).collect(), warnings }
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

fn unnamed_system(target: &Crs) -> String {
    format!("the zones name no CRS, so they are taken to be in that of the raster, {target}")
}

fn describe(Bounds { min, max }: Bounds) -> String {
    format!("({}, {}) to ({}, {})", min[0], min[1], max[0], max[1])
}

/// Whether coordinates within `bounds` can be in `crs`.
fn fits(crs: &Crs, bounds: Bounds) -> bool {
    crs.degrees_per_unit().is_none_or(|degrees| {
        let max = [540.0 / degrees, (90.0 + POLE_SLACK) / degrees];
        Bounds { min: max.map(|limit| -limit), max }.contains(&bounds)
    })
}

/// The polygons that may touch the grid, in pixel positions. On a grid of longitudes each is also tried a full turn
/// to the east and the west, so that zones from -180 to 180 meet a raster from 0 to 360.
fn in_pixels(polygons: &[Polygon], grid: &PixelGrid) -> Vec<Polygon> {
    // A hair's breadth past the antimeridian is rounding, and does not reach the other side.
    const HAIR: f64 = 1e-9;
    let map = grid.map_bounds();
    let full_turn = grid.crs.as_ref().and_then(Crs::degrees_per_unit).map(|degrees| 360.0 / degrees);
    // A wider grid repeats some longitudes, and a copy would count them twice.
    let full_turn = full_turn.filter(|turn| map.max[0] - map.min[0] <= turn * (1.0 + 1e-6));
    let mut placed = Vec::new();
    for polygon in polygons {
        let bounds = Bounds::of(polygon.iter().flatten().copied());
        let reaches = |shift: &f64| bounds.moved_east(shift * (1.0 + HAIR)).overlaps(&map);
        let shifts = [0.0].into_iter().chain(full_turn.into_iter().flat_map(|turn| [-turn, turn]));
        placed.extend(shifts.filter(reaches).map(|shift| map_points(polygon, |[x, y]| grid.locate([x + shift, y]))));
    }
    placed
}

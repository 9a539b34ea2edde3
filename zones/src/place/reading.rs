//! Which system the coordinates of a layer are in, where it or the raster names none.

use super::{PixelGrid, describe};
use crate::crs::Axes;
use crate::geometry::Bounds;
use crate::layer::LayerCrs;
use crate::{Crs, Error, Layer, Result};

const DEGREES: f64 = 360.0;
/// How far past a pole, in degrees, a latitude may lie: as far as the edge of a pixel that is centred on it.
const POLE_SLACK: f64 = 2.5;
/// A grid that is wider than this, in its own units, is in metres or feet.
const PLAINLY_PROJECTED: f64 = 1e5;

/// How the coordinates of a layer are read on a grid.
pub(super) struct Reading {
    /// Of the zones and of the raster, where either is known. What names none takes the other's.
    pub systems: Option<[Crs; 2]>,
    /// After how many units of x the grid's coordinates repeat.
    pub period: Option<f64>,
    pub warning: Option<String>,
}

impl Layer {
    /// `bounds` are those of our points, of which there are some.
    pub(super) fn reading_on(&self, grid: &PixelGrid, bounds: Bounds) -> Result<Reading> {
        let (map, theirs) = (grid.map_bounds(), grid.crs.as_ref().filter(|crs| is_on_the_globe(crs)));
        let ours = match &self.crs {
            LayerCrs::Named(crs) => Some(crs.clone()).filter(is_on_the_globe),
            LayerCrs::GeoJsonDefault if fits(bounds, DEGREES) => {
                let is_projected = (map.max[0] - map.min[0]).max(map.max[1] - map.min[1]) > PLAINLY_PROJECTED;
                (theirs.is_some() || is_projected).then(Crs::wgs84)
            }
            LayerCrs::GeoJsonDefault | LayerCrs::Unknown => None,
        };
        let unclear = |zones: String, raster: String, reason| Error::Reprojection { zones, raster, reason };
        let unnamed = || "an unnamed system".to_owned();
        let both = |crs: &Crs, warning| Reading {
            systems: Some([crs.clone(), crs.clone()]),
            period: period_on(crs, map),
            warning: Some(warning),
        };
        match (ours, theirs) {
            (Some(ours), Some(theirs)) => {
                let holds = |crs: &Crs, bounds| crs.full_turn().is_none_or(|turn| fits(bounds, turn));
                // A raster that bears the same wrong name still matches its zones.
                if !holds(&ours, bounds) && (holds(theirs, map) || !ours.is_same_as(theirs)) {
                    let reason = format!("their coordinates, {}, are not longitude and latitude", describe(bounds));
                    return Err(unclear(ours.to_string(), theirs.to_string(), reason));
                }
                Ok(Reading { systems: Some([ours, theirs.clone()]), period: period_on(theirs, map), warning: None })
            }
            (None, Some(theirs)) => match contradiction(bounds, theirs, map) {
                Some(reason) => Err(unclear(unnamed(), theirs.to_string(), format!("their {reason}"))),
                None => Ok(both(
                    theirs,
                    format!("the zones name no CRS, so they are taken to be in that of the raster, {theirs}"),
                )),
            },
            (Some(ours), None) => match contradiction(map, &ours, bounds) {
                Some(reason) => Err(unclear(ours.to_string(), unnamed(), format!("the raster's {reason}"))),
                None => Ok(both(
                    &ours,
                    format!("the raster names no CRS, so it is taken to be in that of the zones, {ours}"),
                )),
            },
            (None, None) => {
                let are_degrees = fits(bounds, DEGREES) && grid.may_be_in_degrees();
                Ok(Reading { systems: None, period: are_degrees.then_some(DEGREES), warning: None })
            }
        }
    }
}

/// None for metres that are labelled as degrees.
fn period_on(crs: &Crs, map: Bounds) -> Option<f64> {
    crs.axes()?.period().filter(|_| crs.full_turn().is_none_or(|turn| fits(map, turn)))
}

fn is_on_the_globe(crs: &Crs) -> bool {
    matches!(crs.axes(), None | Some(Axes::Angles { .. } | Axes::Lengths { .. }))
}

/// What speaks against coordinates within `unnamed` being in `crs`, as those within `named` are.
fn contradiction(unnamed: Bounds, crs: &Crs, named: Bounds) -> Option<String> {
    let turn = crs.full_turn().unwrap_or(DEGREES);
    let are_angles = fits(unnamed, turn);
    (are_angles != crs.full_turn().is_some() && are_angles != fits(named, turn)).then(|| {
        let verb = if are_angles { "look like" } else { "are not" };
        format!("coordinates, {}, {verb} longitude and latitude", describe(unnamed))
    })
}

/// Whether coordinates within `bounds` can be longitudes and latitudes, with so many units in a full turn.
pub(super) fn fits(bounds: Bounds, full_turn: f64) -> bool {
    let max = [1.5 * full_turn, (90.0 + POLE_SLACK) / DEGREES * full_turn];
    Bounds { min: max.map(|limit| -limit), max }.contains(&bounds)
}

impl PixelGrid {
    /// Whether it lies within the longitudes from -180 to 360, but for a margin, and is not merely columns and rows.
    fn may_be_in_degrees(&self) -> bool {
        let (map, margin) = (self.map_bounds(), 2.0 * POLE_SLACK);
        let is_within = -180.0 - margin <= map.min[0] && map.max[0] <= DEGREES + margin;
        is_within && fits(map, DEGREES) && self.transform != [0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
    }
}

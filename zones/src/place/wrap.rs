//! Maps whose x repeats around the globe.

use super::PixelGrid;
use crate::geometry::{Bounds, Polygon, map_points};

/// A hair's breadth past the antimeridian is rounding, and does not reach the other side. In turns.
const HAIR: f64 = 1e-9;
/// A polygon that spans more turns than this is not on the globe.
const MOST_TURNS: f64 = 4.0;

/// The distances east, by whole turns, at which `bounds` overlap `window`.
pub(super) fn shifts(bounds: Bounds, window: Bounds, period: Option<f64>) -> impl Iterator<Item = f64> {
    let turns = |distance: f64| period.map_or(0.0, |turn| (distance / turn).clamp(-MOST_TURNS, MOST_TURNS));
    let (first, last) = (turns(window.min[0] - bounds.max[0]).floor(), turns(window.max[0] - bounds.min[0]).ceil());
    let candidates = (first as i32..=last as i32).map(move |turns| f64::from(turns) * period.unwrap_or(0.0));
    candidates.filter(move |shift| bounds.moved_east(shift * (1.0 + HAIR)).overlaps(&window))
}

/// The parts of the polygon within `window`, each moved into it by whole turns.
pub(super) fn pieces(polygon: &Polygon, window: Bounds, period: Option<f64>) -> impl Iterator<Item = Polygon> {
    let bounds = Bounds::of(polygon.iter().flatten().copied());
    shifts(bounds, window, period).map(move |shift| {
        let moved = map_points(polygon, |[x, y]| [x + shift, y]);
        match window.contains(&bounds.moved_east(shift)) {
            true => moved,
            false => moved.iter().map(|ring| window.clip(ring)).collect(),
        }
    })
}

/// The polygons that may touch the grid, in pixel positions. Where x repeats, each is moved by whole turns to wherever
/// it meets the grid, so that zones from -180 to 180 meet a raster from 0 to 360.
pub(super) fn in_pixels(polygons: &[Polygon], grid: &PixelGrid, period: Option<f64>) -> Vec<Polygon> {
    let located = |polygon: &Polygon, shift: f64| map_points(polygon, |[x, y]| grid.locate([x + shift, y]));
    let (map, mut placed) = (grid.map_bounds(), Vec::new());
    let one_turn = period.and_then(|turn| one_turn_of(grid, turn));
    for polygon in polygons {
        match one_turn {
            Some(window) => placed.extend(pieces(polygon, window, period).map(|piece| located(&piece, 0.0))),
            None => {
                let bounds = Bounds::of(polygon.iter().flatten().copied());
                placed.extend(shifts(bounds, map, period).map(|shift| located(polygon, shift)));
            }
        }
    }
    placed
}

/// Of a grid that repeats some longitudes, a part that holds each once: from the pixel at -180° if it has all from there
/// to 180°, since what lies outside those may be padding, and otherwise from its western edge.
fn one_turn_of(grid: &PixelGrid, turn: f64) -> Option<Bounds> {
    let (map, pixel) = (grid.map_bounds(), grid.transform[1].abs());
    // Sizes of pixels are often rounded.
    let excess = map.max[0] - map.min[0] - turn;
    let padding = (-turn / 2.0 - map.min[0]).clamp(0.0, excess.max(0.0));
    let west = map.min[0] + if pixel > 0.0 { (padding / pixel + 1e-6).floor() * pixel } else { padding };
    (excess > HAIR * turn).then_some(Bounds { min: [west, f64::MIN], max: [west + turn, f64::MAX] })
}

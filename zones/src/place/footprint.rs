//! Where a raster lies in the system of the zones.
//!
//! Zones are cut to this before they are reprojected: far from its origin a projection fails or folds over, and a
//! country on the other side of the globe could land on the raster.

use super::PixelGrid;
use crate::crs::Conversion;
use crate::geometry::{Bounds, Point};

/// The samples across and down the raster.
const SAMPLES: usize = 33;
/// A conversion is trusted where there and back misses by fewer pixels than this.
const ROUND_TRIP: f64 = 0.5;

/// A rectangle in the source system that holds all of the grid, or `None` if part of the grid has no place there.
///
/// Longitudes may pass ±180°. They stop at the meridian along which the raster's projection cuts the globe.
pub(super) fn footprint(conversion: &Conversion, grid: &PixelGrid) -> Option<Bounds> {
    let turn = conversion.source.full_turn();
    let meridian = central_meridian(conversion, grid);
    let sample = |index: usize| {
        let point = grid.point_at([index % SAMPLES, index / SAMPLES].map(|step| step as f64 / (SAMPLES - 1) as f64));
        let [x, y] = conversion.backward(point)?;
        let [back_x, back_y] = conversion.forward([x, y])?;
        let returns =
            grid.distance([near(back_x, point[0], conversion.target.full_turn()), back_y], point) < ROUND_TRIP;
        // On the cut itself either side is right.
        let is_on_cut =
            turn.is_some_and(|turn| ((near(x, meridian, Some(turn)) - meridian).abs() / turn - 0.5).abs() < 1e-6);
        (returns || is_on_cut).then_some([near(x, meridian, turn), y])
    };
    let samples: Vec<Point> = (0..SAMPLES * SAMPLES).map(sample).collect::<Option<_>>()?;

    // Between two samples the outline may bulge; half their distance covers that.
    let mut bounds = Bounds::EMPTY;
    for (index, &a) in samples.iter().enumerate() {
        let right = Some(index + 1).filter(|next| next % SAMPLES != 0);
        for &b in [right, Some(index + SAMPLES)].into_iter().flatten().filter_map(|next| samples.get(next)) {
            let margin = [0, 1].map(|axis| (a[axis] - b[axis]).abs() / 2.0);
            for [x, y] in [a, b] {
                bounds = bounds.including([x - margin[0], y - margin[1]]).including([x + margin[0], y + margin[1]]);
            }
        }
    }
    if let Some(turn) = turn {
        let globe = globe(conversion, grid)?;
        for pole in [-turn / 4.0, turn / 4.0] {
            let on_grid =
                conversion.forward([meridian, pole]).is_some_and(|at| grid.map_bounds().contains(&Bounds::of([at])));
            if on_grid {
                bounds = bounds.including([globe.min[0], pole]).including([globe.max[0], pole]);
            }
        }
        bounds.min = [0, 1].map(|axis| bounds.min[axis].max(globe.min[axis]));
        bounds.max = [0, 1].map(|axis| bounds.max[axis].min(globe.max[axis]));
    }
    Some(bounds)
}

/// All longitudes and latitudes, from one side of the raster's cut to the other; `None` if the zones are projected.
pub(super) fn globe(conversion: &Conversion, grid: &PixelGrid) -> Option<Bounds> {
    let (turn, meridian) = (conversion.source.full_turn()?, central_meridian(conversion, grid));
    // Some micrometres short of the cut, on which inverse formulas fail.
    let reach = turn * (0.5 - 1e-12);
    Some(Bounds { min: [meridian - reach, -turn / 4.0], max: [meridian + reach, turn / 4.0] })
}

/// The longitude, in the source's terms, that the raster's system is centred on.
fn central_meridian(conversion: &Conversion, grid: &PixelGrid) -> f64 {
    let Conversion { source, target, .. } = conversion;
    let from_greenwich = match target.full_turn() {
        Some(turn) => grid.map_bounds().center()[0] / turn + target.prime_meridian(),
        None => target.central_meridian(),
    };
    (from_greenwich - source.prime_meridian()) * source.full_turn().unwrap_or(0.0)
}

/// The longitude `x`, moved by full turns to within half a turn of `reference`. Without a turn, `x` itself.
pub(super) fn near(x: f64, reference: f64, turn: Option<f64>) -> f64 {
    turn.map_or(x, |turn| x - turn * ((x - reference) / turn).round_ties_even())
}

//! Where a raster lies in the system of the zones.
//!
//! Zones are cut to this before they are reprojected: far from its origin a projection fails or folds over, and a
//! country on the other side of the globe could land on the raster.

use super::PixelGrid;
use crate::crs::{Axes, Conversion};
use crate::geometry::{Bounds, Point};

/// The samples across and down the raster.
const SAMPLES: usize = 33;
/// In turns, some micrometres: how far zones stay from a cut of the projection, on which formulas fail.
const CLEARANCE: f64 = 1e-12;

/// In units of `axes`, more than a point jumps where one shift between datums takes over from another, and far less
/// than it does at a fold or a cut of a projection.
pub(super) fn slack(axes: Axes) -> f64 {
    4000.0 / axes.metres()
}

/// Whether two points are within the [`slack`] of each other.
pub(super) fn are_near(a: Point, b: Point, axes: Axes) -> bool {
    (near(a[0], b[0], axes.period()) - b[0]).hypot(a[1] - b[1]) < slack(axes)
}

/// A rectangle in the source system that holds all of the grid, or `None` if part of the grid has no place there.
///
/// Where x repeats, it is centred on `meridian`.
pub(super) fn footprint(conversion: &Conversion, grid: &PixelGrid, meridian: f64) -> Option<Bounds> {
    let turn = conversion.source.period();
    let sample = |index: usize| {
        let point = grid.point_at([index % SAMPLES, index / SAMPLES].map(|step| step as f64 / (SAMPLES - 1) as f64));
        let [x, y] = conversion.backward(point)?;
        let returns = are_near(conversion.forward([x, y])?, point, conversion.target);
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
            let margin = [0, 1].map(|axis| (a[axis] - b[axis]).abs() / 2.0 + slack(conversion.source));
            for [x, y] in [a, b] {
                bounds = bounds.including([x - margin[0], y - margin[1]]).including([x + margin[0], y + margin[1]]);
            }
        }
    }
    let poles = conversion.source.full_turn().into_iter().flat_map(|turn| [(turn, -turn / 4.0), (turn, turn / 4.0)]);
    for (turn, pole) in poles {
        if conversion.forward([meridian, pole]).is_some_and(|at| grid.map_bounds().contains(&Bounds::of([at]))) {
            bounds = bounds.including([meridian - turn, pole]).including([meridian + turn, pole]);
        }
    }
    Some(bounds)
}

/// The pieces of the globe that the raster's projection leaves whole; none if the zones are projected.
pub(super) fn uncut_pieces(conversion: &Conversion, meridian: f64) -> Vec<Bounds> {
    let Some(turn) = conversion.source.full_turn() else { return Vec::new() };
    let whole = [Bounds { min: [-0.5, -0.25], max: [0.5, 0.25] }];
    let in_units = |&Bounds { min, max }: &Bounds| Bounds {
        min: [meridian + (min[0] + CLEARANCE) * turn, min[1] * turn],
        max: [meridian + (max[0] - CLEARANCE) * turn, max[1] * turn],
    };
    if conversion.lobes.is_empty() { &whole[..] } else { &conversion.lobes }.iter().map(in_units).collect()
}

/// The longitude `x`, moved by full turns to within half a turn of `reference`. Without a turn, `x` itself.
pub(super) fn near(x: f64, reference: f64, turn: Option<f64>) -> f64 {
    turn.map_or(x, |turn| x - turn * ((x - reference) / turn).round_ties_even())
}

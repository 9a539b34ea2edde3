//! Brings polygons into the raster's system. A side that is straight in its own system is followed as it bends.

use super::PixelGrid;
use super::footprint::{footprint, globe, near};
use crate::crs::Conversion;
use crate::geometry::{Bounds, Point, Polygon, Ring, map_points, sides};

/// A side is halved until its middle is within this many pixels of its chord's.
const TOLERANCE: f64 = 0.01;
/// A side that needs more halvings jumps across a cut of the projection.
const MAX_HALVINGS: usize = 16;
/// A side longer than this share of a full turn is halved in any case, as an S-curve meets its chord in the middle.
const LONG_SIDE: f64 = 1.0 / 64.0;

pub(super) struct Reprojector<'a> {
    conversion: &'a Conversion,
    grid: &'a PixelGrid,
    /// What polygons are cut to, in their own system.
    window: Option<Bounds>,
    /// Whether the conversion is known to hold throughout the window. If not, each vertex must make the round trip.
    is_trusted: bool,
}

/// A point in the source system and in the target.
#[derive(Clone, Copy)]
struct Vertex {
    source: Point,
    target: Point,
}

impl<'a> Reprojector<'a> {
    pub fn new(conversion: &'a Conversion, grid: &'a PixelGrid) -> Self {
        let footprint = footprint(conversion, grid);
        Self {
            conversion,
            grid,
            is_trusted: footprint.is_some(),
            window: footprint.or_else(|| globe(conversion, grid)),
        }
    }

    /// `None` if a point has no place in the target system.
    pub fn convert(&self, polygons: &[Polygon]) -> Option<Vec<Polygon>> {
        let turns = self.conversion.source.full_turn().into_iter().flat_map(|turn| [-turn, turn]);
        let mut converted = Vec::new();
        for polygon in polygons {
            let Some(window) = self.window else {
                converted.push(self.polygon(polygon)?);
                continue;
            };
            let bounds = Bounds::of(polygon.iter().flatten().copied());
            for shift in
                [0.0].into_iter().chain(turns.clone()).filter(|&shift| window.overlaps(&bounds.moved_east(shift)))
            {
                let mut piece = map_points(polygon, |[x, y]| [x + shift, y]);
                if !window.contains(&bounds.moved_east(shift)) {
                    piece = piece.iter().map(|ring| window.clip(ring)).collect();
                }
                converted.push(self.polygon(&piece)?);
            }
        }
        Some(converted)
    }

    fn polygon(&self, polygon: &Polygon) -> Option<Polygon> {
        let mut longitude = self.grid.map_bounds().center()[0];
        let mut rings = Vec::new();
        for ring in polygon.iter().filter(|ring| !ring.is_empty()) {
            rings.push(self.ring(ring, longitude)?);
            // Holes go to the same side of the antimeridian as their shell.
            if rings.len() == 1 {
                longitude = Bounds::of(rings[0].iter().copied()).center()[0];
            }
        }
        Some(rings)
    }

    fn ring(&self, ring: &[Point], longitude: f64) -> Option<Ring> {
        let first = self.vertex(ring[0], longitude)?;
        let mut points = vec![first.target];
        let mut from = first;
        for (_, b) in sides(ring).filter(|(a, b)| a != b) {
            let to = self.vertex(b, from.target[0])?;
            self.follow(from, to, MAX_HALVINGS, &mut points)?;
            from = to;
        }
        // A ring around a pole ends a full turn from where it began, and closes through that pole.
        if let Some(turn) = self.conversion.target.full_turn().filter(|_| from.target != first.target) {
            let pole = (turn / 4.0).copysign(Bounds::of(points.iter().copied()).center()[1]);
            points.extend([[from.target[0], pole], [first.target[0], pole]]);
        }
        Some(points)
    }

    /// Converts a point. A longitude comes out near `longitude`, or near its own if the source has longitudes too.
    fn vertex(&self, source: Point, longitude: f64) -> Option<Vertex> {
        let Conversion { source: from, target: to, .. } = self.conversion;
        let [x, y] = self.conversion.forward(source)?;
        if !self.is_trusted && !self.returns(source, [x, y]) {
            return None;
        }
        let own = from.full_turn().zip(to.full_turn()).map(|(from, to)| source[0] / from * to);
        Some(Vertex { source, target: [near(x, own.unwrap_or(longitude), to.full_turn()), y] })
    }

    /// Whether the way back from `target` leads to `source`, as it does not where a projection folds over.
    fn returns(&self, source: Point, target: Point) -> bool {
        let turn = self.conversion.source.full_turn();
        let is_pole = turn.is_some_and(|turn| source[1].abs() >= turn / 4.0 * (1.0 - 1e-4));
        // About 400 m of latitude, or 100 units of a projection: a fold misses by far more.
        let slack = turn.map_or(100.0, |turn| turn * 1e-5);
        let is_near = |[x, y]: Point| (near(x, source[0], turn) - source[0]).hypot(y - source[1]) < slack;
        is_pole || self.conversion.backward(target).is_some_and(is_near)
    }

    /// Adds the points after `from`, up to `to`.
    fn follow(&self, from: Vertex, to: Vertex, halvings_left: usize, points: &mut Ring) -> Option<()> {
        let between = |a: Point, b: Point| [0, 1].map(|axis| a[axis].midpoint(b[axis]));
        let chord = between(from.target, to.target);
        let middle = self.vertex(between(from.source, to.source), chord[0])?;
        let deviation = self.grid.distance(middle.target, chord);
        let length = (from.source[0] - to.source[0]).hypot(from.source[1] - to.source[1]);
        let is_long = self.conversion.source.full_turn().is_some_and(|turn| length > LONG_SIDE * turn);
        if !is_long && (deviation <= TOLERANCE || self.is_far_off([from.target, middle.target, to.target])) {
            points.push(to.target);
        } else if halvings_left > 0 {
            self.follow(from, middle, halvings_left - 1, points)?;
            self.follow(middle, to, halvings_left - 1, points)?;
        } else if deviation <= 1.0 || self.is_at_a_pole(middle.target) {
            points.extend([middle.target, to.target]);
        } else {
            return None;
        }
        Some(())
    }

    /// Whether a piece of a side lies further from the grid than it is long, so that its shape does not matter.
    fn is_far_off(&self, piece: [Point; 3]) -> bool {
        let Bounds { min, max } = Bounds::of(piece);
        let reach = (max[0] - min[0]).max(max[1] - min[1]);
        let mut around = Bounds { min: min.map(|value| value - reach), max: max.map(|value| value + reach) };
        if self.conversion.target.full_turn().is_some() {
            (around.min[0], around.max[0]) = (f64::MIN, f64::MAX);
        }
        !around.overlaps(&self.grid.map_bounds())
    }

    /// There the longitude may jump.
    fn is_at_a_pole(&self, [_, y]: Point) -> bool {
        self.conversion.target.full_turn().is_some_and(|turn| y.abs() >= turn / 4.0 * (1.0 - 1e-4))
    }
}

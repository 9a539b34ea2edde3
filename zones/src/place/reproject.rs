//! Brings polygons into the raster's system. A side that is straight in its own system is followed as it bends.

use super::PixelGrid;
use super::footprint::{are_near, footprint, near, uncut_pieces};
use super::wrap::pieces;
use crate::crs::{Axes, Conversion};
use crate::geometry::{Bounds, Point, Polygon, Ring, ring_contains, sides};

/// A side is halved until its middle is within this many pixels of its chord's.
const TOLERANCE: f64 = 0.01;
/// A side that needs more halvings jumps: between two shifts of a datum, or across a cut of the projection.
const MAX_HALVINGS: usize = 16;
/// A side longer than this share of a full turn is halved in any case, as an S-curve meets its chord in the middle.
const LONG_SIDE: f64 = 1.0 / 64.0;
/// From this latitude on, in turns, a point is as good as a pole, where the longitude may jump.
const POLE: f64 = 0.25 * (1.0 - 1e-4);
/// The halvings that find the horizon, to some metres.
const HORIZON_HALVINGS: usize = 24;

/// What all threads know of the way to a grid.
pub(super) struct Reprojector<'a> {
    grid: &'a PixelGrid,
    /// What polygons are cut to, in their own system.
    windows: Option<Vec<Bounds>>,
    /// Whether the conversion is known to hold throughout the windows. If not, each vertex must make the round trip.
    is_trusted: bool,
    /// The middle of the grid, in the source system.
    middle: Option<Point>,
    /// On a map of the whole globe, two points of the grid, each in the source and in the target.
    probes: Option<[[Point; 2]; 2]>,
}

pub(super) struct Reprojected {
    pub polygons: Vec<Polygon>,
    /// Whether some run along the horizon, where they may seem to overlap.
    pub meets_horizon: bool,
}

/// A point in the source system and in the target.
#[derive(Clone, Copy)]
struct Vertex {
    source: Point,
    target: Point,
    /// The target cannot show it, as a satellite cannot see the far side, so it is put on the horizon.
    is_hidden: bool,
}

/// One thread's walk along the rings of a feature.
struct Walk<'a> {
    plan: &'a Reprojector<'a>,
    conversion: &'a Conversion,
    meets_horizon: bool,
}

impl<'a> Reprojector<'a> {
    pub fn new(conversion: &Conversion, grid: &'a PixelGrid) -> Self {
        let middle = conversion.backward(grid.point_at([0.5, 0.5]));
        let meridian = conversion.central_meridian.or(middle.map(|[x, _]| x)).unwrap_or(0.0);
        let (footprint, uncut) = (footprint(conversion, grid, meridian), uncut_pieces(conversion, meridian));
        let windows = match (footprint, uncut.is_empty()) {
            (footprint, true) => footprint.map(|footprint| vec![footprint]),
            (Some(footprint), false) => Some(uncut.iter().filter_map(|piece| piece.intersection(&footprint)).collect()),
            (None, false) => Some(uncut),
        };
        let centred = |[x, y]: Point| [near(x, meridian, conversion.source.full_turn()), y];
        let probe = |shares| Some([centred(conversion.backward(grid.point_at(shares))?), grid.point_at(shares)]);
        let may_turn_over = footprint.is_none() && conversion.central_meridian.is_some();
        // Off the round numbers along which zones are drawn.
        let probes = probe([0.453, 0.471]).zip(probe([0.561, 0.523])).filter(|_| may_turn_over).map(Into::into);
        Self { grid, windows, is_trusted: footprint.is_some(), middle: middle.map(centred), probes }
    }

    /// `None` if the polygons have no shape in the target system.
    pub fn convert(&self, conversion: &Conversion, polygons: &[Polygon]) -> Option<Reprojected> {
        let mut walk = Walk { plan: self, conversion, meets_horizon: false };
        let polygons = match &self.windows {
            None => polygons.iter().map(|polygon| walk.polygon(polygon)).collect::<Option<_>>(),
            Some(windows) => {
                let pairs = polygons.iter().flat_map(|polygon| windows.iter().map(move |window| (polygon, *window)));
                let cut = pairs.flat_map(|(polygon, window)| pieces(polygon, window, conversion.source.full_turn()));
                cut.map(|piece| walk.polygon(&piece)).collect()
            }
        };
        Some(Reprojected { polygons: polygons?, meets_horizon: walk.meets_horizon })
    }
}

impl Walk<'_> {
    fn polygon(&mut self, polygon: &Polygon) -> Option<Polygon> {
        let mut longitude = self.plan.grid.map_bounds().center()[0];
        let mut rings = Vec::new();
        for ring in polygon.iter().filter(|ring| !ring.is_empty()) {
            let ring = self.ring(ring, longitude)?;
            // Holes go to the same side of the antimeridian as their shell.
            if rings.is_empty() && !ring.is_empty() {
                longitude = Bounds::of(ring.iter().copied()).center()[0];
            }
            rings.push(ring);
        }
        Some(rings)
    }

    fn ring(&mut self, ring: &[Point], longitude: f64) -> Option<Ring> {
        let first = self.vertex(ring[0], longitude)?;
        let mut vertices = vec![first];
        let mut from = first;
        for (_, b) in sides(ring).filter(|(a, b)| a != b) {
            let to = self.vertex(b, from.target[0])?;
            self.follow(from, to, MAX_HALVINGS, &mut vertices)?;
            from = to;
        }
        if let Some(shown) = vertices.iter().position(|vertex| !vertex.is_hidden).filter(|_| first.is_hidden) {
            vertices.rotate_left(shown);
            vertices.push(vertices[0]);
        } else if first.is_hidden && !self.plan.middle.is_some_and(|middle| ring_contains(ring, middle)) {
            return Some(Ring::new());
        }
        self.meets_horizon |= vertices.iter().any(|vertex| vertex.is_hidden);
        let mut points = without_spikes(vertices);
        // A ring around a pole ends a full turn from where it began, and closes through that pole.
        if let Some(turn) = self.conversion.target.full_turn().filter(|_| from.target != first.target) {
            let pole = (turn / 4.0).copysign(Bounds::of(points.iter().copied()).center()[1]);
            points.extend([[from.target[0], pole], [first.target[0], pole]]);
        }
        (!self.is_inside_out(ring, &points)).then_some(points)
    }

    /// Whether a ring has come to enclose what it left out, as one around the far side of an azimuthal map does.
    fn is_inside_out(&self, source: &[Point], target: &[Point]) -> bool {
        let is_gained = |&[ours, theirs]: &[Point; 2]| ring_contains(target, theirs) && !ring_contains(source, ours);
        self.plan.probes.is_some_and(|probes| probes.iter().all(is_gained))
    }

    /// Converts a point. A longitude comes out near `longitude`, or near its own if the source has longitudes too.
    fn vertex(&self, source: Point, longitude: f64) -> Option<Vertex> {
        let &Conversion { source: from, target: to, keeps_longitudes, .. } = self.conversion;
        let shown = self.shown(source);
        let [x, y] = shown.or_else(|| self.horizon_towards(source))?;
        let own = from.full_turn().zip(to.full_turn()).map(|(from, to)| source[0] / from * to);
        let target = [near(x, own.filter(|_| keeps_longitudes).unwrap_or(longitude), to.full_turn()), y];
        Some(Vertex { source, target, is_hidden: shown.is_none() })
    }

    /// The point in the target, unless the way back leads elsewhere, as it does where a projection folds over.
    fn shown(&self, source: Point) -> Option<Point> {
        let (axes, target) = (self.conversion.source, self.conversion.forward(source)?);
        // A pole has no longitude to return to, so a point beside it is tried.
        let last_latitude = axes.full_turn().map_or(f64::MAX, |turn| turn * POLE);
        let tried = [source[0], source[1].clamp(-last_latitude, last_latitude)];
        let there = || if tried == source { Some(target) } else { self.conversion.forward(tried) };
        let back = || self.conversion.backward(there()?);
        (self.plan.is_trusted || back().is_some_and(|back| are_near(back, tried, axes))).then_some(target)
    }

    /// The last point that is shown on the way from the middle of the grid to `hidden`.
    fn horizon_towards(&self, mut hidden: Point) -> Option<Point> {
        let mut source = self.plan.middle?;
        let mut target = self.shown(source)?;
        for _ in 0..HORIZON_HALVINGS {
            let middle = between(source, hidden);
            match self.shown(middle) {
                Some(shown) => (source, target) = (middle, shown),
                None => hidden = middle,
            }
        }
        Some(target)
    }

    /// Adds the vertices after `from`, up to `to`.
    fn follow(&self, from: Vertex, to: Vertex, halvings_left: usize, vertices: &mut Vec<Vertex>) -> Option<()> {
        let &Conversion { source, target, .. } = self.conversion;
        let chord = between(from.target, to.target);
        let middle = self.vertex(between(from.source, to.source), chord[0])?;
        let deviation = self.plan.grid.distance(middle.target, chord);
        let length = (from.source[0] - to.source[0]).hypot(from.source[1] - to.source[1]);
        let is_long = source.full_turn().is_some_and(|turn| length > LONG_SIDE * turn);
        if !is_long && (deviation <= TOLERANCE || self.is_far_off([from.target, middle.target, to.target])) {
            vertices.push(to);
        } else if halvings_left > 0 {
            self.follow(from, middle, halvings_left - 1, vertices)?;
            self.follow(middle, to, halvings_left - 1, vertices)?;
        } else if deviation <= 1.0
            || are_near(from.target, to.target, target)
            || is_at_a_pole(middle.source, source)
            || is_at_a_pole(middle.target, target)
        {
            vertices.extend([middle, to]);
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
        // There x may repeat.
        if self.conversion.target.full_turn().is_some() || !self.plan.is_trusted {
            (around.min[0], around.max[0]) = (f64::MIN, f64::MAX);
        }
        !around.overlaps(&self.plan.grid.map_bounds())
    }
}

fn between(a: Point, b: Point) -> Point {
    [0, 1].map(|axis| a[axis].midpoint(b[axis]))
}

fn is_at_a_pole([_, y]: Point, axes: Axes) -> bool {
    axes.full_turn().is_some_and(|turn| y.abs() >= turn * POLE)
}

/// The points, less those where the hidden part of a ring runs along the horizon and back, which would leave slivers.
fn without_spikes(vertices: Vec<Vertex>) -> Ring {
    let mut kept: Vec<Vertex> = Vec::with_capacity(vertices.len());
    for next in vertices {
        while let [.., before, tip] = kept[..]
            && before.is_hidden
            && tip.is_hidden
            && next.is_hidden
            && (0..2).map(|at| (tip.target[at] - before.target[at]) * (next.target[at] - tip.target[at])).sum::<f64>()
                <= 0.0
        {
            kept.pop();
        }
        kept.push(next);
    }
    kept.into_iter().map(|vertex| vertex.target).collect()
}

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
    /// A point of them near the grid, in the source system.
    pub sample: Option<Point>,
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
    sample: Option<Point>,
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
        let centred = |[x, y]: Point| [near(x, meridian, conversion.source.period()), y];
        let probe = |shares| Some([centred(conversion.backward(grid.point_at(shares))?), grid.point_at(shares)]);
        let may_turn_over =
            footprint.is_none() && conversion.central_meridian.is_some() && conversion.target.period().is_none();
        // Off the round numbers along which zones are drawn.
        let probes = probe([0.453, 0.471]).zip(probe([0.561, 0.523])).filter(|_| may_turn_over).map(Into::into);
        Self { grid, windows, is_trusted: footprint.is_some(), middle: middle.map(centred), probes }
    }

    /// `None` if the polygons have no shape in the target system.
    pub fn convert(&self, conversion: &Conversion, polygons: &[Polygon]) -> Option<Reprojected> {
        let mut walk = Walk { plan: self, conversion, meets_horizon: false, sample: None };
        let polygons = match &self.windows {
            None => polygons.iter().map(|polygon| walk.polygon(polygon)).collect::<Option<_>>(),
            Some(windows) => {
                let pairs = polygons.iter().flat_map(|polygon| windows.iter().map(move |window| (polygon, *window)));
                let cut = pairs.flat_map(|(polygon, window)| pieces(polygon, window, conversion.source.period()));
                cut.map(|piece| walk.polygon(&piece)).collect()
            }
        };
        Some(Reprojected { polygons: polygons?, meets_horizon: walk.meets_horizon, sample: walk.sample })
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
        for (_, end) in sides(ring).filter(|(a, b)| a != b) {
            let end = self.vertex(end, longitude)?;
            self.follow(end, MAX_HALVINGS, &mut vertices)?;
        }
        // A ring around a pole ends a full turn from where it began.
        let is_closed = self
            .conversion
            .target
            .period()
            .is_none_or(|period| (vertices[vertices.len() - 1].target[0] - first.target[0]).abs() < period / 2.0);
        let shown = vertices.iter().position(|vertex| !vertex.is_hidden);
        self.sample = self.sample.or(shown.map(|at| vertices[at].source));
        match shown {
            None if !self.plan.middle.is_some_and(|middle| ring_contains(ring, middle)) => return Some(Ring::new()),
            Some(shown) if shown > 0 && is_closed => {
                vertices.rotate_left(shown);
                vertices.push(vertices[0]);
            }
            _ => {}
        }
        self.meets_horizon |= vertices.iter().any(|vertex| vertex.is_hidden);
        let points = without_spikes(vertices);
        let points = if is_closed { points } else { through_the_pole(points, self.conversion.target.full_turn()?) };
        (!self.is_inside_out(ring, &points)).then_some(points)
    }

    /// Whether a ring has come to enclose what it left out, as one around the far side of an azimuthal map does.
    fn is_inside_out(&self, source: &[Point], target: &[Point]) -> bool {
        let is_gained = |&[ours, theirs]: &[Point; 2]| ring_contains(target, theirs) && !ring_contains(source, ours);
        self.plan.probes.is_some_and(|probes| probes.iter().all(is_gained))
    }

    /// Converts a point. Where x repeats, it comes out near `reference`.
    fn vertex(&self, source: Point, reference: f64) -> Option<Vertex> {
        let [shown, target] =
            self.shown(source).map(|target| [source, target]).or_else(|| self.horizon_towards(source))?;
        // The rim of a world map is as good as on it.
        let is_hidden = shown != source && !are_near(shown, source, self.conversion.source);
        Some(self.beside(Vertex { source, target, is_hidden }, reference))
    }

    /// The vertex moved by full turns to near `reference`, or near its own longitude if both systems have those.
    fn beside(&self, mut vertex: Vertex, reference: f64) -> Vertex {
        let &Conversion { source, target, keeps_longitudes, .. } = self.conversion;
        let own = source.full_turn().zip(target.full_turn()).map(|(from, to)| vertex.source[0] / from * to);
        vertex.target[0] =
            near(vertex.target[0], own.filter(|_| keeps_longitudes).unwrap_or(reference), target.period());
        vertex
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

    /// The last point that is shown on the way from the middle of the grid to `hidden`, in both systems.
    fn horizon_towards(&self, mut hidden: Point) -> Option<[Point; 2]> {
        let mut source = self.plan.middle?;
        let mut target = self.shown(source)?;
        for _ in 0..HORIZON_HALVINGS {
            let middle = between(source, hidden);
            match self.shown(middle) {
                Some(shown) => (source, target) = (middle, shown),
                None => hidden = middle,
            }
        }
        Some([source, target])
    }

    /// Adds the vertices from the last one up to `to`. Each takes its turn around the globe from the one before.
    fn follow(&self, to: Vertex, halvings_left: usize, vertices: &mut Vec<Vertex>) -> Option<()> {
        let (&Conversion { source, target, .. }, from) = (self.conversion, *vertices.last()?);
        let middle = self.vertex(between(from.source, to.source), from.target[0])?;
        let to = self.beside(to, middle.target[0]);
        let deviation = self.plan.grid.distance_from_side(middle.target, [from.target, to.target]);
        let length = (from.source[0] - to.source[0]).hypot(from.source[1] - to.source[1]);
        let is_long = source.period().is_some_and(|turn| length > LONG_SIDE * turn);
        // Across a cut the middle lies on the chord too, but at one end.
        let chord = (from.target[0] - to.target[0]).hypot(from.target[1] - to.target[1]);
        let off_centre =
            between(from.target, to.target).iter().zip(middle.target).map(|(a, b)| (a - b).abs()).sum::<f64>();
        let is_straight =
            deviation <= TOLERANCE && (off_centre <= chord / 8.0 || are_near(from.target, to.target, target));
        if !is_long && (is_straight || self.is_far_off([from.target, middle.target, to.target])) {
            vertices.push(to);
        } else if halvings_left > 0 {
            self.follow(middle, halvings_left - 1, vertices)?;
            self.follow(to, halvings_left - 1, vertices)?;
        } else if chord <= self.plan.grid.pixel_side()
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
        if self.conversion.target.period().is_some() {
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

/// Closes a line that goes once around a pole: along the antimeridian, where zones are cut anyway, and through the pole.
fn through_the_pole(line: Ring, full_turn: f64) -> Ring {
    let (start, end) = (line[0], line[line.len() - 1]);
    let pole = (full_turn / 4.0).copysign(Bounds::of(line.iter().copied()).center()[1]);
    let turns = |x: f64| (x / full_turn + 0.5).floor();
    let crossing = |(at, side): (usize, &[Point])| {
        let ([a, b], x) = ([side[0], side[1]], (turns(side[0][0]).max(turns(side[1][0])) - 0.5) * full_turn);
        (turns(a[0]) != turns(b[0])).then(|| (at + 1, [x, a[1] + (x - a[0]) / (b[0] - a[0]) * (b[1] - a[1])]))
    };
    let crossings = line.windows(2).enumerate().filter_map(crossing);
    let (at, [x, y]) = crossings.max_by(|a, b| (a.1[1] * pole).total_cmp(&(b.1[1] * pole))).unwrap_or((1, start));
    let shift = full_turn.copysign(end[0] - start[0]);
    let rest = line[1..at].iter().map(|&[x, y]| [x + shift, y]);
    let around = [[x, y]].into_iter().chain(line[at..].iter().copied()).chain(rest);
    around.chain([[x + shift, y], [x + shift, pole], [x, pole]]).collect()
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

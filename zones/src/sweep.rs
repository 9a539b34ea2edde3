//! Finds the true boundary of a zone, however its rings wind, cross or overlap.
//!
//! A point is inside a polygon if it is inside an odd number of its rings, and inside the zone if it is inside any
//! polygon. The plane is cut into horizontal slabs at every vertex and crossing. Within a slab the sides keep their
//! order, so one walk across it tells which of them enter the zone, which leave it, and which lie inside.
//! Each decision is about a single slab, so rounding can misplace a sliver but never upsets the rest.

use crate::geometry::{Bounds, Polygon, sides, signed_area};
use crate::outline::{Edge, Line};

/// Crossings and overlaps narrower than this, in pixels, are repaired without a word.
const NOTICEABLE: f64 = 1e-6;
/// The visits to sides that a zone may take, and that each side adds. This bounds the time that a scribble takes.
const BASE_BUDGET: usize = 1 << 25;
const BUDGET_PER_SIDE: usize = 1 << 10;

/// What is wrong with a zone's polygons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    /// Rings cross, or polygons overlap.
    Invalid,
    /// The sweep ran out of budget, and the rings are taken to be valid.
    Unchecked,
}

/// The boundary of the polygons, and the first flaw found within `grid`.
pub(crate) fn boundary(polygons: &[Polygon], grid: Bounds) -> (Vec<Edge>, Option<Flaw>) {
    let mut waiting: Vec<Side> = Vec::new();
    for (polygon, rings) in polygons.iter().enumerate() {
        let lines = rings.iter().flat_map(|ring| sides(ring)).filter_map(|(a, b)| Line::between(a, b));
        let within_rows = lines.filter(|line| line.bottom[1] > grid.min[1] && line.top[1] < grid.max[1]);
        waiting.extend(within_rows.map(|line| Side::new(line, polygon, grid.min[1])));
    }
    waiting.sort_unstable_by(|a, b| b.since.total_cmp(&a.since));
    let mut sweep = Sweep {
        budget: BASE_BUDGET + BUDGET_PER_SIDE * waiting.len(),
        edges: Vec::with_capacity(waiting.len()),
        inside: vec![false; polygons.len()],
        active: Vec::new(),
        flaw: None,
        grid,
    };
    match sweep.run(waiting) {
        Some(()) => (sweep.edges, sweep.flaw),
        None => (by_winding(polygons), Some(Flaw::Unchecked)),
    }
}

/// The boundary of valid polygons, from the direction of each ring.
fn by_winding(polygons: &[Polygon]) -> Vec<Edge> {
    let mut edges = Vec::new();
    for (index, ring) in polygons.iter().flat_map(|rings| rings.iter().enumerate()) {
        let rising_enters = (signed_area(ring) < 0.0) == (index == 0);
        let edge = |(a, b)| Some(Edge { line: Line::between(a, b)?, enters: (a[1] < b[1]) == rising_enters });
        edges.extend(sides(ring).filter_map(edge));
    }
    edges
}

struct Side {
    line: Line,
    polygon: usize,
    /// Where it meets the top and the bottom of the current slab.
    x: [f64; 2],
    /// Whether it enters or leaves the zone; `None` if it lies inside.
    enters: Option<bool>,
    /// The y from which that has held.
    since: f64,
    /// Whether it kept clear of its neighbours in the last slab. Sides that coincide trade roles harmlessly.
    was_apart: bool,
}

impl Side {
    fn new(line: Line, polygon: usize, first_y: f64) -> Self {
        let since = line.top[1].max(first_y);
        Self { line, polygon, x: [line.x_at(since); 2], enters: None, since, was_apart: false }
    }

    /// Ends the current role at `y`.
    fn close(&mut self, y: f64, edges: &mut Vec<Edge>) {
        if let Some(enters) = self.enters {
            let [top, bottom] = [self.since, y].map(|y| [self.line.x_at(y), y]);
            edges.push(Edge { line: Line { top, bottom }, enters });
        }
        self.since = y;
    }
}

struct Sweep {
    /// The sides that cross the current slab.
    active: Vec<Side>,
    /// For each polygon, whether the walk across the slab is inside it.
    inside: Vec<bool>,
    edges: Vec<Edge>,
    flaw: Option<Flaw>,
    budget: usize,
    grid: Bounds,
}

impl Sweep {
    /// Takes the sides from the end of `waiting`. `None` if the budget runs out.
    fn run(&mut self, mut waiting: Vec<Side>) -> Option<()> {
        let mut top = self.grid.min[1];
        while top < self.grid.max[1] {
            while let Some(side) = waiting.pop_if(|side| side.since <= top) {
                self.active.push(side);
            }
            let next_start = waiting.last().map_or(self.grid.max[1], |side| side.since);
            let mut bottom = self.active.iter().map(|side| side.line.bottom[1]).fold(next_start, f64::min);
            loop {
                self.budget = self.budget.checked_sub(self.active.len())?;
                self.order(bottom);
                let Some(crossing) = self.first_crossing(top, bottom) else { break };
                bottom = crossing;
            }
            self.assign_roles(top, bottom);
            self.advance(bottom);
            top = bottom;
        }
        // A side that runs past the last row keeps its true end, so that its line keeps its bits.
        self.active.iter_mut().for_each(|side| side.close(side.line.bottom[1], &mut self.edges));
        Some(())
    }

    fn order(&mut self, bottom: f64) {
        self.active.iter_mut().for_each(|side| side.x[1] = side.line.x_at(bottom));
        // The stable sort takes linear time on what is nearly in order.
        self.active.sort_by(|a, b| (a.x[0] + a.x[1]).total_cmp(&(b.x[0] + b.x[1])));
    }

    /// The least y, strictly inside the slab, at which two neighbours cross.
    fn first_crossing(&mut self, top: f64, bottom: f64) -> Option<f64> {
        let mut first = bottom;
        for pair in self.active.windows(2) {
            let gaps = [0, 1].map(|end| pair[1].x[end] - pair[0].x[end]);
            let inversion = -gaps[0].min(gaps[1]);
            if inversion <= 0.0 || inversion <= 16.0 * f64::EPSILON * (pair[0].x[0].abs() + pair[0].x[1].abs()) {
                continue;
            }
            let y = top + (bottom - top) * gaps[0] / (gaps[0] - gaps[1]);
            if inversion > NOTICEABLE && (self.grid.min[0]..=self.grid.max[0]).contains(&pair[0].line.x_at(y)) {
                self.flaw.get_or_insert(Flaw::Invalid);
            }
            if top < y && y < first {
                first = y;
            }
        }
        (first < bottom).then_some(first)
    }

    fn assign_roles(&mut self, top: f64, bottom: f64) {
        let middle = |side: &Side| side.x[0].midpoint(side.x[1]).clamp(self.grid.min[0], self.grid.max[0]);
        let mut depth = 0usize;
        let mut previous_x = self.grid.min[0];
        let mut sides = self.active.iter_mut().peekable();
        while let Some(side) = sides.next() {
            let (x, next_x) = (middle(side), sides.peek().map_or(self.grid.max[0], |next| middle(next)));
            let overlaps = depth > 1 && (x - previous_x).min(bottom - top) > NOTICEABLE;
            let is_apart = (x - previous_x).min(next_x - x) > NOTICEABLE;
            previous_x = x;

            let was_inside = depth > 0;
            self.inside[side.polygon] ^= true;
            depth = if self.inside[side.polygon] { depth + 1 } else { depth - 1 };
            let enters = (was_inside != (depth > 0)).then_some(depth > 0);
            // Sides that cross on the border of two slabs show only by a change of role.
            if overlaps || (enters != side.enters && is_apart && side.was_apart) {
                self.flaw.get_or_insert(Flaw::Invalid);
            }
            side.was_apart = is_apart;
            if enters != side.enters {
                side.close(top, &mut self.edges);
                side.enters = enters;
            }
        }
    }

    fn advance(&mut self, y: f64) {
        self.active.retain_mut(|side| {
            side.x[0] = side.x[1];
            let goes_on = side.line.bottom[1] > y;
            if !goes_on {
                side.close(y, &mut self.edges);
            }
            goes_on
        });
    }
}

//! The inverse of a projection, interpolated between points that PROJ has converted. Where that fails, as near the rim
//! of a world map, PROJ converts each point.

use super::projection::{Point, Projection};
use crate::{Crs, Grid};

/// The metres between nodes. Cubic interpolation is then good to millimetres.
const SPACING: f64 = 50e3;
/// Converted points are not exact, so nodes are no closer than this even on a small raster.
const LEAST_SPACING: f64 = 1e3;
const MOST_NODES: usize = 256;
/// The most points of each side of a raster at which a sliver of the globe is looked for.
const MOST_BORDER_POINTS: usize = 4096;
/// The outer nodes lie this share of a cell inside the raster, which may end where the map does. It is no round
/// number, so that no node meets a pole or the antimeridian.
const INSET: f64 = 0.0137;
/// The share of the spacing by which interpolation may miss the middle of a cell.
const TOLERANCE: f64 = 1e-6;

#[derive(Debug)]
pub(super) struct Lattice {
    projection: Projection,
    /// Across and down.
    axes: [Axis; 2],
    /// Row by row.
    nodes: Vec<Point>,
    /// Whether interpolation holds in each cell between them, row by row.
    is_smooth: Vec<bool>,
}

/// Evenly spaced pixel positions.
#[derive(Clone, Copy, Debug)]
struct Axis {
    first: f64,
    step: f64,
    len: usize,
}

impl Axis {
    /// Over so many pixels of about so many metres.
    fn over(pixels: usize, metres: f64) -> Self {
        let len = ((pixels as f64 * metres / SPACING).ceil() as usize).clamp(4, MOST_NODES);
        let span = (pixels as f64).max(len as f64 * LEAST_SPACING / metres);
        let step = span / ((len - 1) as f64 + 3.0 * INSET);
        Self { first: (pixels as f64 - span) / 2.0 + INSET * step, step, len }
    }

    fn nodes(self) -> impl Iterator<Item = f64> + Clone {
        (0..self.len).map(move |index| self.first + index as f64 * self.step)
    }

    fn middles(self) -> impl Iterator<Item = f64> + Clone {
        self.nodes().skip(1).map(move |node| node - 0.5 * self.step)
    }

    /// The cell that holds a position, or is nearest to it.
    fn cell(self, position: f64) -> usize {
        (((position - self.first) / self.step) as usize).min(self.len - 2)
    }

    /// The first of the four nodes around a position, with their weights in Lagrange's cubic and in its derivative.
    fn weights(self, position: f64) -> (usize, [f64; 4], [f64; 4]) {
        let place = (position - self.first) / self.step;
        let first = ((place - 1.0) as usize).min(self.len - 4);
        let [a, b, c, d] = [0.0, 1.0, 2.0, 3.0].map(|node| place - first as f64 - node);
        let terms = [([b, c, d], -1.0 / 6.0), ([a, c, d], 0.5), ([a, b, d], -0.5), ([a, b, c], 1.0 / 6.0)];
        let slopes = terms.map(|([p, q, r], factor)| (p * q + p * r + q * r) * factor / self.step);
        (first, terms.map(|([p, q, r], factor)| p * q * r * factor), slopes)
    }
}

impl Lattice {
    /// Over a grid whose coordinates are in units of about so many metres.
    pub fn new(grid: &Grid, crs: &Crs, metres: f64) -> Result<Self, String> {
        let projection = Projection::new(grid.placement(), crs, metres)?;
        let axes @ [across, down] =
            [Axis::over(grid.width, projection.pixel[0]), Axis::over(grid.height, projection.pixel[1])];
        let tolerance = TOLERANCE * (across.step * projection.pixel[0]).max(down.step * projection.pixel[1]);
        let mut lattice = Self { projection, axes, nodes: Vec::new(), is_smooth: Vec::new() };
        lattice.nodes = lattice.positions().map(|position| lattice.projection.point(position)).collect();
        let is_off = |point: &Point| point[0].is_nan();
        if lattice.nodes.iter().all(is_off) && border(grid).all(|at| is_off(&lattice.projection.point(at))) {
            return Err("no part of it has one".to_owned());
        }
        // A node off the globe is NaN, and so fails all the cells that use it.
        let is_met = |middle| {
            let (found, wanted) = (lattice.interpolated(middle), lattice.projection.point(middle));
            (0..3).all(|axis| (found[axis] - wanted[axis]).abs() <= tolerance)
        };
        let middles = down.middles().flat_map(|row| across.middles().map(move |column| [column, row]));
        lattice.is_smooth = middles.map(is_met).collect();
        Ok(lattice)
    }

    /// The pixel positions of the nodes.
    pub fn positions(&self) -> impl Iterator<Item = [f64; 2]> {
        self.axes[1].nodes().flat_map(|row| self.axes[0].nodes().map(move |column| [column, row]))
    }

    /// That of a pixel position.
    pub fn point(&self, position: [f64; 2]) -> Point {
        if self.is_smooth_at(position) { self.interpolated(position) } else { self.projection.point(position) }
    }

    /// How that point moves with the column, and with the row.
    pub fn tangents(&self, position @ [column, row]: [f64; 2]) -> [Point; 2] {
        if !self.is_smooth_at(position) {
            return self.projection.tangents(position);
        }
        let (left, across, across_slopes) = self.axes[0].weights(column);
        let (top, down, down_slopes) = self.axes[1].weights(row);
        [self.blend([left, top], across_slopes, down), self.blend([left, top], across, down_slopes)]
    }

    fn is_smooth_at(&self, [column, row]: [f64; 2]) -> bool {
        let [across, down] = self.axes;
        self.is_smooth[down.cell(row) * (across.len - 1) + across.cell(column)]
    }

    fn interpolated(&self, [column, row]: [f64; 2]) -> Point {
        let ((left, across, _), (top, down, _)) = (self.axes[0].weights(column), self.axes[1].weights(row));
        self.blend([left, top], across, down)
    }

    fn blend(&self, [left, top]: [usize; 2], across: [f64; 4], down: [f64; 4]) -> Point {
        let mut sum = [0.0; 3];
        for (row, down) in self.nodes[top * self.axes[0].len..].chunks(self.axes[0].len).zip(down) {
            for (node, across) in row[left..].iter().zip(across) {
                sum = std::array::from_fn(|axis| sum[axis] + across * down * node[axis]);
            }
        }
        sum
    }
}

/// The centres of pixels along the four sides.
fn border(grid: &Grid) -> impl Iterator<Item = [f64; 2]> {
    let centres = |len: usize| (0..len).step_by(len.div_ceil(MOST_BORDER_POINTS)).map(|index| index as f64 + 0.5);
    let (right, bottom) = (grid.width as f64 - 0.5, grid.height as f64 - 0.5);
    let level = centres(grid.width).flat_map(move |column| [[column, 0.5], [column, bottom]]);
    level.chain(centres(grid.height).flat_map(move |row| [[0.5, row], [right, row]]))
}

//! The inverse of a projection, interpolated between points that PROJ has converted. Points are kept in three
//! dimensions, where neither a pole nor the antimeridian is special.

use super::ellipsoid::Ellipsoid;
use crate::{Crs, Grid};

/// The metres between nodes. Cubic interpolation is then good to millimetres.
const SPACING: f64 = 50e3;
/// Converted points are rounded, so nodes are no closer than this even on a small raster.
const LEAST_SPACING: f64 = 1e3;
const MOST_NODES: usize = 128;
/// The outer nodes lie this share of a cell inside the raster, which may end where the map does. It is no round
/// number, so that no node meets a pole or the antimeridian.
const INSET: f64 = 0.0137;
/// The share of the spacing by which interpolation may miss the middle of a cell.
const TOLERANCE: f64 = 5e-5;

type Point = [f64; 3];

#[derive(Debug)]
pub(super) struct Lattice {
    /// Across and down.
    axes: [Axis; 2],
    /// Row by row.
    nodes: Vec<Point>,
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
        let transform = grid.placement();
        let [_, a, b, _, c, d] = transform.to_gdal();
        let [across, down] =
            [Axis::over(grid.width, a.hypot(c) * metres), Axis::over(grid.height, b.hypot(d) * metres)];
        let nodes = down.nodes().flat_map(|row| across.nodes().map(move |column| [column, row]));
        let middles = down.middles().flat_map(|row| across.middles().map(move |column| [column, row]));
        let on_map = nodes.chain(middles.clone()).map(|[column, row]| transform.apply(column, row));
        let on_globe = |degrees: [f64; 2]| {
            let [(east, front), (north, out)] = degrees.map(|angle| angle.to_radians().sin_cos());
            Ellipsoid::WGS84.point_facing([out * front, out * east, north])
        };
        let mut nodes: Vec<_> = to_lon_lat(crs, on_map)?.into_iter().map(on_globe).collect();
        let checks = nodes.split_off(across.len * down.len);
        let lattice = Self { axes: [across, down], nodes };
        let tolerance = TOLERANCE * metres * (across.step * a.hypot(c)).max(down.step * b.hypot(d));
        let is_met = |(middle, check): ([f64; 2], Point)| {
            let point = lattice.point(middle);
            (0..3).all(|axis| (point[axis] - check[axis]).abs() <= tolerance)
        };
        if middles.zip(checks).all(is_met) { Ok(lattice) } else { Err("its map is torn within the raster".to_owned()) }
    }

    /// The pixel positions of the nodes.
    pub fn positions(&self) -> impl Iterator<Item = [f64; 2]> {
        self.axes[1].nodes().flat_map(|row| self.axes[0].nodes().map(move |column| [column, row]))
    }

    /// The metres from the Earth's centre of a pixel position.
    pub fn point(&self, [column, row]: [f64; 2]) -> Point {
        let ((left, across, _), (top, down, _)) = (self.axes[0].weights(column), self.axes[1].weights(row));
        self.blend([left, top], across, down)
    }

    /// How that point moves with the column, and with the row.
    pub fn tangents(&self, [column, row]: [f64; 2]) -> [Point; 2] {
        let (left, across, across_slopes) = self.axes[0].weights(column);
        let (top, down, down_slopes) = self.axes[1].weights(row);
        [self.blend([left, top], across_slopes, down), self.blend([left, top], across, down_slopes)]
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

/// Degrees on WGS 84. The zones crate converts only polygons, so each point is the first corner of a tiny one.
#[cfg(feature = "zones")]
fn to_lon_lat(crs: &Crs, points: impl Iterator<Item = [f64; 2]>) -> Result<Vec<[f64; 2]>, String> {
    use treefold_zones::{Error, Layer, PixelGrid};
    const SIDE: f64 = 0.01;
    let feature = |[x, y]: [f64; 2]| {
        let ring = [[x, y], [x + SIDE, y], [x, y + SIDE], [x, y]];
        format!(r#"{{"type":"Feature","properties":{{}},"geometry":{{"type":"Polygon","coordinates":[{ring:?}]}}}}"#)
    };
    let features = points.map(feature).collect::<Vec<_>>().join(",");
    let layer = Layer::from_geojson(&format!(r#"{{"type":"FeatureCollection","features":[{features}]}}"#));
    let grid = PixelGrid::new(1, 1, [0.0, 1.0, 0.0, 0.0, 0.0, -1.0]).with_crs(crs.interpreted());
    let off_the_globe = || "a part of it has no place on the globe".to_owned();
    match layer.and_then(|layer| layer.with_crs(crs.interpreted()).to_lon_lat(&grid)) {
        Ok(features) => {
            let corners = features.iter().map(|polygons| polygons.first()?.first()?.first().copied());
            corners.collect::<Option<_>>().ok_or_else(off_the_globe)
        }
        Err(Error::NotLonLat { reason, .. }) if !reason.contains("feature ") => Err(reason),
        Err(_) if cfg!(feature = "proj") => Err(off_the_globe()),
        Err(_) => Err(NEEDS_PROJ.to_owned()),
    }
}

#[cfg(not(feature = "zones"))]
fn to_lon_lat(_: &Crs, _: impl Iterator<Item = [f64; 2]>) -> Result<Vec<[f64; 2]>, String> {
    Err(NEEDS_PROJ.to_owned())
}

const NEEDS_PROJ: &str = "this build lacks the proj feature";

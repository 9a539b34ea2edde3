use crate::Crs;
use crate::geometry::{Bounds, Point};

/// Pixel positions are held within this, so that products of two stay finite.
const FARTHEST: f64 = 1e100;

/// The pixels of a raster and their place on the map.
#[derive(Clone, Debug)]
pub struct PixelGrid {
    pub(super) size: [usize; 2],
    pub(super) transform: [f64; 6],
    pub(super) crs: Option<Crs>,
}

impl PixelGrid {
    /// A grid with GDAL's `transform` t: x = t₀ + column·t₁ + row·t₂ and y = t₃ + column·t₄ + row·t₅, where
    /// position (0, 0) is the outer corner of the first pixel.
    pub fn new(width: usize, height: usize, transform: [f64; 6]) -> Self {
        Self { size: [width, height], transform, crs: None }
    }

    /// Names the system of the map coordinates. Without one, zones are taken to be in the grid's coordinates.
    pub fn with_crs(mut self, crs: Crs) -> Self {
        self.crs = Some(crs);
        self
    }

    /// The globe in pixels of so many degrees.
    pub(super) fn of_globe(degrees: f64, full_turn: f64) -> Self {
        let (columns, pixel) = ((360.0 / degrees) as usize, degrees / 360.0 * full_turn);
        Self::new(columns, columns / 2, [-full_turn / 2.0, pixel, 0.0, full_turn / 4.0, 0.0, -pixel])
    }

    pub(super) fn is_degenerate(&self) -> bool {
        !self.pixel_area().is_normal() || !self.transform.iter().all(|term| term.is_finite())
    }

    fn pixel_area(&self) -> f64 {
        let t = &self.transform;
        t[1] * t[5] - t[2] * t[4]
    }

    /// The side of a square of a pixel's area.
    pub(super) fn pixel_side(&self) -> f64 {
        self.pixel_area().abs().sqrt()
    }

    /// The grid in pixel positions.
    pub(super) fn extent(&self) -> Bounds {
        Bounds { min: [0.0; 2], max: self.size.map(|len| len as f64) }
    }

    /// The map coordinates of the point that lies these shares of the way across and down.
    pub(super) fn point_at(&self, [across, down]: [f64; 2]) -> Point {
        let (t, column, row) = (&self.transform, across * self.size[0] as f64, down * self.size[1] as f64);
        [t[0] + column * t[1] + row * t[2], t[3] + column * t[4] + row * t[5]]
    }

    /// The grid in map coordinates.
    pub(super) fn map_bounds(&self) -> Bounds {
        Bounds::of([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(|corner| self.point_at(corner)))
    }

    /// A step on the map as a step in pixels.
    fn in_pixels(&self, [dx, dy]: Point) -> Point {
        let t = &self.transform;
        if t[2] == 0.0 && t[4] == 0.0 {
            return [dx / t[1], dy / t[5]];
        }
        [(dx * t[5] - dy * t[2]) / self.pixel_area(), (dy * t[1] - dx * t[4]) / self.pixel_area()]
    }

    /// How many pixels `point` lies from the straight line between two others.
    pub(super) fn distance_from_side(&self, point: Point, [a, b]: [Point; 2]) -> f64 {
        let ([x, y], [dx, dy]) = [point, b].map(|to| self.in_pixels([to[0] - a[0], to[1] - a[1]])).into();
        let along = ((x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        (x - along * dx).hypot(y - along * dy)
    }

    /// The pixel position of a point of the map.
    ///
    /// What misses a pixel's border or centre by no more than the rounding of its coordinates is put on it. Else a
    /// box drawn along a grid of 0.1 would take slivers of the pixels around it, and with them their extremes.
    pub(super) fn locate(&self, [x, y]: Point) -> Point {
        let (x0, y0) = (self.transform[0], self.transform[3]);
        let position = self.in_pixels([x - x0, y - y0]);
        let rounding = |value: f64, origin: f64| 2.0 * f64::EPSILON * (value.abs() + origin.abs());
        let (of_x, of_y) = (self.in_pixels([rounding(x, x0), 0.0]), self.in_pixels([0.0, rounding(y, y0)]));
        [0, 1].map(|axis| {
            let nearest = (2.0 * position[axis]).round() / 2.0;
            let is_on_it = (position[axis] - nearest).abs() <= of_x[axis].abs() + of_y[axis].abs();
            let position = if is_on_it { nearest } else { position[axis] };
            if position.is_nan() { FARTHEST } else { position.clamp(-FARTHEST, FARTHEST) }
        })
    }
}

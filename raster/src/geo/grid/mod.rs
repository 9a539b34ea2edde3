#[cfg(feature = "threads")]
mod alignment;
mod control;

use std::fmt;
use std::sync::Arc;

#[cfg(feature = "threads")]
pub(crate) use self::alignment::ALIGNMENT_TOLERANCE;
pub(crate) use self::control::{ControlPoint, Rpc};
use crate::{Crs, Window};

/// The affine map from pixel positions to map coordinates. Position (0, 0) is the outer corner of the first pixel.
///
/// ```
/// let transform = treefold_raster::Transform::from_gdal([500.0, 10.0, 0.0, 900.0, 0.0, -10.0]);
/// assert_eq!(transform.apply(0.5, 0.5), [505.0, 895.0]);
/// assert_eq!(transform.locate(520.0, 890.0), [2.0, 1.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform([f64; 6]);

impl Transform {
    /// From GDAL's coefficients `t`: x = t₀ + column·t₁ + row·t₂ and y = t₃ + column·t₄ + row·t₅.
    pub fn from_gdal(coefficients: [f64; 6]) -> Self {
        Self(coefficients)
    }

    /// The coefficients in GDAL's order.
    pub fn to_gdal(self) -> [f64; 6] {
        self.0
    }

    /// The map coordinates of a pixel position.
    pub fn apply(&self, column: f64, row: f64) -> [f64; 2] {
        let t = &self.0;
        [t[0] + column * t[1] + row * t[2], t[3] + column * t[4] + row * t[5]]
    }

    /// The pixel position of map coordinates. It is not finite if pixels have no area.
    pub fn locate(&self, x: f64, y: f64) -> [f64; 2] {
        let t = &self.0;
        let (dx, dy) = (x - t[0], y - t[3]);
        if !self.is_rotated() {
            return [dx / t[1], dy / t[5]];
        }
        let area = t[1] * t[5] - t[2] * t[4];
        [(dx * t[5] - dy * t[2]) / area, (dy * t[1] - dx * t[4]) / area]
    }

    pub(crate) fn is_rotated(&self) -> bool {
        self.0[2] != 0.0 || self.0[4] != 0.0
    }

    /// The same grid with its origin at another pixel position.
    pub(crate) fn moved_to(mut self, column: f64, row: f64) -> Self {
        [self.0[0], self.0[3]] = self.apply(column, row);
        self
    }
}

/// The size of a raster and its place on the map.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) transform: Option<Transform>,
    pub(crate) crs: Option<Crs>,
    /// Empty where there is a transform.
    pub(crate) control_points: Arc<[ControlPoint]>,
    pub(crate) rpc: Option<Rpc>,
}

impl Grid {
    /// A grid with no place on the map.
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, height, transform: None, crs: None, control_points: Arc::default(), rpc: None }
    }

    /// The grid in another place on the map. The transform replaces any ground control points.
    pub fn with_transform(self, transform: Transform) -> Self {
        Self { transform: Some(transform), control_points: Arc::default(), ..self }
    }

    /// The grid with another coordinate reference system assigned.
    pub fn with_crs(self, crs: Crs) -> Self {
        Self { crs: Some(crs), ..self }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The place of the pixels, unless the raster has none, or only ground control points or RPCs. `PixelIsPoint` is
    /// already accounted for.
    pub fn transform(&self) -> Option<Transform> {
        self.transform
    }

    /// The coordinate reference system, if the raster names one.
    pub fn crs(&self) -> Option<&Crs> {
        self.crs.as_ref()
    }

    /// The window of all pixels.
    pub fn extent(&self) -> Window {
        Window { x: 0, y: 0, width: self.width, height: self.height }
    }

    /// What places the raster, where that is not a transform: "ground control points" or "RPCs".
    pub fn unwarped(&self) -> Option<&'static str> {
        match self.transform {
            None if !self.control_points.is_empty() => Some("ground control points"),
            None if self.rpc.is_some() => Some("RPCs"),
            _ => None,
        }
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {} pixels", self.width, self.height)?;
        match self.transform {
            Some(transform) if transform.is_rotated() => write!(f, " with transform {:?}", transform.0)?,
            Some(Transform([x, dx, _, y, _, dy])) => write!(f, " of {dx} x {dy} from ({x}, {y})")?,
            None => match self.unwarped() {
                Some(means) => write!(f, ", placed by {means}")?,
                None => write!(f, ", not georeferenced")?,
            },
        }
        match &self.crs {
            Some(crs) => write!(f, ", {crs}"),
            None => write!(f, ", no CRS"),
        }
    }
}

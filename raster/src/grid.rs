mod control;

use std::fmt;
use std::sync::Arc;

pub(crate) use self::control::{ControlPoint, Rpc};
use crate::{Crs, Error, Window};

/// How far, in pixels, the corners of two grids may differ for them to count as aligned.
const ALIGNMENT_TOLERANCE: f64 = 1e-3;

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
    /// Map coordinates equal pixel positions. It stands in for a raster that has no georeferencing.
    const IDENTITY: Self = Self([0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);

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

    pub(crate) fn placement(&self) -> Transform {
        self.transform.unwrap_or(Transform::IDENTITY)
    }

    /// What places the raster, where that is not a transform.
    fn unwarped(&self) -> Option<&'static str> {
        match self.transform {
            None if !self.control_points.is_empty() => Some("ground control points"),
            None if self.rpc.is_some() => Some("RPCs"),
            _ => None,
        }
    }

    /// Refuses the grid of the raster `name` if it has a place that [`Self::placement`] cannot express, so that map
    /// coordinates would be read as pixel positions.
    pub(crate) fn require_affine(&self, name: &str) -> Result<(), Error> {
        let Some(means) = self.unwarped() else { return Ok(()) };
        Err(Error::Invalid(format!(
            "{name}: only {means} place it, so map coordinates cannot be found on it; warp it first, as with gdalwarp"
        )))
    }

    pub(crate) fn crop(&self, window: Window) -> Self {
        let (column, row) = (window.x as f64, window.y as f64);
        Self {
            width: window.width,
            height: window.height,
            transform: self.transform.map(|transform| transform.moved_to(column, row)),
            crs: self.crs.clone(),
            control_points: self.control_points.iter().map(|point| point.moved_to(column, row)).collect(),
            rpc: self.rpc.as_ref().map(|rpc| rpc.moved_to(column, row)),
        }
    }

    /// What keeps the grids apart, whatever their transforms are.
    fn placed_alike(&self, other: &Self) -> Result<(), &'static str> {
        // GDAL gives the identity for a raster that has no place.
        let is_placed = |grid: &Self| grid.unwarped().is_some() || grid.placement() != Transform::IDENTITY;
        if self.transform.is_some() != other.transform.is_some() && is_placed(self) != is_placed(other) {
            return Err("only one is georeferenced");
        }
        if self.unwarped() != other.unwarped() {
            return Err("they are not georeferenced in the same way");
        }
        let (ours, theirs) = (&self.control_points, &other.control_points);
        if ours.len() != theirs.len() || !ours.iter().zip(&**theirs).all(|(ours, theirs)| ours.agrees_with(theirs)) {
            return Err("their ground control points differ");
        }
        match (&self.rpc, &other.rpc) {
            (Some(ours), Some(theirs)) if self.transform.is_none() && !ours.agrees_with(theirs) => {
                Err("their RPCs differ")
            }
            _ => Ok(()),
        }
    }

    /// How many pixels of `fine`, across and down, make one of ours; or what keeps the grids apart.
    pub(crate) fn factors_over(&self, fine: &Self) -> Result<[usize; 2], &'static str> {
        match (&self.crs, &fine.crs) {
            (None, None) => {}
            (Some(ours), Some(theirs)) if ours.same_as(theirs) => {}
            _ => return Err("their coordinate reference systems differ"),
        }
        self.placed_alike(fine)?;
        let place = |column: usize, row: usize| {
            let [x, y] = self.placement().apply(column as f64, row as f64);
            fine.placement().locate(x, y)
        };
        let near = |a: f64, b: f64| (a - b).abs() <= ALIGNMENT_TOLERANCE;
        let (origin, right, bottom) = (place(0, 0), place(self.width, 0), place(0, self.height));
        let (across, down) =
            ([right[0] - origin[0], right[1] - origin[1]], [bottom[0] - origin[0], bottom[1] - origin[1]]);
        let (width, height) = (self.width as f64, self.height as f64);
        let factors = [(across[0] / width).round(), (down[1] / height).round()];

        if !(near(across[1], 0.0) && near(down[0], 0.0)) || across[0] < 0.0 || down[1] < 0.0 {
            return Err("their orientations differ");
        }
        if factors.contains(&0.0) || !(near(across[0], factors[0] * width) && near(down[1], factors[1] * height)) {
            return Err("one pixel size is not a whole multiple of the other");
        }
        if !(near(origin[0], 0.0) && near(origin[1], 0.0)) {
            return Err("their origins differ");
        }
        let factors = factors.map(|factor| factor as usize);
        if [fine.width.div_ceil(factors[0]), fine.height.div_ceil(factors[1])] != [self.width, self.height] {
            return Err("their extents differ");
        }
        Ok(factors)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_points_follow_a_crop() {
        let point = |pixel| ControlPoint { pixel, place: [5.0, 6.0, 7.0] };
        let grid = Grid { control_points: [point([1.0, 9.0])].into(), ..Grid::new(10, 10) };
        assert_eq!(*grid.crop(Window { x: 2, y: 3, width: 4, height: 4 }).control_points, [point([-1.0, 6.0])]);
    }
}

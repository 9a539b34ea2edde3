//! Cropping grids and laying them over each other, as jobs do.

use std::sync::Arc;

use super::{ControlPoint, Grid, Rpc, Transform};
use crate::{Error, Window};

/// How far, in pixels, the corners of two grids may differ for them to count as aligned.
pub(crate) const ALIGNMENT_TOLERANCE: f64 = 1e-3;
/// Text formats round coordinates to about this share of their size.
const ROUNDING: f64 = 1e-11;

const NO_MULTIPLE: &str = "one pixel size is not a whole multiple of the other";
/// More pixels than any grid has to a side.
const FAR: f64 = (1u64 << 32) as f64;

fn near(a: f64, b: f64) -> bool {
    (a - b).abs() <= ALIGNMENT_TOLERANCE
}

impl Transform {
    /// Map coordinates equal pixel positions. It stands in for a raster that has no georeferencing.
    const IDENTITY: Self = Self([0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
}

impl Grid {
    pub(crate) fn placement(&self) -> Transform {
        self.transform.unwrap_or(Transform::IDENTITY)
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
        let (factors, origin) = self.laid_over(fine)?;
        if !(near(origin[0], 0.0) && near(origin[1], 0.0)) {
            return Err("their origins differ");
        }
        if [fine.width.div_ceil(factors[0]), fine.height.div_ceil(factors[1])] != [self.width, self.height] {
            return Err("their extents differ");
        }
        Ok(factors)
    }

    /// The column and row of `other`, within it or not, that is our first pixel; or why none is.
    pub(crate) fn corner_on(&self, other: &Self) -> Result<[i64; 2], &'static str> {
        if self.transform.is_none() || other.transform.is_none() {
            return Err("a tile needs a transform for its place");
        }
        match self
            .laid_over(other)
            .map_err(|cause| if cause == NO_MULTIPLE { "their pixel sizes differ" } else { cause })?
        {
            ([1, 1], origin) if origin.iter().all(|at| near(*at, at.round())) => {
                Ok(origin.map(|at| at.round().clamp(-FAR, FAR) as i64))
            }
            ([1, 1], _) => Err("they are not a whole number of pixels apart"),
            _ => Err("their pixel sizes differ"),
        }
    }

    /// As [`Self::factors_over`], wherever we start: with the pixel position of that on `fine`.
    fn laid_over(&self, fine: &Self) -> Result<([usize; 2], [f64; 2]), &'static str> {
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
        let (origin, right, bottom) = (place(0, 0), place(self.width, 0), place(0, self.height));
        let (across, down) =
            ([right[0] - origin[0], right[1] - origin[1]], [bottom[0] - origin[0], bottom[1] - origin[1]]);
        let (width, height) = (self.width as f64, self.height as f64);
        let factors = [(across[0] / width).round(), (down[1] / height).round()];

        if !(near(across[1], 0.0) && near(down[0], 0.0)) || across[0] < 0.0 || down[1] < 0.0 {
            return Err("their orientations differ");
        }
        if factors.contains(&0.0) || !(near(across[0], factors[0] * width) && near(down[1], factors[1] * height)) {
            return Err(NO_MULTIPLE);
        }
        Ok((factors.map(|factor| factor as usize), origin))
    }
}

impl ControlPoint {
    fn agrees_with(&self, other: &Self) -> bool {
        self.pixel.iter().zip(other.pixel).all(|(ours, theirs)| (ours - theirs).abs() <= ALIGNMENT_TOLERANCE)
            && agree(&self.place, &other.place)
    }
}

impl Rpc {
    /// The first two numbers are estimates of the error, and the next two the offsets of rows and columns.
    const ROW_OFFSET: usize = 2;

    pub fn numbers(&self) -> &[f64] {
        &*self.0
    }

    fn moved_to(&self, column: f64, row: f64) -> Self {
        let mut numbers = *self.0;
        numbers[Self::ROW_OFFSET] -= row;
        numbers[Self::ROW_OFFSET + 1] -= column;
        Self(Arc::new(numbers))
    }

    fn agrees_with(&self, other: &Self) -> bool {
        agree(&self.0[Self::ROW_OFFSET..], &other.0[Self::ROW_OFFSET..])
    }
}

fn agree(ours: &[f64], theirs: &[f64]) -> bool {
    ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= ROUNDING * ours.abs())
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

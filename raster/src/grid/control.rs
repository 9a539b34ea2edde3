//! What places a raster that has not been warped onto a map: ground control points, or a model of the sensor.

use std::sync::Arc;

use super::ALIGNMENT_TOLERANCE;

/// Text formats round coordinates to about this share of their size.
const ROUNDING: f64 = 1e-11;

/// A pixel position, and its x, y and height in the coordinate system of the grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ControlPoint {
    pub pixel: [f64; 2],
    pub place: [f64; 3],
}

/// Rational polynomial coefficients, in the order of their TIFF tag.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rpc(Arc<[f64; 92]>);

impl ControlPoint {
    /// The same place, on a grid whose origin is at another pixel position.
    pub fn moved_to(self, column: f64, row: f64) -> Self {
        Self { pixel: [self.pixel[0] - column, self.pixel[1] - row], ..self }
    }

    pub fn is_finite(&self) -> bool {
        self.pixel.iter().chain(&self.place).all(|value| value.is_finite())
    }

    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        self.pixel.iter().zip(other.pixel).all(|(ours, theirs)| (ours - theirs).abs() <= ALIGNMENT_TOLERANCE)
            && agree(&self.place, &other.place)
    }
}

impl Rpc {
    /// The first two numbers are estimates of the error, and the next two the offsets of rows and columns.
    const ROW_OFFSET: usize = 2;

    /// `None` unless there are 92 finite numbers.
    pub fn new(numbers: &[f64]) -> Option<Self> {
        let numbers: [f64; 92] = numbers.try_into().ok()?;
        numbers.iter().all(|number| number.is_finite()).then(|| Self(Arc::new(numbers)))
    }

    pub fn numbers(&self) -> &[f64] {
        &*self.0
    }

    pub(super) fn moved_to(&self, column: f64, row: f64) -> Self {
        let mut numbers = *self.0;
        numbers[Self::ROW_OFFSET] -= row;
        numbers[Self::ROW_OFFSET + 1] -= column;
        Self(Arc::new(numbers))
    }

    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        agree(&self.0[Self::ROW_OFFSET..], &other.0[Self::ROW_OFFSET..])
    }
}

fn agree(ours: &[f64], theirs: &[f64]) -> bool {
    ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= ROUNDING * ours.abs())
}

//! What places a raster that has not been warped onto a map: ground control points, or a model of the sensor.

use std::sync::Arc;

/// A pixel position, and its x, y and height in the coordinate system of the grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ControlPoint {
    pub pixel: [f64; 2],
    pub place: [f64; 3],
}

/// Rational polynomial coefficients, in the order of their TIFF tag.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rpc(pub(super) Arc<[f64; 92]>);

impl ControlPoint {
    /// The same place, on a grid whose origin is at another pixel position.
    pub fn moved_to(self, column: f64, row: f64) -> Self {
        Self { pixel: [self.pixel[0] - column, self.pixel[1] - row], ..self }
    }

    pub fn is_finite(&self) -> bool {
        self.pixel.iter().chain(&self.place).all(|value| value.is_finite())
    }
}

impl Rpc {
    /// `None` unless there are 92 finite numbers.
    pub fn new(numbers: &[f64]) -> Option<Self> {
        let numbers: [f64; 92] = numbers.try_into().ok()?;
        numbers.iter().all(|number| number.is_finite()).then(|| Self(Arc::new(numbers)))
    }
}

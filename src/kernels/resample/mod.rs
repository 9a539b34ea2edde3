//! Resampling: arrays resized, and read at given coordinates.
//!
//! A result stands for a *cell* of the source. The methods that weigh take a sum over its *taps*, the elements that their
//! [`Stencil`](stencil::Stencil) reaches. The two that pick only find positions, and leave the rest to gathers.

mod real;
mod resize;
mod sample;
mod stencil;

pub use resize::Resize;
pub use sample::Sampling;

use super::filter::real_type;
use crate::names::names;
use crate::{Context, DType, DynArray, Edge, Error, Result, Scalar};

/// How a value is made from the elements around a point.
///
/// `Nearest` and `Mode` keep the array's type. So do the others for floats; they give `f32` for integers of up to 16 bits
/// and `f64` for wider ones. A `Sum` of 16-bit floats is `f32`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Resampling {
    /// The element under the point, and the later of two that are equally near.
    Nearest,
    /// Linear along each axis.
    Bilinear,
    /// Keys' cubic convolution with a = -0.5, which is the Catmull-Rom spline.
    Cubic,
    /// Lanczos' window with three lobes.
    Lanczos,
    /// The mean of the elements that a cell overlaps, weighted by area.
    Average,
    /// The least of the most frequent values among the elements whose centres lie in a cell. NaNs are skipped.
    Mode,
    /// Each element is shared among cells by area, which conserves totals.
    Sum,
}

names!(Resampling, Argument, "resampling method" {
    Nearest = "nearest",
    Bilinear = "bilinear",
    Cubic = "cubic",
    Lanczos = "lanczos",
    Average = "average",
    Mode = "mode",
    Sum = "sum",
});

/// What lies beyond the ends of the axes.
#[derive(Debug, Clone, Copy)]
struct Outside {
    /// `None` if nothing there has a value.
    edge: Option<Edge>,
    fill: Scalar,
}

impl Outside {
    const MISSING: Outside = Outside { edge: None, fill: Scalar::Int(0) };
}

fn result_type(method: Resampling, dtype: DType) -> DType {
    if method.picks() || (dtype.is_float() && method != Resampling::Sum) { dtype } else { real_type(dtype) }
}

/// A result of a shape without elements.
fn empty_result(context: &Context, dtype: DType, shape: &[usize], is_masked: bool) -> Result<DynArray> {
    let zeros = |dtype| context.constant(dtype, shape, 0.into());
    if is_masked { zeros(dtype)?.with_mask(zeros(DType::Bool)?) } else { zeros(dtype) }
}

fn no_elements(shape: &[usize]) -> Error {
    Error::Shape(format!("an array of shape {shape:?} has no elements to resample"))
}

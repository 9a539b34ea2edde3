//! Filters, padding and rolling.

use pyo3::prelude::*;
use treefold::{DType, DynArray, Edge, Filter, Focal, Neighbourhood, PerAxis};

use crate::cell::{Array, Handle};
use crate::convert::Number;
use crate::error::Result;
use crate::reduce::result_type;
use crate::scan::Operator;

/// The attributes of the package's `Window`.
#[derive(FromPyObject)]
pub struct Window {
    axes: Option<Vec<isize>>,
    edge: Option<String>,
    constant: Number,
    skip_outside: bool,
    inside: bool,
    skip_nan: bool,
    fill_gaps: bool,
}

impl Window {
    fn apply(&self, filter: Filter) -> treefold::Result<DynArray> {
        let mut filter = self.axes.iter().fold(filter, Filter::axes);
        if let Some(edge) = &self.edge {
            filter = filter.constant(self.constant.0).edge(edge.parse()?);
        }
        let filter = if self.skip_outside { filter.skip_outside() } else { filter };
        let filter = if self.inside { filter.inside() } else { filter };
        let filter = if self.skip_nan { filter.skip_nan() } else { filter };
        if self.fill_gaps { filter.fill_gaps() } else { filter }.to_array()
    }
}

/// With a `second` kernel the two are separable.
#[pyfunction]
pub fn correlate(
    py: Python<'_>,
    array: &Array,
    kernel: Handle,
    second: Option<Handle>,
    is_reversed: bool,
    window: Window,
) -> Result<Array> {
    array.derive(py, |array| {
        window.apply(match (&second, is_reversed) {
            (None, false) => array.correlate(&kernel.0),
            (None, true) => array.convolve(&kernel.0),
            (Some(second), false) => array.correlate_separable(&kernel.0, &second.0),
            (Some(second), true) => array.convolve_separable(&kernel.0, &second.0),
        })
    })
}

#[derive(FromPyObject)]
pub enum Sigma {
    Each(Vec<f64>),
    All(f64),
}

#[pyfunction]
pub fn gaussian(py: Python<'_>, array: &Array, sigma: Sigma, window: Window) -> Result<Array> {
    let sigma = match sigma {
        Sigma::Each(sigmas) => PerAxis::Each(sigmas),
        Sigma::All(sigma) => PerAxis::All(sigma),
    };
    array.derive(py, |array| window.apply(array.gaussian(sigma)))
}

#[pyfunction]
pub fn sobel(py: Python<'_>, array: &Array, axis: isize, window: Window) -> Result<Array> {
    array.derive(py, |array| window.apply(array.sobel(axis)))
}

#[derive(FromPyObject)]
pub enum Size {
    All(usize),
    Each(Vec<usize>),
    Footprint(Vec<usize>, Vec<bool>),
}

#[pyfunction]
pub fn focal(py: Python<'_>, array: &Array, operator: Operator, size: Size, window: Window) -> Result<Array> {
    array.derive(py, |array| {
        let neighbourhood = match &size {
            Size::All(side) => Neighbourhood::from(*side),
            Size::Each(sides) => sides[..].into(),
            Size::Footprint(shape, members) => Neighbourhood::footprint(shape, members)?,
        };
        let (op, parameter) = match &operator {
            Operator::Wgsl(reduction) => (Focal::from(&reduction.get().0), 0.0),
            Operator::Row(name, parameter) => (name.parse()?, *parameter),
        };
        let filter = array.focal(op.clone(), neighbourhood);
        let takes_one = matches!(&op, Focal::Reduction(op) if op.parameter().is_some());
        let result = window.apply(if takes_one { filter.parameter(parameter) } else { filter })?;
        match op {
            Focal::Reduction(op) if result.dtype() == DType::U64 => result.cast_to(result_type(op, array)?),
            _ => Ok(result),
        }
    })
}

#[pyfunction]
pub fn pad(py: Python<'_>, array: &Array, widths: Vec<[usize; 2]>, edge: &str, constant: Number) -> Result<Array> {
    array.derive(py, |array| match edge.parse()? {
        Edge::Constant => array.pad_with(&widths, constant.0),
        edge => array.pad(&widths, edge),
    })
}

#[pyfunction]
pub fn roll(py: Python<'_>, array: &Array, shift: isize, axis: isize) -> Result<Array> {
    array.derive(py, |array| array.roll(shift, axis))
}

//! Operators that a user writes in WGSL.

use pyo3::prelude::*;
use treefold::{Context, Device};

use crate::array::Argument;
use crate::cell::Array;
use crate::error::Result;
use crate::reduce::Domain;
use crate::wait::wait;

/// An operator works in every context, and checking its text takes no GPU.
fn any_context(py: Python<'_>) -> Result<Context> {
    wait(py, Context::new(Device::Cpu))
}

#[pyclass(frozen, module = "treefold._native")]
pub struct WgslFunction(treefold::WgslFunction);

#[pymethods]
impl WgslFunction {
    #[new]
    fn new(py: Python<'_>, text: &str, name: &str) -> Result<Self> {
        wait(py, any_context(py)?.wgsl_function(text, name)).map(WgslFunction)
    }

    fn apply(&self, py: Python<'_>, operands: Vec<Argument>) -> Result<Array> {
        Array::made(py, || self.0.apply(Vec::from_iter(operands.into_iter().map(|operand| operand.0))))
    }
}

#[pyclass(frozen, module = "treefold._native")]
pub struct WgslReduction(pub treefold::WgslReduction);

#[pymethods]
impl WgslReduction {
    #[new]
    fn new(py: Python<'_>, text: &str) -> Result<Self> {
        wait(py, any_context(py)?.wgsl_reduction(text)).map(WgslReduction)
    }

    fn reduce(&self, py: Python<'_>, array: &Array, domain: Domain, keepdims: bool, skip_nan: bool) -> Result<Array> {
        array.derive(py, |array| domain.of(array, keepdims, skip_nan).reduce_with(&self.0))
    }
}

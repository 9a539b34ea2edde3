//! The crate's table of reductions, from which the package makes its methods.

use pyo3::prelude::*;
use treefold::{Along, DType, DynArray, Grouping, Reducing, ReductionOp, Request, Scalar, Summary};

use crate::convert::Number;
use crate::error::{Result, invalid};
use crate::part::Nodata;
use crate::segments::Segments;
use crate::wait::wait;

/// Waits for a request, which is exact if asked to be.
pub fn total<V: Send + 'static>(py: Python<'_>, request: Request<V, Reducing<DynArray>>, exact: bool) -> Result<V> {
    wait(py, if exact { request.exact() } else { request })
}

/// A name, a description, the keyword and default of a parameter, and the number of outputs.
type Row = (&'static str, &'static str, Option<(&'static str, f64)>, usize);

#[pyfunction]
pub fn reductions() -> Vec<Row> {
    ReductionOp::ALL.iter().map(|op| (op.name(), op.description(), op.parameter(), op.outputs())).collect()
}

/// The crate's, but NumPy adds and multiplies booleans as signed integers.
pub fn result_type(op: ReductionOp, array: &DynArray) -> treefold::Result<DType> {
    op.result_type(array)
        .map(|dtype| if (array.dtype(), dtype) == (DType::Bool, DType::U64) { DType::I64 } else { dtype })
}

/// A total of `array`, with the name of the type that its sum has.
pub fn as_sum(value: Scalar, array: &DynArray) -> Result<(Number, &'static str)> {
    Ok((Number(value), result_type(ReductionOp::Sum, array)?.name()))
}

#[derive(FromPyObject)]
pub enum Domain {
    Axes(Vec<isize>),
    Segments(Py<Segments>),
}

impl Domain {
    pub fn of(self, array: &DynArray, keepdims: bool, skip_nan: bool) -> Along<DynArray> {
        let along = match self {
            Domain::Axes(axes) => array.along(axes),
            Domain::Segments(segments) => array.by_segments(&segments.get().0),
        };
        let along = if keepdims { along.keepdims() } else { along };
        if skip_nan { along.skip_nan() } else { along }
    }

    /// The request has `nodata`, and not the array, so that NaNs are counted as such even where they are nodata.
    pub fn statistics(
        self,
        array: &DynArray,
        nodata: Option<Nodata>,
        keepdims: bool,
    ) -> Request<Vec<Summary>, Grouping> {
        let request = self.of(array, keepdims, false).stats();
        match nodata {
            None => request,
            Some(Nodata::Value(value)) => request.nodata(value.0),
            Some(Nodata::Range(low, high)) => request.nodata_range(low.0, high.0),
        }
    }
}

/// It comes as a tuple of these, with the operator's row in the table.
pub struct Reduction {
    op: ReductionOp,
    parameter: f64,
    skip_nan: bool,
    exact: bool,
}

impl FromPyObject<'_, '_> for Reduction {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Reduction> {
        let (row, parameter, skip_nan, exact) = object.extract::<(usize, f64, bool, bool)>()?;
        let op = *ReductionOp::ALL.get(row).ok_or_else(|| invalid(format!("there is no reduction {row}")))?;
        Ok(Reduction { op, parameter, skip_nan, exact })
    }
}

impl Reduction {
    fn request(&self, array: &DynArray) -> Request<Vec<Scalar>, Reducing<DynArray>> {
        let request = array.apply(self.op, self.parameter);
        let request = if self.skip_nan { request.skip_nan() } else { request };
        if self.exact { request.exact() } else { request }
    }

    pub fn to_numbers(&self, py: Python<'_>, array: &DynArray) -> Result<(Vec<Number>, &'static str)> {
        let values = wait(py, self.request(array))?;
        Ok((values.into_iter().map(Number).collect(), result_type(self.op, array)?.name()))
    }

    /// Without a domain, of all elements.
    pub fn to_array(&self, array: &DynArray, domain: Option<Domain>, keepdims: bool) -> treefold::Result<DynArray> {
        let Some(along) = domain.map(|domain| domain.of(array, keepdims, self.skip_nan)) else {
            let result = self.request(array).to_array()?.cast_to(result_type(self.op, array)?)?;
            return result.reshape([result.shape(), &vec![1; if keepdims { array.ndim() } else { 0 }]].concat());
        };
        let result = if self.exact { along.exact() } else { along }.apply(self.op, self.parameter)?;
        if result.dtype() == DType::U64 { result.cast_to(result_type(self.op, array)?) } else { Ok(result) }
    }
}

//! The methods of arrays. Operations are named by text, so that one method serves a family.

use pyo3::prelude::*;
use pyo3::types::{PyEllipsis, PyInt, PyTuple};
use treefold::{BinaryOp, DynArray, Operand, Slice, UnaryOp};

use crate::cell::{Array, Handle};
use crate::context::Context;
use crate::convert::{Bytes, Number};
use crate::error::Result;
use crate::operand::{Factor, Placement, Step, with_steps};
use crate::part::{BinsArgument, Nodata};
use crate::reduce::{Domain, Reduction, as_sum, total};
use crate::segments::{Segments, WeightedSummary};
use crate::summaries::{Histogram, Summary};
use crate::wait::wait;

pub struct Argument(pub Operand);

impl FromPyObject<'_, '_> for Argument {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Argument> {
        match object.is_instance_of::<Array>() {
            true => Ok(Argument(object.extract::<Handle>()?.0.into())),
            false => Ok(Argument(object.extract::<Number>()?.0.into())),
        }
    }
}

/// An `int`, `(start, stop, step)`, `None` or `...`.
pub struct Index(Slice);

impl FromPyObject<'_, '_> for Index {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Index> {
        if object.is_instance_of::<PyInt>() {
            return Ok(Index(Slice::index(object.extract()?)));
        }
        Ok(Index(match object.extract::<(Option<isize>, Option<isize>, isize)>() {
            Ok((start, stop, step)) => Slice::range(start, stop, step),
            Err(_) if object.is_none() => Slice::NEW_AXIS,
            Err(_) if object.is_instance_of::<PyEllipsis>() => Slice::ELLIPSIS,
            Err(_) => Slice::index(object.extract()?),
        }))
    }
}

pub fn slices(index: Vec<Index>) -> Vec<Slice> {
    index.into_iter().map(|index| index.0).collect()
}

/// The names of the unary and of the binary operations, which are those of NumPy's ufuncs.
#[pyfunction]
pub fn operations() -> (Vec<&'static str>, Vec<&'static str>) {
    (UnaryOp::ALL.iter().map(|op| op.name()).collect(), BinaryOp::ALL.iter().map(|op| op.name()).collect())
}

#[pymethods]
impl Array {
    #[getter]
    fn dtype(&self, py: Python<'_>) -> Result<&'static str> {
        self.peek(py, |array| array.dtype().name())
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyTuple>> {
        Ok(PyTuple::new(py, self.peek(py, |array| array.shape().to_vec())?)?)
    }

    #[getter]
    fn ndim(&self, py: Python<'_>) -> Result<usize> {
        self.peek(py, DynArray::ndim)
    }

    #[getter]
    fn is_masked(&self, py: Python<'_>) -> Result<bool> {
        self.peek(py, DynArray::is_masked)
    }

    /// Another handle to the same value: writing to one leaves the other.
    fn share(&self, py: Python<'_>) -> Result<Array> {
        Ok(self.value(py)?.separable_clone().into())
    }

    fn read_into(&self, py: Python<'_>, mut out: Bytes) -> Result<()> {
        wait(py, self.value(py)?.read_into(out.fresh()?))
    }

    /// Waits for an error that the array may carry, which comes with any of its elements.
    fn verify(&self, py: Python<'_>) -> Result<()> {
        let array = self.value(py)?.unmasked();
        if array.is_empty() { Ok(()) } else { wait(py, array.get(&vec![0; array.ndim()])).map(drop) }
    }

    fn upload(&self, py: Python<'_>) -> Result<()> {
        wait(py, self.value(py)?.upload())
    }

    fn eval(&self, py: Python<'_>) -> Result<Array> {
        self.derive(py, DynArray::eval)
    }

    fn copy(&self, py: Python<'_>) -> Result<Array> {
        self.derive(py, DynArray::copy)
    }

    fn make_output(&self, py: Python<'_>) -> Result<()> {
        self.write(py, DynArray::make_output)
    }

    fn to_context(&self, py: Python<'_>, context: &Context) -> Result<Array> {
        wait(py, self.value(py)?.to_context(context.0.get()?)).map(Into::into)
    }

    fn with_nodata(&self, py: Python<'_>, nodata: Option<Nodata>) -> Result<Array> {
        self.derive(py, |array| match nodata {
            None => Ok(array.clone()),
            Some(Nodata::Value(value)) => array.with_nodata(value.0),
            Some(Nodata::Range(low, high)) => array.with_nodata_range(low.0, high.0),
        })
    }

    fn with_mask(&self, py: Python<'_>, mask: Handle) -> Result<Array> {
        self.derive(py, |array| array.with_mask(&mask.0))
    }

    fn has_value(&self, py: Python<'_>) -> Result<Array> {
        self.derive(py, |array| Ok(array.has_value()?.into_dyn()))
    }

    fn filled(&self, py: Python<'_>, value: Argument) -> Result<Array> {
        self.derive(py, |array| array.filled(value.0))
    }

    fn unmasked(&self, py: Python<'_>) -> Result<Array> {
        Ok(self.value(py)?.unmasked().into())
    }

    fn slice(&self, py: Python<'_>, index: Vec<Index>) -> Result<Array> {
        self.derive(py, |array| array.slice(slices(index)))
    }

    fn reshape(&self, py: Python<'_>, shape: Vec<isize>) -> Result<Array> {
        self.derive(py, |array| array.reshape(shape))
    }

    fn permute(&self, py: Python<'_>, axes: Vec<isize>) -> Result<Array> {
        self.derive(py, |array| array.permute(axes))
    }

    fn broadcast_to(&self, py: Python<'_>, shape: Vec<usize>) -> Result<Array> {
        self.derive(py, |array| array.broadcast_to(shape))
    }

    fn diagonal(&self, py: Python<'_>, offset: isize) -> Result<Array> {
        self.derive(py, |array| array.diagonal(offset))
    }

    fn cast(&self, py: Python<'_>, dtype: &str) -> Result<Array> {
        match dtype.parse()? {
            dtype if dtype == self.peek(py, DynArray::dtype)? => self.share(py),
            dtype => self.derive(py, |array| array.cast_to(dtype)),
        }
    }

    fn unary(&self, py: Python<'_>, name: &str) -> Result<Array> {
        self.derive(py, |array| name.parse::<UnaryOp>()?.apply(array))
    }

    fn bitcast(&self, py: Python<'_>, dtype: &str) -> Result<Array> {
        self.derive(py, |array| array.bitcast_to(dtype.parse()?))
    }

    #[staticmethod]
    fn binary(py: Python<'_>, name: &str, left: Argument, right: Argument) -> Result<Array> {
        Array::made(py, || name.parse::<BinaryOp>()?.apply(left.0, right.0))
    }

    fn select(&self, py: Python<'_>, chosen: Argument, otherwise: Argument) -> Result<Array> {
        self.derive(py, |array| array.select(chosen.0, otherwise.0))
    }

    fn assign(&self, py: Python<'_>, index: Vec<Index>, value: Bound<'_, PyAny>) -> Result<()> {
        let value = self.source(&value)?;
        self.write(py, |array| array.view_mut().slice(slices(index))?.assign(value.0))
    }

    fn assign_where(&self, py: Python<'_>, condition: Handle, value: Argument) -> Result<()> {
        self.write(py, |array| array.view_mut().update(|old| condition.0.select(value.0, old)))
    }

    /// An augmented assignment.
    fn update(&self, py: Python<'_>, name: &str, right: Argument) -> Result<()> {
        let op = name.parse::<BinaryOp>()?;
        self.write(py, |array| array.view_mut().update(|old| op.apply(old, right.0)))
    }

    /// A number for each output, and the name of their type.
    fn reduce(&self, py: Python<'_>, reduction: Reduction) -> Result<(Vec<Number>, &'static str)> {
        reduction.to_numbers(py, &self.value(py)?)
    }

    fn reduce_to_array(
        &self,
        py: Python<'_>,
        reduction: Reduction,
        domain: Option<Domain>,
        keepdims: bool,
    ) -> Result<Array> {
        self.derive(py, |array| reduction.to_array(array, domain, keepdims))
    }

    fn stats_along(&self, py: Python<'_>, domain: Domain, nodata: Option<Nodata>) -> Result<Vec<Summary>> {
        Ok(wait(py, domain.statistics(&self.value(py)?, nodata, false))?.into_iter().map(Summary).collect())
    }

    fn stats_to_array(
        &self,
        py: Python<'_>,
        domain: Domain,
        nodata: Option<Nodata>,
        keepdims: bool,
        dtype: &str,
        ddof: u64,
    ) -> Result<Array> {
        self.derive(py, |array| domain.statistics(array, nodata, keepdims).to_array_as(dtype.parse()?, ddof))
    }

    fn segmented_stats(&self, py: Python<'_>, segments: &Segments) -> Result<Vec<WeightedSummary>> {
        Ok(wait(py, self.value(py)?.segmented_stats(&segments.0))?.into_iter().map(WeightedSummary).collect())
    }

    fn quantiles(&self, py: Python<'_>, probabilities: Vec<f64>, method: &str) -> Result<Array> {
        self.derive(py, |array| array.quantiles(&probabilities).method(method.parse()?).to_array())
    }

    fn median(&self, py: Python<'_>) -> Result<Array> {
        self.derive(py, |array| array.median().to_array())
    }

    /// The counts and the edges.
    fn histogram(&self, py: Python<'_>, bins: BinsArgument) -> Result<Vec<Array>> {
        let array = self.value(py)?;
        Array::all_made(py, async {
            array.histogram(bins).to_arrays().map(|(counts, edges)| vec![counts.into(), edges.into()])
        })
    }

    fn mode(&self, py: Python<'_>) -> Result<(Number, u64)> {
        wait(py, self.value(py)?.mode()).map(|mode| (Number(mode.value()), mode.count()))
    }

    fn bincount(&self, py: Python<'_>) -> Result<Histogram> {
        wait(py, self.value(py)?.bincount()).map(Histogram)
    }

    fn dot(&self, py: Python<'_>, other: Handle, exact: bool) -> Result<(Number, &'static str)> {
        let array = self.value(py)?;
        as_sum(total(py, array.dot(&other.0), exact)?, &array)
    }

    fn asum(&self, py: Python<'_>, exact: bool) -> Result<(Number, &'static str)> {
        let array = self.value(py)?;
        as_sum(total(py, array.asum(), exact)?, &array)
    }

    fn matrix_norm(&self, py: Python<'_>, name: &str, exact: bool) -> Result<f64> {
        total(py, self.value(py)?.matrix_norm(name.parse()?), exact)
    }

    fn iamax(&self, py: Python<'_>) -> Result<u64> {
        wait(py, self.value(py)?.iamax())
    }

    fn iamin(&self, py: Python<'_>) -> Result<u64> {
        wait(py, self.value(py)?.iamin())
    }

    fn normalize(
        &self,
        py: Python<'_>,
        name: &str,
        epsilon: Option<f64>,
        weight: Option<Handle>,
        bias: Option<Handle>,
    ) -> Result<Array> {
        self.derive(py, |array| {
            let request = match name {
                "l2" => array.l2_normalize(),
                "rms" => array.rms_norm(),
                "layer" => array.layer_norm(),
                _ => return Err(treefold::Error::Argument(format!("there is no normalisation `{name}`"))),
            };
            let request = epsilon.into_iter().fold(request, |request, epsilon| request.epsilon(epsilon));
            let request = weight.iter().fold(request, |request, weight| request.weight(&weight.0));
            bias.iter().fold(request, |request, bias| request.bias(&bias.0)).run()
        })
    }

    fn softmax(&self, py: Python<'_>, axis: isize) -> Result<Array> {
        self.derive(py, |array| array.softmax(axis))
    }

    fn covariance(&self, py: Python<'_>, axis: isize, ddof: u64) -> Result<Array> {
        self.derive(py, |array| array.covariance(axis, ddof))
    }

    fn matmul(&self, py: Python<'_>, other: Handle, steps: Vec<Step>, dtype: Option<&str>) -> Result<Array> {
        self.derive(py, |array| {
            let product = with_steps!(array.matmul_with(&other.0), steps);
            dtype.map(str::parse).transpose()?.into_iter().fold(product, treefold::MatMul::output).run()
        })
    }

    /// `extents` are m, n and k, and the batch. `coefficients` are alpha and beta.
    fn gemm(
        &self,
        py: Python<'_>,
        factors: (Factor, Factor),
        placement: Placement,
        extents: (Option<[usize; 3]>, Option<usize>),
        coefficients: (Number, Number),
        steps: Vec<Step>,
    ) -> Result<()> {
        let (context, (alpha, beta)) = (self.value(py)?.context().clone(), coefficients);
        let gemm = context.gemm(factors.0.placed(), factors.1.placed()).alpha(alpha.0).beta(beta.0);
        let gemm = extents.0.into_iter().fold(gemm, |gemm, [m, n, k]| gemm.shape(m, n, k));
        let gemm = extents.1.into_iter().fold(gemm, treefold::Gemm::batch);
        self.write(py, |out| with_steps!(gemm, steps).run(placement.of(out)))
    }

    fn copy_from(&self, py: Python<'_>, x: Handle) -> Result<()> {
        self.write(py, |y| x.0.context().copy(&x.0, y))
    }

    fn axpy(&self, py: Python<'_>, alpha: Argument, x: Handle) -> Result<()> {
        self.write(py, |y| x.0.context().axpy(alpha.0, &x.0, y))
    }

    fn scal(&self, py: Python<'_>, alpha: Argument) -> Result<()> {
        self.write(py, |x| x.context().clone().scal(alpha.0, x))
    }

    fn ger(&self, py: Python<'_>, alpha: Argument, x: Handle, y: Handle) -> Result<()> {
        self.write(py, |a| x.0.context().ger(alpha.0, &x.0, &y.0, a))
    }

    fn swap(&self, py: Python<'_>, other: &Array) -> Result<()> {
        self.write_both(py, other, |x, y| x.context().clone().swap(x, y))
    }

    fn rot(&self, py: Python<'_>, other: &Array, cosine: Argument, sine: Argument) -> Result<()> {
        self.write_both(py, other, |x, y| x.context().clone().rot(x, y, cosine.0, sine.0))
    }
}

//! Arrays. Operations are named by text, so that one method serves a family.

use pyo3::prelude::*;
use pyo3::types::PyEllipsis;
use treefold::{BinaryOp, DynArray, Operand, Scalar, Slice, UnaryOp};

use crate::convert::{Bytes, Number};
use crate::error::{Result, invalid};
use crate::fork::Local;
use crate::operand::{Factor, Placement};
use crate::part::{Nodata, leaving_out};
use crate::segments::{Segments, WeightedSummary};
use crate::summaries::Histogram;
use crate::wait::{run, wait};

#[pyclass(module = "treefold._native")]
pub struct Array(pub Local<DynArray>);

impl From<DynArray> for Array {
    fn from(array: DynArray) -> Array {
        Array(Local::new(array))
    }
}

/// An array as an argument. It borrows nothing from Python, so it can go to another thread.
pub struct Handle(pub DynArray);

impl FromPyObject<'_, '_> for Handle {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Handle> {
        Ok(Handle(object.cast::<Array>()?.try_borrow()?.0.get()?.clone()))
    }
}

pub fn handles(arrays: &[Handle]) -> Vec<&DynArray> {
    arrays.iter().map(|array| &array.0).collect()
}

pub struct Argument(Operand);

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
struct Index(Slice);

impl FromPyObject<'_, '_> for Index {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Index> {
        Ok(Index(match object.extract::<(Option<isize>, Option<isize>, isize)>() {
            Ok((start, stop, step)) => Slice::range(start, stop, step),
            Err(_) if object.is_none() => Slice::NEW_AXIS,
            Err(_) if object.is_instance_of::<PyEllipsis>() => Slice::ELLIPSIS,
            Err(_) => Slice::index(object.extract()?),
        }))
    }
}

fn slices(index: Vec<Index>) -> Vec<Slice> {
    index.into_iter().map(|index| index.0).collect()
}

/// The names of the unary and of the binary operations, which are those of NumPy's ufuncs.
#[pyfunction]
pub fn operations() -> (Vec<&'static str>, Vec<&'static str>) {
    (UnaryOp::ALL.iter().map(|op| op.name()).collect(), BinaryOp::ALL.iter().map(|op| op.name()).collect())
}

/// Sets the mask and the nodata of a request.
macro_rules! filtered {
    ($request:expr, $mask:expr, $nodata:expr) => {
        $mask.into_iter().fold(leaving_out!($request, $nodata), |request, mask| request.mask(mask.0))
    };
}

impl Array {
    /// A call that builds a view or an expression, and so seldom has work to do.
    fn derive(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&DynArray) -> treefold::Result<DynArray> + Send,
    ) -> Result<Array> {
        let array = self.0.get()?;
        Ok(py.detach(|| call(array))?.into())
    }

    /// A call that makes about `passes` over the array.
    fn compute(
        &self,
        py: Python<'_>,
        passes: usize,
        call: impl FnOnce(DynArray) -> Result<DynArray> + Send + 'static,
    ) -> Result<Array> {
        let array = self.0.get()?.clone();
        run(py, array.len().saturating_mul(passes), |_| call(array)).map(Into::into)
    }

    /// A write. It is never left half done, so an interrupt waits for it.
    pub fn write(
        &mut self,
        py: Python<'_>,
        call: impl FnOnce(&mut DynArray) -> treefold::Result<()> + Send,
    ) -> Result<()> {
        let array = self.0.get_mut()?;
        Ok(py.detach(|| call(array))?)
    }
}

#[pymethods]
impl Array {
    #[getter]
    fn dtype(&self) -> Result<&'static str> {
        Ok(self.0.get()?.dtype().name())
    }

    #[getter]
    fn shape(&self) -> Result<Vec<usize>> {
        Ok(self.0.get()?.shape().to_vec())
    }

    fn read_into(&self, py: Python<'_>, mut out: Bytes) -> Result<()> {
        let array = self.compute(py, 1, |array| Ok(array.contiguous()?))?;
        wait(py, array.0.get()?.read_into(out.fresh()?))
    }

    fn upload(&self, py: Python<'_>) -> Result<()> {
        wait(py, self.0.get()?.upload())
    }

    fn eval(&self, py: Python<'_>) -> Result<Array> {
        self.compute(py, 1, |array| Ok(array.eval()?))
    }

    fn slice(&self, py: Python<'_>, index: Vec<Index>) -> Result<Array> {
        self.derive(py, |array| array.slice(slices(index)))
    }

    fn reshape(&self, py: Python<'_>, shape: Vec<usize>) -> Result<Array> {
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
        self.derive(py, |array| array.cast_to(dtype.parse()?))
    }

    fn unary(&self, py: Python<'_>, name: &str) -> Result<Array> {
        self.derive(py, |array| name.parse::<UnaryOp>()?.apply(array))
    }

    #[staticmethod]
    fn binary(py: Python<'_>, name: &str, left: Argument, right: Argument) -> Result<Array> {
        Ok(py.detach(|| name.parse::<BinaryOp>()?.apply(left.0, right.0))?.into())
    }

    fn select(&self, py: Python<'_>, chosen: Argument, otherwise: Argument) -> Result<Array> {
        self.derive(py, |array| array.select(chosen.0, otherwise.0))
    }

    fn assign(&mut self, py: Python<'_>, index: Vec<Index>, value: Argument) -> Result<()> {
        self.write(py, |array| array.view_mut().slice(slices(index))?.assign(value.0))
    }

    fn reduce(&self, py: Python<'_>, name: &str, skip_nan: bool, exact: bool) -> Result<Number> {
        let array = self.0.get()?;
        let index = |search: treefold::Request<u64, treefold::Reducing<DynArray>>| {
            wait(py, if skip_nan { search.skip_nan() } else { search }).map(Scalar::UInt)
        };
        let value = match name {
            "argmin" => index(array.argmin())?,
            "argmax" => index(array.argmax())?,
            "iamin" => index(array.iamin())?,
            "iamax" => index(array.iamax())?,
            "count_nonzero" => wait(py, array.count_nonzero())?.into(),
            _ => {
                let reduction = array.reduce(name.parse()?);
                let reduction = if skip_nan { reduction.skip_nan() } else { reduction };
                wait(py, if exact { reduction.exact() } else { reduction })?
            }
        };
        Ok(Number(value))
    }

    /// `parameter` is a variance's ddof or a norm's order.
    fn along(
        &self,
        py: Python<'_>,
        name: String,
        axes: Vec<isize>,
        keepdims: bool,
        skip_nan: bool,
        parameter: f64,
    ) -> Result<Array> {
        self.compute(py, 1, move |array| {
            let along = array.along(axes);
            let along = if keepdims { along.keepdims() } else { along };
            let along = if skip_nan { along.skip_nan() } else { along };
            Ok(along.apply(name.parse()?, parameter)?)
        })
    }

    fn mode(&self, py: Python<'_>, mask: Option<Handle>, nodata: Option<Nodata>) -> Result<(Number, u64)> {
        let mode = wait(py, filtered!(self.0.get()?.mode(), mask, nodata))?;
        Ok((Number(mode.value()), mode.count()))
    }

    fn bincount(&self, py: Python<'_>, mask: Option<Handle>, nodata: Option<Nodata>) -> Result<Histogram> {
        wait(py, filtered!(self.0.get()?.bincount(), mask, nodata)).map(Histogram)
    }

    fn segmented_stats(
        &self,
        py: Python<'_>,
        segments: &Segments,
        mask: Option<Handle>,
        nodata: Option<Nodata>,
    ) -> Result<Vec<WeightedSummary>> {
        let summaries = wait(py, filtered!(self.0.get()?.segmented_stats(&segments.0), mask, nodata))?;
        Ok(summaries.into_iter().map(WeightedSummary).collect())
    }

    fn dot(&self, py: Python<'_>, other: Handle, exact: bool) -> Result<Number> {
        let total = self.0.get()?.dot(&other.0);
        wait(py, if exact { total.exact() } else { total }).map(Number)
    }

    fn asum(&self, py: Python<'_>, exact: bool) -> Result<Number> {
        let total = self.0.get()?.asum();
        wait(py, if exact { total.exact() } else { total }).map(Number)
    }

    fn norm(&self, py: Python<'_>, p: f64, exact: bool) -> Result<f64> {
        let total = self.0.get()?.norm(p);
        wait(py, if exact { total.exact() } else { total })
    }

    fn matrix_norm(&self, py: Python<'_>, name: &str, exact: bool) -> Result<f64> {
        let total = self.0.get()?.matrix_norm(name.parse()?);
        wait(py, if exact { total.exact() } else { total })
    }

    fn normalize(
        &self,
        py: Python<'_>,
        name: String,
        epsilon: Option<f64>,
        weight: Option<Handle>,
        bias: Option<Handle>,
    ) -> Result<Array> {
        self.compute(py, 2, move |array| {
            let request = match name.as_str() {
                "l2" => array.l2_normalize(),
                "rms" => array.rms_norm(),
                "layer" => array.layer_norm(),
                _ => return Err(invalid(format!("there is no normalisation `{name}`"))),
            };
            let request = epsilon.into_iter().fold(request, |request, epsilon| request.epsilon(epsilon));
            let request = weight.iter().fold(request, |request, weight| request.weight(&weight.0));
            Ok(bias.iter().fold(request, |request, bias| request.bias(&bias.0)).run()?)
        })
    }

    fn matmul(&self, py: Python<'_>, other: Handle) -> Result<Array> {
        self.compute(py, other.0.shape().last().copied().unwrap_or(1), move |array| Ok(array.matmul(&other.0)?))
    }

    /// `extents` are m, n and k, and the batch.
    fn gemm(
        &mut self,
        py: Python<'_>,
        factors: (Factor, Factor),
        placement: Placement,
        extents: (Option<[usize; 3]>, Option<usize>),
        alpha: Number,
        beta: Number,
    ) -> Result<()> {
        let gemm = self.0.get()?.context().gemm(factors.0.placed(), factors.1.placed()).alpha(alpha.0).beta(beta.0);
        let gemm = extents.0.into_iter().fold(gemm, |gemm, [m, n, k]| gemm.shape(m, n, k));
        let gemm = extents.1.into_iter().fold(gemm, treefold::Gemm::batch);
        self.write(py, |out| gemm.run(placement.of(out)))
    }

    fn copy_from(&mut self, py: Python<'_>, x: Handle) -> Result<()> {
        self.write(py, |y| x.0.context().copy(&x.0, y))
    }

    fn axpy(&mut self, py: Python<'_>, alpha: Argument, x: Handle) -> Result<()> {
        self.write(py, |y| x.0.context().axpy(alpha.0, &x.0, y))
    }

    fn scal(&mut self, py: Python<'_>, alpha: Argument) -> Result<()> {
        self.write(py, |x| x.context().clone().scal(alpha.0, x))
    }

    fn ger(&mut self, py: Python<'_>, alpha: Argument, x: Handle, y: Handle) -> Result<()> {
        self.write(py, |a| x.0.context().ger(alpha.0, &x.0, &y.0, a))
    }

    fn swap(&mut self, py: Python<'_>, mut other: PyRefMut<'_, Array>) -> Result<()> {
        let y = other.0.get_mut()?;
        self.write(py, |x| x.context().clone().swap(x, y))
    }

    fn rot(&mut self, py: Python<'_>, mut other: PyRefMut<'_, Array>, cosine: Argument, sine: Argument) -> Result<()> {
        let y = other.0.get_mut()?;
        self.write(py, |x| x.context().clone().rot(x, y, cosine.0, sine.0))
    }

    /// Another handle to the same value: writing to one leaves the other.
    fn share(&self) -> Result<Array> {
        Ok(self.0.get()?.clone().into())
    }
}

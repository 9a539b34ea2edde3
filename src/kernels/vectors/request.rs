//! Dot products and norms in terms of the reduction tree, the exact kernel and the axis kernel.

use super::{MatrixNorm, nrm2};
use crate::exec::fitted_source;
use crate::kernels::axes::check_order;
use crate::kernels::stats::{Terms, exact_total};
use crate::numeric::Lane;
use crate::{DType, DynArray, Error, Result, Scalar};

#[derive(Debug, Clone)]
pub(super) enum Kind {
    Dot(DynArray),
    Magnitudes,
    Norm(f64),
    Matrix(MatrixNorm),
}

#[derive(Debug, Clone)]
pub(super) struct Request {
    pub(super) array: DynArray,
    pub(super) kind: Kind,
    pub(super) exact: bool,
}

impl Request {
    pub(super) fn value(self) -> impl Future<Output = Result<Scalar>> {
        self.array.context().clone().or_on_cpu(move || self.clone().try_value())
    }

    async fn try_value(self) -> Result<Scalar> {
        let (array, p) = match &self.kind {
            Kind::Dot(other) => return sum(&factors(&self.array, other)?, self.exact, false).await,
            Kind::Magnitudes => return sum(std::slice::from_ref(&self.array), self.exact, false).await,
            Kind::Norm(p) => (self.array.clone(), *p),
            Kind::Matrix(norm) => self.as_vector_norm(*norm)?,
        };
        check_order(p)?;
        array.check()?;
        match p {
            _ if array.is_empty() => Ok(0.0.into()),
            1.0 => sum(&[array], self.exact, true).await,
            2.0 => nrm2::value(&array, self.exact).await.map(Scalar::from),
            f64::INFINITY => magnitudes(&array)?.max().await,
            _ if self.exact => Err(Error::Argument(format!("the norm of order {} has no exact form", Scalar::from(p)))),
            _ => along_all(&array, p)?.get(&[]).await,
        }
    }

    pub(super) fn array(self) -> Result<DynArray> {
        if self.exact {
            return Err(Error::Argument(
                "an exact result is rounded on the host, so it cannot stay on the device".into(),
            ));
        }
        let (array, p) = match &self.kind {
            Kind::Dot(other) => return terms(&factors(&self.array, other)?)?.sum().to_array(),
            Kind::Magnitudes => return terms(std::slice::from_ref(&self.array))?.sum().to_array(),
            Kind::Norm(p) => (self.array.clone(), *p),
            Kind::Matrix(norm) => self.as_vector_norm(*norm)?,
        };
        check_order(p)?;
        match p {
            1.0 => reals(&array)?.abs()?.sum().to_array(),
            2.0 => nrm2::array(&reals(&array)?),
            f64::INFINITY if !array.is_empty() => reals(&array)?.abs()?.max().to_array(),
            _ => along_all(&array, p),
        }
    }

    /// The array and the order of a vector norm that equals a matrix norm.
    fn as_vector_norm(&self, norm: MatrixNorm) -> Result<(DynArray, f64)> {
        let matrix = &self.array;
        if matrix.ndim() != 2 {
            return Err(Error::Shape(format!("a matrix norm needs 2 axes, not the shape {:?}", matrix.shape())));
        }
        let axis = match norm {
            MatrixNorm::Frobenius => return Ok((matrix.clone(), 2.0)),
            MatrixNorm::One => 0,
            MatrixNorm::Infinity => 1,
        };
        // Sums of narrower integers cannot wrap.
        let addends = match matrix.dtype().lane() {
            Lane::U32 | Lane::I32 => magnitudes(matrix)?,
            _ if self.exact => {
                return Err(Error::Argument(format!("this norm of a matrix of {} has no exact form", matrix.dtype())));
            }
            _ => reals(matrix)?.abs()?,
        };
        Ok((addends.sum_axis(axis)?, f64::INFINITY))
    }
}

/// `|x|`, unsigned for integers, so that the most negative one has a magnitude too.
pub(super) fn magnitudes(array: &DynArray) -> Result<DynArray> {
    match array.dtype() {
        DType::I8 => array.abs()?.cast_to(DType::U8),
        DType::I16 => array.abs()?.cast_to(DType::U16),
        DType::I32 => array.abs()?.cast_to(DType::U32),
        DType::I64 => array.abs()?.cast_to(DType::U64),
        dtype if dtype.is_float() => array.abs(),
        _ => Ok(array.clone()),
    }
}

/// The elements as the floats in which a norm stays on the device.
fn reals(array: &DynArray) -> Result<DynArray> {
    array.cast_to(if array.dtype().lane() == Lane::F32 { DType::F32 } else { DType::F64 })
}

fn along_all(array: &DynArray, p: f64) -> Result<DynArray> {
    reals(array)?.along((0..array.ndim() as isize).collect::<Vec<_>>()).norm(p)
}

/// The arrays of a dot product, in one type.
fn factors(x: &DynArray, y: &DynArray) -> Result<[DynArray; 2]> {
    x.check_context(&[y])?;
    if x.shape() != y.shape() {
        return Err(Error::Shape(format!("a dot product needs one shape, not {:?} and {:?}", x.shape(), y.shape())));
    }
    let dtype = DType::promote(x.dtype(), y.dtype());
    Ok([x.cast_to(dtype)?, y.cast_to(dtype)?])
}

/// The magnitudes of one array or the products of two, in the type of their total.
fn terms(arrays: &[DynArray]) -> Result<DynArray> {
    let widened = |array: &DynArray| array.cast_to(array.dtype().total());
    match arrays {
        [x, y] => Ok(widened(x)? * widened(y)?),
        _ => magnitudes(&arrays[0])?.cast_to(arrays[0].dtype().total()),
    }
}

/// The sum of the [`terms`], in their wide type unless it is wanted `as_float`.
async fn sum(arrays: &[DynArray], exact: bool, as_float: bool) -> Result<Scalar> {
    let dtype = arrays[0].dtype();
    if dtype.lane() == Lane::F32 && !exact {
        // A product may overflow f32 where the f64 result would not.
        let total = terms(arrays)?.sum().await?;
        if arrays.len() == 1 || total.to_f64().is_finite() {
            return Ok(total);
        }
    }
    let source = fitted_source(&arrays.iter().collect::<Vec<_>>(), None)?.unordered();
    let total = exact_total(source, if arrays.len() == 2 { Terms::Products } else { Terms::Magnitudes }).await?;
    if dtype.is_float() || as_float {
        return Ok(total.round().into());
    }
    let fitted = total.finite.to_integer().and_then(|sum| match dtype.is_signed_integer() {
        true => i64::try_from(sum).ok().map(Scalar::from),
        false => u64::try_from(sum).ok().map(Scalar::from),
    });
    let (about, wide) = (Scalar::from(total.round()), dtype.total());
    fitted.ok_or_else(|| Error::Overflow(format!("the total, about {about}, does not fit {wide}; cast to float64")))
}

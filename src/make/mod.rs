//! Making arrays. Each is an expression of constants and of the elements' indices, put into storage of its own.

#[cfg(feature = "ndarray-0-17")]
mod ndarray;
mod random;
#[cfg(feature = "sparse")]
mod sparse;

use crate::exec::{Call, write_whole};
use crate::{Array, Context, DType, DynArray, Element, Error, Float, Result, Scalar};

impl Context {
    /// An array of zeros.
    pub fn zeros<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
        self.full_dyn(T::DTYPE, shape.as_ref(), 0).map(Array::wrap)
    }

    /// An array whose every element is `value`.
    pub fn full<T: Element>(&self, shape: impl AsRef<[usize]>, value: T) -> Result<Array<T>> {
        self.full_dyn(T::DTYPE, shape.as_ref(), value).map(Array::wrap)
    }

    /// As [`Context::full`], for a type known at run time. Unless that is a float type, it must hold `value` exactly.
    pub fn full_dyn(&self, dtype: DType, shape: &[usize], value: impl Into<Scalar>) -> Result<DynArray> {
        self.constant(dtype, shape, value.into())?.copy()
    }

    /// The square matrix with ones on its diagonal and zeros elsewhere.
    pub fn identity<T: Element>(&self, order: usize) -> Result<Array<T>> {
        self.identity_dyn(T::DTYPE, order).map(Array::wrap)
    }

    /// As [`Context::identity`], for a type known at run time.
    pub fn identity_dyn(&self, dtype: DType, order: usize) -> Result<DynArray> {
        let mut matrix = self.full_dyn(dtype, &[order, order], 0)?;
        matrix.view_mut().diagonal(0)?.fill(1)?;
        Ok(matrix)
    }

    /// `start`, `start + step` and so on, up to but without `end`: NumPy's `arange`. Floats are computed in `f64`.
    pub fn range<T: Element>(&self, start: T, end: T, step: T) -> Result<Array<T>> {
        self.range_dyn(T::DTYPE, start, end, step).map(Array::wrap)
    }

    /// As [`Context::range`], for a type known at run time. An integer type must hold every element exactly.
    pub fn range_dyn(
        &self,
        dtype: DType,
        start: impl Into<Scalar>,
        end: impl Into<Scalar>,
        step: impl Into<Scalar>,
    ) -> Result<DynArray> {
        let (start, end, step) = (start.into(), end.into(), step.into());
        let count = ((end.to_f64() - start.to_f64()) / step.to_f64()).ceil();
        if !count.is_finite() || !step.to_f64().is_finite() {
            return Err(Error::Argument(format!("a range from {start} to {end} by {step} has no end")));
        }
        if dtype.is_float() {
            return self.on_host(&self.line(start.to_f64(), step.to_f64(), count as usize)?.cast_to(dtype)?);
        }
        let (first, end, stride) = (whole(start)?, whole(end)?, whole(step)?);
        let len = ((end - first) * stride.signum()).max(0).unsigned_abs().div_ceil(stride.unsigned_abs());
        let (least, greatest) = dtype.integer_range();
        let last = first + (len as i128 - 1) * stride;
        if len > 0 && (first.min(last) < least || first.max(last) > greatest) {
            return Err(Error::Overflow(format!("{first} to {last} is not within {dtype}, {least} to {greatest}")));
        }
        let indices = self.indices(&[usize::try_from(len).unwrap_or(usize::MAX)])?;
        // Wrapping arithmetic gives the right bits whatever the signs.
        (indices * stride as u64 + first as u64).cast_to(dtype)?.copy()
    }

    /// `count` evenly spaced values from `first` to `last`, both included. They are computed in `f64`, as in NumPy.
    pub fn linspace<T: Float>(&self, first: f64, last: f64, count: usize) -> Result<Array<T>> {
        self.linspace_dyn(T::DTYPE, first, last, count).map(Array::wrap)
    }

    /// As [`Context::linspace`], for a float type known at run time.
    pub fn linspace_dyn(&self, dtype: DType, first: f64, last: f64, count: usize) -> Result<DynArray> {
        check_float("linspace", dtype)?;
        if !(last - first).is_finite() {
            let (first, last) = (Scalar::from(first), Scalar::from(last));
            return Err(Error::Argument(format!("the distance from {first} to {last} is not finite")));
        }
        let steps = count.max(2) - 1;
        let line = self.line(first, (last - first) / steps as f64, count)?;
        self.on_host(&self.indices(&[count])?.equal(steps as u64)?.select(last, line)?.cast_to(dtype)?)
    }

    fn line(&self, start: f64, step: f64, len: usize) -> Result<DynArray> {
        Ok(self.indices(&[len])?.cast_to(DType::F64)? * step + start)
    }

    /// Evaluates an expression that reads nothing on the host, whose `f64` is always there and always rounds alike,
    /// and stores the result as [`Context::array`] would.
    fn on_host(&self, expression: &DynArray) -> Result<DynArray> {
        let call = Call::new("eval", &[expression]).only_on_cpu();
        call.create(self, expression.dtype(), expression.shape(), write_whole)
    }
}

fn whole(value: Scalar) -> Result<i128> {
    let dtype = if value.to_f64() < 0.0 { DType::I64 } else { DType::U64 };
    Ok(dtype.admit(value)?.to_integer().unwrap_or_default())
}

fn check_float(call: &str, dtype: DType) -> Result<()> {
    if dtype.is_float() { Ok(()) } else { Err(Error::Type(format!("`{call}` gives floats, not {dtype}"))) }
}

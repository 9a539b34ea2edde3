//! Making arrays.

use crate::numeric::with_number;
use crate::{Array, Context, DType, DynArray, Element, Result, Scalar, bf16, f16};

impl Context {
    /// An array of zeros.
    pub fn zeros<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
        self.full_dyn(T::DTYPE, shape.as_ref(), 0).map(Array::wrap)
    }

    /// An array whose every element is `value`.
    pub fn full<T: Element>(&self, shape: impl AsRef<[usize]>, value: T) -> Result<Array<T>> {
        self.full_dyn(T::DTYPE, shape.as_ref(), value).map(Array::wrap)
    }

    /// As [`Context::full`], for a type known at run time.
    pub fn full_dyn(&self, dtype: DType, shape: &[usize], value: impl Into<Scalar>) -> Result<DynArray> {
        let value = value.into().cast_to(dtype);
        let bytes = match dtype {
            DType::F16 => value.cast::<f16>().to_ne_bytes().to_vec(),
            DType::BF16 => value.cast::<bf16>().to_ne_bytes().to_vec(),
            _ => with_number!(dtype, T => value.cast::<T>().to_ne_bytes().to_vec()),
        };
        self.array_from_bytes(dtype, &[], &bytes)?.broadcast_to(shape)?.copy()
    }
}

//! Arrays from the caller's memory.

use std::sync::Arc;

use super::{Array, DynArray, Host, Storage, element_count};
use crate::{Context, DType, Device, Element, Error, Result};

/// What [`Context::array`] takes: a borrowed slice, array or vector, or an owned vector.
pub trait IntoArray<T: Element>: sealed::Values<T> {}

mod sealed {
    use std::borrow::Cow;

    pub trait Values<T: Clone> {
        fn values<'a>(self) -> Cow<'a, [T]>
        where
            Self: 'a;
    }

    macro_rules! values {
        ($($type:ty $([$length:ident])?: $wrap:expr;)*) => {$(
            impl<T: crate::Element $(, const $length: usize)?> super::IntoArray<T> for $type {}

            impl<T: crate::Element $(, const $length: usize)?> Values<T> for $type {
                fn values<'a>(self) -> Cow<'a, [T]> where Self: 'a {
                    $wrap(self)
                }
            }
        )*};
    }

    values! {
        &[T]: Cow::from;
        &[T; N] [N]: Cow::from;
        &Vec<T>: Cow::from;
        Vec<T>: Cow::from;
    }
}

impl Context {
    /// A one-dimensional array of these values.
    ///
    /// Under [`Device::Gpu`] they are uploaded now, and must fit one buffer. Otherwise they stay in host memory, an
    /// owned vector without a copy, until a call on the GPU needs them.
    pub fn array<T: Element>(&self, values: impl IntoArray<T>) -> Result<Array<T>> {
        let values = values.values();
        let shape = [values.len()];
        let array = match values {
            std::borrow::Cow::Owned(values) if self.device() != Device::Gpu => {
                let storage = Storage::on_host(Host::from_vec(T::into_plain(values)));
                DynArray::from_storage(self, T::DTYPE, &shape, Arc::new(storage))
            }
            values => self.array_from_bytes(T::DTYPE, &shape, bytemuck::cast_slice(&values))?,
        };
        Ok(Array::wrap(array))
    }

    /// An array of a copy of `bytes`: its elements in row-major order and native byte order, at any alignment.
    /// For [`DType::Bool`], any byte but 0 is true.
    pub fn array_from_bytes(&self, dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<DynArray> {
        check_length(dtype, shape, bytes.len())?;
        let bytes = &*dtype.normalised(bytes);
        let storage = match self.device() {
            Device::Gpu => Storage::on_gpu(self.gpu()?.upload(bytes)?, bytes.len()),
            _ => Storage::on_host(Host::copy_of(bytes)?),
        };
        Ok(DynArray::from_storage(self, dtype, shape, Arc::new(storage)))
    }

    /// As [`Context::array_from_bytes`], but where the array stays on the host it keeps `owner` instead of a copy, if
    /// the bytes are aligned. They must not change while it does; writing to the array copies them first.
    pub fn array_from_owner<O>(&self, dtype: DType, shape: &[usize], owner: O) -> Result<DynArray>
    where
        O: AsRef<[u8]> + Send + Sync + 'static,
    {
        // Boxed first, because moving an owner may move its bytes.
        let host = Host::lent(owner);
        let bytes = host.bytes();
        check_length(dtype, shape, bytes.len())?;
        if self.device() == Device::Gpu
            || !bytes.as_ptr().addr().is_multiple_of(dtype.size())
            || matches!(dtype.normalised(bytes), std::borrow::Cow::Owned(_))
        {
            return self.array_from_bytes(dtype, shape, bytes);
        }
        Ok(DynArray::from_storage(self, dtype, shape, Arc::new(Storage::on_host(host))))
    }
}

fn check_length(dtype: DType, shape: &[usize], given: usize) -> Result<()> {
    match element_count(shape, dtype)? * dtype.size() {
        needed if needed == given => Ok(()),
        needed => Err(Error::Shape(format!("the shape {shape:?} of {dtype} takes {needed} bytes, not {given}"))),
    }
}

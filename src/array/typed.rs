//! The typed shell on an array.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use super::DynArray;
use crate::{Element, Error, Result};

/// An n-dimensional array of `T`.
///
/// It dereferences to a [`DynArray`], which has the methods that do not depend on `T`, such as `shape` and `stats`.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.array(&[3.0f32, 5.0, 8.0, 7.0])?.reshape([2, 2])?;
/// let distances = (&x * &x).sum_axis(1)?.sqrt()?; // recorded, and not waited for
/// assert_eq!(distances.shape(), [2]);
/// assert_eq!(distances.argmax().wait()?, 1);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Clone)]
pub struct Array<T> {
    pub(crate) untyped: DynArray,
    element: PhantomData<T>,
}

impl<T: Element> Array<T> {
    /// `untyped` holds elements of `T`.
    pub(crate) fn wrap(untyped: DynArray) -> Array<T> {
        debug_assert_eq!(untyped.dtype(), T::DTYPE);
        Array { untyped, element: PhantomData }
    }

    /// The same array without its static type.
    pub fn into_dyn(self) -> DynArray {
        self.untyped
    }
}

impl DynArray {
    /// The same array with a static type, which must be its own.
    pub fn typed<T: Element>(self) -> Result<Array<T>> {
        match self.dtype() == T::DTYPE {
            true => Ok(Array::wrap(self)),
            false => Err(Error::Type(format!("the array holds {}, not {}", self.dtype(), T::DTYPE))),
        }
    }
}

impl<T> Deref for Array<T> {
    type Target = DynArray;

    fn deref(&self) -> &DynArray {
        &self.untyped
    }
}

impl<T> AsRef<DynArray> for Array<T> {
    fn as_ref(&self) -> &DynArray {
        self
    }
}

impl<T> From<Array<T>> for DynArray {
    fn from(array: Array<T>) -> DynArray {
        array.untyped
    }
}

impl<T> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.untyped.fmt(f)
    }
}

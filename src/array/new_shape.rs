//! The shapes that `reshape` takes.

use super::element_count;
use crate::{DType, Error, Result};

/// The lengths of axes: anything that gives a `&[usize]`, or an array, slice or vector of `i32`, `i64` or `isize`, in
/// which one length may be -1. `E` is their type, and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    label = "expected lengths such as `[2, 3]`, `[rows as isize, -1]` or `x.shape()`"
)]
pub trait NewShape<E>: sealed::Lengths<E> {}

mod sealed {
    pub trait Lengths<E> {
        /// The shape, if it has as many elements as `old`.
        fn resolve(&self, old: &[usize], dtype: crate::DType) -> crate::Result<Vec<usize>>;
    }

    pub trait Signed: Copy + TryInto<i64> {}

    impl Signed for i32 {}
    impl Signed for i64 {}
    impl Signed for isize {}

    /// Leaves `[]` only one type to have.
    pub trait SomeAxes {}

    macro_rules! some_axes {
        ($($count:literal)*) => {$(impl SomeAxes for [(); $count] {})*};
    }

    some_axes!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
}

impl<S: AsRef<[usize]>> NewShape<usize> for S {}

impl<S: AsRef<[usize]>> sealed::Lengths<usize> for S {
    fn resolve(&self, old: &[usize], dtype: DType) -> Result<Vec<usize>> {
        fitting(self.as_ref().to_vec(), old, dtype)
    }
}

macro_rules! signed_shapes {
    ($($type:ty $(where $N:ident)?;)*) => {$(
        impl<E: sealed::Signed $(, const $N: usize)?> NewShape<E> for $type $(where [(); $N]: sealed::SomeAxes)? {}

        impl<E: sealed::Signed $(, const $N: usize)?> sealed::Lengths<E> for $type {
            fn resolve(&self, old: &[usize], dtype: DType) -> Result<Vec<usize>> {
                let lengths = self.iter().map(|&length| length.try_into().unwrap_or(i64::MAX));
                completed(&Vec::from_iter(lengths), old, dtype)
            }
        }
    )*};
}

signed_shapes! {
    [E; N] where N;
    &[E; N] where N;
    &[E];
    Vec<E>;
    &Vec<E>;
}

fn misfit(old: &[usize], shape: &dyn std::fmt::Debug, why: &str) -> Error {
    Error::Shape(format!("an array of shape {old:?} cannot take the shape {shape:?}{why}"))
}

fn fitting(shape: Vec<usize>, old: &[usize], dtype: DType) -> Result<Vec<usize>> {
    if element_count(&shape, dtype)? == old.iter().product() { Ok(shape) } else { Err(misfit(old, &shape, "")) }
}

fn completed(lengths: &[i64], old: &[usize], dtype: DType) -> Result<Vec<usize>> {
    let open = lengths.iter().position(|&length| length == -1);
    if lengths.iter().filter(|&&length| length < 0).count() > usize::from(open.is_some()) {
        return Err(misfit(old, &lengths, ": one length may be -1, and no other negative"));
    }
    let mut shape = Vec::from_iter(lengths.iter().map(|length| length.unsigned_abs().try_into().unwrap_or(usize::MAX)));
    if let Some(axis) = open {
        let (len, others) = (old.iter().product::<usize>(), element_count(&shape, dtype)?);
        if others == 0 || !len.is_multiple_of(others) {
            return Err(misfit(old, &lengths, ""));
        }
        shape[axis] = len / others;
    }
    fitting(shape, old, dtype)
}

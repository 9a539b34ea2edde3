//! The typed forms of the reductions along axes, and their short forms for one axis.

use super::Along;
use crate::{Array, DynArray, Element, Result};

impl<T: Element> Array<T> {
    /// See [`DynArray::along`].
    pub fn along(&self, axes: impl AsRef<[isize]>) -> Along<Array<T>> {
        Along::new(self.clone(), axes.as_ref())
    }
}

macro_rules! reductions {
    ($($name:ident, $short:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        impl<T: Element> Along<Array<T>> {$(
            #[doc = concat!("As the untyped [`", stringify!($name), "`](#method.", stringify!($name), ").")]
            pub fn $name(&self, $($argument: $type),*) -> Result<Array<$result>> {
                self.with(self.array.untyped.clone()).$name($($argument),*).map(Array::wrap)
            }
        )*}

        impl DynArray {$(
            #[doc = concat!("[`Along::", stringify!($name), "`] over one axis.")]
            pub fn $short(&self, axis: isize, $($argument: $type),*) -> Result<DynArray> {
                self.along([axis]).$name($($argument),*)
            }
        )*}

        impl<T: Element> Array<T> {$(
            #[doc = concat!("[`Along::", stringify!($name), "`] over one axis.")]
            pub fn $short(&self, axis: isize, $($argument: $type),*) -> Result<Array<$result>> {
                self.along([axis]).$name($($argument),*)
            }
        )*}
    };
}

reductions! {
    sum, sum_axis() -> T::Sum;
    product, product_axis() -> T::Sum;
    min, min_axis() -> T;
    max, max_axis() -> T;
    argmin, argmin_axis() -> i64;
    argmax, argmax_axis() -> i64;
    all, all_axis() -> bool;
    any, any_axis() -> bool;
    mean, mean_axis() -> T::Real;
    variance, variance_axis(ddof: u64) -> T::Real;
    std, std_axis(ddof: u64) -> T::Real;
    norm, norm_axis(p: f64) -> T::Real;
}

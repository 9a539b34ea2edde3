//! The table of reductions. A row gives one its name, its methods, and its place in Python and JavaScript.

use super::whole::{Values, request};
use super::{Along, Options, Reducing, Reduction, operators};
use crate::names::names;
use crate::{Array, DynArray, Element, Request, Result, Scalar};

/// A row is `Variant = name, short form for one axis (parameter = default): its function in operators/`, then the type
/// of the result for an untyped array, for a typed one, left on the device, and along axes.
macro_rules! reductions {
    ($(
        $(#[doc = $doc:literal])+
        $variant:ident = $name:ident, $short:ident($($parameter:ident: $type:ty = $default:literal)?): $define:path,
        $untyped:ty, $typed:ty, $on_device:ty, $along:ty;
    )*) => {
        /// A reduction, chosen at run time. Arrays and [`Along`] also have a method for each.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ReductionOp {
            $($(#[doc = $doc])+ $variant,)*
        }

        names!(ReductionOp, Argument, "reduction" { $($variant = stringify!($name)),* });

        impl ReductionOp {
            /// What it computes, in a sentence or two.
            pub const fn description(self) -> &'static str {
                match self {
                    $(ReductionOp::$variant => concat!($($doc),+).trim_ascii(),)*
                }
            }

            /// The name and the default of the number that it takes, if it takes one.
            pub fn parameter(self) -> Option<(&'static str, f64)> {
                match self {
                    $(ReductionOp::$variant => None$(.or(Some((stringify!($parameter), $default))))?,)*
                }
            }

            /// How many values it gives. In an array, several lie along a new first axis.
            pub const fn outputs(self) -> usize {
                match self {
                    $(ReductionOp::$variant => <$untyped as Values>::COUNT,)*
                }
            }

            pub(crate) fn define(self, array: &DynArray, options: Options) -> Result<Reduction> {
                match self {
                    $(ReductionOp::$variant => $define(array, options),)*
                }
            }
        }

        impl DynArray {$(
            $(#[doc = $doc])+
            pub fn $name(&self $(, $parameter: $type)?) -> Request<$untyped, Reducing<DynArray>> {
                request(self, 0.0 $(+ $parameter as f64)?, $define, Ok)
            }

            #[doc = concat!("[`Along::", stringify!($name), "`] over one axis.")]
            pub fn $short(&self, axis: isize $(, $parameter: $type)?) -> Result<DynArray> {
                self.along([axis]).$name($($parameter)?)
            }
        )*}

        impl<T: Element> Array<T> {$(
            $(#[doc = $doc])+
            pub fn $name(&self $(, $parameter: $type)?) -> Request<$typed, Reducing<Array<$on_device>>> {
                request(self, 0.0 $(+ $parameter as f64)?, $define, DynArray::typed)
            }

            #[doc = concat!("[`Along::", stringify!($name), "`] over one axis.")]
            pub fn $short(&self, axis: isize $(, $parameter: $type)?) -> Result<Array<$along>> {
                self.along([axis]).$name($($parameter)?)
            }
        )*}

        impl Along<DynArray> {$(
            $(#[doc = $doc])+
            pub fn $name(&self $(, $parameter: $type)?) -> Result<DynArray> {
                self.apply(ReductionOp::$variant, 0.0 $(+ $parameter as f64)?)
            }
        )*}

        impl<T: Element> Along<Array<T>> {$(
            $(#[doc = $doc])+
            pub fn $name(&self $(, $parameter: $type)?) -> Result<Array<$along>> {
                self.apply(ReductionOp::$variant, 0.0 $(+ $parameter as f64)?)?.typed()
            }
        )*}
    };
}

/// The type of a mean or a norm that stays on the device.
type Real<T> = <<T as Element>::Total as Element>::Real;

reductions! {
    /// The sum; 0 for no elements. That of integers is 64 bits wide: beyond that it wraps in an array, and is an error
    /// on the host.
    Sum = sum, sum_axis(): operators::sum::sum, Scalar, T::Wide, T::Total, T::Sum;
    /// The product; 1 for no elements. Integers wrap at 64 bits, and floats never overflow or underflow on the way.
    Product = product, product_axis(): operators::product::product, Scalar, T::Wide, T::Total, T::Sum;
    /// The least element. -0 counts as less than +0.
    Min = min, min_axis(): operators::extreme::min, Scalar, T::Wide, T::Total, T;
    /// The greatest element.
    Max = max, max_axis(): operators::extreme::max, Scalar, T::Wide, T::Total, T;
    /// The least and the greatest element, in one pass.
    MinMax = min_max, min_max_axis(): operators::min_max::min_max, [Scalar; 2], [T::Wide; 2], T::Total, T;
    /// The index of the first least element, or of the first NaN. In a whole array it counts in row-major order.
    ArgMin = argmin, argmin_axis(): operators::position::argmin, u64, u64, i64, i64;
    /// The index of the first greatest element, or of the first NaN. In a whole array it counts in row-major order.
    ArgMax = argmax, argmax_axis(): operators::position::argmax, u64, u64, i64, i64;
    /// Whether no element is zero; true for no elements.
    All = all, all_axis(): operators::extreme::all, bool, bool, bool, bool;
    /// Whether some element is not zero.
    Any = any, any_axis(): operators::extreme::any, bool, bool, bool, bool;
    /// How many elements are not zero. NaN is not zero.
    CountNonzero = count_nonzero, count_nonzero_axis(): operators::sum::count_nonzero, u64, u64, i64, i64;
    /// The mean; NaN for no elements.
    Mean = mean, mean_axis(): operators::mean::mean, f64, f64, Real<T>, T::Real;
    /// The sum of squared deviations from the mean, over the count less `ddof`; NaN unless that is positive. Its
    /// accuracy does not depend on how far the data is from zero.
    Variance = variance, variance_axis(ddof: u64 = 0.0): operators::moments::variance, f64, f64, Real<T>, T::Real;
    /// The square root of the variance, also where that is out of range.
    Std = std, std_axis(ddof: u64 = 0.0): operators::moments::std, f64, f64, Real<T>, T::Real;
    /// The vector norm of order `p`, which is at least 1 and may be infinite. It overflows or underflows only if the
    /// result does.
    Norm = norm, norm_axis(p: f64 = 2.0): operators::norm::norm, f64, f64, Real<T>, T::Real;
}

//! The calls that reduce vectors and matrices to one number.

use std::pin::Pin;
use std::task::Poll;

use super::request::{Kind, Request, magnitudes};
use crate::names::names;
use crate::task::Task;
use crate::{ArgReduceRequest, Array, DynArray, Element, Result, Scalar};

/// A norm of a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatrixNorm {
    /// The root of the sum of all squares.
    Frobenius,
    /// The greatest sum of magnitudes in a column.
    One,
    /// The greatest sum of magnitudes in a row.
    Infinity,
}

names!(MatrixNorm, Argument, "matrix norm" { Frobenius = "frobenius", One = "one", Infinity = "infinity" });

/// The future of a dot product or a norm, which gives a `V`, or leaves an `A` on the device.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.array(&[1e8f32, 3.0, -1e8])?;
/// assert_eq!(x.dot(&ctx.array(&[1.0, 0.5, 1.0])?).exact().wait()?, 1.5);
/// assert_eq!(ctx.array(&[3u8, 4])?.nrm2().wait()?, 5.0);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct TotalRequest<V, A> {
    request: Request,
    as_value: fn(Scalar) -> V,
    as_array: fn(DynArray) -> A,
    task: Task<Scalar>,
}

impl<V, A> TotalRequest<V, A> {
    fn new(array: &DynArray, kind: Kind, as_value: fn(Scalar) -> V, as_array: fn(DynArray) -> A) -> Self {
        TotalRequest {
            request: Request { array: array.clone(), kind, exact: false },
            as_value,
            as_array,
            task: Task::new(),
        }
    }

    /// Gives the correctly rounded `f64`, which has the same bits on every device and in every order.
    ///
    /// Dot products and the 1-, 2- and ∞-norms of `f64` and of integers are so anyway. Other orders, and the 1- and
    /// ∞-norms of a matrix of floats, have no exact form.
    pub fn exact(mut self) -> Self {
        self.request.exact = true;
        self
    }

    /// Leaves the result on the device, as an array with no axes that can be the `alpha` of `axpy` or `scal`.
    ///
    /// It holds `f32` for floats of up to 32 bits. It is never exact, and a total of integers wraps.
    pub fn to_array(self) -> Result<A> {
        self.request.array().map(self.as_array)
    }
}

impl<V, A> Future for TotalRequest<V, A> {
    type Output = Result<V>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Result<V>> {
        let TotalRequest { request, as_value, task, .. } = self.get_mut();
        task.poll(cx, || request.clone().value()).map_ok(*as_value)
    }
}

macro_rules! totals {
    (other: $other:ty, sum: $sum:ty, norm: $norm:ty, $as_sum:expr, $as_array:expr) => {
        /// `Σ x[i] × y[i]` over all elements of two arrays of one shape. A total of integers is exact, or an error.
        pub fn dot(&self, other: $other) -> $sum {
            TotalRequest::new(self, Kind::Dot(AsRef::<DynArray>::as_ref(&other).clone()), $as_sum, $as_array)
        }

        /// `Σ |x[i]|` over all elements. A total of integers is exact, or an error.
        pub fn asum(&self) -> $sum {
            TotalRequest::new(self, Kind::Magnitudes, $as_sum, $as_array)
        }

        /// `√(Σ x[i]²)` over all elements, free of overflow and underflow, for every type on every GPU.
        pub fn nrm2(&self) -> $norm {
            self.norm(2.0)
        }

        /// The vector norm `(Σ |x[i]|^p)^(1/p)` of all elements. `p` is at least 1, and may be infinite.
        pub fn norm(&self, p: f64) -> $norm {
            TotalRequest::new(self, Kind::Norm(p), Scalar::to_f64, $as_array)
        }

        /// A norm of an array of two axes.
        pub fn matrix_norm(&self, norm: MatrixNorm) -> $norm {
            TotalRequest::new(self, Kind::Matrix(norm), Scalar::to_f64, $as_array)
        }
    };
}

impl DynArray {
    totals!(other: impl AsRef<DynArray>, sum: TotalRequest<Scalar, DynArray>, norm: TotalRequest<f64, DynArray>, |value| value, |array| array);

    /// The row-major index, from 0, of the first element of greatest magnitude, or of the first NaN.
    pub fn iamax(&self) -> ArgReduceRequest {
        self.carrying(magnitudes(self)).argmax()
    }

    /// The row-major index, from 0, of the first element of least magnitude, or of the first NaN.
    pub fn iamin(&self) -> ArgReduceRequest {
        self.carrying(magnitudes(self)).argmin()
    }
}

impl<T: Element> Array<T> {
    totals!(
        other: &Array<T>,
        sum: TotalRequest<T::Wide, Array<T::Total>>,
        norm: TotalRequest<f64, Array<<T::Total as Element>::Real>>,
        Scalar::cast,
        Array::wrap
    );
}

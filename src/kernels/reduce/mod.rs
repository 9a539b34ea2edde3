//! Whole-array reductions.

mod cpu;
mod gpu;
mod op;
mod partial;
mod run;
pub(crate) mod tree;
pub(crate) mod tuning;

use std::pin::Pin;
use std::task::{Poll, ready};

use futures_util::TryFutureExt;
pub use op::ReductionOp;
use partial::Kind;
use run::Request;

use crate::task::Task;
use crate::{Array, DynArray, Element, Result, Scalar};

/// The future of a whole-array reduction, whose methods set options.
///
/// It gives a `V`: `f64`, `i64` or `u64` for a typed array, and a [`Scalar`] for an untyped one.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.array(&[1e8f32, 1.5, f32::NAN, -1e8])?;
/// assert!(x.max().wait()?.is_nan());
/// assert_eq!(x.sum().skip_nan().exact().wait()?, 1.5);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct ReduceRequest<V, A> {
    request: Request,
    as_value: fn(Scalar) -> V,
    as_array: fn(DynArray) -> A,
    task: Task<Scalar>,
}

impl<V, A> ReduceRequest<V, A> {
    fn new(array: &DynArray, op: ReductionOp, as_value: fn(Scalar) -> V, as_array: fn(DynArray) -> A) -> Self {
        let kind = match op {
            ReductionOp::Sum => Kind::Sum,
            ReductionOp::Product => Kind::Product,
            ReductionOp::Min | ReductionOp::Max => Kind::Extreme { minimum: op == ReductionOp::Min, indexed: false },
        };
        ReduceRequest { request: Request::new(array, kind), as_value, as_array, task: Task::new() }
    }

    /// Leaves NaNs out, where otherwise one makes the result NaN.
    pub fn skip_nan(mut self) -> Self {
        self.request.skip_nan = true;
        self
    }

    /// Gives the correctly rounded sum, which has the same bits on every device and in every order.
    ///
    /// Sums of integers and of `f64`, minima and maxima are exact anyway. A product of floats has no exact form.
    pub fn exact(mut self) -> Self {
        self.request.exact = true;
        self
    }

    /// Leaves the result on the device, as an array with no axes, so that nothing waits.
    ///
    /// Its type is [`Element::Total`]. A sum of floats is then never exact, and one of integers wraps.
    pub fn to_array(self) -> Result<A> {
        self.request.array().map(self.as_array)
    }
}

impl<V, A> Future for ReduceRequest<V, A> {
    type Output = Result<V>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Result<V>> {
        let ReduceRequest { request, as_value, task, .. } = self.get_mut();
        Poll::Ready(ready!(task.poll(cx, || request.clone().value())).map(*as_value))
    }
}

/// The future of [`DynArray::argmin`] and [`DynArray::argmax`].
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct ArgReduceRequest {
    request: Request,
    task: Task<Scalar>,
}

impl ArgReduceRequest {
    /// Leaves NaNs out, where otherwise the first one is the result.
    pub fn skip_nan(mut self) -> Self {
        self.request.skip_nan = true;
        self
    }
}

impl Future for ArgReduceRequest {
    type Output = Result<u64>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Result<u64>> {
        let ArgReduceRequest { request, task } = self.get_mut();
        task.poll(cx, || request.clone().value()).map_ok(Scalar::cast)
    }
}

macro_rules! named_reductions {
    ($future:ty) => {
        /// The sum, by a fixed tree: the same from run to run. See [`ReduceRequest::exact`].
        pub fn sum(&self) -> $future {
            self.reduce(ReductionOp::Sum)
        }

        /// The least element, or [`Error::Empty`](crate::Error::Empty).
        pub fn min(&self) -> $future {
            self.reduce(ReductionOp::Min)
        }

        /// The greatest element, or [`Error::Empty`](crate::Error::Empty).
        pub fn max(&self) -> $future {
            self.reduce(ReductionOp::Max)
        }

        /// The product; see [`ReductionOp::Product`].
        pub fn product(&self) -> $future {
            self.reduce(ReductionOp::Product)
        }
    };
}

impl DynArray {
    /// Reduces all elements to one value. It works for every type on every GPU.
    pub fn reduce(&self, op: ReductionOp) -> ReduceRequest<Scalar, DynArray> {
        ReduceRequest::new(self, op, |value| value, |array| array)
    }

    named_reductions!(ReduceRequest<Scalar, DynArray>);

    /// The row-major index of the first least element, or [`Error::Empty`](crate::Error::Empty).
    pub fn argmin(&self) -> ArgReduceRequest {
        ArgReduceRequest {
            request: Request::new(self, Kind::Extreme { minimum: true, indexed: true }),
            task: Task::new(),
        }
    }

    /// The row-major index of the first greatest element, or [`Error::Empty`](crate::Error::Empty).
    pub fn argmax(&self) -> ArgReduceRequest {
        ArgReduceRequest {
            request: Request::new(self, Kind::Extreme { minimum: false, indexed: true }),
            task: Task::new(),
        }
    }

    /// How many elements are not zero. NaN is not zero.
    pub fn count_nonzero(&self) -> impl Future<Output = Result<u64>> + Send + use<> {
        Request::new(self, Kind::NonZero).value().map_ok(Scalar::cast)
    }

    /// Whether no element is zero; true for an empty array.
    pub fn all(&self) -> impl Future<Output = Result<bool>> + Send + use<> {
        let len = self.len() as u64;
        self.count_nonzero().map_ok(move |count| count == len)
    }

    /// Whether some element is not zero.
    pub fn any(&self) -> impl Future<Output = Result<bool>> + Send + use<> {
        self.count_nonzero().map_ok(|count| count > 0)
    }
}

impl<T: Element> Array<T> {
    /// Reduces all elements to one value of the wide type. It works for every type on every GPU.
    pub fn reduce(&self, op: ReductionOp) -> ReduceRequest<T::Wide, Array<T::Total>> {
        ReduceRequest::new(self, op, Scalar::cast, Array::wrap)
    }

    named_reductions!(ReduceRequest<T::Wide, Array<T::Total>>);
}

//! Exact quantiles, the median and the mode, by radix selection on ordered keys.
//!
//! Each pass is the counting pass of `histogram`, which has the shader and the CPU twin.

#[cfg(feature = "serde")]
mod format;
mod gpu;
pub(crate) mod link;
pub(super) mod method;
mod mode;
mod radix;
mod ranking;
mod search;
mod to_array;

pub use method::QuantileMethod;
pub use mode::Mode;
pub use ranking::Ranking;
pub use search::{QuantileSearch, QuantileTally};

use crate::exec::Subject;
use crate::{Array, DynArray, Element, Request};

impl DynArray {
    /// The quantiles at these probabilities, as `numpy.nanquantile` gives them for the values widened to `f64`.
    ///
    /// They come from exact ranks, so they have the same bits on every device. The array is read a few times, and is
    /// neither sorted nor changed. NaNs are skipped.
    ///
    /// # Errors
    ///
    /// [`Error::Empty`](crate::Error::Empty) if there are no values, and [`Error::Argument`](crate::Error::Argument)
    /// unless every probability is from 0 to 1.
    ///
    /// ```
    /// use treefold::{Context, Device, QuantileMethod, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let x = ctx.array(&[40u16, 10, 0, 30, 20])?;
    /// assert_eq!(x.quantiles(&[0.0, 0.5]).nodata(0).wait()?, [10.0, 25.0]);
    /// assert_eq!(x.quantiles(&[0.3]).method(QuantileMethod::Higher).wait()?, [20.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn quantiles(&self, probabilities: &[f64]) -> Request<Vec<f64>, Ranking<DynArray>> {
        ranking::quantiles(self, probabilities, Ok)
    }

    /// The middle value, or the correctly rounded mean of the middle two. NaNs are skipped.
    ///
    /// # Errors
    ///
    /// [`Error::Empty`](crate::Error::Empty) if there are no values.
    pub fn median(&self) -> Request<f64, Ranking<DynArray>> {
        ranking::median(self, Ok)
    }

    /// The most frequent value, and how often it occurs. NaNs are skipped, and -0 counts as +0.
    ///
    /// Types of 8 and 16 bits take one pass, and wider ones a few where values repeat much. Where they do not, a GPU
    /// sorts them, and the CPU takes a pass for every 2^21.
    ///
    /// # Errors
    ///
    /// [`Error::Empty`](crate::Error::Empty) if there are no values.
    pub fn mode(&self) -> Request<Mode> {
        Request::new(Subject::of(self), (), |subject, ()| {
            Box::pin(async { mode::find(subject.for_statistics()?).await })
        })
    }
}

/// The type of quantiles that stay on the device.
type Real<T> = <<T as Element>::Total as Element>::Real;

impl<T: Element> Array<T> {
    /// See [`DynArray::quantiles`].
    pub fn quantiles(&self, probabilities: &[f64]) -> Request<Vec<f64>, Ranking<Array<Real<T>>>> {
        ranking::quantiles(self, probabilities, DynArray::typed)
    }

    /// See [`DynArray::median`].
    pub fn median(&self) -> Request<f64, Ranking<Array<Real<T>>>> {
        ranking::median(self, DynArray::typed)
    }
}

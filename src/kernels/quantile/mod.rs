//! Exact quantiles, the median and the mode, by radix selection on ordered keys.
//!
//! Each pass is the counting pass of `histogram`, which has the shader and the CPU twin.

#[cfg(feature = "serde")]
mod format;
mod method;
mod mode;
mod radix;
mod search;

use std::pin::Pin;
use std::task::Poll;

pub use method::QuantileMethod;
pub use mode::Mode;
pub use search::{QuantileSearch, QuantileTally};

use super::histogram::Passes;
use super::{Sample, sample_options};
use crate::task::Task;
use crate::{DynArray, Result};

impl DynArray {
    /// The quantiles at these probabilities, as `numpy.nanquantile` gives them for the values widened to `f64`.
    ///
    /// They come from exact ranks, so they have the same bits on every device. The array is read a few times, and is
    /// neither sorted, copied nor changed. NaNs are skipped.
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
    pub fn quantiles(&self, probabilities: &[f64]) -> QuantilesRequest {
        let (probabilities, method) = (probabilities.to_vec(), QuantileMethod::Linear);
        QuantilesRequest { sample: Sample::of(self), probabilities, method, task: Task::new() }
    }

    /// The middle value, or the correctly rounded mean of the middle two. NaNs are skipped.
    ///
    /// # Errors
    ///
    /// [`Error::Empty`](crate::Error::Empty) if there are no values.
    pub fn median(&self) -> MedianRequest {
        MedianRequest { sample: Sample::of(self), task: Task::new() }
    }

    /// The most frequent value, and how often it occurs. NaNs are skipped, and -0 counts as +0.
    ///
    /// Types of 8 and 16 bits take one pass, and wider ones a few where values repeat much. Where they do not, it takes
    /// a pass for every 2^21 of them, and the host sorts those.
    ///
    /// # Errors
    ///
    /// [`Error::Empty`](crate::Error::Empty) if there are no values.
    pub fn mode(&self) -> ModeRequest {
        ModeRequest { sample: Sample::of(self), task: Task::new() }
    }
}

/// The future of [`DynArray::quantiles`].
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct QuantilesRequest {
    sample: Sample,
    probabilities: Vec<f64>,
    method: QuantileMethod,
    task: Task<Vec<f64>>,
}

impl QuantilesRequest {
    sample_options!();

    /// Chooses how a quantile is read from the sorted values. The default is [`QuantileMethod::Linear`].
    pub fn method(mut self, method: QuantileMethod) -> Self {
        self.method = method;
        self
    }
}

impl Future for QuantilesRequest {
    type Output = Result<Vec<f64>>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let QuantilesRequest { sample, probabilities, method, task } = self.get_mut();
        task.poll(cx, || {
            let search = QuantileSearch::new(sample.array.dtype(), probabilities, *method);
            sample.run(move |sample| {
                let search = search.clone();
                async { complete(search?, sample).await?.quantiles() }
            })
        })
    }
}

/// The future of [`DynArray::median`].
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct MedianRequest {
    sample: Sample,
    task: Task<f64>,
}

impl MedianRequest {
    sample_options!();
}

impl Future for MedianRequest {
    type Output = Result<f64>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let MedianRequest { sample, task } = self.get_mut();
        task.poll(cx, || sample.run(median))
    }
}

/// The future of [`DynArray::mode`].
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct ModeRequest {
    sample: Sample,
    task: Task<Mode>,
}

impl ModeRequest {
    sample_options!();
}

impl Future for ModeRequest {
    type Output = Result<Mode>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let ModeRequest { sample, task } = self.get_mut();
        task.poll(cx, || sample.run(mode::find))
    }
}

async fn median(sample: Sample) -> Result<f64> {
    let search = QuantileSearch::new(sample.array.dtype(), &[0.5], QuantileMethod::Midpoint)?;
    Ok(complete(search, sample).await?.combine(|[low, high], _| low.midpoint(high))?[0])
}

/// Makes all the passes of a new search.
async fn complete(mut search: QuantileSearch, sample: Sample) -> Result<QuantileSearch> {
    let mut rule = radix::first_rule(search.dtype, Some(sample.array.len()));
    let mut passes = Passes::over(sample);
    while !search.is_done() {
        let tally = passes.count("quantiles", rule.clone()).await?;
        search.narrow(&rule, &tally)?;
        rule = search.next_rule();
    }
    Ok(search)
}

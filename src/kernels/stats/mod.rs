//! Exact statistics and exact sums.

mod cpu;
mod gpu;
mod tally;
pub(crate) mod tuning;

use std::pin::Pin;
use std::task::Poll;

pub(crate) use tally::{ExactTotal, Tally, Terms};

use super::{Sample, sample_options};
use crate::exec::{Fold, Source};
use crate::task::Task;
use crate::{DynArray, Result, Summary};

impl DynArray {
    /// Counts, extremes, sum, mean and variance in one pass, exactly: the same bits on every device.
    ///
    /// NaNs are skipped and counted; infinities are values. It works for every type on every GPU.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let heights = ctx.array(&[10_000_001f32, -9999.0, 10_000_003.0, 10_000_002.0])?;
    /// let summary = heights.stats().nodata(-9999.0).wait()?;
    /// assert_eq!((summary.mean(), summary.std(1)), (Some(10_000_002.0), Some(1.0)));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn stats(&self) -> StatsRequest {
        StatsRequest { sample: Sample::of(self), task: Task::new() }
    }
}

/// The future of [`DynArray::stats`], whose methods say which elements to leave out.
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct StatsRequest {
    sample: Sample,
    task: Task<Summary>,
}

impl StatsRequest {
    sample_options!();
}

impl Future for StatsRequest {
    type Output = Result<Summary>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let StatsRequest { sample, task } = self.get_mut();
        task.poll(cx, || sample.run(summarise))
    }
}

pub(super) async fn summarise(sample: Sample) -> Result<Summary> {
    let dtype = sample.array.dtype();
    let mut tally = Tally::new(dtype, Terms::Stats, sample.nodata.keys(dtype)?);
    <dyn Fold>::add(&mut tally, sample.source()?).await?;
    tally.summary(sample.array.context()).await
}

/// The exact sum of `terms` over a source of one array, or of two arrays of one type for [`Terms::Products`].
pub(crate) async fn exact_total(source: Source, terms: Terms) -> Result<ExactTotal> {
    let context = source.context().clone();
    let mut tally = Tally::new(source.dtype(0), terms, None);
    <dyn Fold>::add(&mut tally, source).await?;
    tally.total(&context).await
}

//! Exact statistics and exact sums.

mod cpu;
mod gpu;
mod tally;
pub(crate) mod tuning;

use std::pin::Pin;
use std::task::Poll;

pub(crate) use tally::{ExactTotal, Tally, Terms};

use super::Fold;
use crate::numeric::Nodata;
use crate::source::Source;
use crate::task::Task;
use crate::{DynArray, Result, Scalar, Summary};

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
    pub fn stats(&self) -> Stats {
        Stats { array: self.clone(), mask: None, nodata: Nodata::None, task: Task::new() }
    }
}

/// The future of [`DynArray::stats`], whose methods say which elements to leave out.
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct Stats {
    array: DynArray,
    mask: Option<DynArray>,
    nodata: Nodata,
    task: Task<Summary>,
}

impl Stats {
    /// Leaves out the elements equal to `value`, which for an array of floats is first rounded to their type.
    /// A value that the type cannot hold matches nothing.
    pub fn nodata(mut self, value: impl Into<Scalar>) -> Self {
        self.nodata = Nodata::Value(value.into());
        self
    }

    /// Leaves out the elements from `low` to `high`, both included, instead of a single value.
    pub fn nodata_range(mut self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Self {
        self.nodata = Nodata::Range(low.into(), high.into());
        self
    }

    /// Keeps only the elements where `mask`, an array of `bool` or `u8` of the same shape, is not zero.
    /// The others count as nodata.
    pub fn mask(mut self, mask: impl AsRef<DynArray>) -> Self {
        self.mask = Some(mask.as_ref().clone());
        self
    }
}

impl Future for Stats {
    type Output = Result<Summary>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let Stats { array, mask, nodata, task } = self.get_mut();
        task.poll(cx, || summarise(array.clone(), mask.clone(), *nodata))
    }
}

async fn summarise(array: DynArray, mask: Option<DynArray>, nodata: Nodata) -> Result<Summary> {
    let mut tally = Tally::new(array.dtype(), Terms::Stats, nodata.keys(array.dtype())?);
    tally.add(Source::new(&[&array], mask.as_ref())?).await?;
    tally.summary(array.context()).await
}

/// The exact sum of `terms` over a source of one array, or of two arrays of one type for [`Terms::Products`].
pub(crate) async fn exact_total(source: Source, terms: Terms) -> Result<ExactTotal> {
    let context = source.context().clone();
    let mut tally = Tally::new(source.dtype(0), terms, None);
    tally.add(source).await?;
    tally.total(&context).await
}

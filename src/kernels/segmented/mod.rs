//! Exact statistics of many weighted segments of one array.

mod cpu;
mod gpu;
mod segments;
mod summary;

use std::pin::Pin;
use std::task::Poll;

pub use segments::Segments;
pub use summary::WeightedSummary;

use crate::context::Side;
use crate::numeric::Nodata;
use crate::source::Source;
use crate::task::Task;
use crate::{DynArray, Error, Result, Scalar};

/// Roughly the operations for each element of a run.
const OPERATIONS: u64 = 64;

impl DynArray {
    /// A [`WeightedSummary`] for each segment of a one-dimensional array. NaNs are skipped.
    ///
    /// Sums of weight, weight × value and weight × value² are exact, so the results have the same bits on every
    /// device and for any order or division of the runs. It runs on every GPU, for every type.
    ///
    /// ```
    /// use treefold::{Context, Device, Segments, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let segments = Segments::from_runs([vec![(0..2, 1.0)], vec![(1..2, 0.25), (2..4, 0.75)]])?;
    /// let summaries = ctx.array(&[1u16, 2, 6, 0])?.segmented_stats(&segments).nodata(0).wait()?;
    /// assert_eq!((summaries[0].mean(), summaries[1].mean()), (Some(1.5), Some(5.0)));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the array is not one-dimensional, or a run passes its end.
    pub fn segmented_stats(&self, segments: &Segments) -> SegmentedStats {
        let request = Request { array: self.clone(), segments: segments.clone(), mask: None, nodata: Nodata::None };
        SegmentedStats { request, task: Task::new() }
    }
}

/// The future of [`DynArray::segmented_stats`].
#[derive(Debug)]
#[must_use = "it does nothing until it is awaited"]
pub struct SegmentedStats {
    request: Request,
    task: Task<Vec<WeightedSummary>>,
}

#[derive(Debug, Clone)]
struct Request {
    array: DynArray,
    segments: Segments,
    mask: Option<DynArray>,
    nodata: Nodata,
}

impl SegmentedStats {
    /// Leaves out the elements that equal `value`.
    pub fn nodata(mut self, value: impl Into<Scalar>) -> Self {
        self.request.nodata = Nodata::Value(value.into());
        self
    }

    /// Leaves out the elements from `low` to `high`, both included.
    pub fn nodata_range(mut self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Self {
        self.request.nodata = Nodata::Range(low.into(), high.into());
        self
    }

    /// Leaves out the elements where `mask`, an array of `bool` or `u8` of the same shape, is 0.
    pub fn mask(mut self, mask: &DynArray) -> Self {
        self.request.mask = Some(mask.clone());
        self
    }
}

impl Future for SegmentedStats {
    type Output = Result<Vec<WeightedSummary>>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let SegmentedStats { request, task } = self.get_mut();
        task.poll(cx, || request.clone().run())
    }
}

impl Request {
    async fn run(self) -> Result<Vec<WeightedSummary>> {
        let Request { array, segments, mask, nodata } = self;
        let source = Source::new(&[&array], mask.as_ref())?;
        if array.ndim() != 1 || segments.reach() > array.len() {
            let (reach, shape) = (segments.reach(), array.shape());
            return Err(Error::Shape(format!("the segments need one dimension of {reach} or more, not {shape:?}")));
        }
        let nodata = nodata.keys(array.dtype())?;
        let mut summaries = vec![WeightedSummary::empty(array.dtype()); segments.len()];
        let operations = OPERATIONS.saturating_mul(segments.elements()).div_ceil(array.len().max(1) as u64);
        match source.place("segmented_stats", operations).await? {
            Side::Gpu => gpu::summarise(&source, &segments, nodata, &mut summaries).await?,
            Side::Cpu => cpu::summarise(&source, &segments, nodata, &mut summaries).await?,
        }
        Ok(summaries)
    }
}

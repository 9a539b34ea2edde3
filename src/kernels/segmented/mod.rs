//! Exact statistics of many weighted segments of one array.

mod cpu;
mod gpu;
mod segments;
mod summary;

use std::pin::Pin;
use std::task::Poll;

pub use segments::Segments;
pub use summary::WeightedSummary;

use super::{Sample, sample_options};
use crate::context::Side;
use crate::task::Task;
use crate::{DynArray, Error, Result};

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
    pub fn segmented_stats(&self, segments: &Segments) -> SegmentedStatsRequest {
        SegmentedStatsRequest { sample: Sample::of(self), segments: segments.clone(), task: Task::new() }
    }
}

/// The future of [`DynArray::segmented_stats`].
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct SegmentedStatsRequest {
    sample: Sample,
    segments: Segments,
    task: Task<Vec<WeightedSummary>>,
}

impl SegmentedStatsRequest {
    sample_options!();
}

impl Future for SegmentedStatsRequest {
    type Output = Result<Vec<WeightedSummary>>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let SegmentedStatsRequest { sample, segments, task } = self.get_mut();
        task.poll(cx, || {
            let segments = segments.clone();
            sample.run(move |sample| summarise(sample, segments.clone()))
        })
    }
}

async fn summarise(sample: Sample, segments: Segments) -> Result<Vec<WeightedSummary>> {
    let (source, array) = (sample.source()?, &sample.array);
    if array.ndim() != 1 || segments.reach() > array.len() {
        let (reach, shape) = (segments.reach(), array.shape());
        return Err(Error::Shape(format!("the segments need one dimension of {reach} or more, not {shape:?}")));
    }
    let nodata = sample.nodata.keys(array.dtype())?;
    let mut summaries = vec![WeightedSummary::empty(array.dtype()); segments.len()];
    let operations = OPERATIONS.saturating_mul(segments.elements()).div_ceil(array.len().max(1) as u64);
    match source.place("segmented_stats", operations).await? {
        Side::Gpu => gpu::summarise(&source, &segments, nodata, &mut summaries).await?,
        Side::Cpu => cpu::summarise(&source, &segments, nodata, &mut summaries).await?,
    }
    Ok(summaries)
}

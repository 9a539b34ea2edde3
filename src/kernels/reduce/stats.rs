//! Exact statistics, of a whole array and of weighted segments.

use super::{Segments, exact};
use crate::kernels::Sample;
use crate::{DynArray, Request, Summary, WeightedSummary};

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
    pub fn stats(&self) -> Request<Summary> {
        Sample::request(self, (), |sample, ()| Box::pin(exact::summarise(sample)))
    }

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
    /// [`Error::Shape`](crate::Error::Shape) if the array is not one-dimensional, or a run passes its end.
    pub fn segmented_stats(&self, segments: &Segments) -> Request<Vec<WeightedSummary>> {
        let segments = segments.clone();
        Sample::request(self, (), move |sample, ()| {
            let segments = segments.clone();
            Box::pin(async move {
                segments.check(sample.array.shape())?;
                Ok(exact::of_segments(&sample, &segments)
                    .await?
                    .into_iter()
                    .map(WeightedSummary::of_values_only)
                    .collect())
            })
        })
    }
}

//! The frequencies of each segment of an array.

use super::{Frequencies, cpu, gpu};
use crate::context::Side;
use crate::cpu::TOUCH;
use crate::exec::Subject;
use crate::kernels::Sample;
use crate::kernels::distribution::keys::on_host;
use crate::kernels::reduce::{of_arrays, placed_by};
use crate::kernels::sort::check_bindings;
use crate::{DynArray, Error, Request, Result, Segments};

pub(super) const CALL: &str = "segmented_frequencies";

impl DynArray {
    /// The [`Frequencies`] of each segment of a one-dimensional array. NaNs are skipped.
    ///
    /// Unlike the order statistics of [`by_segments`](DynArray::by_segments) they merge, so a group may span any number
    /// of arrays. A run's weight is the share of each element that is in the segment: at most 1, and rounded up to a
    /// multiple of 2^-64. A GPU sorts and counts the values, and only the different ones are read back.
    ///
    /// ```
    /// use treefold::{Context, Device, Scalar, Segments, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let segments = Segments::from_runs([[(0..2, 1.0), (2..4, 0.25)]])?;
    /// let classes = ctx.array(&[7u8, 3, 3, 9])?.segmented_frequencies(&segments).wait()?;
    /// assert_eq!(classes[0].shares()[0], (Scalar::UInt(3), 0.5));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`segmented_stats`](DynArray::segmented_stats), and [`Error::Argument`] for a weight above 1.
    pub fn segmented_frequencies(&self, segments: &Segments) -> Request<Vec<Frequencies>> {
        let segments = segments.clone();
        Request::new(Subject::of(self), (), move |subject, ()| {
            let segments = segments.clone();
            Box::pin(async move { Ok(segments.count_values(&[subject.for_statistics()?]).await?.swap_remove(0)) })
        })
    }
}

impl Segments {
    /// The [`segmented_frequencies`](DynArray::segmented_frequencies) of each of several arrays of one context, which
    /// share their plan as in [`Segments::stats_of`].
    pub fn frequencies_of(
        &self,
        arrays: &[DynArray],
    ) -> impl Future<Output = Result<Vec<Vec<Frequencies>>>> + Send + use<> {
        of_arrays(self, arrays, |segments, arrays| Box::pin(segments.count_values(arrays)))
    }

    /// There is at least one array.
    async fn count_values(&self, arrays: &[DynArray]) -> Result<Vec<Vec<Frequencies>>> {
        arrays.iter().try_for_each(|array| self.check(array.shape()))?;
        if let Some(run) = self.runs().iter().find(|run| !run.weighs_one() && run.weight() > 1.0) {
            return Err(Error::Argument(format!("frequencies take weights of at most 1, not {}", run.weight())));
        }
        let mut all = Vec::from_iter(arrays.iter().map(|array| vec![Frequencies::empty(array.dtype()); self.len()]));
        let (context, mut for_gpu) = (arrays[0].context(), Vec::new());
        let (on_gpu, cannot_sort) =
            (context.on(Side::Gpu), context.gpu().is_ok_and(|gpu| check_bindings(gpu).is_err()));
        for (array, found) in arrays.iter().zip(&mut all) {
            let sample = Sample::of(array)?;
            let source = if cannot_sort { on_host(&sample, CALL).await? } else { sample.source()? };
            // The CPU only gathers, so data that the host has stays there.
            if !cannot_sort && source.place(CALL, TOUCH).await? == Side::Gpu {
                for_gpu.push((placed_by(&on_gpu, array)?.in_memory()?, found));
            } else {
                cpu::gather(context.cpu(), &source.on_cpu()?, sample.nodata, self, found).await;
            }
        }
        gpu::count(&on_gpu, &mut for_gpu, self).await?;
        Ok(all)
    }
}

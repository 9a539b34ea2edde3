//! Exact statistics, of a whole array and of weighted segments.

use futures_util::future::BoxFuture;

use super::results::{self, Domain};
use super::{Segments, exact};
use crate::exec::Subject;
use crate::kernels::Sample;
use crate::{Array, DType, DynArray, DynViewMut, Error, Request, Result, Summary, WeightedSummary};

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
            Box::pin(async move { Ok(segments.summarise(&[sample]).await?.swap_remove(0)) })
        })
    }
}

impl Segments {
    /// The [`segmented_stats`](DynArray::segmented_stats) of each of several arrays of one context, such as the bands of
    /// an image. The runs are planned and uploaded once for all, and there is one wait for the results.
    ///
    /// ```
    /// use treefold::{Context, Device, Segments, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let bands = [ctx.array(&[1u16, 3, 8])?.into_dyn(), ctx.array(&[0.5f32, 1.5, 0.0])?.into_dyn()];
    /// let summaries = Segments::from_offsets(&[0, 2])?.stats_of(&bands).wait()?;
    /// assert_eq!((summaries[0][0].mean(), summaries[1][0].mean()), (Some(2.0), Some(1.0)));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn stats_of(
        &self,
        arrays: &[DynArray],
    ) -> impl Future<Output = Result<Vec<Vec<WeightedSummary>>>> + Send + use<> {
        of_arrays(self, arrays, |segments, arrays| {
            Box::pin(async { segments.summarise(&arrays.iter().map(Sample::of).collect::<Result<Vec<_>>>()?).await })
        })
    }

    async fn summarise(&self, samples: &[Sample]) -> Result<Vec<Vec<WeightedSummary>>> {
        samples.iter().try_for_each(|sample| self.check(sample.array.shape()))?;
        let of_values = |sums: Vec<WeightedSummary>| sums.into_iter().map(WeightedSummary::of_values_only).collect();
        Ok(exact::of_each(samples, self).await?.into_iter().map(of_values).collect())
    }
}

type WorkOnArrays<R> = for<'a> fn(&'a Segments, &'a [DynArray]) -> BoxFuture<'a, Result<Vec<R>>>;

/// What `work` finds in each of several arrays, as they are now. It gets at least one.
pub(crate) fn of_arrays<R: Send>(
    segments: &Segments,
    arrays: &[DynArray],
    work: WorkOnArrays<R>,
) -> impl Future<Output = Result<Vec<R>>> + Send + use<R> {
    let (segments, arrays) = (segments.clone(), Vec::from_iter(arrays.iter().map(DynArray::snapshot)));
    async move {
        let Some(first) = arrays.first() else { return Ok(Vec::new()) };
        first.check_context(&Vec::from_iter(&arrays))?;
        first.context().clone().or_on_cpu(|| work(&segments, &arrays)).await
    }
}

/// The options of a [`Request`] for the statistics of each line or segment, from [`Along::stats`](crate::Along::stats).
#[derive(Clone)]
pub struct Grouping(Result<Domain>);

impl Grouping {
    pub(super) fn request(subject: Subject, domain: Result<Domain>) -> Request<Vec<Summary>, Grouping> {
        let domain = domain.and_then(|domain| match &domain {
            Domain::Segments(segments) if segments.is_weighted() => {
                Err(Error::Argument("segments with weights need `segmented_stats`".into()))
            }
            _ => Ok(domain),
        });
        Request::new(subject, Grouping(domain), |subject, Grouping(domain)| {
            Box::pin(async move {
                let (array, domain, mut summaries) = ([subject.for_statistics()?], domain?, Vec::new());
                let push = &mut |sums: WeightedSummary| {
                    summaries.push(sums.values);
                    Ok(())
                };
                exact::of_domain(&array, exact::Terms::Stats, &domain, push).await.map(|()| summaries)
            })
        })
    }
}

/// The ways in which a request for statistics leaves them on the device. `$domain` gets the request.
macro_rules! on_device {
    ($(#[$doc:meta])* $request:ty, $domain:expr) => {
        impl $request {
            $(#[$doc])*
            pub fn to_array(self) -> Result<Array<f64>> {
                self.to_array_as(DType::F64, 0)?.typed()
            }

            /// As [`to_array`](Self::to_array), with each figure rounded once to `dtype`, and with this `ddof` in the
            /// variance and its root.
            ///
            /// # Errors
            ///
            /// [`Error::Type`] unless `dtype` is a float type.
            pub fn to_array_as(self, dtype: DType, ddof: u64) -> Result<DynArray> {
                let domain: fn(&Self) -> Result<Domain> = $domain;
                let domain = domain(&self)?;
                results::of_statistics(self.subject.for_statistics()?, &domain, dtype, ddof)
            }

            /// Writes that array to `destination`, in its type and with a `ddof` of 0, as [`DynViewMut::assign`] does.
            pub fn write_to<'a>(self, destination: impl Into<DynViewMut<'a>>) -> Result<()> {
                let destination = destination.into();
                let figures = self.to_array_as(destination.dtype(), 0)?;
                destination.assign(figures)
            }
        }
    };
}

on_device!(
    /// Leaves the statistics on the device, so that nothing waits: `[count, nan_count, min, max, sum, mean, variance, std]`.
    ///
    /// They have the bits that the [`Summary`] gives for a `ddof` of 0, and are NaN where that gives `None`.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let figures = ctx.array(&[1.0f32, f32::NAN, 5.0])?.stats().to_array()?;
    /// assert_eq!(figures.to_vec().wait()?, [2.0, 1.0, 1.0, 5.0, 6.0, 3.0, 4.0, 2.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    Request<Summary>,
    |request| Ok(Domain::Axes { axes: (0..request.subject.array.ndim()).collect(), keepdims: false })
);

on_device!(
    /// Leaves the statistics on the device, so that nothing waits. `count`, `nan_count`, `min`, `max`, `sum`, `mean`,
    /// `variance` and `std` lie along a new first axis, as they do for a whole array.
    Request<Vec<Summary>, Grouping>,
    |request| request.options.0.clone()
);

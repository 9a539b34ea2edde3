//! Statistics of layers, in as few passes over the pixels as they allow.

mod pass;

use treefold::{Bins, Histogram, QuantileMethod, QuantileSearch, Scalar, Summary};

use self::pass::{Findings, Request, Resident};
use crate::pipeline::placement::{Demand, Use};
use crate::sources::source::Parts;
use crate::{Error, Job, Layer, Result, Source};

/// What [`Job::stats`] computes besides the summary.
#[derive(Clone, Debug, Default)]
pub struct StatsOptions {
    percentiles: Vec<f64>,
    histogram: Option<usize>,
    range: Option<[f64; 2]>,
}

impl StatsOptions {
    /// The summary alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Exact percentiles from 0 to 100, interpolated linearly as in NumPy. Samples of 8 or 16 bits need no further
    /// pass over the pixels for them, those of 32 bits one at most, and those of 64 bits up to three. Where a finer
    /// condition keeps shares of pixels they take one more, and are those of as many evenly ranked values as the
    /// shares make pixels.
    pub fn percentiles(self, percentiles: &[f64]) -> Self {
        Self { percentiles: percentiles.to_vec(), ..self }
    }

    /// A histogram of so many even bins. Without [`Self::range`] it spans the values, which takes a second pass.
    pub fn histogram(self, bins: usize) -> Self {
        Self { histogram: Some(bins), ..self }
    }

    /// The ends of the histogram. The other statistics still cover all values.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { range: Some([low, high]), ..self }
    }

    /// Whether a layer may take more than one pass on a GPU.
    fn reads_again(&self, layer: &Layer) -> bool {
        (!self.percentiles.is_empty() && layer.dtype().size() > 2) || (self.histogram.is_some() && self.range.is_none())
    }

    fn first_request(&self, layer: &Layer) -> Result<Request> {
        if let Some(percent) = self.percentiles.iter().find(|percent| !(0.0..=100.0).contains(*percent)) {
            return Err(
                treefold::Error::Argument(format!("a percentile lies from 0 to 100, and {percent} does not")).into()
            );
        }
        let fractions: Vec<_> = self.percentiles.iter().map(|percent| percent / 100.0).collect();
        let search = || QuantileSearch::new(layer.dtype(), &fractions, QuantileMethod::Linear);
        let bins = self.histogram.zip(self.range).map(|(count, [low, high])| Bins::even_in(count, low, high));
        Ok(Request { summary: true, bins, search: (!fractions.is_empty()).then(search).transpose()? })
    }
}

/// The statistics of one layer.
///
/// Counts and sums are in the pixels of the values. A finer condition keeps a share of each, so a count is an integer
/// or, where it has a fraction, a float. All figures are exact and rounded once.
#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    summary: Summary,
    parts: Parts,
    has_sum: bool,
    scaling: Option<[f64; 2]>,
    percentiles: Option<Vec<f64>>,
    histogram: Option<Histogram>,
}

impl Statistics {
    fn of_no_pixels(layer: &Layer) -> Self {
        let (summary, scaling) = (Summary::empty(layer.dtype()), layer.unapplied_scaling());
        Self { summary, parts: layer.parts(), has_sum: layer.has_sum(), scaling, percentiles: None, histogram: None }
    }

    /// That of [the layer](Layer::unapplied_scaling), or of all that were pooled.
    pub fn unapplied_scaling(&self) -> Option<[f64; 2]> {
        self.scaling
    }

    /// The pixels that have a value.
    pub fn count(&self) -> Scalar {
        self.parts.count(self.summary.count())
    }

    /// The pixels that are nodata, masked, or left out by the condition.
    pub fn nodata_count(&self) -> Scalar {
        self.parts.count(self.summary.nodata_count())
    }

    /// The pixels that are NaN.
    pub fn nan_count(&self) -> Scalar {
        self.parts.count(self.summary.nan_count())
    }

    /// The least value.
    pub fn min(&self) -> Option<Scalar> {
        self.summary.min()
    }

    /// The greatest value.
    pub fn max(&self) -> Option<Scalar> {
        self.summary.max()
    }

    /// The sum. An expression that mixes resolutions has none until it is [resampled](Source::resampled).
    pub fn sum(&self) -> Option<f64> {
        self.has_sum.then(|| self.parts.sum(&self.summary))
    }

    /// The sum in full, if the values are integers and so is their sum.
    pub fn integer_sum(&self) -> Option<i128> {
        self.parts.integer_sum(&self.summary).filter(|_| self.has_sum)
    }

    /// The mean, unless no pixel counts.
    pub fn mean(&self) -> Option<f64> {
        self.summary.mean()
    }

    /// The root of the sum of squared deviations over `count - ddof`, if that is positive.
    pub fn std(&self, ddof: u64) -> Option<f64> {
        self.summary.std(self.parts.ddof(ddof))
    }

    /// What the kernels found, in a form that merges. It takes each pixel of the finest raster for a value, so where
    /// resolutions mix, its counts and sums are not those of [`Self::count`] and [`Self::sum`].
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The percentiles in the order in which they were asked for, unless none were or no pixel counts.
    pub fn percentiles(&self) -> Option<&[f64]> {
        self.percentiles.as_deref()
    }

    /// The histogram, if one was asked for and it has a range: that of the options, or of some pixel that counts.
    /// It counts as the [summary](Self::summary) does.
    pub fn histogram(&self) -> Option<&Histogram> {
        self.histogram.as_ref()
    }

    /// The pixels in each bin of the histogram.
    pub fn histogram_counts(&self) -> Option<Vec<Scalar>> {
        Some(self.histogram()?.counts().iter().map(|&count| self.parts.count(count)).collect())
    }

    /// Takes in what a pass found, and turns its request into that of the next.
    fn learn(&mut self, findings: Findings, request: &mut Request, options: &StatsOptions) -> Result<()> {
        (request.summary, request.bins) = (false, None);
        self.histogram = findings.histogram.or(self.histogram.take());
        if let Some(summary) = findings.summary {
            self.summary = summary;
            let unfitted = options.histogram.filter(|_| self.histogram.is_none() && self.summary.count() > 0);
            request.bins = unfitted.map(|count| Bins::even(count).fit(&self.summary)).transpose()?;
        }
        if let Some((search, tally)) = request.search.as_mut().zip(findings.tally) {
            search.advance(&tally)?;
            if search.is_done() {
                self.percentiles = (self.summary.count() > 0).then(|| search.quantiles()).transpose()?;
                request.search = None;
            }
        }
        Ok(())
    }
}

impl Job {
    /// The exact statistics of each layer.
    ///
    /// ```
    /// # use treefold::{Context, DType, Device, Wait};
    /// # use treefold_raster::{Job, Raster, Source, StatsOptions};
    /// # let job = Job::new(&Context::new(Device::Cpu).wait()?);
    /// let raster = Raster::from_array("ramp", DType::U8, [1, 2, 2], vec![1, 2, 3, 10])?;
    /// let bands = job.stats(&Source::bands(&raster, &[])?, &StatsOptions::new().percentiles(&[50.0]))?;
    /// assert_eq!(bands[0].mean(), Some(4.0));
    /// assert_eq!(bands[0].percentiles(), Some(&[2.5][..]));
    /// # Ok::<(), treefold_raster::Error>(())
    /// ```
    pub fn stats(&self, source: &Source, options: &StatsOptions) -> Result<Vec<Statistics>> {
        self.pooled_stats(std::slice::from_ref(source), options, Err)
    }

    /// The statistics of the first layers of all sources taken together, then of the second layers, and so on.
    ///
    /// A source that cannot be read, or whose layers differ from those of the first in number, type, unapplied scale
    /// or how finely a condition cuts their pixels, is left out if `on_failure` accepts its error. Pass `Err` to stop at
    /// the first.
    pub fn pooled_stats(
        &self,
        sources: &[Source],
        options: &StatsOptions,
        mut on_failure: impl FnMut(Error) -> Result<()>,
    ) -> Result<Vec<Statistics>> {
        let mut has_failed = vec![false; sources.len()];
        self.placed(&Vec::from_iter(sources.iter().map(Demand::of_all)), Use::Streamed, |job| {
            job.pool_sources(sources, options, &mut has_failed, &mut on_failure)
        })
    }

    /// A job that starts again leaves out the sources of which it has said so.
    fn pool_sources(
        &self,
        sources: &[Source],
        options: &StatsOptions,
        has_failed: &mut [bool],
        on_failure: &mut dyn FnMut(Error) -> Result<()>,
    ) -> Result<Vec<Statistics>> {
        let (mut pool, mut requests, mut totals) = (Vec::<&Source>::new(), Vec::new(), Vec::new());
        let (resident_bytes, mut resident) = (self.resident_bytes(sources, options), Vec::new());
        let job = self.clone().memory(self.memory - resident_bytes.unwrap_or(0));
        for (source, has_failed) in sources.iter().zip(has_failed).filter(|(_, has_failed)| !**has_failed) {
            if pool.is_empty() {
                requests = source.layers().iter().map(|layer| options.first_request(layer)).collect::<Result<_>>()?;
            }
            let alike = pool.first().map_or(Ok(()), |first| check_alike(first, source));
            let mut kept = resident_bytes.map(|_| Resident::new());
            match alike.and_then(|()| job.pass(source, &requests, kept.as_mut())) {
                Ok(findings) => {
                    pass::merge_all(&mut totals, findings)?;
                    pool.push(source);
                    resident.push(kept);
                }
                Err(error @ (Error::File { .. } | Error::Invalid(_))) => {
                    *has_failed = true;
                    on_failure(error)?;
                }
                Err(error) => return Err(error),
            }
        }

        let layers = pool.iter().take(1).flat_map(|first| first.layers());
        let mut results: Vec<_> = layers.map(Statistics::of_no_pixels).collect();
        for (result, layer) in pool.iter().flat_map(|source| source.layers().iter().enumerate()) {
            results[result].has_sum &= layer.has_sum();
        }
        while !totals.is_empty() {
            for ((result, findings), request) in results.iter_mut().zip(totals.drain(..)).zip(&mut requests) {
                result
                    .learn(findings, request, options)
                    .map_err(|error| Error::Invalid(format!("{}: {error}", pool[0].name())))?;
            }
            if requests.iter().all(Request::is_empty) {
                break;
            }
            for (source, kept) in pool.iter().zip(&resident) {
                let findings = match kept {
                    Some(kept) => job.pass_again(source, &requests, kept)?,
                    None => job.pass(source, &requests, None)?,
                };
                pass::merge_all(&mut totals, findings)?;
            }
        }
        Ok(results)
    }

    /// What the windows take if they stay on the GPU for further passes, which they do if they fit half of the memory.
    fn resident_bytes(&self, sources: &[Source], options: &StatsOptions) -> Option<usize> {
        let bytes_of = |source: &Source| {
            // With a byte for a mask.
            let pixel: usize = source.layers().iter().map(|layer| layer.dtype().size() + 1).sum();
            source.tiling().pixels().saturating_mul(pixel as u64)
        };
        let bytes = sources.iter().map(bytes_of).fold(0, u64::saturating_add);
        let keeps = self.context().keeps_to_gpu()
            && sources.iter().flat_map(Source::layers).any(|layer| options.reads_again(layer))
            && bytes <= self.memory as u64 / 2;
        keeps.then_some(bytes as usize)
    }
}

fn check_alike(first: &Source, other: &Source) -> Result<()> {
    let pairs = || first.layers().iter().zip(other.layers());
    let cause = if !first.layers().iter().map(Layer::dtype).eq(other.layers().iter().map(Layer::dtype)) {
        ""
    } else if pairs().any(|(a, b)| a.unapplied_scaling() != b.unapplied_scaling()) {
        ": their scales or offsets differ, so unscale them"
    } else if pairs().any(|(a, b)| a.parts() != b.parts()) {
        ": their conditions cut pixels into different shares"
    } else {
        return Ok(());
    };
    let [ours, theirs] = [other, first]
        .map(|source| format!("{} ({} of {})", source.name(), source.layers().len(), source.layers()[0].dtype()));
    Err(Error::Invalid(format!("the bands of {ours} cannot be pooled with those of {theirs}{cause}")))
}

//! Statistics of layers.

use treefold::{Context, StatsStream, Summary, Wait};

use crate::job::Windows;
use crate::reader::Pixels;
use crate::{Error, Job, Layer, NodataRule, Result, Source};

/// What [`Job::stats`] computes besides the summary.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StatsOptions {}

/// The statistics of one layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    summary: Summary,
}

impl Statistics {
    /// The counts, extremes, sum, mean and variance.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }
}

impl Job {
    /// The exact statistics of each layer.
    pub fn stats(&self, source: &Source, options: &StatsOptions) -> Result<Vec<Statistics>> {
        self.pooled_stats(std::slice::from_ref(source), options, Err)
    }

    /// The statistics of the first layers of all sources taken together, then of the second layers, and so on.
    ///
    /// A source that cannot be read, or whose layers differ in number or type from those of the first, is left out
    /// if `on_failure` accepts its error. Pass `Err` to stop at the first.
    pub fn pooled_stats(
        &self,
        sources: &[Source],
        _options: &StatsOptions,
        mut on_failure: impl FnMut(Error) -> Result<()>,
    ) -> Result<Vec<Statistics>> {
        let (mut pool, mut totals) = (Vec::<&Source>::new(), Vec::<Summary>::new());
        for source in sources {
            let fit = pool.first().map_or(Ok(()), |first| check_alike(first, source));
            match fit.and_then(|()| self.summarise(source)) {
                Ok(summaries) if pool.is_empty() => totals = summaries,
                Ok(summaries) => totals.iter_mut().zip(&summaries).try_for_each(|(total, part)| total.merge(part))?,
                Err(error @ (Error::File { .. } | Error::Invalid(_))) => {
                    on_failure(error)?;
                    continue;
                }
                Err(error) => return Err(error),
            }
            pool.push(source);
        }
        Ok(totals.into_iter().map(|summary| Statistics { summary }).collect())
    }

    fn summarise(&self, source: &Source) -> Result<Vec<Summary>> {
        let mut summaries = Vec::new();
        for batch in source.batches() {
            let start = || Ok(batch.layers().iter().map(|layer| Tally::new(self.context(), layer)).collect::<Vec<_>>());
            let threads = self.scan(&batch, Windows::Tiled(batch.tiling()), start, |tallies, _, window, reader| {
                reader.load(window)?;
                tallies.iter_mut().enumerate().try_for_each(|(layer, tally)| tally.add(reader.pixels(layer)?))
            })?;
            let mut totals: Vec<_> = batch.layers().iter().map(|layer| Summary::empty(layer.dtype())).collect();
            for tallies in threads {
                for (total, tally) in totals.iter_mut().zip(tallies) {
                    total.merge(&tally.stream.finish().wait()?)?;
                }
            }
            summaries.extend(totals);
        }
        Ok(summaries)
    }
}

fn check_alike(first: &Source, other: &Source) -> Result<()> {
    let describe = |source: &Source| format!("{} of {}", source.layers().len(), source.layers()[0].dtype());
    if first.layers().iter().map(Layer::dtype).eq(other.layers().iter().map(Layer::dtype)) {
        return Ok(());
    }
    let (ours, theirs) = (describe(other), describe(first));
    Err(Error::Invalid(format!(
        "{}: its bands ({ours}) cannot be pooled with those of {} ({theirs})",
        other.name(),
        first.name()
    )))
}

struct Tally {
    stream: StatsStream,
}

impl Tally {
    fn new(context: &Context, layer: &Layer) -> Self {
        let stream = context.stats_stream(layer.dtype());
        let stream = match layer.program.is_none().then(|| layer.taps[0].raster.matching().rule).flatten() {
            Some(NodataRule::Value(value)) => stream.nodata(value),
            Some(NodataRule::Range(low, high)) => stream.nodata_range(low, high),
            None => stream,
        };
        Self { stream }
    }

    fn add(&mut self, pixels: Pixels) -> Result<()> {
        match pixels {
            Pixels::Stored(plane) => Ok(self.stream.push_bytes(plane.bytes(), plane.mask()).wait()?),
            Pixels::Lazy(lazy) => Ok(self.stream.push_array(&lazy.values, lazy.valid.as_ref()).wait()?),
        }
    }
}

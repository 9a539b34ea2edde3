//! One pass over the pixels of a source, which feeds a stream of the kernels for each thing that is asked.

use std::ops::RangeInclusive;

use treefold::{Bins, Context, Histogram, QuantileSearch, QuantileTally, Stream, Summary, Wait};

use crate::pipeline::reader::Pixels;
use crate::{Job, Layer, Result, Source};

/// About what a thread holds for each layer while it looks for percentiles.
const SEARCH_BYTES: usize = 1 << 20;
/// What it may hold besides, so that 32-bit samples need no second pass. With less than the least, they seldom would.
const KEPT_KEY_BYTES: RangeInclusive<usize> = 4 << 20..=16 << 20;

/// What a pass is to find out about a layer.
pub(super) struct Request {
    pub summary: bool,
    pub bins: Option<Bins>,
    pub search: Option<QuantileSearch>,
}

/// The answer to a request, for some or all of the pixels.
#[derive(Default)]
pub(super) struct Findings {
    pub summary: Option<Summary>,
    pub histogram: Option<Histogram>,
    pub tally: Option<QuantileTally>,
}

/// What one thread pushes one layer into.
struct Streams {
    summary: Option<Stream<Summary>>,
    histogram: Option<Stream<Histogram>>,
    tally: Option<Stream<QuantileTally>>,
}

impl Request {
    pub fn is_empty(&self) -> bool {
        !self.summary && self.bins.is_none() && self.search.is_none()
    }

    fn start(&self, context: &Context, layer: &Layer, kept_key_bytes: usize) -> Result<Streams> {
        let histogram = self.bins.clone().map(|bins| context.histogram_stream(layer.dtype(), bins)).transpose()?;
        let search = self.search.clone().map(|search| search.memory(kept_key_bytes));
        Ok(Streams {
            summary: self.summary.then(|| without_nodata(context.stats_stream(layer.dtype()), layer)),
            histogram: histogram.map(|stream| without_nodata(stream, layer)),
            tally: search.map(|search| without_nodata(context.quantile_stream(&search), layer)),
        })
    }
}

fn without_nodata<R>(stream: Stream<R>, layer: &Layer) -> Stream<R> {
    // What is computed has a mask in place of nodata.
    match layer.taps[0].raster.nodata_range().filter(|_| layer.program.is_none()) {
        Some([low, high]) => stream.nodata_range(low, high),
        None => stream,
    }
}

fn push<R>(stream: &mut Option<Stream<R>>, pixels: &Pixels) -> treefold::Result<()> {
    match (stream, pixels) {
        (Some(stream), Pixels::Stored(plane)) => stream.push_bytes(plane.bytes(), plane.mask()).wait(),
        (Some(stream), Pixels::Lazy(lazy)) => stream.push_array(lazy, None).wait(),
        (None, _) => Ok(()),
    }
}

impl Streams {
    fn push(&mut self, pixels: Pixels) -> Result<()> {
        push(&mut self.summary, &pixels)?;
        push(&mut self.histogram, &pixels)?;
        Ok(push(&mut self.tally, &pixels)?)
    }

    fn finish(self) -> Result<Findings> {
        Ok(Findings {
            summary: self.summary.map(|stream| stream.finish().wait()).transpose()?,
            histogram: self.histogram.map(|stream| stream.finish().wait()).transpose()?,
            tally: self.tally.map(|stream| stream.finish().wait()).transpose()?,
        })
    }
}

/// Adds the findings of more pixels, layer by layer. No totals stand for no pixels.
pub(super) fn merge_all(totals: &mut Vec<Findings>, parts: Vec<Findings>) -> Result<()> {
    totals.resize_with(parts.len(), Findings::default);
    for (total, part) in totals.iter_mut().zip(parts) {
        merge(&mut total.summary, part.summary, Summary::merge)?;
        merge(&mut total.histogram, part.histogram, Histogram::merge)?;
        merge(&mut total.tally, part.tally, QuantileTally::merge)?;
    }
    Ok(())
}

fn merge<T>(total: &mut Option<T>, part: Option<T>, add: fn(&mut T, &T) -> treefold::Result<()>) -> Result<()> {
    match (total, part) {
        (Some(total), Some(part)) => add(total, &part)?,
        (total @ None, part) => *total = part,
        (_, None) => {}
    }
    Ok(())
}

impl Job {
    /// Answers a request for each layer.
    pub(super) fn pass(&self, source: &Source, requests: &[Request]) -> Result<Vec<Findings>> {
        let searching = requests.iter().any(|request| request.search.is_some());
        let most_layers = if searching { self.memory_per_thread() / SEARCH_BYTES } else { usize::MAX };
        // The findings of all layers are held to the end of the pass, so all share the memory.
        let share = self.memory_per_thread() / source.layers().len();
        let kept_key_bytes = if share < *KEPT_KEY_BYTES.start() { 0 } else { share.min(*KEPT_KEY_BYTES.end()) };
        let mut findings = Vec::new();
        for batch in source.batches(most_layers) {
            let layers = batch.layers().iter().zip(&requests[findings.len()..]);
            let start = || {
                layers.clone().map(|(layer, request)| request.start(self.context(), layer, kept_key_bytes)).collect()
            };
            let windows = &batch.tiling();
            let threads = self.scan(&batch, windows, start, |streams: &mut Vec<Streams>, _, window, reader| {
                reader.load(window)?;
                streams.iter_mut().enumerate().try_for_each(|(layer, streams)| streams.push(reader.pixels(layer)?))
            })?;
            let mut totals = Vec::new();
            for streams in threads {
                merge_all(&mut totals, streams.into_iter().map(Streams::finish).collect::<Result<_>>()?)?;
            }
            findings.extend(totals);
        }
        Ok(findings)
    }
}

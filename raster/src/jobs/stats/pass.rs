//! One pass over the pixels of a source, which feeds a stream of the kernels for each thing that is asked.

use std::ops::RangeInclusive;

use treefold::{Bins, Context, DynArray, Histogram, QuantileSearch, QuantileTally, Stream, Summary, Wait};

use crate::{Job, Layer, Progress, Result, Source, Tiling};

/// About what a thread holds for each layer while it looks for percentiles.
const SEARCH_BYTES: usize = 1 << 20;
/// What it may hold besides, so that 32-bit samples need no second pass. With less than the least, they seldom would.
const KEPT_KEY_BYTES: RangeInclusive<usize> = 4 << 20..=16 << 20;

/// A GPU wants windows of up to so many pixels, for dispatches that fill it.
const GPU_WINDOW_PIXELS: usize = 1 << 22;

/// For each layer of a source, its windows as arrays on the GPU.
pub(super) type Resident = Vec<Vec<DynArray>>;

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
    // A stream that knows the nodata of its arrays makes no mask of it. What is computed has none.
    match layer.taps[0].raster.nodata_range().filter(|_| layer.program.is_none()) {
        Some([low, high]) => stream.nodata_range(low, high),
        None => stream,
    }
}

fn push<R>(stream: &mut Option<Stream<R>>, window: &DynArray) -> treefold::Result<()> {
    stream.as_mut().map_or(Ok(()), |stream| stream.push_array(window, None).wait())
}

impl Streams {
    fn push(&mut self, window: &DynArray) -> Result<()> {
        push(&mut self.summary, window)?;
        push(&mut self.histogram, window)?;
        Ok(push(&mut self.tally, window)?)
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
    /// Answers a request for each layer. If there is a place to `keep` the windows, they stay on the device.
    pub(super) fn pass(
        &self,
        source: &Source,
        requests: &[Request],
        mut keep: Option<&mut Resident>,
    ) -> Result<Vec<Findings>> {
        let searching = requests.iter().any(|request| request.search.is_some());
        let most_layers = if searching { self.memory_per_thread() / SEARCH_BYTES } else { usize::MAX };
        // The findings of all layers are held to the end of the pass, so all share the memory.
        let share = self.memory_per_thread() / source.layers().len();
        let kept_key_bytes = if share < *KEPT_KEY_BYTES.start() { 0 } else { share.min(*KEPT_KEY_BYTES.end()) };
        let (mut findings, keeps) = (Vec::new(), keep.is_some());
        for batch in source.batches(most_layers) {
            let layers = batch.layers().iter().zip(&requests[findings.len()..]);
            let start = || {
                let start =
                    |(layer, request)| Ok((Request::start(request, self.context(), layer, kept_key_bytes)?, vec![]));
                layers.clone().map(start).collect()
            };
            let threads =
                self.scan(&batch, &self.tiling_of(&batch), start, |layers: &mut Vec<_>, _, window, reader| {
                    reader.load(window)?;
                    layers.iter_mut().enumerate().try_for_each(|(layer, (streams, kept))| {
                        // A copy holds on to none of the host's pixels.
                        let window = if keeps { reader.array(layer)?.copy()? } else { reader.array(layer)? };
                        streams.push(&window).map(|()| kept.extend(keeps.then_some(window)))
                    })
                })?;
            let (mut totals, mut resident) = (Vec::new(), vec![Vec::new(); batch.layers().len()]);
            for layers in threads {
                let (streams, kept): (Vec<_>, Resident) = layers.into_iter().unzip();
                merge_all(&mut totals, streams.into_iter().map(Streams::finish).collect::<Result<_>>()?)?;
                resident.iter_mut().zip(kept).for_each(|(all, more)| all.extend(more));
            }
            findings.extend(totals);
            keep.iter_mut().for_each(|keep| keep.append(&mut resident));
        }
        Ok(findings)
    }

    /// A further pass over the windows that the first has kept.
    pub(super) fn pass_again(&self, source: &Source, requests: &[Request], kept: &Resident) -> Result<Vec<Findings>> {
        let (total, mut values) = (source.tiling().pixels(), 0);
        let report = |values| self.report(Progress { name: source.name(), done: values / kept.len() as u64, total });
        report(0)?;
        let answer = |((layer, request), windows): ((_, &Request), &Vec<DynArray>)| {
            let mut streams = request.start(self.context(), layer, 0)?;
            for window in windows {
                streams.push(window)?;
                values += window.len() as u64;
                report(values)?;
            }
            streams.finish()
        };
        source.layers().iter().zip(requests).zip(kept).map(answer).collect()
    }

    fn tiling_of(&self, source: &Source) -> Tiling {
        let usual = source.tiling();
        // A window is held as decoded, as staged and on the device, and each thread should have a few to decode.
        let pixel_bytes = source.window_bytes()(usual.window(0)).div_ceil(usual.window(0).len().max(1));
        let by_memory = self.memory_per_thread() / (4 * pixel_bytes.max(1));
        let by_threads = usize::try_from(usual.pixels() / (4 * self.threads as u64)).unwrap_or(usize::MAX);
        match GPU_WINDOW_PIXELS.min(by_memory).min(by_threads) {
            pixels if self.context().keeps_to_gpu() && pixels > usual.max_pixels() => source.blocks_grouped(pixels),
            _ => usual,
        }
    }
}

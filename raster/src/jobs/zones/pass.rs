//! One pass over the windows that zones may touch.

use std::borrow::Cow;

use treefold::{DynArray, Frequencies, Segments, Wait, WeightedSummary};
use treefold_zones::Rasterizer;

use super::Survey;
use super::cover::{Batch, Cover, Polygons};
use super::labels::Labels;
use super::open::{Findings, OpenZones, Step};
use super::weights::Weights;
use crate::pipeline::reader::{Pixels, Reader};
use crate::pipeline::trailing::Trailing;
use crate::{Job, Plane, Result, Window};

pub(super) struct Pass<'a> {
    pub job: &'a Job,
    pub survey: &'a Survey,
    pub open: &'a OpenZones<'a>,
}

/// What a thread keeps from one window to the next.
struct Scratch {
    rasterizer: Rasterizer,
    batch: Batch,
    /// The last batch, which a GPU works on while the next is decoded.
    started: Option<Started>,
}

/// A window that has been read.
struct Loaded<'a> {
    /// The layers, each along one axis.
    values: Vec<DynArray>,
    weights: Option<Weights<'a>>,
}

/// The calls for a batch.
#[derive(Default)]
struct Started {
    steps: Vec<Step>,
    summaries: Option<Trailing<Vec<Vec<WeightedSummary>>>>,
    weighted: Option<Trailing<Vec<Vec<WeightedSummary>>>>,
    frequencies: Option<Trailing<Vec<Vec<Frequencies>>>>,
}

impl<'a> Pass<'a> {
    pub fn run(&self, windows: &[Window]) -> Result<()> {
        let Survey { source, cover, question, .. } = self.survey;
        let start =
            || Ok(Scratch { rasterizer: Rasterizer::new(question.pixels), batch: Batch::default(), started: None });
        let visit = |scratch: &mut Scratch, _, window, reader: &mut Reader| match cover {
            Cover::Polygons(polygons) => self.visit_polygons(polygons, scratch, window, reader),
            Cover::Labels(_) => self.visit_labels(scratch, window, reader),
        };
        let threads = self.job.scan(source, &windows, start, visit)?;
        threads.into_iter().try_for_each(|scratch| self.finish(scratch.started))?;
        match cover {
            // Each has ended with its last window.
            Cover::Polygons(_) => Ok(()),
            Cover::Labels(_) => self.job.pool()?.install(|| self.open.end_pass()),
        }
    }

    fn visit_polygons(
        &self,
        polygons: &Polygons,
        scratch: &mut Scratch,
        window: Window,
        reader: &mut Reader,
    ) -> Result<()> {
        let step = |zone| Step { zone, pixels: polygons.extent_in(zone, window), extent: polygons.extent(zone) };
        let (mut zones, mut loaded) = (polygons.near(window).filter(|&zone| self.open.wants(zone)).peekable(), None);
        while let Some(zone) = zones.next() {
            scratch.batch.push(zone, polygons.runs(zone, window, &mut scratch.rasterizer));
            if self.is_full(&scratch.batch) || zones.peek().is_none() {
                // A window that only bounding boxes touch is never decoded.
                if loaded.is_none() && scratch.batch.pixels() > 0 {
                    reader.load(window)?;
                    loaded =
                        Some(self.loaded(reader, zones.peek().is_some() || scratch.batch.pixels() > window.len())?);
                }
                self.reduce(scratch, loaded.as_ref(), &step)?;
            }
        }
        Ok(())
    }

    fn visit_labels(&self, scratch: &mut Scratch, window: Window, reader: &mut Reader) -> Result<()> {
        reader.load(window)?;
        let plane = on_host(reader, self.survey.source.layers().len() - 1)?;
        let labels = Labels::new(&plane);
        if !self.weighs() && labels.are_scattered() {
            let groups = self.open.groups(&labels);
            return (0..self.survey.question.layers.len()).try_for_each(|layer| {
                self.open.enter_labelled(layer, &reader.array(layer)?.labelled(groups.clone()).wait()?)
            });
        }
        // A label may turn up in any window.
        let step = |zone| Step { zone, pixels: 0, extent: u64::MAX };
        let (runs, loaded) = (labels.runs(), self.loaded(reader, false)?);
        let mut zones = runs.chunk_by(|a, b| a.0 == b.0).filter(|runs| self.open.wants(runs[0].0)).peekable();
        while let Some(runs) = zones.next() {
            scratch.batch.push(runs[0].0, runs.iter().map(|(_, run)| run.clone()));
            if self.is_full(&scratch.batch) || zones.peek().is_none() {
                self.reduce(scratch, Some(&loaded), &step)?;
            }
        }
        Ok(())
    }

    fn summarises(&self) -> bool {
        self.open.is_first_pass() && self.survey.question.needs_summary()
    }

    fn weighs(&self) -> bool {
        self.open.is_first_pass() && self.survey.question.needs_weights()
    }

    fn is_full(&self, batch: &Batch) -> bool {
        let question = &self.survey.question;
        batch.is_full(if question.needs_frequencies() { question.layers.len() } else { 1 })
    }

    /// An expression stays fused with its only reader. For several, or for zones that `overlap`, it is computed once.
    fn loaded(&self, reader: &Reader, overlap: bool) -> Result<Loaded<'a>> {
        let Survey { source, question, .. } = self.survey;
        let is_shared = overlap || self.weighs() || question.needs_frequencies();
        let flat = |layer| {
            let array = reader.array(layer)?;
            let array = array.reshape([array.len()])?;
            Ok(if is_shared { array.eval()? } else { array })
        };
        let layers = question.layers.len();
        let weights = self.weighs().then(|| on_host(reader, layers)).transpose()?;
        Ok(Loaded {
            values: (0..layers).map(flat).collect::<Result<_>>()?,
            weights: weights.map(|plane| Weights::new(&source.layers()[layers], &plane)),
        })
    }

    /// Enters the batch before, whose last reads would wait behind newer work. Then starts this one and empties it.
    fn reduce(&self, scratch: &mut Scratch, loaded: Option<&Loaded>, step: &dyn Fn(u64) -> Step) -> Result<()> {
        self.finish(scratch.started.take())?;
        let (context, batch) = (self.job.context(), &mut scratch.batch);
        let mut started = Started { steps: batch.zones().map(|(zone, _)| step(zone)).collect(), ..Started::default() };
        if let Some(Loaded { values, weights }) = loaded.filter(|_| batch.pixels() > 0) {
            let runs = batch.zones().map(|(_, runs)| runs.iter().map(|run| (run.pixels.clone(), run.weight)));
            let segments = Segments::from_runs(runs)?;
            started.summaries = self.summarises().then(|| Trailing::start(context, segments.stats_of(values)));
            if let Some(weights) = weights {
                started.weighted = Some(Trailing::start(context, weights.segments(batch)?.stats_of(values)));
            }
            if self.survey.question.needs_frequencies() {
                started.frequencies = Some(Trailing::start(context, segments.frequencies_of(values)));
            }
        }
        batch.clear();
        scratch.started = Some(started);
        self.finish(scratch.started.take_if(|_| !context.keeps_to_gpu()))
    }

    fn finish(&self, started: Option<Started>) -> Result<()> {
        let Some(Started { steps, summaries, weighted, frequencies }) = started else { return Ok(()) };
        let findings = Findings {
            summaries: summaries.map(Trailing::finish).transpose()?.unwrap_or_default(),
            weighted: weighted.map(Trailing::finish).transpose()?.unwrap_or_default(),
            frequencies: frequencies.map(Trailing::finish).transpose()?.unwrap_or_default(),
        };
        self.open.enter(&steps, findings)
    }
}

/// Labels and weights shape the segments, so the host needs them, and a stored band need not leave it.
fn on_host<'r>(reader: &'r Reader, layer: usize) -> Result<Cow<'r, Plane>> {
    match reader.pixels(layer)? {
        Pixels::Stored(plane) => Ok(Cow::Borrowed(plane)),
        Pixels::Lazy(lazy) => {
            let mut plane = Plane::new(lazy.dtype(), None);
            plane.read_from(&lazy)?;
            Ok(Cow::Owned(plane))
        }
    }
}

//! One pass over the windows that zones may touch.

use treefold::{Segments, Wait, WeightedSummary};
use treefold_zones::Rasterizer;

use super::ZonalOptions;
use super::areas::KeyAreas;
use super::cover::{Batch, Cover, Polygons, Run, label_runs};
use super::totals::{Contribution, ZoneTotals};
use crate::pipeline::reader::Reader;
use crate::{Error, Job, Plane, Result, Source, Window};

pub(super) struct Pass<'a> {
    pub job: &'a Job,
    /// The layers to summarise, then the weights if there are any, then the labels if there are any.
    pub source: &'a Source,
    /// How many layers there are to summarise.
    pub layers: usize,
    pub cover: &'a Cover,
    pub totals: &'a ZoneTotals<'a>,
    pub options: &'a ZonalOptions,
}

/// The buffers of a thread.
struct Scratch {
    rasterizer: Rasterizer,
    batch: Batch,
}

impl Pass<'_> {
    pub fn run(&self, windows: &[Window]) -> Result<()> {
        let start = || Ok(Scratch { rasterizer: Rasterizer::new(self.options.pixels), batch: Batch::default() });
        let visit = |scratch: &mut Scratch, _, window, reader: &mut Reader| match self.cover {
            Cover::Polygons(polygons) => self.visit_polygons(polygons, scratch, window, reader),
            Cover::Labels(_) => self.visit_labels(&mut scratch.batch, reader.read(window)?),
        };
        self.job.scan(self.source, &windows, start, visit).map(drop)
    }

    fn visit_polygons(
        &self,
        polygons: &Polygons,
        scratch: &mut Scratch,
        window: Window,
        reader: &mut Reader,
    ) -> Result<()> {
        let Scratch { rasterizer, batch } = scratch;
        let (mut unread, mut planes): (_, &[Plane]) = (Some(reader), &[]);
        let mut zones = polygons.near(window).filter(|&zone| self.totals.wants(zone)).peekable();
        while let Some(zone) = zones.next() {
            batch.push(zone, polygons.runs(zone, window, rasterizer));
            if batch.is_full() || zones.peek().is_none() {
                // A window that only bounding boxes touch is never decoded.
                if let Some(reader) = unread.take_if(|_| batch.has_pixels()) {
                    planes = reader.read(window)?;
                }
                self.reduce(batch, planes)?;
            }
        }
        Ok(())
    }

    fn visit_labels(&self, batch: &mut Batch, planes: &[Plane]) -> Result<()> {
        let labels = &planes[planes.len() - 1];
        let runs = label_runs(labels, &labels.validity());
        for runs in runs.chunk_by(|a, b| a.0 == b.0).filter(|runs| self.totals.wants(runs[0].0)) {
            batch.push(runs[0].0, runs.iter().map(|(_, run)| run.clone()));
            if batch.is_full() {
                self.reduce(batch, planes)?;
            }
        }
        self.reduce(batch, planes)
    }

    /// Enters the zones of a batch in the totals, and empties it.
    fn reduce(&self, batch: &mut Batch, planes: &[Plane]) -> Result<()> {
        let mut contributions: Vec<Vec<Contribution>> = batch.zones().map(|_| Vec::new()).collect();
        if batch.has_pixels() {
            let summarises = self.totals.is_first_pass();
            let covered =
                summarises.then(|| segments(batch.zones().map(|(_, runs)| runs.iter().cloned()))).transpose()?;
            let weighs = summarises && self.options.weights.is_some();
            let weighted = weighs.then(|| self.weighted_segments(batch, &planes[self.layers])).transpose()?;
            for (layer, plane) in planes[..self.layers].iter().enumerate() {
                let [mut summaries, mut weighted] = self.summarise(plane, [&covered, &weighted])?.map(Vec::into_iter);
                let valid = self.options.needs_areas().then(|| plane.validity());
                for ((zone, runs), contributions) in batch.zones().zip(&mut contributions) {
                    let wanted = self.totals.wanted_keys(zone, layer);
                    let areas = valid.as_ref().map(|valid| KeyAreas::of_runs(plane, valid, runs, wanted));
                    contributions.push(Contribution { summary: summaries.next(), weighted: weighted.next(), areas });
                }
            }
        }
        for ((zone, _), contributions) in batch.zones().zip(contributions) {
            self.totals.enter(zone, self.cover.window_count(zone), contributions)?;
        }
        batch.clear();
        Ok(())
    }

    /// Runs the kernel for each set of segments that is there.
    fn summarise(&self, plane: &Plane, segments: [&Option<Segments>; 2]) -> Result<[Vec<WeightedSummary>; 2]> {
        let mut summaries = [Vec::new(), Vec::new()];
        if segments.iter().all(|segments| segments.is_none()) {
            return Ok(summaries);
        }
        let values = plane.to_array(self.job.context())?;
        for (summaries, segments) in summaries.iter_mut().zip(segments) {
            if let Some(segments) = segments {
                *summaries = values.segmented_stats(segments).wait()?;
            }
        }
        Ok(summaries)
    }

    /// Each pixel weighs its fraction times its weight, and nothing if it has no weight.
    fn weighted_segments(&self, batch: &Batch, plane: &Plane) -> Result<Segments> {
        let (layer, mut weights) = (&self.source.layers()[self.layers], plane.to_f64());
        if let Some([scale, offset]) = layer.unapplied_scaling() {
            // Where the two cancel, rounding must not leave a weight below 0.
            let physical = |stored: f64| {
                Some(stored * scale + offset).filter(|it| it.abs() > 4.0 * f64::EPSILON * offset.abs() || it.is_nan())
            };
            weights.iter_mut().for_each(|weight| *weight = physical(*weight).unwrap_or(0.0));
        }
        let mut covered = batch.zones().flat_map(|(_, runs)| runs).flat_map(|run| &weights[run.pixels.clone()]);
        if let Some(weight) = covered.find(|weight| **weight < 0.0 || weight.is_infinite()) {
            let name = layer.name();
            return Err(Error::Invalid(format!("{name}: a weight is finite and not negative, but one is {weight}")));
        }
        let weights = &weights;
        let split = |run: &Run| {
            let (mut next, fraction) = (run.pixels.start, run.weight);
            weights[run.pixels.clone()].chunk_by(f64::eq).map(move |equal| {
                next += equal.len();
                Run {
                    pixels: next - equal.len()..next,
                    weight: if equal[0].is_nan() { 0.0 } else { fraction * equal[0] },
                }
            })
        };
        segments(batch.zones().map(|(_, runs)| runs.iter().flat_map(split)))
    }
}

fn segments(zones: impl Iterator<Item = impl Iterator<Item = Run>>) -> Result<Segments> {
    Ok(Segments::from_runs(zones.map(|runs| runs.map(|run| (run.pixels, run.weight))))?)
}

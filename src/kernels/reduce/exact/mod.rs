//! The exact accumulator, over a whole array, its lines or its segments. Both sides add to the same totals.

mod blocks;
mod cpu;
mod finish;
mod gpu;
pub(crate) mod link;
mod to_array;
mod totals;

pub(super) use to_array::{Figures, to_array};
pub(crate) use totals::{ExactSum, Terms};

use super::results::Domain;
use super::{Run, Segments};
use crate::context::Side;
use crate::exec::{Fold, Region, cut, fitted_source};
use crate::kernels::Sample;
use crate::numeric::KeyRange;
use crate::{DynArray, Result, Summary, WeightedSummary};

/// Roughly the operations for each element of a run.
const RUN_OPERATIONS: u64 = 64;
/// Lines are copied next to each other, and summarised, in batches of up to so many elements and so many lines.
const BATCH_ELEMENTS: usize = 1 << 22;
const BATCH_LINES: usize = 1 << 14;

pub(crate) async fn summarise(sample: Sample) -> Result<Summary> {
    let mut sum = ExactSum::new(sample.array.dtype(), Terms::Stats, sample.nodata);
    <dyn Fold>::add(&mut sum, sample.source()?).await?;
    sum.summary(sample.array.context()).await
}

/// The values of one array, or of two of one type for [`Terms::Products`], then any mask; and the keys that are nodata.
fn inputs_of(arrays: &[DynArray], terms: Terms) -> Result<(Vec<DynArray>, Option<KeyRange>)> {
    if terms == Terms::Stats {
        let sample = Sample::of(&arrays[0])?;
        return Ok((sample.parts().into_iter().cloned().collect(), sample.nodata));
    }
    Ok((arrays.iter().map(DynArray::unmasked).chain(DynArray::common_mask(arrays)?).collect(), None))
}

pub(super) async fn of_whole(arrays: &[DynArray], terms: Terms) -> Result<Summary> {
    let (inputs, nodata) = inputs_of(arrays, terms)?;
    let ((values, mask), mut sum) = (terms.operands(&inputs), ExactSum::new(inputs[0].dtype(), terms, nodata));
    <dyn Fold>::add(&mut sum, fitted_source(&values, mask)?).await?;
    sum.summary(inputs[0].context()).await
}

/// The sample has one axis, which holds the segments.
async fn of_segments(sample: &Sample, segments: &Segments) -> Result<Vec<WeightedSummary>> {
    Ok(of_each(std::slice::from_ref(sample), segments).await?.swap_remove(0))
}

/// For each sample, the sums of each segment.
pub(super) async fn of_each(samples: &[Sample], segments: &Segments) -> Result<Vec<Vec<WeightedSummary>>> {
    let empty = |sample: &Sample| vec![WeightedSummary::empty(sample.array.dtype()); segments.len()];
    let mut summaries = Vec::from_iter(samples.iter().map(empty));
    of_runs(samples, segments.runs(), &mut |sample, segment, sums| summaries[sample][segment].absorb(sums)).await?;
    Ok(summaries)
}

/// It gets the number of a sample, a segment, and the sums of some of its runs.
type Join<'a> = dyn FnMut(usize, usize, WeightedSummary) -> Result<()> + Send + 'a;

/// One of several samples that have the same runs.
struct Summed<S> {
    number: usize,
    source: S,
    nodata: Option<KeyRange>,
}

/// The samples of each side share the plans of the runs.
pub(crate) async fn of_runs(samples: &[Sample], runs: &[Run], join: &mut Join<'_>) -> Result<()> {
    let Some(context) = samples.first().map(|first| first.array.context()) else { return Ok(()) };
    let operations = Run::share_of(runs, RUN_OPERATIONS, samples[0].array.len());
    let (mut on_gpu, mut on_cpu) = (Vec::new(), Vec::new());
    for (number, sample) in samples.iter().enumerate() {
        let source = sample.source()?;
        let side =
            if source.place("segmented_stats", operations).await? == Side::Gpu { &mut on_gpu } else { &mut on_cpu };
        side.push(Summed { number, source, nodata: sample.nodata });
    }
    if !on_gpu.is_empty() {
        gpu::of_runs(context.gpu()?, &on_gpu, runs, join).await?;
    }
    let mut on_host = Vec::new();
    for Summed { number, source, nodata } in &on_cpu {
        on_host.push(Summed { number: *number, source: source.on_cpu()?, nodata: *nodata });
    }
    cpu::of_runs(context.cpu(), &on_host, runs, join).await
}

/// Hands the sums for each result to `each`, in row-major order. Only a whole array can do with fewer `terms` than all.
pub(super) async fn of_domain(
    arrays: &[DynArray],
    terms: Terms,
    domain: &Domain,
    each: &mut (dyn FnMut(WeightedSummary) -> Result<()> + Send),
) -> Result<()> {
    let array = &arrays[0];
    let axes = match domain {
        Domain::Segments(all) => return of_segments(&Sample::of(array)?, all).await?.into_iter().try_for_each(each),
        Domain::Axes { axes, .. } if axes.len() < array.ndim() => axes,
        Domain::Axes { .. } => return each(of_whole(arrays, terms).await?.weighing_one()),
    };
    let (lines, kept) = (lines_last(array, axes)?, array.ndim() - axes.len());
    if lines.is_empty() {
        let count: usize = lines.shape()[..kept].iter().product();
        return (0..count).try_for_each(|_| each(WeightedSummary::empty(array.dtype())));
    }
    for (region, count) in batches(lines.shape(), kept) {
        let batch = lines.within(&region)?;
        if count == 1 {
            each(summarise(Sample::of(&batch)?).await?.weighing_one())?;
            continue;
        }
        let segments = Segments::of_length(batch.len() / count, count)?;
        of_segments(&Sample::of(&batch.reshape([batch.len()])?)?, &segments)
            .await?
            .into_iter()
            .try_for_each(&mut *each)?;
    }
    Ok(())
}

/// The view that has these axes after the others.
fn lines_last(array: &DynArray, axes: &[usize]) -> Result<DynArray> {
    let order: Vec<_> = (0..array.ndim()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
    array.viewed(&|layout| Ok(layout.permuted(&order)))
}

/// The batches of a shape whose lines follow `kept` axes, in order, each with its number of lines.
fn batches(shape: &[usize], kept: usize) -> impl Iterator<Item = (Region, usize)> + use<> {
    let lines = move |region: &Region| region.0[..kept].iter().map(ExactSizeIterator::len).product::<usize>();
    let is_large = move |region: &Region| region.len() > BATCH_ELEMENTS || lines(region) > BATCH_LINES;
    cut(shape, move |region| region.outermost(0..kept).filter(|_| is_large(region))).map(move |region| {
        let count = lines(&region);
        (region, count)
    })
}

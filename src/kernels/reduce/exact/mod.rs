//! The exact accumulator, over a whole array, its lines or its segments. Both sides add to the same totals.

mod blocks;
mod cpu;
mod gpu;
mod totals;

pub(crate) use totals::{ExactSum, Terms};

use super::results::Domain;
use super::{Run, Segments};
use crate::context::Side;
use crate::exec::{Fold, Region, cut, fitted_source};
use crate::kernels::Sample;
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

/// The sums of `terms` over one array, or over two of one type for [`Terms::Products`].
pub(super) async fn of_whole(arrays: &[DynArray], terms: Terms) -> Result<Summary> {
    if terms == Terms::Stats {
        return summarise(Sample::of(&arrays[0])?).await;
    }
    let (values, mask) = (Vec::from_iter(arrays.iter().map(DynArray::unmasked)), DynArray::common_mask(arrays)?);
    let mut sum = ExactSum::new(values[0].dtype(), terms, None);
    <dyn Fold>::add(&mut sum, fitted_source(&Vec::from_iter(&values), mask.as_ref())?).await?;
    sum.summary(values[0].context()).await
}

/// The sample has one axis, which holds the segments.
pub(super) async fn of_segments(sample: &Sample, segments: &Segments) -> Result<Vec<WeightedSummary>> {
    let mut summaries = vec![WeightedSummary::empty(sample.array.dtype()); segments.len()];
    of_runs(sample, segments.runs(), &mut |segment, sums| summaries[segment].absorb(sums)).await?;
    Ok(summaries)
}

/// It gets a segment, and the sums of some of its runs.
type Join<'a> = dyn FnMut(usize, WeightedSummary) -> Result<()> + Send + 'a;

pub(crate) async fn of_runs(sample: &Sample, runs: &[Run], join: &mut Join<'_>) -> Result<()> {
    let source = sample.source()?;
    match source.place("segmented_stats", Run::share_of(runs, RUN_OPERATIONS, source.len())).await? {
        Side::Gpu => gpu::of_runs(source.context().gpu()?, &source, runs, sample.nodata, join).await,
        Side::Cpu => cpu::of_runs(source.context().cpu(), &source.on_cpu()?, runs, sample.nodata, join).await,
    }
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
    let order: Vec<_> = (0..array.ndim()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
    let (lines, kept) = (array.viewed(&|layout| Ok(layout.permuted(&order)))?, order.len() - axes.len());
    let [count, len] = [&lines.shape()[..kept], &lines.shape()[kept..]].map(|shape| shape.iter().product::<usize>());
    if len == 0 {
        return (0..count).try_for_each(|_| each(WeightedSummary::empty(array.dtype())));
    }
    let is_large = |region: &Region| region.len() > BATCH_ELEMENTS || region.len() / len > BATCH_LINES;
    for region in cut(lines.shape(), |region| region.outermost(0..kept).filter(|_| is_large(region))) {
        let batch = lines.within(&region)?;
        if batch.len() == len {
            each(summarise(Sample::of(&batch)?).await?.weighing_one())?;
            continue;
        }
        let segments = Segments::from_offsets(&Vec::from_iter((0..=batch.len()).step_by(len)))?;
        of_segments(&Sample::of(&batch.reshape([batch.len()])?)?, &segments)
            .await?
            .into_iter()
            .try_for_each(&mut *each)?;
    }
    Ok(())
}

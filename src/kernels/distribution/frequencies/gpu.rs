//! Frequencies on a GPU, which sorts the values of each segment and gives back each different one with its count.

use futures_util::future::{try_join, try_join_all};

use super::segmented::CALL;
use super::{Frequencies, fixed_weight};
use crate::kernels::Sample;
use crate::kernels::distribution::groups::{Gathering, Groups};
use crate::kernels::distribution::keys::{Keys, on_host};
use crate::kernels::index::gathered;
use crate::kernels::reduce::{Capacity, Plan, Run, plans};
use crate::kernels::sort::{Direction, missing_last};
use crate::{Context, DType, DynArray, Result, Segments};

/// The elements that are sorted at once, give or take a piece, which bounds the memory however the segments overlap.
const MOST_ELEMENTS: usize = 1 << 22;
/// For each array, however many there are.
const LEAST_ELEMENTS: usize = 1 << 14;

/// Elements of one segment that weigh the same, and are sorted among themselves.
struct Stratum {
    segment: usize,
    weight: u128,
    /// Where they end, if those of all strata follow one another.
    end: u32,
}

/// Adds to the frequencies of each segment in each array. The arrays are stored, share the plans, and wait together.
pub(super) async fn count(
    context: &Context,
    jobs: &mut [(DynArray, &mut Vec<Frequencies>)],
    segments: &Segments,
) -> Result<()> {
    let Some(reach) = jobs.iter().map(|(array, _)| array.len()).max() else {
        return Ok(());
    };
    // Twice as many positions of 8 bytes fit a buffer.
    let most = (MOST_ELEMENTS / jobs.len()).max(LEAST_ELEMENTS).min((context.gpu()?.caps.max_buffer / 32) as usize);
    for plan in plans(segments.runs(), 0..reach, Capacity::of_elements(most)) {
        let (strata, runs) = strata_of(&plan)?;
        let (strata, gathering) = (&strata, &Gathering::new(context, reach, &runs)?);
        let counted = jobs.iter_mut().map(|(array, all)| async move {
            let (values, starts) = distinct(&gathering.groups(array, None)?).await?;
            add(strata, &values, &starts, all).await
        });
        try_join_all(Vec::from_iter(counted)).await?;
    }
    Ok(())
}

/// The whole elements of a piece are one stratum, and each other run is its own.
fn strata_of(plan: &Plan) -> Result<(Vec<Stratum>, Segments)> {
    let (mut strata, mut all_runs, mut end) = (Vec::new(), Vec::new(), 0);
    for piece in &plan.pieces {
        let (whole, shares): (Vec<&Run>, _) = plan.runs_of(piece).iter().partition(|run| run.weighs_one());
        for runs in std::iter::once(&whole[..]).filter(|runs| !runs.is_empty()).chain(shares.chunks(1)) {
            end += runs.iter().map(|run| run.elements.len() as u32).sum::<u32>();
            strata.push(Stratum { segment: piece.segment, weight: fixed_weight(runs[0]), end });
            all_runs.push(Vec::from_iter(runs.iter().map(|run| (run.elements.clone(), 1.0))));
        }
    }
    Ok((strata, Segments::from_runs(all_runs)?))
}

/// The first value of each stretch of equal ones in the sorted groups, and its place. A stretch may be of missing ones.
async fn distinct(groups: &Groups) -> Result<(DynArray, DynArray)> {
    // NaNs sort last by themselves, which spares a pass for the mask.
    let values = if groups.values.dtype().is_float() { groups.values.filled(f64::NAN)? } else { groups.values.clone() };
    let sorted = gathered(&values, &groups.order_by(&values)?, 1)?.copy()?;
    let mut changes = groups.changes(&missing_last(&sorted, Direction::Ascending)?)?;
    if let Some(mask) = sorted.joint_mask()? {
        changes = changes.logical_or(groups.changes(&mask)?)?;
    }
    let starts = changes.flat_nonzero().await?.into_dyn().cast_to(DType::U32)?.copy()?;
    Ok((gathered(&sorted.squeeze(0)?, &starts, 0)?.copy()?, starts))
}

async fn add(strata: &[Stratum], values: &DynArray, starts: &DynArray, all: &mut [Frequencies]) -> Result<()> {
    let (sample, starts) = (Sample::of(values)?, starts.clone().typed::<u32>()?);
    let (source, mut starts) = try_join(on_host(&sample, CALL), starts.to_vec()).await?;
    starts.extend(strata.last().map(|stratum| stratum.end));
    let (source, canonical) = (source.on_cpu()?, Frequencies::with_one_zero(values.dtype()));
    let (mut reader, mut keys, mut strata) = (source.reader(0..source.len()), Keys::default(), strata);
    while let Some(block) = reader.advance() {
        keys.load(&reader, values.dtype(), sample.nodata);
        let starts = &starts[block.start..];
        for (at, key) in keys.within(0..block.len()) {
            while strata[0].end <= starts[at] {
                strata = &strata[1..];
            }
            all[strata[0].segment].push_equal(canonical(key), (starts[at + 1] - starts[at]) as usize, strata[0].weight);
        }
    }
    Ok(())
}

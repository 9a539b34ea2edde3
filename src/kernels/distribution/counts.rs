//! Modes and histograms of groups. Without weights they count, and with them they add those.

use super::groups::Groups;
use super::weights;
use crate::kernels::index::{NOWHERE, gathered};
use crate::kernels::sort::counts_before;
use crate::{DType, DynArray, ReductionOp, Result, SearchSide};

/// Of each group, the least value that occurs most, and how much that is.
pub(super) fn modes(groups: &Groups) -> Result<[DynArray; 2]> {
    let groups = &groups.without_weightless()?;
    let (sorted, weights) = groups.sorted()?;
    let starts = groups.changes(&sorted)?;
    let within_runs = |terms: &DynArray| terms.scan(1).restarts(&starts).keep_type().apply(ReductionOp::Sum, 0.0);
    let so_far = match &weights {
        Some(weights) => {
            let greatest = groups.spread(&groups.greatest(weights)?)?;
            weights::totals(&weights::summed_limbs(weights, &greatest, &within_runs)?, &greatest)?
        }
        None => {
            let ends = groups.spread(&(groups.starts()? + groups.counts()?.cast_to(DType::U32)?))?;
            within_runs(&sorted.context().positions_along(sorted.shape()[1], 1, 2)?.less(ends)?.cast_to(DType::U32)?)?
        }
    };
    let best = groups.reduced(&so_far, ReductionOp::ArgMax)?.cast_to(DType::U32)?;
    let (values, has_values) = (gathered(&sorted, &best, 1)?, groups.counts()?.greater(0)?);
    let amounts = has_values.select(gathered(&so_far, &best, 1)?, 0)?;
    let values = match values.dtype().is_float() {
        true => has_values.select(values.equal(0.0)?.select(0.0, &values)?, f64::NAN)?,
        false => values,
    };
    Ok([values, if weights.is_some() { amounts } else { amounts.cast_to(DType::I64)? }])
}

/// Of shape `[rows, groups, bins]`.
pub(super) fn histograms(groups: &Groups, edges: &DynArray) -> Result<DynArray> {
    let (groups, bins) = (&groups.without_weightless()?, edges.len() - 1);
    let values = groups.values.cast_to(DType::F64)?;
    // Below the first edge this wraps, and so is beyond the bins too.
    let from_lower_edge = counts_before(edges, &values, SearchSide::Right)? - 1;
    let is_last_edge = values.equal(edges.slice_axis(0, -1..)?)?;
    let bin_of_each = is_last_edge.select(bins as u32 - 1, from_lower_edge)?.filled(NOWHERE)?;
    let Some(weights) = &groups.weights else {
        return groups.binned(&bin_of_each, bins, &groups.ones()?)?.cast_to(DType::I64);
    };
    let (greatest, bin_of_each) = (groups.greatest(weights)?, bin_of_each.copy()?);
    let sums =
        weights::summed_limbs(weights, &groups.spread(&greatest)?, &|limb| groups.binned(&bin_of_each, bins, limb))?;
    weights::totals(&sums, &greatest.unsqueeze(2)?)
}

//! Quantiles of groups, from their sorted values.

use super::formula::{evaluate, formula};
use super::groups::Groups;
use super::weights;
use crate::kernels::index::gathered;
use crate::kernels::quantile::method::interpolate;
use crate::kernels::sort::counts_before;
use crate::kernels::visitor::Visitor;
use crate::{DType, DynArray, Error, QuantileMethod, ReductionOp, Result, SearchSide};

static RANKS: Visitor = formula!("ranks", "quantile/position"; 800);
static BETWEEN: Visitor = formula!("between", "quantile/position"; 800);

#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub(super) probabilities: &'a [f64],
    pub(super) method: QuantileMethod,
    /// Whether two values give their correctly rounded mean, and not NumPy's interpolation.
    pub(super) is_median: bool,
}

/// The quantiles as `f64`, of shape `[rows, groups, probabilities]`, and whether each group has any value.
pub(super) fn of(groups: &Groups, wanted: Wanted<'_>) -> Result<[DynArray; 2]> {
    let groups = &groups.without_weightless()?;
    let (counts, (sorted, weights)) = (groups.counts()?.unsqueeze(2)?, groups.sorted()?);
    let [lower, upper, share] = match weights {
        Some(weights) => by_weights(groups, &weights, wanted)?,
        None => by_counts(&counts, wanted)?,
    };
    let value = |rank: DynArray| {
        let value =
            gathered(&sorted.unsqueeze(2)?, &(groups.starts()?.unsqueeze(2)? + rank), 1)?.cast_to(DType::F64)?;
        value.equal(0.0)?.select(0.0, &value)
    };
    let Wanted { is_median, .. } = wanted;
    let twin = move |bits: [u64; 3]| {
        let [low, high, share] = bits.map(f64::from_bits);
        if is_median { low.midpoint(high) } else { interpolate([low, high], share) }.to_bits()
    };
    let values =
        evaluate(&BETWEEN, [is_median.into(), 0, 0], twin, [&value(lower)?, &value(upper)?, &share], DType::F64)?;
    let has_values = counts.greater(0)?;
    // Devices differ in the NaN that opposite infinities give.
    Ok([has_values.logical_and(values.equal(&values)?)?.select(values, f64::NAN)?, has_values])
}

/// The two ranks of each quantile, and the share of the second.
fn by_counts(counts: &DynArray, Wanted { probabilities, method, is_median }: Wanted<'_>) -> Result<[DynArray; 3]> {
    let context = counts.context();
    if is_median {
        let counts = counts.cast_to(DType::U32)?;
        return Ok([(counts.maximum(1)? - 1) >> 1, counts >> 1, context.constant(DType::F64, &[], 0.5.into())?]);
    }
    let offsets = context.array(Vec::from_iter(probabilities.iter().map(|&probability| method.offset(probability))))?;
    let (operands, [fewer, roundings]) = ([counts, &context.array(probabilities)?.into(), &offsets], method.words());
    let position = move |[count, probability, _]: [u64; 3]| method.position(f64::from_bits(probability), count.max(1));
    let both = move |bits| position(bits).ranks[0] | position(bits).ranks[1] << 32;
    let ranks = evaluate(&RANKS, [fewer, roundings, 0], both, operands, DType::U64)?;
    let share =
        evaluate(&RANKS, [fewer, roundings, 1], move |bits| position(bits).weight.to_bits(), operands, DType::F64)?;
    Ok([ranks.cast_to(DType::U32)?, (ranks >> 32).cast_to(DType::U32)?, share])
}

/// A rank is the number of values up to which the share of the weight stays below the probability.
fn by_weights(groups: &Groups, sorted: &DynArray, wanted: Wanted<'_>) -> Result<[DynArray; 3]> {
    let (context, Wanted { probabilities, method, is_median }) = (sorted.context(), wanted);
    let is_averaged = is_median || method == QuantileMethod::AveragedInvertedCdf;
    if !is_averaged && method != QuantileMethod::InvertedCdf {
        let name = method.name();
        return Err(Error::Argument(format!(
            "weights take the method inverted_cdf or averaged_inverted_cdf, not {name}"
        )));
    }
    let restarts = groups.restarts()?;
    let running = |limb: &DynArray| {
        restarts.iter().fold(limb.scan(1), |scan, restarts| scan.restarts(restarts)).apply(ReductionOp::Sum, 0.0)
    };
    let sums = weights::summed_limbs(sorted, &groups.spread(&groups.greatest(sorted)?)?, &running)?;
    // Shares need no scale, and in this one no total overflows.
    let totals = weights::totals(&sums, &context.constant(DType::F64, &[], 1.0.into())?)?;
    drop(sums);
    let shares = weights::quotient(&totals, &groups.spread(&groups.greatest(&totals)?)?)?;

    // A share is never 0 at a value, nor above 1.
    let least = |probability: f64| probability.max(f64::MIN_POSITIVE);
    let beyond =
        |probability: f64| if is_averaged { least(probability).next_up().min(1.0) } else { least(probability) };
    let asked =
        [Vec::from_iter(probabilities.iter().copied().map(least)), probabilities.iter().copied().map(beyond).collect()];
    let mut bounds = asked.concat();
    bounds.sort_by(f64::total_cmp);
    bounds.dedup();
    let reached = counts_before(&context.array(&bounds)?.into(), &shares, SearchSide::Right)?;
    let ranks =
        groups.binned(&reached, bounds.len(), &groups.ones()?)?.scan(2).keep_type().apply(ReductionOp::Sum, 0.0)?;
    let ranks_of = |asked: &[f64]| {
        let places = Vec::from_iter(asked.iter().map(|&asked| bounds.partition_point(|&bound| bound < asked) as u32));
        gathered(&ranks, &context.array(places)?.reshape([1, 1, asked.len()])?.into(), 2)
    };
    Ok([ranks_of(&asked[0])?, ranks_of(&asked[1])?, context.constant(DType::F64, &[], 0.5.into())?])
}

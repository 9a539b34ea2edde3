//! The request for quantiles or the median of an array, and its result on the host.

use futures_util::TryFutureExt;

use super::gpu::{Selection, max_quantiles, settled};
use super::method::{QuantileMethod, interpolate, value_of};
use super::{QuantileSearch, radix};
use crate::context::Side;
use crate::kernels::Sample;
use crate::kernels::histogram::{Passes, Rule};
use crate::{DynArray, Request, Result};

/// The options of a [`Request`] for quantiles or the median, whose result can also stay on the device as an `A`.
pub struct Ranking<A> {
    pub(super) wanted: Wanted,
    pub(super) as_array: fn(DynArray) -> Result<A>,
}

impl<A> Clone for Ranking<A> {
    fn clone(&self) -> Self {
        Ranking { wanted: self.wanted.clone(), ..*self }
    }
}

#[derive(Clone)]
pub(super) struct Wanted {
    pub(super) probabilities: Vec<f64>,
    pub(super) method: QuantileMethod,
    pub(super) is_median: bool,
}

pub(super) fn quantiles<A>(
    array: &DynArray,
    probabilities: &[f64],
    as_array: fn(DynArray) -> Result<A>,
) -> Request<Vec<f64>, Ranking<A>> {
    let wanted = Wanted { probabilities: probabilities.to_vec(), method: QuantileMethod::Linear, is_median: false };
    Sample::request(array, Ranking { wanted, as_array }, |sample, ranking| Box::pin(to_host(sample, ranking.wanted)))
}

pub(super) fn median<A>(array: &DynArray, as_array: fn(DynArray) -> Result<A>) -> Request<f64, Ranking<A>> {
    let wanted = Wanted { probabilities: vec![0.5], method: QuantileMethod::Midpoint, is_median: true };
    Sample::request(array, Ranking { wanted, as_array }, |sample, ranking| {
        Box::pin(to_host(sample, ranking.wanted).map_ok(|values| values[0]))
    })
}

impl<A> Request<Vec<f64>, Ranking<A>> {
    /// Chooses how a quantile is read from the sorted values. The default is [`QuantileMethod::Linear`].
    pub fn method(mut self, method: QuantileMethod) -> Self {
        self.options.wanted.method = method;
        self
    }
}

async fn to_host(sample: Sample, wanted: Wanted) -> Result<Vec<f64>> {
    let (dtype, len, Wanted { probabilities, method, .. }) = (sample.array.dtype(), sample.array.len(), &wanted);
    let search = QuantileSearch::new(dtype, probabilities, *method)?;
    let (mut passes, rule) = (Passes::over(&sample)?, radix::first_rule(dtype, Some(len)));
    // Narrower types take one pass anyway.
    if passes.place("quantiles", &rule).await? == Side::Gpu && dtype.size() > 2 {
        let gpu = sample.array.context().gpu()?;
        passes = settled(&sample.parts(), sample.nodata).await?.unwrap_or(passes);
        if u32::try_from(len).is_ok() && len > 0 && !probabilities.is_empty() {
            let mut quantiles = Vec::new();
            for probabilities in probabilities.chunks(max_quantiles(gpu)) {
                let (count, keys) = Selection::record(gpu, &passes, probabilities, *method)?.read(gpu).await?;
                quantiles.extend(keys.iter().zip(probabilities).map(|(keys, &probability)| {
                    wanted.combine()(keys.map(|key| value_of(key, dtype)), method.position(probability, count).weight)
                }));
            }
            return Ok(quantiles);
        }
    }
    wanted.complete(search, passes, rule).await
}

impl Wanted {
    /// What gives a quantile from the values of its two ranks and the weight of the second.
    fn combine(&self) -> fn([f64; 2], f64) -> f64 {
        if self.is_median { |[low, high], _| low.midpoint(high) } else { interpolate }
    }

    /// Makes all the passes of a new search, of which the first has `rule`. The host plans the others.
    pub(super) async fn complete(
        &self,
        mut search: QuantileSearch,
        mut passes: Passes,
        mut rule: Rule,
    ) -> Result<Vec<f64>> {
        while !search.is_done() {
            let tally = passes.count("quantiles", rule.clone()).await?;
            search.narrow(&rule, &tally)?;
            rule = search.next_rule();
        }
        search.combine(self.combine())
    }
}

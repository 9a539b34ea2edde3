//! The request for quantiles or the median of an array, and its result on the host.

use futures_util::TryFutureExt;

use super::method::{QuantileMethod, interpolate};
use super::{QuantileSearch, radix};
use crate::kernels::Sample;
use crate::kernels::histogram::Passes;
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
    let search = QuantileSearch::new(sample.array.dtype(), &wanted.probabilities, wanted.method)?;
    wanted.complete(search, Passes::over(&sample)?).await
}

impl Wanted {
    /// What gives a quantile from the values of its two ranks and the weight of the second.
    fn combine(&self) -> fn([f64; 2], f64) -> f64 {
        if self.is_median { |[low, high], _| low.midpoint(high) } else { interpolate }
    }

    /// Makes all the passes of a new search, each planned by the host.
    pub(super) async fn complete(&self, mut search: QuantileSearch, mut passes: Passes) -> Result<Vec<f64>> {
        let mut rule = radix::first_rule(search.dtype, Some(passes.source.len()));
        while !search.is_done() {
            let tally = passes.count("quantiles", rule.clone()).await?;
            search.narrow(&rule, &tally)?;
            rule = search.next_rule();
        }
        search.combine(self.combine())
    }
}

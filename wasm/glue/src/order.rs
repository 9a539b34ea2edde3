//! Histograms, quantiles and the mode.

use treefold::{Bins, Histogram, QuantileMethod, QuantileSearch, Request};
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::convert::{Options, Result, filtered, from_count, from_scalar, object, scalar};
use crate::job::{Job, job_of};
use crate::records::{self, floats, load, merge_tallies, store};

/// `None` if the options describe no bins.
pub fn bins(options: &Options) -> Option<Bins> {
    if let Some(ends) = options.list("integers") {
        return Some(Bins::integers(scalar(&ends.get(0)).cast(), scalar(&ends.get(1)).cast()));
    }
    match (options.count("bins"), options.numbers("range")) {
        (Some(count), Some(range)) => Some(Bins::even_in(count, range[0], range[1])),
        (Some(count), None) => Some(Bins::even(count)),
        (None, _) => options.numbers("edges").map(Bins::edges),
    }
}

pub fn method(options: &Options) -> Result<QuantileMethod> {
    Ok(options.parsed("method")?.unwrap_or(QuantileMethod::Linear))
}

impl ArrayHandle {
    pub fn histogram_request(&self, options: &Options) -> Request<Histogram, Bins> {
        filtered!(bins(options).map_or_else(|| self.0.bincount(), |bins| self.0.histogram(bins)), options)
    }
}

#[wasm_bindgen]
impl ArrayHandle {
    pub fn histogram(&self, options: &Options) -> Job {
        job_of(self.histogram_request(options), |histogram| records::histogram(&histogram))
    }

    pub fn quantiles(&self, probabilities: &[f64], options: &Options) -> Result<Job> {
        let request = self.0.quantiles(probabilities).method(method(options)?);
        Ok(job_of(filtered!(request, options), |values| floats(&values)))
    }

    pub fn median(&self, options: &Options) -> Job {
        job_of(filtered!(self.0.median(), options), JsValue::from)
    }

    pub fn mode(&self, options: &Options) -> Job {
        job_of(filtered!(self.0.mode(), options), |mode| {
            object(&[("value", from_scalar(mode.value())), ("count", from_count(mode.count()))])
        })
    }
}

fn describe(search: &QuantileSearch) -> Result<JsValue> {
    let quantiles = search.is_done().then(|| search.quantiles()).transpose()?;
    Ok(object(&[
        ("dtype", search.dtype().name().into()),
        ("maxPasses", from_count(search.max_passes() as u64)),
        ("quantiles", quantiles.map(|values| floats(&values)).unwrap_or_default()),
        ("state", store(search)),
    ]))
}

#[wasm_bindgen(js_name = startSearch)]
pub fn start_search(dtype: &str, probabilities: &[f64], options: &Options) -> Result<JsValue> {
    describe(&QuantileSearch::new(dtype.parse()?, probabilities, method(options)?)?)
}

#[wasm_bindgen(js_name = advanceSearch)]
pub fn advance_search(search: JsValue, first_tally: JsValue, other_tallies: Vec<JsValue>) -> Result<JsValue> {
    let mut search: QuantileSearch = load(search)?;
    search.advance(&merge_tallies(first_tally, other_tallies)?)?;
    describe(&search)
}

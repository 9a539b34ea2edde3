//! Results as plain objects, which survive `postMessage`. Those that merge carry their exact, versioned `state`.

use js_sys::{Array, Float64Array};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_wasm_bindgen::Serializer;
use treefold::{Error, Histogram, QuantileTally, Scalar, Summary, WeightedSummary};
use wasm_bindgen::prelude::*;

use crate::convert::{Result, from_count, from_scalar, object};

pub fn store(value: &impl Serialize) -> JsValue {
    // Only a count beyond 2^53 has no such form.
    value.serialize(&Serializer::json_compatible()).unwrap_or(JsValue::UNDEFINED)
}

pub fn load<T: DeserializeOwned>(state: JsValue) -> Result<T> {
    serde_wasm_bindgen::from_value(state).map_err(malformed)
}

fn malformed(error: serde_wasm_bindgen::Error) -> crate::convert::Failure {
    let message = String::from(JsValue::from(error).unchecked_into::<js_sys::Error>().message());
    Error::Format(message.trim_start_matches("malformed data: ").into()).into()
}

/// The fields that both kinds of summary have, and then those given.
macro_rules! statistics {
    ($summary:expr, $($name:literal => $value:expr,)*) => {
        object(&[
            ("dtype", $summary.dtype().name().into()),
            ("count", from_count($summary.count())),
            ("min", $summary.min().map(Scalar::to_f64).into()),
            ("max", $summary.max().map(Scalar::to_f64).into()),
            ("sum", $summary.sum().into()),
            ("mean", $summary.mean().into()),
            ("variance", $summary.variance(0).into()),
            ("std", $summary.std(0).into()),
            ("sampleVariance", $summary.variance(1).into()),
            ("sampleStd", $summary.std(1).into()),
            $(($name, $value),)*
        ])
    };
}

pub fn summary(summary: &Summary) -> JsValue {
    let integers = summary.integer_sum().map(|sum| {
        let (min, max) = (summary.min().map(from_scalar), summary.max().map(from_scalar));
        object(&[("min", min.unwrap_or_default()), ("max", max.unwrap_or_default()), ("sum", sum.into())])
    });
    statistics!(
        summary,
        "nodataCount" => from_count(summary.nodata_count()),
        "nanCount" => from_count(summary.nan_count()),
        "integers" => integers.unwrap_or_default(),
        "state" => store(summary),
    )
}

fn weighted(summary: &WeightedSummary) -> JsValue {
    statistics!(summary, "weight" => summary.weight().into(), "state" => store(summary),)
}

pub fn weighted_list(summaries: Vec<WeightedSummary>) -> JsValue {
    summaries.iter().map(weighted).collect::<Array>().into()
}

pub fn histogram(histogram: &Histogram) -> JsValue {
    let counts: Vec<f64> = histogram.counts().iter().map(|&count| count as f64).collect();
    object(&[
        ("edges", floats(histogram.edges())),
        ("counts", floats(&counts)),
        ("count", from_count(histogram.count())),
        ("below", from_count(histogram.below())),
        ("above", from_count(histogram.above())),
        ("nodataCount", from_count(histogram.nodata_count())),
        ("nanCount", from_count(histogram.nan_count())),
        ("state", store(histogram)),
    ])
}

pub fn floats(values: &[f64]) -> JsValue {
    Float64Array::from(values).into()
}

macro_rules! merged {
    ($type:ty, $first:expr, $others:expr) => {{
        let mut total: $type = load($first)?;
        for state in $others {
            total.merge(&load(state)?)?;
        }
        total
    }};
}

#[wasm_bindgen(js_name = mergeSummaries)]
pub fn merge_summaries(first: JsValue, others: Vec<JsValue>) -> Result<JsValue> {
    Ok(summary(&merged!(Summary, first, others)))
}

#[wasm_bindgen(js_name = algorithmsMergeWeighted)]
pub fn merge_weighted(first: JsValue, others: Vec<JsValue>) -> Result<JsValue> {
    Ok(weighted(&merged!(WeightedSummary, first, others)))
}

#[wasm_bindgen(js_name = mergeHistograms)]
pub fn merge_histograms(first: JsValue, others: Vec<JsValue>) -> Result<JsValue> {
    Ok(histogram(&merged!(Histogram, first, others)))
}

pub fn merge_tallies(first: JsValue, others: Vec<JsValue>) -> Result<QuantileTally> {
    Ok(merged!(QuantileTally, first, others))
}

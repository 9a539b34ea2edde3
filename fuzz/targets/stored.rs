//! The stored forms of summaries, histograms and searches for quantiles. What is read must be usable, and be read
//! back the same.
#![no_main]

use std::fmt::Debug;
use std::hint::black_box;

use serde::Serialize;
use serde::de::DeserializeOwned;
use treefold::{Histogram, QuantileSearch, QuantileTally, Summary};

fn read<T: Serialize + DeserializeOwned + PartialEq + Debug>(text: &str) -> Option<T> {
    let value: T = serde_json::from_str(text).ok()?;
    assert_eq!(serde_json::from_str::<T>(&serde_json::to_string(&value).unwrap()).unwrap(), value);
    Some(value)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A second line is what the first is merged with, or advanced by.
    let (first, second) = text.split_once('\n').unwrap_or((text, text));
    if let Some(mut summary) = read::<Summary>(first) {
        let _ = read(second).map(|other| summary.merge(&other));
        black_box((summary.sum(), summary.integer_sum(), summary.mean(), summary.variance(1), summary.std(0)));
    }
    if let Some(mut histogram) = read::<Histogram>(first) {
        let _ = read(second).map(|other| histogram.merge(&other));
        black_box(histogram.count());
    }
    if let Some(mut tally) = read::<QuantileTally>(first) {
        let _ = read(second).map(|other| tally.merge(&other));
    }
    if let Some(mut search) = read::<QuantileSearch>(first) {
        let _ = search.advance(&read(second).unwrap_or_else(|| search.empty_tally()));
        black_box((search.max_passes(), search.quantiles().ok()));
    }
});

//! Segments of an array, and their statistics.

use pyo3::prelude::*;

use crate::convert::{Number, describe};
use crate::error::Result;
use crate::summaries::stored;

/// Groups of weighted elements, for `Array.segmented_stats` and the `segments` of a reduction.
#[pyclass(frozen, module = "treefold")]
pub struct Segments(pub treefold::Segments);

#[derive(FromPyObject)]
enum Run {
    Weighted(usize, usize, f64),
    Plain(usize, usize),
}

#[pymethods]
impl Segments {
    /// Segments that follow one another: the `i`th runs from `offsets[i]` up to `offsets[i + 1]`.
    #[staticmethod]
    fn from_offsets(offsets: Vec<usize>) -> Result<Self> {
        Ok(Self(treefold::Segments::from_offsets(&offsets)?))
    }

    /// For each segment its runs, each `(start, end)` or `(start, end, weight)`. They may overlap.
    #[staticmethod]
    fn from_runs(segments: Vec<Vec<Run>>) -> Result<Self> {
        let weighted = |run| match run {
            Run::Weighted(start, end, weight) => (start..end, weight),
            Run::Plain(start, end) => (start..end, 1.0),
        };
        Ok(Self(treefold::Segments::from_runs(segments.into_iter().map(|runs| runs.into_iter().map(weighted)))?))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }
}

/// The exact statistics of a segment, in which each value counts as many times as its weight says.
#[pyclass(frozen, eq, module = "treefold")]
#[derive(PartialEq)]
pub struct WeightedSummary(pub treefold::WeightedSummary);

stored!(WeightedSummary {
    #[getter]
    fn dtype(&self) -> &'static str {
        self.0.dtype().name()
    }

    /// The values that count, whatever they weigh.
    #[getter]
    fn count(&self) -> u64 {
        self.0.count()
    }

    /// The sum of the weights.
    #[getter]
    fn weight(&self) -> f64 {
        self.0.weight()
    }

    #[getter]
    fn min(&self) -> Option<Number> {
        self.0.min().map(Number)
    }

    #[getter]
    fn max(&self) -> Option<Number> {
        self.0.max().map(Number)
    }

    /// The sum of value times weight.
    #[getter]
    fn sum(&self) -> f64 {
        self.0.sum()
    }

    #[getter]
    fn mean(&self) -> Option<f64> {
        self.0.mean()
    }

    /// The weighted sum of squared deviations over `weight - ddof`.
    #[pyo3(signature = (ddof = 0))]
    fn variance(&self, ddof: u64) -> Option<f64> {
        self.0.variance(ddof)
    }

    /// The square root of the variance.
    #[pyo3(signature = (ddof = 0))]
    fn std(&self, ddof: u64) -> Option<f64> {
        self.0.std(ddof)
    }

    /// The summary of both sets of values.
    fn merge(&self, other: &Self) -> Result<Self> {
        let mut merged = self.0.clone();
        merged.merge(&other.0)?;
        Ok(Self(merged))
    }

    fn __repr__(&self) -> String {
        let (count, weight, mean) = (self.0.count(), self.0.weight(), describe(self.0.mean()));
        format!("WeightedSummary(count={count}, weight={weight:?}, mean={mean})")
    }
});

//! The mergeable results. Each pickles as its versioned JSON.

use pyo3::prelude::*;

use crate::convert::{Number, describe};
use crate::error::Result;

/// The methods that every stored result has, with those of its own.
macro_rules! stored {
    ($name:ident { $($own:tt)* }) => {
        #[pymethods]
        impl $name {
            /// Reads what `to_json` wrote, in this release or an earlier one.
            #[staticmethod]
            fn from_json(text: &str) -> Result<Self> {
                Ok(Self(serde_json::from_str(text).map_err(|error| treefold::Error::Format(error.to_string()))?))
            }

            /// The stored form, which has a format version.
            fn to_json(&self) -> Result<String> {
                Ok(serde_json::to_string(&self.0).map_err(|error| treefold::Error::Format(error.to_string()))?)
            }

            fn __reduce__<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyAny>, (String,))> {
                Ok((py.get_type::<Self>().getattr("from_json")?, (self.to_json()?,)))
            }

            $($own)*
        }
    };
}
pub(crate) use stored;

/// Counts, extremes and exact sums of some values. Every statistic is correctly rounded, and is None without values.
#[pyclass(frozen, eq, module = "treefold")]
#[derive(PartialEq)]
pub struct Summary(pub treefold::Summary);

stored!(Summary {
    #[getter]
    fn dtype(&self) -> &'static str {
        self.0.dtype().name()
    }

    #[getter]
    fn count(&self) -> u64 {
        self.0.count()
    }

    #[getter]
    fn nodata_count(&self) -> u64 {
        self.0.nodata_count()
    }

    #[getter]
    fn nan_count(&self) -> u64 {
        self.0.nan_count()
    }

    #[getter]
    fn min(&self) -> Option<Number> {
        self.0.min().map(Number)
    }

    #[getter]
    fn max(&self) -> Option<Number> {
        self.0.max().map(Number)
    }

    /// An `int` of any size for integers, and a `float` otherwise.
    #[getter]
    fn sum<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        use pyo3::IntoPyObjectExt;
        self.0.integer_sum().map_or_else(|| self.0.sum().into_bound_py_any(py), |sum| sum.into_bound_py_any(py))
    }

    #[getter]
    fn mean(&self) -> Option<f64> {
        self.0.mean()
    }

    /// The variance: `ddof` is 0 for a population and 1 for a sample.
    #[pyo3(signature = (ddof = 0))]
    fn variance(&self, ddof: u64) -> Option<f64> {
        self.0.variance(ddof)
    }

    /// The standard deviation: `ddof` is 0 for a population and 1 for a sample.
    #[pyo3(signature = (ddof = 0))]
    fn std(&self, ddof: u64) -> Option<f64> {
        self.0.std(ddof)
    }

    /// The summary of both sets of values. The order of merging never changes a bit.
    fn merge(&self, other: &Self) -> Result<Self> {
        let mut merged = self.0.clone();
        merged.merge(&other.0)?;
        Ok(Self(merged))
    }

    fn __repr__(&self) -> String {
        let (min, max) = (describe(self.0.min()), describe(self.0.max()));
        let (mean, std) = (describe(self.0.mean()), describe(self.0.std(0)));
        format!("Summary(count={}, min={min}, max={max}, mean={mean}, std={std})", self.0.count())
    }
});

/// Exact counts in bins, whose edges are NumPy's.
#[pyclass(frozen, eq, module = "treefold")]
#[derive(PartialEq)]
pub struct Histogram(pub treefold::Histogram);

fn ndarray<'py>(py: Python<'py>, values: impl IntoPyObject<'py>, dtype: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("numpy")?.call_method1("array", (values, dtype))
}

stored!(Histogram {
    #[getter]
    fn edges<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        ndarray(py, self.0.edges(), "float64")
    }

    #[getter]
    fn counts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        ndarray(py, self.0.counts(), "int64")
    }

    /// The values below the first edge.
    #[getter]
    fn below(&self) -> u64 {
        self.0.below()
    }

    /// The values above the last edge.
    #[getter]
    fn above(&self) -> u64 {
        self.0.above()
    }

    /// The values that were not masked, nodata or NaN: those in the bins, below them and above them.
    #[getter]
    fn count(&self) -> u64 {
        self.0.count()
    }

    #[getter]
    fn nodata_count(&self) -> u64 {
        self.0.nodata_count()
    }

    #[getter]
    fn nan_count(&self) -> u64 {
        self.0.nan_count()
    }

    /// The counts of both, which have the same edges.
    fn merge(&self, other: &Self) -> Result<Self> {
        let mut merged = self.0.clone();
        merged.merge(&other.0)?;
        Ok(Self(merged))
    }

    fn __repr__(&self) -> String {
        let edges = self.0.edges();
        format!("Histogram({} bins from {:?} to {:?})", self.0.counts().len(), edges[0], edges[edges.len() - 1])
    }
});

/// The plan of the next pass of a search for quantiles.
#[pyclass(frozen, module = "treefold._native")]
pub struct QuantileSearch(pub treefold::QuantileSearch);

stored!(QuantileSearch {
    #[new]
    fn new(dtype: &str, probabilities: Vec<f64>, method: &str) -> Result<Self> {
        Ok(Self(treefold::QuantileSearch::new(dtype.parse()?, &probabilities, method.parse()?)?))
    }

    #[getter]
    fn is_done(&self) -> bool {
        self.0.is_done()
    }

    #[getter]
    fn max_passes(&self) -> usize {
        self.0.max_passes()
    }

    fn empty_tally(&self) -> QuantileTally {
        QuantileTally(self.0.empty_tally())
    }

    fn advanced(&self, tally: &QuantileTally) -> Result<Self> {
        let mut search = self.0.clone();
        search.advance(&tally.0)?;
        Ok(Self(search))
    }

    fn quantiles(&self) -> Result<Vec<f64>> {
        Ok(self.0.quantiles()?)
    }
});

/// What one pass of a search has seen of some of the data.
#[pyclass(frozen, module = "treefold._native")]
pub struct QuantileTally(pub treefold::QuantileTally);

stored!(QuantileTally {
    fn merge(&self, other: &Self) -> Result<Self> {
        let mut merged = self.0.clone();
        merged.merge(&other.0)?;
        Ok(Self(merged))
    }
});

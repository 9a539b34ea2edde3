//! Order statistics along axes and by segments, with weights or without.

use pyo3::prelude::*;

use crate::cell::{Array, Handle};
use crate::error::Result;
use crate::part::BinsArgument;
use crate::reduce::Domain;

/// An array, its domain, `keepdims`, and the weights.
#[derive(FromPyObject)]
pub struct Groups(Handle, Domain, bool, Option<Handle>);

/// `Along` and `Weighted` have the same methods, and no trait in common.
macro_rules! of {
    ($groups:expr, |$each:ident| $statistic:expr) => {{
        let Groups(array, domain, keepdims, weights) = $groups;
        let $each = domain.of(&array.0, keepdims, false);
        match weights {
            None => $statistic,
            Some(weights) => {
                let $each = $each.weighted(&weights.0);
                $statistic
            }
        }
    }};
}

#[pyfunction]
pub fn medians(py: Python<'_>, groups: Groups) -> Result<Array> {
    Array::made(py, || of!(groups, |each| each.median()))
}

#[pyfunction]
pub fn quantiles(py: Python<'_>, groups: Groups, probabilities: Vec<f64>, method: Option<&str>) -> Result<Array> {
    Array::made(py, || match method {
        None => of!(groups, |each| each.quantiles(&probabilities)),
        Some(method) => of!(groups, |each| each.quantiles_by(&probabilities, method.parse()?)),
    })
}

/// The values, and their counts or weights.
#[pyfunction]
pub fn modes(py: Python<'_>, groups: Groups) -> Result<Vec<Array>> {
    Array::all_made(py, async { of!(groups, |each| each.mode()).map(|(values, amounts)| vec![values, amounts]) })
}

/// The counts or weights, and the edges.
#[pyfunction]
pub fn histograms(py: Python<'_>, groups: Groups, bins: BinsArgument) -> Result<Vec<Array>> {
    Array::all_made(py, async {
        of!(groups, |each| each.histogram(bins)).map(|(amounts, edges)| vec![amounts, edges.into()])
    })
}

//! Sorts and searches.

use pyo3::prelude::*;

use crate::cell::{Array, Handle};
use crate::error::Result;

#[pyfunction]
pub fn sort(py: Python<'_>, array: &Array, axis: isize, descending: bool) -> Result<Array> {
    array.derive(py, |x| if descending { x.sort_descending(axis) } else { x.sort(axis) })
}

#[pyfunction]
pub fn argsort(py: Python<'_>, array: &Array, axis: isize, descending: bool) -> Result<Array> {
    array.derive(py, |x| if descending { x.argsort_descending(axis) } else { x.argsort(axis) }.map(Into::into))
}

#[pyfunction]
pub fn sort_pairs(py: Python<'_>, keys: Handle, values: Handle, axis: isize) -> Result<Vec<Array>> {
    Array::all_made(py, async { keys.0.sort_pairs(&values.0, axis).map(|(keys, values)| vec![keys, values]) })
}

/// The first `k` values of a sort, and their indices.
#[pyfunction]
pub fn first_k(py: Python<'_>, array: Handle, k: usize, axis: isize, descending: bool) -> Result<Vec<Array>> {
    Array::all_made(py, async {
        let (values, indices) = if descending { array.0.top_k(k, axis) } else { array.0.bottom_k(k, axis) }?;
        Ok(vec![values, indices.into()])
    })
}

#[pyfunction]
pub fn searchsorted(py: Python<'_>, sorted: &Array, values: Handle, side: &str) -> Result<Array> {
    sorted.derive(py, |sorted| sorted.searchsorted(&values.0, side.parse()?).map(Into::into))
}

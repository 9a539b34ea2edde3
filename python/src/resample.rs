//! Resizing and sampling.

use pyo3::prelude::*;
use treefold::Edge;

use crate::cell::{Array, Handle};
use crate::convert::Number;
use crate::error::Result;

/// It comes as a tuple: the name of the edge, if there is one, and the value of the constant one.
#[derive(FromPyObject)]
pub struct Outside(Option<String>, Number);

impl Outside {
    fn edge(&self) -> treefold::Result<Option<Edge>> {
        self.0.as_deref().map(str::parse).transpose()
    }
}

#[pyfunction]
pub fn resize(py: Python<'_>, array: &Array, shape: Vec<usize>, method: &str, outside: Outside) -> Result<Array> {
    array.derive(py, |array| {
        let resize = array.resize(&shape, method.parse()?);
        outside.edge()?.into_iter().fold(resize, |resize, edge| resize.constant(outside.1.0).edge(edge)).to_array()
    })
}

#[pyfunction]
pub fn sample(
    py: Python<'_>,
    array: &Array,
    points: [Handle; 2],
    method: &str,
    outside: Outside,
    cell: [f64; 2],
) -> Result<Array> {
    array.derive(py, |array| {
        let sampling = array.sample(&points[0].0, &points[1].0, method.parse()?).cell(cell);
        outside
            .edge()?
            .into_iter()
            .fold(sampling, |sampling, edge| sampling.constant(outside.1.0).edge(edge))
            .to_array()
    })
}

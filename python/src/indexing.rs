//! Gathers, scatters and compaction.

use pyo3::prelude::*;
use treefold::{Compacting, DynArray, Request};

use crate::array::{Argument, Index, slices};
use crate::cell::{Array, Handle};
use crate::error::{Result, invalid};

#[pyfunction]
pub fn take(py: Python<'_>, array: &Array, indices: Handle, axis: isize, each_line: bool) -> Result<Array> {
    array.derive(py, |x| if each_line { x.take_along_axis(&indices.0, axis) } else { x.take(&indices.0, axis) })
}

#[pyfunction]
pub fn ravel_indices(py: Python<'_>, indices: Vec<Handle>, shape: Vec<usize>) -> Result<Array> {
    let indices = Vec::from_iter(indices.iter().map(|indices| &indices.0));
    Array::made(py, || Ok(DynArray::ravel_indices(&indices, &shape)?.into()))
}

/// A slice of an array, and the shape that it is given.
#[derive(FromPyObject)]
pub struct Region(Vec<Index>, Vec<usize>);

/// Indices, their axis, and whether each line has its own.
#[derive(FromPyObject)]
pub struct Places(Handle, isize, bool);

impl Places {
    fn added(self, array: &DynArray, values: Argument) -> treefold::Result<DynArray> {
        match self {
            Places(indices, axis, false) => array.scatter_add(indices.0, values.0, axis),
            Places(indices, axis, true) => array.scatter_add_along_axis(indices.0, values.0, axis),
        }
    }
}

/// Writes or adds values in place.
#[pyfunction]
pub fn scatter(array: &Array, region: Region, places: Places, values: Bound<'_, PyAny>, adds: bool) -> Result<()> {
    let (py, values) = (values.py(), array.source(&values)?);
    array.write(py, |array| {
        let view = array.view_mut().slice(slices(region.0))?.reshape(region.1)?;
        match places {
            _ if adds => view.update(|old| places.added(old, values)),
            Places(indices, axis, false) => view.put(indices.0, values.0, axis),
            Places(indices, axis, true) => view.put_along_axis(indices.0, values.0, axis),
        }
    })
}

#[pyfunction]
pub fn scatter_add(py: Python<'_>, array: &Array, places: Places, values: Argument) -> Result<Array> {
    array.derive(py, |array| places.added(array, values))
}

/// The arrays of a result, and after them its length if it has a fixed room.
fn compacted<A: Send + 'static>(
    py: Python<'_>,
    room: Option<usize>,
    request: impl FnOnce() -> Request<A, Compacting<A>> + Send,
    arrays: fn(A) -> Vec<DynArray>,
) -> Result<Vec<Array>> {
    Array::all_made(py, async {
        let Some(room) = room else { return request().await.map(arrays) };
        let (result, count) = request().at_most(room)?;
        Ok(Vec::from_iter(arrays(result).into_iter().chain([count.into()])))
    })
}

/// Without an axis, the condition has the shape of the first axes.
#[pyfunction]
pub fn compress(
    py: Python<'_>,
    array: Handle,
    condition: Handle,
    axis: Option<isize>,
    room: Option<usize>,
) -> Result<Vec<Array>> {
    let request = || axis.map_or_else(|| array.0.filter(&condition.0), |axis| array.0.compress(&condition.0, axis));
    compacted(py, room, request, |kept| vec![kept])
}

#[pyfunction]
pub fn nonzero(py: Python<'_>, array: Handle, room: Option<usize>) -> Result<Vec<Array>> {
    if array.0.ndim() == 0 {
        return Err(invalid("an array with no axes has no indices"));
    }
    compacted(py, room, || array.0.nonzero(), |axes| axes.into_iter().map(Into::into).collect())
}

#[pyfunction]
pub fn flat_nonzero(py: Python<'_>, array: Handle, room: Option<usize>) -> Result<Vec<Array>> {
    compacted(py, room, || array.0.flat_nonzero(), |indices| vec![indices.into()])
}

#[pyfunction]
pub fn unique(py: Python<'_>, array: Handle, room: Option<usize>) -> Result<Vec<Array>> {
    compacted(py, room, || array.0.unique(), |(values, counts)| vec![values, counts.into()])
}

//! An array that threads share. A read takes its value of the moment, and writes take turns.
//!
//! No call returns while work is put off for its result: that work may read NumPy's memory, which the caller is free
//! to change next.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use treefold::DynArray;

use crate::array::Argument;
use crate::error::{Result, invalid};
use crate::fork::Local;
use crate::wait::{poll_briefly, wait};

/// Nobody waits for the lock with the GIL, and no signal handler runs under it.
#[pyclass(frozen, module = "treefold._native")]
pub struct Array(Local<Mutex<DynArray>>);

impl From<DynArray> for Array {
    fn from(array: DynArray) -> Array {
        Array(Local::new(Mutex::new(array)))
    }
}

/// The value of an array that is an argument.
pub struct Handle(pub DynArray);

impl FromPyObject<'_, '_> for Handle {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Handle> {
        Ok(Handle(object.cast::<Array>()?.get().value(object.py())?))
    }
}

fn lock(cell: &Mutex<DynArray>) -> MutexGuard<'_, DynArray> {
    cell.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Array {
    pub fn peek<T>(&self, py: Python<'_>, look: impl FnOnce(&DynArray) -> T) -> Result<T> {
        Ok(look(&self.0.get()?.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)))
    }

    /// A clone. A recording that uses it follows the handle in the cell.
    pub fn value(&self, py: Python<'_>) -> Result<DynArray> {
        self.peek(py, DynArray::clone)
    }

    /// The array that a call gives. An interrupt drops it, which ends its work.
    pub fn made(py: Python<'_>, call: impl FnOnce() -> treefold::Result<DynArray> + Send) -> Result<Array> {
        wait(py, async {
            let array = call()?;
            array.ready().await.map(|()| array.into())
        })
    }

    /// As `made`, for a call that gives several arrays, or waits.
    pub fn all_made(
        py: Python<'_>,
        call: impl Future<Output = treefold::Result<Vec<DynArray>>> + Send,
    ) -> Result<Vec<Array>> {
        wait(py, async {
            let arrays = call.await?;
            for array in &arrays {
                array.ready().await?;
            }
            Ok::<_, treefold::Error>(arrays.into_iter().map(Array::from).collect())
        })
    }

    pub fn derive(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&DynArray) -> treefold::Result<DynArray> + Send,
    ) -> Result<Array> {
        let array = self.value(py)?;
        Array::made(py, || call(&array))
    }

    /// A write. An interrupt only pauses its work, whose rest runs when the array is next needed, so that no one sees
    /// it half done.
    pub fn write(&self, py: Python<'_>, call: impl FnOnce(&mut DynArray) -> treefold::Result<()> + Send) -> Result<()> {
        let cell = self.0.get()?;
        wait(py, async {
            let rest = {
                let mut array = lock(cell);
                call(&mut array)?;
                // The future shares the storage. Were the lock gone, the next writer would have to copy that.
                let mut work = Box::pin(array.ready());
                if let Some(outcome) = poll_briefly(work.as_mut()) {
                    return outcome;
                }
                work
            };
            rest.await
        })
    }

    /// As `write`, to two arrays at one moment.
    pub fn write_both(
        &self,
        py: Python<'_>,
        other: &Array,
        call: impl FnOnce(&mut DynArray, &mut DynArray) -> treefold::Result<()> + Send,
    ) -> Result<()> {
        let (x, y) = (self.0.get()?, other.0.get()?);
        if std::ptr::eq(x, y) {
            return Err(invalid("the two arrays that are written are the same"));
        }
        wait(py, async {
            let (first, second) = {
                // All threads lock a pair in one order.
                let earlier = (std::ptr::from_ref(y) < std::ptr::from_ref(x)).then(|| lock(y));
                let (mut x, mut y) = (lock(x), earlier.unwrap_or_else(|| lock(y)));
                call(&mut x, &mut y)?;
                (x.ready(), y.ready())
            };
            first.await.and(second.await)
        })
    }

    /// A value that is about to be written to this array.
    pub fn source(&self, value: &Bound<'_, PyAny>) -> Result<Argument> {
        if let Ok(part) = value.cast::<Array>() {
            part.get().detach_from(value.py(), self)?;
        }
        Ok(value.extract()?)
    }

    /// Gives this array memory of its own if it is the smaller part of `target`, or an expression of such a part.
    /// Writing it to `target` would otherwise copy all of that, as in `x[i] = x[i - 1] + 1`.
    fn detach_from(&self, py: Python<'_>, target: &Array) -> Result<()> {
        let part = self.value(py)?;
        let is_small_part = target.peek(py, |target| part.len() <= target.len() / 2 && part.shares_storage(target))?;
        if !is_small_part || self.peek(py, DynArray::is_recorded)? {
            return Ok(());
        }
        self.write(py, |part| part.copy().map(|copy| *part = copy))
    }
}

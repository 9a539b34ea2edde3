//! Calls that are taken down once, and run again.

use pyo3::prelude::*;

use crate::context::Context;
use crate::error::Result;
use crate::fork::Local;

#[pyclass(frozen, module = "treefold._native")]
pub struct Recording(Local<treefold::Recording>);

#[pymethods]
impl Recording {
    /// `calls` runs on this thread, as do the calls of the crate that it makes.
    #[new]
    fn new(py: Python<'_>, context: &Context, calls: Py<PyAny>) -> Result<Self> {
        let (context, mut raised) = (context.0.get()?, None);
        let recording = py.detach(|| {
            context.record(|| {
                raised = Python::attach(|py| calls.call0(py).err());
                raised.as_ref().map_or(Ok(()), |_| Err(treefold::Error::Argument("the function raised".into())))
            })
        });
        raised.map_or_else(|| Ok(Recording(Local::new(recording?))), |error| Err(error.into()))
    }

    fn run(&self, py: Python<'_>) -> Result<()> {
        let recording = self.0.get()?;
        Ok(py.detach(|| recording.run())?)
    }
}

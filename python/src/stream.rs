//! A stream of segments.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use treefold::Stream;

use crate::cell::Handle;
use crate::context::Context;
use crate::error::{Error, Result, invalid};
use crate::fork::Local;
use crate::part::{Nodata, leaving_out};
use crate::segments::{Segments, WeightedSummary};
use crate::wait::wait;

type Inner = Stream<Vec<treefold::WeightedSummary>>;

/// A call takes the stream out, so one that is interrupted, with part of a piece counted, ends it.
#[pyclass(frozen, module = "treefold._native")]
pub struct SegmentedStream(Local<Mutex<Option<Inner>>>);

impl SegmentedStream {
    fn slot(&self) -> Result<MutexGuard<'_, Option<Inner>>> {
        Ok(self.0.get()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn take(&self) -> Result<Inner> {
        self.slot()?.take().ok_or_else(|| invalid("the stream has finished, was interrupted, or is in another call"))
    }
}

#[pymethods]
impl SegmentedStream {
    #[new]
    fn new(context: &Context, dtype: &str, segments: &Segments, nodata: Option<Nodata>) -> Result<Self> {
        let stream = context.0.get()?.segmented_stream(dtype.parse()?, &segments.0);
        Ok(Self(Local::new(Mutex::new(Some(leaving_out(stream, nodata))))))
    }

    fn push(&self, py: Python<'_>, piece: Handle) -> Result<()> {
        let mut stream = self.take()?;
        let outcome = wait(py, stream.push_array(&piece.0, None));
        if !matches!(outcome, Err(Error::Python(_))) {
            *self.slot()? = Some(stream);
        }
        outcome
    }

    fn finish(&self, py: Python<'_>) -> Result<Vec<WeightedSummary>> {
        Ok(wait(py, self.take()?.finish())?.into_iter().map(WeightedSummary).collect())
    }
}

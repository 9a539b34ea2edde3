//! Errors as Python's own exceptions, each with a `code` attribute.

use pyo3::exceptions::{
    PyFileExistsError, PyIndexError, PyMemoryError, PyNotImplementedError, PyOSError, PyOverflowError, PyRuntimeError,
    PyTypeError, PyValueError,
};
use pyo3::prelude::*;
use treefold_raster::Problem;

pub type Result<T> = std::result::Result<T, Error>;

pub enum Error {
    Python(PyErr),
    Compute(treefold::Error),
    Raster(treefold_raster::Error),
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Error::Python(error)
    }
}

impl From<treefold::Error> for Error {
    fn from(error: treefold::Error) -> Self {
        Error::Compute(error)
    }
}

impl From<treefold_raster::Error> for Error {
    fn from(error: treefold_raster::Error) -> Self {
        match error {
            treefold_raster::Error::Compute(error) => Error::Compute(error),
            error => Error::Raster(error),
        }
    }
}

pub fn invalid(message: impl Into<String>) -> Error {
    treefold::Error::Argument(message.into()).into()
}

impl From<Error> for PyErr {
    fn from(error: Error) -> PyErr {
        let (exception, code) = match error {
            Error::Python(error) => return error,
            Error::Compute(error) => (of_compute(&error), error.code()),
            Error::Raster(error) => match &error {
                // This picks FileNotFoundError and its like.
                treefold_raster::Error::File { problem: Problem::Io(cause), .. } => {
                    (std::io::Error::new(cause.kind(), error.to_string()).into(), "io")
                }
                treefold_raster::Error::File { problem: Problem::Exists, .. } => {
                    (PyFileExistsError::new_err(format!("{error}; overwrite=True replaces it")), "io")
                }
                treefold_raster::Error::File { .. } => (PyOSError::new_err(error.to_string()), "format"),
                _ => (PyValueError::new_err(error.to_string()), "argument"),
            },
        };
        Python::attach(|py| exception.value(py).setattr("code", code).err().unwrap_or(exception))
    }
}

fn of_compute(error: &treefold::Error) -> PyErr {
    use treefold::Error::*;
    let message = error.to_string();
    match error {
        // The crate has no variant for an index out of range, which a GPU may report in any later read.
        Shape(cause) if cause.contains("an axis of length") => PyIndexError::new_err(message),
        Shape(_) | Argument(_) | Empty | ContextMismatch | Format(_) | Wgsl(_) => PyValueError::new_err(message),
        Type(_) => PyTypeError::new_err(message),
        Overflow(_) => PyOverflowError::new_err(message),
        OutOfMemory(_) | TooLarge(_) => PyMemoryError::new_err(message),
        Io(_) => PyOSError::new_err(message),
        Unsupported(_) => PyNotImplementedError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

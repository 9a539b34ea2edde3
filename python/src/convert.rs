//! Numbers and buffers between Python and Rust.

use pyo3::IntoPyObjectExt;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat};
use treefold::Scalar;

use crate::error::invalid;

/// A Python `bool`, `int` or `float`.
#[derive(Clone, Copy)]
pub struct Number(pub Scalar);

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Number> {
        Ok(Number(match () {
            () if object.is_instance_of::<PyBool>() => Scalar::Bool(object.extract()?),
            () if object.is_instance_of::<PyFloat>() => Scalar::Float(object.extract()?),
            () => (object.extract().map(Scalar::Int))
                .or_else(|_| object.extract().map(Scalar::UInt))
                .or_else(|_| object.extract().map(Scalar::Float))?,
        }))
    }
}

impl<'py> IntoPyObject<'py> for Number {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.0 {
            Scalar::Bool(value) => value.into_bound_py_any(py),
            Scalar::Int(value) => value.into_bound_py_any(py),
            Scalar::UInt(value) => value.into_bound_py_any(py),
            other => other.to_f64().into_bound_py_any(py),
        }
    }
}

/// A figure as a `repr` shows it.
pub fn describe(figure: Option<impl Into<Scalar>>) -> String {
    figure.map_or("None".into(), |figure| figure.into().to_string())
}

/// The memory of a contiguous array of bytes, which Python can neither free nor resize while this lives.
pub struct Bytes(PyBuffer<u8>);

impl FromPyObject<'_, '_> for Bytes {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Bytes> {
        let buffer = PyBuffer::get(&object)?;
        if buffer.is_c_contiguous() { Ok(Bytes(buffer)) } else { Err(invalid("the buffer is not contiguous").into()) }
    }
}

#[allow(unsafe_code)]
impl Bytes {
    /// The bytes of an array that the package has just made, and has not handed out yet.
    pub fn fresh(&mut self) -> crate::error::Result<&mut [u8]> {
        match (self.0.readonly(), self.0.len_bytes()) {
            (true, _) => Err(invalid("the buffer is read-only")),
            (_, 0) => Ok(&mut []),
            // SAFETY: as for `as_ref`; the buffer is writable, and nothing else has a view of it.
            (_, len) => Ok(unsafe { std::slice::from_raw_parts_mut(self.0.buf_ptr().cast(), len) }),
        }
    }
}

#[allow(unsafe_code)]
impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        match self.0.len_bytes() {
            0 => &[],
            // SAFETY: the buffer protocol keeps these contiguous bytes in place until the buffer is released. As with
            // NumPy's own calls, the caller must not write to them from another thread meanwhile.
            len => unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), len) },
        }
    }
}

//! Scans, with a row of the table of reductions or a user's operator.

use pyo3::prelude::*;
use treefold::{DType, DynArray, Scan};

use crate::cell::{Array, Handle};
use crate::error::Result;
use crate::reduce::result_type;
use crate::segments::Segments;
use crate::wgsl::WgslReduction;

#[derive(FromPyObject)]
pub enum Operator {
    /// A name, and the parameter.
    Row(String, f64),
    Wgsl(Py<WgslReduction>),
}

#[derive(FromPyObject)]
pub enum Lines {
    Axis(isize),
    Segments(Py<Segments>),
}

/// It comes as a tuple: the restarts, and whether the scan is exclusive, skips NaNs and keeps the type.
#[derive(FromPyObject)]
pub struct Options(Option<Handle>, bool, bool, bool);

fn prepared(array: &DynArray, lines: Lines, Options(restarts, exclusive, skip_nan, keeps_type): &Options) -> Scan {
    let scan = match lines {
        Lines::Axis(axis) => array.scan(axis),
        Lines::Segments(segments) => array.scan_segments(&segments.get().0),
    };
    let scan = restarts.iter().fold(scan, |scan, restarts| scan.restarts(&restarts.0));
    let scan = if *exclusive { scan.exclusive() } else { scan };
    let scan = if *skip_nan { scan.skip_nan() } else { scan };
    if *keeps_type { scan.keep_type() } else { scan }
}

#[pyfunction]
pub fn scan(py: Python<'_>, array: &Array, operator: Operator, lines: Lines, options: Options) -> Result<Array> {
    array.derive(py, |array| {
        let scan = prepared(array, lines, &options);
        match &operator {
            Operator::Wgsl(reduction) => scan.reduce_with(&reduction.get().0),
            Operator::Row(name, parameter) => {
                let op = name.parse()?;
                let result = scan.apply(op, *parameter)?;
                if result.dtype() == DType::U64 { result.cast_to(result_type(op, array)?) } else { Ok(result) }
            }
        }
    })
}

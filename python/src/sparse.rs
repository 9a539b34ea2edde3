//! Sparse matrices.

use pyo3::prelude::*;
use treefold::{SparseData, SparseMatrix};

use crate::cell::{Array, Handle};
use crate::context::Context;
use crate::convert::{Bytes, Number};
use crate::error::{Result, invalid};
use crate::fork::Local;
use crate::operand::{Factor, Placement};
use crate::wait::wait;

#[pyclass(frozen, module = "treefold._native")]
pub struct Sparse(Local<SparseMatrix>);

impl From<SparseMatrix> for Sparse {
    fn from(matrix: SparseMatrix) -> Sparse {
        Sparse(Local::new(matrix))
    }
}

/// Alpha, beta, the mode of A and the compute type.
type Options = (Number, Number, String, Option<String>);

macro_rules! configured {
    ($product:expr, $options:expr) => {{
        let (alpha, beta, mode_a, compute_type) = $options;
        let product = $product.alpha(alpha.0).beta(beta.0).mode_a(mode_a.parse()?);
        match compute_type {
            Some(dtype) => product.compute_type(dtype.parse()?),
            None => product,
        }
    }};
}

#[pymethods]
impl Sparse {
    /// `arrays` are the two of indices and that of values, each with its dtype's name.
    #[new]
    fn new(
        py: Python<'_>,
        context: &Context,
        format: &str,
        shape: [usize; 2],
        block: [usize; 2],
        arrays: [(String, Bytes); 3],
    ) -> Result<Sparse> {
        let context = context.0.get()?;
        let data = |index: usize| SparseData::from_bytes(arrays[index].0.parse()?, arrays[index].1.as_ref());
        let (outer, inner, values) = (data(0)?, data(1)?, data(2)?);
        py.detach(|| {
            Ok(Sparse::from(match format {
                "csr" => context.sparse_csr(shape, outer, inner, values)?,
                "csc" => context.sparse_csc(shape, outer, inner, values)?,
                "coo" => context.sparse_coo(shape, outer, inner, values)?,
                "bsr" => context.sparse_bsr(shape, block, outer, inner, values)?,
                _ => return Err(invalid(format!("the sparse format `{format}` is not one of csr, csc, coo, bsr"))),
            }))
        })
    }

    #[staticmethod]
    fn from_dense(py: Python<'_>, dense: Handle) -> Result<Sparse> {
        wait(py, dense.0.to_sparse()).map(Into::into)
    }

    /// The shape, the number of entries and the dtype's name.
    fn describe(&self) -> Result<([usize; 2], usize, &'static str)> {
        let matrix = self.0.get()?;
        Ok((matrix.shape(), matrix.nnz(), matrix.dtype().name()))
    }

    fn transpose(&self) -> Result<Sparse> {
        Ok(self.0.get()?.transpose().into())
    }

    fn cast(&self, py: Python<'_>, dtype: &str) -> Result<Sparse> {
        let matrix = self.0.get()?;
        Ok(py.detach(|| matrix.cast(dtype.parse()?))?.into())
    }

    fn to_dense(&self, py: Python<'_>) -> Result<Array> {
        let matrix = self.0.get()?;
        Array::made(py, || matrix.to_dense())
    }

    fn matmul(&self, py: Python<'_>, dense: Handle) -> Result<Array> {
        let matrix = self.0.get()?;
        Array::made(py, || matrix.matmul(&dense.0))
    }

    fn to_csr(&self, py: Python<'_>) -> Result<(Array, Array, Array)> {
        let matrix = self.0.get()?;
        let (offsets, columns, values) = py.detach(|| matrix.to_csr())?;
        Ok((offsets.into_dyn().into(), columns.into_dyn().into(), values.into()))
    }

    fn spmm(
        &self,
        py: Python<'_>,
        dense: Factor,
        out: (Py<Array>, Placement),
        mode_b: &str,
        columns: Option<usize>,
        options: Options,
    ) -> Result<()> {
        let (matrix, (out, placement)) = (self.0.get()?, out);
        let product = configured!(matrix.context().spmm(matrix, dense.placed()), options).mode_b(mode_b.parse()?);
        let product = columns.into_iter().fold(product, treefold::Spmm::columns);
        out.get().write(py, |out| product.run(placement.of(out)))
    }

    fn spmv(&self, py: Python<'_>, x: Handle, y: &Array, options: Options) -> Result<()> {
        let matrix = self.0.get()?;
        let product = configured!(matrix.context().spmv(matrix, x.0), options);
        y.write(py, |y| product.run(y))
    }
}

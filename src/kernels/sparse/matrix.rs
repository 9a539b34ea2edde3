//! The sparse matrix and its conversions.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::csr::{Csr, each_entry};
use super::plan::{Plans, get_or_make};
use crate::array::{Host, element_count};
use crate::{Array, Context, DType, Device, DynArray, Error, Result};

/// A sparse matrix of `f16`, `bf16`, `f32` or `f64`. It never changes, and clones are cheap.
///
/// It comes from [`Context::sparse_csr`] and its kin, [`Context::read_matrix_market`] or [`DynArray::to_sparse`].
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let a = ctx.sparse_coo([2, 3], &[1, 0, 1], &[2, 0, 0], &[1.0f32, 2.0, 3.0])?;
/// let y = a.matmul(&ctx.array(&[1.0f32, 10.0, 100.0])?)?;
/// assert_eq!(y.typed::<f32>()?.to_vec().wait()?, [2.0, 103.0]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Clone)]
pub struct SparseMatrix {
    forms: Arc<Forms>,
    /// Whether this is the transpose of `forms.given`.
    transposed: bool,
}

struct Forms {
    given: Arc<Form>,
    /// Made by the first product that needs it. Scattering from `given` instead would take float atomics.
    transpose: OnceLock<Arc<Form>>,
}

/// A matrix as the kernels read it, and its recent plans.
pub(super) struct Form {
    pub(super) csr: Csr,
    pub(super) plans: Plans,
}

impl Form {
    fn new(csr: Csr) -> Arc<Form> {
        Arc::new(Form { csr, plans: Plans::default() })
    }
}

impl SparseMatrix {
    pub(crate) fn new(csr: Csr) -> Result<SparseMatrix> {
        let context = csr.values.context();
        if context.device() == Device::Gpu {
            super::gpu::check_size(context.gpu()?, &csr)?;
        }
        let forms = Forms { given: Form::new(csr), transpose: OnceLock::new() };
        Ok(SparseMatrix { forms: Arc::new(forms), transposed: false })
    }

    /// The context that the matrix belongs to.
    pub fn context(&self) -> &Context {
        self.forms.given.csr.values.context()
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.forms.given.csr.values.dtype()
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        let [rows, columns] = self.forms.given.csr.shape;
        if self.transposed { [columns, rows] } else { [rows, columns] }
    }

    /// The number of stored entries, after duplicates were added. Zeros that were given count.
    pub fn nnz(&self) -> usize {
        self.forms.given.csr.values.len()
    }

    /// The transpose. Its first product sorts a copy of the entries, which all clones and transposes then share.
    pub fn transpose(&self) -> SparseMatrix {
        SparseMatrix { forms: self.forms.clone(), transposed: !self.transposed }
    }

    /// The same matrix with its values rounded to another float type.
    pub fn cast(&self, dtype: DType) -> Result<SparseMatrix> {
        if check_float("a sparse matrix", dtype)? == self.dtype() {
            return Ok(self.clone());
        }
        Ok(SparseMatrix { transposed: self.transposed, ..SparseMatrix::new(self.forms.given.csr.cast(dtype)?)? })
    }

    /// The offsets, columns and values of the compressed rows. Columns ascend within a row.
    pub fn to_csr(&self) -> Result<(Array<u32>, Array<u32>, DynArray)> {
        let Csr { offsets, columns, values, .. } = &self.form()?.csr;
        Ok((Array::wrap(offsets.clone()), Array::wrap(columns.clone()), values.clone()))
    }

    /// The same matrix with all its zeros stored.
    pub fn to_dense(&self) -> Result<DynArray> {
        let (shape, dtype, size) = (self.shape(), self.dtype(), self.dtype().size());
        let bytes = element_count(&shape, dtype)? * size;
        if self.context().device() == Device::Gpu {
            self.context().gpu()?.check_size(bytes as u64)?;
        }
        let rows = self.forms.given.csr.rows()?;
        let mut dense = Host::zeroed_vec::<u8>(bytes)?;
        each_entry(rows.offsets, rows.columns, &mut |major, minor, position| {
            let (row, column) = if self.transposed { (minor, major) } else { (major, minor) };
            let value = &rows.values.bytes[position as usize * size..][..size];
            dense[(row as usize * shape[1] + column as usize) * size..][..size].copy_from_slice(value);
        });
        self.context().array_from_owner(dtype, &shape, dense)
    }

    /// The compressed rows of this very matrix, transposed or not.
    pub(super) fn form(&self) -> Result<&Arc<Form>> {
        match self.transposed {
            true => get_or_make(&self.forms.transpose, || self.forms.given.csr.transposed().map(Form::new)),
            false => Ok(&self.forms.given),
        }
    }
}

/// Returns `dtype` if `what` can have it.
pub(crate) fn check_float(what: &str, dtype: DType) -> Result<DType> {
    match dtype.is_float() {
        true => Ok(dtype),
        false => Err(Error::Type(format!("{what} holds float16, bfloat16, float32 or float64, not {dtype}"))),
    }
}

impl fmt::Debug for SparseMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SparseMatrix<{}>{:?} with {} entries", self.dtype(), self.shape(), self.nnz())
    }
}

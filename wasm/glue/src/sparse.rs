//! Sparse matrices and their products.

use js_sys::{Array, Uint8Array};
use treefold::{DType, SparseData, SparseMatrix, SparsePlan, Spmm, Spmv};
use wasm_bindgen::convert::TryFromJsValue;
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::context::{ContextHandle, copy_in};
use crate::convert::{Options, Result, set, unknown};
use crate::job::{Job, job_of};
use crate::linear::{factor, placed, required};

#[wasm_bindgen]
pub struct SparseHandle(SparseMatrix);

#[wasm_bindgen]
pub struct PlanHandle(SparsePlan);

/// A list of indices or values, from its `dtype` and `bytes`.
struct List(DType, Vec<u8>);

impl List {
    fn new(list: &Options) -> Result<List> {
        let bytes = copy_in(list.get("bytes").unwrap_or_default().unchecked_ref())?;
        Ok(List(list.parsed("dtype")?.unwrap_or(DType::U8), bytes))
    }

    fn data(&self) -> treefold::Result<SparseData<'_>> {
        SparseData::from_bytes(self.0, &self.1)
    }
}

#[wasm_bindgen]
impl ContextHandle {
    /// `sizes` are the matrix's rows and columns, and then a block's.
    pub fn sparse(
        &self,
        format: &str,
        sizes: &[usize],
        major: &Options,
        minor: &Options,
        values: &Options,
    ) -> Result<SparseHandle> {
        let (major, minor, values) = (List::new(major)?, List::new(minor)?, List::new(values)?);
        let (shape, major, minor, values) = ([sizes[0], sizes[1]], major.data()?, minor.data()?, values.data()?);
        let matrix = match format {
            "csr" => self.0.sparse_csr(shape, major, minor, values),
            "csc" => self.0.sparse_csc(shape, major, minor, values),
            "coo" => self.0.sparse_coo(shape, major, minor, values),
            "bsr" => self.0.sparse_bsr(shape, [sizes[2], sizes[3]], major, minor, values),
            _ => return Err(unknown(format)),
        };
        Ok(SparseHandle(matrix?))
    }

    #[wasm_bindgen(js_name = readMatrixMarket)]
    pub fn read_matrix_market(&self, text: &Uint8Array, dtype: &str) -> Result<SparseHandle> {
        Ok(SparseHandle(self.0.read_matrix_market(&copy_in(text)?[..], dtype.parse()?)?))
    }
}

#[wasm_bindgen]
impl ArrayHandle {
    #[wasm_bindgen(js_name = toSparse)]
    pub fn to_sparse(&self) -> Job {
        job_of(self.0.to_sparse(), |matrix| SparseHandle(matrix).into())
    }
}

/// Applies the options that both products have.
macro_rules! product {
    ($builder:expr, $options:expr) => {{
        let plan = $options.get("plan").and_then(|plan| PlanHandle::try_from_js_value(plan).ok());
        set!(
            $builder,
            $options.parsed("modeA")? => mode_a,
            $options.number("alpha") => alpha,
            $options.number("beta") => beta,
            $options.parsed("computeType")? => compute_type,
            plan.as_ref().map(|plan| &plan.0) => with_plan,
        )
    }};
}

#[wasm_bindgen]
impl SparseHandle {
    pub fn dtype(&self) -> String {
        self.0.dtype().name().into()
    }

    /// The rows, the columns and the entries.
    pub fn sizes(&self) -> Vec<usize> {
        let [rows, columns] = self.0.shape();
        vec![rows, columns, self.0.nnz()]
    }

    pub fn transpose(&self) -> SparseHandle {
        SparseHandle(self.0.transpose())
    }

    pub fn cast(&self, dtype: &str) -> Result<SparseHandle> {
        Ok(SparseHandle(self.0.cast(dtype.parse()?)?))
    }

    #[wasm_bindgen(js_name = toDense)]
    pub fn to_dense(&self) -> Result<ArrayHandle> {
        Ok(ArrayHandle(self.0.to_dense()?))
    }

    #[wasm_bindgen(js_name = toCsr, unchecked_return_type = "[ArrayHandle, ArrayHandle, ArrayHandle]")]
    pub fn to_csr(&self) -> Result<Array> {
        let (offsets, columns, values) = self.0.to_csr()?;
        Ok([offsets.into(), columns.into(), values]
            .into_iter()
            .map(|array| JsValue::from(ArrayHandle(array)))
            .collect())
    }

    pub fn matmul(&self, dense: &ArrayHandle) -> Result<ArrayHandle> {
        Ok(ArrayHandle(self.0.matmul(&dense.0)?))
    }

    pub fn plan(
        &self,
        context: &ContextHandle,
        dense: &Options,
        is_vector: bool,
        options: &Options,
    ) -> Result<PlanHandle> {
        let plan = match is_vector {
            true => self.by_vector(context, dense, options)?.plan(),
            false => self.by_matrix(context, dense, options)?.plan(),
        };
        Ok(PlanHandle(plan?))
    }

    /// `c` has the placement and the `steps` of the output.
    pub fn spmm(
        &self,
        context: &ContextHandle,
        b: &Options,
        output: &mut ArrayHandle,
        c: &Options,
        options: &Options,
    ) -> Result<()> {
        let product = self.by_matrix(context, b, options)?;
        Ok(product.run(placed(output.view_mut(&c.list("steps").unwrap_or_default())?, c))?)
    }

    pub fn spmv(
        &self,
        context: &ContextHandle,
        x: &Options,
        output: &mut ArrayHandle,
        steps: &Array,
        options: &Options,
    ) -> Result<()> {
        Ok(self.by_vector(context, x, options)?.run(output.view_mut(steps)?)?)
    }

    fn by_matrix(&self, context: &ContextHandle, b: &Options, options: &Options) -> Result<Spmm> {
        let product = product!(context.0.spmm(&self.0, factor(b)?), options);
        Ok(set!(product, options.parsed("modeB")? => mode_b, options.count("columns") => columns))
    }

    fn by_vector(&self, context: &ContextHandle, x: &Options, options: &Options) -> Result<Spmv> {
        Ok(product!(context.0.spmv(&self.0, &required(x, "array")?), options))
    }
}

#[wasm_bindgen]
impl PlanHandle {
    pub fn share(&self) -> PlanHandle {
        PlanHandle(self.0.clone())
    }

    pub fn bytes(&self) -> f64 {
        self.0.bytes() as f64
    }

    #[wasm_bindgen(js_name = isMergePath)]
    pub fn is_merge_path(&self) -> bool {
        self.0.is_merge_path()
    }
}

//! The public products and their argument checks.

use std::sync::Arc;

use super::job::Job;
use super::matrix::check_float;
use super::{Factors, SparseMatrix, SparsePlan};
use crate::array::Layout;
use crate::exec::Call;
use crate::names::names;
use crate::{Context, DType, DynArray, DynViewMut, Error, MatMulInput, MatMulOperand, MatMulOutput, Result, Scalar};

/// A multiply-add that gathers its operand takes about as long as this many operations of a dense product.
const OPERATIONS_PER_TERM: u64 = 16;

/// What a product does to a matrix first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TransposeMode {
    /// The matrix as it is.
    #[default]
    None,
    /// Its transpose.
    Transpose,
    /// Its conjugate transpose, which for real types is the transpose.
    ConjugateTranspose,
}

names!(TransposeMode, Argument, "mode" {
    None = "none",
    Transpose = "transpose",
    ConjugateTranspose = "conjugate_transpose",
});

/// `C = alpha × op(A) × op(B) + beta × C` for a sparse A, from [`Context::spmm`].
#[derive(Debug, Clone)]
#[must_use = "a product does nothing until it is run"]
pub struct Spmm {
    options: Options,
    b: MatMulOperand<DynArray>,
    mode_b: TransposeMode,
    columns: Option<usize>,
}

/// `y = alpha × op(A) × x + beta × y` for a sparse A, from [`Context::spmv`].
#[derive(Debug, Clone)]
#[must_use = "a product does nothing until it is run"]
pub struct Spmv {
    options: Options,
    x: DynArray,
}

#[derive(Debug, Clone)]
struct Options {
    context: Context,
    a: SparseMatrix,
    mode_a: TransposeMode,
    factors: Factors,
    compute: Option<DType>,
    plan: Option<SparsePlan>,
}

impl Context {
    /// Describes the product of a sparse matrix and a dense one. B and C are operands as in GEMM.
    ///
    /// ```
    /// use treefold::{Context, Device, TransposeMode, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let a = ctx.sparse_csr([2, 2], &[0, 2, 3], &[0, 1, 1], &[1.0f32, 2.0, 3.0])?;
    /// let b = ctx.array(&[1.0f32, 10.0, 100.0, 1000.0])?.reshape([2, 2])?;
    /// let mut c = ctx.full([2, 2], 0.5f32)?;
    /// ctx.spmm(&a, &b).mode_a(TransposeMode::Transpose).beta(2.0).run(&mut c)?;
    /// assert_eq!(c.to_vec().wait()?, [2.0, 11.0, 303.0, 3021.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn spmm(&self, a: &SparseMatrix, b: impl MatMulInput) -> Spmm {
        Spmm { options: Options::new(self, a), b: b.into_input(), mode_b: TransposeMode::None, columns: None }
    }

    /// Describes the product of a sparse matrix and a vector. Views give `x` and `y` an offset or an increment.
    pub fn spmv(&self, a: &SparseMatrix, x: impl AsRef<DynArray>) -> Spmv {
        Spmv { options: Options::new(self, a), x: x.as_ref().clone() }
    }
}

macro_rules! shared_options {
    ($($product:ty),*) => {$(
        impl $product {
            /// What is done to A first; by default nothing.
            pub fn mode_a(mut self, mode: TransposeMode) -> Self {
                self.options.mode_a = mode;
                self
            }

            /// The factor of the product; by default 1.
            pub fn alpha(mut self, alpha: impl Into<Scalar>) -> Self {
                self.options.factors.alpha = alpha.into().to_f64();
                self
            }

            /// The factor of what the output holds; by default 0, with which that is not read.
            pub fn beta(mut self, beta: impl Into<Scalar>) -> Self {
                self.options.factors.beta = beta.into().to_f64();
                self
            }

            /// The type of all products and sums: `F32` or `F64`, and no narrower than an operand. By default it is
            /// the plan's, or else `F32` unless an operand holds `f64`.
            pub fn compute_type(mut self, dtype: DType) -> Self {
                self.options.compute = Some(dtype);
                self
            }

            /// Runs by this plan, which must be for the same matrix, mode, compute type and number of columns.
            pub fn with_plan(mut self, plan: &SparsePlan) -> Self {
                self.options.plan = Some(plan.clone());
                self
            }
        }
    )*};
}

shared_options!(Spmm, Spmv);

impl Spmm {
    /// What is done to B first, on top of what its operand says; by default nothing.
    pub fn mode_b(mut self, mode: TransposeMode) -> Self {
        self.mode_b = mode;
        self
    }

    /// The columns of op(B) and C. By default B's own axes give them.
    pub fn columns(mut self, columns: usize) -> Self {
        self.columns = Some(columns);
        self
    }

    /// Analyses the product, reserves its workspace, and puts A on the GPU if the context has one.
    ///
    /// A product without a plan does the analysis in its first run, and the matrix keeps its four latest.
    pub fn plan(&self) -> Result<SparsePlan> {
        let (b, width) = self.input()?;
        self.options.plan(width, &[b.handle()])?.prepare()
    }

    /// Records the product into `c`, without waiting for it.
    pub fn run<'a>(&self, c: impl MatMulOutput<'a>) -> Result<()> {
        let (b, width) = self.input()?;
        let [rows, depth] = self.options.matrix().shape();
        let b = b.resolve("op(B)", [1, depth, width])?;
        let (array, view) = c.into_output().resolve("C", [1, rows, width])?;
        let without_batch = |layout: &Layout| layout.permuted(&[1, 2]);
        self.options.update(&b.with_layouts(vec![depth, width], without_batch), array, without_batch(&view))
    }

    /// op(B) and its columns.
    fn input(&self) -> Result<(MatMulOperand<DynArray>, usize)> {
        let b = if self.mode_b == TransposeMode::None { self.b.clone() } else { self.b.clone().transposed() };
        let width = self.columns.or(b.extents().map(|[.., columns]| columns)).ok_or_else(|| {
            let shape = b.handle().shape();
            Error::Shape(format!("B has the shape {shape:?}: give its `columns`, or multiply a vector with `spmv`"))
        })?;
        Ok((b, width))
    }
}

impl Spmv {
    /// As [`Spmm::plan`].
    pub fn plan(&self) -> Result<SparsePlan> {
        self.options.plan(1, &[&self.x])?.prepare()
    }

    /// Records the product into `y`, without waiting for it.
    pub fn run<'a>(&self, y: impl Into<DynViewMut<'a>>) -> Result<()> {
        let [rows, depth] = self.options.matrix().shape();
        let (array, view) = y.into().into_parts();
        for (name, shape, needed) in [("x", self.x.shape(), depth), ("y", &view.shape, rows)] {
            if shape != [needed] {
                let message = format!("op(A) is {rows} x {depth}, so {name} needs the shape [{needed}], not {shape:?}");
                return Err(Error::Shape(message));
            }
        }
        self.options.update(&self.x.in_memory()?.with_layouts(vec![depth, 1], as_column), array, as_column(&view))
    }
}

impl SparseMatrix {
    /// The product with a dense matrix or a vector, as a new array.
    ///
    /// It has the operands' type if they have the same, and otherwise `f32`, or `f64` if either holds that.
    pub fn matmul(&self, b: impl AsRef<DynArray>) -> Result<DynArray> {
        self.times(b.as_ref())
    }

    fn times(&self, b: &DynArray) -> Result<DynArray> {
        let ([rows, depth], b) = (self.shape(), b.in_memory()?);
        let (b, shape) = match *b.shape() {
            [length] if length == depth => (b.with_layouts(vec![depth, 1], as_column), vec![rows]),
            [length, width] if length == depth => (b, vec![rows, width]),
            _ => {
                let needed = format!("[{depth}] or [{depth}, columns], not {:?}", b.shape());
                return Err(Error::Shape(format!("A is {rows} x {depth}, so B needs the shape {needed}")));
            }
        };
        let options = Options::new(self.context(), self);
        let plan = options.plan(b.shape()[1], &[&b])?;
        let dtype = if b.dtype() == self.dtype() { b.dtype() } else { plan.analysis.compute };
        crate::array::element_count(&shape, dtype)?;
        let view = Layout::row_major(&[rows, b.shape()[1]]);
        let job = Arc::new(Job { plan, factors: options.factors, dtype, view });
        call(&job, &b, &|gpu| job.check(gpu, &b)).create(self.context(), dtype, &shape, job.clone().body())
    }
}

fn as_column(vector: &Layout) -> Layout {
    Layout { shape: vec![vector.shape[0], 1], strides: vec![vector.strides[0], 1], offset: vector.offset }
}

fn call<'a>(job: &Job, b: &DynArray, gpu_can: &'a dyn Fn(&crate::gpu::Gpu) -> Result<()>) -> Call<'a> {
    let [offsets, columns, values] = job.plan.form.csr.arrays();
    let terms = (values.len() as u64).saturating_mul(b.shape()[1] as u64);
    Call::new("spmm", &[b, offsets, columns, values])
        .operations(terms.saturating_mul(OPERATIONS_PER_TERM))
        .gpu_can(gpu_can)
}

impl Options {
    fn new(context: &Context, a: &SparseMatrix) -> Options {
        let (mode_a, factors) = (TransposeMode::None, Factors { alpha: 1.0, beta: 0.0 });
        Options { context: context.clone(), a: a.clone(), mode_a, factors, compute: None, plan: None }
    }

    /// op(A).
    fn matrix(&self) -> SparseMatrix {
        if self.mode_a == TransposeMode::None { self.a.clone() } else { self.a.transpose() }
    }

    /// The caller's plan if it fits these dense operands, or else the matrix's own.
    fn plan(&self, width: usize, dense: &[&DynArray]) -> Result<SparsePlan> {
        if !self.a.context().is(&self.context) || dense.iter().any(|array| !array.context().is(&self.context)) {
            return Err(Error::ContextMismatch);
        }
        let mut needed = if self.a.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        for array in dense {
            if check_float("an operand of a sparse product", array.dtype())? == DType::F64 {
                needed = DType::F64;
            }
        }
        let compute = self.compute.or(self.plan.as_ref().map(|plan| plan.analysis.compute)).unwrap_or(needed);
        if compute != needed && compute != DType::F64 {
            let allowed = if needed == DType::F64 { "float64, as an operand is" } else { "float32 or float64" };
            return Err(Error::Type(format!("the compute type must be {allowed}, not {compute}")));
        }

        let matrix = self.matrix();
        let form = matrix.form()?;
        let Some(plan) = &self.plan else { return Ok(SparsePlan::of(form, width, compute)) };
        let planned = (plan.analysis.width, plan.analysis.compute);
        if !Arc::ptr_eq(&plan.form, form) {
            return Err(Error::Argument("the plan is for another matrix, or another mode of it".into()));
        }
        if planned != (width, compute) {
            let (columns, dtype) = planned;
            let message = format!("the plan is for {columns} columns in {dtype}, not {width} in {compute}");
            return Err(Error::Argument(message));
        }
        Ok(plan.clone())
    }

    /// `b` is a stored matrix, and `view` places C in `array`. Their shapes fit.
    fn update(&self, b: &DynArray, array: &mut DynArray, view: Layout) -> Result<()> {
        let plan = self.plan(b.shape()[1], &[b, array])?;
        let job = Arc::new(Job { plan, factors: self.factors, dtype: array.dtype(), view });
        call(&job, b, &|gpu| job.check(gpu, b)).update(array, job.clone().body())
    }
}

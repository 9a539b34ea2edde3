//! What a product works out once and then reuses.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use super::matrix::Form;
use super::shader::Method;
use super::{bands, cpu, gpu, tuning};
use crate::gpu::Gpu;
use crate::task::lock;
use crate::{DType, Device, Result};

/// The plans that a matrix keeps by itself.
const RECENT_PLANS: usize = 4;

/// The analysis and workspace for products of one matrix, in one mode and compute type, with one number of columns.
///
/// It comes from [`Spmm::plan`](crate::Spmm::plan) or [`Spmv::plan`](crate::Spmv::plan). Clones share it, across
/// threads too.
#[derive(Clone)]
pub struct SparsePlan {
    pub(super) form: Arc<Form>,
    pub(super) analysis: Arc<Analysis>,
}

/// Each side's part is made when that side first needs it.
pub(super) struct Analysis {
    pub(super) width: usize,
    pub(super) compute: DType,
    cpu: OnceLock<cpu::Plan>,
    gpu: OnceLock<bands::Plan>,
}

/// The most recently used last.
#[derive(Default)]
pub(super) struct Plans(Mutex<Vec<Arc<Analysis>>>);

impl SparsePlan {
    /// One of the matrix's recent plans, or a new one in which no work is done yet.
    pub(super) fn of(form: &Arc<Form>, width: usize, compute: DType) -> SparsePlan {
        let mut recent = lock(&form.plans.0);
        let analysis = match recent.iter().position(|known| (known.width, known.compute) == (width, compute)) {
            Some(position) => recent.remove(position),
            None => Arc::new(Analysis { width, compute, cpu: OnceLock::new(), gpu: OnceLock::new() }),
        };
        if recent.len() == RECENT_PLANS {
            recent.remove(0);
        }
        recent.push(analysis.clone());
        SparsePlan { form: form.clone(), analysis }
    }

    /// Does the work now: for the GPU, with the matrix's upload, if there is one that can run the product.
    pub(super) fn prepare(self) -> Result<SparsePlan> {
        let context = self.form.csr.values.context();
        match context.usable_gpu().and_then(|gpu| self.check(gpu).map(|()| gpu)) {
            Ok(gpu) => {
                self.on_gpu(gpu)?;
                self.form.csr.arrays().iter().try_for_each(|array| array.stored()?.storage.buffer(gpu).map(drop))?;
            }
            Err(error) if context.device() == Device::Gpu => return Err(error),
            Err(_) => _ = self.on_cpu()?,
        }
        Ok(self)
    }

    /// The bytes of its tables and workspace. They do not include the matrix or its transpose.
    pub fn bytes(&self) -> u64 {
        let Analysis { cpu, gpu, .. } = &*self.analysis;
        cpu.get().map_or(0, cpu::Plan::bytes) + gpu.get().map_or(0, |plan| plan.bytes)
    }

    /// Whether the work is dealt out along the merge path, as it is for skewed rows and on the CPU, or row by row.
    pub fn is_merge_path(&self) -> bool {
        !self.analysis.gpu.get().is_some_and(|plan| matches!(plan.shape.method, Method::Rows { .. }))
    }

    pub(super) fn check(&self, gpu: &Gpu) -> Result<()> {
        gpu::check(gpu, &self.form.csr, self.analysis.compute)?;
        if gpu.caps.storage_buffers < bands::MERGE_BINDINGS {
            // Only the analysis tells which kernel the rows need.
            self.on_gpu(gpu)?;
        }
        Ok(())
    }

    pub(super) fn on_cpu(&self) -> Result<&cpu::Plan> {
        let Analysis { width, compute, cpu, .. } = &*self.analysis;
        get_or_make(cpu, || cpu::Plan::new(self.form.csr.rows()?, (*width).max(1), *compute))
    }

    pub(super) fn on_gpu(&self, gpu: &Gpu) -> Result<&bands::Plan> {
        let Analysis { width, compute, gpu: made, .. } = &*self.analysis;
        get_or_make(made, || {
            let rows = self.form.csr.rows()?;
            // The plan outlives any recording that is being made.
            gpu.unrecorded(|| bands::Plan::new(gpu, tuning::SHAPES.get(gpu), rows, (*width).max(1), *compute))
        })
    }
}

/// Threads that race each make one, and all get the first.
pub(super) fn get_or_make<T>(once: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match once.get() {
        Some(made) => Ok(made),
        None => make().map(|made| once.get_or_init(|| made)),
    }
}

impl fmt::Debug for SparsePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([rows, depth], Analysis { width, compute, .. }) = (self.form.csr.shape, &*self.analysis);
        write!(f, "SparsePlan({rows} x {depth} times {depth} x {width} in {compute})")
    }
}

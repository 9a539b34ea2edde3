//! A call that gives or changes an array, and the choice of its side.
//!
//! Such a call does not wait. On the GPU it is issued at once, and a short one on the CPU runs at once. A long one is
//! put off until its result is needed, and so is any call whose inputs are not at hand.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Placed;
use crate::array::{Program, element_count};
use crate::context::{Side, Work};
use crate::cpu::{Cpu, TOUCH};
use crate::exec::{KERNEL_BINDINGS, check_inputs, choose_side, joint_program};
use crate::gpu::{Buffer, Gpu};
use crate::{Context, DType, Device, DynArray, Error, Result};

/// The memory of a call's output: its elements in row-major order from the start. No input shares it.
pub(crate) enum Target<'a> {
    Gpu(&'a Gpu, &'a Buffer),
    Cpu(&'a Cpu, &'a mut [u8]),
}

/// The body of a call. It gets the inputs, ready for its side, and must not itself go through a [`Call`].
/// It runs a second time, for the CPU, if the GPU fails under `Device::Auto`.
/// On the GPU it never pends. On the CPU it yields every few milliseconds, and waits for nothing else.
/// One that changes an array must run out of memory before its first write, if at all, for it may then run again.
pub(crate) trait Body:
    for<'a> Fn(Target<'a>, &'a [DynArray]) -> BoxFuture<'a, Result<()>> + Send + Sync + 'static
{
}

impl<F: for<'a> Fn(Target<'a>, &'a [DynArray]) -> BoxFuture<'a, Result<()>> + Send + Sync + 'static> Body for F {}

pub(super) type Job = Arc<dyn Body>;

/// A call whose arguments have been checked.
pub(crate) struct Call<'a> {
    name: &'static str,
    pub(super) inputs: Vec<DynArray>,
    operations: u64,
    /// Whether one source may read all the inputs.
    together: bool,
    only_on_cpu: bool,
    gpu_can: &'a dyn Fn(&Gpu) -> Result<()>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(name: &'static str, inputs: &[&DynArray]) -> Call<'a> {
        Call {
            name,
            inputs: inputs.iter().copied().cloned().collect(),
            operations: 0,
            together: true,
            only_on_cpu: false,
            gpu_can: &|_| Ok(()),
        }
    }

    /// The arithmetic of the whole call, where that and not its bytes may decide the time.
    #[cfg(any(feature = "reduce", feature = "gemm"))]
    pub(crate) fn operations(mut self, operations: u64) -> Self {
        self.operations = operations;
        self
    }

    /// Says that each input has a source of its own, so that their number is not limited by the bindings.
    pub(crate) fn read_apart(mut self) -> Self {
        self.together = false;
        self
    }

    /// Says why a GPU cannot run the call, if it cannot.
    #[cfg(any(feature = "reduce", feature = "gemm"))]
    pub(crate) fn gpu_can(mut self, check: &'a dyn Fn(&Gpu) -> Result<()>) -> Self {
        self.gpu_can = check;
        self
    }

    /// Keeps the call on the CPU whatever the device. Under `Device::Gpu` its result is then uploaded.
    pub(crate) fn only_on_cpu(mut self) -> Self {
        self.only_on_cpu = true;
        self
    }

    /// A new array, every element of which `job` writes.
    pub(crate) fn create(self, context: &Context, dtype: DType, shape: &[usize], job: impl Body) -> Result<DynArray> {
        self.place(context, dtype, shape, Arc::new(job))?.create(dtype, shape)
    }

    /// The first half of [`Call::create`].
    pub(super) fn place(mut self, context: &Context, dtype: DType, shape: &[usize], job: Job) -> Result<Placed> {
        self.pin_inputs(context)?;
        let bytes = element_count(shape, dtype)? * dtype.size();
        let side = self.choose(context, bytes, bytes)?;
        self.on_side(side, context, bytes, job)
    }

    /// Lets `job` change the elements of `array`, in place unless its storage is shared when the job runs.
    pub(crate) fn update(self, array: &mut DynArray, job: impl Body) -> Result<()> {
        self.update_boxed(array, Arc::new(job))
    }

    fn update_boxed(self, array: &mut DynArray, job: Job) -> Result<()> {
        if array.is_anchored()? { self.update_anchored(array, job) } else { self.place_update(array, job) }
    }

    pub(super) fn place_update(mut self, array: &mut DynArray, job: Job) -> Result<()> {
        let (context, dtype) = (array.context().clone(), array.dtype());
        self.pin_inputs(&context)?;
        let bytes = array.len() * dtype.size();
        self.inputs.push(array.pinned());
        // A stored array counts as an input already.
        let side = self.choose(&context, bytes, if array.stored().is_ok() { 0 } else { bytes })?;
        self.inputs.pop();
        self.operations = self.operations.saturating_add(array.program()?.cost().saturating_mul(array.len() as u64));
        if let Some(storage) = self.on_side(side, &context, bytes, job)?.submit(Some(array), dtype)? {
            *array = DynArray::from_storage(&context, dtype, array.shape(), storage);
        }
        Ok(())
    }

    fn on_side(self, side: Side, context: &Context, bytes: usize, job: Job) -> Result<Placed> {
        let operations = self.all_operations(TOUCH)?;
        let Call { name, inputs, .. } = self;
        Ok(Placed { name, context: context.clone(), side, inputs, job, bytes, operations })
    }

    /// Those of the job and of evaluating its inputs, with `reading` more for each element of those.
    fn all_operations(&self, reading: u64) -> Result<u64> {
        self.inputs.iter().try_fold(self.operations, |total, input| {
            Ok(total.saturating_add((input.program()?.cost() + reading).saturating_mul(input.len() as u64)))
        })
    }

    /// Makes the inputs few enough for one source, and keeps their programs as they then are.
    fn pin_inputs(&mut self, context: &Context) -> Result<()> {
        if !self.inputs.iter().all(|input| input.context().is(context)) {
            return Err(Error::ContextMismatch);
        }
        if self.together && self.inputs.len() > 1 {
            super::fit_together(&mut self.inputs)?;
        }
        self.inputs.iter_mut().for_each(|input| *input = input.pinned());
        Ok(())
    }

    /// `new_bytes` are those of the output that no input accounts for.
    fn choose(&self, context: &Context, output_bytes: usize, new_bytes: usize) -> Result<Side> {
        if self.only_on_cpu {
            if context.device() == Device::Gpu {
                context.gpu()?.check_size(output_bytes as u64)?;
            }
            return Ok(Side::Cpu);
        }
        let programs: Vec<&Program> = self.inputs.iter().map(DynArray::program).collect::<Result<_>>()?;
        let work = Work { bytes: new_bytes as u64, operations: self.all_operations(0)?, ..Work::default() };
        let was_fitted = !self.together || context.gpu().is_ok();
        choose_side(context, self.name, &programs, work, &|gpu| {
            if !was_fitted {
                check_inputs(context, &joint_program(&Vec::from_iter(&self.inputs))?.0, KERNEL_BINDINGS)?;
            }
            gpu.check_size(output_bytes as u64).and_then(|()| (self.gpu_can)(gpu))
        })
    }
}

impl Target<'_> {
    #[cfg(feature = "reduce")]
    pub(crate) fn side(&self) -> Side {
        if matches!(self, Target::Gpu(..)) { Side::Gpu } else { Side::Cpu }
    }

    /// The same memory for one step of a job.
    pub(crate) fn reborrow(&mut self) -> Target<'_> {
        match self {
            Target::Gpu(gpu, buffer) => Target::Gpu(gpu, buffer),
            Target::Cpu(cpu, bytes) => Target::Cpu(cpu, bytes),
        }
    }
}

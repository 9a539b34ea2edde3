//! Running a call that gives or changes an array: on which side, into what memory, and when.
//!
//! Such a call never waits. It nearly always runs at once. Under `Device::Auto` the CPU may need data that is on the
//! GPU; the call is then deferred until its result is read.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::array::{Host, Layout, Program, Storage, element_count};
use crate::context::{Side, Work};
use crate::cpu::Cpu;
use crate::exec::{KERNEL_BINDINGS, check_inputs, choose_side, joint_program, write};
use crate::gpu::{Buffer, Gpu};
use crate::task::finish;
use crate::{Context, DType, DynArray, Error, Result};

/// The memory of a call's output: its elements in row-major order from the start. No input shares it.
pub(crate) enum Target<'a> {
    Gpu(&'a Gpu, &'a Buffer),
    Cpu(&'a Cpu, &'a mut [u8]),
}

/// The body of a call. It gets the inputs, ready for its side, and must not itself go through a [`Call`].
/// It runs a second time, for the CPU, if the GPU fails under `Device::Auto`.
/// On the GPU it never pends. On the CPU it yields every few milliseconds, and waits for nothing else.
pub(crate) trait Body:
    for<'a> Fn(Target<'a>, &'a [DynArray]) -> BoxFuture<'a, Result<()>> + Send + Sync + 'static
{
}

impl<F: for<'a> Fn(Target<'a>, &'a [DynArray]) -> BoxFuture<'a, Result<()>> + Send + Sync + 'static> Body for F {}

type Job = Arc<dyn Body>;

/// A job that does not yield.
pub(crate) fn in_one_step(job: impl Fn(Target<'_>, &[DynArray]) -> Result<()> + Send + Sync + 'static) -> impl Body {
    boxed(move |target, inputs| Box::pin(std::future::ready(job(target, inputs))))
}

fn boxed(job: impl Body) -> impl Body {
    job
}

/// An array of the bytes that `future` gives, in row-major order. It runs when the array is first needed, and may wait
/// for read-backs and other arrays.
pub(crate) fn later(
    context: &Context,
    dtype: DType,
    shape: &[usize],
    future: BoxFuture<'static, Result<Vec<u8>>>,
) -> Result<DynArray> {
    let storage = Storage::later(element_count(shape, dtype)? * dtype.size(), future);
    Ok(DynArray::from_storage(context, dtype, shape, Arc::new(storage)))
}

/// A call whose arguments have been checked.
pub(crate) struct Call<'a> {
    name: &'static str,
    inputs: Vec<DynArray>,
    operations: u64,
    /// Whether one source may read all the inputs.
    together: bool,
    gpu_can: &'a dyn Fn(&Gpu) -> Result<()>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(name: &'static str, inputs: &[&DynArray]) -> Call<'a> {
        Call {
            name,
            inputs: inputs.iter().copied().cloned().collect(),
            operations: 0,
            together: true,
            gpu_can: &|_| Ok(()),
        }
    }

    /// The arithmetic of the whole call, where that and not its bytes may decide the time.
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
    pub(crate) fn gpu_can(mut self, check: &'a dyn Fn(&Gpu) -> Result<()>) -> Self {
        self.gpu_can = check;
        self
    }

    /// A new array, every element of which `job` writes.
    pub(crate) fn create(
        mut self,
        context: &Context,
        dtype: DType,
        shape: &[usize],
        job: impl Body,
    ) -> Result<DynArray> {
        self.pin_inputs(context)?;
        self.create_boxed(context, dtype, shape, &(Arc::new(job) as Job))
    }

    fn create_boxed(&self, context: &Context, dtype: DType, shape: &[usize], job: &Job) -> Result<DynArray> {
        let bytes = element_count(shape, dtype)? * dtype.size();
        let attempt = || self.produce(context, self.choose(context, bytes, bytes)?, dtype, shape, job.clone());
        attempt().or_else(|error| if context.falls_back(&error) { attempt() } else { Err(error) })
    }

    /// Lets `job` change the elements of `array`, in place unless its storage is shared.
    pub(crate) fn update(mut self, array: &mut DynArray, job: impl Body) -> Result<()> {
        self.pin_inputs(array.context())?;
        self.update_boxed(array, Arc::new(job))
    }

    fn update_boxed(mut self, array: &mut DynArray, job: Job) -> Result<()> {
        let mut is_intact = true;
        match self.try_update(array, job.clone(), &mut is_intact) {
            Err(error) if array.context().falls_back(&error) && is_intact => {
                self.try_update(array, job, &mut is_intact)
            }
            outcome => outcome,
        }
    }

    /// Clears `is_intact` if a failure may leave the only copy of `array` half written.
    fn try_update(&mut self, array: &mut DynArray, job: Job, is_intact: &mut bool) -> Result<()> {
        let context = array.context().clone();
        self.inputs.push(array.pinned());
        // A stored array counts as an input already.
        let output_bytes = if array.stored().is_ok() { 0 } else { array.len() * array.dtype().size() };
        let side = self.choose(&context, array.len() * array.dtype().size(), output_bytes)?;
        let ready = self.needs(side)?.is_empty();
        self.inputs.pop();
        if let Some(storage) = array.exclusive_storage().filter(|_| ready) {
            *is_intact = side == Side::Gpu && storage.has_host();
            return match side {
                Side::Gpu => {
                    let gpu = context.gpu()?;
                    storage.write_on_gpu(gpu, &|buffer| finish(job(Target::Gpu(gpu, buffer), &self.inputs)))
                }
                Side::Cpu => finish(job(Target::Cpu(context.cpu(), storage.host_mut()?), &self.inputs)),
            };
        }
        if array.stored().is_ok_and(|input| input.storage.is_external()) {
            return Err(Error::Argument(
                "an array on the caller's buffer can be written only whole and while no clone, view or operand shares it"
                    .into(),
            ));
        }
        self.inputs.push(array.pinned());
        let copy_first = in_one_step(move |mut target, inputs| {
            let Some((before, inputs)) = inputs.split_last() else { return Ok(()) };
            finish(write(target.reborrow(), Layout::row_major(before.shape()), before))?;
            finish(job(target, inputs))
        });
        let updated = self.produce(&context, side, array.dtype(), array.shape(), Arc::new(copy_first));
        self.inputs.pop();
        *array = updated?;
        Ok(())
    }

    fn programs(&self) -> Result<Vec<&Program>> {
        self.inputs.iter().map(DynArray::program).collect()
    }

    /// Makes the inputs few enough for one source, and keeps their programs as they then are.
    fn pin_inputs(&mut self, context: &Context) -> Result<()> {
        if !self.inputs.iter().all(|input| input.context().is(context)) {
            return Err(Error::ContextMismatch);
        }
        if self.together && self.inputs.len() > 1 {
            super::fit_together(&self.inputs.iter().collect::<Vec<_>>())?;
        }
        self.inputs.iter_mut().for_each(|input| *input = input.pinned());
        Ok(())
    }

    /// `new_bytes` are those of the output that no input accounts for.
    fn choose(&self, context: &Context, output_bytes: usize, new_bytes: usize) -> Result<Side> {
        let programs = self.programs()?;
        let evaluating = |(input, program): (&DynArray, &&Program)| program.cost().saturating_mul(input.len() as u64);
        let operations = self.inputs.iter().zip(&programs).map(evaluating).fold(self.operations, u64::saturating_add);
        let work = Work { bytes: new_bytes as u64, operations, ..Work::default() };
        let was_fitted = !self.together || context.gpu().is_ok();
        choose_side(context, self.name, &programs, work, &|gpu| {
            if !was_fitted {
                check_inputs(context, &joint_program(&Vec::from_iter(&self.inputs))?.0, KERNEL_BINDINGS)?;
            }
            gpu.check_size(output_bytes as u64).and_then(|()| (self.gpu_can)(gpu))
        })
    }

    /// The inputs' storages that `side` has to wait for.
    fn needs(&self, side: Side) -> Result<Vec<Arc<Storage>>> {
        let inputs = self.programs()?.into_iter().flat_map(|program| &program.inputs);
        Ok(inputs.filter(|input| !input.storage.is_ready(side)).map(|input| input.storage.clone()).collect())
    }

    fn produce(&self, context: &Context, side: Side, dtype: DType, shape: &[usize], job: Job) -> Result<DynArray> {
        let bytes = element_count(shape, dtype)? * dtype.size();
        let needs = self.needs(side)?;
        let (inputs, owner) = (self.inputs.clone(), context.clone());
        let run = move || match side {
            Side::Gpu => {
                let buffer = owner.gpu()?.allocate(bytes as u64)?;
                finish(job(Target::Gpu(owner.gpu()?, &buffer), &inputs)).map(|()| Storage::on_gpu(buffer, bytes))
            }
            Side::Cpu => Host::filled(bytes, |out| {
                if owner.poisons() {
                    out.fill(0xff);
                }
                finish(job(Target::Cpu(owner.cpu(), out), &inputs))
            })
            .map(Storage::on_host),
        };
        let storage = if needs.is_empty() { run()? } else { Storage::deferred(bytes, side, needs, Box::new(run)) };
        Ok(DynArray::from_storage(context, dtype, shape, Arc::new(storage)))
    }
}

impl Target<'_> {
    /// The same memory for one step of a job.
    pub(crate) fn reborrow(&mut self) -> Target<'_> {
        match self {
            Target::Gpu(gpu, buffer) => Target::Gpu(gpu, buffer),
            Target::Cpu(cpu, bytes) => Target::Cpu(cpu, bytes),
        }
    }
}

//! A call that has its side: running it, now or when its result is needed, and again on the CPU if the GPU fails.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::call::Job;
use super::{Target, write};
#[cfg(feature = "reduce")]
use crate::array::element_count;
use crate::array::{Computation, Failure, Host, Layout, Storage};
use crate::context::Side;
use crate::cpu::{STEP, TOUCH, is_worker};
use crate::gpu::Gpu;
use crate::task::{block, caught, finish};
use crate::{Context, DType, Device, DynArray, Error, Result};

pub(crate) struct Placed {
    pub(super) name: &'static str,
    pub(super) context: Context,
    pub(super) side: Side,
    pub(super) inputs: Vec<DynArray>,
    pub(super) job: Job,
    /// The size of the output.
    pub(super) bytes: usize,
    /// What the job costs the CPU, reading included.
    pub(super) operations: u64,
}

/// The storages that the arrays read.
fn storages<'a>(arrays: impl Iterator<Item = &'a DynArray>) -> Vec<Arc<Storage>> {
    let inputs = arrays.filter_map(|array| array.program().ok()).flat_map(|program| &program.inputs);
    inputs.map(|input| input.storage.clone()).collect()
}

/// Work from a rayon pool stays in it.
fn stays_on_this_thread(side: Side) -> bool {
    side == Side::Cpu && is_worker()
}

async fn make_ready(context: &Context, storages: Vec<Arc<Storage>>, side: Side) -> Result<()> {
    for storage in storages {
        storage.make_ready(context, side).await?;
    }
    Ok(())
}

impl Placed {
    pub(crate) fn is_on_cpu(&self) -> bool {
        self.side == Side::Cpu
    }

    /// Runs a call for the CPU straight into the caller's memory, which is aligned for its elements.
    pub(crate) async fn write_into(&self, out: &mut [u8]) -> Result<()> {
        make_ready(&self.context, storages(self.inputs.iter()), Side::Cpu).await?;
        caught((self.job)(Target::Cpu(self.context.cpu(), out), &self.inputs)).await
    }

    /// The new array, which has the call's size.
    pub(crate) fn create(self, dtype: DType, shape: &[usize]) -> Result<DynArray> {
        let context = self.context.clone();
        // Only a call with an array to change writes in place.
        let storage = self.submit(None, dtype)?.ok_or(Error::Empty)?;
        Ok(DynArray::from_storage(&context, dtype, shape, storage))
    }

    /// Runs the call or puts it off, and gives the storage of its result, unless that is now in `array`'s own.
    pub(super) fn submit(mut self, mut array: Option<&mut DynArray>, dtype: DType) -> Result<Option<Arc<Storage>>> {
        let mut has_room = false;
        loop {
            let in_place = self.own_storage(&mut array).is_some();
            // A write to an anchored buffer keeps its order among the caller's submits and the runs of recordings.
            let is_anchored = self.own_storage(&mut array).is_some_and(|it| it.is_anchored());
            let needs = storages(self.inputs.iter().chain(array.as_deref()));
            let is_ready = || needs.iter().all(|storage| storage.is_ready(self.side));
            let is_recorded = self.context.is_recording();
            if !is_ready() && !is_recorded && (is_anchored || stays_on_this_thread(self.side)) {
                let waited = block(Box::pin(make_ready(&self.context, needs.clone(), self.side)));
                // A lack of memory is left to the reader, unless that order is at stake.
                waited.filter(|_| is_anchored).transpose()?;
            }
            needs.iter().try_for_each(|storage| storage.check())?;
            let is_ready = is_ready();
            if !is_ready && (is_anchored || is_recorded) {
                let name = self.name;
                return Err(Error::Argument(format!(
                    "`{name}` cannot wait for its inputs here; await their `ready()` first"
                )));
            }
            let filling = if in_place { 0 } else { (self.bytes / dtype.size()) as u64 };
            let is_short = self.operations.saturating_add(filling.saturating_mul(TOUCH)) <= STEP;
            if is_ready && (is_short || !self.is_on_cpu() || is_worker() || is_recorded) {
                drop(needs);
                match finish(self.perform(array.as_deref_mut(), false)) {
                    Err(error) if self.context.falls_back(&error) && self.moves_to_cpu(&mut array) => continue,
                    outcome => return outcome.map(|storage| storage.map(Arc::new)),
                }
            }
            if !std::mem::replace(&mut has_room, true) {
                let held = Storage::held_of(&needs);
                drop(needs);
                let room = self.context.agenda().make_room(held);
                // An operator that writes would carry the error in place of its array, so a write leaves it to the reader.
                if array.is_none() {
                    room?;
                }
                continue;
            }
            if self.is_on_cpu() && array.is_none() {
                Host::check_room(self.bytes)?;
            }
            let (context, bytes, writes) = (self.context.clone(), self.bytes, array.is_some());
            self.inputs.iter_mut().for_each(|input| *input = input.snapshot());
            let before = array.map(|array| array.pinned().snapshot());
            let needs = storages(self.inputs.iter().chain(&before));
            let computation = self.put_off(before);
            return Ok(Some(Storage::pending(&context, bytes, needs, writes, computation)));
        }
    }

    /// `before` is the array to change. It is kept until the call has run, so a lack of memory loses nothing.
    fn put_off(mut self, mut before: Option<DynArray>) -> Computation {
        Box::pin(async move {
            let error = loop {
                let needs = storages(self.inputs.iter().chain(&before));
                if let Err(error) = make_ready(&self.context, needs, self.side).await {
                    break error;
                }
                match self.perform(before.as_mut(), true).await {
                    Ok(Some(storage)) => return Ok(storage),
                    Ok(None) => match self.own_storage(&mut before.as_mut()) {
                        Some(storage) => return Ok(std::mem::replace(storage, Storage::empty(0))),
                        None => break Error::Empty,
                    },
                    Err(error) => {
                        // It is too late for the upload to have left the call to the CPU.
                        let is_full = matches!(error, Error::OutOfMemory(_)) && self.context.device() == Device::Auto;
                        if !((is_full || self.context.falls_back(&error)) && self.moves_to_cpu(&mut before.as_mut())) {
                            break error;
                        }
                    }
                }
            };
            let again = matches!(error, Error::OutOfMemory(_)).then(|| self.put_off(before));
            Err(Failure(error, again))
        })
    }

    /// After a failure on the GPU, takes the call to the CPU, unless the only copy of `array` may be half written.
    fn moves_to_cpu(&mut self, array: &mut Option<&mut DynArray>) -> bool {
        let moves = !self.is_on_cpu() && self.own_storage(array).is_none_or(|storage| storage.has_host());
        if moves {
            self.side = Side::Cpu;
            self.context.count(self.name, Side::Cpu, self.bytes as u64);
        }
        moves
    }

    /// The storage of `array`, if the call can write that in place.
    fn own_storage<'a>(&self, array: &'a mut Option<&mut DynArray>) -> Option<&'a mut Storage> {
        let storage = array.as_mut()?.exclusive_storage()?;
        (!self.is_on_cpu() || !storage.is_lent()).then_some(storage)
    }

    /// Runs the job on inputs that are ready: in `array`'s own storage, or else in the new one that it gives.
    async fn perform(&self, mut array: Option<&mut DynArray>, is_put_off: bool) -> Result<Option<Storage>> {
        if let Some(storage) = self.own_storage(&mut array) {
            return self.fill(storage, None, is_put_off).await.map(|()| None);
        }
        let mut storage = match self.side {
            Side::Gpu => Storage::on_gpu(self.context.gpu()?.allocate(self.bytes as u64)?, self.bytes),
            Side::Cpu => Storage::on_host(Host::for_output(&self.context, self.bytes)?),
        };
        self.fill(&mut storage, array.as_deref(), is_put_off).await?;
        // Such a context keeps all its arrays on the GPU, even those that the host computes.
        if self.is_on_cpu() && self.context.device() == Device::Gpu {
            storage = Storage::on_gpu(self.context.gpu()?.upload(storage.host()?)?, self.bytes);
        }
        Ok(Some(storage))
    }

    fn fill<'a>(
        &'a self,
        storage: &'a mut Storage,
        before: Option<&'a DynArray>,
        is_put_off: bool,
    ) -> BoxFuture<'a, Result<()>> {
        if self.is_on_cpu() {
            let cpu = self.context.cpu();
            let running = Box::pin(caught(self.copy_and_run(Target::Cpu(cpu, storage.host_mut()), before)));
            return if is_put_off { cpu.apart(running) } else { running };
        }
        let on_gpu = |gpu: &Gpu| {
            let _issuing = gpu.issuing();
            storage.write_on_gpu(gpu, &|out| finish(self.copy_and_run(Target::Gpu(gpu, out), before)))
        };
        Box::pin(std::future::ready(self.context.gpu().and_then(on_gpu)))
    }

    fn copy_and_run<'a>(&'a self, mut target: Target<'a>, before: Option<&'a DynArray>) -> BoxFuture<'a, Result<()>> {
        let Some(before) = before else { return (self.job)(target, &self.inputs) };
        Box::pin(async move {
            write(target.reborrow(), Layout::row_major(before.shape()), before).await?;
            (self.job)(target, &self.inputs).await
        })
    }
}

/// An array of the bytes that `future` gives, in row-major order. It runs when the array is first needed, after what is
/// put off for `inputs`, the [snapshots](DynArray::snapshot) that it reads. It may wait for read-backs, and its failure lasts.
#[cfg(feature = "reduce")]
pub(crate) fn later(
    context: &Context,
    inputs: &[&DynArray],
    dtype: DType,
    shape: &[usize],
    mut future: BoxFuture<'static, Result<Vec<u8>>>,
) -> Result<DynArray> {
    let bytes = element_count(shape, dtype)? * dtype.size();
    let needs = storages(Vec::from_iter(inputs.iter().flat_map(|input| input.parts())).iter());
    if let Ok(gpu) = context.gpu() {
        gpu.check_not_recording("the check that an exact total of integers fits 64 bits")?;
    }
    let side = if context.device() == Device::Gpu { Side::Gpu } else { Side::Cpu };
    if stays_on_this_thread(side)
        && let Some(bytes) = block(Box::pin(&mut future))
    {
        let storage = Storage::on_host(Host::copy_of(&bytes?)?);
        return Ok(DynArray::from_storage(context, dtype, shape, Arc::new(storage)));
    }
    context.agenda().make_room(Storage::held_of(&needs))?;
    let owner = context.clone();
    let computation = Box::pin(async move {
        let host = owner.cpu().apart(future).await.and_then(|bytes| Host::copy_of(&bytes));
        host.map(Storage::on_host).map_err(|error| Failure(error, None))
    });
    Ok(DynArray::from_storage(context, dtype, shape, Storage::pending(context, bytes, needs, false, computation)))
}

#[cfg(test)]
mod tests;

//! The memory behind arrays: on the host, on the GPU, on both, or still to be computed.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use super::Host;
use crate::context::Side;
use crate::gpu::{Buffer, Gpu};
use crate::task::lock;
use crate::{Context, Error, Result};

/// A copy made for the other side stays until the storage is written, which needs exclusive access.
pub(crate) struct Storage {
    bytes: usize,
    host: OnceLock<Host>,
    buffer: OnceLock<Buffer>,
    failure: OnceLock<Error>,
    deferred: Mutex<Option<Deferred>>,
    later: Option<Shared<BoxFuture<'static, Result<Arc<Vec<u8>>>>>>,
    /// Bytes that calls have read since the last write, while the GPU had no copy.
    read_on_host: AtomicU64,
}

/// A call that could not run when it was made, because the CPU was to run it on data from the GPU, and only reading
/// may wait. Whoever first reads its result runs it.
struct Deferred {
    side: Side,
    needs: Vec<Arc<Storage>>,
    /// Gets nothing from `needs`: it holds its own handles to them, and runs once they are ready.
    run: Box<dyn FnOnce() -> Result<Storage> + Send>,
}

impl Storage {
    fn empty(bytes: usize) -> Storage {
        Storage {
            bytes,
            host: OnceLock::new(),
            buffer: OnceLock::new(),
            failure: OnceLock::new(),
            deferred: Mutex::new(None),
            later: None,
            read_on_host: AtomicU64::new(0),
        }
    }

    pub(crate) fn on_host(host: Host) -> Storage {
        let mut storage = Storage::empty(host.bytes().len());
        storage.host = host.into();
        storage
    }

    pub(crate) fn on_gpu(buffer: Buffer, bytes: usize) -> Storage {
        let mut storage = Storage::empty(bytes);
        storage.buffer = buffer.into();
        storage
    }

    pub(crate) fn deferred(
        bytes: usize,
        side: Side,
        needs: Vec<Arc<Storage>>,
        run: Box<dyn FnOnce() -> Result<Storage> + Send>,
    ) -> Storage {
        let storage = Storage::empty(bytes);
        *lock(&storage.deferred) = Some(Deferred { side, needs, run });
        storage
    }

    pub(crate) fn later(bytes: usize, future: BoxFuture<'static, Result<Vec<u8>>>) -> Storage {
        let mut storage = Storage::empty(bytes);
        storage.later = Some(future.map(|bytes| bytes.map(Arc::new)).boxed().shared());
        storage
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn has_host(&self) -> bool {
        self.host.get().is_some()
    }

    pub(crate) fn has_buffer(&self) -> bool {
        self.buffer.get().is_some()
    }

    /// The part of an upload that a call which reads `bytes` must pay for. It shares that with as many calls to come as
    /// there have been, so data that is read again and again moves once the CPU has cost as much as moving it.
    pub(crate) fn upload_share(&self, bytes: u64) -> u64 {
        let earlier = self.read_on_host.fetch_add(bytes, Ordering::Relaxed);
        self.bytes as u64 / (earlier / bytes.max(1)).saturating_add(1)
    }

    /// Whether the caller holds the buffer too.
    pub(crate) fn is_external(&self) -> bool {
        self.buffer.get().is_some_and(Buffer::is_external)
    }

    /// Whether `side` can use the data without waiting. An upload does not wait.
    pub(crate) fn is_ready(&self, side: Side) -> bool {
        self.has_host() || (side == Side::Gpu && self.has_buffer()) || self.failure.get().is_some()
    }

    /// The bytes of a storage that is ready for the CPU.
    pub(crate) fn host(&self) -> Result<&[u8]> {
        let absent = || self.failure.get().cloned().unwrap_or_else(|| Error::Argument("the array is not ready".into()));
        self.host.get().map(Host::bytes).ok_or_else(absent)
    }

    /// The buffer of a storage that is ready for the GPU, uploaded now if need be.
    pub(crate) fn buffer(&self, gpu: &Gpu) -> Result<&Buffer> {
        if let Some(buffer) = self.buffer.get() {
            return Ok(buffer);
        }
        let buffer = gpu.upload(self.host()?)?;
        Ok(self.buffer.get_or_init(|| buffer))
    }

    /// The bytes, for writing. The GPU's copy goes.
    pub(crate) fn host_mut(&mut self) -> Result<&mut [u8]> {
        if self.host.get_mut().and_then(Host::bytes_mut).is_none() {
            self.host = Host::copy_of(self.host()?)?.into();
        }
        self.buffer.take();
        *self.read_on_host.get_mut() = 0;
        Ok(self.host.get_mut().and_then(Host::bytes_mut).unwrap_or_default())
    }

    /// Lets `write` change the buffer. The host's copy goes, unless that fails: then the buffer does.
    pub(crate) fn write_on_gpu(&mut self, gpu: &Gpu, write: &dyn Fn(&Buffer) -> Result<()>) -> Result<()> {
        let outcome = write(self.buffer(gpu)?);
        match outcome {
            Err(_) if self.has_host() => drop(self.buffer.take()),
            _ => drop(self.host.take()),
        }
        outcome
    }

    /// Waits until the storage [is ready](Storage::is_ready), running deferred calls without recursion.
    pub(crate) async fn make_ready(self: &Arc<Self>, context: &Context, side: Side) -> Result<()> {
        let mut stack = vec![(self.clone(), side)];
        while let Some((storage, side)) = stack.last().cloned() {
            if let Some(need) = storage.run_deferred() {
                stack.push(need);
                continue;
            }
            if let Some(later) = storage.later.clone().filter(|_| !storage.is_ready(Side::Gpu)) {
                let host = Host::copy_of(&later.await?)?;
                storage.host.get_or_init(|| host);
            }
            if !storage.is_ready(side) {
                let gpu = context.gpu()?;
                let mut words = Host::zeroed_vec::<u64>(storage.bytes.div_ceil(8))?;
                gpu.read_into(storage.buffer(gpu)?, 0, &mut bytemuck::cast_slice_mut(&mut words)[..storage.bytes])
                    .await?;
                storage.host.get_or_init(|| Host::from_words(words, storage.bytes));
            }
            stack.pop();
        }
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Runs the deferred call if there is one, or returns what it still waits for.
    fn run_deferred(&self) -> Option<(Arc<Storage>, Side)> {
        let mut slot = lock(&self.deferred);
        let deferred = slot.as_ref()?;
        if let Some(need) = deferred.needs.iter().find(|need| !need.is_ready(deferred.side)) {
            return Some((need.clone(), deferred.side));
        }
        let Deferred { needs, run, .. } = slot.take()?;
        drop(needs);
        match run() {
            Ok(mut result) => {
                result.host.take().map(|host| self.host.set(host));
                result.buffer.take().map(|buffer| self.buffer.set(buffer));
            }
            Err(error) => drop(self.failure.set(error)),
        }
        None
    }
}

/// Takes a long chain of deferred calls apart one by one; dropping it by recursion would overflow the stack.
impl Drop for Storage {
    fn drop(&mut self) {
        let mut pending: Vec<Deferred> = lock(&self.deferred).take().into_iter().collect();
        while let Some(Deferred { needs, run, .. }) = pending.pop() {
            drop(run);
            pending
                .extend(needs.into_iter().filter_map(Arc::into_inner).filter_map(|need| lock(&need.deferred).take()));
        }
    }
}

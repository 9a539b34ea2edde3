//! The memory behind arrays: on the host, on the GPU, on both, or still to be computed.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::Host;
use super::mark::Marks;
use super::pending::Pending;
use super::residence::Residence;
use crate::context::Side;
use crate::gpu::{Buffer, Gpu, Texture};
use crate::{Context, Error, Result};

/// A copy made for the other side stays until the storage is written, which needs exclusive access.
pub(crate) struct Storage {
    bytes: usize,
    host: OnceLock<Host>,
    buffer: Residence,
    /// The caller's, which stands in place of a buffer. Only a source can read it.
    texture: Option<Box<Texture>>,
    failure: OnceLock<Error>,
    pub(super) pending: Mutex<Option<Pending>>,
    pub(super) marks: Marks,
    /// Bytes that calls have read since the last write, while the GPU had no copy.
    read_on_host: AtomicU64,
}

impl Storage {
    pub(crate) fn empty(bytes: usize) -> Storage {
        Storage {
            bytes,
            host: OnceLock::new(),
            buffer: Residence::default(),
            texture: None,
            failure: OnceLock::new(),
            pending: Mutex::new(None),
            marks: Marks::default(),
            read_on_host: AtomicU64::new(0),
        }
    }

    pub(crate) fn on_host(host: Host) -> Storage {
        let mut storage = Storage::empty(host.bytes().len());
        storage.host = host.into();
        storage
    }

    pub(crate) fn on_gpu(buffer: Buffer, bytes: usize) -> Storage {
        let storage = Storage::empty(bytes);
        storage.move_to(buffer);
        storage
    }

    /// One that has no elements to give, only this error.
    #[cfg(feature = "filter")]
    pub(crate) fn failed(bytes: usize, error: Error) -> Storage {
        let storage = Storage::empty(bytes);
        storage.settle(Err(error));
        storage
    }

    /// `bytes` are those that its elements would take in a buffer.
    #[cfg(feature = "wgpu-31")]
    pub(crate) fn on_texture(texture: Texture, bytes: usize) -> Storage {
        let mut storage = Storage::empty(bytes);
        storage.texture = Some(Box::new(texture));
        storage
    }

    /// Takes the outcome of its call. A result that was written in place may be longer than this storage.
    pub(super) fn settle(&self, outcome: Result<Storage>) {
        match outcome {
            Ok(mut result) => {
                result.host.take().map(|host| self.host.set(host));
                result.buffer.take().map(|buffer| self.buffer.get_or_set(buffer));
            }
            Err(error) => drop(self.failure.set(error)),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn has_host(&self) -> bool {
        self.host.get().is_some()
    }

    /// Whether the GPU holds the data, in a buffer or a texture.
    pub(crate) fn has_buffer(&self) -> bool {
        self.buffer.get().is_some() || self.texture.is_some()
    }

    pub(crate) fn texture(&self) -> Option<&Texture> {
        self.texture.as_deref()
    }

    /// The part of an upload that a call which reads `bytes` must pay for. It shares that with as many calls to come as
    /// there have been, so data that is read again and again moves once the CPU has cost as much as moving it.
    pub(crate) fn upload_share(&self, bytes: u64) -> u64 {
        let earlier = self.read_on_host.fetch_add(bytes, Ordering::Relaxed);
        self.bytes as u64 / (earlier / bytes.max(1)).saturating_add(1)
    }

    /// Whether its contents can change with no call of ours. Only a shader reads such storage, at its call.
    pub(crate) fn is_volatile(&self) -> bool {
        self.texture.is_some() || self.resident().is_some_and(Buffer::is_volatile)
    }

    /// Whether it is a buffer or a texture that the caller holds too.
    pub(super) fn is_callers(&self) -> bool {
        self.texture.is_some() || self.resident().is_some_and(Buffer::is_external)
    }

    /// Whether a write goes to its memory even while others share it, so that nothing may read that after a wait.
    pub(crate) fn is_anchored(&self) -> bool {
        self.texture.is_some() || self.resident().is_some_and(Buffer::is_anchored)
    }

    /// Whether recordings read it and nothing but a call of ours can change it.
    pub(super) fn is_recorded_input(&self) -> bool {
        self.is_anchored() && !self.is_volatile()
    }

    /// The buffer, if it has one.
    pub(crate) fn resident(&self) -> Option<&Buffer> {
        self.buffer.get()
    }

    /// Goes on in another buffer, which has the same contents.
    pub(crate) fn move_to(&self, buffer: Buffer) {
        self.buffer.move_to(buffer);
    }

    /// Whether the host's copy is the caller's memory.
    pub(crate) fn is_lent(&mut self) -> bool {
        self.host.get_mut().is_some_and(|host| host.bytes_mut().is_none())
    }

    /// The error of its call, if that has failed for good.
    pub(crate) fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Whether `side` can use the data without waiting. An upload does not wait.
    pub(crate) fn is_ready(&self, side: Side) -> bool {
        self.has_host() || (side == Side::Gpu && self.has_buffer())
    }

    /// The bytes of a storage that is ready for the CPU.
    pub(crate) fn host(&self) -> Result<&[u8]> {
        self.host.get().map(|host| &host.bytes()[..self.bytes]).ok_or_else(|| self.absence())
    }

    fn absence(&self) -> Error {
        self.failure.get().cloned().unwrap_or_else(|| Error::Argument("the array has not been computed".into()))
    }

    /// The buffer of a storage that is ready for the GPU, uploaded now if need be.
    pub(crate) fn buffer(&self, gpu: &Gpu) -> Result<&Buffer> {
        if let Some(buffer) = self.buffer.get() {
            return Ok(buffer);
        }
        Ok(self.buffer.get_or_set(gpu.unrecorded(|| gpu.upload(self.host()?))?))
    }

    /// The bytes of a storage that has them and [is not lent](Storage::is_lent), for writing. The GPU's copy goes.
    pub(crate) fn host_mut(&mut self) -> &mut [u8] {
        self.buffer.take();
        *self.read_on_host.get_mut() = 0;
        self.host.get_mut().and_then(Host::bytes_mut).unwrap_or_default()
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

    /// Fills `out` from the buffer, starting at byte `offset`, and follows the storage if it moves meanwhile.
    pub(crate) async fn download(&self, gpu: &Gpu, offset: u64, out: &mut [u8]) -> Result<()> {
        gpu.read_into(&|| self.buffer(gpu), offset, out).await
    }

    /// Waits until `side` can use the data, which takes running what is put off for it, and perhaps a download.
    pub(crate) async fn make_ready(self: &Arc<Self>, context: &Context, side: Side) -> Result<()> {
        if !self.is_ready(Side::Gpu) {
            self.catch_up().await?;
        }
        if !self.is_ready(side) {
            self.buffer.get().ok_or_else(|| self.absence())?;
            let mut host = Host::zeroed(self.bytes)?;
            self.download(context.gpu()?, 0, host.bytes_mut().unwrap_or_default()).await?;
            self.host.get_or_init(|| host);
        }
        Ok(())
    }
}

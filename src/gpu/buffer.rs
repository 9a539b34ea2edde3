//! Pooled buffers.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use wgpu::BufferUsages;

use super::driver::OpenDevice;
use super::error_status::ErrorStatus;
use super::fault::Fault;
use super::{Binding, Epoch, Gpu, count};
use crate::task::lock;
use crate::{Error, Result};

/// Idle bytes that the pool may always keep. While more is in use, it may keep as much as is in use.
const IDLE_BYTES: u64 = 256 << 20;
const IDLE_BUFFERS: usize = 256;

pub(super) const STORAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);
/// Storage that the host fills in place. Natively only: it is mapped whenever it is handed out.
pub(super) const SHARED: BufferUsages = STORAGE.union(BufferUsages::MAP_WRITE);
pub(super) const READ_BACK: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

/// A handle to device memory, which returns to the pool with its last clone.
///
/// Issued commands do not keep it from the pool: they run in order, so whoever gets it next writes after they read.
#[derive(Debug, Clone)]
pub(crate) struct Buffer(pub(super) Arc<Allocation>);

#[derive(Debug)]
pub(super) struct Allocation {
    pub(super) raw: wgpu::Buffer,
    /// Where its bytes begin in the caller's buffer: a multiple of `Capabilities::alignment`.
    pub(super) start: u64,
    /// Usable bytes: a multiple of 16, or of 4 for the caller's buffer.
    size: u64,
    /// The status of whatever made or last wrote it.
    pub(super) status: Mutex<ErrorStatus>,
    /// What would make its contents wrong, if a kernel has found it.
    pub(super) faults: Mutex<Vec<Arc<Fault>>>,
    /// `None` for a buffer that the caller holds too.
    pool: Mutex<Option<Weak<Pool>>>,
    pub(super) epoch: Epoch,
    /// The recordings that use it, and those of them that write it.
    pub(super) recordings: AtomicUsize,
    pub(super) writing_recordings: AtomicUsize,
    /// Whether an encoder of the caller's has had commands on it. They may run at any time, so it is never reused.
    pub(super) is_spent: AtomicBool,
    /// A buffer may outlive its `Gpu`, and `raw` keeps the device open.
    _open: Arc<OpenDevice>,
}

impl Buffer {
    /// `bytes` of `raw`. Without a pool, it is the caller's too.
    pub(super) fn new(
        gpu: &Gpu,
        (raw, status): (wgpu::Buffer, ErrorStatus),
        bytes: Range<u64>,
        pool: Option<Weak<Pool>>,
    ) -> Buffer {
        Buffer(Arc::new(Allocation {
            raw,
            start: bytes.start,
            size: bytes.end - bytes.start,
            status: Mutex::new(status),
            faults: Mutex::default(),
            pool: Mutex::new(pool),
            epoch: Epoch::now(),
            recordings: AtomicUsize::new(0),
            writing_recordings: AtomicUsize::new(0),
            is_spent: AtomicBool::new(false),
            _open: gpu.open.clone(),
        }))
    }

    pub(super) fn is(&self, other: &Buffer) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether the two are parts of one buffer of wgpu's.
    pub(crate) fn shares_memory(&self, other: &Buffer) -> bool {
        self.0.raw == other.0.raw
    }

    #[cfg(feature = "wgpu-31")]
    pub(crate) fn starts_its_memory(&self) -> bool {
        self.0.start == 0
    }

    pub(crate) fn size(&self) -> u64 {
        self.0.size
    }

    /// Whether the caller holds this buffer too, so that it must be neither replaced nor reused.
    pub(crate) fn is_external(&self) -> bool {
        lock(&self.0.pool).is_none()
    }

    /// Whether its contents can change with no call of ours: by the caller's work, or by a run of a recording.
    pub(crate) fn is_volatile(&self) -> bool {
        self.is_external() || self.0.writing_recordings.load(Ordering::Relaxed) > 0
    }

    /// Whether the caller or a recording holds it, or the recording that this thread is making will.
    pub(crate) fn is_anchored(&self) -> bool {
        self.is_external() || self.0.recordings.load(Ordering::Relaxed) > 0 || self.0.epoch.is_before_recording()
    }

    /// Takes the buffer out of the pool's hands for good.
    pub(super) fn leave_pool(&self) {
        if let Some(pool) = lock(&self.0.pool).take().and_then(|pool| pool.upgrade()) {
            lock(&pool.0).in_use -= self.0.raw.size();
        }
    }

    /// All of the buffer, for a `var<storage>`.
    #[cfg(any(feature = "reduce", feature = "gemm"))]
    pub(crate) fn read(&self) -> Binding {
        self.read_range(0..self.size())
    }

    /// All of the buffer, for a `var<storage, read_write>`.
    #[cfg(any(feature = "reduce", feature = "sparse"))]
    pub(crate) fn write(&self) -> Binding {
        self.write_range(0..self.size())
    }

    /// Some bytes, starting at a multiple of `Capabilities::alignment`, for a `var<storage>`.
    pub(crate) fn read_range(&self, bytes: Range<u64>) -> Binding {
        Binding::Storage { buffer: self.clone(), bytes, writes: false }
    }

    /// As [`Buffer::read_range`], for a `var<storage, read_write>`.
    pub(crate) fn write_range(&self, bytes: Range<u64>) -> Binding {
        Binding::Storage { buffer: self.clone(), bytes, writes: true }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        match lock(&self.pool).take().and_then(|pool| pool.upgrade()) {
            Some(pool) if *self.is_spent.get_mut() => lock(&pool.0).in_use -= self.raw.size(),
            Some(pool) => pool.give_back(self.raw.clone(), lock(&self.status).clone()),
            None => {}
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Pool(Mutex<PoolState>);

#[derive(Debug, Default)]
struct PoolState {
    /// Least recently used first.
    idle: VecDeque<Idle>,
    idle_bytes: u64,
    in_use: u64,
    /// A browser frees a dropped buffer only at a garbage collection, so these wait for `destroy`.
    retired: Vec<wgpu::Buffer>,
}

#[derive(Debug)]
struct Idle {
    raw: wgpu::Buffer,
    /// Says whether it was ever really allocated.
    status: ErrorStatus,
    /// Of a [`SHARED`] buffer whose mapping has been asked for: whether that is done.
    #[cfg(not(target_arch = "wasm32"))]
    is_mapped: Option<Arc<AtomicBool>>,
}

impl Idle {
    fn suits(&self, size: u64, usage: BufferUsages) -> bool {
        #[cfg(not(target_arch = "wasm32"))]
        if usage == SHARED && !self.is_mapped.as_ref().is_some_and(|is_mapped| is_mapped.load(Ordering::Acquire)) {
            return false;
        }
        self.raw.size() == size && self.raw.usage() == usage && self.status.known().is_ok()
    }
}

impl PoolState {
    fn evict_oldest(&mut self) {
        let Some(Idle { raw: oldest, .. }) = self.idle.pop_front() else { return };
        self.idle_bytes -= oldest.size();
        if cfg!(target_arch = "wasm32") {
            self.retired.push(oldest);
        }
    }
}

impl Pool {
    fn take(&self, size: u64, usage: BufferUsages) -> Option<(wgpu::Buffer, ErrorStatus)> {
        let mut state = lock(&self.0);
        let position = state.idle.iter().rposition(|idle| idle.suits(size, usage))?;
        state.idle_bytes -= size;
        state.idle.remove(position).map(|idle| (idle.raw, idle.status))
    }

    /// The idle [`SHARED`] buffers that `may_map` and that nobody has asked to map, each with the flag to set once it is.
    #[cfg(not(target_arch = "wasm32"))]
    pub(super) fn claim_unmapped(
        &self,
        may_map: impl Fn(&wgpu::Buffer) -> bool,
    ) -> Vec<(wgpu::Buffer, Arc<AtomicBool>)> {
        let mut state = lock(&self.0);
        let is_due = |idle: &&mut Idle| idle.raw.usage() == SHARED && idle.is_mapped.is_none() && may_map(&idle.raw);
        let claim = |idle: &mut Idle| (idle.raw.clone(), idle.is_mapped.insert(Arc::default()).clone());
        state.idle.iter_mut().filter(is_due).map(claim).collect()
    }

    fn give_back(&self, raw: wgpu::Buffer, status: ErrorStatus) {
        let mut state = lock(&self.0);
        state.in_use -= raw.size();
        state.idle_bytes += raw.size();
        state.idle.push_back(Idle {
            raw,
            status,
            #[cfg(not(target_arch = "wasm32"))]
            is_mapped: None,
        });
        while state.idle_bytes > state.in_use.max(IDLE_BYTES) || state.idle.len() > IDLE_BUFFERS {
            state.evict_oldest();
        }
    }

    fn clear(&self) {
        let mut state = lock(&self.0);
        while !state.idle.is_empty() {
            state.evict_oldest();
        }
    }

    /// For after a submit, when no issued command can name them.
    pub(super) fn destroy_retired(&self) {
        lock(&self.0).retired.drain(..).for_each(|buffer| buffer.destroy());
    }
}

/// Rounds up to one of eight sizes between two powers of two, so that similar requests share buffers.
fn size_class(bytes: u64) -> u64 {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(256))
}

pub(super) fn for_parameters(device: &wgpu::Device, bytes: usize) -> wgpu::Buffer {
    let (label, usage) = (Some("treefold parameters"), BufferUsages::UNIFORM | BufferUsages::COPY_DST);
    device.create_buffer(&wgpu::BufferDescriptor { label, size: bytes as u64, usage, mapped_at_creation: false })
}

fn usable_size(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(16)
}

impl Gpu {
    /// A storage buffer of at least `bytes`, with whatever its last user left in it.
    pub(crate) fn allocate(&self, bytes: u64) -> Result<Buffer> {
        self.spare(bytes).map_or_else(|| self.allocate_poisoned(bytes), Ok)
    }

    /// One that the host is to fill. It does so once, however often a recording runs, so no command has used it.
    pub(crate) fn allocate_for_upload(&self, bytes: u64) -> Result<Buffer> {
        self.allocate_poisoned(bytes).inspect(|buffer| self.note_upload(buffer))
    }

    pub(super) fn note_upload(&self, buffer: &Buffer) {
        self.capture().inspect(|capture| capture.note_upload(buffer));
    }

    fn spare(&self, bytes: u64) -> Option<Buffer> {
        self.capture()?.spare(usable_size(bytes))
    }

    fn allocate_poisoned(&self, bytes: u64) -> Result<Buffer> {
        let buffer = self.allocate_as(bytes, STORAGE)?;
        if self.options.poison {
            self.write(&buffer, 0, &vec![0xff; buffer.size() as usize])?;
        }
        Ok(buffer)
    }

    /// A storage buffer of at least `bytes`, all zero.
    #[cfg(any(feature = "reduce", feature = "cooperative-matrix"))]
    pub(crate) fn zeroed(&self, bytes: u64) -> Result<Buffer> {
        let buffer = self.spare(bytes).map_or_else(|| self.allocate_as(bytes, STORAGE), Ok)?;
        self.clear(&buffer)?;
        Ok(buffer)
    }

    /// Checks that one buffer can hold this many bytes.
    pub(crate) fn check_size(&self, bytes: u64) -> Result<()> {
        if bytes <= self.caps.max_buffer {
            return Ok(());
        }
        Err(Error::TooLarge(format!(
            "{bytes} bytes exceed this device's largest buffer, of {}; \
             stream the data with `Context::stats_stream`, or use `Device::Auto`",
            self.caps.max_buffer
        )))
    }

    /// Checks that a kernel can have so many storage buffers.
    #[cfg(feature = "sort")]
    pub(crate) fn check_bindings(&self, what: &str, needed: u32) -> Result<()> {
        match self.caps.storage_buffers {
            most if most >= needed => Ok(()),
            most => Err(Error::Unsupported(format!("{what} binds {needed} storage buffers, and this device {most}"))),
        }
    }

    pub(super) fn allocate_as(&self, bytes: u64, usage: BufferUsages) -> Result<Buffer> {
        self.poller.loss.check()?;
        self.check_size(bytes)?;
        let size = usable_size(bytes);
        let capacity = size_class(size).min(self.caps.max_buffer);
        let memory = match self.pool.take(capacity, usage) {
            Some(idle) => idle,
            None => self.create(capacity, usage).or_else(|_| {
                self.trim();
                self.create(capacity, usage)
            })?,
        };
        if usage != READ_BACK {
            count(&self.counters.bytes_requested, size);
        }
        lock(&self.pool.0).in_use += capacity;
        Ok(Buffer::new(self, memory, 0..size, Some(Arc::downgrade(&self.pool))))
    }

    pub(super) fn create(&self, size: u64, usage: BufferUsages) -> Result<(wgpu::Buffer, ErrorStatus)> {
        count(&self.counters.buffers_created, 1);
        let mapped_at_creation = cfg!(not(target_arch = "wasm32")) && usage == SHARED;
        let descriptor = wgpu::BufferDescriptor { label: Some("treefold"), size, usage, mapped_at_creation };
        let (raw, status) = self
            .error_scopes
            .watch(&self.device, ErrorStatus::default(), Vec::new(), || self.device.create_buffer(&descriptor));
        match self.poller.loss.check().and(status.known()) {
            Err(Error::OutOfMemory(_)) => Err(Error::OutOfMemory(format!("the GPU has no room for {size} bytes"))),
            outcome => outcome.map(|()| (raw, status)),
        }
    }

    /// Releases the buffers that nothing uses.
    pub(crate) fn trim(&self) {
        self.pool.clear();
    }

    /// Bytes of the buffers in use, and of those idle in the pool.
    pub(crate) fn memory(&self) -> (u64, u64) {
        let state = lock(&self.pool.0);
        (state.in_use, state.idle_bytes)
    }
}

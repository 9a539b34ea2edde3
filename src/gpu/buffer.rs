//! Pooled buffers.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use wgpu::BufferUsages;

use super::driver::OpenDevice;
use super::error_status::ErrorStatus;
use super::{Binding, Gpu, count};
use crate::task::lock;
use crate::{Error, Result};

/// Idle bytes that the pool may always keep. While more is in use, it may keep as much as is in use.
const IDLE_BYTES: u64 = 256 << 20;
const IDLE_BUFFERS: usize = 256;

pub(super) const STORAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);
pub(super) const READ_BACK: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

/// A handle to device memory, which returns to the pool with its last clone.
///
/// Recorded commands do not keep it from the pool: they run in order, so whoever gets it next writes after they read.
#[derive(Debug, Clone)]
pub(crate) struct Buffer(pub(super) Arc<Allocation>);

#[derive(Debug)]
pub(super) struct Allocation {
    pub(super) raw: wgpu::Buffer,
    /// Usable bytes: a multiple of 16, or of 4 for the caller's buffer.
    size: u64,
    /// The status of whatever made or last wrote it.
    pub(super) status: Mutex<ErrorStatus>,
    /// `None` for a buffer that the caller holds too.
    pool: Mutex<Option<Weak<Pool>>>,
    /// A buffer may outlive its `Gpu`, and `raw` keeps the device open.
    _open: Arc<OpenDevice>,
}

impl Buffer {
    #[cfg(feature = "wgpu-31")]
    pub(super) fn adopt(raw: wgpu::Buffer, open: Arc<OpenDevice>) -> Buffer {
        let size = raw.size() / 4 * 4;
        Buffer(Arc::new(Allocation {
            raw,
            size,
            status: Mutex::new(ErrorStatus::good()),
            pool: Mutex::new(None),
            _open: open,
        }))
    }

    pub(crate) fn size(&self) -> u64 {
        self.0.size
    }

    /// Whether the caller holds this buffer too, so that it must be neither replaced nor reused.
    pub(crate) fn is_external(&self) -> bool {
        lock(&self.0.pool).is_none()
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
        if let Some(pool) = lock(&self.pool).take().and_then(|pool| pool.upgrade()) {
            pool.give_back(self.raw.clone(), lock(&self.status).clone());
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Pool(Mutex<PoolState>);

#[derive(Debug, Default)]
struct PoolState {
    /// Least recently used first, each with the status that says whether it was ever really allocated.
    idle: VecDeque<(wgpu::Buffer, ErrorStatus)>,
    idle_bytes: u64,
    in_use: u64,
    /// A browser frees a dropped buffer only at a garbage collection, so these wait for `destroy`.
    retired: Vec<wgpu::Buffer>,
}

impl PoolState {
    fn evict_oldest(&mut self) {
        let Some((oldest, _)) = self.idle.pop_front() else { return };
        self.idle_bytes -= oldest.size();
        if cfg!(target_arch = "wasm32") {
            self.retired.push(oldest);
        }
    }
}

impl Pool {
    fn take(&self, size: u64, usage: BufferUsages) -> Option<(wgpu::Buffer, ErrorStatus)> {
        let mut state = lock(&self.0);
        let suits = |(raw, status): &(wgpu::Buffer, ErrorStatus)| {
            raw.size() == size && raw.usage() == usage && status.known().is_ok()
        };
        let position = state.idle.iter().rposition(suits)?;
        state.idle_bytes -= size;
        state.idle.remove(position)
    }

    fn give_back(&self, raw: wgpu::Buffer, status: ErrorStatus) {
        let mut state = lock(&self.0);
        state.in_use -= raw.size();
        state.idle_bytes += raw.size();
        state.idle.push_back((raw, status));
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

    /// For after a submit, when no recorded command can name them.
    pub(super) fn destroy_retired(&self) {
        lock(&self.0).retired.drain(..).for_each(|buffer| buffer.destroy());
    }
}

/// Rounds up to one of eight sizes between two powers of two, so that similar requests share buffers.
fn size_class(bytes: u64) -> u64 {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(256))
}

impl Gpu {
    /// A storage buffer of at least `bytes`, with whatever its last user left in it.
    pub(crate) fn allocate(&self, bytes: u64) -> Result<Buffer> {
        let buffer = self.allocate_as(bytes, STORAGE)?;
        if self.options.poison {
            self.write(&buffer, 0, &vec![0xff; buffer.size() as usize])?;
        }
        Ok(buffer)
    }

    /// A storage buffer of at least `bytes`, all zero.
    #[cfg(any(feature = "reduce", feature = "cooperative-matrix"))]
    pub(crate) fn zeroed(&self, bytes: u64) -> Result<Buffer> {
        let buffer = self.allocate_as(bytes, STORAGE)?;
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

    pub(super) fn allocate_as(&self, bytes: u64, usage: BufferUsages) -> Result<Buffer> {
        self.poller.loss.check()?;
        self.check_size(bytes)?;
        let size = bytes.max(1).next_multiple_of(16);
        let capacity = size_class(size).min(self.caps.max_buffer);
        let (raw, status) = match self.pool.take(capacity, usage) {
            Some(idle) => idle,
            None => self.create(capacity, usage).or_else(|_| {
                self.trim();
                self.create(capacity, usage)
            })?,
        };
        if usage == STORAGE {
            count(&self.counters.bytes_requested, size);
        }
        lock(&self.pool.0).in_use += capacity;
        let pool = Mutex::new(Some(Arc::downgrade(&self.pool)));
        Ok(Buffer(Arc::new(Allocation { raw, size, status: Mutex::new(status), pool, _open: self.open.clone() })))
    }

    fn create(&self, size: u64, usage: BufferUsages) -> Result<(wgpu::Buffer, ErrorStatus)> {
        count(&self.counters.buffers_created, 1);
        let descriptor = wgpu::BufferDescriptor { label: Some("treefold"), size, usage, mapped_at_creation: false };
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

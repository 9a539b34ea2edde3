//! The GPU runtime: the only module that names wgpu. It knows no kernel.

mod adapter;
mod aliases;
#[cfg(not(target_arch = "wasm32"))]
mod backlog;
mod batch;
mod buffer;
mod capture;
mod command;
mod completion;
#[cfg(not(target_arch = "wasm32"))]
mod disk_cache;
mod distinct;
mod driver;
mod error_status;
mod fault;
mod info;
#[cfg(feature = "wgpu-31")]
mod interop;
#[cfg(feature = "cooperative-matrix")]
mod matrix_units;
mod pace;
mod pipeline;
mod poller;
mod replay;
mod shader;
#[cfg(not(target_arch = "wasm32"))]
mod shared_memory;
#[cfg(test)]
pub(crate) mod stand_in;
mod submit;
#[cfg_attr(not(feature = "wgpu-31"), expect(dead_code))]
mod texture;
mod timestamps;
mod transfer;
mod user;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

pub use adapter::Limits;
pub(crate) use adapter::{AdapterChoice, GpuOptions, adapters, distinct_adapters};
pub(crate) use buffer::Buffer;
pub(crate) use capture::{Epoch, Life};
pub(crate) use command::{Binding, Launch};
#[cfg(feature = "sort")]
pub(crate) use fault::FaultRecord;
pub(crate) use info::Capabilities;
pub use info::{DeviceClass, DeviceInfo};
#[cfg(feature = "wgpu-31")]
pub use interop::wgpu;
#[cfg(feature = "cooperative-matrix")]
pub(crate) use matrix_units::MatrixUnit;
#[cfg(any(feature = "gemm", feature = "filter"))]
pub(crate) use pace::WORK_PER_BYTE;
pub(crate) use pipeline::Kernel;
pub(crate) use replay::Replay;
pub(crate) use shader::{Extension, Shader, include_wgsl};
#[cfg(feature = "wgpu-31")]
pub use texture::Texels;
#[cfg(feature = "wgpu-31")]
pub(crate) use texture::{Destination, Route};
pub(crate) use texture::{Encoding, Texture, TextureKey};
#[cfg(feature = "reduce")]
pub(crate) use transfer::Fence;
pub(crate) use user::{Type, UserCode, UserText, from_word, to_word};

use crate::task::lock;

/// An open device. Its methods issue work and return at once; only the `async` ones wait, and uploads that are far
/// ahead of the device.
pub(crate) struct Gpu {
    pub(crate) info: DeviceInfo,
    pub(crate) caps: Capabilities,
    pub(crate) counters: GpuCounters,
    /// Empty for an adopted device, whose adapter is not known.
    #[cfg(feature = "cooperative-matrix")]
    pub(crate) matrix_units: Vec<MatrixUnit>,
    options: GpuOptions,
    /// What the tuner has found for this device: a record of integers by name, whose meaning is a kernel's.
    tuned: Mutex<Vec<(String, Vec<u32>)>>,
    // Before the device, so that its thread has ended when the device goes.
    poller: poller::Poller,
    pool: Arc<buffer::Pool>,
    pipelines: pipeline::Cache,
    #[cfg(not(target_arch = "wasm32"))]
    disk_cache: Option<disk_cache::DiskCache>,
    batch: Mutex<batch::Batch>,
    /// The token that calls hold while they [issue](Gpu::issuing).
    issuers: Mutex<Arc<()>>,
    waiting_for_issuers: Mutex<()>,
    /// Shared with the callbacks that time submits.
    pace: Arc<Mutex<pace::Pace>>,
    #[cfg(not(target_arch = "wasm32"))]
    backlog: Mutex<backlog::Backlog>,
    completion: Option<Mutex<completion::Completion>>,
    error_scopes: error_status::ErrorScopes,
    /// Holds the parameters of every dispatch of one submit.
    uniforms: ::wgpu::Buffer,
    queue: ::wgpu::Queue,
    device: ::wgpu::Device,
    // Last, so that it holds the last handle.
    open: Arc<driver::OpenDevice>,
}

/// Running totals, published as [`Counters`](crate::Counters).
#[derive(Debug, Default)]
pub(crate) struct GpuCounters {
    pub(crate) pipeline_hits: AtomicU64,
    pub(crate) pipeline_misses: AtomicU64,
    pub(crate) buffers_created: AtomicU64,
    pub(crate) bytes_requested: AtomicU64,
    pub(crate) bytes_uploaded: AtomicU64,
    pub(crate) bytes_downloaded: AtomicU64,
    pub(crate) dispatches: AtomicU64,
    pub(crate) submits: AtomicU64,
    /// Shared with the callbacks that read timestamps.
    pub(crate) kernel_nanos: Arc<AtomicU64>,
}

fn count(counter: &AtomicU64, amount: u64) {
    counter.fetch_add(amount, std::sync::atomic::Ordering::Relaxed);
}

impl Gpu {
    fn new(
        open: Arc<driver::OpenDevice>,
        device: ::wgpu::Device,
        queue: ::wgpu::Queue,
        caps: Capabilities,
        options: GpuOptions,
    ) -> crate::Result<Gpu> {
        let mut info = DeviceInfo::of_device(&device);
        info.class = options.class.unwrap_or(info.class);
        if options.timestamps && !device.features().contains(::wgpu::Features::TIMESTAMP_QUERY) {
            tracing::warn!("kernels are not timed, since the device lacks the feature TIMESTAMP_QUERY");
        }
        let error_scopes = error_status::ErrorScopes::default();
        // Tests count on every driver. A browser tells too late whether it has taken a submit.
        let counts = !cfg!(target_arch = "wasm32")
            && (options.poison || completion::Completion::is_needed(device.adapter_info().backend));
        let ((uniforms, completion), status) = error_scopes.watch(&device, Default::default(), Vec::new(), || {
            let uniforms = buffer::for_parameters(&device, batch::UNIFORM_BYTES);
            let completion = counts.then(|| completion::Completion::new(&device, &uniforms).into());
            (uniforms, completion)
        });
        status.known()?;
        let pace = match options.limits.are_tiny() {
            true => pace::Pace::fixed(caps.work_per_submit),
            false => pace::Pace::adaptive(caps.work_per_submit),
        };
        Ok(Gpu {
            info,
            caps,
            counters: GpuCounters::default(),
            #[cfg(feature = "cooperative-matrix")]
            matrix_units: Vec::new(),
            poller: poller::Poller::new(&device, &queue, &open)?,
            pool: Default::default(),
            pipelines: Default::default(),
            #[cfg(not(target_arch = "wasm32"))]
            disk_cache: options.cache_folder.as_ref().and_then(|folder| disk_cache::DiskCache::open(&device, folder)),
            options,
            tuned: Default::default(),
            batch: Default::default(),
            issuers: Default::default(),
            waiting_for_issuers: Default::default(),
            pace: Arc::new(pace.into()),
            #[cfg(not(target_arch = "wasm32"))]
            backlog: Default::default(),
            completion,
            error_scopes,
            uniforms,
            queue,
            device,
            open,
        })
    }

    /// Another runtime on the same device, with caches of its own. A `plain` one keeps to the smallest limits and uses
    /// no optional feature.
    #[cfg(any(feature = "tune", feature = "selftest"))]
    pub(crate) fn sibling(&self, plain: bool) -> crate::Result<Gpu> {
        self.poller.loss.check()?;
        // Else the sibling's submit would carry our uploads, and their abort would go uncounted.
        self.flush();
        let mut options = GpuOptions { adopted: true, ..self.options.clone() };
        #[cfg(not(target_arch = "wasm32"))]
        options.cache_folder.take();
        options.timestamps = false;
        let caps = if plain { self.caps.plain() } else { self.caps.clone() };
        let mut sibling = Gpu::new(self.open.clone(), self.device.clone(), self.queue.clone(), caps, options)?;
        sibling.pace = self.pace.clone();
        sibling.set_tuned(self.all_tuned());
        Ok(sibling)
    }

    #[cfg(any(feature = "reduce", feature = "gemm"))]
    pub(crate) fn tuned(&self, name: &str) -> Option<Vec<u32>> {
        lock(&self.tuned).iter().find(|(known, _)| known == name).map(|(_, record)| record.clone())
    }

    #[cfg(any(feature = "tune", feature = "selftest"))]
    pub(crate) fn all_tuned(&self) -> Vec<(String, Vec<u32>)> {
        lock(&self.tuned).clone()
    }

    pub(crate) fn set_tuned(&self, records: Vec<(String, Vec<u32>)>) {
        *lock(&self.tuned) = records;
    }

    /// Mesa 22.3 silently ends an invocation's loops after 65,535 turns in all.
    pub(crate) fn may_cut_loops(&self) -> bool {
        self.info.class() == DeviceClass::Software
    }

    /// Whether the device is known to be lost or destroyed.
    pub(crate) fn is_lost(&self) -> bool {
        self.poller.loss.check().is_err()
    }

    /// Destroys the device. Whatever waits for it, or uses it later, fails with `Error::DeviceLost`.
    pub(crate) fn destroy(&self) {
        self.poller.loss.report("it was destroyed".into());
        if !self.options.adopted {
            self.device.destroy();
        }
    }
}

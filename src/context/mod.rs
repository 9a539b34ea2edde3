//! The context: it owns a GPU or none, and decides where work runs.

mod agenda;
mod auto;
mod cost;
mod counters;
#[cfg(feature = "wgpu-31")]
mod interop;
mod placement;
mod request;
mod tunings;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) use agenda::{Agenda, Held, Item};
pub use cost::CostModel;
pub(crate) use cost::Work;
pub use counters::Counters;
pub use placement::Workload;
pub use request::ContextRequest;
#[cfg(feature = "tune")]
pub(crate) use tunings::Tunings;

use crate::cpu::Cpu;
use crate::gpu::{DeviceInfo, Gpu};
use crate::names::names;
use crate::task::lock;
use crate::{Error, Result};

/// Where a context runs its work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// A hardware GPU if there is one, and the CPU for whatever is faster or only possible there. Natively the GPU is
    /// opened only when work would gain by it, or a call asks about it. If it fails, data that the host holds goes on
    /// on the CPU.
    ///
    /// The environment variable `TREEFOLD_DEVICE`, set to `gpu` or `cpu`, turns it into one of the others.
    #[default]
    Auto,
    /// A GPU adapter, software ones included. Work never falls back to the CPU.
    Gpu,
    /// The CPU twins. No driver is loaded.
    Cpu,
}

names!(Device, Argument, "device" { Auto = "auto", Gpu = "gpu", Cpu = "cpu" });

/// Where one call runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Cpu,
    Gpu,
}

/// A device with its buffers and pipelines. Clones are cheap and share them, across threads too.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// println!("running on {}", ctx.device_info().name());
/// assert_eq!(ctx.array(&[1u8, 2, 3])?.sum().wait()?, 6);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Clone)]
pub struct Context(
    Arc<Inner>,
    /// The side of all calls, within a job.
    Option<Side>,
);

struct Inner {
    device: Device,
    /// Empty until a GPU has been looked for.
    gpu: OnceLock<Option<Gpu>>,
    options: request::Options,
    has_left_gpu: AtomicBool,
    cpu: Cpu,
    cpu_info: DeviceInfo,
    planner: Mutex<placement::Planner>,
    agenda: Agenda,
    cpu_calls: AtomicU64,
    gpu_calls: AtomicU64,
}

impl Context {
    /// Opens a context. Await the request, or set options on it first.
    #[expect(clippy::new_ret_no_self, reason = "the request is the future of a Context")]
    pub fn new(device: Device) -> ContextRequest {
        ContextRequest::new(device)
    }

    /// The GPU adapters of this machine, in the order that [`ContextRequest::adapter_index`] counts them.
    pub async fn adapters() -> Vec<DeviceInfo> {
        crate::gpu::adapters().await
    }

    /// One adapter for each GPU, though several back ends or drivers may list it, with its position in
    /// [`Context::adapters`]. Software drivers count only where there is no hardware.
    pub async fn distinct_adapters() -> Vec<(usize, DeviceInfo)> {
        crate::gpu::distinct_adapters().await
    }

    /// The device that was asked for, after `TREEFOLD_DEVICE`.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// This context's GPU, which is opened for this if need be, or the CPU if it has none. [`Context::counters`] tells
    /// where calls ran.
    pub fn device_info(&self) -> &DeviceInfo {
        self.opened_gpu().map_or(&self.0.cpu_info, |gpu| &gpu.info)
    }

    /// The speeds by which [`Device::Auto`] decides: given, tuned, or else typical of the device's type.
    pub fn cost_model(&self) -> CostModel {
        let _ = self.opened_gpu();
        lock(&self.0.planner).model
    }

    /// Submits the work issued so far, without waiting for it. Reading a result does this by itself.
    pub fn flush(&self) {
        self.gpu().into_iter().for_each(Gpu::flush);
    }

    /// Does the work that is put off for arrays that are still alive, and waits until the GPU has done all of its own.
    pub fn synchronize(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let context = self.clone();
        async move {
            context.agenda().finish().await?;
            match context.gpu() {
                Ok(gpu) => gpu.reached(gpu.fence()).await,
                Err(_) => Ok(()),
            }
        }
    }

    /// Releases the GPU buffers that the context keeps for reuse.
    pub fn trim(&self) {
        self.gpu().into_iter().for_each(Gpu::trim);
    }

    /// Gives up the GPU now, whoever still holds the context or its arrays. Pending and later work on it fails with
    /// [`Error::DeviceLost`], but for what [`Device::Auto`] can do on the CPU. An adopted device itself stays alive.
    pub fn destroy(&self) {
        self.0.has_left_gpu.store(true, Ordering::Relaxed);
        self.gpu().into_iter().for_each(Gpu::destroy);
    }

    /// Writes the [pipeline cache](ContextRequest::pipeline_cache) now. Dropping the context does so too, but can
    /// only log a failure.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn save_pipeline_cache(&self) -> Result<()> {
        self.gpu().into_iter().try_for_each(Gpu::save_pipelines)
    }

    pub(crate) fn is(&self, other: &Context) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn agenda(&self) -> &Agenda {
        &self.0.agenda
    }

    pub(crate) fn cpu(&self) -> &Cpu {
        &self.0.cpu
    }

    /// The GPU if it is open, as it is whenever [`Context::choose`] has picked it.
    pub(crate) fn gpu(&self) -> Result<&Gpu> {
        self.0.gpu.get().and_then(Option::as_ref).ok_or_else(|| Error::NoAdapter("this context has no GPU".into()))
    }

    /// The GPU of a context that runs nothing elsewhere, which `what` needs.
    pub(crate) fn only_gpu(&self, what: &str) -> Result<&Gpu> {
        match self.device() {
            Device::Gpu => self.gpu(),
            device => Err(Error::Argument(format!("{what} needs a context of device gpu, not {device}"))),
        }
    }

    /// Whether this thread's calls go to a recording.
    pub(crate) fn is_recording(&self) -> bool {
        self.gpu().is_ok_and(Gpu::is_recording)
    }

    pub(crate) fn poisons(&self) -> bool {
        self.0.options.gpu.poison
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("device", &self.device())
            .field("gpu", &self.gpu().ok().map(|gpu| &gpu.info))
            .finish()
    }
}

//! The context: it owns a GPU or none, and decides where work runs.

mod cost;
mod counters;
#[cfg(feature = "wgpu-31")]
mod interop;
mod request;
mod tunings;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

pub use cost::CostModel;
pub(crate) use cost::Work;
pub use counters::Counters;
pub use request::ContextRequest;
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
    /// A hardware GPU if there is one, and the CPU for whatever is faster or only possible there.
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
pub struct Context(Arc<Inner>);

struct Inner {
    device: Device,
    gpu: Option<Gpu>,
    cpu: Cpu,
    cpu_info: DeviceInfo,
    cost: Mutex<CostModel>,
    /// Where the tuner's results are kept.
    #[cfg(not(target_arch = "wasm32"))]
    tunings_folder: Option<std::path::PathBuf>,
    poison: bool,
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

    /// The device that was asked for, after `TREEFOLD_DEVICE`.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// This context's GPU, or the CPU if it has none. [`Context::counters`] tells where calls ran.
    pub fn device_info(&self) -> &DeviceInfo {
        self.0.gpu.as_ref().map_or(&self.0.cpu_info, |gpu| &gpu.info)
    }

    /// The speeds by which [`Device::Auto`] decides: given, tuned, or else typical of the device's class.
    pub fn cost_model(&self) -> CostModel {
        *lock(&self.0.cost)
    }

    /// Submits the work recorded so far, without waiting for it. Reading a result does this by itself.
    pub fn flush(&self) {
        self.0.gpu.iter().for_each(Gpu::flush);
    }

    /// Waits until the GPU has done all the work recorded so far.
    pub fn synchronize(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let context = self.clone();
        async move {
            match &context.0.gpu {
                Some(gpu) => gpu.reached(gpu.fence()).await,
                None => Ok(()),
            }
        }
    }

    /// Releases the GPU buffers that the context keeps for reuse.
    pub fn trim(&self) {
        self.0.gpu.iter().for_each(Gpu::trim);
    }

    /// Gives up the GPU now, whoever still holds the context or its arrays. Pending and later work on it fails with
    /// [`Error::DeviceLost`]. An adopted device itself stays alive.
    pub fn destroy(&self) {
        self.0.gpu.iter().for_each(Gpu::destroy);
    }

    /// Writes the [pipeline cache](ContextRequest::pipeline_cache) now. Dropping the context does so too, but can
    /// only log a failure.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn save_pipeline_cache(&self) -> Result<()> {
        self.0.gpu.iter().try_for_each(Gpu::save_pipelines)
    }

    pub(crate) fn is(&self, other: &Context) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn cpu(&self) -> &Cpu {
        &self.0.cpu
    }

    /// The GPU, which is there whenever [`Context::choose`] has picked it.
    pub(crate) fn gpu(&self) -> Result<&Gpu> {
        self.0.gpu.as_ref().ok_or_else(|| Error::NoAdapter("this context has no GPU".into()))
    }

    pub(crate) fn poisons(&self) -> bool {
        self.0.poison
    }

    /// Decides where a call runs. `gpu_can` says why the GPU cannot do it, if so.
    pub(crate) fn choose(&self, call: &'static str, work: Work, gpu_can: &dyn Fn(&Gpu) -> Result<()>) -> Result<Side> {
        let side = match (&self.0.gpu, self.0.device) {
            (Some(gpu), Device::Gpu) => gpu_can(gpu).map(|()| Side::Gpu)?,
            (Some(gpu), _) if lock(&self.0.cost).favours_gpu(work, self.cpu().threads()) && gpu_can(gpu).is_ok() => {
                Side::Gpu
            }
            _ => Side::Cpu,
        };
        tracing::debug!(call, ?side, bytes = work.bytes, "call");
        let calls = if side == Side::Gpu { &self.0.gpu_calls } else { &self.0.cpu_calls };
        calls.fetch_add(1, Ordering::Relaxed);
        Ok(side)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("device", &self.device()).field("info", self.device_info()).finish()
    }
}

//! The options of a context, and its opening.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;

use super::placement::Planner;
use super::{Context, CostModel, Device, Inner};
use crate::cpu::Cpu;
use crate::gpu::{AdapterChoice, DeviceClass, DeviceInfo, Gpu, GpuOptions, Limits};
use crate::task::{Task, lock};
use crate::{Error, Result};

/// The future of a [`Context`], whose methods set options.
///
/// ```
/// use treefold::{Context, Device, Limits, Wait};
///
/// // What the least capable browser offers.
/// let ctx = Context::new(Device::Auto).limits(Limits::WebGpu).optional_features(false).wait()?;
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct ContextRequest {
    pub(super) options: Options,
    task: Task<Context>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Options {
    pub(super) device: Device,
    pub(super) gpu: GpuOptions,
    #[cfg(feature = "wgpu-31")]
    pub(super) callers_device: Option<super::interop::CallersDevice>,
    threads: Option<usize>,
    cost: Option<CostModel>,
    tunings: Option<String>,
    #[cfg(not(target_arch = "wasm32"))]
    pub(super) tunings_folder: Option<std::path::PathBuf>,
}

impl ContextRequest {
    pub(super) fn new(device: Device) -> ContextRequest {
        ContextRequest { options: Options { device, ..Options::default() }, task: Task::new() }
    }

    /// Takes the first adapter whose name contains `part`, in any letter case, as `WGPU_ADAPTER_NAME` does.
    pub fn adapter_name(mut self, part: impl Into<String>) -> Self {
        self.options.gpu.adapter = AdapterChoice::Name(part.into());
        self
    }

    /// Takes the adapter at this position of [`Context::adapters`].
    pub fn adapter_index(mut self, index: usize) -> Self {
        self.options.gpu.adapter = AdapterChoice::Index(index);
        self
    }

    /// For one of several workers on a machine: they take its graphics cards in turn by their `number`, or its
    /// integrated GPUs if it has no card. An adapter that is chosen by name or index comes first.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn worker(mut self, number: usize) -> Self {
        self.options.gpu.worker = Some(number);
        self
    }

    /// Keeps to lower limits than the adapter's.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.options.gpu.limits = limits;
        self
    }

    /// Whether kernels may use subgroups, `f16`, `f64` and 64-bit integers where the adapter has them. On by default.
    pub fn optional_features(mut self, allowed: bool) -> Self {
        self.options.gpu.optional_features = allowed;
        self
    }

    /// Uses the tunings of this class of device instead of the adapter's own.
    pub fn device_class(mut self, class: DeviceClass) -> Self {
        self.options.gpu.class = Some(class);
        self
    }

    /// Keeps compiled pipelines in this folder between runs. Only Vulkan can; a damaged or foreign file is ignored.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn pipeline_cache(mut self, folder: impl Into<std::path::PathBuf>) -> Self {
        self.options.gpu.cache_folder = Some(folder.into());
        self
    }

    /// Reads and writes the [tuner's](Context::tune) files in this folder. By default it is `TREEFOLD_TUNINGS`, or else
    /// `treefold` in the user's cache folder.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn tunings_folder(mut self, folder: impl Into<std::path::PathBuf>) -> Self {
        self.options.tunings_folder = Some(folder.into());
        self
    }

    /// Uses this text from [`TuneReport::tunings`](crate::TuneReport::tunings) instead of a file; an empty one means
    /// the built-in tunings. Text that is damaged, or meant for another device, is ignored with a warning.
    pub fn tunings(mut self, text: impl Into<String>) -> Self {
        self.options.tunings = Some(text.into());
        self
    }

    /// Times every dispatch on the GPU's clock, where it has one. Each time is a `tracing` event, and their total is
    /// [`Counters::kernel_time`](crate::Counters::kernel_time).
    pub fn timestamps(mut self, enabled: bool) -> Self {
        self.options.gpu.timestamps = enabled;
        self
    }

    /// Computes on this many CPU threads of the context's own. By default it uses the calling thread's rayon pool;
    /// a long call from outside any pool is put off, and runs in one of treefold's that is as large as the global one.
    pub fn threads(mut self, count: usize) -> Self {
        self.options.threads = Some(count);
        self
    }

    /// Makes [`Device::Auto`] decide by this model. It then accepts a software adapter too.
    pub fn cost_model(mut self, model: CostModel) -> Self {
        self.options.cost = Some(model);
        self
    }

    /// Whether all shaders get bounds checks and loop bounds, even those known not to need them. On by default in debug
    /// builds.
    #[cfg(any(test, feature = "__testing"))]
    #[doc(hidden)]
    pub fn shader_checks(mut self, enabled: bool) -> Self {
        self.options.gpu.shader_checks = enabled;
        self
    }

    /// Fills all new memory with set bits, NaN for floats, so that a test notices what a kernel fails to write.
    /// Natively it also has the GPU count its finished submits on every back end.
    pub fn poison(mut self, enabled: bool) -> Self {
        self.options.gpu.poison = enabled;
        self
    }
}

impl Future for ContextRequest {
    type Output = Result<Context>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let ContextRequest { options, task } = self.get_mut();
        task.poll(cx, || options.clone().open())
    }
}

impl Options {
    async fn open(mut self) -> Result<Context> {
        #[cfg(feature = "wgpu-31")]
        if let Some(device) = self.callers_device.take() {
            return self.adopt(device);
        }
        if self.device == Device::Auto
            && let Some(name) = std::env::var("TREEFOLD_DEVICE").ok().filter(|name| !name.is_empty())
        {
            let unknown = || Error::Argument(format!("TREEFOLD_DEVICE is `{name}`, not one of auto, gpu, cpu"));
            self.device = name.parse().map_err(|_| unknown())?;
        }
        self.gpu.allow_software = self.device == Device::Gpu || self.cost.is_some();
        let required = self.device == Device::Gpu || !matches!(self.gpu.adapter, AdapterChoice::Best);
        if required && self.device != Device::Cpu {
            let gpu = Gpu::open(self.gpu.clone()).await?;
            return self.with_gpu(gpu);
        }
        let context = self.without_gpu()?;
        // A browser could not wait for it later.
        if context.0.device == Device::Cpu || cfg!(target_arch = "wasm32") {
            let found = context.look_for_gpu().await;
            context.0.gpu.get_or_init(|| found);
        }
        #[cfg(not(target_arch = "wasm32"))]
        if let Options { device: Device::Auto, cost: None, tunings, .. } = &context.0.options
            && let Some(model) = context.likely_costs(tunings.as_deref())
        {
            lock(&context.0.planner).model = model;
        }
        Ok(context)
    }

    pub(super) fn with_gpu(self, gpu: Gpu) -> Result<Context> {
        let context = self.without_gpu()?;
        context.0.gpu.get_or_init(|| Some(context.fitted_to(gpu)));
        Ok(context)
    }

    fn without_gpu(self) -> Result<Context> {
        let inner = Inner {
            device: self.device,
            gpu: Default::default(),
            has_left_gpu: Default::default(),
            cpu: Cpu::new(self.threads)?,
            cpu_info: DeviceInfo::cpu(),
            planner: Planner::new(self.cost.unwrap_or_default().checked()?).into(),
            agenda: Default::default(),
            cpu_calls: Default::default(),
            gpu_calls: Default::default(),
            options: self,
        };
        Ok(Context(Arc::new(inner), None))
    }
}

impl Context {
    /// The GPU, which is looked for now if that has not been done.
    pub(crate) fn opened_gpu(&self) -> Result<&Gpu> {
        #[cfg(not(target_arch = "wasm32"))]
        self.0.gpu.get_or_init(|| crate::Wait::wait(self.look_for_gpu()));
        self.gpu()
    }

    async fn look_for_gpu(&self) -> Option<Gpu> {
        if self.0.device == Device::Cpu || self.0.has_left_gpu.load(Ordering::Relaxed) {
            return None;
        }
        let gpu = Gpu::open(self.0.options.gpu.clone()).await;
        Some(self.fitted_to(gpu.inspect_err(|error| tracing::info!(%error, "using the CPU")).ok()?))
    }

    /// Takes up the tunings of a GPU that has just been opened, and its figures unless a model was given.
    fn fitted_to(&self, gpu: Gpu) -> Gpu {
        let Options { cost, tunings, .. } = &self.0.options;
        let typical = CostModel::of_device(gpu.info.class(), gpu.info.is_integrated());
        let tunings = self.stored_tunings(tunings.as_deref(), &gpu.info, typical);
        lock(&self.0.planner).model = cost.unwrap_or(tunings.cost);
        gpu.set_tuned(tunings.records);
        gpu
    }

    /// A context that runs every call on this one's GPU, or on the CPU if it has none. See [`Gpu::sibling`].
    #[cfg(any(feature = "tune", feature = "selftest"))]
    pub(crate) fn sibling(&self, plain: bool) -> Result<Context> {
        let Ok(gpu) = self.opened_gpu() else { return Ok(self.clone()) };
        let options = Options { device: Device::Gpu, tunings: Some(String::new()), ..Options::default() };
        options.with_gpu(gpu.sibling(plain)?)
    }
}

//! Choosing an adapter and opening a device on it.

use super::{Capabilities, DeviceClass, DeviceInfo, Gpu};
use crate::names::names;
use crate::{Error, Result};

/// The limits that a context keeps to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limits {
    /// All that the adapter offers.
    #[default]
    Adapter,
    /// WebGPU's defaults, which every browser grants: 128 MiB a binding and 256 MiB a buffer.
    WebGpu,
    /// 64 KiB a binding, 16 MiB a buffer and 64 workgroups a dimension: small data takes the paths meant for large data.
    Tiny,
}

names!(Limits, Argument, "set of limits" { Adapter = "adapter", WebGpu = "webgpu", Tiny = "tiny" });

pub(super) const TINY_BINDING: u64 = 64 << 10;
pub(super) const TINY_WORKGROUPS: u32 = 64;

impl Limits {
    fn within(self, adapter: wgpu::Limits) -> wgpu::Limits {
        let portable = wgpu::Limits::defaults().or_worse_values_from(&adapter);
        match self {
            Limits::Adapter => adapter,
            Limits::WebGpu => portable,
            Limits::Tiny => wgpu::Limits {
                max_storage_buffer_binding_size: TINY_BINDING,
                max_buffer_size: 16 << 20,
                max_compute_workgroups_per_dimension: TINY_WORKGROUPS,
                ..portable
            },
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) enum AdapterChoice {
    #[default]
    Best,
    /// A position in [`adapters`].
    Index(usize),
    /// Part of the adapter's name, in any letter case.
    Name(String),
}

#[derive(Debug, Clone)]
pub(crate) struct GpuOptions {
    pub(crate) adapter: AdapterChoice,
    pub(crate) allow_software: bool,
    pub(crate) limits: Limits,
    pub(crate) optional_features: bool,
    pub(crate) class: Option<DeviceClass>,
    pub(crate) timestamps: bool,
    pub(crate) shader_checks: bool,
    pub(crate) poison: bool,
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) cache_folder: Option<std::path::PathBuf>,
    /// The device is the caller's.
    pub(super) adopted: bool,
}

impl Default for GpuOptions {
    fn default() -> Self {
        GpuOptions {
            adapter: AdapterChoice::Best,
            allow_software: true,
            limits: Limits::Adapter,
            optional_features: true,
            class: None,
            timestamps: false,
            shader_checks: cfg!(debug_assertions),
            poison: false,
            #[cfg(not(target_arch = "wasm32"))]
            cache_folder: None,
            adopted: false,
        }
    }
}

/// The adapters that can run compute shaders, best first within each back end.
pub(crate) async fn adapters() -> Vec<DeviceInfo> {
    all_adapters().await.iter().map(|adapter| DeviceInfo::of_adapter(&adapter.get_info())).collect()
}

/// OpenGL comes last and apart, because loading it is slow and it is rarely needed.
const BACKEND_TIERS: [wgpu::Backends; 2] = [wgpu::Backends::PRIMARY, wgpu::Backends::SECONDARY];

async fn all_adapters() -> Vec<wgpu::Adapter> {
    let mut adapters = Vec::new();
    for tier in BACKEND_TIERS {
        adapters.extend(adapters_of(tier).await);
    }
    adapters
}

async fn adapters_of(tier: wgpu::Backends) -> Vec<wgpu::Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    descriptor.backends &= tier & wgpu::Instance::enabled_backend_features();
    let backends = descriptor.backends;
    if backends.is_empty() {
        return Vec::new();
    }
    #[cfg(target_arch = "wasm32")]
    let mut adapters: Vec<_> = {
        // This future is not `Send`, but it answers at once where there is no `navigator.gpu`, which `new` may panic on.
        if futures_util::FutureExt::now_or_never(wgpu::util::is_browser_webgpu_supported()) == Some(false) {
            return Vec::new();
        }
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        wgpu::Instance::new(descriptor).request_adapter(&options).await.into_iter().collect()
    };
    #[cfg(not(target_arch = "wasm32"))]
    let mut adapters = wgpu::Instance::new(descriptor).enumerate_adapters(backends).await;
    adapters
        .retain(|adapter| adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS));
    #[cfg(not(target_arch = "wasm32"))]
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::IntegratedGpu
            if wgpu::PowerPreference::from_env() == Some(wgpu::PowerPreference::LowPower) =>
        {
            0
        }
        wgpu::DeviceType::DiscreteGpu => 1,
        wgpu::DeviceType::IntegratedGpu => 2,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 3,
        wgpu::DeviceType::Cpu => 4,
    });
    adapters
}

async fn choose(options: &GpuOptions) -> Result<wgpu::Adapter> {
    let choice = match (&options.adapter, std::env::var("WGPU_ADAPTER_NAME")) {
        (AdapterChoice::Best, Ok(name)) => AdapterChoice::Name(name),
        (choice, _) => choice.clone(),
    };
    let (adapters, position, wanted) = match choice {
        AdapterChoice::Best => return best(options.allow_software).await,
        AdapterChoice::Index(index) => (all_adapters().await, Some(index), format!("has the index {index}")),
        AdapterChoice::Name(name) => {
            let adapters = all_adapters().await;
            let part = name.to_ascii_lowercase();
            let position =
                adapters.iter().position(|adapter| adapter.get_info().name.to_ascii_lowercase().contains(&part));
            (adapters, position, format!("is named `{name}`"))
        }
    };
    position.and_then(|position| adapters.get(position)).cloned().ok_or_else(|| {
        let names: Vec<_> = adapters.iter().map(|adapter| adapter.get_info().name).collect();
        Error::NoAdapter(format!("none {wanted} among the {} found ({})", names.len(), names.join("; ")))
    })
}

async fn best(allow_software: bool) -> Result<wgpu::Adapter> {
    for tier in BACKEND_TIERS {
        let adapters = adapters_of(tier).await;
        if let Some(adapter) = adapters.into_iter().next() {
            if allow_software || !DeviceInfo::of_adapter(&adapter.get_info()).is_software() {
                return Ok(adapter);
            }
            return Err(Error::NoAdapter(format!("{} is a software driver", adapter.get_info().name)));
        }
    }
    Err(Error::NoAdapter("no Vulkan, Metal, DX12, OpenGL or WebGPU driver offers compute shaders".into()))
}

fn wanted_features(options: &GpuOptions) -> wgpu::Features {
    use wgpu::Features;
    let mut features = Features::empty();
    let arithmetic = Features::SUBGROUP | Features::SHADER_F16 | Features::SHADER_F64 | Features::SHADER_INT64;
    features.set(arithmetic, options.optional_features);
    features.set(Features::TIMESTAMP_QUERY, options.timestamps);
    #[cfg(not(target_arch = "wasm32"))]
    features.set(Features::PIPELINE_CACHE, options.cache_folder.is_some());
    features
}

impl Gpu {
    pub(crate) async fn open(options: GpuOptions) -> Result<Gpu> {
        let adapter = choose(&options).await?;
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("treefold"),
            required_features: adapter.features() & wanted_features(&options),
            required_limits: options.limits.within(adapter.limits()),
            ..Default::default()
        };
        #[cfg(feature = "cooperative-matrix")]
        let (descriptor, matrix_units) = super::matrix_units::request(&adapter, descriptor);
        let (device, queue) = adapter
            .request_device(&descriptor)
            .await
            .map_err(|error| Error::NoAdapter(format!("{} did not open: {error}", adapter.get_info().name)))?;
        let caps = Capabilities::of_device(&device, options.limits == Limits::Tiny);
        let gpu = Gpu::new(device, queue, caps, options)?;
        #[cfg(feature = "cooperative-matrix")]
        let gpu = gpu.with_matrix_units(matrix_units);
        let loss = gpu.poller.loss.clone();
        gpu.device.set_device_lost_callback(move |reason, message| match reason {
            wgpu::DeviceLostReason::Destroyed => loss.report("it was destroyed".into()),
            wgpu::DeviceLostReason::Unknown => loss.report(message),
        });
        // Every call of ours runs in an error scope; wgpu's default for the rest is to panic.
        gpu.device.on_uncaptured_error(std::sync::Arc::new(|error| tracing::error!(%error, "uncaptured GPU error")));
        Ok(gpu)
    }
}

//! Choosing an adapter and opening a device on it.

use super::driver::{self, OpenDevice};
use super::{Capabilities, DeviceClass, DeviceInfo, Gpu, distinct};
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
    #[cfg(any(test, feature = "__testing"))]
    #[doc(hidden)]
    Tiny,
}

#[cfg(not(any(test, feature = "__testing")))]
names!(Limits, Argument, "set of limits" { Adapter = "adapter", WebGpu = "webgpu" });
#[cfg(any(test, feature = "__testing"))]
names!(Limits, Argument, "set of limits" { Adapter = "adapter", WebGpu = "webgpu", Tiny = "tiny" });

#[cfg(any(feature = "tune", feature = "selftest", feature = "__testing"))]
pub(super) const TINY_BINDING: u64 = 64 << 10;
#[cfg(any(feature = "tune", feature = "selftest", feature = "__testing"))]
pub(super) const TINY_WORKGROUPS: u32 = 64;

impl Limits {
    /// Whether submits are to be small too, and of a fixed size.
    pub(super) fn are_tiny(self) -> bool {
        !matches!(self, Limits::Adapter | Limits::WebGpu)
    }

    pub(super) fn within(self, adapter: wgpu::Limits) -> wgpu::Limits {
        let portable = wgpu::Limits::defaults().or_worse_values_from(&adapter);
        match self {
            Limits::Adapter => adapter,
            Limits::WebGpu => portable,
            #[cfg(any(test, feature = "__testing"))]
            Limits::Tiny => wgpu::Limits {
                max_storage_buffer_binding_size: TINY_BINDING,
                max_buffer_size: 16 << 20,
                max_compute_workgroups_per_dimension: TINY_WORKGROUPS,
                ..portable
            }
            .or_worse_values_from(&adapter),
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
    /// Which of several best adapters.
    pub(crate) worker: Option<usize>,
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
            worker: None,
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

/// The adapters that can run compute shaders, best first within each tier of back ends.
pub(crate) async fn adapters() -> Vec<DeviceInfo> {
    driver::exclusively(async { all_adapters().await.iter().map(describe).collect() }).await
}

/// One adapter for each GPU, with its position in [`adapters`].
pub(crate) async fn distinct_adapters() -> Vec<(usize, DeviceInfo)> {
    let infos = driver::exclusively(async { infos(&all_adapters().await) }).await;
    distinct::positions(&infos).into_iter().map(|at| (at, DeviceInfo::of_adapter(&infos[at]))).collect()
}

fn infos(adapters: &[wgpu::Adapter]) -> Vec<wgpu::AdapterInfo> {
    adapters.iter().map(wgpu::Adapter::get_info).collect()
}

fn describe(adapter: &wgpu::Adapter) -> DeviceInfo {
    DeviceInfo::of_adapter(&adapter.get_info())
}

async fn all_adapters() -> Vec<wgpu::Adapter> {
    let mut adapters = ranked(driver::primary_adapters().await);
    adapters.extend(ranked(driver::fallback_adapters()));
    adapters
}

/// Those that can run compute shaders, best first.
fn ranked(mut adapters: Vec<wgpu::Adapter>) -> Vec<wgpu::Adapter> {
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
        AdapterChoice::Best => {
            let (primary, fallback) =
                (ranked(driver::primary_adapters().await), || ranked(driver::fallback_adapters()));
            let best = best(primary.clone(), fallback, driver::may_have_gpu(), options.allow_software, describe)?;
            let worker = options.worker.filter(|_| cfg!(not(target_arch = "wasm32")));
            let own =
                worker.and_then(|worker| distinct::position_for_worker(&infos(&primary), &best.get_info(), worker));
            return Ok(own.map_or(best, |position| primary[position].clone()));
        }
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

/// The first hardware adapter, or else the first software one.
///
/// Loading the `fallback`, OpenGL, is slow. It is left alone if it can only offer a second software driver.
fn best<A>(
    mut adapters: Vec<A>,
    fallback: impl FnOnce() -> Vec<A>,
    may_have_gpu: bool,
    allow_software: bool,
    describe: impl Fn(&A) -> DeviceInfo,
) -> Result<A> {
    let hardware = |adapters: &[A]| adapters.iter().position(|adapter| !describe(adapter).is_software());
    if (allow_software && adapters.is_empty()) || (may_have_gpu && hardware(&adapters).is_none()) {
        adapters.extend(fallback());
    }
    match (hardware(&adapters), adapters.first()) {
        (Some(position), _) => Ok(adapters.swap_remove(position)),
        (None, Some(_)) if allow_software => Ok(adapters.swap_remove(0)),
        (None, Some(first)) => Err(Error::NoAdapter(format!("{} is a software driver", describe(first).name()))),
        (None, None) => {
            Err(Error::NoAdapter("no Vulkan, Metal, DX12, OpenGL or WebGPU driver offers compute shaders".into()))
        }
    }
}

pub(super) fn wanted_features(options: &GpuOptions) -> wgpu::Features {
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
    /// Natively this is done at its first poll, so a caller may block on it anywhere.
    pub(crate) async fn open(options: GpuOptions) -> Result<Gpu> {
        let Opened {
            device,
            queue,
            #[cfg(feature = "cooperative-matrix")]
            matrix_units,
        } = driver::exclusively(open_device(&options)).await?;
        let open = OpenDevice::new(&device, &queue);
        let caps = Capabilities::of_device(&device, &options);
        let gpu = Gpu::new(open, device, queue, caps, options)?;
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

struct Opened {
    device: wgpu::Device,
    queue: wgpu::Queue,
    #[cfg(feature = "cooperative-matrix")]
    matrix_units: Vec<super::MatrixUnit>,
}

async fn open_device(options: &GpuOptions) -> Result<Opened> {
    let adapter = driver::with_memory_budget(choose(options).await?);
    let wanted = wanted_features(options);
    #[cfg(not(target_arch = "wasm32"))]
    let wanted = wanted | super::shared_memory::feature(options, &adapter.get_info());
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("treefold"),
        required_features: adapter.features() & wanted,
        required_limits: options.limits.within(adapter.limits()),
        ..Default::default()
    };
    #[cfg(feature = "cooperative-matrix")]
    let (descriptor, matrix_units) = super::matrix_units::request(&adapter, descriptor);
    let (device, queue) = adapter
        .request_device(&descriptor)
        .await
        .map_err(|error| Error::NoAdapter(format!("{} did not open: {error}", adapter.get_info().name)))?;
    Ok(Opened {
        device,
        queue,
        #[cfg(feature = "cooperative-matrix")]
        matrix_units,
    })
}

#[cfg(test)]
mod tests {
    use wgpu::Backend::{Gl, Vulkan};
    use wgpu::DeviceType::{Cpu, IntegratedGpu, Other};

    use super::*;

    /// The back end of the adapter that is chosen, and whether OpenGL was loaded.
    fn choice(
        vulkan: &[wgpu::DeviceType],
        opengl: &[wgpu::DeviceType],
        may_have_gpu: bool,
        allow_software: bool,
    ) -> (Option<wgpu::Backend>, bool) {
        let list = |types: &[_], backend| types.iter().map(|&kind| wgpu::AdapterInfo::new(kind, backend)).collect();
        let mut loaded = false;
        let fallback = || {
            loaded = true;
            list(opengl, Gl)
        };
        let chosen = best(list(vulkan, Vulkan), fallback, may_have_gpu, allow_software, DeviceInfo::of_adapter);
        (chosen.ok().map(|info| info.backend), loaded)
    }

    #[test]
    fn hardware_opengl_comes_before_a_software_driver() {
        for allow_software in [false, true] {
            assert_eq!(choice(&[Cpu], &[Other], true, allow_software), (Some(Gl), true));
            assert_eq!(choice(&[], &[IntegratedGpu], true, allow_software), (Some(Gl), true));
        }
        assert_eq!(choice(&[Cpu], &[Cpu], true, true), (Some(Vulkan), true));
        assert_eq!(choice(&[Cpu], &[Cpu], true, false), (None, true));
    }

    #[test]
    fn opengl_is_loaded_only_where_it_can_do_better() {
        assert_eq!(choice(&[IntegratedGpu, Cpu], &[Other], true, false), (Some(Vulkan), false));
        assert_eq!(choice(&[Cpu], &[Cpu], false, false), (None, false));
        assert_eq!(choice(&[Cpu], &[Cpu], false, true), (Some(Vulkan), false));
        assert_eq!(choice(&[], &[Cpu], false, true), (Some(Gl), true));
        assert_eq!(choice(&[], &[Cpu], false, false), (None, false));
    }
}

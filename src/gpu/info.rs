//! What a device is and what it can do, as plain data.

use super::adapter::{GpuOptions, wanted_features};
use crate::names::names;

/// The family of a device, which selects its tunings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceClass {
    /// An NVIDIA GPU.
    Nvidia,
    /// An AMD GPU.
    Amd,
    /// An Intel GPU.
    Intel,
    /// An Apple GPU.
    Apple,
    /// An Adreno, Mali, PowerVR or VideoCore GPU.
    Mobile,
    /// Any other GPU, or one whose maker the browser does not tell.
    Other,
    /// A driver that runs shaders on the CPU, such as lavapipe, SwiftShader or WARP.
    Software,
    /// No GPU: the CPU twins.
    Cpu,
}

names!(DeviceClass, Argument, "device class" {
    Nvidia = "nvidia",
    Amd = "amd",
    Intel = "intel",
    Apple = "apple",
    Mobile = "mobile",
    Other = "other",
    Software = "software",
    Cpu = "cpu",
});

impl DeviceClass {
    fn of_adapter(info: &wgpu::AdapterInfo) -> DeviceClass {
        // Browsers, Metal and OpenGL give a name where the others give a PCI vendor.
        const MAKERS: [(DeviceClass, &[u32], &[&str]); 6] = [
            (DeviceClass::Software, &[], &["llvmpipe", "swiftshader", "basic render"]),
            (DeviceClass::Nvidia, &[0x10de], &["nvidia"]),
            (DeviceClass::Amd, &[0x1002], &["amd", "radeon"]),
            (DeviceClass::Intel, &[0x8086], &["intel"]),
            (DeviceClass::Apple, &[0x106b], &["apple"]),
            (
                DeviceClass::Mobile,
                &[0x5143, 0x13b5, 0x1010, 0x14e4],
                &["adreno", "qualcomm", "mali", "bifrost", "valhall", "powervr", "img-tec"],
            ),
        ];
        if info.device_type == wgpu::DeviceType::Cpu {
            return DeviceClass::Software;
        }
        let name = info.name.to_ascii_lowercase();
        let maker = MAKERS
            .iter()
            .find(|(_, vendors, words)| vendors.contains(&info.vendor) || words.iter().any(|word| name.contains(word)));
        maker.map_or(DeviceClass::Other, |maker| maker.0)
    }
}

/// Whether a GPU shares the host's memory, for an adapter that does not tell its type.
///
/// Only the signs of a graphics card say no: taking a card for an integrated GPU just leaves more work on the CPU.
fn seems_integrated(class: DeviceClass, name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
    match class {
        DeviceClass::Nvidia => has_any(&["tegra"]),
        DeviceClass::Amd => !has_any(&["radeon rx", "radeon pro", "instinct"]),
        // A browser names the architecture.
        DeviceClass::Intel => !has_any(&["hpg", "12hp"]),
        _ => true,
    }
}

/// A description of a GPU adapter, or of the CPU.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeviceInfo {
    name: String,
    backend: &'static str,
    driver: String,
    software: bool,
    integrated: bool,
    pub(crate) class: DeviceClass,
}

impl DeviceInfo {
    pub(super) fn of_adapter(info: &wgpu::AdapterInfo) -> DeviceInfo {
        let class = DeviceClass::of_adapter(info);
        DeviceInfo {
            name: if info.name.is_empty() { "WebGPU adapter".into() } else { info.name.clone() },
            backend: info.backend.to_str(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
            software: class == DeviceClass::Software,
            integrated: match info.device_type {
                _ if class == DeviceClass::Software => false,
                wgpu::DeviceType::IntegratedGpu => true,
                wgpu::DeviceType::DiscreteGpu => false,
                _ => seems_integrated(class, &info.name),
            },
            class,
        }
    }

    pub(super) fn of_device(device: &wgpu::Device) -> DeviceInfo {
        // Browsers withhold the description that wgpu takes for the name, and tell the maker and the architecture.
        #[cfg(all(target_arch = "wasm32", feature = "webgpu"))]
        if let Some(told) = device.as_webgpu().map(|device| device.adapter_info()) {
            let name = format!("{} {} {}", told.vendor(), told.architecture(), told.description()).trim().into();
            return DeviceInfo::of_adapter(&wgpu::AdapterInfo { name, ..device.adapter_info() });
        }
        DeviceInfo::of_adapter(&device.adapter_info())
    }

    /// The description of this machine's CPU.
    pub fn cpu() -> DeviceInfo {
        let name = format!("CPU ({})", std::env::consts::ARCH);
        DeviceInfo {
            name,
            backend: "cpu",
            driver: String::new(),
            software: false,
            integrated: false,
            class: DeviceClass::Cpu,
        }
    }

    /// `"gpu"` for any adapter, software ones included, and `"cpu"` for the CPU twins.
    pub fn kind(&self) -> &'static str {
        if self.backend == "cpu" { "cpu" } else { "gpu" }
    }

    /// The name that the driver gives.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `"vulkan"`, `"metal"`, `"dx12"`, `"gl"`, `"webgpu"` or `"cpu"`.
    pub fn backend(&self) -> &'static str {
        self.backend
    }

    /// The driver's name and version, where it tells them.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// The family whose tunings apply.
    pub fn class(&self) -> DeviceClass {
        self.class
    }

    /// Whether this is an adapter that runs shaders on the CPU.
    pub fn is_software(&self) -> bool {
        self.software
    }

    /// Whether this is a GPU that shares the host's memory, by the type that its driver gives. Browsers and OpenGL
    /// withhold the type, so there it is a guess from the name. False for software adapters and the CPU.
    pub fn is_integrated(&self) -> bool {
        self.integrated
    }
}

/// The limits and optional features that kernels plan with.
#[derive(Debug, Clone)]
pub(crate) struct Capabilities {
    /// Bytes in one storage binding, a multiple of `alignment`.
    pub(crate) max_binding: u64,
    /// Bytes in one buffer, a multiple of 16.
    pub(crate) max_buffer: u64,
    /// Storage bindings start at multiples of this, which is at least 256.
    pub(crate) alignment: u64,
    pub(crate) storage_buffers: u32,
    #[cfg_attr(not(any(feature = "reduce", feature = "gemm")), expect(dead_code))]
    pub(crate) workgroup_bytes: u32,
    pub(crate) workgroup_size: u32,
    /// Workgroups along one dimension of a dispatch.
    pub(crate) workgroups: u32,
    /// The operations in a piece of work that cannot be cut further without changing its result: a fraction of a second
    /// on the slowest device of its kind. Unlike `Gpu::work_budget` it never changes.
    pub(crate) work_per_submit: u64,
    #[cfg_attr(not(feature = "reduce"), expect(dead_code))]
    pub(crate) subgroups: bool,
    #[cfg_attr(not(feature = "gemm"), expect(dead_code))]
    pub(crate) f16: bool,
    pub(crate) int64: bool,
    /// `f64` arithmetic, together with the 64-bit integers that carry its bits.
    pub(crate) f64: bool,
    pub(super) uniform_alignment: usize,
    /// Whether kernels are to read an upload where the host has written it.
    #[cfg(not(target_arch = "wasm32"))]
    pub(super) shares_memory: bool,
}

impl Capabilities {
    pub(super) fn of_device(device: &wgpu::Device, options: &GpuOptions) -> Capabilities {
        // The caller's device may have more than the options allow.
        let (limits, features) = (options.limits.within(device.limits()), device.features() & wanted_features(options));
        let alignment = u64::from(limits.min_storage_buffer_offset_alignment).max(256);
        // Byte offsets within a binding then fit an i32.
        let max_binding = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(i32::MAX as u64);
        let info = DeviceInfo::of_device(device);
        Capabilities {
            max_binding: max_binding / alignment * alignment,
            max_buffer: limits.max_buffer_size / 16 * 16,
            alignment,
            storage_buffers: limits.max_storage_buffers_per_shader_stage,
            workgroup_bytes: limits.max_compute_workgroup_storage_size,
            workgroup_size: limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x),
            workgroups: limits.max_compute_workgroups_per_dimension.min(65_535),
            work_per_submit: match info.class {
                _ if options.limits.are_tiny() => 1 << 22,
                DeviceClass::Mobile => 1 << 31,
                DeviceClass::Software => 1 << 32,
                _ if info.integrated => 1 << 33,
                _ => 1 << 35,
            },
            subgroups: features.contains(wgpu::Features::SUBGROUP),
            f16: features.contains(wgpu::Features::SHADER_F16),
            int64: features.contains(wgpu::Features::SHADER_INT64),
            f64: features.contains(wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64),
            uniform_alignment: limits.min_uniform_buffer_offset_alignment as usize,
            #[cfg(not(target_arch = "wasm32"))]
            shares_memory: device.features().intersects(super::shared_memory::feature(options, &device.adapter_info())),
        }
    }

    /// At least `count` workgroups, folded into two dimensions.
    #[cfg(any(feature = "reduce", feature = "gemm"))]
    pub(crate) fn grid(&self, count: usize) -> [u32; 3] {
        let height = count.div_ceil(self.workgroups as usize);
        [count.div_ceil(height) as u32, height as u32, 1]
    }

    /// Whether the [grid](Capabilities::grid) of so many workgroups is within the limits.
    #[cfg(feature = "reduce")]
    pub(crate) fn fits_grid(&self, count: usize) -> bool {
        count as u64 <= u64::from(self.workgroups).pow(2)
    }

    #[cfg(any(feature = "tune", feature = "selftest"))]
    pub(super) fn plain(&self) -> Capabilities {
        Capabilities {
            max_binding: self.max_binding.min(super::adapter::TINY_BINDING),
            workgroups: self.workgroups.min(super::adapter::TINY_WORKGROUPS),
            subgroups: false,
            f16: false,
            int64: false,
            f64: false,
            #[cfg(not(target_arch = "wasm32"))]
            shares_memory: false,
            ..self.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use wgpu::DeviceType::{Cpu, DiscreteGpu, IntegratedGpu, Other};

    use super::*;

    #[test]
    fn the_type_tells_an_integrated_gpu_and_the_name_only_where_that_is_withheld() {
        for (device_type, name, integrated) in [
            (IntegratedGpu, "AMD Radeon RX Vega 10 Graphics", true),
            (IntegratedGpu, "NVIDIA GB10", true),
            (DiscreteGpu, "Intel(R) Arc(tm) A770 Graphics", false),
            (Cpu, "llvmpipe", false),
            (Other, "google swiftshader", false),
            (Other, "nvidia lovelace", false),
            (Other, "intel gen-12hp", false),
            (Other, "AMD Radeon RX 6800 (radeonsi)", false),
            (Other, "intel gen-12lp", true),
            (Other, "apple metal-3", true),
            (Other, "", true),
        ] {
            let info =
                wgpu::AdapterInfo { name: name.into(), ..wgpu::AdapterInfo::new(device_type, wgpu::Backend::Vulkan) };
            assert_eq!(DeviceInfo::of_adapter(&info).is_integrated(), integrated, "{name}");
        }
        assert!(!DeviceInfo::cpu().is_integrated());
    }
}

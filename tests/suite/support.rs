//! Contexts and data for the tests.

use std::sync::LazyLock;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use treefold::{Context, ContextRequest, Device, DeviceClass, Element, Limits, Wait, wgpu};

/// A request for a context whose new memory is poisoned. With `TREEFOLD_TEST_AS_SHIPPED` set, its shaders lack the
/// checks that release builds leave out.
pub fn request(device: Device) -> ContextRequest {
    Context::new(device).poison(true).shader_checks(std::env::var_os("TREEFOLD_TEST_AS_SHIPPED").is_none())
}

macro_rules! shared_contexts {
    ($($(#[$doc:meta])* $name:ident = $request:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name() -> &'static Context {
            static CONTEXT: LazyLock<Context> = LazyLock::new(|| $request.wait().expect("the tests need a GPU adapter"));
            &CONTEXT
        }
    )*};
}

shared_contexts! {
    /// The CPU twins.
    cpu = request(Device::Cpu);
    /// The adapter with all its features and its own tunings, at WebGPU's default limits.
    gpu = request(Device::Gpu).limits(Limits::WebGpu);
    /// No optional features, and limits so small that little data needs many windows.
    tiny_gpu = request(Device::Gpu).limits(Limits::Tiny).optional_features(false);
    /// The tunings meant for a discrete GPU, whatever the adapter.
    discrete_gpu = request(Device::Gpu).device_class(DeviceClass::Nvidia);
}

/// Every path: run a family's edge cases on these.
pub fn all_contexts() -> [&'static Context; 4] {
    [cpu(), gpu(), tiny_gpu(), discrete_gpu()]
}

/// The CPU and one GPU path, for sweeps over types, where each case costs a compile.
pub fn both_sides() -> [&'static Context; 2] {
    [cpu(), tiny_gpu()]
}

pub fn rng(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

/// Uniformly random bit patterns: for floats, all exponents, subnormals, infinities and NaNs.
pub fn random_bits<T: Element + bytemuck::Pod>(rng: &mut StdRng, len: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); len];
    rng.fill(bytemuck::cast_slice_mut::<T, u8>(&mut values));
    values
}

/// Calls the generic function `$test::<T>()` for every numeric type.
macro_rules! for_each_number {
    ($test:ident) => {
        $crate::support::for_each_number!($test: u8, i8, u16, i16, u32, i32, u64, i64, treefold::f16, treefold::bf16, f32, f64)
    };
    ($test:ident: $($type:ty),*) => {{
        $($test::<$type>();)*
    }};
}
pub(crate) use for_each_number;

/// The folder of public test files that `TREEFOLD_CORPUS` names.
pub fn corpus() -> std::path::PathBuf {
    std::env::var_os("TREEFOLD_CORPUS").expect("TREEFOLD_CORPUS is not set").into()
}

/// A device as an application opens it.
pub fn callers_device() -> (wgpu::Device, wgpu::Queue) {
    device_within(wgpu::Limits::default())
}

pub fn device_within(required_limits: wgpu::Limits) -> (wgpu::Device, wgpu::Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
    instance.request_adapter(&Default::default()).wait().unwrap().request_device(&descriptor).wait().unwrap()
}

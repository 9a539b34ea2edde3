//! The process's way into the drivers: its instances, and the lock under which devices open and close.
//!
//! NVIDIA's driver crashes when threads create or destroy instances and devices at the same time.

#[cfg(not(target_arch = "wasm32"))]
pub(super) use native::{exclusively, fallback_adapters, may_have_gpu, primary_adapters, with_memory_budget};
#[cfg(target_arch = "wasm32")]
pub(super) use web::{exclusively, fallback_adapters, may_have_gpu, primary_adapters, with_memory_budget};

/// Outlives every other handle of ours to a device, so that the device closes under the lock.
#[derive(Debug)]
pub(super) struct OpenDevice(
    #[cfg_attr(target_arch = "wasm32", expect(dead_code))] Option<(wgpu::Queue, wgpu::Device)>,
);

impl OpenDevice {
    pub(super) fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> std::sync::Arc<OpenDevice> {
        OpenDevice(Some((queue.clone(), device.clone()))).into()
    }
}

/// What the environment asks for, within the back ends of one tier.
fn descriptor(tier: wgpu::Backends) -> wgpu::InstanceDescriptor {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    descriptor.backends &= tier & wgpu::Instance::enabled_backend_features();
    descriptor
}

#[cfg(not(target_arch = "wasm32"))]
mod native {
    use std::sync::Mutex;

    use wgpu::{Adapter, Backends, Instance, InstanceDescriptor};

    use super::{OpenDevice, descriptor};
    use crate::task::{Wait, lock};

    static DRIVER: Mutex<()> = Mutex::new(());

    /// Runs a future that lists adapters or opens a device. Natively wgpu answers at once, so this never waits for an
    /// executor.
    pub(in crate::gpu) async fn exclusively<F: Future>(calls: F) -> F::Output {
        let _alone = lock(&DRIVER);
        calls.wait()
    }

    impl Drop for OpenDevice {
        fn drop(&mut self) {
            let _alone = lock(&DRIVER);
            self.0 = None;
        }
    }

    /// The process's instance for one back end. Each has its own, since `WGPU_BACKEND` may change between contexts.
    fn instance(backend: Backends, budget: Option<u8>) -> Instance {
        /// A forked process has none of the threads of its parent's instances.
        type Key = (u32, Backends, Option<u8>);
        static INSTANCES: Mutex<Vec<(Key, Instance)>> = Mutex::new(Vec::new());
        let (key, mut instances) = ((std::process::id(), backend, budget), lock(&INSTANCES));
        if let Some((_, instance)) = instances.iter().find(|(known, _)| *known == key) {
            return instance.clone();
        }
        let memory_budget_thresholds =
            wgpu::MemoryBudgetThresholds { for_resource_creation: budget, for_device_loss: None };
        let instance = Instance::new(InstanceDescriptor { memory_budget_thresholds, ..descriptor(backend) });
        instances.push((key, instance.clone()));
        instance
    }

    /// Adapters are not kept: on DX12 one holds its device, and a lost one would stand in the way of the next.
    fn adapters_of(instance: &Instance) -> Vec<Adapter> {
        instance.enumerate_adapters(Backends::all()).wait()
    }

    pub(in crate::gpu) async fn primary_adapters() -> Vec<Adapter> {
        let backends = descriptor(Backends::PRIMARY).backends;
        backends.iter().flat_map(|backend| adapters_of(&instance(backend, None))).collect()
    }

    /// An instance of OpenGL is one context, which devices on different threads cannot share.
    pub(in crate::gpu) fn fallback_adapters() -> Vec<Adapter> {
        let descriptor = descriptor(Backends::SECONDARY);
        if descriptor.backends.is_empty() { Vec::new() } else { adapters_of(&Instance::new(descriptor)) }
    }

    /// Linux reaches a GPU through a device file.
    pub(in crate::gpu) fn may_have_gpu() -> bool {
        let files = ["dri", "nvidiactl", "dxg", "mali0", "galcore", "nvhost-gpu", "kgsl-3d0"];
        !cfg!(target_os = "linux") || files.iter().any(|file| std::path::Path::new("/dev").join(file).exists())
    }

    /// The share of its memory budget, in percent, beyond which a device refuses a buffer where Windows would page.
    ///
    /// wgpu holds its staging memory to the same share, and loses the device when that is refused. So there is a share
    /// only where staging has a budget of its own; on Vulkan and on integrated GPUs it comes from that of the arrays.
    fn memory_budget(backend: wgpu::Backend, device_type: wgpu::DeviceType) -> Option<u8> {
        (backend == wgpu::Backend::Dx12 && device_type == wgpu::DeviceType::DiscreteGpu).then_some(95)
    }

    /// The same adapter, held to its [`memory_budget`]. wgpu takes that from the instance.
    pub(in crate::gpu) fn with_memory_budget(adapter: Adapter) -> Adapter {
        let info = adapter.get_info();
        let Some(budget) = memory_budget(info.backend, info.device_type) else { return adapter };
        let budgeted = adapters_of(&instance(info.backend.into(), Some(budget)));
        budgeted.into_iter().find(|other| other.get_info() == info).unwrap_or(adapter)
    }

    #[cfg(test)]
    mod tests {
        use std::sync::mpsc::channel;
        use std::time::Duration;

        use super::*;
        use crate::gpu::{Gpu, GpuOptions};

        #[test]
        fn a_back_end_has_one_instance() {
            let [first, second] = [(); 2].map(|()| exclusively(async { instance(Backends::VULKAN, None) }).wait());
            assert_eq!(first, second);
        }

        /// Whether `step`, on another thread, ends only after the lock is free.
        fn waits_for_the_lock(step: impl FnOnce() + Send) -> bool {
            let (sender, ended) = channel();
            std::thread::scope(|scope| {
                let _held = lock(&DRIVER);
                scope.spawn(move || {
                    step();
                    _ = sender.send(());
                });
                ended.recv_timeout(Duration::from_millis(500)).is_err()
            })
        }

        #[test]
        fn a_device_opens_under_the_lock_and_closes_under_it_with_its_last_buffer() {
            let mut opened = None;
            assert!(waits_for_the_lock(|| opened = Some(Gpu::open(GpuOptions::default()).wait().unwrap())));
            let last_buffer = opened.take().unwrap().allocate(16).unwrap();
            assert!(waits_for_the_lock(|| drop(last_buffer)));
        }

        #[test]
        fn memory_has_a_budget_only_where_staging_cannot_meet_it() {
            use wgpu::Backend::{Dx12, Vulkan};
            use wgpu::DeviceType::{DiscreteGpu, IntegratedGpu};
            let devices = [(Dx12, DiscreteGpu), (Dx12, IntegratedGpu), (Vulkan, DiscreteGpu)];
            assert_eq!(devices.map(|(backend, kind)| memory_budget(backend, kind).is_some()), [true, false, false]);
        }
    }
}

/// A page has one thread, and the browser owns the drivers.
#[cfg(target_arch = "wasm32")]
mod web {
    use wgpu::Adapter;

    pub(in crate::gpu) fn exclusively<F: Future>(calls: F) -> F {
        calls
    }

    pub(in crate::gpu) async fn primary_adapters() -> Vec<Adapter> {
        let descriptor = super::descriptor(wgpu::Backends::PRIMARY);
        // This future is not `Send`, but it answers at once where there is no `navigator.gpu`, which `new` may panic on.
        if descriptor.backends.is_empty()
            || futures_util::FutureExt::now_or_never(wgpu::util::is_browser_webgpu_supported()) == Some(false)
        {
            return Vec::new();
        }
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        wgpu::Instance::new(descriptor).request_adapter(&options).await.into_iter().collect()
    }

    /// WebGL has no compute shaders.
    pub(in crate::gpu) fn fallback_adapters() -> Vec<Adapter> {
        Vec::new()
    }

    pub(in crate::gpu) fn may_have_gpu() -> bool {
        true
    }

    pub(in crate::gpu) fn with_memory_budget(adapter: Adapter) -> Adapter {
        adapter
    }
}

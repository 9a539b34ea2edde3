//! A context on the caller's wgpu device.

use super::request::Options;
use super::{Context, Device};
use crate::Result;
use crate::gpu::{Gpu, wgpu};

impl Context {
    /// Runs on the caller's device, within its limits and features, as [`Device::Gpu`].
    ///
    /// The device's error and device-lost handlers stay the caller's.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Result<Context> {
        let mut options = Options::default();
        options.device = Device::Gpu;
        let gpu = Gpu::adopt(device, queue, options.gpu.clone())?;
        options.with_gpu(gpu)
    }

    /// The device and queue that this context runs on, if it has a GPU.
    pub fn wgpu_device(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.opened_gpu().ok().map(Gpu::raw)
    }
}

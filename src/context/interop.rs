//! A context on the caller's wgpu device.

use super::request::Options;
use super::{Context, ContextRequest, Device};
use crate::gpu::{AdapterChoice, Gpu, wgpu};
use crate::{Error, Result};

pub(super) type CallersDevice = (wgpu::Device, wgpu::Queue);

impl ContextRequest {
    /// Runs on the caller's device instead of opening one. Its error and device-lost handlers stay the caller's.
    ///
    /// The other options apply within what the device was opened with. So [`timestamps`](Self::timestamps) needs its
    /// `TIMESTAMP_QUERY` feature and the pipeline cache its `PIPELINE_CACHE`; without that, each is off, with a warning.
    ///
    /// # Errors
    /// The request fails if it is not for [`Device::Gpu`], or also chooses an adapter.
    ///
    /// ```
    /// use treefold::{Context, Device, Limits, Result, Wait, wgpu};
    ///
    /// fn open(device: wgpu::Device, queue: wgpu::Queue) -> Result<Context> {
    ///     Context::new(Device::Gpu).wgpu_device(device, queue).limits(Limits::WebGpu).threads(1).wait()
    /// }
    /// ```
    pub fn wgpu_device(mut self, device: wgpu::Device, queue: wgpu::Queue) -> Self {
        self.options.callers_device = Some((device, queue));
        self
    }
}

impl Options {
    pub(super) fn adopt(self, (device, queue): CallersDevice) -> Result<Context> {
        if self.device != Device::Gpu {
            return Err(Error::Argument(format!("an adopted device needs device gpu, not {}", self.device)));
        }
        if !matches!(self.gpu.adapter, AdapterChoice::Best) || self.gpu.worker.is_some() {
            return Err(Error::Argument("an adopted device has its adapter, so none can be chosen".into()));
        }
        let gpu = Gpu::adopt(device, queue, self.gpu.clone())?;
        self.with_gpu(gpu)
    }
}

impl Context {
    /// Runs on the caller's device, within its limits and features: [`ContextRequest::wgpu_device`] with no other option.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Result<Context> {
        ContextRequest::new(Device::Gpu).options.adopt((device, queue))
    }

    /// The device and queue that this context runs on, if it has a GPU.
    pub fn wgpu_device(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.opened_gpu().ok().map(Gpu::raw)
    }
}

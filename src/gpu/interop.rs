//! Sharing a device and its buffers with the caller.

pub use ::wgpu;

use super::driver::OpenDevice;
use super::{Buffer, Capabilities, Gpu, GpuOptions};
use crate::{Error, Result};

impl Gpu {
    /// Works on the caller's device, and leaves its error and device-lost handlers alone.
    pub(crate) fn adopt(device: wgpu::Device, queue: wgpu::Queue, options: GpuOptions) -> Result<Gpu> {
        let caps = Capabilities::of_device(&device, &options);
        if caps.workgroup_size == 0 || caps.storage_buffers < 4 {
            return Err(Error::Unsupported("the device's limits do not allow compute shaders with 4 buffers".into()));
        }
        Gpu::new(OpenDevice::new(&device, &queue), device, queue, caps, GpuOptions { adopted: true, ..options })
    }

    pub(crate) fn raw(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.device, &self.queue)
    }

    /// Takes the caller's buffer as the storage of `bytes` bytes.
    pub(crate) fn adopt_buffer(&self, raw: wgpu::Buffer, bytes: u64) -> Result<Buffer> {
        let needed = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        if !raw.usage().contains(needed) {
            return Err(Error::Argument(format!(
                "the buffer needs STORAGE and COPY_SRC usage; it has {:?}",
                raw.usage()
            )));
        }
        let needed = bytes.max(1).next_multiple_of(4);
        if raw.size() < needed {
            return Err(Error::Shape(format!("the array takes {needed} bytes and the buffer has {}", raw.size())));
        }
        Ok(Buffer::adopt(raw, self.open.clone()))
    }

    /// A new storage buffer whose `bytes` bytes the caller writes.
    pub(crate) fn upload_with(&self, bytes: u64, write: impl FnOnce(&wgpu::Queue, &wgpu::Buffer)) -> Result<Buffer> {
        let buffer = self.allocate(bytes)?;
        self.write_with(&buffer, bytes, write)?;
        super::count(&self.counters.bytes_uploaded, bytes);
        Ok(buffer)
    }

    /// Hands a buffer to the caller, with every command that writes it submitted.
    pub(crate) fn export_buffer(&self, buffer: &Buffer) -> wgpu::Buffer {
        buffer.leave_pool();
        self.flush();
        buffer.0.raw.clone()
    }
}

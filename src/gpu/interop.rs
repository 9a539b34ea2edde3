//! Sharing a device and its buffers with the caller.

use std::ops::Range;
use std::sync::Arc;

pub use ::wgpu;

use super::command::{Command, Needs, TexturePart, Use};
use super::driver::OpenDevice;
use super::error_status::ErrorStatus;
use super::pace::WORK_PER_BYTE;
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

    /// Takes these bytes of the caller's buffer, and some before them: it starts where a binding can.
    pub(crate) fn adopt_buffer(&self, raw: wgpu::Buffer, bytes: Range<u64>) -> Result<Buffer> {
        if !raw.usage().contains(wgpu::BufferUsages::STORAGE) {
            return Err(Error::Argument(format!("the buffer needs STORAGE usage; it has {:?}", raw.usage())));
        }
        let (needed, whole_words) = (bytes.end.max(bytes.start.saturating_add(1)), raw.size() / 4 * 4);
        if whole_words < needed {
            let has = raw.size();
            return Err(Error::Shape(format!("the array ends in the word of byte {needed}, and the buffer has {has}")));
        }
        let bound = bytes.start - bytes.start % self.caps.alignment..needed.next_multiple_of(16).min(whole_words);
        Ok(Buffer::new(self, (raw, ErrorStatus::good()), bound, None))
    }

    /// A new buffer for the caller.
    pub(crate) fn create_external(&self, bytes: usize, usage: wgpu::BufferUsages) -> Result<Buffer> {
        let size = (bytes as u64).max(1).next_multiple_of(16);
        self.check_size(size)?;
        Ok(Buffer::new(self, self.create(size, usage)?, 0..size, None))
    }

    /// Issues a copy to a part of the caller's texture.
    pub(crate) fn copy_to_texture(
        &self,
        from: &Buffer,
        layout: wgpu::TexelCopyBufferLayout,
        texture: &wgpu::Texture,
        mip_level: u32,
        origin: wgpu::Origin3d,
        extent: wgpu::Extent3d,
    ) -> Result<()> {
        let to = TexturePart { texture: texture.clone(), mip_level, origin, aspect: wgpu::TextureAspect::All };
        let copy = Arc::new((wgpu::TexelCopyBufferInfoBase { buffer: from.0.raw.clone(), layout }, to, extent));
        let needs = Needs { buffers: &[(from.clone(), Use::Reads)], status: None, has_texture: true };
        self.issue(needs, 2 * from.size() * WORK_PER_BYTE, &|_| Command::CopyToTexture(copy.clone()))
    }

    /// A new storage buffer whose `bytes` bytes the caller writes.
    pub(crate) fn upload_with(&self, bytes: u64, write: impl FnOnce(&wgpu::Queue, &wgpu::Buffer)) -> Result<Buffer> {
        let buffer = self.allocate_for_upload(bytes)?;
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

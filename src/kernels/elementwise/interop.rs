//! Handing an array's buffer to the caller.

use std::sync::Arc;

use crate::array::Storage;
use crate::gpu::wgpu;
use crate::task::block;
use crate::{DynArray, Result};

impl DynArray {
    /// A buffer that holds the elements from its start, in row-major order, with the work that writes it submitted.
    ///
    /// There is no copy if the array is stored so already, and shares that memory with no clone, view or expression.
    /// It is then as one from [`Context::array_from_wgpu`](crate::Context::array_from_wgpu). Within a
    /// [recording](crate::Context::record), the buffer is one that every run fills.
    pub fn to_wgpu(&self) -> Result<wgpu::Buffer> {
        let context = self.context();
        let gpu = context.only_gpu("a buffer")?;
        if !gpu.is_recording() {
            // Earlier calls then hold the storage no longer.
            block(context.agenda().finish()).transpose()?;
            block(Box::pin(self.ready())).transpose()?;
        }
        let stored = self.stored().ok().filter(|input| input.layout.is_row_major() && input.layout.offset == 0);
        let own = stored.filter(|input| self.is_alone() || input.storage.is_volatile());
        // A copy on the host would go stale.
        let starts =
            |storage: &Storage| !storage.has_host() && storage.resident().is_some_and(|it| it.starts_its_memory());
        let array = if own.is_some_and(|input| starts(&input.storage)) { self.clone() } else { self.copy()? };
        Ok(gpu.export_buffer(array.stored()?.storage.buffer(gpu)?))
    }

    /// As [`DynArray::to_wgpu`], but always a new buffer, which has at least this usage.
    ///
    /// Its size is a multiple of 16 bytes, as a uniform's must be.
    pub fn to_wgpu_with(&self, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let (context, bytes) = (self.context(), self.len() * self.dtype().size());
        let gpu = context.only_gpu("a buffer")?;
        // A browser refuses it by itself.
        #[cfg(not(target_arch = "wasm32"))]
        if usage.contains(wgpu::BufferUsages::MAP_WRITE) {
            return Err(crate::Error::Argument(
                "the usage MAP_WRITE cannot be asked for, since only some devices let a shader write such a buffer"
                    .into(),
            ));
        }
        // No shader can write a buffer that the host can map.
        if usage.contains(wgpu::BufferUsages::MAP_READ) {
            let (elements, buffer) = (self.copy()?, gpu.create_external(bytes, usage | wgpu::BufferUsages::COPY_DST)?);
            block(Box::pin(elements.ready())).transpose()?;
            gpu.copy(elements.stored()?.storage.buffer(gpu)?, &buffer, buffer.size())?;
            return Ok(gpu.export_buffer(&buffer));
        }
        let buffer = gpu.create_external(bytes, usage | wgpu::BufferUsages::STORAGE)?;
        let storage = Arc::new(Storage::on_gpu(buffer.clone(), bytes));
        DynArray::from_storage(context, self.dtype(), self.shape(), storage).view_mut().assign(self)?;
        Ok(gpu.export_buffer(&buffer))
    }
}

//! Arrays on the caller's wgpu buffers, or written through its queue.

use std::sync::Arc;

use super::{DynArray, Layout, Storage, element_count};
use crate::gpu::wgpu;
use crate::{Context, DType, Error, Result};

impl Context {
    /// An array on the caller's buffer, with no copy. It starts at the buffer's start, in row-major order.
    ///
    /// The buffer belongs to this context's device and has `STORAGE` usage. A call sees it as it is at the call, among
    /// the caller's own submits. A write to this array goes to the buffer; one to a clone or view copies, as always.
    pub fn array_from_wgpu(&self, dtype: DType, shape: &[usize], buffer: wgpu::Buffer) -> Result<DynArray> {
        self.array_from_wgpu_at(dtype, shape, buffer, 0)
    }

    /// As [`Context::array_from_wgpu`], from the byte `offset`, which is a multiple of the size of an element.
    pub fn array_from_wgpu_at(
        &self,
        dtype: DType,
        shape: &[usize],
        buffer: wgpu::Buffer,
        offset: u64,
    ) -> Result<DynArray> {
        let (gpu, bytes) = (self.only_gpu("a buffer")?, element_count(shape, dtype)? * dtype.size());
        if !offset.is_multiple_of(dtype.size() as u64) {
            return Err(Error::Argument(format!("the offset {offset} is no multiple of the size of {dtype}")));
        }
        let skipped = (offset % gpu.caps.alignment) as usize;
        let buffer = gpu.adopt_buffer(buffer, offset..offset.saturating_add(bytes as u64))?;
        let layout = Layout { offset: skipped / dtype.size(), ..Layout::row_major(shape) };
        Ok(DynArray::on_storage(self, dtype, layout, Arc::new(Storage::on_gpu(buffer, skipped + bytes))))
    }

    /// An array on the GPU whose elements `write` puts into a buffer through the queue, from its start and in
    /// row-major order. It is for data that Rust cannot borrow, such as a browser's typed array.
    ///
    /// `write` must not keep the buffer. For [`DType::Bool`] it writes only 0 and 1.
    pub fn array_from_queue(
        &self,
        dtype: DType,
        shape: &[usize],
        write: impl FnOnce(&wgpu::Queue, &wgpu::Buffer),
    ) -> Result<DynArray> {
        let bytes = element_count(shape, dtype)? * dtype.size();
        let storage = Storage::on_gpu(self.opened_gpu()?.upload_with(bytes as u64, write)?, bytes);
        Ok(DynArray::from_storage(self, dtype, shape, Arc::new(storage)))
    }
}

//! Arrays on the caller's wgpu buffers, or written through its queue.

use std::sync::Arc;

use super::{DynArray, Storage, element_count};
use crate::gpu::wgpu;
use crate::{Context, DType, Device, Error, Result};

impl Context {
    /// An array on the caller's buffer, with no copy. It starts at the buffer's start, in row-major order.
    ///
    /// The buffer belongs to this context's device and has `STORAGE` and `COPY_SRC` usage. Calls that use the array
    /// are submitted at once, so they keep their order among the caller's own submits. Writes go to this very
    /// buffer, and fail while a clone or view of the array is alive.
    pub fn array_from_wgpu(&self, dtype: DType, shape: &[usize], buffer: wgpu::Buffer) -> Result<DynArray> {
        if self.device() != Device::Gpu {
            return Err(Error::Argument(format!("a buffer needs a context of device gpu, not {}", self.device())));
        }
        let bytes = element_count(shape, dtype)? * dtype.size();
        let storage = Storage::on_gpu(self.opened_gpu()?.adopt_buffer(buffer, bytes as u64)?, bytes);
        Ok(DynArray::from_storage(self, dtype, shape, Arc::new(storage)))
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

//! Handing an array's buffer to the caller.

use crate::gpu::wgpu;
use crate::task::block;
use crate::{Device, DynArray, Error, Result};

impl DynArray {
    /// The buffer that holds the elements from its start, in row-major order, with the work that writes it submitted.
    ///
    /// There is no copy if the array is stored so already; it is then as one from
    /// [`Context::array_from_wgpu`](crate::Context::array_from_wgpu).
    pub fn to_wgpu(&self) -> Result<wgpu::Buffer> {
        let context = self.context();
        if context.device() != Device::Gpu {
            return Err(Error::Argument(format!("a buffer needs a context of device gpu, not {}", context.device())));
        }
        let array = self.contiguous()?;
        let array = if array.stored()?.layout.offset == 0 { array } else { array.copy()? };
        // Earlier calls must have read the buffer before the caller can write it.
        block(context.agenda().finish()).transpose()?;
        block(Box::pin(array.ready())).transpose()?;
        let gpu = context.opened_gpu()?;
        Ok(gpu.export_buffer(array.stored()?.storage.buffer(gpu)?))
    }
}

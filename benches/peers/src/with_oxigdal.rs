//! oxigdal-gpu's side of the sum.

use oxigdal_gpu::kernels::{ReductionKernel, ReductionOp};
use oxigdal_gpu::{GpuBuffer, GpuContext};

use crate::{LEN, time, uniform};

pub fn run() -> Result<(), Box<dyn std::error::Error>> {
    let context = pollster::block_on(GpuContext::new())?;
    let kernel = ReductionKernel::new(&context, ReductionOp::Sum)?;
    // It panics from 2^24 elements on.
    for (name, len) in [("oxigdal-gpu: sum of 2^24 - 256 f32", LEN - 256), ("oxigdal-gpu: sum of 1,024 f32", 1024)] {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        let buffer = GpuBuffer::from_data(&context, &uniform(len), usage)?;
        kernel.execute_blocking(&buffer, ReductionOp::Sum)?;
        time(name, || kernel.execute_blocking(&buffer, ReductionOp::Sum));
    }
    Ok(())
}

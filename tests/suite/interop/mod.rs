//! treefold within a wgpu application.

mod buffers;
mod recorded_arrays;
mod recordings;

use rand::Rng;
use treefold::wgpu::{self, BufferUsages};
use treefold::{Array, Context, DType, Wait};

use crate::support::rng;

/// The caller's device, and a context on it.
pub struct App {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub ctx: Context,
}

impl App {
    pub fn new() -> App {
        let (device, queue) = crate::support::callers_device();
        App { ctx: Context::from_wgpu(device.clone(), queue.clone()).unwrap(), device, queue }
    }

    /// A buffer that only shaders and the queue can use.
    pub fn buffer(&self, values: &[f32]) -> wgpu::Buffer {
        let (size, usage) = (size_of_val(values) as u64, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        let buffer =
            self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        self.fill(&buffer, values);
        buffer
    }

    pub fn fill(&self, buffer: &wgpu::Buffer, values: &[f32]) {
        self.queue.write_buffer(buffer, 0, bytemuck::cast_slice(values));
    }

    pub fn adopt(&self, buffer: &wgpu::Buffer) -> Array<f32> {
        self.adopt_at(buffer, 0, buffer.size() as usize / 4)
    }

    pub fn adopt_at(&self, buffer: &wgpu::Buffer, start: usize, len: usize) -> Array<f32> {
        self.ctx.array_from_wgpu_at(DType::F32, &[len], buffer.clone(), 4 * start as u64).unwrap().typed().unwrap()
    }

    pub fn contents(&self, buffer: &wgpu::Buffer) -> Vec<f32> {
        read(&self.adopt(buffer))
    }
}

pub fn read(array: &Array<f32>) -> Vec<f32> {
    array.to_vec().wait().unwrap()
}

/// Small whole numbers, on which `f32` arithmetic is exact.
pub fn whole_numbers(seed: u64, len: usize) -> Vec<f32> {
    let mut rng = rng(seed);
    (0..len).map(|_| rng.random_range(-50..=50) as f32).collect()
}

pub fn zip(a: &[f32], b: &[f32], combine: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    a.iter().zip(b).map(|(&a, &b)| combine(a, b)).collect()
}

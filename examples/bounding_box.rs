//! The bounding box of a particle buffer, within an application's own frames.
//!
//! A shader of the application moves the particles, and a recording in the same encoder leaves their box in a uniform
//! buffer. treefold submits nothing and reads nothing back.
//!
//! `cargo run --release --features wgpu-31 --example bounding_box`

use treefold::wgpu::{self, BufferUsages};
use treefold::{Context, DType, Recording, ReductionOp, Result, Wait, s};

/// A particle is its position and its velocity, each in a `vec4<f32>`.
pub type Particle = [[f32; 4]; 2];

const MOTION: &str = "
struct Particle { position: vec4<f32>, velocity: vec4<f32> }
@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&particles) {
        particles[id.x].position += particles[id.x].velocity;
    }
}";

/// An application's particles.
pub struct Scene {
    motion: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    workgroups: u32,
    /// It fills a buffer with the least and the greatest position: `struct Bounds { low: vec4f, high: vec4f }`.
    pub bounds: Recording<wgpu::Buffer>,
}

impl Scene {
    /// `ctx` is on the application's device.
    pub fn new(ctx: &Context, device: &wgpu::Device, queue: &wgpu::Queue, particles: &[Particle]) -> Result<Scene> {
        let (size, usage) = (size_of_val(particles) as u64, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        let buffer =
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        queue.write_buffer(&buffer, 0, bytemuck::cast_slice(particles));

        let fields = ctx.array_from_wgpu(DType::F32, &[particles.len(), 2, 4], buffer.clone())?;
        let bounds = ctx.record(|| {
            let corners = fields.slice(s![.., 0])?.along([0]).apply(ReductionOp::MinMax, 0.0)?;
            corners.to_wgpu_with(BufferUsages::UNIFORM)
        })?;

        let source = wgpu::ShaderSource::Wgsl(MOTION.into());
        let motion = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let entries = &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }];
        let layout = &motion.get_bind_group_layout(0);
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Ok(Scene { motion, group, workgroups: particles.len().div_ceil(64) as u32, bounds })
    }

    /// One frame. Passes that the application adds after it can bind `bounds.output()`.
    pub fn encode_frame(&self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.motion);
        pass.set_bind_group(0, &self.group, &[]);
        pass.dispatch_workgroups(self.workgroups, 1, 1);
        drop(pass);
        self.bounds.encode(encoder)
    }
}

/// Lets a ring of particles fly apart for 60 frames.
pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let (device, queue) =
        instance.request_adapter(&Default::default()).wait()?.request_device(&Default::default()).wait()?;
    let ctx = Context::from_wgpu(device.clone(), queue.clone())?;

    let ring = (0..10_000).map(|index| (index as f32).sin_cos()).map(|(y, x)| [[x, y, 0.0, 1.0], [x, y, 0.5, 0.0]]);
    let scene = Scene::new(&ctx, &device, &queue, &Vec::from_iter(ring))?;
    for _ in 0..60 {
        let mut encoder = device.create_command_encoder(&Default::default());
        scene.encode_frame(&mut encoder)?;
        queue.submit([encoder.finish()]);
    }

    // Only to print it.
    println!("{}", ctx.array_from_wgpu(DType::F32, &[2, 4], scene.bounds.output().clone())?);
    Ok(())
}

//! The ceiling of a memory-bound kernel, measured without treefold.
//!
//! On a hardware GPU it is the bandwidth of a buffer copy, reads plus writes, by GPU timestamps. On a software driver it
//! is the best of several plain kernels, and on the CPU a plain loop on all threads.

use std::cell::RefCell;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use rayon::prelude::*;
use treefold::{Context, Wait, wgpu};

use crate::harness::{best_time, best_times, is_hardware, seconds_of};

/// A plain pass over some bytes, which gives its seconds. It runs in turn with each job, so that both meet the same
/// state of the machine.
pub struct Probe {
    pub bytes: f64,
    pub run: Box<dyn Fn() -> f64>,
}

impl Probe {
    fn timing(bytes: usize, pass: impl Fn() + 'static) -> Probe {
        Probe { bytes: bytes as f64, run: Box::new(move || seconds_of(&pass)) }
    }
}

pub struct Ceiling {
    pub reading: Probe,
    pub moving: Probe,
}

impl Ceiling {
    /// For buffers of `len` 32-bit elements. wgpu panics on errors, so a panic prints its cause and gives `None`.
    pub fn new(ctx: &Context, len: usize) -> Option<Ceiling> {
        catch_unwind(AssertUnwindSafe(|| Ceiling::measure(ctx, len))).ok()
    }

    fn measure(ctx: &Context, len: usize) -> Ceiling {
        match ctx.wgpu_device() {
            Some((device, _)) if is_hardware(ctx) => {
                let copy = timed_copy(&device.adapter_info(), 4 * len as u64);
                let probe = || Probe { bytes: 8.0 * len as f64, run: Box::new(move || copy) };
                Ceiling { reading: probe(), moving: probe() }
            }
            Some((device, queue)) => plain_kernels(device, queue, len),
            None => plain_loops(len),
        }
    }
}

fn plain_loops(len: usize) -> Ceiling {
    const PIECE: usize = 1 << 16;
    let (input, output) = (Rc::new(vec![1u32; len]), RefCell::new(vec![2u32; len]));
    let xor = |piece: &[u32]| piece.iter().fold(0, |bits, value| bits ^ value);
    let source = input.clone();
    let copy = move || {
        let mut output = output.borrow_mut();
        output.par_chunks_mut(PIECE).zip(source.par_chunks(PIECE)).for_each(|(to, from)| to.copy_from_slice(from));
    };
    Ceiling {
        reading: Probe::timing(4 * len, move || _ = black_box(input.par_chunks(PIECE).map(xor).max())),
        moving: Probe::timing(8 * len, copy),
    }
}

fn buffer(device: &wgpu::Device, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

fn finish(device: &wgpu::Device, queue: &wgpu::Queue, encoder: wgpu::CommandEncoder) {
    queue.submit([encoder.finish()]);
    device.poll(wgpu::PollType::wait_indefinitely()).expect("the device works");
}

/// Without bounds checks, as the kernels under test are.
#[allow(unsafe_code)]
fn unchecked_module(device: &wgpu::Device, source: wgpu::ShaderSource<'_>) -> wgpu::ShaderModule {
    let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
    // SAFETY: the loop of ceiling.wgsl is bounded, and the grid covers no more than the buffers hold.
    unsafe { device.create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked()) }
}

fn plain_kernels(device: &wgpu::Device, queue: &wgpu::Queue, len: usize) -> Ceiling {
    let len = len.min(1 << (device.limits().max_storage_buffer_binding_size / 4).ilog2());
    let [input, output] = [(); 2].map(|()| buffer(device, 4 * len as u64, wgpu::BufferUsages::STORAGE));
    let probe = |copy: bool, (size, steps): (usize, usize)| {
        let prelude = format!("const WG_SIZE = {size}u; const STEPS = {steps}u; const COPY = {copy};\n");
        let source = wgpu::ShaderSource::Wgsl((prelude + include_str!("ceiling.wgsl")).into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &unchecked_module(device, source),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let entries = [(0, &input), (1, &output)]
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let layout = pipeline.get_bind_group_layout(0);
        let group =
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries });
        let (device, queue) = (device.clone(), queue.clone());
        Probe::timing(if copy { 8 * len } else { 4 * len }, move || {
            let mut encoder = device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups((len / 4 / size / steps) as u32, 1, 1);
            drop(pass);
            finish(&device, &queue, encoder);
        })
    };
    let best = |copy| {
        let probes = [(8, 1024), (8, 8192), (32, 256), (256, 16)].map(|shape| probe(copy, shape));
        let times = best_times(|| probes.each_ref().map(|probe| (probe.run)()));
        times.into_iter().zip(probes).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are several").1
    };
    Ceiling { reading: best(false), moving: best(true) }
}

/// The seconds of a copy, on a device of its own so that the context under test runs without timestamps.
fn timed_copy(wanted: &wgpu::AdapterInfo, size: u64) -> f64 {
    use wgpu::BufferUsages as Usage;
    let backends = wanted.backend.into();
    let defaults = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, ..defaults });
    let adapters = instance.enumerate_adapters(backends).wait();
    let adapter = adapters.iter().find(|adapter| adapter.get_info().name == wanted.name).expect("the adapter is there");
    let timing = wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
    let timed = adapter.features().contains(timing);
    let required_features = if timed { timing } else { wgpu::Features::empty() };
    let descriptor =
        wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
    let (device, queue) = adapter.request_device(&descriptor).wait().expect("the adapter opens");
    let [from, to] = [(); 2].map(|()| buffer(&device, size, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST));
    if !timed {
        return best_time(|| {
            let mut encoder = device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&from, 0, &to, 0, size);
            finish(&device, &queue, encoder);
        });
    }
    let queries =
        device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 });
    let resolved = buffer(&device, 16, Usage::QUERY_RESOLVE | Usage::COPY_SRC);
    let readable = buffer(&device, 16, Usage::MAP_READ | Usage::COPY_DST);
    let tick = f64::from(queue.get_timestamp_period()) / 1e9;
    let [seconds] = best_times(|| {
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.write_timestamp(&queries, 0);
        encoder.copy_buffer_to_buffer(&from, 0, &to, 0, size);
        encoder.write_timestamp(&queries, 1);
        encoder.resolve_query_set(&queries, 0..2, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &readable, 0, 16);
        encoder.map_buffer_on_submit(&readable, wgpu::MapMode::Read, .., drop);
        finish(&device, &queue, encoder);
        let [start, end]: [u64; 2] =
            bytemuck::pod_read_unaligned(&readable.get_mapped_range(..).expect("it is mapped"));
        readable.unmap();
        [end.saturating_sub(start) as f64 * tick]
    });
    assert!(seconds > 0.0, "the GPU's clock stood still during a copy");
    seconds
}

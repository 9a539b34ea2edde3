//! Timing each dispatch on the GPU's own clock.

use wgpu::BufferUsages;

use super::buffer::READ_BACK;
use super::{Gpu, count};

/// The timestamps of one submit: a pair for each dispatch.
pub(super) struct Timestamps {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
    kernels: Vec<&'static str>,
}

impl Timestamps {
    pub(super) fn for_submit(gpu: &Gpu, commands: usize) -> Option<Timestamps> {
        let wanted = gpu.options.timestamps && gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        if !wanted || commands == 0 {
            return None;
        }
        let (label, count) = (Some("treefold timestamps"), 2 * commands as u32);
        let size = u64::from(count * wgpu::QUERY_SIZE);
        let buffer =
            |usage| gpu.device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false });
        Some(Timestamps {
            queries: gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label,
                ty: wgpu::QueryType::Timestamp,
                count,
            }),
            resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            readable: buffer(READ_BACK),
            kernels: Vec::new(),
        })
    }

    pub(super) fn around(&mut self, kernel: &'static str) -> wgpu::ComputePassTimestampWrites<'_> {
        let first = 2 * self.kernels.len() as u32;
        self.kernels.push(kernel);
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }
    }

    pub(super) fn resolve(&self, encoder: &mut wgpu::CommandEncoder) {
        if !self.kernels.is_empty() {
            encoder.resolve_query_set(&self.queries, 0..2 * self.kernels.len() as u32, &self.resolved, 0);
            encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readable, 0, self.resolved.size());
        }
    }

    /// Once the submit is done, adds its times to the counters and emits an event for each, in the submit's span.
    pub(super) fn report(self, gpu: &Gpu) {
        let (period, total) = (f64::from(gpu.queue.get_timestamp_period()), gpu.counters.kernel_nanos.clone());
        let span = tracing::Span::current();
        let Timestamps { readable, kernels, .. } = self;
        readable.clone().map_async(wgpu::MapMode::Read, .., move |mapped| {
            let Some(view) = mapped.ok().and_then(|()| readable.get_mapped_range(..).ok()) else { return };
            for (kernel, pair) in kernels.into_iter().zip(view.chunks_exact(16)) {
                let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(pair);
                let gpu_nanos = (end.saturating_sub(start) as f64 * period) as u64;
                count(&total, gpu_nanos);
                tracing::debug!(parent: &span, kernel, gpu_nanos, "kernel time");
            }
        });
    }
}

//! Letting the GPU count what it has finished, where wgpu takes aborted work for done.
//!
//! On Metal a submit is several command buffers: one for its uploads, one for each compute pass and one for each run of
//! copies. Any of them may be aborted while the others run, and a read would then give whatever its buffer held before.
//! So each leaves a mark, `shaders/lib/completion.wgsl` adds the marks up, and every read brings the sum along as a receipt.

use super::{Gpu, include_wgsl};
use crate::Result;

/// The bytes that a read-back buffer keeps at its end for a receipt, and the uniforms at their start for a serial number.
pub(super) const RESERVED_BYTES: usize = 16;

pub(super) struct Completion {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    state: wgpu::Buffer,
    serial: u32,
    /// The command buffers of all submits that wgpu accepted, and those with the submit that is being encoded.
    submitted: u32,
    encoded: u32,
    #[cfg(test)]
    abort_after: Option<u32>,
}

impl Completion {
    /// Vulkan and DX12 lose the device over aborted work, and WebGPU asks the same of a browser.
    pub(super) fn is_needed(backend: wgpu::Backend) -> bool {
        matches!(backend, wgpu::Backend::Metal | wgpu::Backend::Gl)
    }

    pub(super) fn new(device: &wgpu::Device, uniforms: &wgpu::Buffer) -> Completion {
        let (label, size) = (Some("treefold completion"), RESERVED_BYTES as u64);
        let source = wgpu::ShaderSource::Wgsl(include_wgsl!("lib/completion").into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let usage = super::buffer::STORAGE;
        let state = device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false });
        let entries = [(0, uniforms), (1, &state)].map(|(binding, buffer)| {
            let range = wgpu::BufferBinding { buffer, offset: 0, size: size.try_into().ok() };
            wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
        });
        let layout = &pipeline.get_bind_group_layout(0);
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor { label, layout, entries: &entries });
        Completion {
            pipeline,
            bindings,
            state,
            serial: 0,
            // The new state is zero, as after a run of copies.
            submitted: 1,
            encoded: 1,
            #[cfg(test)]
            abort_after: None,
        }
    }

    /// Begins a submit, and marks its uploads.
    pub(super) fn mark_uploads(&mut self, uniforms: &mut Vec<u8>) {
        self.serial = self.serial.wrapping_add(1);
        self.encoded = self.submitted.wrapping_add(1);
        uniforms.resize(uniforms.len().max(RESERVED_BYTES), 0);
        uniforms[..4].copy_from_slice(&self.serial.to_le_bytes());
    }

    pub(super) fn mark_pass(&mut self, pass: &mut wgpu::ComputePass<'_>) {
        self.encoded = self.encoded.wrapping_add(1);
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// A pass must come between two runs of copies, to count the first.
    pub(super) fn mark_copies(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.encoded = self.encoded.wrapping_add(1);
        encoder.clear_buffer(&self.state, 4, Some(4));
    }

    /// Ends a submit's last run of copies with a receipt, and returns what that should say. If this run is aborted, the
    /// buffer keeps an earlier receipt.
    pub(super) fn copy_receipt(&self, encoder: &mut wgpu::CommandEncoder, read_back: &wgpu::Buffer) -> u32 {
        encoder.copy_buffer_to_buffer(&self.state, 0, read_back, read_back.size() - 4, 4);
        self.encoded.wrapping_sub(1)
    }

    /// wgpu has taken the submit. One that it refuses never runs, and fails only those who depend on it.
    pub(super) fn accept(&mut self) {
        self.submitted = self.encoded;
    }

    /// Whether a test has the GPU abort the next command buffer.
    #[cfg(test)]
    pub(super) fn aborts(&mut self) -> bool {
        let due = self.abort_after == Some(0);
        self.abort_after = self.abort_after.and_then(|left| left.checked_sub(1));
        due
    }
}

impl Gpu {
    /// Checks the receipt at the end of a read-back buffer. Any array may hold aborted work, so all are given up.
    pub(super) fn check_receipt(&self, read_back: &[u8], expected: u32) -> Result<()> {
        if read_back.ends_with(&expected.to_le_bytes()) {
            return Ok(());
        }
        Err(self.lost("it aborted a submit, as it does when work takes too long or memory runs out".into()))
    }
}

#[cfg(test)]
mod tests {
    use crate::task::lock;
    use crate::{Context, Device, Error, Result, Wait};

    /// Uploads, passes and copies in several submits, with pooled buffers that hold the answers of the round before.
    fn job(ctx: &Context, round: u32) -> Result<()> {
        let doubled = (ctx.array(&[round; 100])? * 2).eval()?;
        ctx.flush();
        let gpu = ctx.gpu()?;
        let cleared = gpu.upload(&round.to_le_bytes())?;
        gpu.clear(&cleared)?;
        ctx.flush();
        assert_eq!(gpu.read::<u32>(&cleared, 1).wait()?, [0]);
        assert_eq!(doubled.sum().wait()?, 200 * u64::from(round));
        Ok(())
    }

    /// Aborts each command buffer of `work` in turn, and returns how many it has.
    fn abort_each(work: fn(&Context) -> Result<()>) -> u32 {
        let is_past_the_last = |&nth: &u32| {
            let ctx = Context::new(Device::Gpu).poison(true).wait().unwrap();
            job(&ctx, 1).unwrap();
            let gpu = ctx.gpu().unwrap();
            lock(gpu.completion.as_ref().unwrap()).abort_after = Some(nth);
            let outcome = work(&ctx);
            if lock(gpu.completion.as_ref().unwrap()).abort_after.is_some() {
                assert_eq!(outcome, Ok(()));
                return true;
            }
            for outcome in [outcome, job(&ctx, 3)] {
                assert!(
                    matches!(&outcome, Err(Error::DeviceLost(cause)) if cause.contains("aborted")),
                    "{nth}: {outcome:?}"
                );
            }
            assert!(gpu.is_lost());
            false
        };
        (0..).find(is_past_the_last).unwrap()
    }

    #[test]
    fn an_aborted_command_buffer_fails_the_next_read_and_all_later_ones() {
        assert!(abort_each(|ctx| job(ctx, 2)) >= 11);
    }

    #[test]
    fn an_aborted_command_buffer_fails_a_fence() {
        let unread = |ctx: &Context| {
            (ctx.array(&[1u32; 100])? * 2).eval()?;
            ctx.flush();
            ctx.synchronize().wait()
        };
        assert!(abort_each(unread) >= 5);
    }

    #[test]
    fn a_refused_submit_is_not_taken_for_an_aborted_one() {
        let ctx = Context::new(Device::Gpu).poison(true).wait().unwrap();
        let gpu = ctx.gpu().unwrap();
        let destroyed = gpu.allocate(4).unwrap();
        ctx.synchronize().wait().unwrap();
        destroyed.leave_pool();
        destroyed.0.raw.destroy();
        assert!(matches!(gpu.read::<u32>(&destroyed, 1).wait(), Err(Error::Driver(_))));
        assert_eq!(job(&ctx, 1), Ok(()));
    }
}

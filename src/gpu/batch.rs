//! Recording commands, and submitting them in batches.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use super::pipeline::Pipeline;
use super::poller::Submission;
use super::timestamps::Timestamps;
use super::verdict::Verdict;
use super::{Buffer, Gpu, Kernel, count};
use crate::task::lock;
use crate::{Error, Result};

/// Commands in one submit: enough to spread its cost, and few enough that the GPU starts early.
const MAX_COMMANDS: usize = 64;
/// Room for the parameters of one submit.
pub(super) const UNIFORM_BYTES: usize = 128 << 10;

/// What a dispatch puts at one `@binding`.
#[derive(Debug, Clone)]
pub(crate) enum Binding {
    Uniform(Vec<u8>),
    Storage { buffer: Buffer, bytes: Range<u64>, writes: bool },
}

impl Binding {
    /// Parameters for a `var<uniform>`, in the order and with the padding of its struct.
    pub(crate) fn uniform<T: bytemuck::NoUninit>(words: &[T]) -> Binding {
        let mut bytes = bytemuck::cast_slice(words).to_vec();
        bytes.resize(bytes.len().max(1).next_multiple_of(16), 0);
        Binding::Uniform(bytes)
    }
}

/// One dispatch of a kernel.
pub(crate) struct Launch {
    /// In the order of their `@binding` numbers, all in `@group(0)`.
    pub(crate) bindings: Vec<Binding>,
    pub(crate) workgroups: [u32; 3],
    /// Roughly the operations that it takes, to be kept under `Capabilities::work_per_submit`.
    pub(crate) work: u64,
}

enum Command {
    Dispatch { pipeline: Arc<Pipeline>, buffers: Vec<(wgpu::Buffer, Range<u64>)>, workgroups: [u32; 3] },
    Copy { from: wgpu::Buffer, bytes: Range<u64>, to: wgpu::Buffer, at: u64 },
    Clear { buffer: wgpu::Buffer, size: u64 },
}

/// The commands recorded since the last submit.
#[derive(Default)]
pub(super) struct Batch {
    commands: Vec<Command>,
    uniforms: Vec<u8>,
    work: u64,
    verdict: Verdict,
    premises: Vec<Verdict>,
    /// The caller may use one of the buffers next, so the commands cannot wait for company.
    urgent: bool,
}

impl Batch {
    /// Makes this batch fail if `verdict` does.
    pub(super) fn rely_on(&mut self, verdict: &Verdict) -> Result<()> {
        if verdict.is_open() && !verdict.is(&self.verdict) && !self.premises.iter().any(|known| known.is(verdict)) {
            self.premises.push(verdict.clone());
        }
        verdict.known()
    }

    /// Checks the buffers of the next command, and only then marks those that it writes.
    fn use_buffers<'a>(&mut self, buffers: impl Iterator<Item = (&'a Buffer, bool)> + Clone) -> Result<()> {
        for (buffer, _) in buffers.clone() {
            self.rely_on(&lock(&buffer.0.verdict))?;
            self.urgent |= buffer.is_external();
        }
        for (buffer, _) in buffers.filter(|&(_, writes)| writes) {
            *lock(&buffer.0.verdict) = self.verdict.clone();
        }
        Ok(())
    }

    pub(super) fn touches(&self, raw: &wgpu::Buffer) -> bool {
        self.commands.iter().any(|command| match command {
            Command::Dispatch { buffers, .. } => buffers.iter().any(|(buffer, _)| buffer == raw),
            Command::Copy { from, to, .. } => from == raw || to == raw,
            Command::Clear { buffer, .. } => buffer == raw,
        })
    }
}

impl Gpu {
    /// Records a dispatch, compiling the kernel if the cache lacks it.
    pub(crate) fn dispatch<K: Kernel>(&self, kernel: &K, launch: Launch) -> Result<()> {
        #[cfg(test)]
        if let Some(outcome) = self.stand_in(kernel, &launch) {
            return outcome;
        }
        self.poller.loss.check()?;
        self.record_dispatch(self.pipeline(kernel), launch)
    }

    fn record_dispatch(&self, pipeline: Arc<Pipeline>, launch: Launch) -> Result<()> {
        let (name, given, declared) = (pipeline.name, launch.bindings.len(), pipeline.binding_numbers.len());
        if given != declared {
            return Err(Error::Driver(format!("{name} declares {declared} bindings and was given {given}")));
        }
        tracing::trace!(kernel = name, workgroups = ?launch.workgroups, "dispatch");
        let storage = launch.bindings.iter().filter_map(|binding| match binding {
            Binding::Storage { buffer, writes, .. } => Some((buffer, *writes)),
            Binding::Uniform(_) => None,
        });
        self.record(launch.work, |batch| {
            batch.rely_on(&pipeline.verdict)?;
            batch.use_buffers(storage)?;
            let place = |binding: &Binding| match binding {
                Binding::Storage { buffer, bytes, .. } => (buffer.0.raw.clone(), bytes.clone()),
                Binding::Uniform(bytes) => {
                    let start = batch.uniforms.len().next_multiple_of(self.caps.uniform_alignment);
                    batch.uniforms.resize(start, 0);
                    batch.uniforms.extend(bytes);
                    (self.uniforms.clone(), start as u64..batch.uniforms.len() as u64)
                }
            };
            let buffers = launch.bindings.iter().map(place).collect();
            count(&self.counters.dispatches, 1);
            Ok(Command::Dispatch { pipeline, buffers, workgroups: launch.workgroups })
        })
    }

    /// Records a copy between two different buffers. Offsets and length are multiples of 4.
    pub(crate) fn copy(&self, from: &Buffer, bytes: Range<u64>, to: &Buffer, at: u64) -> Result<()> {
        self.record(bytes.end - bytes.start, |batch| {
            batch.use_buffers([(from, false), (to, true)].into_iter())?;
            Ok(Command::Copy { from: from.0.raw.clone(), bytes, to: to.0.raw.clone(), at })
        })
    }

    /// Records the zeroing of a buffer.
    pub(crate) fn clear(&self, buffer: &Buffer) -> Result<()> {
        self.record(buffer.size(), |batch| {
            batch.use_buffers([(buffer, true)].into_iter())?;
            Ok(Command::Clear { buffer: buffer.0.raw.clone(), size: buffer.size() })
        })
    }

    fn record(&self, work: u64, command: impl FnOnce(&mut Batch) -> Result<Command>) -> Result<()> {
        self.poller.loss.check()?;
        let mut batch = lock(&self.batch);
        if !batch.commands.is_empty() && batch.work.saturating_add(work) > self.caps.work_per_submit {
            self.submit(&mut batch);
        }
        let command = command(&mut batch)?;
        batch.commands.push(command);
        batch.work = batch.work.saturating_add(work);
        if batch.urgent || batch.commands.len() >= MAX_COMMANDS || batch.uniforms.len() > UNIFORM_BYTES / 2 {
            self.submit(&mut batch);
        }
        Ok(())
    }

    /// Submits what is recorded, with any uploads before it.
    pub(crate) fn flush(&self) {
        self.submit(&mut lock(&self.batch));
    }

    /// Submits the batch and leaves a new one. A failure goes to the batch's verdict, and so to the buffers it wrote.
    pub(super) fn submit(&self, batch: &mut Batch) -> (Submission, Verdict) {
        let Batch { commands, uniforms, verdict, premises, .. } = std::mem::take(batch);
        let _span = tracing::debug_span!("submit", commands = commands.len()).entered();
        count(&self.counters.submits, 1);
        self.verdicts.watch(&self.device, verdict, premises, || {
            if !uniforms.is_empty() {
                self.queue.write_buffer(&self.uniforms, 0, &uniforms);
            }
            let mut timestamps = Timestamps::for_submit(self, commands.len());
            let index = self.queue.submit((!commands.is_empty()).then(|| self.encode(&commands, &mut timestamps)));
            self.pool.destroy_retired();
            if let Some(timestamps) = timestamps {
                timestamps.report(self);
                self.poller.drive(index.clone());
            }
            index
        })
    }

    fn encode(&self, commands: &[Command], timestamps: &mut Option<Timestamps>) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        // Neighbouring dispatches share a pass, unless each is timed.
        let shared = timestamps.is_none();
        let is_dispatch = |command: &Command| matches!(command, Command::Dispatch { .. });
        for run in commands.chunk_by(|a, b| shared && is_dispatch(a) && is_dispatch(b)) {
            match &run[0] {
                Command::Copy { from, bytes, to, at } => {
                    encoder.copy_buffer_to_buffer(from, bytes.start, to, *at, bytes.end - bytes.start);
                }
                Command::Clear { buffer, size } => encoder.clear_buffer(buffer, 0, Some(*size)),
                Command::Dispatch { pipeline, .. } => {
                    let timestamp_writes = timestamps.as_mut().map(|timestamps| timestamps.around(pipeline.name));
                    let mut pass =
                        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
                    run.iter().for_each(|command| self.encode_dispatch(&mut pass, command));
                }
            }
        }
        if let Some(timestamps) = timestamps {
            timestamps.resolve(&mut encoder);
        }
        encoder.finish()
    }

    fn encode_dispatch(&self, pass: &mut wgpu::ComputePass<'_>, command: &Command) {
        let Command::Dispatch { pipeline, buffers, workgroups: [x, y, z] } = command else { return };
        let entries = pipeline.binding_numbers.iter().zip(buffers).map(|(&binding, (buffer, bytes))| {
            let range =
                wgpu::BufferBinding { buffer, offset: bytes.start, size: NonZeroU64::new(bytes.end - bytes.start) };
            wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
        });
        let entries: Vec<_> = entries.collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: Some(pipeline.name), layout: &pipeline.layout, entries: &entries };
        pass.set_pipeline(&pipeline.raw);
        pass.set_bind_group(0, &self.device.create_bind_group(&descriptor), &[]);
        pass.dispatch_workgroups(*x, *y, *z);
    }
}

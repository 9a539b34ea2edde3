//! Recording commands in batches.

use std::ops::Range;
use std::sync::Arc;

use super::completion::RESERVED_BYTES;
use super::error_status::ErrorStatus;
use super::pipeline::Pipeline;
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
    /// Roughly the operations that it takes, with `WORK_PER_BYTE` for memory. Submits are filled by it.
    pub(crate) work: u64,
}

pub(super) enum Command {
    Dispatch { pipeline: Arc<Pipeline>, buffers: Vec<(wgpu::Buffer, Range<u64>)>, workgroups: [u32; 3] },
    Copy { from: wgpu::Buffer, bytes: Range<u64>, to: wgpu::Buffer, at: u64 },
    Clear { buffer: wgpu::Buffer, size: u64 },
}

impl Command {
    pub(super) fn is_dispatch(&self) -> bool {
        matches!(self, Command::Dispatch { .. })
    }
}

/// The commands recorded since the last submit.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) commands: Vec<Command>,
    pub(super) uniforms: Vec<u8>,
    pub(super) work: u64,
    /// The staging memory of the uploads that go ahead of the commands.
    pub(super) staged_bytes: u64,
    /// The buffer that the last command fills for the host.
    pub(super) read_back: Option<wgpu::Buffer>,
    pub(super) status: ErrorStatus,
    pub(super) dependencies: Vec<ErrorStatus>,
    /// The caller may use one of the buffers next, so the commands cannot wait for company.
    urgent: bool,
}

impl Batch {
    /// Makes this batch fail if `status` does.
    pub(super) fn rely_on(&mut self, status: &ErrorStatus) -> Result<()> {
        if status.is_open() && !status.is(&self.status) && !self.dependencies.iter().any(|known| known.is(status)) {
            self.dependencies.push(status.clone());
        }
        status.known()
    }

    /// Checks the buffers of the next command, and only then marks those that it writes.
    fn use_buffers<'a>(&mut self, buffers: impl Iterator<Item = (&'a Buffer, bool)> + Clone) -> Result<()> {
        for (buffer, _) in buffers.clone() {
            self.rely_on(&lock(&buffer.0.status))?;
            self.urgent |= buffer.is_external();
        }
        for (buffer, _) in buffers.filter(|&(_, writes)| writes) {
            *lock(&buffer.0.status) = self.status.clone();
        }
        Ok(())
    }

    /// A copy between two different buffers. Offsets and length are multiples of 4.
    pub(super) fn copy(&mut self, from: &Buffer, bytes: Range<u64>, to: &Buffer, at: u64) -> Result<Command> {
        self.use_buffers([(from, false), (to, true)].into_iter())?;
        Ok(Command::Copy { from: from.0.raw.clone(), bytes, to: to.0.raw.clone(), at })
    }

    pub(super) fn clear(&mut self, buffer: &Buffer) -> Result<Command> {
        self.use_buffers([(buffer, true)].into_iter())?;
        Ok(Command::Clear { buffer: buffer.0.raw.clone(), size: buffer.size() })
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
            batch.rely_on(&pipeline.status)?;
            batch.use_buffers(storage)?;
            let place = |binding: &Binding| match binding {
                Binding::Storage { buffer, bytes, .. } => (buffer.0.raw.clone(), bytes.clone()),
                Binding::Uniform(bytes) => {
                    let start = batch.uniforms.len().max(RESERVED_BYTES).next_multiple_of(self.caps.uniform_alignment);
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

    /// Records the zeroing of a buffer.
    #[cfg(any(feature = "reduce", feature = "cooperative-matrix"))]
    pub(crate) fn clear(&self, buffer: &Buffer) -> Result<()> {
        self.record(buffer.size() * super::WORK_PER_BYTE, |batch| batch.clear(buffer))
    }

    fn record(&self, work: u64, command: impl FnOnce(&mut Batch) -> Result<Command>) -> Result<()> {
        self.poller.loss.check()?;
        let mut batch = lock(&self.batch);
        if !batch.commands.is_empty() && batch.work.saturating_add(work) > self.work_budget() {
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
}

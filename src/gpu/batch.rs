//! Gathering commands in batches.

use std::sync::Arc;

use super::command::{Binding, Command, Group, Launch, Needs, Resource, Use};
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

/// The commands since the last submit.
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
}

impl Batch {
    /// Makes this batch fail if `status` does.
    pub(super) fn rely_on(&mut self, status: &ErrorStatus) -> Result<()> {
        if status.is_open() && !status.is(&self.status) && !self.dependencies.iter().any(|known| known.is(status)) {
            self.dependencies.push(status.clone());
        }
        status.known()
    }

    pub(super) fn rely_on_all(&mut self, needs: Needs<'_>) -> Result<()> {
        needs.status.map_or(Ok(()), |status| self.rely_on(status))?;
        let mut read = needs.buffers.iter().filter(|(_, used)| *used != Use::Makes);
        read.try_for_each(|(buffer, _)| self.rely_on(&lock(&buffer.0.status)))
    }

    pub(super) fn push(&mut self, command: Command, work: u64) {
        self.commands.push(command);
        self.work = self.work.saturating_add(work);
    }

    pub(super) fn may_touch(&self, raw: &wgpu::Buffer) -> bool {
        self.commands.iter().any(|command| command.may_touch(raw))
    }
}

/// Gives `status` to the buffers that are written.
pub(super) fn mark_written(buffers: &[(Buffer, Use)], status: &ErrorStatus) {
    for (buffer, _) in buffers.iter().filter(|(_, used)| *used != Use::Reads) {
        *lock(&buffer.0.status) = status.clone();
    }
}

impl Gpu {
    /// Held by a call from when it looks up its inputs' buffers until it has issued its commands.
    pub(crate) fn issuing(&self) -> impl Sized {
        lock(&self.issuers).clone()
    }

    /// Waits for the calls that may have looked up a buffer before its storage moved. It keeps no call from starting,
    /// since one may start within another.
    pub(crate) fn wait_for_issuers(&self) {
        // Whoever took the token before this one is still waiting for calls that matter here too.
        let _turn = lock(&self.waiting_for_issuers);
        let mut earlier = std::mem::take(&mut *lock(&self.issuers));
        while Arc::get_mut(&mut earlier).is_none() {
            std::thread::yield_now();
        }
    }

    /// Issues a dispatch, compiling the kernel if the cache lacks it.
    pub(crate) fn dispatch<K: Kernel>(&self, kernel: &K, launch: Launch) -> Result<()> {
        #[cfg(test)]
        if let Some(outcome) = self.stand_in(kernel, &launch) {
            return outcome;
        }
        self.poller.loss.check()?;
        self.issue_dispatch(self.pipeline(kernel), launch)
    }

    fn issue_dispatch(&self, pipeline: Arc<Pipeline>, launch: Launch) -> Result<()> {
        let (name, given, declared) = (pipeline.name, launch.bindings.len(), pipeline.binding_numbers.len());
        if given != declared {
            return Err(Error::Driver(format!("{name} declares {declared} bindings and was given {given}")));
        }
        tracing::trace!(kernel = name, workgroups = ?launch.workgroups, "dispatch");
        let storage = launch.bindings.iter().filter_map(|binding| match binding {
            Binding::Storage { buffer, writes: true, .. } => Some((buffer.clone(), Use::Changes)),
            Binding::Storage { buffer, .. } => Some((buffer.clone(), Use::Reads)),
            _ => None,
        });
        let has_texture = !launch.bindings.iter().all(|it| matches!(it, Binding::Uniform(_) | Binding::Storage { .. }));
        let needs = Needs { buffers: &Vec::from_iter(storage), status: Some(&pipeline.status), has_texture };
        self.issue(needs, launch.work, &|uniforms| {
            let place = |binding: &Binding| match binding {
                Binding::Storage { buffer, bytes, .. } => {
                    Resource::Buffer(buffer.0.raw.clone(), buffer.0.start + bytes.start..buffer.0.start + bytes.end)
                }
                Binding::Uniform(bytes) => {
                    let start = uniforms.len().max(RESERVED_BYTES).next_multiple_of(self.caps.uniform_alignment);
                    uniforms.resize(start, 0);
                    uniforms.extend(bytes);
                    Resource::Parameters(start as u64..uniforms.len() as u64)
                }
                Binding::Texture(view) => Resource::Texture(view.clone()),
            };
            let group = Group::Unbound(launch.bindings.iter().map(place).collect());
            Command::Dispatch { pipeline: pipeline.clone(), group, workgroups: launch.workgroups }
        })
    }

    /// Issues the zeroing of a buffer.
    pub(crate) fn clear(&self, buffer: &Buffer) -> Result<()> {
        let needs = Needs { buffers: &[(buffer.clone(), Use::Changes)], ..Needs::default() };
        self.issue(needs, buffer.size() * super::pace::WORK_PER_BYTE, &|_| Command::clear(buffer))
    }

    /// Issues a copy of the start of a buffer of ours.
    pub(crate) fn copy(&self, from: &Buffer, to: &Buffer, bytes: u64) -> Result<()> {
        let needs = Needs { buffers: &[(from.clone(), Use::Reads), (to.clone(), Use::Changes)], ..Needs::default() };
        self.issue(needs, 2 * bytes * super::pace::WORK_PER_BYTE, &|_| Command::copy(from, 0..bytes, to))
    }

    /// Adds a command to the recording that this thread is making, or else to the batch. `command` appends its parameters.
    pub(super) fn issue(&self, needs: Needs<'_>, work: u64, command: &dyn Fn(&mut Vec<u8>) -> Command) -> Result<()> {
        self.spread_faults(needs.buffers, &[])?;
        if let Some(capture) = self.capture() {
            return capture.add(self, needs, work, command);
        }
        self.enqueue(needs, work, &|batch| {
            let command = command(&mut batch.uniforms);
            count(&self.counters.dispatches, command.is_dispatch().into());
            batch.push(command, work);
        })
    }

    /// Lets `fill` add commands to the batch, the first of which takes `work`.
    ///
    /// Commands on the caller's memory get a submit of their own at once. So they keep their order among the caller's
    /// submits, and one that the driver refuses takes no other with it.
    pub(super) fn enqueue(&self, needs: Needs<'_>, work: u64, fill: &dyn Fn(&mut Batch)) -> Result<()> {
        self.poller.loss.check()?;
        let (mut batch, is_external) = (lock(&self.batch), needs.is_external());
        if !batch.commands.is_empty() && (is_external || batch.work.saturating_add(work) > self.work_budget()) {
            self.submit(&mut batch);
        }
        batch.rely_on_all(needs)?;
        fill(&mut batch);
        let status = batch.status.clone();
        if is_external || batch.commands.len() >= MAX_COMMANDS || batch.uniforms.len() > UNIFORM_BYTES / 2 {
            self.submit(&mut batch);
        }
        match status.known() {
            // Nothing of a refused submit has run, so the buffers are as they were.
            Err(refusal @ Error::Driver(_)) if is_external => return Err(refusal),
            _ => mark_written(needs.buffers, &status),
        }
        Ok(())
    }
}

//! Commands with all that they need, to be run any number of times.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::capture::Draft;
use super::command::{Command, Needs, Use};
use super::error_status::ErrorStatus;
use super::fault::Fault;
use super::{Buffer, Gpu, Life, count};
use crate::Result;

/// Each may take two timestamps.
const MAX_TIMED_COMMANDS: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

/// The commands of a recording, with their bind groups, parameters and buffers.
pub(crate) struct Replay {
    commands: Vec<(Command, u64)>,
    buffers: Vec<(Buffer, Use)>,
    has_texture: bool,
    lives: Vec<Arc<Life>>,
    /// Those that the commands check for. Any of them fails all that a run writes.
    faults: Vec<Arc<Fault>>,
    status: ErrorStatus,
}

impl Replay {
    pub(super) fn new(gpu: &Gpu, draft: Draft) -> Result<Replay> {
        let Draft { batch, mut commands, buffers, has_texture, lives, faults, .. } = draft;
        let ((), status) = gpu.error_scopes.watch(&gpu.device, batch.status, batch.dependencies, || {
            let parameters = super::buffer::for_parameters(&gpu.device, batch.uniforms.len().max(16));
            gpu.queue.write_buffer(&parameters, 0, &batch.uniforms);
            commands.iter_mut().for_each(|(command, _)| command.bind(&gpu.device, &parameters));
        });
        // With the uploads and the inputs' own commands on their way, encoding has nothing to submit.
        gpu.flush();
        for (buffer, used) in &buffers {
            buffer.0.recordings.fetch_add(1, Ordering::Relaxed);
            buffer.0.writing_recordings.fetch_add((*used != Use::Reads).into(), Ordering::Relaxed);
        }
        let replay = Replay { commands, buffers, has_texture, lives, faults, status };
        gpu.poller.loss.check().and(replay.status.known()).map(|()| replay)
    }

    pub(crate) fn dispatches(&self) -> usize {
        self.commands.iter().filter(|(command, _)| command.is_dispatch()).count()
    }

    fn check(&self) -> Result<()> {
        self.lives.iter().find_map(|life| life.get()).cloned().map_or(Ok(()), Err)
    }

    fn needs(&self) -> Needs<'_> {
        Needs { buffers: &self.buffers, status: Some(&self.status), has_texture: self.has_texture }
    }

    /// Issues the commands again.
    pub(crate) fn run(&self, gpu: &Gpu) -> Result<()> {
        self.check()?;
        gpu.spread_faults(&self.buffers, &self.faults)?;
        if let Some(capture) = gpu.capture() {
            capture.prolong(&self.lives);
            self.faults.iter().for_each(|fault| capture.note_fault(fault));
            return self.commands.iter().enumerate().try_for_each(|(index, (command, work))| {
                capture.add(gpu, if index == 0 { self.needs() } else { Needs::default() }, *work, &|_| command.clone())
            });
        }
        gpu.enqueue(self.needs(), self.commands.first().map_or(0, |first| first.1), &|batch| {
            let budget = gpu.work_budget();
            for (command, work) in &self.commands {
                let is_full = batch.work.saturating_add(*work) > budget || batch.commands.len() >= MAX_TIMED_COMMANDS;
                if is_full && !batch.commands.is_empty() {
                    let earlier = gpu.submit(batch).status;
                    batch.dependencies.push(earlier);
                }
                batch.push(command.clone(), *work);
            }
            count(&gpu.counters.dispatches, self.dispatches() as u64);
        })
    }

    /// Adds the commands to the caller's encoder.
    #[cfg(feature = "wgpu-31")]
    pub(crate) fn encode(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        gpu.poller.loss.check().and(self.check())?;
        gpu.check_not_recording("encoding another")?;
        gpu.spread_faults(&self.buffers, &self.faults)?;
        let mut batch = crate::task::lock(&gpu.batch);
        // What was issued before must run before what the caller submits.
        if self.buffers.iter().any(|(buffer, _)| batch.may_touch(&buffer.0.raw)) {
            gpu.submit(&mut batch);
        }
        super::batch::Batch::default().rely_on_all(self.needs())?;
        super::batch::mark_written(&self.buffers, &self.status);
        drop(batch);
        self.buffers.iter().for_each(|(buffer, _)| buffer.0.is_spent.store(true, Ordering::Relaxed));
        for run in self.commands.chunk_by(|a, b| a.0.is_dispatch() && b.0.is_dispatch()) {
            if run[0].0.is_dispatch() {
                let descriptor = wgpu::ComputePassDescriptor { label: Some("treefold"), timestamp_writes: None };
                let mut pass = encoder.begin_compute_pass(&descriptor);
                run.iter().for_each(|(command, _)| command.encode_dispatch(&mut pass));
            } else {
                run[0].0.encode_copy(encoder);
            }
        }
        count(&gpu.counters.dispatches, self.dispatches() as u64);
        Ok(())
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        for (buffer, used) in &self.buffers {
            // The caller may have yet to submit an encoder that holds the commands.
            if !buffer.0.is_spent.load(Ordering::Relaxed) {
                buffer.0.recordings.fetch_sub(1, Ordering::Relaxed);
                buffer.0.writing_recordings.fetch_sub((*used != Use::Reads).into(), Ordering::Relaxed);
            }
        }
    }
}

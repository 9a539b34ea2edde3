//! Encoding a batch, and handing it to the queue.

use super::batch::Batch;
use super::command::Command;
use super::completion::Completion;
use super::error_status::ErrorStatus;
use super::pace::Instant;
use super::poller::Submission;
use super::timestamps::Timestamps;
use super::{Gpu, count};
use crate::task::lock;

pub(super) struct Submitted {
    pub(super) index: Submission,
    pub(super) status: ErrorStatus,
    /// What the batch's read-back buffer should end with, if the device counts its work.
    pub(super) receipt: Option<u32>,
}

impl Gpu {
    /// Submits what has been issued, with any uploads before it.
    pub(crate) fn flush(&self) {
        self.submit(&mut lock(&self.batch));
    }

    /// Submits the batch and leaves a new one. A failure goes to the batch's status, and so to the buffers it wrote.
    pub(super) fn submit(&self, batch: &mut Batch) -> Submitted {
        let mut batch = std::mem::take(batch);
        let _span = tracing::debug_span!("submit", commands = batch.commands.len()).entered();
        count(&self.counters.submits, 1);
        let (status, dependencies) = (batch.status.clone(), std::mem::take(&mut batch.dependencies));
        let ((index, receipt), status) = self.error_scopes.watch(&self.device, status, dependencies, || {
            let mut timestamps = Timestamps::for_submit(self, batch.commands.len());
            let mut completion = self.completion.as_ref().map(lock);
            let (encoded, receipt) = self.encode(&mut batch, &mut timestamps, completion.as_deref_mut());
            let submitted = lock(&self.pace).learns_from(batch.work).then(Instant::now);
            let index = self.queue.submit(encoded);
            if let Some(completion) = completion.as_mut().filter(|_| index.is_some()) {
                completion.accept();
            }
            self.pool.destroy_retired();
            if let Some(timestamps) = timestamps {
                timestamps.report(self);
                self.poller.drive(index.clone());
            }
            if let Some(submitted) = submitted {
                let (pace, work) = (self.pace.clone(), batch.work);
                self.poller.after(index.clone(), move || lock(&pace).learn(work, submitted, Instant::now()));
            }
            (index, receipt)
        });
        #[cfg(not(target_arch = "wasm32"))]
        lock(&self.backlog).push(index.clone(), batch.staged_bytes);
        Submitted { index, status, receipt }
    }

    /// Uploads the batch's parameters and encodes its commands. Also returns the receipt to expect.
    fn encode(
        &self,
        batch: &mut Batch,
        timestamps: &mut Option<Timestamps>,
        mut completion: Option<&mut Completion>,
    ) -> (Option<wgpu::CommandBuffer>, Option<u32>) {
        if let Some(completion) = &mut completion {
            completion.mark_uploads(&mut batch.uniforms);
        }
        #[cfg(test)]
        batch.uniforms.truncate(if completion.as_mut().is_some_and(|it| it.aborts()) { 0 } else { usize::MAX });
        if !batch.uniforms.is_empty() {
            self.queue.write_buffer(&self.uniforms, 0, &batch.uniforms);
        }
        if batch.commands.is_empty() && completion.is_none() {
            return (None, None);
        }

        batch.commands.iter_mut().for_each(|command| command.bind(&self.device, &self.uniforms));
        // Neighbouring dispatches share a pass, unless each is timed.
        let shared = timestamps.is_none();
        let runs = batch.commands.chunk_by(|a, b| a.is_dispatch() == b.is_dispatch() && (shared || !a.is_dispatch()));
        // Only a pass counts, so one comes first, even if it is empty.
        let lacks_pass = completion.is_some() && !batch.commands.first().is_some_and(Command::is_dispatch);
        let mut runs = lacks_pass.then_some(&[][..]).into_iter().chain(runs).peekable();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut receipt = None;
        while let Some(run) = runs.next() {
            let encoder = &mut encoder;
            #[cfg(test)]
            let mut aborted = self.device.create_command_encoder(&Default::default());
            #[cfg(test)]
            let encoder = if completion.as_mut().is_some_and(|it| it.aborts()) { &mut aborted } else { encoder };
            if run.iter().all(Command::is_dispatch) {
                self.encode_pass(encoder, run, timestamps, completion.as_deref_mut());
                continue;
            }
            run.iter().for_each(|command| command.encode_copy(encoder));
            if let Some(completion) = &mut completion {
                completion.mark_copies(encoder);
                let read_back = batch.read_back.as_ref().filter(|_| runs.peek().is_none());
                receipt = read_back.map(|read_back| completion.copy_receipt(encoder, read_back));
            }
        }
        if let Some(timestamps) = timestamps {
            timestamps.resolve(&mut encoder);
        }
        (Some(encoder.finish()), receipt)
    }

    fn encode_pass(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        dispatches: &[Command],
        timestamps: &mut Option<Timestamps>,
        completion: Option<&mut Completion>,
    ) {
        let timestamp_writes = match (timestamps, dispatches) {
            (Some(timestamps), [Command::Dispatch { pipeline, .. }]) => Some(timestamps.around(pipeline.name)),
            _ => None,
        };
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        dispatches.iter().for_each(|command| command.encode_dispatch(&mut pass));
        if let Some(completion) = completion {
            completion.mark_pass(&mut pass);
        }
    }
}

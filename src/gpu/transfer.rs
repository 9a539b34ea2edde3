//! Moving bytes to and from the device.

use std::ops::Range;

use futures_channel::oneshot;
use tracing::Instrument;

use super::buffer::{READ_BACK, STORAGE};
use super::verdict::Verdict;
use super::{Buffer, Gpu, count};
use crate::task::lock;
use crate::{Error, Result};

/// Bytes in one piece of staging memory. Pieces this small come from blocks that the allocator keeps mapped.
const STAGING_BYTES: usize = 8 << 20;

/// The end of a submit, to wait for with [`Gpu::reached`].
pub(crate) struct Fence {
    done: oneshot::Receiver<()>,
    verdict: Verdict,
}

/// A copy to the host that is on its way.
struct Download {
    /// `None` once it has been read and unmapped.
    staging: Option<Buffer>,
    mapped: Option<oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>>,
    /// The wanted bytes within `staging`.
    wanted: Range<usize>,
}

impl Drop for Download {
    fn drop(&mut self) {
        // An abandoned buffer is mapped, or will be, so nothing may copy into it again.
        if let Some(staging) = &self.staging {
            staging.leave_pool();
        }
    }
}

impl Gpu {
    /// A new storage buffer that holds `bytes`.
    pub(crate) fn upload(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = match self.options.poison {
            true => self.allocate(bytes.len() as u64)?,
            false => self.allocate_as(bytes.len() as u64, STORAGE)?,
        };
        self.write(&buffer, 0, bytes)?;
        count(&self.counters.bytes_uploaded, bytes.len() as u64);
        Ok(buffer)
    }

    /// Writes `bytes` from `offset`, a multiple of 4, after all recorded commands. A last partial word is padded.
    pub(crate) fn write(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        let _span = tracing::trace_span!("upload", bytes = bytes.len()).entered();
        let (words, tail) = bytes.split_at(bytes.len() / 4 * 4);
        let mut last_word = [if self.options.poison { 0xff } else { 0 }; 4];
        last_word[..tail.len()].copy_from_slice(tail);
        let mut at = offset;
        for piece in words.chunks(STAGING_BYTES).chain((!tail.is_empty()).then_some(&last_word[..])) {
            self.write_with(buffer, |queue, raw| queue.write_buffer(raw, at, piece))?;
            at += piece.len() as u64;
            if piece.len() == STAGING_BYTES {
                // The GPU fetches this piece while the next is staged.
                self.flush();
            }
        }
        Ok(())
    }

    /// Runs a queue write to `buffer` in its place among the recorded commands.
    pub(super) fn write_with(&self, buffer: &Buffer, write: impl FnOnce(&wgpu::Queue, &wgpu::Buffer)) -> Result<()> {
        self.poller.loss.check()?;
        {
            // The queue's writes go ahead of the commands that are not yet submitted.
            let mut batch = lock(&self.batch);
            if batch.touches(&buffer.0.raw) {
                self.submit(&mut batch);
            }
        }
        let before = lock(&buffer.0.verdict).clone();
        let ((), verdict) =
            self.verdicts.watch(&self.device, Verdict::default(), vec![before], || write(&self.queue, &buffer.0.raw));
        *lock(&buffer.0.verdict) = verdict.clone();
        self.poller.loss.check().and(verdict.known())
    }

    /// Fills `out` from the buffer, starting at byte `offset`, once the recorded commands have run.
    pub(crate) async fn read_into(&self, buffer: &Buffer, offset: u64, out: &mut [u8]) -> Result<()> {
        let span = tracing::debug_span!("read back", bytes = out.len());
        let piece_bytes = STAGING_BYTES.min(self.caps.max_buffer as usize / 2);
        let reading = async {
            // One piece is on its way while the one before it is copied out.
            let mut previous = None;
            for (index, piece) in out.chunks_mut(piece_bytes).enumerate() {
                let download = self.start_download(buffer, offset + (index * piece_bytes) as u64, piece.len())?;
                if let Some((download, piece)) = previous.replace((download, piece)) {
                    self.finish_download(download, piece).await?;
                }
            }
            match previous {
                Some((download, piece)) => self.finish_download(download, piece).await,
                None => self.poller.loss.check(),
            }
        };
        reading.instrument(span).await
    }

    /// The first `len` values of a buffer.
    pub(crate) async fn read<T: bytemuck::Pod>(&self, buffer: &Buffer, len: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); len];
        self.read_into(buffer, 0, bytemuck::cast_slice_mut(&mut values)).await?;
        Ok(values)
    }

    fn start_download(&self, buffer: &Buffer, offset: u64, len: usize) -> Result<Download> {
        let words = offset / 4 * 4..(offset + len as u64).next_multiple_of(4);
        let staging = self.allocate_as(words.end - words.start, READ_BACK)?;
        self.copy(buffer, words.clone(), &staging, 0)?;
        let (index, _) = self.submit(&mut lock(&self.batch));
        let (sender, mapped) = oneshot::channel();
        self.verdicts.watch(&self.device, Verdict::default(), Vec::new(), || {
            staging.0.raw.map_async(wgpu::MapMode::Read, ..staging.size(), |outcome| drop(sender.send(outcome)));
        });
        self.poller.drive(index);
        count(&self.counters.bytes_downloaded, len as u64);
        let skip = (offset - words.start) as usize;
        Ok(Download { staging: Some(staging), mapped: Some(mapped), wanted: skip..skip + len })
    }

    async fn finish_download(&self, mut download: Download, out: &mut [u8]) -> Result<()> {
        let (Some(staging), Some(mapped)) = (download.staging.clone(), download.mapped.take()) else { return Ok(()) };
        let mapped = self.poller.loss.wait_for(mapped).await?;
        let verdict = lock(&staging.0.verdict).clone();
        self.verdicts.outcome(&verdict).await?;
        let lost = |cause: &dyn std::fmt::Display| {
            // Firefox fails a mapping some time before it reports the loss.
            let cause = format!("a result could not be read: {cause}");
            self.poller.loss.report(cause.clone());
            Error::DeviceLost(cause)
        };
        mapped.map_err(|error| lost(&error))?;
        let view = staging.0.raw.get_mapped_range(..staging.size()).map_err(|error| lost(&error))?;
        out.copy_from_slice(&view[download.wanted.clone()]);
        drop(view);
        self.verdicts.watch(&self.device, Verdict::default(), Vec::new(), || staging.0.raw.unmap());
        download.staging = None;
        self.poller.loss.check()
    }

    /// Submits what is recorded, and marks the point at which it is done.
    pub(crate) fn fence(&self) -> Fence {
        let (sender, done) = oneshot::channel();
        let mut batch = lock(&self.batch);
        let (index, verdict) = self.submit(&mut batch);
        self.queue.on_submitted_work_done(|| _ = sender.send(()));
        self.poller.drive(index);
        Fence { done, verdict }
    }

    pub(crate) async fn reached(&self, fence: Fence) -> Result<()> {
        self.poller.loss.wait_for(fence.done).await?;
        self.verdicts.outcome(&fence.verdict).await
    }
}

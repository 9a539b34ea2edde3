//! Moving bytes to and from the device.

use std::ops::Range;
use std::sync::Arc;

use futures_channel::oneshot;
use tracing::Instrument;

use super::buffer::READ_BACK;
use super::command::Command;
use super::completion::RESERVED_BYTES;
use super::error_status::ErrorStatus;
use super::fault::{Fault, FaultRecord};
use super::{Buffer, Gpu, count};
use crate::task::lock;
use crate::{Error, Result};

/// Bytes in one piece of staging memory. Pieces this small come from blocks that the allocator keeps mapped.
const STAGING_BYTES: usize = 8 << 20;
/// What some drivers take for the smallest upload.
const MIN_STAGING_BYTES: u64 = 64 << 10;

/// The end of a submit, to wait for with [`Gpu::reached`].
pub(crate) struct Fence(End);

enum End {
    Signal {
        done: oneshot::Receiver<()>,
        status: ErrorStatus,
    },
    /// Where the device counts its work, a fence is a download of the receipt alone.
    Receipt(Result<Download>),
}

/// A copy to the host that is on its way.
struct Download {
    /// `None` once it has been read and unmapped.
    staging: Option<Buffer>,
    mapped: Option<oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>>,
    /// The wanted bytes within `staging`.
    wanted: Range<usize>,
    receipt: Option<u32>,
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
        let len = bytes.len() as u64;
        let buffer = match len {
            #[cfg(not(target_arch = "wasm32"))]
            MIN_STAGING_BYTES.. if self.caps.shares_memory => self.upload_in_place(bytes)?,
            _ => {
                let buffer = self.allocate_for_upload(len)?;
                self.write(&buffer, 0, bytes)?;
                buffer
            }
        };
        count(&self.counters.bytes_uploaded, len);
        Ok(buffer)
    }

    /// Writes `bytes` from `offset`, a multiple of 4, after all issued commands. A last partial word is padded.
    pub(crate) fn write(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        let _span = tracing::trace_span!("upload", bytes = bytes.len()).entered();
        let (words, tail) = bytes.split_at(bytes.len() / 4 * 4);
        let mut last_word = [if self.options.poison { 0xff } else { 0 }; 4];
        last_word[..tail.len()].copy_from_slice(tail);
        let mut at = offset;
        for piece in words.chunks(STAGING_BYTES).chain((!tail.is_empty()).then_some(&last_word[..])) {
            self.write_with(buffer, piece.len() as u64, |queue, raw| queue.write_buffer(raw, at, piece))?;
            at += piece.len() as u64;
        }
        Ok(())
    }

    /// Runs a queue write of `bytes` to `buffer` in its place among the issued commands.
    pub(super) fn write_with(
        &self,
        buffer: &Buffer,
        bytes: u64,
        write: impl FnOnce(&wgpu::Queue, &wgpu::Buffer),
    ) -> Result<()> {
        // A browser cannot block; it has its own queue for what a page writes.
        #[cfg(not(target_arch = "wasm32"))]
        self.wait_for_backlog();
        self.poller.loss.check()?;
        {
            // The queue's writes go ahead of the commands that are not yet submitted.
            let mut batch = lock(&self.batch);
            if batch.may_touch(&buffer.0.raw) {
                self.submit(&mut batch);
            }
        }
        let before = lock(&buffer.0.status).clone();
        let ((), status) = self
            .error_scopes
            .watch(&self.device, ErrorStatus::default(), vec![before], || write(&self.queue, &buffer.0.raw));
        *lock(&buffer.0.status) = status.clone();
        self.note_staged(bytes);
        self.poller.loss.check().and(status.known())
    }

    /// Counts host memory that is not free again before the batch has run.
    pub(super) fn note_staged(&self, bytes: u64) {
        let mut batch = lock(&self.batch);
        batch.staged_bytes += bytes.max(MIN_STAGING_BYTES);
        if batch.staged_bytes >= STAGING_BYTES as u64 {
            // The GPU fetches these while the next are staged.
            self.submit(&mut batch);
        }
    }

    /// Fills `out` from a buffer, starting at byte `offset`, once the issued commands have run. It asks for the buffer
    /// before each piece.
    pub(crate) async fn read_into<'a>(
        &self,
        buffer: &(dyn Fn() -> Result<&'a Buffer> + Sync),
        offset: u64,
        out: &mut [u8],
    ) -> Result<()> {
        let span = tracing::debug_span!("read back", bytes = out.len());
        let piece_bytes = STAGING_BYTES.min(self.caps.max_buffer as usize / 2);
        let reading = async {
            let faults = self.fetch_faults(buffer()?)?;
            // One piece is on its way while the one before it is copied out.
            let mut previous = None;
            for (index, piece) in out.chunks_mut(piece_bytes).enumerate() {
                let download = {
                    let _issuing = self.issuing();
                    self.start_download(buffer()?, offset + (index * piece_bytes) as u64, piece.len())?
                };
                if let Some((download, piece)) = previous.replace((download, piece)) {
                    self.finish_download(download, piece).await?;
                }
            }
            match previous {
                Some((download, piece)) => self.finish_download(download, piece).await?,
                None => self.poller.loss.check()?,
            }
            self.judge_faults(faults).await
        };
        reading.instrument(span).await
    }

    /// Starts the download of each of a buffer's [faults](super::fault), and says whether that is its last state.
    fn fetch_faults(&self, buffer: &Buffer) -> Result<Vec<(Arc<Fault>, bool, Download)>> {
        let fetch = |fault: Arc<Fault>| {
            let is_final = !fault.may_change();
            self.start_download(&fault.record, 0, size_of::<FaultRecord>()).map(|download| (fault, is_final, download))
        };
        buffer.faults().into_iter().map(fetch).collect()
    }

    async fn judge_faults(&self, faults: Vec<(Arc<Fault>, bool, Download)>) -> Result<()> {
        for (fault, is_final, download) in faults {
            let mut record = FaultRecord::default();
            self.finish_download(download, bytemuck::cast_slice_mut(&mut record)).await?;
            fault.judge(&record, is_final)?;
        }
        Ok(())
    }

    /// The first `len` values of a buffer.
    #[cfg(any(feature = "reduce", feature = "cooperative-matrix"))]
    pub(crate) async fn read<T: bytemuck::Pod>(&self, buffer: &Buffer, len: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); len];
        self.read_into(&|| Ok(buffer), 0, bytemuck::cast_slice_mut(&mut values)).await?;
        Ok(values)
    }

    fn start_download(&self, buffer: &Buffer, offset: u64, len: usize) -> Result<Download> {
        let words = offset / 4 * 4..(offset + len as u64).next_multiple_of(4);
        let skip = (offset - words.start) as usize;
        let download = self.download(skip..skip + len, Some((buffer, words)))?;
        count(&self.counters.bytes_downloaded, len as u64);
        Ok(download)
    }

    /// Submits the batch with a last command that copies these words to a read-back buffer, and asks for that buffer.
    fn download(&self, wanted: Range<usize>, words: Option<(&Buffer, Range<u64>)>) -> Result<Download> {
        self.check_not_recording("reading a result")?;
        // No data ever lies in the place of a receipt, where it could pass for one.
        let reserved = if self.completion.is_some() { RESERVED_BYTES } else { 0 };
        let staging = self.allocate_as((wanted.end + reserved) as u64, READ_BACK)?;
        // Held to the end, so that the polling thread is not first sent to wait for another thread's later submit.
        let mut batch = lock(&self.batch);
        batch.rely_on(&lock(&staging.0.status))?;
        let command = match words {
            Some((from, words)) => {
                batch.rely_on(&lock(&from.0.status)).map(|()| Command::copy(from, words, &staging))?
            }
            None => Command::clear(&staging),
        };
        batch.commands.push(command);
        *lock(&staging.0.status) = batch.status.clone();
        batch.read_back = Some(staging.0.raw.clone());
        let submitted = self.submit(&mut batch);
        let (sender, mapped) = oneshot::channel();
        self.error_scopes.watch(&self.device, ErrorStatus::default(), Vec::new(), || {
            let bytes = ..self.mapped_bytes(&staging);
            staging.0.raw.map_async(wgpu::MapMode::Read, bytes, |outcome| drop(sender.send(outcome)));
        });
        self.poller.drive(submitted.index);
        Ok(Download { staging: Some(staging), mapped: Some(mapped), wanted, receipt: submitted.receipt })
    }

    fn mapped_bytes(&self, staging: &Buffer) -> u64 {
        if self.completion.is_some() { staging.0.raw.size() } else { staging.size() }
    }

    async fn finish_download(&self, mut download: Download, out: &mut [u8]) -> Result<()> {
        let (Some(staging), Some(mapped)) = (download.staging.clone(), download.mapped.take()) else { return Ok(()) };
        let mapped = self.poller.loss.wait_for(mapped).await?;
        let status = lock(&staging.0.status).clone();
        self.error_scopes.outcome(&status).await?;
        // Firefox fails a mapping some time before it reports the loss.
        let lost = |cause: &dyn std::fmt::Display| self.lost(format!("a result could not be read: {cause}"));
        mapped.map_err(|error| lost(&error))?;
        let view = staging.0.raw.get_mapped_range(..self.mapped_bytes(&staging)).map_err(|error| lost(&error))?;
        download.receipt.map_or(Ok(()), |expected| self.check_receipt(&view, expected))?;
        out.copy_from_slice(&view[download.wanted.clone()]);
        drop(view);
        self.error_scopes.watch(&self.device, ErrorStatus::default(), Vec::new(), || staging.0.raw.unmap());
        download.staging = None;
        self.poller.loss.check()
    }

    /// Gives the device up.
    pub(super) fn lost(&self, cause: String) -> Error {
        self.poller.loss.report(cause.clone());
        Error::DeviceLost(cause)
    }

    /// Submits what has been issued, and marks the point at which it is done.
    pub(crate) fn fence(&self) -> Fence {
        if self.completion.is_some() || self.is_recording() {
            return Fence(End::Receipt(self.download(0..0, None)));
        }
        let (sender, done) = oneshot::channel();
        let mut batch = lock(&self.batch);
        let submitted = self.submit(&mut batch);
        self.poller.after(submitted.index, move || _ = sender.send(()));
        Fence(End::Signal { done, status: submitted.status })
    }

    pub(crate) async fn reached(&self, fence: Fence) -> Result<()> {
        match fence.0 {
            End::Signal { done, status } => {
                self.poller.loss.wait_for(done).await?;
                self.error_scopes.outcome(&status).await
            }
            End::Receipt(download) => self.finish_download(download?, &mut []).await,
        }
    }
}

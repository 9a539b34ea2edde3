//! Uploads to a device that shares the host's memory: kernels bind the very buffer that the host has filled.
//!
//! Only a mapped buffer can be filled, and wgpu maps one only when the device has done with it. So the pool hands these
//! out in turns, and a new one is made while all are busy.

use std::sync::atomic::Ordering;

use super::buffer::SHARED;
use super::error_status::ErrorStatus;
use super::{Buffer, Gpu, GpuOptions};
use crate::Result;
use crate::task::lock;

/// The feature that this takes, or none where kernels would read such a buffer across a bus.
pub(super) fn feature(options: &GpuOptions, adapter: &wgpu::AdapterInfo) -> wgpu::Features {
    let is_shared = matches!(adapter.device_type, wgpu::DeviceType::IntegratedGpu | wgpu::DeviceType::Cpu);
    // The tests below run on a discrete GPU too.
    match options.optional_features && (is_shared || (cfg!(test) && options.poison)) {
        true => wgpu::Features::MAPPABLE_PRIMARY_BUFFERS,
        false => wgpu::Features::empty(),
    }
}

impl Gpu {
    pub(super) fn upload_in_place(&self, bytes: &[u8]) -> Result<Buffer> {
        let _span = tracing::trace_span!("upload", bytes = bytes.len()).entered();
        self.wait_for_backlog();
        self.map_idle_buffers();
        let buffer = self.allocate_as(bytes.len() as u64, SHARED)?;
        if let Err(error) = self.fill(&buffer, bytes) {
            // It may still be mapped.
            buffer.leave_pool();
            return Err(error);
        }
        self.note_upload(&buffer);
        self.note_staged(bytes.len() as u64);
        Ok(buffer)
    }

    fn fill(&self, buffer: &Buffer, bytes: &[u8]) -> Result<()> {
        let view = buffer.0.raw.get_mapped_range_mut(..buffer.size());
        let mut view = view.map_err(|error| self.lost(format!("an upload could not be written: {error}")))?;
        view.slice(..bytes.len()).copy_from_slice(bytes);
        view.slice(bytes.len()..).fill(if self.options.poison { 0xff } else { 0 });
        drop(view);
        buffer.0.raw.unmap();
        self.poller.loss.check()
    }

    fn map_idle_buffers(&self) {
        let due = {
            // A submit that names a buffer which is being mapped would be refused.
            let batch = lock(&self.batch);
            self.pool.claim_unmapped(|raw| !batch.may_touch(raw))
        };
        for (raw, is_mapped) in due {
            let note = move |outcome: Result<(), _>| is_mapped.store(outcome.is_ok(), Ordering::Release);
            let map = || raw.map_async(wgpu::MapMode::Write, .., note);
            self.error_scopes.watch(&self.device, ErrorStatus::default(), Vec::new(), map);
        }
        self.poller.look(&self.device);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Wait;

    const WORDS: usize = 50_001;

    fn sharing() -> Gpu {
        let gpu = Gpu::open(GpuOptions { poison: true, ..GpuOptions::default() }).wait().unwrap();
        assert!(gpu.caps.shares_memory, "the tests need an adapter that can share memory");
        gpu
    }

    fn words(round: u32) -> Vec<u32> {
        (0..WORDS as u32).map(|at| at * 7 + round).collect()
    }

    #[test]
    fn a_loop_of_uploads_fills_one_buffer_again_and_again() {
        let gpu = sharing();
        for round in 0..20 {
            let buffer = gpu.upload(bytemuck::cast_slice(&words(round))).unwrap();
            assert_eq!(buffer.0.raw.usage(), SHARED);
            assert_eq!(gpu.read::<u32>(&buffer, WORDS).wait().unwrap(), words(round));
        }
        // One is for reading back. The polling thread may be in the way of a mapping, which takes one more.
        assert!(gpu.counters.buffers_created.load(Ordering::Relaxed) <= 4);
    }

    #[test]
    fn a_dropped_upload_stays_as_it_is_for_the_commands_that_read_it() {
        let gpu = sharing();
        let copy = |round| {
            let to = gpu.zeroed(4 * WORDS as u64).unwrap();
            gpu.copy(&gpu.upload(bytemuck::cast_slice(&words(round))).unwrap(), &to, 4 * WORDS as u64).unwrap();
            (round, to)
        };
        for (round, copied) in Vec::from_iter((0..200).map(copy)) {
            assert_eq!(gpu.read::<u32>(&copied, WORDS).wait().unwrap(), words(round));
        }
    }
}

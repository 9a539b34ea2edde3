//! Bounding the staging memory of uploads, which wgpu takes anew for each and frees when the device has fetched it.

use std::collections::VecDeque;

use super::Gpu;
use super::poller::Submission;
use crate::task::lock;

/// More than a stream has in flight, so that a stream waits at its own fences and never blocks.
const MAX_BYTES: u64 = 64 << 20;

/// The submits with uploads that the device may not have fetched yet, oldest first.
#[derive(Default)]
pub(super) struct Backlog<Submit = Submission> {
    submits: VecDeque<(Submit, u64)>,
    bytes: u64,
}

impl<Submit> Backlog<Submit> {
    pub(super) fn push(&mut self, submit: Submit, bytes: u64) {
        if bytes > 0 {
            self.submits.push_back((submit, bytes));
            self.bytes += bytes;
        }
    }

    /// Takes off the oldest submits until the rest are within the bound, and returns the last of them.
    fn take_excess(&mut self) -> Option<Submit> {
        let mut last = None;
        while self.bytes > MAX_BYTES
            && let Some((submit, bytes)) = self.submits.pop_front()
        {
            self.bytes -= bytes;
            last = Some(submit);
        }
        last
    }
}

impl Gpu {
    /// Blocks while the device is too far behind with uploads.
    pub(super) fn wait_for_backlog(&self) {
        let excess = lock(&self.backlog).take_excess();
        if let Some(submit) = excess {
            self.poller.block_until(&self.device, &submit);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::Wait;
    use crate::gpu::GpuOptions;

    /// Mesa's submits wait for each other, so only a model can fall behind: it fetches nothing until it is waited for.
    #[test]
    fn an_upload_waits_for_just_enough_of_a_stalled_device() {
        let mut rng = rand::rngs::StdRng::seed_from_u64(1);
        let sizes: Vec<u64> = (0..1000).map(|_| rng.random_range(1..16 << 20)).collect();
        let (mut backlog, mut fetched) = (Backlog::default(), 0);
        for (submit, &bytes) in sizes.iter().enumerate() {
            let in_flight = |from: usize| sizes[from..submit].iter().sum::<u64>();
            if let Some(awaited) = backlog.take_excess() {
                assert!(in_flight(awaited) > MAX_BYTES);
                fetched = awaited + 1;
            }
            assert!(in_flight(fetched) <= MAX_BYTES);
            backlog.push(submit, bytes);
        }
    }

    #[test]
    fn large_and_tiny_uploads_are_submitted_and_waited_for() {
        for (bytes, uploads) in [(4 << 20, 40), (4, 2500)] {
            let (gpu, data) = (Gpu::open(GpuOptions::default()).wait().unwrap(), vec![1; bytes]);
            (0..uploads).for_each(|_| drop(gpu.upload(&data).unwrap()));
            assert!((MAX_BYTES..=MAX_BYTES + (8 << 20)).contains(&lock(&gpu.backlog).bytes));
        }
    }
}

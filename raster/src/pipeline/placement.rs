//! The one choice of a side for all kernels of a job.

use treefold::Workload;

use crate::{Error, Job, Result, Source};

/// About what exact statistics take for each byte.
const REDUCING: u64 = 12;

/// What a job does with the values of its layers.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    /// Each thread adds them to results that it reads at the end.
    Streamed,
    /// They are reduced window by window.
    #[cfg(feature = "zones")]
    Reduced,
    /// They come back to the host.
    Kept,
}

/// The work on so many pixels of a source, in so many windows.
pub(crate) struct Demand<'a> {
    pub source: &'a Source,
    pub pixels: u64,
    pub windows: usize,
}

impl<'a> Demand<'a> {
    pub fn of_all(source: &'a Source) -> Self {
        Self { source, pixels: source.tiling().pixels(), windows: source.tiling().len() }
    }
}

impl Job {
    /// Runs `work` on a job whose kernels all go to one side, so that every window and pass is rounded alike. If that
    /// was the GPU and it fails under `Device::Auto`, the work starts again on the CPU.
    pub(crate) fn placed<T>(
        &self,
        demands: &[Demand],
        usage: Use,
        mut work: impl FnMut(&Job) -> Result<T>,
    ) -> Result<T> {
        let workload = self.workload(demands, usage);
        let mut attempt = || work(&self.with_context(self.context().for_job(workload)));
        match attempt() {
            Err(Error::Compute(error)) if self.context().falls_back(&error) => attempt(),
            outcome => outcome,
        }
    }

    fn workload(&self, demands: &[Demand], usage: Use) -> Workload {
        let mut workload = Workload::default();
        for &Demand { source, pixels, windows } in demands {
            let layers = source.layers();
            let results: u64 = layers.iter().map(|layer| layer.dtype().size() as u64).sum();
            let computing: u64 = layers.iter().flat_map(|layer| &layer.program).map(|program| program.cost()).sum();
            let (returned, reducing) = if matches!(usage, Use::Kept) { (results, 0) } else { (0, REDUCING * results) };
            let add = |total: &mut u64, each: u64| *total = total.saturating_add(each.saturating_mul(pixels));
            add(&mut workload.bytes, source.pixel_bytes() as u64 + returned);
            add(&mut workload.operations, computing + reducing);
            let reads = if matches!(usage, Use::Streamed) { windows.min(self.threads) } else { windows };
            workload.reads += (reads * layers.len()) as u64;
            workload.threads = workload.threads.max(windows.min(self.threads));
        }
        workload
    }
}

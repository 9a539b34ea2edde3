//! What a context has done so far.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::Context;

/// Running totals of a [`Context`], and the present size of its caches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Calls that ran on the GPU.
    pub gpu_calls: u64,
    /// Calls that ran on the CPU.
    pub cpu_calls: u64,
    /// Dispatches that found their pipeline in the cache.
    pub pipeline_hits: u64,
    /// Pipelines compiled.
    pub pipeline_misses: u64,
    /// Pipelines in the cache now.
    pub pipelines_cached: u64,
    /// Buffers that the pool did not have and the driver made.
    pub buffers_created: u64,
    /// Bytes of all storage buffers asked for, whether the pool had them or not.
    pub bytes_requested: u64,
    /// Bytes of the GPU buffers in use now.
    pub bytes_in_use: u64,
    /// Bytes of the GPU buffers that wait in the pool now.
    pub bytes_pooled: u64,
    /// Bytes of data sent to the GPU.
    pub bytes_uploaded: u64,
    /// Bytes read back from the GPU.
    pub bytes_downloaded: u64,
    /// Kernel dispatches.
    pub dispatches: u64,
    /// Submits to the GPU's queue.
    pub submits: u64,
    /// The time of all finished dispatches by the GPU's clock, if [timestamps](crate::ContextRequest::timestamps) are on.
    pub kernel_time: Duration,
}

impl Context {
    /// What this context has done so far.
    pub fn counters(&self) -> Counters {
        let read = |counter: &AtomicU64| counter.load(Ordering::Relaxed);
        let calls =
            Counters { gpu_calls: read(&self.0.gpu_calls), cpu_calls: read(&self.0.cpu_calls), ..Default::default() };
        let Ok(gpu) = self.gpu() else { return calls };
        let (bytes_in_use, bytes_pooled) = gpu.memory();
        Counters {
            pipeline_hits: read(&gpu.counters.pipeline_hits),
            pipeline_misses: read(&gpu.counters.pipeline_misses),
            pipelines_cached: gpu.pipelines_cached() as u64,
            buffers_created: read(&gpu.counters.buffers_created),
            bytes_requested: read(&gpu.counters.bytes_requested),
            bytes_in_use,
            bytes_pooled,
            bytes_uploaded: read(&gpu.counters.bytes_uploaded),
            bytes_downloaded: read(&gpu.counters.bytes_downloaded),
            dispatches: read(&gpu.counters.dispatches),
            submits: read(&gpu.counters.submits),
            kernel_time: Duration::from_nanos(read(&gpu.counters.kernel_nanos)),
            ..calls
        }
    }
}

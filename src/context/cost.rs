//! The estimate by which `Device::Auto` picks a side for each call.

use crate::cpu::{CHUNK, INLINE_CHUNKS};
use crate::{DeviceClass, Error, Result};

/// What a call reads and does.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Work {
    /// Read and written, on whichever side it runs.
    pub(crate) bytes: u64,
    /// What it must move to run on the GPU, and to run on the CPU.
    pub(crate) upload_bytes: u64,
    pub(crate) download_bytes: u64,
    /// Arithmetic operations, where they and not the bytes may decide the time.
    pub(crate) operations: u64,
}

/// One core reaches about this share of the memory bandwidth of all.
const BANDWIDTH_OF_A_CORE: f64 = 0.25;

/// The speeds from which [`Device::Auto`](crate::Device::Auto) estimates a call's time on each side.
///
/// A side takes the longer of its memory and its arithmetic time, plus the transfer of the inputs that it lacks. The
/// GPU also takes one round trip, and so does the CPU when it needs data from the GPU. The CPU's rates are those of all
/// its threads, of which a small call uses few. An upload is shared among as many calls as have read the array so far.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CostModel {
    /// Seconds from a submit to its result.
    pub round_trip: f64,
    /// Bytes a second between host and GPU.
    pub transfer_rate: f64,
    /// Bytes a second that a kernel reads and writes.
    pub gpu_bandwidth: f64,
    /// Bytes a second that a CPU twin reads and writes.
    pub cpu_bandwidth: f64,
    /// Arithmetic operations a second on the GPU.
    pub gpu_throughput: f64,
    /// Arithmetic operations a second on the CPU.
    pub cpu_throughput: f64,
}

/// Reasoned figures for a mid-range discrete GPU beside a desktop CPU.
impl Default for CostModel {
    fn default() -> Self {
        // A browser gives one thread of 128-bit vectors, and a round trip through another process.
        let browser = cfg!(target_arch = "wasm32");
        CostModel {
            round_trip: if browser { 1e-3 } else { 1e-4 },
            transfer_rate: if browser { 3e9 } else { 8e9 },
            gpu_bandwidth: 300e9,
            cpu_bandwidth: if browser { 2e9 } else { 20e9 },
            gpu_throughput: 5e12,
            cpu_throughput: if browser { 10e9 } else { 200e9 },
        }
    }
}

impl CostModel {
    pub(super) fn of_class(class: DeviceClass) -> CostModel {
        let (gpu_bandwidth, gpu_throughput) = match class {
            DeviceClass::Apple => (100e9, 2e12),
            DeviceClass::Intel | DeviceClass::Other => (50e9, 1e12),
            DeviceClass::Mobile => (25e9, 300e9),
            _ => return CostModel::default(),
        };
        CostModel { gpu_bandwidth, gpu_throughput, ..CostModel::default() }
    }

    pub(super) fn checked(self) -> Result<CostModel> {
        let rates =
            [self.transfer_rate, self.gpu_bandwidth, self.cpu_bandwidth, self.gpu_throughput, self.cpu_throughput];
        match self.round_trip >= 0.0 && rates.iter().all(|&rate| rate > 0.0) {
            true => Ok(self),
            false => Err(Error::Argument("a cost model needs positive rates and a round trip of 0 or more".into())),
        }
    }

    pub(super) fn favours_gpu(&self, work: Work, threads: usize) -> bool {
        let running =
            |bandwidth: f64, throughput: f64| (work.bytes as f64 / bandwidth).max(work.operations as f64 / throughput);
        let moving = |bytes: u64| self.round_trip + bytes as f64 / self.transfer_rate;
        let gpu = moving(work.upload_bytes) + running(self.gpu_bandwidth, self.gpu_throughput);
        let fetch = if work.download_bytes > 0 { moving(work.download_bytes) } else { 0.0 };
        let busy = busy_threads(work.bytes / 4, threads) as f64;
        let share = busy / threads as f64;
        let bandwidth = self.cpu_bandwidth * share.max(busy * BANDWIDTH_OF_A_CORE).min(1.0);
        gpu < fetch + running(bandwidth, self.cpu_throughput * share)
    }
}

/// The threads that a CPU twin keeps busy with so many elements.
fn busy_threads(elements: u64, threads: usize) -> u64 {
    let chunks = elements.div_ceil(CHUNK as u64);
    if chunks <= INLINE_CHUNKS as u64 { 1 } else { chunks.min(threads as u64) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_call_is_held_against_one_thread_of_many() {
        let model = CostModel { round_trip: 3e-5, cpu_throughput: 1e12, ..CostModel::default() };
        // 4.8 million operations take all 32 threads 5 microseconds, and the one that would run them 150.
        let work = Work { bytes: 400_000, operations: 4_800_000, ..Work::default() };
        assert!(model.favours_gpu(work, 32));
        assert!(!model.favours_gpu(work, 1));
    }
}

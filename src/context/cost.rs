//! The speeds of a machine, and the time that work takes on each of its sides.

use crate::{DeviceClass, Error, Result};

/// The speeds from which [`Device::Auto`](crate::Device::Auto) estimates the time of work on each side.
///
/// A side takes the longer of its memory and its arithmetic time, plus the transfer of the data that it lacks. The GPU
/// also takes a round trip for each result, and so does the CPU when it needs data from the GPU. An upload is shared
/// among as many calls as have read the array so far. The device is opened, and a kernel compiled, only once the time
/// that this would have saved so far exceeds its cost.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CostModel {
    /// Seconds to load the driver and open the device.
    pub opening: f64,
    /// Seconds to compile a kernel.
    pub compiling: f64,
    /// Seconds from a submit to its result.
    pub round_trip: f64,
    /// Bytes a second that one core copies to or from the memory that the GPU reaches.
    pub staging_rate: f64,
    /// Bytes a second between that memory and the GPU's own.
    pub transfer_rate: f64,
    /// Bytes a second that a kernel reads and writes.
    pub gpu_bandwidth: f64,
    /// Arithmetic operations a second on the GPU.
    pub gpu_throughput: f64,
    /// Bytes a second that a CPU twin reads and writes on one core.
    pub core_bandwidth: f64,
    /// Arithmetic operations a second on one core.
    pub core_throughput: f64,
    /// The most bytes a second of all cores together.
    pub cpu_bandwidth: f64,
    /// The most operations a second of all cores together.
    pub cpu_throughput: f64,
}

/// Reasoned figures for a mid-range discrete GPU. Those for a core are measured on a server's.
impl Default for CostModel {
    fn default() -> Self {
        // A browser gives one thread of 128-bit vectors, and a round trip through another process.
        let browser = cfg!(target_arch = "wasm32");
        CostModel {
            opening: 0.15,
            compiling: 0.05,
            round_trip: if browser { 1e-3 } else { 1e-4 },
            staging_rate: if browser { 5e9 } else { 8e9 },
            transfer_rate: if browser { 5e9 } else { 10e9 },
            gpu_bandwidth: 300e9,
            gpu_throughput: 5e12,
            core_bandwidth: if browser { 2e9 } else { 11e9 },
            core_throughput: if browser { 10e9 } else { 50e9 },
            cpu_bandwidth: 45e9,
            cpu_throughput: 2e12,
        }
    }
}

/// What a call or a job reads and does.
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

/// How work uses the host.
#[derive(Debug, Clone, Copy)]
pub(super) struct Crew {
    /// The cores that its CPU twins keep busy.
    pub(super) cores: usize,
    /// The threads that would each stage data and wait for the GPU.
    pub(super) callers: usize,
    /// How often each of those would wait.
    pub(super) waits: u64,
}

impl CostModel {
    /// An integrated GPU has the host's memory, whoever made it.
    pub(super) fn of_device(class: DeviceClass, is_integrated: bool) -> CostModel {
        let (gpu_bandwidth, gpu_throughput) = match class {
            DeviceClass::Mobile => (25e9, 300e9),
            DeviceClass::Apple => (100e9, 2e12),
            _ if is_integrated => (45e9, 1e12),
            _ => return CostModel::default(),
        };
        // What would cross a bus is copied within that memory.
        CostModel { gpu_bandwidth, gpu_throughput, transfer_rate: gpu_bandwidth / 2.0, ..CostModel::default() }
    }

    pub(super) fn checked(self) -> Result<CostModel> {
        let of_gpu = [self.staging_rate, self.transfer_rate, self.gpu_bandwidth, self.gpu_throughput];
        let of_cpu = [self.core_bandwidth, self.core_throughput, self.cpu_bandwidth, self.cpu_throughput];
        let times = [self.opening, self.compiling, self.round_trip];
        match times.iter().all(|&time| time >= 0.0) && of_gpu.iter().chain(&of_cpu).all(|&rate| rate > 0.0) {
            true => Ok(self),
            false => Err(Error::Argument("a cost model needs positive rates, and times of 0 or more".into())),
        }
    }

    /// The seconds that an open GPU with its kernels compiled saves on `work`. Negative if it is slower.
    pub(super) fn saving(&self, work: Work, Crew { cores, callers, waits }: Crew) -> f64 {
        let running =
            |bandwidth: f64, throughput: f64| (work.bytes as f64 / bandwidth).max(work.operations as f64 / throughput);
        let moving = |bytes: u64| {
            let per_byte = 1.0 / (self.staging_rate * callers as f64) + 1.0 / self.transfer_rate;
            self.round_trip * waits as f64 + bytes as f64 * per_byte
        };
        let gpu = moving(work.upload_bytes) + running(self.gpu_bandwidth, self.gpu_throughput);
        let of_cores = |one: f64, all: f64| all.min(one * cores as f64);
        let cpu = running(
            of_cores(self.core_bandwidth, self.cpu_bandwidth),
            of_cores(self.core_throughput, self.cpu_throughput),
        );
        cpu + if work.download_bytes > 0 { moving(work.download_bytes) } else { 0.0 } - gpu
    }
}

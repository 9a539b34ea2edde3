//! The shape of the counting pass for each class of device.

use crate::exec::Sweep;
use crate::gpu::{DeviceClass, Gpu};

pub(super) struct Tuning {
    pub(super) sweep: Sweep,
    /// Counters that each invocation has to itself.
    pub(super) private_words: u32,
    /// Counters in workgroup memory.
    pub(super) shared_words: u32,
    /// The most copies of a table that fits neither. With none, workgroup memory caches the table instead.
    pub(super) table_copies: u32,
}

/// Two totals share workgroup memory with the counters, and WebGPU rounds each variable up to 16 bytes.
const RESERVED_WORDS: u32 = 16;

pub(super) fn tuning(gpu: &Gpu) -> Tuning {
    let tuning = match gpu.info.class() {
        // On Mesa, 256 bins take half as long in private counters as in shared ones. Compiling takes about a millisecond
        // for each private word, so there are no more than that.
        DeviceClass::Software => Tuning {
            sweep: Sweep { workgroup_size: 8, unroll: 1, min_steps: 512, max_steps: 8192, workgroups: 64 },
            private_words: 264,
            shared_words: 8192,
            table_copies: 8,
        },
        // Reasoned, not measured. A workgroup clears and flushes up to 4,096 counters, so it takes at least four times
        // as many elements. 16 KiB leave room for several workgroups on each core.
        _ => Tuning {
            sweep: Sweep { workgroup_size: 256, unroll: 2, min_steps: 16, max_steps: 1024, workgroups: 1024 },
            private_words: 0,
            shared_words: 4096,
            table_copies: 0,
        },
    };
    let shared_words = tuning.shared_words.min(gpu.caps.workgroup_bytes / 4 - RESERVED_WORDS);
    Tuning { sweep: tuning.sweep.within_limits(gpu), shared_words, ..tuning }
}

//! The shape of the counting pass for each class of device.

use crate::gpu::{DeviceClass, Gpu};
use crate::kernels::Sweep;

pub(super) struct Tuning {
    pub(super) sweep: Sweep,
    /// Words of workgroup memory for counters.
    pub(super) words: u32,
    /// Whether each invocation gets counters of its own when they fit.
    pub(super) columns: bool,
    /// Whether workgroup memory caches a table that does not fit it.
    pub(super) cache: bool,
}

/// Two totals share workgroup memory with the counters, and WebGPU rounds each variable up to 16 bytes.
const RESERVED_WORDS: u32 = 16;

pub(super) fn tuning(gpu: &Gpu) -> Tuning {
    let tuning = match gpu.info.class() {
        DeviceClass::Software => Tuning {
            sweep: Sweep { workgroup_size: 8, unroll: 1, min_steps: 512, max_steps: 8192, workgroups: 64 },
            words: 8192,
            columns: true,
            cache: false,
        },
        // A workgroup clears and flushes up to 4,096 counters, so it takes at least four times as many elements. 16 KiB
        // leave room for several workgroups on each core.
        _ => Tuning {
            sweep: Sweep { workgroup_size: 256, unroll: 2, min_steps: 16, max_steps: 1024, workgroups: 1024 },
            words: 4096,
            columns: false,
            cache: true,
        },
    };
    let words = tuning.words.min(gpu.caps.workgroup_bytes / 4 - RESERVED_WORDS);
    Tuning { sweep: tuning.sweep.within_limits(gpu), words, ..tuning }
}

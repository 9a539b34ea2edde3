//! The shapes of a sort for each class of device.

use crate::gpu::{DeviceClass, Gpu};

/// Who takes a block in a radix pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Worker {
    Invocation,
    Workgroup,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Tuning {
    pub(super) worker: Worker,
    pub(super) workgroup_size: u32,
    /// A block is a multiple of the first, and no longer than the second.
    pub(super) block_lens: [usize; 2],
    /// Enough blocks to fill the device.
    pub(super) blocks: usize,
    /// Lines up to this length are merged, since a radix pass pays for 256 counts in each.
    pub(super) longest_merged: usize,
    /// So few elements in all are merged too, which takes fewer dispatches.
    pub(super) few: usize,
}

pub(super) fn tuning(gpu: &Gpu) -> Tuning {
    match gpu.info.class() {
        // Blocks whose length is a power of two would evict each other from the cache.
        DeviceClass::Software => Tuning {
            worker: Worker::Invocation,
            workgroup_size: 8,
            block_lens: [1008, 16_128],
            blocks: 128,
            longest_merged: 96,
            few: 4096,
        },
        // `spread_tiled.wgsl` is written for this size and this tile.
        _ => Tuning {
            worker: Worker::Workgroup,
            workgroup_size: 128,
            block_lens: [2048, 1 << 17],
            blocks: 4096,
            longest_merged: 1024,
            few: 4096,
        },
    }
}

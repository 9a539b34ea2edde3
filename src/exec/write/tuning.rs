//! The shape of the element-wise kernel for each class of device.

use crate::exec::Sweep;
use crate::gpu::{DeviceClass, Gpu};

pub(crate) fn sweep(gpu: &Gpu) -> Sweep {
    let sweep = match gpu.info.class() {
        // A software driver runs one vector of invocations to its end, so only a narrow workgroup reads in order.
        DeviceClass::Software => {
            Sweep { workgroup_size: 8, unroll: 0, min_steps: 64, max_steps: 4096, workgroups: 256 }
        }
        _ => Sweep { workgroup_size: 256, unroll: 0, min_steps: 1, max_steps: 64, workgroups: 16_384 },
    };
    sweep.within_limits(gpu)
}

/// The side of the tiles in which a transposed input is read. One tile is one step of a workgroup of 256; on Mesa,
/// sides from 16 to 64 take the same time.
pub(super) const TILE: usize = 32;

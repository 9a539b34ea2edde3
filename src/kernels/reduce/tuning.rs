//! The shape of the reduction tree for each class of device.

use crate::gpu::{DeviceClass, Gpu};
use crate::kernels::Sweep;

pub(super) fn sweep(gpu: &Gpu) -> Sweep {
    let (workgroup_size, unroll, min_steps, workgroups) = match gpu.info.class() {
        // A software driver runs one vector of invocations to its end, so only a narrow workgroup reads in order.
        DeviceClass::Software => (8, 1, 256, 64),
        // Four 16-byte loads in flight for each invocation, and several workgroups for each of up to 150 cores.
        DeviceClass::Nvidia | DeviceClass::Amd => (256, 4, 4, 2048),
        DeviceClass::Mobile => (128, 2, 8, 128),
        _ => (256, 4, 4, 512),
    };
    Sweep { workgroup_size, unroll, min_steps, max_steps: 1024, workgroups }.within_limits(gpu)
}

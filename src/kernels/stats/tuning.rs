//! The shape of the exact kernels for each class of device.

use crate::gpu::{DeviceClass, Gpu};
use crate::kernels::Sweep;

/// An invocation ends by emptying its registers through atomics, so it takes more steps than in a plain reduction.
pub(super) fn sweep(gpu: &Gpu) -> Sweep {
    let (workgroup_size, min_steps, workgroups) = match gpu.info.class() {
        DeviceClass::Software => (8, 256, 64),
        // Some 60 registers an invocation: small workgroups pack a core better.
        DeviceClass::Nvidia | DeviceClass::Amd => (128, 16, 2048),
        _ => (128, 16, 512),
    };
    // A step whose elements all miss the window takes up to 75 loop turns.
    Sweep { workgroup_size, unroll: 1, min_steps, max_steps: 512, workgroups }.within_limits(gpu)
}

//! The shape of the exact kernels for each class of device.

use crate::exec::{Sweep, TunedChoice};
use crate::gpu::{DeviceClass, Gpu};

pub(crate) const SWEEP: TunedChoice<Sweep> = TunedChoice {
    name: "stats",
    built_in,
    #[cfg(feature = "tune")]
    alternatives,
};

/// An invocation ends by emptying its registers through atomics, so it takes more steps than in a plain reduction.
fn built_in(gpu: &Gpu) -> Sweep {
    let (workgroup_size, min_steps, workgroups) = match gpu.info.class() {
        DeviceClass::Software => (8, 256, 64),
        // Some 60 registers an invocation: small workgroups pack a core better.
        DeviceClass::Nvidia | DeviceClass::Amd => (128, 16, 2048),
        _ => (128, 16, 512),
    };
    // A step whose elements all miss the window takes some 45 loop turns at most.
    Sweep { workgroup_size, unroll: 0, min_steps, max_steps: 512, workgroups }.within_limits(gpu)
}

#[cfg(feature = "tune")]
fn alternatives(gpu: &Gpu) -> Vec<Sweep> {
    let (sizes, grids, min_steps) = match gpu.info.class() {
        DeviceClass::Software => ([8, 4, 16], [64, 16, 512], 256),
        _ => ([128, 256, 64], [2048, 512, 128], 16),
    };
    Sweep { workgroup_size: 0, unroll: 0, min_steps, max_steps: 512, workgroups: 0 }.variations(
        gpu,
        sizes,
        &[0, 2],
        grids,
    )
}

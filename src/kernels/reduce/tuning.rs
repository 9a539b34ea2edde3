//! The sweeps of the flat skeleton and of the exact accumulator, for each class of device.

use crate::exec::{Sweep, TunedChoice};
use crate::gpu::{DeviceClass, Gpu};

pub(crate) const FLAT: TunedChoice<Sweep> = TunedChoice {
    name: "reduce",
    built_in: flat,
    #[cfg(feature = "tune")]
    alternatives: |gpu| alternatives(gpu, [256, 128, 512], &[4, 1], 4, 1024),
};

pub(crate) const EXACT: TunedChoice<Sweep> = TunedChoice {
    name: "stats",
    built_in: exact,
    #[cfg(feature = "tune")]
    alternatives: |gpu| alternatives(gpu, [128, 256, 64], &[0, 2], 16, 512),
};

fn flat(gpu: &Gpu) -> Sweep {
    let (workgroup_size, unroll, min_steps, workgroups) = match gpu.info.class() {
        // A software driver runs one vector of invocations to its end, so only a narrow workgroup reads in order.
        DeviceClass::Software => (8, 4, 256, 64),
        // Four 16-byte loads in flight for each invocation, and several workgroups for each of up to 150 cores.
        DeviceClass::Nvidia | DeviceClass::Amd => (256, 4, 4, 2048),
        DeviceClass::Mobile => (128, 2, 8, 128),
        _ => (256, 4, 4, 512),
    };
    Sweep { workgroup_size, unroll, min_steps, max_steps: 1024, workgroups }.within_limits(gpu)
}

/// An invocation ends by emptying its registers through atomics, so it takes more steps than in a plain reduction.
fn exact(gpu: &Gpu) -> Sweep {
    let (workgroup_size, min_steps, workgroups) = match gpu.info.class() {
        DeviceClass::Software => (8, 256, 64),
        // Some 60 registers an invocation: small workgroups pack a core better.
        DeviceClass::Nvidia | DeviceClass::Amd => (128, 16, 2048),
        _ => (128, 16, 512),
    };
    // A step whose elements all miss the window takes some 45 loop turns at most.
    Sweep { workgroup_size, unroll: 0, min_steps, max_steps: 512, workgroups }.within_limits(gpu)
}

/// `sizes` and `min_steps` are for hardware.
#[cfg(feature = "tune")]
fn alternatives(gpu: &Gpu, sizes: [u32; 3], unrolls: &[u32], min_steps: u32, max_steps: u32) -> Vec<Sweep> {
    let (sizes, grids, min_steps) = match gpu.info.class() {
        DeviceClass::Software => ([8, 4, 16], [64, 16, 512], 256),
        _ => (sizes, [2048, 512, 128], min_steps),
    };
    Sweep { workgroup_size: 0, unroll: 0, min_steps, max_steps, workgroups: 0 }.variations(gpu, sizes, unrolls, grids)
}

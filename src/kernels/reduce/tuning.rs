//! The shape of the reduction tree for each class of device.

use crate::exec::{Sweep, TunedChoice};
use crate::gpu::{DeviceClass, Gpu};

pub(crate) const SWEEP: TunedChoice<Sweep> = TunedChoice {
    name: "reduce",
    built_in,
    #[cfg(feature = "tune")]
    alternatives,
};

fn built_in(gpu: &Gpu) -> Sweep {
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

#[cfg(feature = "tune")]
fn alternatives(gpu: &Gpu) -> Vec<Sweep> {
    let (sizes, grids, min_steps) = match gpu.info.class() {
        DeviceClass::Software => ([8, 4, 16], [64, 16, 512], 256),
        _ => ([256, 128, 512], [2048, 512, 128], 4),
    };
    Sweep { workgroup_size: 0, unroll: 0, min_steps, max_steps: 1024, workgroups: 0 }.variations(
        gpu,
        sizes,
        &[4, 1],
        grids,
    )
}

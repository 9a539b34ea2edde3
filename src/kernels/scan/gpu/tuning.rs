//! The shapes of a scan for each class of device.

use crate::exec::Sweep;
use crate::gpu::{DeviceClass, Gpu};

pub(super) struct Tuning {
    /// A flat box takes the first tile that fits the device, whose workgroup is the square of this. Without one it takes slots.
    pub(super) tile_runs: &'static [usize],
    /// That of slots.
    pub(super) workgroup_size: usize,
    /// Fewer steps of a slot would not pay for writing and scanning the totals.
    pub(super) min_steps: usize,
    /// This bounds a slot's serial rounding error, and its loop.
    pub(super) max_steps: usize,
    /// As `max_steps`, down a column.
    pub(super) max_jumping_steps: usize,
    /// Enough to fill the device.
    pub(super) slots: usize,
}

impl Tuning {
    /// See [`Sweep::FEW_STEPS`].
    pub(super) fn with_few_steps(self) -> Tuning {
        let few = Sweep::FEW_STEPS as usize;
        Tuning { tile_runs: &[], min_steps: few, max_steps: few, max_jumping_steps: few, ..self }
    }
}

pub(super) fn tuning(gpu: &Gpu) -> Tuning {
    match gpu.info.class() {
        // Barriers are slow on a software driver, and a processor's prefetcher follows a few dozen rows at most.
        DeviceClass::Software => Tuning {
            tile_runs: &[],
            workgroup_size: 64,
            min_steps: 32,
            max_steps: 128,
            max_jumping_steps: 48,
            slots: 1 << 11,
        },
        // Reasoned: four 16-byte loads in flight for each invocation, and a full set of those for each of 128 cores.
        class => Tuning {
            tile_runs: &[16, 8, 4],
            workgroup_size: 128,
            min_steps: 16,
            max_steps: 256,
            max_jumping_steps: 256,
            slots: if matches!(class, DeviceClass::Nvidia | DeviceClass::Amd) { 1 << 19 } else { 1 << 16 },
        },
    }
}

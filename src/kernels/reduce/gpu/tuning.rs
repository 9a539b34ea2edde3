//! The shapes of the axis kernel for each class of device.

use crate::exec::Sweep;
use crate::gpu::{DeviceClass, Gpu};

pub(super) struct Tuning {
    /// The first of these whose slots a tile fills well is taken.
    pub(super) workgroup_sizes: &'static [usize],
    /// A wide box is cut into tiles of at least this many columns.
    pub(super) min_columns: usize,
    /// Neighbouring slots read at least this many neighbouring elements, where a slab has them.
    pub(super) min_run: usize,
    /// Rows are folded only while that leaves each slot this many steps, since merging the folds costs too.
    pub(super) steps_before_folding: usize,
    /// Fewer steps would not pay for writing and merging a chunk's states.
    pub(super) min_steps: usize,
    /// This bounds a slot's serial rounding error, and its loop, which Mesa 22.3 ends after 65,535 turns.
    pub(super) max_steps: usize,
    /// As `max_steps`, for a tile that is narrower than its box, and so jumps in memory at each step.
    pub(super) max_jumping_steps: usize,
    /// A workgroup takes several unfolded tiles until it has this many steps.
    pub(super) workgroup_steps: usize,
    /// Enough to fill the device.
    pub(super) workgroups: usize,
}

impl Tuning {
    /// See [`Sweep::FEW_STEPS`].
    pub(super) fn with_few_steps(self) -> Tuning {
        let few = Sweep::FEW_STEPS as usize;
        Tuning {
            steps_before_folding: few,
            min_steps: few,
            max_steps: few,
            max_jumping_steps: few,
            workgroup_steps: few,
            ..self
        }
    }
}

pub(super) fn tuning(gpu: &Gpu) -> Tuning {
    match gpu.info.class() {
        // A software driver runs one vector of 8 invocations to its end, so only a narrow workgroup reads in order,
        // and a processor's prefetcher follows a few dozen rows at most. Folding later would normalise rows of 768
        // twice as fast on Mesa 26.2, but its longer serial sums cost accuracy.
        DeviceClass::Software => Tuning {
            workgroup_sizes: &[8, 24, 64],
            min_columns: 32,
            min_run: 1,
            steps_before_folding: 256,
            min_steps: 64,
            max_steps: 1024,
            max_jumping_steps: 64,
            workgroup_steps: 4096,
            workgroups: 64,
        },
        // Reasoned: 128 columns are one subgroup's 16-byte loads, and 8 elements one 32-byte sector.
        _ => Tuning {
            workgroup_sizes: &[256],
            min_columns: 128,
            min_run: 8,
            steps_before_folding: 16,
            min_steps: 16,
            max_steps: 256,
            max_jumping_steps: 256,
            workgroup_steps: 8,
            workgroups: 2048,
        },
    }
}

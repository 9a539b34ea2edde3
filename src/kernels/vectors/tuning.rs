//! When lines are reduced by a kernel of their own, for each class of device.

use crate::gpu::{DeviceClass, Gpu};

/// The least length of a line, and the least elements in all, from which that is faster than one kernel for both walks.
pub(super) struct TwoKernels {
    pub(super) line: usize,
    pub(super) elements: usize,
}

/// `None` where one kernel takes whatever fits its tiles.
pub(super) fn two_kernels(gpu: &Gpu) -> Option<TwoKernels> {
    match gpu.info.class() {
        // Such lines are shared among invocations, and Mesa 26.2 takes three times as long over a walk that follows a
        // barrier. Less data would not pay for the second compile.
        DeviceClass::Software => Some(TwoKernels { line: 512, elements: 1 << 20 }),
        _ => None,
    }
}

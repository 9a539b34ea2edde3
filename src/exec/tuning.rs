//! The tunings that the tuner may change.

use std::fmt::Debug;

use super::Sweep;
use crate::gpu::Gpu;

/// A kernel's shape, as the integers that a tuning file stores. Their order and meaning are part of that format.
pub(crate) trait Tunable: Copy + Debug {
    fn record(&self) -> Vec<u32>;
}

/// One choice among candidates. A stored record counts only if it is one of them, so no file can make a shader unsafe;
/// and so a candidate that has been released stays in its list.
pub(crate) struct TunedChoice<T> {
    /// Its name in a tuning file.
    pub(crate) name: &'static str,
    /// The choice for the device's class.
    pub(crate) built_in: fn(&Gpu) -> T,
    pub(crate) alternatives: fn(&Gpu) -> Vec<T>,
}

impl<T: Tunable> TunedChoice<T> {
    /// The tuned choice for this device, or else the built-in one.
    pub(crate) fn get(&self, gpu: &Gpu) -> T {
        let tuned = |record| (self.alternatives)(gpu).into_iter().find(|candidate| candidate.record() == record);
        gpu.tuned(self.name).and_then(tuned).unwrap_or_else(|| (self.built_in)(gpu))
    }
}

impl Tunable for Sweep {
    fn record(&self) -> Vec<u32> {
        vec![self.workgroup_size, self.unroll, self.min_steps, self.max_steps, self.workgroups]
    }
}

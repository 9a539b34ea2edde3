//! The tunings that the tuner may change.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use super::Sweep;
use crate::gpu::Gpu;

/// A kernel's shape, as the integers that a tuning file stores. Their order and meaning are part of that format.
pub(crate) trait Tunable: Copy + Debug {
    #[cfg(feature = "tune")]
    fn record(&self) -> Vec<u32>;

    /// The shape that `record` stands for, if it is within the device's limits and all that the kernel assumes. Some
    /// shaders run without bounds checks, so this alone keeps a file from making them unsafe, wrong or endless.
    fn checked(record: &[u32], built_in: Self, gpu: &Gpu) -> Option<Self>;
}

/// A shape that a tuning file can replace.
pub(crate) struct TunedChoice<T> {
    /// Its name in a tuning file.
    pub(crate) name: &'static str,
    /// The choice for the device's class.
    pub(crate) built_in: fn(&Gpu) -> T,
    #[cfg(feature = "tune")]
    pub(crate) alternatives: fn(&Gpu) -> Vec<T>,
}

impl<T: Tunable> TunedChoice<T> {
    /// The tuned choice for this device, or else the built-in one.
    pub(crate) fn get(&self, gpu: &Gpu) -> T {
        let built_in = (self.built_in)(gpu);
        gpu.tuned(self.name).and_then(|record| T::checked(&record, built_in, gpu)).unwrap_or(built_in)
    }
}

pub(crate) fn is_power_of_two_in(value: u32, range: RangeInclusive<u32>) -> bool {
    value.is_power_of_two() && range.contains(&value)
}

impl Tunable for Sweep {
    #[cfg(feature = "tune")]
    fn record(&self) -> Vec<u32> {
        vec![self.workgroup_size, self.unroll, self.min_steps, self.max_steps, self.workgroups]
    }

    fn checked(record: &[u32], built_in: Sweep, gpu: &Gpu) -> Option<Sweep> {
        let &[workgroup_size, unroll, min_steps, max_steps, workgroups] = record else { return None };
        // Exact sums have room for the carries of 1,024 invocations. A reduction takes fewer if its states need the room.
        let largest = gpu.caps.workgroup_size.min(1024);
        // The built-in most steps are what loops, rounding errors and exact sums allow. A grid rounds its steps up to
        // the unroll, which must not pass them. Very few would cut a source into a great many windows.
        let is_sound = is_power_of_two_in(workgroup_size, 4..=largest)
            && matches!(unroll, 0 | 1 | 2 | 4)
            && is_power_of_two_in(max_steps, 64..=built_in.max_steps)
            && (1..=max_steps).contains(&min_steps)
            && workgroups > 0;
        is_sound.then_some(Sweep { workgroup_size, unroll, min_steps, max_steps, workgroups })
    }
}

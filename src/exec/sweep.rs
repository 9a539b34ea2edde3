//! The shape of a kernel that passes once over a source, and its grid. The shader's side is `shaders/lib/sweep.wgsl`.

use crate::exec::{SourceKey, Window, WindowPlan};
use crate::gpu::{Binding, Gpu, Launch, Shader, include_wgsl};

/// A tuning. A step is one group of elements, 16 bytes or more, for each invocation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Sweep {
    /// A power of two.
    pub(crate) workgroup_size: u32,
    /// Steps in one turn of the loop over whole groups: 1, 2 or 4. With 0 there is no such loop, and every step is
    /// masked as the last must be; that leaves a single copy of a long body to compile.
    pub(crate) unroll: u32,
    /// Fewer steps would not pay for an invocation's start and end.
    pub(crate) min_steps: u32,
    /// This bounds an invocation's loop, which Mesa 22.3 ends after 65,535 turns, and its serial rounding error.
    pub(crate) max_steps: u32,
    /// Enough workgroups to fill the device. Beyond them, each takes more steps.
    pub(crate) workgroups: u32,
}

impl Sweep {
    /// The steps of an invocation that [needs few](crate::gpu::UserCode::needs_few_steps). Any unroll divides them.
    pub(crate) const FEW_STEPS: u32 = 4;

    pub(crate) fn with_few_steps(self) -> Sweep {
        Sweep { min_steps: Sweep::FEW_STEPS, max_steps: Sweep::FEW_STEPS, ..self }
    }

    pub(crate) fn within_limits(self, gpu: &Gpu) -> Sweep {
        Sweep { workgroup_size: self.workgroup_size.min(1 << gpu.caps.workgroup_size.ilog2()), ..self }
    }

    /// This sweep with every combination of these workgroup sizes, unrolls and grids.
    #[cfg(feature = "tune")]
    pub(crate) fn variations(self, gpu: &Gpu, sizes: [u32; 3], unrolls: &[u32], grids: [u32; 3]) -> Vec<Sweep> {
        let mut sweeps = Vec::new();
        for &unroll in unrolls {
            for workgroup_size in sizes.into_iter().filter(|&size| size <= gpu.caps.workgroup_size) {
                sweeps.extend(grids.map(|workgroups| Sweep { workgroup_size, unroll, workgroups, ..self }));
            }
        }
        sweeps
    }

    /// Declares `WG_SIZE`, `sweep` and the source.
    pub(crate) fn declare(&self, shader: &mut Shader, source: &SourceKey) {
        // Beside much work for each group, masks and loop turns cost little, and copies of it would slow the compile.
        let unroll = if source.is_light() { self.unroll } else { 0 };
        source.write(shader);
        shader.constant("WG_SIZE", self.workgroup_size).constant("UNROLL", unroll.max(1));
        shader.flag("UNMASKED_LOOP", unroll > 0);
        shader.include(include_wgsl!("lib/sweep"));
    }

    /// Windows that a grid of at most `max_workgroups` can cover.
    pub(crate) fn plan(&self, max_workgroups: u32, operations: u64) -> WindowPlan<'static> {
        let groups = u64::from(max_workgroups) * u64::from(self.workgroup_size * self.max_steps);
        WindowPlan {
            max_groups: usize::try_from(groups).unwrap_or(usize::MAX),
            steps: self.max_steps as usize,
            operations,
            sink: None,
        }
    }

    /// The workgroups for a window of that plan, and the steps of each.
    pub(crate) fn grid(&self, window: &Window, max_workgroups: u32) -> (u32, u32) {
        let rounds = window.groups.div_ceil(self.workgroup_size);
        let Sweep { min_steps, max_steps, .. } = if window.needs_few_steps { self.with_few_steps() } else { *self };
        let steps = rounds.div_ceil(self.workgroups.min(max_workgroups)).clamp(min_steps, max_steps);
        let steps = steps.next_multiple_of(self.unroll.max(1));
        (rounds.div_ceil(steps), steps)
    }
}

impl Window {
    /// A dispatch over this window. `own` are the kernel's bindings, which come before the source's.
    pub(crate) fn launch(&self, workgroups: u32, own: impl IntoIterator<Item = Binding>) -> Launch {
        let bindings = own.into_iter().chain(self.bindings.iter().cloned()).collect();
        Launch { bindings, workgroups: [workgroups, 1, 1], work: self.work }
    }
}

//! Kernels that visit each element of a source once and store to a view, as the element-wise kernel does.

use std::hash::{Hash, Hasher};

use crate::Result;
use crate::array::Layout;
use crate::exec::{Source, SourceKey, Sweep, WindowPlan, declare_lane, write_sweep};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Shader, include_wgsl};

/// With up to 400 turns of a loop in each, these stay within the 65,535 of Mesa 22.3.
const MAX_LOOPING_STEPS: u32 = 128;

/// The WGSL around `shaders/lib/visit.wgsl`. Each is a `static`, and is told from others by its address.
pub(super) struct Visitor {
    pub(super) files: &'static [&'static str],
    /// Roughly, for each element.
    pub(super) operations: u64,
    pub(super) has_loop: bool,
}

impl PartialEq for Visitor {
    fn eq(&self, other: &Visitor) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Visitor {}

impl Hash for Visitor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Visit {
    visitor: &'static Visitor,
    source: SourceKey,
    sweep: Sweep,
}

impl Kernel for Visit {
    const NAME: &'static str = "visit";

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        declare_lane(&mut shader, self.source.dtype(0).lane());
        self.sweep.declare(&mut shader, &self.source);
        self.visitor.files.iter().fold(shader.include(include_wgsl!("lib/visit")), |shader, file| shader.include(file));
        shader
    }
}

impl Visitor {
    /// `words` follow the steps in the shader's `Params`, and `own` is its binding 1, if it has one.
    pub(super) fn run(
        &'static self,
        gpu: &Gpu,
        source: &Source,
        sink: (&Buffer, &Layout),
        words: &[u32],
        own: Option<Binding>,
    ) -> Result<()> {
        let mut sweep = write_sweep(gpu);
        if self.has_loop {
            sweep.max_steps = sweep.max_steps.min(MAX_LOOPING_STEPS);
        }
        let plan = WindowPlan { sink: Some(sink), ..sweep.plan(gpu.caps.workgroups, self.operations) };
        for window in source.windows(gpu, &plan)? {
            let (workgroups, steps) = sweep.grid(&window, gpu.caps.workgroups);
            let params = Binding::uniform(&[&[steps], words].concat());
            let launch = window.launch(workgroups, [params].into_iter().chain(own.clone()));
            gpu.dispatch(&Visit { visitor: self, source: window.key, sweep }, launch)?;
        }
        Ok(())
    }
}

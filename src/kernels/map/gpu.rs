//! The element-wise kernel on the GPU.

use crate::Result;
use crate::array::Layout;
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Shader};
use crate::kernels::Sweep;
use crate::source::{Source, SourceKey, WindowPlan, declare_lane};

#[derive(Clone, PartialEq, Eq, Hash)]
struct Map {
    source: SourceKey,
    sweep: Sweep,
}

impl Kernel for Map {
    const NAME: &'static str = "map";

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        declare_lane(&mut shader, self.source.dtype(0).lane());
        self.source.write(&mut shader);
        self.sweep.declare(&mut shader);
        shader.include(include_str!("../../../shaders/map.wgsl"));
        shader
    }
}

pub(super) fn write(gpu: &Gpu, buffer: &Buffer, view: &Layout, source: &Source) -> Result<()> {
    let sweep = super::tuning::sweep(gpu);
    let plan = WindowPlan { sink: Some((buffer, view)), ..sweep.plan(gpu.caps.workgroups, 4) };
    for window in source.windows(gpu, &plan)? {
        let (workgroups, steps) = sweep.grid(&window, gpu.caps.workgroups);
        let launch = window.launch(workgroups, [Binding::uniform(&[steps])]);
        gpu.dispatch(&Map { source: window.key, sweep }, launch)?;
    }
    Ok(())
}

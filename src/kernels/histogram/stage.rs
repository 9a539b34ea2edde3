//! Stages: the small kernels before and after a counting pass, which do on the GPU what the host would do between passes.

use std::hash::{Hash, Hasher};

use super::pass::Parameters;
use crate::Result;
use crate::exec::declare_lane;
use crate::gpu::{Binding, Gpu, Kernel, Launch, Shader, include_wgsl};
use crate::numeric::Lane;

/// The invocations in a workgroup of a stage.
pub(crate) const STAGE_SIZE: usize = 64;

/// The WGSL of a stage or a rule, which its name stands for in the key of a pipeline.
pub(crate) struct Text {
    pub(crate) name: &'static str,
    pub(crate) files: &'static [&'static str],
}

/// The [`Text`] of a file of `shaders/` and those that it needs.
macro_rules! text {
    ($name:literal $(, $needed:literal)*) => {
        $crate::kernels::histogram::stage::Text {
            name: $name,
            files: &[$crate::gpu::include_wgsl!($name) $(, $crate::gpu::include_wgsl!($needed))*],
        }
    };
}
pub(crate) use text;

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        self.name == other.name
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Text {
    pub(super) fn declare<'a>(&self, shader: &'a mut Shader) -> &'a mut Shader {
        self.files.iter().fold(shader, |shader, file| shader.include(file))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Stage {
    pub(crate) text: &'static Text,
    /// That of the elements.
    pub(crate) lane: Lane,
}

impl Kernel for Stage {
    const NAME: &'static str = "histogram_stage";

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        declare_lane(&mut shader, self.lane);
        shader.constant("WG_SIZE", STAGE_SIZE as u32).constant("FEW", 0);
        self.text.declare(shader.include(include_wgsl!("histogram/keys")).include(include_wgsl!("histogram/stage")));
        shader
    }
}

impl Stage {
    /// Records at least so many workgroups. `buffers` start with the shader's `bounds`.
    pub(crate) fn run(&self, gpu: &Gpu, workgroups: usize, parameters: Parameters, buffers: &[Binding]) -> Result<()> {
        let grid = gpu.caps.grid(workgroups);
        let parameters = Parameters { workgroups: grid[0], ..parameters };
        let bindings = [&[Binding::uniform(&[parameters])], buffers].concat();
        // An invocation takes a few hundred turns of a short loop, or as many operations on doubles.
        let work = (workgroups * STAGE_SIZE) as u64 * 2048;
        gpu.dispatch(self, Launch { bindings, workgroups: grid, work })
    }
}

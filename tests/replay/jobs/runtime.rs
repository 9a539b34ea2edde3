//! The runtime's own shader. It does not go through `Gpu::dispatch`, so a kernel here dispatches its text.

use super::*;
use crate::Scalar;
use crate::gpu::{Binding, Kernel, Launch, Shader, include_wgsl};

#[derive(Clone, PartialEq, Eq, Hash)]
struct Completion;

impl Kernel for Completion {
    const NAME: &'static str = "completion";

    fn shader(&self) -> Shader {
        Shader::default().include(include_wgsl!("lib/completion")).clone()
    }
}

pub(in crate::replay) fn completion(jobs: &mut Jobs) {
    jobs.exact("three passes in two submits", |ctx| {
        let gpu = ctx.gpu()?;
        let state = gpu.zeroed(16)?;
        for serial in [1u32, 1, 2] {
            let bindings = vec![Binding::uniform(&[serial]), state.write()];
            gpu.dispatch(&Completion, Launch { bindings, workgroups: [1; 3], work: 1 })?;
        }
        Ok(gpu.read::<u32>(&state, 3).wait()?.into_iter().map(Scalar::from).collect())
    })
    .on(&[Plain]);
}

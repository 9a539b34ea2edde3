//! A user's element-wise function, as a program holds it.

use std::sync::Arc;

use crate::gpu::UserCode;
use crate::{Error, Result};

/// It gets a block of each operand and then any mask, and writes the results. Where the mask is 0 it calls nothing.
pub(crate) type OnBlocks = dyn Fn(&[&[u8]], &mut [u8]) + Send + Sync;

#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) name: String,
    /// As [`Node::cost`](super::Node::cost).
    pub(crate) cost: u32,
    pub(crate) shader: Arc<FunctionShader>,
    pub(crate) on_cpu: Option<Arc<OnBlocks>>,
}

/// All of a function that a kernel's text depends on.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct FunctionShader {
    pub(crate) code: UserCode,
    /// The name of `fn(live: vec4<bool>, a: vec4<u32>, …) -> vec4<u32>`, which leaves out the lanes that are not live.
    pub(crate) on_quads: String,
    pub(crate) parameters: usize,
}

impl Function {
    pub(crate) fn closure(&self) -> Result<&OnBlocks> {
        self.on_cpu.as_deref().ok_or_else(|| needs_gpu(&format!("`{}`", self.name)))
    }
}

/// The error of a user's operator that is to run on the CPU, and cannot.
pub(crate) fn needs_gpu(operator: &str) -> Error {
    Error::Unsupported(format!("{operator} has WGSL but no CPU closure, and this call cannot run on a GPU"))
}

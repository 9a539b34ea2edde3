//! The softmax on the GPU.

use crate::Result;
use crate::gpu::{Binding, Gpu, Kernel, Launch, Shader};
use crate::kernels::reduce::Lines;
use crate::kernels::vectors::rescale::{RescaleKey, Rescaling};

#[derive(Clone, PartialEq, Eq, Hash)]
struct SoftmaxKey(RescaleKey);

impl Kernel for SoftmaxKey {
    const NAME: &'static str = "softmax";
    // It walks the tiles of `reduce_axes`.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        self.0.shader()
    }
}

/// Its operator's file has all that the kernel needs.
pub(super) struct Softmax;

impl Rescaling for Softmax {
    fn bindings(&self, _: &Gpu, _: &Lines) -> Result<Option<Vec<Binding>>> {
        Ok(Some(Vec::new()))
    }

    fn dispatch(&self, gpu: &Gpu, key: RescaleKey, launch: Launch) -> Result<()> {
        gpu.dispatch(&SoftmaxKey(key), launch)
    }
}

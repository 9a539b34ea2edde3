//! The softmax along an axis.

mod cpu;
mod gpu;
mod operator;
mod real;

use super::rescale::rescale;
use crate::array::resolve_axis;
use crate::exec::{Call, Target, beside_two_bindings};
use crate::kernels::reduce::Lines;
use crate::{Array, DType, DynArray, Float, Result};

impl DynArray {
    /// `exp(x) / Σ exp(x)` along an axis, of which -1 is the last. Nothing overflows, whatever the values.
    ///
    /// Floats keep their type, and `f16` and `bf16` are computed in `f32`. Integers give `f64`. -∞ gives 0. A line that
    /// has +∞, a NaN, or nothing but -∞ is NaN throughout. Masked elements are left out, and stay masked.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let scores = ctx.array(&[1000f32, f32::NEG_INFINITY, 1000.0])?;
    /// assert_eq!(scores.softmax(-1)?.to_vec().wait()?, [0.5, 0.0, 0.5]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn softmax(&self, axis: isize) -> Result<DynArray> {
        let floats = self.cast_to(if self.dtype().is_float() { self.dtype() } else { DType::F64 })?;
        let (axis, mask) = (resolve_axis(axis, self.ndim())?, floats.mask_at_call()?);
        let scores = if mask.is_some() { floats.filled(f64::NEG_INFINITY)? } else { floats };
        let operator = operator::exponentials(&scores);
        let for_job = operator.clone();
        Call::new("softmax", &Vec::from_iter(&beside_two_bindings(vec![scores.clone()])?))
            .operations((2 * operator.text.operations).saturating_mul(scores.len() as u64))
            .gpu_can(&|gpu| operator.check_gpu(gpu, scores.shape()[axis]))
            .create(self.context(), scores.dtype(), self.shape(), move |target, inputs| {
                let (lines, operator) = (Lines::new(&inputs[0], axis..axis + 1), for_job.clone());
                Box::pin(async move {
                    match target {
                        _ if lines.array.is_empty() => Ok(()),
                        Target::Gpu(gpu, buffer) => rescale(gpu, &gpu::Softmax, &operator, &lines, buffer),
                        Target::Cpu(cpu, out) => cpu::softmax(cpu, &lines, out).await,
                    }
                })
            })?
            .with_joint_mask(mask)
    }
}

impl<T: Float> Array<T> {
    /// See [`DynArray::softmax`].
    pub fn softmax(&self, axis: isize) -> Result<Array<T>> {
        self.untyped.softmax(axis).map(Array::wrap)
    }
}

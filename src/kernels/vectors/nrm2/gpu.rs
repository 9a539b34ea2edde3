//! The Euclidean norm as an operator of the reduction tree.

use crate::Result;
use crate::exec::{Source, declare_lane};
use crate::gpu::{Buffer, Gpu, Shader, include_wgsl};
use crate::kernels::axes::cpu::scaled::power_of_two;
use crate::kernels::axes::gpu::declare_real;
use crate::kernels::reduce::tree::{Operator, Partials};
use crate::numeric::Lane;

/// The shader's `EXPONENT_OFFSET` for `f32`.
const EXPONENT_OFFSET: i64 = 254;

#[derive(Clone, PartialEq, Eq, Hash)]
struct SumOfSquares(Lane);

impl Operator for SumOfSquares {
    fn declare(&self, shader: &mut Shader) {
        declare_lane(shader, self.0);
        declare_real(shader, self.0);
        shader.include(include_wgsl!("nrm2"));
    }
}

/// The sum of the squares of floats of up to 32 bits.
pub(super) async fn squares(gpu: &Gpu, source: &Source) -> Result<f64> {
    let mut total = 0.0;
    let partials = Partials::record(gpu, source, SumOfSquares(Lane::F32))?;
    let value = |sum: u32, exponent: u32| {
        f64::from(f32::from_bits(sum)) * power_of_two(2 * (i64::from(exponent) - EXPONENT_OFFSET))
    };
    partials.read(gpu, |[sum, _, exponent, _], _| total += value(sum, exponent)).await?;
    Ok(total)
}

/// Records the norm of floats into `output`.
pub(super) fn norm_into(gpu: &Gpu, source: &Source, output: &Buffer) -> Result<()> {
    Partials::record(gpu, source, SumOfSquares(source.dtype(0).lane()))?.finish(gpu, output)
}

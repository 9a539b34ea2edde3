//! The operators of the whole-array reductions, and the meaning of their states.

use std::cmp::Reverse;

use super::partial::{Best, Kind, Partial, Reduction, Scaled};
use super::tree::{Operator, Partials, State};
use crate::Result;
use crate::array::Layout;
use crate::exec::{Source, declare_lane};
use crate::gpu::{Extension, Gpu, Shader, include_wgsl};
use crate::numeric::Lane;

impl Operator for Reduction {
    fn declare(&self, shader: &mut Shader) {
        declare_lane(shader, self.lane);
        shader.flag("SKIP_NAN", self.skip_nan).flag("NON_ZERO", self.kind == Kind::NonZero);
        shader.include(include_wgsl!("lib/wide"));
        let operator = match (self.kind, self.lane) {
            (Kind::Sum, Lane::F32) => include_wgsl!("reduce/sum_f32"),
            (Kind::Sum, Lane::F64) => {
                shader.enable(Extension::F64);
                include_wgsl!("reduce/sum_f64")
            }
            (Kind::Sum | Kind::NonZero, _) => include_wgsl!("reduce/sum_integer"),
            (Kind::Product, Lane::F32 | Lane::F64) => include_wgsl!("reduce/product_float"),
            (Kind::Product, _) => include_wgsl!("reduce/product_integer"),
            (Kind::Extreme { minimum, indexed }, _) => {
                shader.flag("MINIMUM", minimum).flag("INDEXED", indexed);
                include_wgsl!("reduce/extreme")
            }
        };
        shader.include(operator);
    }
}

pub(super) async fn total(gpu: &Gpu, source: &Source, reduction: Reduction) -> Result<Partial> {
    let mut total = Partial::IDENTITY;
    let partials = Partials::record(gpu, source, reduction)?;
    partials.read(gpu, |state, indices| total.join(decode(reduction, state, indices))).await?;
    Ok(total)
}

fn decode(reduction: Reduction, state: State, indices: &Layout) -> Partial {
    let [x, y, z, w] = state;
    let low = u64::from(y) << 32 | u64::from(x);
    let mut partial = Partial::IDENTITY;
    match (reduction.kind, reduction.lane) {
        (Kind::Sum, Lane::F32) => partial.float_sum = f32::from_bits(x).into(),
        (Kind::Sum, Lane::F64) => partial.float_sum = f64::from_bits(low),
        (Kind::Sum | Kind::NonZero, _) => partial.integer_sum = bytemuck::cast(state),
        (Kind::Product, Lane::F32 | Lane::F64) => {
            // The flags are those of product_float.wgsl.
            let magnitude = match w & 7 {
                0 => (low | 1 << 63) as f64,
                1 => 0.0,
                2 => f64::INFINITY,
                _ => f64::NAN,
            };
            let value = if w >> 31 == 1 { -magnitude } else { magnitude };
            partial.float_product = Scaled::new(value, i64::from(z.cast_signed()) - 63);
        }
        (Kind::Product, _) => partial.integer_product = low ^ 1,
        (Kind::Extreme { .. }, _) => {
            partial.best = (z != 0).then(|| Best { rank: low, index: Reverse(indices.position(!z as usize) as u64) });
        }
    }
    partial
}

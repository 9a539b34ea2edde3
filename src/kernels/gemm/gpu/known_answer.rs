//! Checking one kernel on a product whose answer is known exactly.

use half::f16;

use super::Job;
use super::plan::{Method, Plan};
use crate::array::Layout;
use crate::gpu::Gpu;
use crate::kernels::gemm::product::{Product, Types};
use crate::kernels::gemm::tuning::Tuning;
use crate::{DType, Error, Result};

/// Several slabs and a part of one. The sums pass 2048, so they would be rounded if they were kept in `f16`.
const DEPTH: usize = 300;

/// Multiplies small integers, as `f16` or `f32`, over a whole tile and the edges of its neighbours.
///
/// Bits 0 and 1 of `variant` transpose A and B, and bit 2 makes every extent odd.
pub(super) async fn check(gpu: &Gpu, method: Method, dtype: DType, variant: usize) -> Result<()> {
    let odd = variant >> 2 & 1;
    let [rows, columns] = method.tile().map(|extent| if extent == 1 { 1 } else { extent + 4 + odd });
    let depth = DEPTH + odd;
    let matrix = |shape: [usize; 2], transposed: bool| match transposed {
        true => Layout::row_major(&[1, shape[1], shape[0]]).permuted(&[0, 2, 1]),
        false => Layout::row_major(&[1, shape[0], shape[1]]),
    };
    let (a, b) = (matrix([rows, depth], variant & 1 != 0), matrix([depth, columns], variant & 2 != 0));
    let value = |position: usize| ((position as u32).wrapping_mul(0x9e37_79b1) >> 28) as f32 - 3.0;
    let upload = |len: usize| match dtype {
        DType::F16 => gpu.upload(bytemuck::cast_slice(&(0..len).map(value).map(f16::from_f32).collect::<Vec<_>>())),
        _ => gpu.upload(bytemuck::cast_slice(&(0..len).map(value).collect::<Vec<_>>())),
    };
    let (a_buffer, b_buffer, output) = (upload(a.len())?, upload(b.len())?, gpu.zeroed(4 * (rows * columns) as u64)?);

    let product = Product::new(Types { factors: dtype, output: DType::F32 }, &a, &b, &matrix([rows, columns], false));
    let job = Job { gpu, tuning: Tuning::of(gpu), factors: [&a_buffer, &b_buffer] };
    job.multiply(&product, &Plan { method, splits: 1, split_depth: depth }, &output)?;

    for (index, got) in gpu.read::<f32>(&output, rows * columns).await?.into_iter().enumerate() {
        let at = |k: usize| [0, index / columns, index % columns, k];
        let expected: f32 =
            (0..depth).map(|k| value(product.a.position(at(k))) * value(product.b.position(at(k)))).sum();
        if got != expected {
            let (name, got, expected) = (method.name(), got as i64, expected as i64);
            return Err(Error::Driver(format!("the {name} kernel gave {got} for {expected}, at element {index}")));
        }
    }
    Ok(())
}

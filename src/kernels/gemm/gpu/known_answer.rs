//! Checking one kernel on a product whose answer is known exactly.

use std::sync::Arc;

use half::f16;

use super::Panels;
use super::plan::{Method, Plan};
use crate::array::{Input, Layout, Program, Storage};
use crate::gpu::Gpu;
use crate::kernels::gemm::product::{Product, Types};
use crate::kernels::gemm::sink::Sink;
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
    let load = |layout: &Layout| -> Result<Program> {
        let storage = Arc::new(Storage::on_gpu(upload(layout.len())?, layout.len() * dtype.size()));
        Ok(Program::load(Input { storage, layout: layout.clone(), dtype }))
    };
    let sink = Sink::plain(Types { factors: dtype, output: DType::F32 }, matrix([rows, columns], false));
    let (product, output) =
        (Product::new([load(&a)?, load(&b)?], sink, depth), gpu.zeroed(4 * (rows * columns) as u64)?);
    Panels::on(gpu).multiply(&product, &Plan { method, splits: 1, split_depth: depth }, &output)?;

    for (index, got) in gpu.read::<f32>(&output, rows * columns).await?.into_iter().enumerate() {
        let (row, column) = (index / columns, index % columns);
        let term = |k: usize| value(a.position(row * depth + k)) * value(b.position(k * columns + column));
        let expected: f32 = (0..depth).map(term).sum();
        if got != expected {
            let (name, got, expected) = (method.name(), got as i64, expected as i64);
            return Err(Error::Driver(format!("the {name} kernel gave {got} for {expected}, at element {index}")));
        }
    }
    Ok(())
}

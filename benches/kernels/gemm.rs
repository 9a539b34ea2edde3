//! Matrix products: square ones, matrix times vector, and the shapes with kernels of their own.

use treefold::{Array, Element, Result, Scalar, UnaryOp, Wait, f16};

use crate::harness::{Bench, Load, uniform};

fn matrices<T: Element>(bench: &Bench, shape: &[usize], seed: u64) -> Result<Array<T>> {
    let values = uniform(shape.iter().product(), seed).into_iter().map(|value| Scalar::from(8.0 * value).cast());
    bench.ctx.array(values.collect::<Vec<T>>())?.reshape(shape)
}

/// With the operands resident, and the result left on the device.
fn time<T: Element>(bench: &Bench, name: &str, load: Load, a: &Array<T>, b: &Array<T>) -> Result<()> {
    bench.ctx.synchronize().wait()?;
    bench.time(name, load, || a.matmul(b).and_then(|_| bench.ctx.synchronize().wait()))
}

fn side(bench: &Bench) -> usize {
    bench.len.isqrt() / 4
}

fn cubed(side: usize) -> Load {
    Load::Flops(2.0 * (side as f64).powi(3))
}

fn square<T: Element>(bench: &Bench, side: usize) -> Result<()> {
    let (a, b) = (matrices::<T>(bench, &[side, side], 1)?, matrices(bench, &[side, side], 2)?);
    time(bench, &format!("gemm {} {side}", T::DTYPE), cubed(side), &a, &b)
}

fn mixed<A: Element, B: Element>(bench: &Bench, side: usize) -> Result<()> {
    let product = matrices::<A>(bench, &[side, side], 1)?.matmul_with(matrices::<B>(bench, &[side, side], 2)?);
    bench.time(&format!("gemm {} x {} {side}", A::DTYPE, B::DTYPE), cubed(side), || bench.finish(product.run()?))
}

pub fn run(bench: &Bench) -> Result<()> {
    let side = side(bench);
    square::<f32>(bench, side)?;
    square::<f32>(bench, side - 1)?;
    let (a, b) = (matrices::<f32>(bench, &[side, side], 1)?, matrices(bench, &[side, side], 2)?);
    let (at, bt) = (a.transpose()?, b.transpose()?);
    for (name, a, b) in [("A", &at, &b), ("B", &a, &bt), ("both", &at, &bt)] {
        time(bench, &format!("gemm float32 {side}, {name} transposed"), cubed(side), a, b)?;
    }
    let centred = &a - &matrices::<f32>(bench, &[side], 3)?;
    time(bench, &format!("gemm float32 {side}, A centred"), cubed(side), &centred, &b)?;
    let layer = a.matmul_with(&b).bias(matrices::<f32>(bench, &[side], 3)?).then(UnaryOp::Gelu);
    bench.time(&format!("gemm float32 {side}, bias and gelu"), cubed(side), || bench.finish(layer.run()?))?;
    Ok(())
}

pub fn vectors(bench: &Bench) -> Result<()> {
    let side = bench.len.isqrt();
    let (matrix, vector) = (matrices::<f32>(bench, &[side, side], 1)?, matrices(bench, &[side], 2)?);
    let load = Load::Reads(4 * side * side);
    time(bench, "gemv float32, matrix x vector", load, &matrix, &vector)?;
    time(bench, "gemv float32, vector x matrix", load, &vector, &matrix)?;
    Ok(())
}

pub fn shapes(bench: &Bench) -> Result<()> {
    let pixels = bench.len / 16;
    let (planar, interleaved) = (matrices::<f32>(bench, &[12, pixels], 1)?, matrices::<f32>(bench, &[pixels, 12], 1)?);
    let load = Load::Reads(4 * 12 * pixels);
    time(bench, "gemm covariance of 12 planar bands", load, &planar, &planar.transpose()?)?;
    time(bench, "gemm covariance of 12 interleaved bands", load, &interleaved.transpose()?, &interleaved)?;
    let centred = &interleaved - &matrices::<f32>(bench, &[12], 3)?;
    time(bench, "gemm covariance of 12 centred bands", load, &centred.transpose()?, &centred)?;
    bench.time("covariance of 12 interleaved bands", load, || bench.finish(interleaved.covariance(0, 1)?))?;
    bench.time("covariance of 12 planar bands", load, || bench.finish(planar.covariance(1, 1)?))?;
    for small in [3, 4, 16] {
        let shape = [bench.len / 16 / (small * small), small, small];
        let (a, b) = (matrices::<f32>(bench, &shape, 1)?, matrices(bench, &shape, 2)?);
        time(bench, &format!("gemm batch of {small} x {small}"), Load::Moves(3 * 4 * a.len()), &a, &b)?;
    }
    Ok(())
}

pub fn types(bench: &Bench) -> Result<()> {
    square::<f16>(bench, side(bench))?;
    mixed::<f32, f16>(bench, side(bench))?;
    mixed::<u8, i8>(bench, side(bench))?;
    square::<i32>(bench, side(bench))?;
    square::<f64>(bench, side(bench))
}

//! Steps in a product's sink, and factors of two types.

use rand::Rng;
use treefold::BinaryOp::{Add, Divide, Greater, Minimum, Multiply, ShiftRight};
use treefold::DType::{self, *};
use treefold::UnaryOp::{Gelu, Sigmoid, Sqrt};
use treefold::{Context, Device, DeviceClass, DynArray, Error, MatMulOperand, Result, Wait};

use super::errors::assert_fails;
use crate::support::{all_contexts, both_sides, cpu, gpu, request, rng};
use crate::untyped::{array_of, assert_near, epsilon, floats};

/// Any values of a byte, and otherwise quarters, whose products add up exactly.
fn random(ctx: &Context, dtype: DType, shape: &[usize], seed: u64) -> DynArray {
    let mut rng = rng(seed);
    let value = |_| match dtype {
        U8 => f64::from(rng.random::<u8>()),
        I8 | I32 => f64::from(rng.random::<i8>()),
        _ => f64::from(rng.random_range(-3..=3)) / 4.0,
    };
    array_of(ctx, dtype, shape, &Vec::from_iter((0..shape.iter().product()).map(value)))
}

/// Each sum of A × B, for a batch of A and one matrix B, after `finish` has seen it and its index.
fn reference(a: &DynArray, b: &DynArray, finish: impl Fn(f64, usize) -> f64) -> Vec<f64> {
    let (k, a, b) = (b.shape()[0], floats(a), floats(b));
    let n = b.len() / k;
    let sum = |at: usize| (0..k).map(|depth| a[at / n * k + depth] * b[depth * n + at % n]).sum();
    (0..a.len() / k * n).map(|at| finish(sum(at), at)).collect()
}

/// One panel; panels of the outputs and of the depth; splits of the depth; a row; a column, which is transposed.
const SHAPES: [[usize; 3]; 5] = [[37, 36, 7], [150, 130, 200], [3, 5, 9000], [1, 300, 260], [70, 1, 9]];

#[test]
fn a_bias_and_a_clip_in_every_kernel() -> Result<()> {
    for ctx in all_contexts() {
        for [m, n, k] in SHAPES {
            let (x, w) = (random(ctx, F32, &[m, k], 1), random(ctx, F32, &[k, n], 2));
            let (bias, scale) = (random(ctx, F32, &[n], 3), random(ctx, F16, &[m, 1], 4));
            let y = x.matmul_with(&w).bias(&bias).relu().then_with(Multiply, &scale).run()?;
            let (bias, scale) = (floats(&bias), floats(&scale));
            let expected = reference(&x, &w, |sum, at| (sum + bias[at % n]).max(0.0) * scale[at / n]);
            assert!(floats(&y) == expected, "{m} x {n} x {k} on {ctx:?}");
        }
    }
    Ok(())
}

#[test]
fn a_layer_with_half_precision_weights_is_one_kernel_and_no_temporary() -> Result<()> {
    for class in [DeviceClass::Nvidia, DeviceClass::Software] {
        let ctx = request(Device::Gpu).device_class(class).optional_features(false).wait()?;
        for (weights, inputs) in [(F16, F32), (BF16, F32), (I8, U8)] {
            let (x, w) = (random(&ctx, inputs, &[128, 32], 1), random(&ctx, weights, &[32, 256], 2));
            let (bias, before) = (random(&ctx, F32, &[256], 3), ctx.counters());
            let y = x.matmul_with(&w).output(F32).bias(&bias).then(Gelu).run()?;
            assert_eq!(ctx.counters().dispatches - before.dispatches, 1, "{class:?} {weights}");
            assert_eq!(ctx.counters().bytes_requested - before.bytes_requested, 4 * 128 * 256);
            let bias = floats(&bias);
            let sums = array_of(cpu(), F64, &[128, 256], &reference(&x, &w, |sum, at| sum + bias[at % 256]));
            // A GPU may flush the far tail.
            let raised = |values: Vec<f64>| Vec::from_iter(values.iter().map(|value| value - 1e-30));
            assert_near(&raised(floats(&y)), &raised(floats(&sums.gelu()?)), 5.0 * epsilon(F32), (class, weights));
        }
    }
    Ok(())
}

#[test]
fn factors_of_two_types_and_of_bytes() -> Result<()> {
    for ctx in all_contexts() {
        for (index, [m, n, k]) in SHAPES.into_iter().enumerate() {
            let pairs =
                [[F32, F16, F32], [BF16, F32, F32], [F16, BF16, F32], [U8, U8, I32], [I8, I8, I32], [U8, I8, I32]];
            // Each pair costs a compile, so a shape gets every other one.
            for [left, right, result] in pairs.into_iter().skip(index % 2).step_by(2) {
                let (a, b) = (random(ctx, left, &[m, k], 1), random(ctx, right, &[n, k], 2).transpose()?);
                let c = a.matmul(&b)?;
                assert_eq!(c.dtype(), result);
                assert!(floats(&c) == reference(&a, &b, |sum, _| sum), "{left} x {right}, {m} x {n} x {k} on {ctx:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn sums_of_bytes_are_requantised_or_scaled_to_floats() -> Result<()> {
    for ctx in both_sides() {
        for [m, n, k] in [[9, 12, 70], [3, 5, 40_000]] {
            let (a, b) = (random(ctx, U8, &[m, k], 1) ^ 3, random(ctx, I8, &[k, n], 2));
            let (offsets, scales) = (random(ctx, I32, &[n], 3), random(ctx, F32, &[n], 4));
            let shifted = a.matmul_with(&b).bias(&offsets).then_with(ShiftRight, 8).then_with(Minimum, 127).run()?;
            let offsets = floats(&offsets);
            assert_eq!(
                floats(&shifted),
                reference(&a, &b, |sum, at| ((sum + offsets[at % n]) / 256.0).floor().min(127.0))
            );

            let (scaled, scales) =
                (a.matmul_with(&b).then_with(Multiply, &scales).output(BF16).run()?, floats(&scales));
            assert_near(&floats(&scaled), &reference(&a, &b, |sum, at| sum * scales[at % n]), epsilon(BF16), ctx);

            let mut c = random(ctx, F32, &[m, n], 5);
            let before = floats(&c);
            ctx.gemm(&a, &b).alpha(0.5).beta(4).run(&mut c)?;
            assert_near(&floats(&c), &reference(&a, &b, |sum, at| 0.5 * sum + 4.0 * before[at]), 1e-6, ctx);
        }
    }
    Ok(())
}

#[test]
fn steps_follow_alpha_and_beta_and_may_read_the_output() -> Result<()> {
    for ctx in both_sides() {
        for (dtype, k, beta) in [(F32, 6, 2.0), (F32, 6, 0.0), (F16, 6, 2.0), (F32, 0, 2.0), (F32, 0, 0.0)] {
            let (a, b) = (random(ctx, dtype, &[2, 5, k], 1), random(ctx, dtype, &[k, 7], 2));
            let (mut stored, bias) = (random(ctx, dtype, &[2, 7, 5], 3), random(ctx, F64, &[7], 4));
            let old = stored.swap_axes(1, 2)?;
            let gemm = ctx.gemm(&a, &b).alpha(-1).beta(beta).bias(&bias).relu().then_with(Add, &old);
            gemm.run(MatMulOperand::new(&mut stored).transposed())?;
            let (old, bias) = (floats(&old), floats(&bias));
            let finish = |sum: f64, at: usize| (beta * old[at] - sum + bias[at % 7]).max(0.0) + old[at];
            let expected = if k == 0 { (0..70).map(|at| finish(0.0, at)).collect() } else { reference(&a, &b, finish) };
            assert_eq!(floats(&stored.swap_axes(1, 2)?), expected, "{dtype}, {k} deep, beta {beta} on {ctx:?}");
        }
    }
    Ok(())
}

#[test]
fn operands_broadcast_over_batches_and_vectors_and_may_be_expressions() -> Result<()> {
    for ctx in both_sides() {
        let sum =
            |shape: &[usize]| random(ctx, F32, shape, 1) + random(ctx, F32, shape, 2) + random(ctx, F32, shape, 3);
        let (matrix, vector) = (sum(&[6, 6]), sum(&[6]));
        for (a, b, bias) in [
            (sum(&[2, 3, 4, 6]), &matrix, sum(&[2, 1, 4, 1])),
            (sum(&[3, 4, 6]), &vector, sum(&[3, 1])),
            (sum(&[6]), &matrix, sum(&[6])),
            (sum(&[6]), &vector, sum(&[])),
        ] {
            let y = a.matmul_with(b).bias(&bias).then_with(Greater, 0.25).run()?;
            let bias = floats(&bias.broadcast_to(y.shape())?);
            assert_eq!(floats(&y), reference(&a, b, |sum, at| f64::from(sum + bias[at] > 0.25)), "{a:?} x {b:?}");
        }
    }
    Ok(())
}

#[test]
fn a_recorded_layer_follows_its_bias() -> Result<()> {
    let ctx = request(Device::Gpu).wait()?;
    let (x, w, mut bias) = (random(&ctx, F32, &[9, 8], 1), random(&ctx, F16, &[8, 4], 2), random(&ctx, F32, &[4], 3));
    let layer = ctx.record(|| x.matmul_with(&w).bias(&bias).then(Sigmoid).run())?;
    bias.view_mut().fill(0.5)?;
    layer.run()?;
    assert_near(
        &floats(layer.output()),
        &reference(&x, &w, |sum, _| 1.0 / (1.0 + (-sum - 0.5).exp())),
        1e-6,
        "sigmoid",
    );
    Ok(())
}

#[test]
fn a_long_product_on_the_cpu_keeps_the_operands_that_it_was_given() -> Result<()> {
    let (x, mut bias) = (cpu().full_dyn(F64, &[700, 700], 1)?, cpu().full_dyn(F64, &[700], 200)?);
    let y = x.matmul_with(&x).bias(&bias).then(Sqrt).run()?;
    bias.view_mut().fill(0)?;
    assert!(floats(&y).iter().all(|&root| root == 30.0));
    Ok(())
}

#[test]
fn steps_that_do_not_fit() {
    let (x, bytes) = (random(gpu(), F32, &[2, 2], 1), random(gpu(), I8, &[2, 2], 1));
    assert_fails(x.matmul_with(&x).bias(random(gpu(), F32, &[3], 1)).run(), "shape", "[3]");
    assert_fails(x.matmul_with(&x).bias(random(gpu(), F32, &[3, 2, 2], 1)).run(), "shape", "[3, 2, 2]");
    assert_fails(x.matmul_with(&x).bias(x.with_nodata(0).unwrap()).run(), "argument", "`filled`");
    assert_eq!(x.matmul_with(&x).bias(random(cpu(), F32, &[2], 1)).run().unwrap_err(), Error::ContextMismatch);
    assert_fails(x.matmul_with(&x).output(I32).run(), "type", "an output of int32");
    assert_fails(x.matmul(&bytes), "type", "float32 and int8");
    assert_fails(bytes.matmul_with(&bytes).bias(&x).run(), "type", "`add` needs float32");
    assert_fails(bytes.matmul_with(&bytes).then(Gelu).run(), "type", "compute in int32");
    assert_fails(bytes.matmul_with(&bytes).then_with(Divide, 2).run(), "type", "`divide` needs float64");
    let wide = random(gpu(), F64, &[2, 2], 1);
    assert_fails(wide.matmul_with(&wide).then(Gelu).run(), "unsupported", "float64");
    let crowded = (0..6).fold(x.matmul_with(&x), |product, seed| product.bias(random(gpu(), F32, &[2], seed)));
    assert_fails(crowded.run(), "unsupported", "bindings");
}

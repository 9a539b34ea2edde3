//! Factors that are expressions, whether the kernel's loads evaluate them or something before it does.

use rand::Rng;
use treefold::{Array, Context, DType, Device, DeviceClass, Element, MatMulOperand, Result, Scalar, Wait, f16, s};

use super::matmul::{read, reference, small_integers};
use crate::support::{all_contexts, both_sides, cpu, discrete_gpu, request, rng};

/// A matrix of small integers in `T`, and its elements.
fn matrix<T: Element>(ctx: &Context, [rows, columns]: [usize; 2], seed: u64) -> Result<(Array<T>, Vec<f32>)> {
    let mut rng = rng(seed);
    let values: Vec<f32> = (0..rows * columns).map(|_| rng.random_range(0..8) as f32).collect();
    let stored: Vec<T> = values.iter().map(|&value| Scalar::from(value).cast()).collect();
    Ok((ctx.array(stored)?.reshape([rows, columns])?, values))
}

/// A cast from `S`, less a mean for each column, and its elements.
fn centred<S: Element, T: Element>(ctx: &Context, shape: [usize; 2], seed: u64) -> Result<(Array<T>, Vec<f32>)> {
    let ((x, values), (mean, means)) = (matrix::<S>(ctx, shape, seed)?, matrix::<T>(ctx, [1, shape[1]], seed + 1)?);
    let expression = (&x.cast::<T>()?.into_dyn() - &mean.into_dyn()).typed()?;
    Ok((expression, values.iter().zip(means.iter().cycle()).map(|(value, mean)| value - mean).collect()))
}

fn transposed(values: &[f32], columns: usize) -> Vec<f32> {
    (0..columns).flat_map(|column| values[column..].iter().step_by(columns).copied()).collect()
}

/// XᵀX and XXᵀ, which between them read X along both axes as either factor.
fn check_scatter<S: Element, T: Element>(ctx: &Context, [rows, columns]: [usize; 2]) -> Result<()> {
    let (x, values) = centred::<S, T>(ctx, [rows, columns], 1)?;
    let (xt, values_t) = (x.transpose()?, transposed(&values, columns));
    let label = format!("{rows} x {columns} of {} as {} on {ctx:?}", S::DTYPE, T::DTYPE);
    assert!(read(&xt.matmul(&x)?.cast()?) == reference(&values_t, &values, [columns, columns, rows]), "{label}");
    if rows < 1000 {
        assert!(read(&x.matmul(&xt)?.cast()?) == reference(&values, &values_t, [rows, rows, columns]), "{label}");
    }
    Ok(())
}

#[test]
fn centred_factors_in_every_kernel() -> Result<()> {
    for ctx in all_contexts() {
        // Packed with a depth that ends within a slab, not packed, and split by depth over several bindings.
        for shape in [[44, 72], [37, 35], [20_003, 12]] {
            check_scatter::<u8, f32>(ctx, shape)?;
        }
    }
    Ok(())
}

#[test]
fn what_an_expression_gives_beyond_the_edge_of_a_matrix_reaches_no_sum() -> Result<()> {
    for (class, [rows, columns]) in [(DeviceClass::Nvidia, [37, 35]), (DeviceClass::Software, [13, 11])] {
        let ctx = request(Device::Gpu).device_class(class).optional_features(false).wait()?;
        // Rows of whole quads end in a zero that the view leaves out, and whose reciprocal is infinite.
        let (pitch, mut rng) = (columns + 1, rng(1));
        let element = |at: usize| if at % pitch < columns { (1 << rng.random_range(0..4)) as f32 } else { 0.0 };
        let stored: Vec<f32> = (0..rows * pitch).map(element).collect();
        let values: Vec<f32> = stored.iter().filter(|&&value| value != 0.0).map(|value| 8.0 / value).collect();
        let values_t = transposed(&values, columns);
        let x = 8.0f32 / &ctx.array(&stored)?.reshape([rows, pitch])?.slice(s![.., ..-1])?;
        let (xt, before) = (x.transpose()?, ctx.counters().dispatches);
        let (outer, inner) = (x.matmul(&xt)?, xt.matmul(&x)?);
        assert_eq!(ctx.counters().dispatches - before, 2, "the kernels evaluate the factors");
        assert!(read(&outer) == reference(&values, &values_t, [rows, rows, columns]), "{class:?}");
        assert!(read(&inner) == reference(&values_t, &values, [columns, columns, rows]), "{class:?}");
    }
    Ok(())
}

#[test]
fn expressions_of_every_width() -> Result<()> {
    for ctx in both_sides() {
        check_scatter::<i16, i32>(ctx, [10, 12])?;
        check_scatter::<f16, f32>(ctx, [10, 12])?;
        check_scatter::<f16, f16>(ctx, [10, 12])?;
        check_scatter::<f64, f32>(ctx, [10, 12])?;
    }
    for ctx in [cpu(), discrete_gpu()] {
        let one = ctx.array_from_bytes(DType::F64, &[1], &[0; 8])?;
        if one.matmul(&one).is_ok() {
            // Rows of whole quads, of which the depth takes one and a half.
            let (x, values) = centred::<f64, f64>(ctx, [5, 8], 3)?;
            let (x, values) =
                (x.slice(s![.., ..6])?, values.chunks(8).flat_map(|row| row[..6].to_vec()).collect::<Vec<_>>());
            let expected = reference(&values, &transposed(&values, 6), [5, 5, 6]);
            assert_eq!(read(&x.matmul(&x.transpose()?)?.cast()?), expected);
            check_scatter::<f32, f64>(ctx, [10, 12])?;
        }
    }
    Ok(())
}

#[test]
fn a_light_expression_needs_no_memory_and_no_dispatch() -> Result<()> {
    for (class, shape) in [(DeviceClass::Nvidia, [132, 260]), (DeviceClass::Software, [100, 12])] {
        // Without matrix units.
        let ctx = request(Device::Gpu).device_class(class).optional_features(false).wait()?;
        let (x, values) = centred::<u8, f32>(&ctx, shape, 1)?;
        let (scaled, stored) = (x.transpose()? * 0.5f32, x.eval()?);
        let mut c = small_integers(&ctx, &[shape[1]; 2], 1);
        let mut cost_of = |a: &Array<f32>, b: &Array<f32>| {
            let before = ctx.counters();
            ctx.gemm(a, b).alpha(2).run(&mut c).unwrap();
            (ctx.counters().dispatches - before.dispatches, ctx.counters().bytes_requested - before.bytes_requested)
        };
        assert_eq!(cost_of(&stored.transpose()?, &stored), cost_of(&scaled, &x), "{class:?}");
        assert!(read(&c) == reference(&transposed(&values, shape[1]), &values, [shape[1], shape[1], shape[0]]));
    }
    Ok(())
}

#[test]
fn an_expression_that_many_tiles_read_is_evaluated_once() -> Result<()> {
    let ctx = request(Device::Gpu).device_class(DeviceClass::Software).wait()?;
    let ((a, a_values), (b, b_values)) = (centred::<u8, f32>(&ctx, [1, 40], 1)?, matrix::<f32>(&ctx, [40, 9000], 2)?);
    let before = ctx.counters().dispatches;
    let c = a.matmul(&b)?;
    assert_eq!(ctx.counters().dispatches - before, 2);
    assert!(read(&c) == reference(&a_values, &b_values, [1, 9000, 40]));
    Ok(())
}

#[test]
fn costly_factors_and_those_of_many_inputs() -> Result<()> {
    for ctx in both_sides() {
        let terms: Vec<_> = (0..5).map(|seed| matrix::<f32>(ctx, [9, 9], seed).unwrap()).collect();
        for count in [3, 5] {
            let sum = terms[1..count].iter().fold(terms[0].0.clone(), |sum, (term, _)| &sum + term);
            let values: Vec<f32> =
                (0..81).map(|at| terms[..count].iter().map(|(_, values)| values[at]).sum()).collect();
            assert_eq!(read(&sum.matmul(&sum)?), reference(&values, &values, [9; 3]));
        }
        let (x, values) = &terms[0];
        let remainders: Vec<_> = values.iter().map(|value| value % 3.0).collect();
        assert_eq!(read(&(x % 3.0f32).matmul(x)?), reference(&remainders, values, [9; 3]));
    }
    Ok(())
}

#[test]
fn expressions_broadcast_over_batches_and_take_the_options_of_an_operand() -> Result<()> {
    for ctx in both_sides() {
        let (a, b) = (small_integers(ctx, &[2, 1, 3, 5], 1), small_integers(ctx, &[4, 5, 2], 2));
        let shift = small_integers(ctx, &[4, 1, 1], 3);
        let a_values: Vec<_> = read(&a.broadcast_to([2, 4, 3, 5])?).iter().map(|value| 2.0 * value).collect();
        let shifts = read(&shift);
        let b_values: Vec<_> = read(&b).iter().enumerate().map(|(at, value)| value - shifts[at / 10]).collect();
        let c = (&a * 2.0f32).matmul(&(&b - &shift))?;
        assert_eq!(read(&c), reference(&a_values, &b_values.repeat(2), [3, 2, 5]));

        // Matrices that overlap, one element apart, into an output that runs backwards.
        let ((signal, values), (kernel, weights)) = (matrix::<f16>(ctx, [1, 40], 4)?, matrix::<f16>(ctx, [4, 2], 5)?);
        let windows: Vec<_> = values[1..].windows(12).take(20).flatten().copied().collect();
        for (signal, sign) in [(signal.clone(), 1.0), (-&signal, -1.0)] {
            let mut c = ctx.full([20, 3, 2], f32::NAN)?;
            let signal = MatMulOperand::new(&signal).offset(1).ld(4).stride(1);
            ctx.gemm(signal, &kernel).shape(3, 2, 4).batch(20).alpha(sign).run(c.view_mut().flip(0)?)?;
            assert_eq!(read(&c.flip(0)?), reference(&windows, &weights.repeat(20), [3, 2, 4]));
        }
    }
    Ok(())
}

//! The NumPy form, views as operands, and inputs that other libraries got wrong.

use rand::Rng;
use treefold::{Array, Context, Device, MatMulOperand, Slice, Wait, f16, s};

use crate::support::{all_contexts, both_sides, cpu, gpu, request, rng};

pub fn small_integers(ctx: &Context, shape: &[usize], seed: u64) -> Array<f32> {
    let mut rng = rng(seed);
    let values: Vec<f32> = (0..shape.iter().product()).map(|_| rng.random_range(-4..=4) as f32).collect();
    ctx.array(values).unwrap().reshape(shape).unwrap()
}

pub fn read(array: &Array<f32>) -> Vec<f32> {
    array.to_vec().wait().unwrap()
}

/// The products of row-major matrices, one after another. Small integers make them exact in any order.
pub fn reference(a: &[f32], b: &[f32], [m, n, k]: [usize; 3]) -> Vec<f32> {
    let mut c = vec![0.0; a.len() / k * n];
    for (line, (a_row, c_row)) in a.chunks(k).zip(c.chunks_mut(n)).enumerate() {
        for (a, b_row) in a_row.iter().zip(b[line / m * k * n..].chunks(n)) {
            c_row.iter_mut().zip(b_row).for_each(|(c, b)| *c += a * b);
        }
    }
    c
}

#[test]
fn beta_zero_does_not_read_an_output_of_nan() {
    for ctx in all_contexts() {
        let (a, b) = (ctx.full([17, 5], 1f32).unwrap(), ctx.full([5, 33], 1f32).unwrap());
        let mut c = ctx.full([17, 33], f32::NAN).unwrap();
        ctx.gemm(&a, &b).beta(0.0).run(&mut c).unwrap();
        assert_eq!(read(&c), [5.0; 17 * 33]);
    }
}

#[test]
fn large_products_of_small_integers_are_exact_at_default_limits() {
    for [m, n, k] in [[535, 1024, 1024], [257, 384, 1152]] {
        let factors = |ctx| (small_integers(ctx, &[m, k], 1), small_integers(ctx, &[k, n], 2));
        let (a, b) = factors(cpu());
        let expected = reference(&read(&a), &read(&b), [m, n, k]);
        for (a, b) in [(a, b), factors(gpu())] {
            assert!(read(&a.matmul(&b).unwrap()) == expected, "{m} x {n} x {k} on {:?}", a.context());
        }
    }
}

#[test]
fn halves_are_summed_in_f32() {
    for ctx in both_sides() {
        let ones = ctx.full([60_000], f16::ONE).unwrap();
        assert_eq!(ones.matmul(&ones).unwrap().to_vec().wait().unwrap(), [f16::from_f32(60_000.0)]);
    }
}

#[test]
fn an_infinity_in_the_last_column_meets_no_padding() {
    for ctx in all_contexts() {
        let mut values = vec![1f32; 37 * 19];
        values[18] = f32::INFINITY;
        let a = ctx.array(values).unwrap().reshape([37, 19]).unwrap();
        let c = read(&a.matmul(&ctx.full([19, 37], 1f32).unwrap()).unwrap());
        assert_eq!((&c[..37], &c[37..]), (&[f32::INFINITY; 37][..], &[19.0; 36 * 37][..]));
    }
}

#[test]
fn shapes_follow_numpy() {
    let cases: [(&[usize], &[usize], &[usize]); 10] = [
        (&[5], &[5], &[]),
        (&[3, 5], &[5], &[3]),
        (&[5], &[5, 2], &[2]),
        (&[4, 3, 5], &[5], &[4, 3]),
        (&[5], &[4, 5, 2], &[4, 2]),
        (&[4, 3, 5], &[5, 2], &[4, 3, 2]),
        (&[3, 5], &[4, 5, 2], &[4, 3, 2]),
        (&[2, 1, 3, 5], &[6, 5, 2], &[2, 6, 3, 2]),
        (&[2, 1, 3, 1, 5], &[1, 4, 1, 5, 1], &[2, 4, 3, 1, 1]),
        (&[0, 3, 5], &[1, 5, 2], &[0, 3, 2]),
    ];
    for ctx in both_sides() {
        for (a_shape, b_shape, shape) in cases {
            let (a, b) = (small_integers(ctx, a_shape, 1), small_integers(ctx, b_shape, 2));
            let c = a.matmul(&b).unwrap();
            assert_eq!(c.shape(), shape);

            let batch = &shape[..shape.len() + 2 - a.ndim().min(2) - b.ndim().min(2)];
            let a = if a.ndim() == 1 { a.unsqueeze(0).unwrap() } else { a };
            let b = if b.ndim() == 1 { b.unsqueeze(1).unwrap() } else { b };
            let (m, n) = (a.shape()[a.ndim() - 2], b.shape()[b.ndim() - 1]);
            let (a, b) = (
                a.broadcast_to([batch, &[m, 5]].concat()).unwrap(),
                b.broadcast_to([batch, &[5, n]].concat()).unwrap(),
            );
            assert_eq!(read(&c), reference(&read(&a), &read(&b), [m, n, 5]), "{a_shape:?} x {b_shape:?}");
        }
        let empty = ctx.zeros::<f32>([3, 0]).unwrap();
        assert_eq!(read(&empty.matmul(&empty.transpose().unwrap()).unwrap()), [0.0; 9]);
    }
}

#[test]
fn views_of_any_strides_are_factors_and_outputs() {
    for ctx in all_contexts() {
        let a = small_integers(ctx, &[3, 80, 50], 1).slice(s![..;-1, 1..;2, 3..;-1]).unwrap();
        let (m, k) = (a.shape()[1], a.shape()[2]);
        let b = small_integers(ctx, &[3, 37, k], 2).swap_axes(1, 2).unwrap().flip(2).unwrap();
        let expected = reference(&read(&a), &read(&b), [m, 37, k]);
        assert_eq!(read(&a.matmul(&b).unwrap()), expected);

        // The matrices of the batch interleave, and their rows run backwards.
        let mut c = ctx.full([m, 3, 74], 7f32).unwrap();
        let even = [Slice::from(..), Slice::from(..), s![..;2][0]];
        ctx.gemm(&a, &b).run(c.view_mut().slice(even).unwrap().swap_axes(0, 1).unwrap().flip(1).unwrap()).unwrap();
        assert_eq!(read(&c.slice(even).unwrap().swap_axes(0, 1).unwrap().flip(1).unwrap()), expected);
        assert_eq!(read(&c.slice(s![.., .., 1..;2]).unwrap()), vec![7.0; m * 3 * 37]);
    }
}

#[test]
fn an_operand_takes_its_defaults_from_the_array() {
    for ctx in both_sides() {
        let (a, b) = (small_integers(ctx, &[6, 7], 1), small_integers(ctx, &[2, 3], 2));
        let expected = read(&a.slice(s![1..5, 2..5]).unwrap().matmul(&b.transpose().unwrap()).unwrap());
        // Described before its memory exists.
        let corner = MatMulOperand::new(0).offset(7 + 2);
        let mut c = ctx.zeros::<f32>([8]).unwrap();
        let arrays = [a.clone(), b.clone()];
        ctx.gemm(corner.map(|index| &arrays[index]), MatMulOperand::new(b).transposed())
            .shape(4, 2, 3)
            .run(&mut c)
            .unwrap();
        assert_eq!(read(&c), expected);
    }
}

#[test]
fn the_output_may_be_a_factor() {
    for ctx in both_sides() {
        let mut a = small_integers(ctx, &[9, 9], 1);
        let (kept, values) = (a.clone(), read(&a));
        ctx.gemm(&a, &a).beta(1).run(&mut a).unwrap();
        let expected: Vec<_> =
            reference(&values, &values, [9; 3]).iter().zip(&values).map(|(sum, old)| sum + old).collect();
        assert_eq!((read(&a), read(&kept)), (expected, values));
    }
}

#[test]
fn a_transposed_or_padded_operand_is_not_copied() {
    let ctx = request(Device::Gpu).wait().unwrap();
    let (a, mut c) = (small_integers(&ctx, &[41, 43], 1), small_integers(&ctx, &[39, 39], 2));
    let before = ctx.counters();
    let factor = MatMulOperand::new(&a).offset(1);
    ctx.gemm(factor.clone().transposed(), factor).shape(39, 39, 39).run(&mut c).unwrap();
    let after = ctx.counters();
    assert_eq!((after.dispatches - before.dispatches, after.bytes_requested), (1, before.bytes_requested));
}

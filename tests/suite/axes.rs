//! Reductions along axes, against a plain loop over each result's elements.

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use treefold::{Along, Context, DType, DynArray, Error, Result, Scalar, Slice, Wait};

use crate::support::{all_contexts, both_sides, cpu, discrete_gpu, gpu, rng, tiny_gpu};
use crate::untyped::{array_of, assert_near, epsilon, floats, is_near, scalars};

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Op {
    Sum,
    Product,
    Min,
    Max,
    ArgMin,
    ArgMax,
    All,
    Any,
    Mean,
    Variance(u32),
    Std(u32),
    Norm(f64),
}
use Op::*;

const OPS: [Op; 15] = [
    Sum,
    Product,
    Min,
    Max,
    ArgMin,
    ArgMax,
    All,
    Any,
    Mean,
    Variance(0),
    Std(1),
    Norm(1.0),
    Norm(2.0),
    Norm(3.5),
    Norm(INF),
];

impl Op {
    fn run(self, along: &Along<DynArray>) -> Result<DynArray> {
        match self {
            Sum => along.sum(),
            Product => along.product(),
            Min => along.min(),
            Max => along.max(),
            ArgMin => along.argmin(),
            ArgMax => along.argmax(),
            All => along.all(),
            Any => along.any(),
            Mean => along.mean(),
            Variance(ddof) => along.variance(ddof.into()),
            Std(ddof) => along.std(ddof.into()),
            Norm(p) => along.norm(p),
        }
    }

    /// The result for some values, and the magnitude that its error is relative to.
    pub fn reference(self, line: &[f64], skip_nan: bool) -> (f64, f64) {
        let values: Vec<f64> = line.iter().copied().filter(|value| !(skip_nan && value.is_nan())).collect();
        let (count, has_nan) = (values.len() as f64, values.iter().any(|value| value.is_nan()));
        let sum = |term: &dyn Fn(f64) -> f64| values.iter().map(|&value| term(value)).sum::<f64>();
        let greatest = |term: fn(f64) -> f64| {
            if has_nan { NAN } else { values.iter().map(|&value| term(value)).fold(NAN, f64::max) }
        };
        let position = |best: f64| line.iter().position(|&value| value == best || (has_nan && value.is_nan()));
        let variance = |ddof: u32| {
            let mean = sum(&|value| value) / count;
            if count > ddof.into() { sum(&|value| (value - mean).powi(2)) / (count - f64::from(ddof)) } else { NAN }
        };
        let relative = |value: f64| (value, value.abs());
        match self {
            Sum => (sum(&|value| value), sum(&f64::abs)),
            Mean => (sum(&|value| value) / count, sum(&f64::abs) / count),
            Product => relative(values.iter().product()),
            Min => (-greatest(|value| -value), 0.0),
            Max => (greatest(|value| value), 0.0),
            Norm(INF) => (greatest(f64::abs), 0.0),
            ArgMin => (position(-greatest(|value| -value)).map_or(-1.0, |index| index as f64), 0.0),
            ArgMax => (position(greatest(|value| value)).map_or(-1.0, |index| index as f64), 0.0),
            All => (u8::from(values.iter().all(|&value| value != 0.0)).into(), 0.0),
            Any => (u8::from(values.iter().any(|&value| value != 0.0)).into(), 0.0),
            Variance(ddof) => relative(variance(ddof)),
            Std(ddof) => relative(variance(ddof).sqrt()),
            Norm(p) => relative(sum(&|value| value.abs().powf(p)).powf(p.recip())),
        }
    }
}

/// The elements of each result, in row-major order.
pub fn lines<V: Clone>(values: &[V], shape: &[usize], axes: &[isize]) -> Vec<Vec<V>> {
    let is_kept = |axis: &usize| !axes.contains(&(*axis as isize));
    let mut lines = vec![Vec::new(); (0..shape.len()).filter(is_kept).map(|axis| shape[axis]).product()];
    for (index, value) in values.iter().enumerate() {
        let coordinate = |axis: usize| index / shape[axis + 1..].iter().product::<usize>() % shape[axis];
        lines[(0..shape.len()).filter(is_kept).fold(0, |line, axis| line * shape[axis] + coordinate(axis))]
            .push(value.clone());
    }
    lines
}

/// Float results are within 16 ulp of their reference magnitude in the type computed in, and then rounded.
fn check(x: &DynArray, axes: &[isize], op: Op, skip_nan: bool) {
    let case = (x.context(), x, axes, op, skip_nan);
    let along = if skip_nan { x.along(axes).skip_nan() } else { x.along(axes) };
    let result = op.run(&along).unwrap_or_else(|error| panic!("{case:?}: {error}"));
    let kept = (0..x.ndim()).filter(|&axis| !axes.contains(&(axis as isize)));
    assert_eq!(result.shape(), kept.map(|axis| x.shape()[axis]).collect::<Vec<_>>(), "{case:?}");
    let bound = match result.dtype() {
        DType::F16 | DType::BF16 => epsilon(result.dtype()),
        DType::F32 | DType::F64 => 16.0 * epsilon(result.dtype()),
        _ => 0.0,
    };
    for (index, (found, line)) in floats(&result).into_iter().zip(lines(&floats(x), x.shape(), axes)).enumerate() {
        let (expected, magnitude) = op.reference(&line, skip_nan);
        assert!(is_near(found, expected, bound * magnitude), "{case:?}: {found} at {index}, not {expected}");
    }
}

/// Small whole numbers, whose sums are exact in any order.
fn whole_numbers(ctx: &Context, dtype: DType, shape: &[usize]) -> DynArray {
    let (mut rng, least) = (rng(shape.iter().sum::<usize>() as u64), if dtype.is_unsigned_integer() { 0 } else { -50 });
    let values: Vec<i32> = (0..shape.iter().product()).map(|_| rng.random_range(least..50)).collect();
    array_of(ctx, dtype, shape, &values)
}

/// Values of either sign near 1, whose products stay in range.
fn near_one(len: usize, seed: u64) -> Vec<f64> {
    let mut rng = rng(seed);
    (0..len).map(|_| rng.random_range(-0.2f64..0.2).exp() * if rng.random() { 1.0 } else { -1.0 }).collect()
}

/// The result of `op` for one row.
fn of_row(ctx: &Context, dtype: DType, op: Op, row: &[f64]) -> f64 {
    floats(&op.run(&array_of(ctx, dtype, &[row.len()], row).along([0])).unwrap())[0]
}

#[test]
fn every_shape_of_tile_sums_each_element_once() {
    let shapes = [
        [1, 1, 1],
        [1, 63, 1],
        [1, 1025, 1],
        [5, 257, 1],
        [3, 4096, 1],
        [1000, 3, 1],
        [333, 20, 1],
        [70, 129, 1],
        [1, 20_001, 3],
        [2, 5001, 5],
        [1, 3, 20_001],
        [1, 3, 4096],
        [1, 300, 130],
        [3, 100, 1028],
        [41, 3, 3],
        [9, 70, 33],
        [70_000, 2, 1],
        [1, 70_000, 1],
        [1, 2, 70_000],
    ];
    for ctx in all_contexts() {
        for shape in shapes {
            let x = whole_numbers(ctx, DType::F32, &shape);
            let expected: Vec<f64> = lines(&floats(&x), &shape, &[1]).iter().map(|line| line.iter().sum()).collect();
            assert!(floats(&x.sum_axis(1).unwrap()) == expected, "{ctx:?} {shape:?}");
        }
    }
}

#[test]
fn every_operator_agrees_on_floats() {
    let values = near_one(2 * 70 * 3, 1);
    for op in OPS {
        for ctx in [cpu(), discrete_gpu()] {
            check(&array_of(ctx, DType::F32, &[2, 70, 3], &values), &[1], op, false);
        }
        check(&array_of(cpu(), DType::F64, &[70, 2, 3], &values), &[1], op, false);
    }
    for op in [Sum, Product, Min, ArgMax, Mean, Std(1), Norm(2.0)] {
        check(&array_of(discrete_gpu(), DType::F64, &[2, 70, 3], &values), &[1], op, false);
    }
    for (dtype, op) in [(DType::F16, Sum), (DType::F16, Max), (DType::BF16, Std(0))] {
        both_sides().into_iter().for_each(|ctx| check(&array_of(ctx, dtype, &[35, 4, 3], &values), &[1], op, false));
    }
}

#[test]
fn states_merge_across_chunks_and_windows() {
    let values: Vec<f64> = near_one(300_000, 2).iter().map(|value| value + 100.0).collect();
    for (shape, axis, op) in [([100_000, 3], 0, Std(1)), ([3, 100_000], 0, ArgMin), ([3, 100_000], 1, ArgMin)] {
        for ctx in both_sides() {
            check(&array_of(ctx, DType::F32, &shape, &values), &[axis], op, false);
        }
    }
    check(&array_of(cpu(), DType::F32, &[300, 1000], &values), &[0], ArgMax, false);
    check(&array_of(cpu(), DType::F32, &[100, 3000], &values), &[0], Variance(0), false);
}

#[test]
fn integers_keep_every_bit() {
    let mut rng = rng(3);
    let (shape, bits): (_, Vec<u64>) = ([7, 5, 3], (0..105).map(|_| rng.random::<u64>() | 1).collect());
    for &dtype in DType::ALL.iter().filter(|dtype| !dtype.is_float()) {
        for ctx in both_sides() {
            let x = array_of(ctx, dtype, &shape, &bits);
            let integers =
                |array: &DynArray| scalars(array).iter().map(|value| value.to_integer().unwrap()).collect::<Vec<_>>();
            let wrap = |total: u64| if dtype.is_signed_integer() { i128::from(total as i64) } else { total.into() };
            let lines = lines(&integers(&x), &shape, &[1]);
            let expect = |result: Result<DynArray>, reference: &dyn Fn(&Vec<i128>) -> i128| {
                assert_eq!(
                    integers(&result.unwrap()),
                    lines.iter().map(reference).collect::<Vec<_>>(),
                    "{ctx:?} {dtype}"
                );
            };
            expect(x.sum_axis(1), &|line| wrap(line.iter().sum::<i128>() as u64));
            expect(x.min_axis(1), &|line| *line.iter().min().unwrap());
            if matches!(dtype, DType::I8 | DType::U32 | DType::U64 | DType::I64) {
                expect(x.product_axis(1), &|line| wrap(line.iter().fold(1, |all, &one| all.wrapping_mul(one as u64))));
                expect(x.argmax_axis(1), &|line| {
                    line.iter().position(|one| Some(one) == line.iter().max()).unwrap() as i128
                });
            }
        }
    }
}

#[test]
fn results_have_numpys_types() {
    for (dtype, sum, real) in [
        (DType::Bool, DType::U64, DType::F64),
        (DType::I16, DType::I64, DType::F64),
        (DType::F16, DType::F16, DType::F16),
        (DType::F32, DType::F32, DType::F32),
    ] {
        let x = whole_numbers(cpu(), dtype, &[3, 4]);
        let types = [Sum, Max, ArgMax, Any, Mean, Norm(1.0)].map(|op| op.run(&x.along([0])).unwrap().dtype());
        assert_eq!(types, [sum, dtype, DType::I64, DType::Bool, real, real]);
    }
    for ctx in [cpu(), gpu()] {
        let x = ctx.array(&[1u8, 2, 255, 255]).unwrap().reshape([2, 2]).unwrap();
        assert_eq!(x.mean_axis(-1).unwrap().to_vec().wait().unwrap(), [1.5, 255.0]);
        assert_eq!(x.along([0]).sum().unwrap().to_vec().wait().unwrap(), [256, 257]);
    }
}

#[test]
fn random_views_and_expressions_reduce_over_any_axes() {
    for ctx in both_sides() {
        let mut rng = rng(4);
        for _ in 0..24 {
            let shape: Vec<usize> =
                (0..rng.random_range(1..5)).map(|_| *[1, 2, 5, 8, 23].choose(&mut rng).unwrap()).collect();
            let mut axes: Vec<isize> = (0..shape.len() as isize).collect();
            axes.shuffle(&mut rng);
            let steps: Vec<_> =
                shape.iter().map(|_| Slice::range(None, None, *[1, 1, 2, -1].choose(&mut rng).unwrap())).collect();
            let mut x = whole_numbers(ctx, DType::I32, &shape).slice(steps).unwrap().permute(&axes).unwrap();
            if rng.random_ratio(1, 4) {
                x = &x + whole_numbers(ctx, DType::I32, &x.shape()[x.ndim() - 1..]);
            }
            axes.shuffle(&mut rng);
            axes.truncate(rng.random_range(0..=shape.len()));
            check(&x, &axes, Sum, false);
            let kept = x.along(&axes).keepdims().sum().unwrap();
            let extent = |axis: usize| if axes.contains(&(axis as isize)) { 1 } else { x.shape()[axis] };
            assert_eq!(kept.shape(), (0..x.ndim()).map(extent).collect::<Vec<_>>());
            assert_eq!(scalars(&kept), scalars(&x.along(&axes).sum().unwrap()));
        }
        check(&whole_numbers(ctx, DType::I32, &[200, 300]).flip(0).unwrap().transpose().unwrap(), &[1], ArgMax, false);
        check(&whole_numbers(ctx, DType::I32, &[7]).broadcast_to([40_000, 7]).unwrap(), &[0], Sum, false);
    }
}

#[test]
fn nans_propagate_or_are_skipped() {
    let rows = [
        [3.0, NAN, 1.0, 5.0],
        [NAN; 4],
        [-NAN, 0.0, NAN, -0.0],
        [1.0, INF, 3.0, 0.0],
        [-INF, 2.0, INF, NAN],
        [-INF; 4],
    ];
    for ctx in both_sides() {
        let x = array_of(ctx, DType::F32, &[rows.len(), 4], rows.as_flattened());
        for op in OPS {
            check(&x, &[1], op, false);
            check(&x, &[1], op, true);
        }
        let signalling = ctx.array(&[1.0, f32::from_bits(0x7f80_0001), f32::from_bits(0xffc0_0000), 2.0]).unwrap();
        assert_eq!(signalling.along([0]).skip_nan().mean().unwrap().to_vec().wait().unwrap(), [1.5]);
    }
}

#[test]
fn spreads_are_stable() {
    for ctx in both_sides() {
        let std = |ddof, row: &[f64]| of_row(ctx, DType::F32, Std(ddof), row);
        assert_near(
            &[std(1, &[10_000_001.0, 10_000_003.0, 10_000_002.0]), std(0, &[9e19, 1.1e20])],
            &[1.0, 1e19],
            1e-6,
            ctx,
        );
        assert_near(&[std(0, &[3e38, -3e38]), std(0, &[1e-30, 3e-30])], &[3e38, 1e-30], 1e-6, ctx);
        assert_eq!(std(0, &[0.1; 1000]), 0.0);
        assert!(std(2, &[1.0, 2.0]).is_nan());
    }
}

#[test]
fn nothing_overflows_or_underflows_on_the_way() {
    let tiny = f64::from(f32::from_bits(1));
    for ctx in both_sides() {
        for (op, row, expected) in [
            (Norm(2.0), &[3e20, 4e20][..], 5e20),
            (Norm(2.0), &[3e-25, 4e-25], 5e-25),
            (Norm(2.0), &[3.0 * tiny, 4.0 * tiny], 5.0 * tiny),
            (Norm(2.0), &[3e38, 3e38], INF),
            (Norm(3.0), &[3e30, 4e30, 5e30], 6e30),
            (Norm(3.0), &[3e-30, 0.0, 4e-30, 5e-30], 6e-30),
            (Norm(1e9), &[1.0, -7.0], 7.0),
            (Mean, &[3e38, 3e38], 3e38),
            (Product, &[1e30, 1e30, -1e-25, 1e-25], -1e10),
            (Product, &[tiny, 2f64.powi(100), 2f64.powi(-97)], 8.0 * tiny),
            (Product, &[1e30, -1e30], -INF),
        ] {
            assert_near(&[of_row(ctx, DType::F32, op, row)], &[expected], 2e-6, (ctx, op, row));
        }
    }
    for ctx in [cpu(), gpu()] {
        for scale in [f64::from_bits(1), 1e-250, 1e250, 3e307] {
            assert_near(&[of_row(ctx, DType::F64, Norm(2.0), &[3.0 * scale, 4.0 * scale])], &[5.0 * scale], 1e-15, ctx);
        }
    }
}

#[test]
fn long_sums_do_not_stall() {
    for ctx in [cpu(), gpu()] {
        let ones = ctx.full([1], 1f32).unwrap().broadcast_to([20_000_000, 1]).unwrap();
        assert_eq!(ones.sum_axis(0).unwrap().to_vec().wait().unwrap(), [2e7]);
    }
}

#[test]
fn empty_axes_give_identities_or_an_error() {
    for ctx in both_sides() {
        let x = ctx.zeros::<f32>([0, 2]).unwrap().into_dyn();
        for (op, expected) in
            [(Sum, 0.0), (Product, 1.0), (All, 1.0), (Any, 0.0), (Mean, NAN), (Std(0), NAN), (Norm(INF), 0.0)]
        {
            assert_near(&floats(&op.run(&x.along([0])).unwrap()), &[expected; 2], 0.0, op);
        }
        for op in [Min, Max, ArgMin, ArgMax] {
            assert_eq!(op.run(&x.along([0])).unwrap_err(), Error::Empty);
            assert_eq!(op.run(&x.along([1])).unwrap().shape(), [0]);
        }
        let scalar = array_of(ctx, DType::F32, &[], &[7]);
        assert_eq!(scalars(&scalar.along([]).sum().unwrap()), [Scalar::Float(7.0)]);
    }
}

#[test]
fn bad_arguments_are_named() {
    let x = whole_numbers(tiny_gpu(), DType::F64, &[2, 3]);
    let message = |result: Result<DynArray>| result.unwrap_err().to_string();
    assert_eq!(message(x.sum_axis(2)), "wrong shape: there is no axis 2 among 2 axes");
    assert_eq!(message(x.along([1, -1]).sum()), "wrong shape: [1, -1] names axis 1 twice");
    assert_eq!(message(x.along([0, 1]).argmax()), "wrong shape: an index is along one axis, not along [0, 1]");
    assert_eq!(message(x.norm_axis(0, 0.5)), "invalid argument: a norm's order is at least 1, not 0.5");
    assert!(matches!(x.norm_axis(0, NAN), Err(Error::Argument(_))));
    assert!(matches!(x.norm_axis(0, 3.0), Err(Error::Unsupported(_))));
}

#[test]
fn float64_needs_none_on_the_device() {
    let x = array_of(tiny_gpu(), DType::F64, &[2, 70, 3], &near_one(2 * 70 * 3, 5));
    OPS.into_iter().filter(|&op| op != Norm(3.5)).for_each(|op| check(&x, &[1], op, false));
}

#[test]
fn the_first_of_equal_extremes_wins_whichever_slot_holds_it() {
    // Each row has its peak at a place of its own, and from there on everywhere.
    let (rows, len) = (67, 2048);
    let values: Vec<f32> = (0..rows * len).map(|at| f32::from(at % len >= 29 * (at / len))).collect();
    let expected: Vec<i64> = (0..rows as i64).map(|row| 29 * row).collect();
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap().reshape([rows, len]).unwrap();
        assert_eq!(x.argmax_axis(1).unwrap().to_vec().wait().unwrap(), expected, "{ctx:?}");
    }
}

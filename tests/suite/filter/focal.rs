use treefold::ReductionOp::*;
use treefold::{DType, Focal, Neighbourhood, ReductionOp, Wait, s};

use super::*;
use crate::support::{all_contexts, both_sides, cpu, gpu, tiny_gpu};

type Statistic = fn(Vec<f64>) -> f64;

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.retain(|value| !value.is_nan());
    values.sort_by(f64::total_cmp);
    values
}

fn upper_middle(values: Vec<f64>) -> f64 {
    let values = sorted(values);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

fn median(values: Vec<f64>) -> f64 {
    let values = sorted(values);
    if values.is_empty() { f64::NAN } else { (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0 }
}

fn majority(values: Vec<f64>) -> f64 {
    sorted(values).chunk_by(|a, b| a == b).rev().max_by_key(|run| run.len()).map_or(f64::NAN, |run| run[0])
}

fn least(values: Vec<f64>) -> f64 {
    if values.iter().any(|value| value.is_nan()) { f64::NAN } else { sorted(values)[0] }
}

fn greatest(values: Vec<f64>) -> f64 {
    -least(values.iter().map(|value| -value).collect())
}

fn variance(values: Vec<f64>) -> f64 {
    let centre = mean(values.clone());
    mean(values.iter().map(|value| (value - centre).powi(2)).collect())
}

fn reference(op: ReductionOp) -> Statistic {
    match op {
        Sum => sum,
        Mean => mean,
        Min => least,
        Max => greatest,
        Product => |values| values.iter().product(),
        All => |values| values.iter().all(|&value| value != 0.0).into(),
        Any => |values| values.iter().any(|&value| value != 0.0).into(),
        CountNonzero => |values| values.iter().filter(|&&value| value != 0.0).count() as f64,
        Variance => variance,
        Std => |values| variance(values).sqrt(),
        Norm => |values| values.iter().map(|value| value * value).sum::<f64>().sqrt(),
        _ => panic!("{op} has no reference"),
    }
}

#[test]
fn every_reduction_of_a_masked_array() {
    let grid = Grid::random([2, 23, 37], -2..3).with_gaps(None);
    for ctx in both_sides() {
        let x = grid.array(ctx, DType::F32);
        for &op in ReductionOp::ALL {
            let expected = match op {
                MinMax => [grid.focal([3, 4], EDGES[0], least), grid.focal([3, 4], EDGES[0], greatest)].concat(),
                ArgMin | ArgMax => grid.filtered(centred([3, 4]), EDGES[0], |own, window| {
                    own?;
                    let extreme =
                        (if op == ArgMin { least } else { greatest })(window.iter().flatten().copied().collect());
                    window.iter().position(|&value| value == Some(extreme)).map(|index| index as f64)
                }),
                _ => grid.focal([3, 4], EDGES[0], reference(op)),
            };
            assert_close(EDGES[0].of(x.focal(op, [3, 4])).to_array(), &expected, 1e-6, op);
        }
    }
}

#[test]
fn every_type_keeps_its_values_and_has_its_type_of_result() {
    for &dtype in DType::ALL {
        let range = match dtype {
            DType::Bool => 0..2,
            _ if dtype.is_unsigned_integer() => 0..256,
            _ => -128..128,
        };
        let grid = Grid::random([1, 11, 270], range);
        let total = if dtype.is_signed_integer() { DType::I64 } else { DType::U64 };
        let real = if dtype.size() <= 2 { DType::F32 } else { DType::F64 };
        let or_own = |other: DType| if dtype.is_float() { dtype } else { other };
        let rounding = if dtype.is_float() && dtype.size() == 2 { 4e-3 } else { 0.0 };
        let cases: [(Focal, Statistic, DType, f64); 6] = [
            (Sum.into(), sum, or_own(total), rounding),
            (Mean.into(), mean, or_own(real), rounding + 1e-7),
            (Min.into(), least, dtype, 0.0),
            (Max.into(), greatest, dtype, 0.0),
            (Focal::Median, median, dtype, 0.0),
            (Focal::Majority, majority, dtype, 0.0),
        ];
        for (op, statistic, result, tolerance) in cases {
            let expected = grid.focal([3, 3], REFLECT, statistic);
            for ctx in [cpu(), gpu()] {
                let filtered = grid.array(ctx, dtype).focal(op.clone(), 3).to_array().unwrap();
                assert_eq!(filtered.dtype(), result, "{op} of {dtype}");
                assert_close(Ok(filtered), &expected, tolerance, (&op, dtype));
            }
        }
    }
}

#[test]
fn boxes_of_every_size() {
    let cases = [
        ([2, 70, 301], [5, 7]),
        ([1, 70, 301], [13, 31]),
        ([1, 150, 45], [101, 2]),
        ([1, 3, 2100], [1, 1000]),
        ([1, 500, 9], [700, 1]),
        ([1, 2, 3000], [2, 2500]),
        ([1, 4, 3], [2048, 1030]),
    ];
    for (case, (shape, size)) in cases.into_iter().enumerate() {
        let (grid, beyond) = (Grid::random(shape, -100..100), EDGES[(6 - case) % 5]);
        let fold = |merge: fn(f64, f64) -> f64| {
            grid.filtered(centred(size), beyond, |_, window| window.iter().flatten().copied().reduce(merge))
        };
        let (sums, greatest) = (fold(|a, b| a + b), fold(f64::max));
        for ctx in [cpu(), gpu(), tiny_gpu()] {
            assert_close(beyond.of(grid.array(ctx, DType::I8).focal(Sum, size)).to_array(), &sums, 0.0, size);
            assert_close(beyond.of(grid.array(ctx, DType::F32).focal(Max, size)).to_array(), &greatest, 0.0, size);
        }
    }
}

#[test]
fn a_large_value_leaves_no_trace_beyond_its_windows() {
    let mut grid = Grid::random([1, 60, 200], 0..9);
    for (at, value) in [(1020, 1e30), (1100, f64::INFINITY), (9170, f64::NAN)] {
        grid.values[at] = Some(value);
    }
    for ctx in both_sides() {
        for op in [Mean, Min] {
            let expected = grid.focal([15, 21], REFLECT, reference(op));
            assert_close(grid.array(ctx, DType::F32).focal(op, [15, 21]).to_array(), &expected, 1e-6, op);
        }
        let greatest = ctx.full([40], f32::MAX).unwrap().focal(Mean, 4).to_array();
        assert_close(greatest, &[Some(f32::MAX.into()); 40], 0.0, "no overflow");
    }
}

#[test]
fn medians_and_majorities_skip_what_is_missing() {
    let shape = [2, 50, 330];
    let cases: [(DType, Option<f64>, [usize; 2], Statistic); 6] = [
        (DType::F32, None, [7, 7], median),
        (DType::F32, Some(f64::NAN), [3, 5], median),
        (DType::F64, None, [3, 3], median),
        (DType::I16, None, [5, 5], median),
        (DType::I32, None, [3, 3], median),
        (DType::I64, None, [4, 3], upper_middle),
    ];
    for (dtype, gap, size, middle) in cases {
        let (wide, few) = (Grid::random(shape, -9000..9000).with_gaps(gap), Grid::random(shape, -3..3).with_gaps(gap));
        let expected = [wide.focal(size, Beyond::Nothing, middle), few.focal(size, EDGES[0], majority)];
        for ctx in both_sides() {
            let medians = wide.array(ctx, dtype).focal(Focal::Median, size).skip_outside().to_array();
            assert_close(medians, &expected[0], 0.0, ("median", dtype));
            let majorities = EDGES[0].of(few.array(ctx, dtype).focal(Focal::Majority, size)).to_array();
            assert_close(majorities, &expected[1], 0.0, ("majority", dtype));
        }
    }
}

#[test]
fn ranks_reach_the_ends_of_their_type() {
    for ctx in all_contexts() {
        let x = ctx.array(&[u64::MAX, 0, u64::MAX, u64::MAX - 1, 0, 1, u64::MAX - 1]).unwrap();
        let of = |op: Focal| x.focal(op, 3).to_array().unwrap().typed::<u64>().unwrap().to_vec().wait().unwrap();
        assert_eq!(of(Focal::Median), [u64::MAX, u64::MAX, u64::MAX - 1, u64::MAX - 1, 1, 1, u64::MAX - 1]);
        assert_eq!(of(Focal::Majority), [u64::MAX, u64::MAX, 0, 0, 0, 0, u64::MAX - 1]);
        let zeros = ctx.array(&[-1.0f32, -1.0, 0.0, -0.0, 0.0]).unwrap().focal(Focal::Majority, 5).inside().to_array();
        assert_close(zeros, &[Some(0.0)], 0.0, "both zeros");
    }
}

#[test]
fn windows_that_no_tile_holds() {
    let grid = Grid::random([1, 13, 21], 0..30).with_gaps(None);
    let cases: [(Focal, DType, [usize; 2], Statistic); 5] = [
        (Focal::Median, DType::U8, [61, 61], median),
        (Focal::Median, DType::I64, [44, 45], upper_middle),
        (Focal::Majority, DType::I32, [25, 25], majority),
        (Focal::Majority, DType::U8, [19, 19], majority),
        (Std.into(), DType::F32, [61, 61], reference(Std)),
    ];
    for (op, dtype, size, statistic) in cases {
        let expected = grid.focal(size, Beyond::Nothing, statistic);
        for ctx in [cpu(), gpu()] {
            let filtered = grid.array(ctx, dtype).focal(op.clone(), size).skip_outside().to_array();
            assert_close(filtered, &expected, 1e-6, (&op, dtype));
        }
    }
}

#[test]
fn a_footprint_has_only_its_members() {
    let grid = Grid::random([1, 30, 41], -50..50).with_gaps(None);
    for (size, inner, outer) in [([5, 5], 2, 5), ([41, 43], 9, 400)] {
        let distance =
            |at: usize| (at / size[1]).abs_diff(size[0] / 2).pow(2) + (at % size[1]).abs_diff(size[1] / 2).pow(2);
        let ring = Vec::from_iter((0..size[0] * size[1]).map(|at| (inner..=outer).contains(&distance(at))));
        let cases: [(Focal, Statistic); 4] =
            [(Mean.into(), mean), (Min.into(), least), (Variance.into(), variance), (Focal::Median, upper_middle)];
        for (op, statistic) in cases {
            let expected = grid.filtered(centred(size), REFLECT, |_, window| {
                let values = Vec::from_iter(
                    window.iter().zip(&ring).filter_map(|(value, &is_member)| value.filter(|_| is_member)),
                );
                (!values.is_empty()).then(|| statistic(values))
            });
            for ctx in [cpu(), gpu()] {
                let filter =
                    grid.array(ctx, DType::F32).focal(op.clone(), Neighbourhood::footprint(size, &ring).unwrap());
                assert_close(filter.fill_gaps().to_array(), &expected, 1e-5, (&op, size));
            }
        }
    }
}

#[test]
fn only_the_windows_inside_and_a_parameter() {
    let grid = Grid::random([2, 20, 31], -50..50).with_gaps(None);
    for ctx in both_sides() {
        let filter = grid.array(ctx, DType::I16).focal(Variance, [4, 5]).parameter(1.0);
        let whole = filter.to_array().unwrap();
        let sample_variance =
            |values: Vec<f64>| variance(values.clone()) * values.len() as f64 / (values.len() - 1) as f64;
        assert_close(Ok(whole.clone()), &grid.focal([4, 5], REFLECT, sample_variance), 1e-5, "ddof");
        let inside = filter.inside().to_array().unwrap();
        assert_eq!(inside.shape(), [2, 17, 27]);
        assert_close(Ok(inside), &read(&whole.slice(s![.., 2..19, 2..29]).unwrap()), 0.0, "inside");
    }
}

#[test]
fn a_users_reduction() {
    let text = "fn identity() -> u32 { return 0u; }
        fn lift(x: u32) -> u32 { return 1u << x; }
        fn merge(a: u32, b: u32) -> u32 { return a | b; }
        fn finish(seen: u32) -> u32 { return countOneBits(seen); }";
    let on_gpu = cpu().wgsl_reduction(text).wait().unwrap();
    let variety = on_gpu.with_cpu(0u32, |x: u32| 1u32 << x, |a, b| a | b, u32::count_ones).unwrap();
    let grid = Grid::random([1, 20, 31], 0..20).with_gaps(None);
    let expected = grid.focal([3, 5], REFLECT, |values| sorted(values).chunk_by(|a, b| a == b).count() as f64);
    for (ctx, reduction) in [(cpu(), &variety), (gpu(), &on_gpu)] {
        assert_close(grid.array(ctx, DType::U8).focal(reduction, [3, 5]).to_array(), &expected, 0.0, "variety");
    }
}

#[test]
fn an_extreme_of_no_values_is_nan() {
    let (nan, inf) = (f64::NAN, f64::INFINITY);
    for ctx in both_sides() {
        let x = ctx.array(&[f32::NAN, f32::NAN, f32::NAN, f32::INFINITY, f32::NAN]).unwrap();
        assert_close(x.focal(Min, 3).skip_nan().to_array(), &[nan, nan, inf, inf, inf].map(Some), 0.0, "skipped");
        assert_close(
            x.focal(CountNonzero, 3).skip_nan().to_array(),
            &[0.0, 0.0, 1.0, 1.0, 1.0].map(Some),
            0.0,
            "counts",
        );
        let before = Neighbourhood::footprint([2], &[true, false]).unwrap();
        let (floats, integers) = (ctx.array(&[1.0f32, 2.0]).unwrap(), ctx.array(&[1, 2]).unwrap());
        assert_close(
            floats.focal(Max, before.clone()).skip_outside().to_array(),
            &[Some(nan), Some(1.0)],
            0.0,
            "floats",
        );
        assert_close(integers.focal(Max, before).skip_outside().to_array(), &[None, Some(1.0)], 0.0, "integers");
    }
}

#[test]
fn the_longest_box_has_the_extreme_of_all() {
    for ctx in both_sides() {
        let x = Grid::random([1, 4, 5], -50..50).array(ctx, DType::I16);
        let least = x.min().wait().unwrap().to_f64();
        assert_close(x.focal(Min, 1 << 28).to_array(), &[Some(least); 20], 0.0, "reflected");
        assert_close(x.focal(Max, 1 << 28).constant(77).to_array(), &[Some(77.0); 20], 0.0, "constant");
    }
}

/// Neighbouring invocations then take different numbers of scans, which Mesa 22.3 gets wrong for some forms of loop.
#[test]
fn ranks_of_values_that_differ_in_every_bit() {
    let mut grid = Grid::random([1, 64, 64], -1 << 24..1 << 24);
    grid.values.iter_mut().for_each(|value| *value = value.map(|value| value / f64::from(1 << 22)));
    let classes = Grid::random([1, 64, 64], 0..40);
    for size in [[3, 3], [7, 5], [1, 9], [41, 3], [15, 15]] {
        let (medians, majorities) = (grid.focal(size, REFLECT, median), classes.focal(size, REFLECT, majority));
        for ctx in [cpu(), gpu()] {
            assert_close(grid.array(ctx, DType::F32).focal(Focal::Median, size).to_array(), &medians, 0.0, size);
            assert_close(classes.array(ctx, DType::U8).focal(Focal::Majority, size).to_array(), &majorities, 0.0, size);
        }
    }
}

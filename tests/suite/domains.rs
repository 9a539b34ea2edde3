//! Every reduction over every domain and to each destination, with values missing, against plain loops.

use std::ops::Range;

use num_bigint::BigInt;
use rand::Rng;
use treefold::ReductionOp::{self, *};
use treefold::{Context, DType, DynArray, Error, Scalar, Segments, Wait, f16, s};

use crate::axes::{Op, lines};
use crate::reference::{assert_summarises, exact_sum, rounded, units};
use crate::support::{all_contexts, both_sides, cpu, discrete_gpu, gpu, random_bits, rng, tiny_gpu};
use crate::untyped::{array_of, epsilon, floats, is_near};

const NAN: f64 = f64::NAN;
const NODATA: f64 = 2.0;

/// Each element's index, and its value unless it has none.
type Line = Vec<(usize, Option<f64>)>;

fn cases() -> impl Iterator<Item = (ReductionOp, f64)> {
    let defaults = ReductionOp::ALL.iter().map(|&op| (op, op.parameter().map_or(0.0, |(_, default)| default)));
    defaults.chain([(Std, 1.0), (Norm, 1.0), (Norm, f64::INFINITY)])
}

/// Each output and the magnitude that its error is relative to, or `None` where there is no value. NaNs are skipped.
fn reference(op: ReductionOp, parameter: f64, line: &Line) -> Vec<Option<(f64, f64)>> {
    let (indices, values): (Vec<_>, Vec<_>) = line.iter().filter_map(|&(at, value)| Some((at, value?))).unzip();
    let of = |op: Op| Some(op.reference(&values, true));
    let unless_empty = |op: Op| of(op).filter(|_| !values.is_empty());
    let index = |op: Op| unless_empty(op).map(|(at, _)| (if at < 0.0 { at } else { indices[at as usize] as f64 }, 0.0));
    // The values are small integers, so this rounds once.
    let variance = |root: fn(f64) -> f64| {
        let numbers = || values.iter().filter(|value| !value.is_nan());
        let (count, sum) = (numbers().count() as f64, numbers().sum::<f64>());
        let scatter = count * numbers().map(|value| value * value).sum::<f64>() - sum * sum;
        let result = if count > parameter { root(scatter / (count * (count - parameter))) } else { NAN };
        (!values.is_empty()).then_some((result, result))
    };
    vec![match op {
        Sum => of(Op::Sum),
        Product => of(Op::Product),
        Min => unless_empty(Op::Min),
        Max => unless_empty(Op::Max),
        MinMax => return vec![unless_empty(Op::Min), unless_empty(Op::Max)],
        ArgMin => index(Op::ArgMin),
        ArgMax => index(Op::ArgMax),
        All => of(Op::All),
        Any => of(Op::Any),
        CountNonzero => Some((values.iter().filter(|value| value.abs() > 0.0).count() as f64, 0.0)),
        Mean => unless_empty(Op::Mean),
        Variance => variance(|variance| variance),
        Std => variance(f64::sqrt),
        Norm if values.is_empty() => Some((0.0, 0.0)),
        Norm => of(Op::Norm(parameter)),
        _ => panic!("there is no reference for {op}"),
    }]
}

fn present(array: &DynArray) -> Vec<Option<f64>> {
    let has_value = array.has_value().unwrap().to_vec().wait().unwrap();
    floats(&array.unmasked()).into_iter().zip(has_value).map(|(value, has_value)| has_value.then_some(value)).collect()
}

#[track_caller]
fn assert_agrees(found: &[Option<f64>], dtype: DType, (op, parameter): (ReductionOp, f64), lines: &[Line], case: &str) {
    assert_eq!(found.len(), op.outputs() * lines.len(), "{op} {case}");
    let bound = if dtype.is_float() { 32.0 * epsilon(dtype) } else { 0.0 };
    for (at, line) in lines.iter().enumerate() {
        for (output, expected) in reference(op, parameter, line).into_iter().enumerate() {
            let found = found[output * lines.len() + at];
            let agrees = match (found, expected) {
                (Some(found), Some((expected, magnitude))) => is_near(found, expected, bound * magnitude),
                (found, expected) => found.is_none() && expected.is_none(),
            };
            assert!(agrees, "{op}({parameter}) {case}: {found:?} at {at}, not {expected:?}");
        }
    }
}

/// An array with nodata, a mask and NaNs, of which one row and one column have no value. Its products stay in range.
fn gappy(ctx: &Context, dtype: DType, [rows, columns]: [usize; 2]) -> (DynArray, Line) {
    let mut rng = rng((rows * columns) as u64);
    let mut value = |_| match rng.random_range(0..rows * columns / 6) {
        0 if dtype.is_float() => NAN,
        1 => 3.0,
        2 => -4.0,
        _ => [1.0, -1.0, NODATA][rng.random_range(0..3)],
    };
    let mut values: Vec<f64> = (0..rows * columns).map(&mut value).collect();
    values[columns + 1] = 0.0;
    let is_kept = |at: usize| at % 7 != 3 && at / columns != 2 && at % columns != 4;
    let mask = ctx.array((0..values.len()).map(is_kept).collect::<Vec<_>>()).unwrap().reshape([rows, columns]).unwrap();
    let array = array_of(ctx, dtype, &[rows, columns], &values).with_nodata(NODATA).unwrap().with_mask(mask).unwrap();
    (
        array,
        values.iter().enumerate().map(|(at, &value)| (at, (is_kept(at) && value != NODATA).then_some(value))).collect(),
    )
}

fn renumbered(line: Line) -> Line {
    line.into_iter().map(|(_, value)| value).enumerate().collect()
}

fn check_axes(ctx: &Context, dtype: DType, shape: [usize; 2], axis: isize) {
    let (x, elements) = gappy(ctx, dtype, shape);
    let lines: Vec<_> = lines(&elements, &shape, &[axis]).into_iter().map(renumbered).collect();
    for case in cases() {
        let results = x.along([axis]).skip_nan().apply(case.0, case.1).unwrap();
        assert_eq!(results.dtype(), case.0.result_type(&x).unwrap());
        assert_agrees(&present(&results), results.dtype(), case, &lines, &format!("{ctx:?} {x:?} along {axis}"));
    }
}

#[test]
fn missing_values_never_count_along_axes() {
    for dtype in [DType::F32, DType::F64, DType::I16] {
        for (shape, axis) in [([9, 1500], 1), ([9, 1500], 0), ([700, 6], 1), ([700, 6], 0), ([150, 1100], 0)] {
            check_axes(cpu(), dtype, shape, axis);
        }
    }
    check_axes(cpu(), DType::F32, [3, 70_000], 1);
    check_axes(tiny_gpu(), DType::F32, [9, 2500], 1);
    check_axes(tiny_gpu(), DType::I16, [700, 6], 0);
}

#[test]
fn missing_values_never_count_in_a_whole_array() {
    for (ctx, dtype) in [(cpu(), DType::F32), (cpu(), DType::I16), (tiny_gpu(), DType::F32), (gpu(), DType::I16)] {
        let (x, elements) = gappy(ctx, dtype, [9, 8001]);
        let (nothing, no_elements) = (x.slice(s![2]).unwrap(), renumbered(elements[2 * 8001..3 * 8001].to_vec()));
        for (x, line) in [(x, elements), (nothing, no_elements)] {
            let lines = [line];
            for case @ (op, parameter) in cases() {
                let name = format!("{ctx:?} {x:?}");
                let array = x.apply(op, parameter).skip_nan().to_array().unwrap();
                assert_agrees(&present(&array), array.dtype(), case, &lines, &name);
                let on_host = match x.apply(op, parameter).skip_nan().wait() {
                    Err(Error::Empty) => vec![None; op.outputs()],
                    values => values
                        .unwrap()
                        .iter()
                        .map(|value| Some(value.to_f64()).filter(|value| !value.is_nan()))
                        .collect(),
                };
                assert_agrees(&on_host, array.dtype(), case, &lines, &name);
            }
        }
    }
}

#[test]
fn missing_values_never_count_in_segments() {
    let len = 9 * 2500;
    let runs: Vec<Vec<Range<usize>>> = vec![
        vec![0..len],
        vec![],
        vec![5000..7500],
        vec![7..8],
        vec![20_000..20_300, 3..40, 9000..9001],
        vec![17..18, 0..0],
    ];
    let segments = Segments::from_runs(runs.iter().map(|runs| runs.iter().map(|run| (run.clone(), 1.0)))).unwrap();
    for (ctx, dtype) in [(cpu(), DType::F32), (cpu(), DType::I16), (tiny_gpu(), DType::F32), (gpu(), DType::F64)] {
        let (x, elements) = gappy(ctx, dtype, [9, 2500]);
        let line = |runs: &Vec<Range<usize>>| {
            let mut line: Line = runs.iter().flat_map(|run| elements[run.clone()].to_vec()).collect();
            line.sort_by_key(|element| element.0);
            line
        };
        let (x, lines) = (x.reshape([len]).unwrap(), runs.iter().map(line).collect::<Vec<_>>());
        for case in cases() {
            let results = x.by_segments(&segments).skip_nan().apply(case.0, case.1).unwrap();
            assert_agrees(&present(&results), results.dtype(), case, &lines, &format!("{ctx:?} {x:?}"));
        }
    }
}

#[test]
fn an_extreme_at_the_end_of_its_range_is_a_value() {
    for ctx in both_sides() {
        let x = ctx.array(&[0u32, 9, 0]).unwrap();
        assert_eq!(x.max().nodata(9).wait(), Ok(0));
        assert_eq!(x.max().nodata_range(0, 9).wait(), Err(Error::Empty));
        assert_eq!(ctx.array(&[i64::MAX, 1]).unwrap().min_max().nodata(1).wait(), Ok([i64::MAX; 2]));
        let truths = ctx.array(&[true, false, true, false]).unwrap().reshape([2, 2]).unwrap();
        let least = truths.along([0]).mask(&truths).min().unwrap();
        assert_eq!(present(&least), [Some(1.0), None]);
        assert!(least.unmasked().count_nonzero().wait().unwrap() <= 2 && least.unmasked().sum().wait().unwrap() <= 2);
    }
}

fn finite_bits(len: usize, seed: u64) -> Vec<f64> {
    // Without the highest exponents no sum overflows.
    random_bits::<f64>(&mut rng(seed), len).iter().map(|value| f64::from_bits(value.to_bits() & !(1 << 61))).collect()
}

#[test]
fn exact_results_along_axes_are_correctly_rounded() {
    let (shape, values) = ([5, 37, 3], finite_bits(5 * 37 * 3, 1));
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap().reshape(shape).unwrap();
        for axes in [&[1][..], &[0, 2], &[2, 0, 1], &[]] {
            let (lines, along) = (lines(&values, &shape, axes), x.along(axes).exact());
            let summaries = along.stats().wait().unwrap();
            assert_eq!(summaries.len(), lines.len());
            summaries.iter().zip(&lines).for_each(|(summary, line)| assert_summarises(summary, line));
            let total = |line: &Vec<f64>| line.iter().map(|&value| units(value.into())).sum::<BigInt>();
            let means: Vec<_> = lines.iter().map(|line| rounded(&total(line), 1, line.len() as u128)).collect();
            assert_eq!(floats(&along.mean().unwrap()), means, "{ctx:?} {axes:?}");
            assert_eq!(floats(&along.sum().unwrap()), lines.iter().map(|line| exact_sum(line)).collect::<Vec<_>>());
            let deviations: Vec<_> = summaries.iter().map(|summary| summary.std(0).unwrap()).collect();
            assert_eq!(floats(&along.std(0).unwrap()), deviations, "{ctx:?} {axes:?}");
        }
    }
}

#[test]
fn exact_results_are_rounded_once_to_narrow_types() {
    // Just above the middle between 1 and the next f32, and exactly that middle as an f64.
    let row = [1.0, 2f32.powi(-24), 2f32.powi(-100)];
    for ctx in both_sides() {
        let x = ctx.array([row, row.map(|value| -value)].concat()).unwrap().reshape([2, 3]).unwrap();
        let above_one = 1f32.next_up();
        assert_eq!(x.along([1]).exact().sum().unwrap().to_vec().wait().unwrap(), [above_one, -above_one]);
        assert_eq!(x.slice(s![0]).unwrap().sum().exact().to_array().unwrap().to_vec().wait().unwrap(), [above_one]);
        let norm = x.matrix_norm(treefold::MatrixNorm::Infinity).exact().to_array().unwrap();
        assert_eq!(norm.to_vec().wait().unwrap(), [above_one]);
        let halves = ctx.array(&[2048.0, 1.0, 0.001].map(f16::from_f32)).unwrap();
        assert_eq!(floats(&halves.along([0]).exact().sum().unwrap()), [2050.0]);
    }
}

#[test]
fn exact_results_heed_nans_infinities_and_overflow() {
    for ctx in both_sides() {
        let x = array_of(ctx, DType::F32, &[3, 2], &[1.0, NAN, f64::NEG_INFINITY, 1.0, 3.0, 4.0]);
        let text = |array: treefold::Result<DynArray>| format!("{:?}", floats(&array.unwrap()));
        assert_eq!(text(x.along([1]).exact().sum()), "[NaN, -inf, 7.0]");
        assert_eq!(text(x.along([1]).exact().nodata(NAN).sum()), "[1.0, -inf, 7.0]");
        assert_eq!(text(x.along([1]).exact().skip_nan().norm(2.0)), "[1.0, inf, 5.0]");
        assert_eq!(text(x.along([1]).exact().skip_nan().variance(1)), "[NaN, NaN, 0.5]");
        assert!(matches!(x.along([1]).exact().product(), Err(Error::Argument(_))));
        let counts = |summary: &treefold::Summary| (summary.count(), summary.nodata_count(), summary.nan_count());
        let summaries = x.along([1]).nodata(1).stats().wait().unwrap();
        assert_eq!(summaries.iter().map(counts).collect::<Vec<_>>(), [(0, 1, 1), (1, 1, 0), (2, 0, 0)]);

        let large = ctx.array(&[u64::MAX, 2]).unwrap().along([0]);
        assert_eq!(large.sum().unwrap().to_vec().wait(), Ok(vec![1]));
        assert!(matches!(large.exact().sum().unwrap().to_vec().wait(), Err(Error::Overflow(_))));
    }
}

#[test]
fn exact_lines_come_in_order_from_many_batches() {
    let values: Vec<u16> = random_bits(&mut rng(2), 3 * 20_000);
    let expected: Vec<_> = (0..20_000)
        .map(|at| values[at..].iter().step_by(20_000).map(|&value| f64::from(value)).sum::<f64>() / 3.0)
        .collect();
    let x = cpu().array(values).unwrap().reshape([3, 100, 200]).unwrap();
    assert_eq!(floats(&x.along([0]).exact().mean().unwrap()), expected);
}

#[test]
fn sums_of_f64_round_as_ieee_says_on_a_gpu_without_them() {
    let mut rng = rng(3);
    let mut pairs: Vec<[f64; 2]> = random_bits::<f64>(&mut rng, 4000).as_chunks().0.to_vec();
    for exponent in [0, 1, 2, 1023, 2046] {
        let near = |rng: &mut rand::rngs::StdRng| {
            let field =
                (exponent + rng.random_range(-55i64..=1) * i64::from(rng.random_ratio(1, 2))).clamp(0, 2046) as u64;
            let fraction = (rng.random::<u64>() >> 12) & (u64::MAX << rng.random_range(0..52));
            f64::from_bits(u64::from(rng.random::<bool>()) << 63 | field << 52 | fraction)
        };
        pairs.extend((0..2000).map(|_| [near(&mut rng), near(&mut rng)]));
    }
    let special = [0.0, -0.0, 1.0, -1.0, f64::MAX, f64::MIN, f64::INFINITY, f64::NEG_INFINITY, NAN, 5e-324];
    pairs.extend(special.iter().flat_map(|&a| special.map(|b| [a, b])));
    let x = tiny_gpu().array(pairs.as_flattened()).unwrap().reshape([pairs.len(), 2]).unwrap();
    for ([a, b], sum) in pairs.iter().zip(x.sum_axis(1).unwrap().to_vec().wait().unwrap()) {
        let expected = 0.0 + a + b;
        assert!(sum.to_bits() == expected.to_bits() || (sum.is_nan() && expected.is_nan()), "{a:e} + {b:e} = {sum:e}");
    }
    let whole: Vec<f64> = (0..30_000).map(|_| rng.random_range(-1000..1000).into()).collect();
    let total = tiny_gpu().array(&whole).unwrap().sum().to_array().unwrap();
    assert_eq!(total.to_vec().wait().unwrap(), [whole.iter().sum::<f64>()]);
}

#[test]
fn weights_count_where_they_can() {
    let segments = Segments::from_runs([vec![(0..2, 0.5), (2..3, 3.0)], vec![(1..2, 0.25)]]).unwrap();
    for ctx in [cpu(), tiny_gpu(), discrete_gpu()] {
        let x = ctx.array(&[2u8, 6, 4]).unwrap().into_dyn();
        let by = x.by_segments(&segments);
        assert_eq!(floats(&by.sum().unwrap()), [16.0, 1.5]);
        assert_eq!(floats(&by.mean().unwrap()), [4.0, 6.0]);
        assert_eq!(floats(&by.variance(0).unwrap()), [1.0, 0.0]);
        assert_eq!(floats(&by.norm(2.0).unwrap()), [68f64.sqrt(), 3.0]);
        assert_eq!(floats(&by.min_max().unwrap()), [2.0, 6.0, 6.0, 6.0]);
        assert_eq!(floats(&by.count_nonzero().unwrap()), [3.0, 1.0]);
        assert!(by.product().unwrap_err().to_string().contains("weights"));
        assert!(matches!(by.stats().wait(), Err(Error::Argument(_))));
        assert!(matches!(x.slice(s![..2]).unwrap().by_segments(&segments).sum(), Err(Error::Shape(_))));
        let plain = x.by_segments(&Segments::from_offsets(&[0, 1, 3]).unwrap()).stats().wait().unwrap();
        assert_summarises(&plain[1], &[6u8, 4]);
    }
}

#[test]
fn an_index_left_on_the_device_counts_in_the_order_of_a_view() {
    let mut values = vec![0u16; 300 * 200];
    (values[7 * 200 + 150], values[250 * 200 + 9]) = (1, 1);
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap().reshape([300, 200]).unwrap().transpose().unwrap();
        assert_eq!(x.argmax().to_array().unwrap().to_vec().wait().unwrap(), [9 * 300 + 250]);
    }
}

#[test]
fn an_empty_segment_has_no_extreme() {
    let segments = Segments::from_offsets(&[0, 0, 2]).unwrap();
    for ctx in both_sides() {
        let by = ctx.array(&[4u8, 0]).unwrap().by_segments(&segments);
        assert_eq!(present(&by.max().unwrap()), [None, Some(4.0)]);
        assert_eq!(by.all().unwrap().to_bytes().wait().unwrap(), [1, 0]);
    }
}

#[test]
fn a_sum_that_overflows_on_the_way_is_still_right() {
    let mut values = [0f32; 200];
    (values[0], values[32], values[1], values[33]) = (3e38, 3e38, -3e38, -3e38);
    assert_eq!(cpu().array(&values).unwrap().sum_axis(0).unwrap().to_vec().wait(), Ok(vec![0.0]));
    values[2] = 1.0;
    assert_eq!(cpu().array(&values).unwrap().sum().wait(), Ok(1.0));
}

#[test]
fn results_go_to_a_destination() {
    for ctx in both_sides() {
        let x = ctx.array(&[1.0f32, 2.0, 3.0, 5.0]).unwrap().reshape([2, 2]).unwrap();
        let mut out = ctx.full([2, 3], f32::NAN).unwrap();
        x.along([0]).write_to(Sum, 0.0, out.view_mut().slice(s![.., 0]).unwrap()).unwrap();
        x.min_max().write_to(out.view_mut().slice(s![.., 1]).unwrap()).unwrap();
        x.mean().write_to(out.view_mut().slice(s![0, 2]).unwrap()).unwrap();
        x.argmax().write_to(out.view_mut().slice(s![1, 2]).unwrap()).unwrap();
        assert_eq!(out.to_vec().wait().unwrap(), [4.0, 1.0, 2.75, 7.0, 5.0, 3.0]);
        assert!(matches!(x.along([0]).write_to(Sum, 0.0, &mut out), Err(Error::Shape(_))));
    }
}

#[test]
fn moments_of_a_whole_array_are_exact() {
    for ctx in both_sides() {
        let x = ctx.array(&[10_000_001f32, 10_000_003.0, 10_000_002.0]).unwrap();
        assert_eq!([x.mean(), x.variance(0), x.std(1)].map(Wait::wait), [10_000_002.0, 2.0 / 3.0, 1.0].map(Ok));
        assert!(x.std(3).wait().unwrap().is_nan() && x.slice(s![..0]).unwrap().mean().wait().unwrap().is_nan());
        assert_eq!(x.clone().into_dyn().reduce(Std).wait(), Ok(Scalar::Float((2.0f64 / 3.0).sqrt())));
        let integers = ctx.array(&[1u8, 2]).unwrap();
        assert!([Mean, MinMax].iter().all(|&op| matches!(integers.reduce(op).wait(), Err(Error::Type(_)))));
    }
}

//! Exact results and results by segments that stay on the device, against big-integer arithmetic.

use std::ops::Range;

use bytemuck::Pod;
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use rand::Rng;
use treefold::{DType, Device, DynArray, Element, Error, Limits, Result, Scalar, Segments, Wait, s};

use crate::axes::lines;
use crate::reference::{UNIT_BITS, is_finite, rounded, units};
use crate::support::{all_contexts, both_sides, for_each_number, gpu, random_bits, request, rng, tiny_gpu};
use crate::untyped::{array_of, floats, scalars};

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;
const FORMATS: [DType; 4] = [DType::F64, DType::F32, DType::F16, DType::BF16];

/// The value of `dtype` that is nearest to a quotient, or to its root.
fn nearest(dividend: &BigInt, divisor: &BigInt, is_root: bool, dtype: DType) -> f64 {
    if !divisor.is_positive() {
        return NAN;
    }
    // The precision, the place of the least subnormal among the units, and the first power of two beyond the range.
    let (precision, least, beyond) = match dtype {
        DType::F16 => (11, UNIT_BITS - 24, 65_536.0),
        DType::BF16 => (8, UNIT_BITS - 133, 2f64.powi(128)),
        DType::F32 => (24, UNIT_BITS - 149, 2f64.powi(128)),
        _ => (53, 0, INFINITY),
    };
    let power = 1 + u32::from(is_root);
    let scaled = dividend.abs() << (power as usize * (UNIT_BITS + 1));
    let halves = (&scaled / divisor).nth_root(power);
    let place = (halves.bits() as usize).saturating_sub(precision + 1).max(least);
    let (below, middle) = (&halves >> (place + 1), &halves >> place << place);
    let is_tie = middle.pow(power) * divisor == scaled;
    let is_up = halves.bit(place as u64) && (!is_tie || below.bit(0));
    let magnitude = rounded(&((below + u8::from(is_up)) << place), 1, 1);
    (if magnitude < beyond { magnitude } else { INFINITY }).copysign(if dividend.is_negative() { -1.0 } else { 1.0 })
}

/// The sum, mean, variance, standard deviation and norm of finite values, each with its weight.
fn figures(weighted: impl Iterator<Item = (Scalar, f64)>, ddof: u64, dtype: DType) -> [f64; 5] {
    let (mut weight, mut sum, mut squares) = (BigInt::zero(), BigInt::zero(), BigInt::zero());
    for (value, share) in weighted.map(|(value, share)| (units(value), units(share.into()))) {
        let term = &value * &share;
        squares += &term * value;
        sum += term;
        weight += share;
    }
    let one = |power: usize| BigInt::from(1) << (power * UNIT_BITS);
    let (scatter, freedom) = (&weight * &squares - &sum * &sum, &weight * (&weight - one(1) * ddof) * one(2));
    [
        nearest(&sum, &one(2), false, dtype),
        nearest(&sum, &(weight * one(1)), false, dtype),
        nearest(&scatter, &freedom, false, dtype),
        nearest(&scatter, &freedom, true, dtype),
        nearest(&squares, &one(3), true, dtype),
    ]
}

/// What `stats` leaves on the device for values that are finite or NaN.
fn summary(values: &[Scalar], ddof: u64, dtype: DType) -> [f64; 8] {
    let numbers = || values.iter().copied().filter(|value| !value.to_f64().is_nan());
    let round = |value: Scalar| nearest(&units(value), &units(1.into()), false, dtype).copysign(value.to_f64());
    let order = |value: &Scalar| (units(*value), value.to_f64().is_sign_positive());
    let [min, max] = [numbers().min_by_key(order), numbers().max_by_key(order)].map(|found| found.map_or(NAN, round));
    let [count, nans] = [numbers().count(), values.len() - numbers().count()].map(|n| round((n as u64).into()));
    let [sum, mean, variance, std, _] = figures(numbers().map(|value| (value, 1.0)), ddof, dtype);
    [count, nans, min, max, sum, mean, variance, std]
}

#[track_caller]
fn assert_bits(found: Result<impl Into<DynArray>>, expected: &[f64], case: impl std::fmt::Debug) {
    let found = floats(&found.unwrap().into().unmasked());
    assert_eq!(found.len(), expected.len(), "{case:?}");
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_same = found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan());
        assert!(is_same, "{found:e} for {expected:e}, at {at} of {case:?}");
    }
}

/// The summaries of some lines, with the statistics along the first axis.
fn summaries(lines: &[Vec<Scalar>], ddof: u64, dtype: DType) -> Vec<f64> {
    let rows: Vec<_> = lines.iter().map(|line| summary(line, ddof, dtype)).collect();
    (0..8).flat_map(|statistic| rows.iter().map(move |row| row[statistic])).collect()
}

/// Random bits with no infinity: NaNs, subnormals and all exponents.
fn any_values<T: Element + Pod>(seed: u64, len: usize) -> Vec<T> {
    let is_kept = |value: &T| is_finite(value) || (*value).into().to_f64().is_nan();
    random_bits::<T>(&mut rng(seed), 2 * len).into_iter().filter(is_kept).take(len).collect()
}

#[test]
fn every_type_has_the_bits_of_the_reference_and_of_the_host() {
    fn check<T: Element + Pod>() {
        let values = any_values::<T>(1, 80_000 / size_of::<T>().max(4));
        let expected = summary(&Vec::from_iter(values.iter().map(|&value| value.into())), 0, DType::F64);
        for ctx in both_sides() {
            let x = ctx.array(&values).unwrap();
            assert_bits(x.stats().to_array(), &expected, &x);
            let host = x.stats().wait().unwrap();
            assert_eq!(
                [Some(host.sum()), host.mean(), host.variance(0), host.std(0)].map(Option::unwrap),
                expected[4..]
            );
        }
    }
    for_each_number!(check);
    assert_bits(
        gpu().array(&[true, false]).unwrap().stats().to_array(),
        &[2.0, 0.0, 0.0, 1.0, 1.0, 0.5, 0.25, 0.5],
        (),
    );
}

#[test]
fn hard_cases_round_once_to_every_format() {
    let two = |power: i32| 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
    let mut cases = vec![
        vec![1e300, 1.5, -1e300, 1e-300],
        vec![1e15 + 1.0, 1e15 + 3.0, 1e15 + 2.0],
        vec![-7.25; 9],
        vec![0.0, -0.0],
        vec![f64::MAX, f64::MAX, f64::MIN],
        vec![f64::MAX, two(970)],
        vec![f64::MAX, two(970), -two(-1074)],
        vec![NAN],
        vec![],
    ];
    for (precision, least) in [(53, -1074), (24, -149), (11, -24), (8, -133)] {
        let (half, tiny) = (two(-precision), two(least));
        for nudge in [0.0, two(-1074), -two(-1074), two(-precision - 5), two(-precision - 40)] {
            // Sums and means at a tie, to an even and to an odd neighbour.
            cases.extend([vec![1.0, half, nudge], vec![-1.0, -3.0 * half, nudge, 0.0]]);
            // A standard deviation that is half the distance of two values, and so a tie too.
            cases.extend([vec![2.0, -2.0 * half + nudge], vec![2.0, -6.0 * half + nudge]]);
        }
        cases.extend([vec![tiny, 0.0], vec![-3.0 * tiny, 0.0], vec![-tiny, 0.0, 0.0], vec![tiny, tiny, 0.0]]);
    }
    let ends = cases.iter().scan(0, |end, case| Some(std::mem::replace(end, *end + case.len()) + case.len()));
    let segments = Segments::from_offsets(&Vec::from_iter([0].into_iter().chain(ends))).unwrap();
    let lines: Vec<Vec<Scalar>> = cases.iter().map(|case| case.iter().map(|&value| value.into()).collect()).collect();
    for ctx in both_sides() {
        let by = ctx.array(cases.concat()).unwrap().by_segments(&segments);
        for (dtype, ddof) in FORMATS.into_iter().flat_map(|dtype| [(dtype, 0), (dtype, 2)]) {
            assert_bits(by.stats().to_array_as(dtype, ddof), &summaries(&lines, ddof, dtype), (ctx, dtype, ddof));
        }
        for (case, line) in cases.iter().zip(&lines) {
            assert_bits(ctx.array(case).unwrap().stats().to_array(), &summary(line, 0, DType::F64), (ctx, case));
        }
        // As an f64 it would be a tie between two f32s.
        let x = ctx.array(&[(1i64 << 60) + (1 << 36) + 1]).unwrap();
        assert_bits(x.stats().to_array_as(DType::F32, 1 << 32), &summary(&scalars(&x), 1 << 32, DType::F32), ctx);
    }
}

#[test]
fn infinities_and_nans_decide_as_on_the_host() -> Result<()> {
    let rows = [[1.0, INFINITY, NAN], [-INFINITY, 2.0, 2.0], [INFINITY, -INFINITY, 0.0], [NAN, NAN, NAN]];
    let expected = [
        [2.0, 1.0, 1.0, INFINITY, INFINITY, INFINITY, NAN, NAN],
        [3.0, 0.0, -INFINITY, 2.0, -INFINITY, -INFINITY, NAN, NAN],
        [3.0, 0.0, -INFINITY, INFINITY, NAN, NAN, NAN, NAN],
        [0.0, 3.0, NAN, NAN, 0.0, NAN, NAN, NAN],
    ];
    for (ctx, dtype) in both_sides().into_iter().flat_map(|ctx| [(ctx, DType::F32), (ctx, DType::F64)]) {
        let x = array_of(ctx, dtype, &[4, 3], rows.as_flattened());
        assert_bits(x.along([1]).stats().to_array_as(dtype, 0)?.transpose(), expected.as_flattened(), &x);
        for (row, expected) in expected.iter().enumerate() {
            assert_bits(x.slice(s![row as isize])?.stats().to_array(), expected, (&x, row));
        }
        assert_bits(x.along([1]).exact().sum(), &[NAN, -INFINITY, NAN, NAN], &x);
        assert_bits(x.along([1]).exact().skip_nan().norm(2.0), &[INFINITY, INFINITY, INFINITY, 0.0], &x);
        let [second, third] = [x.slice(s![1])?, x.slice(s![2])?];
        assert_bits(second.dot(-&second).exact().to_array(), &[-INFINITY], &x);
        assert_bits(third.dot(third.flip(0)?).exact().to_array(), &[NAN], &x);
    }
    Ok(())
}

#[test]
fn whole_reductions_are_rounded_to_their_type() -> Result<()> {
    let mut rng = rng(2);
    let values: Vec<f32> = (0..40_000).map(|_| 1e6 + rng.random_range(-1e3..1e3f32).powi(3)).collect();
    let [sum, mean, variance, std, norm] = figures(values.iter().map(|&value| (value.into(), 1.0)), 1, DType::F32);
    let products = values.iter().zip(values.iter().rev()).map(|(&a, &b)| ((f64::from(a) * f64::from(b)).into(), 1.0));
    let dot = figures(products, 0, DType::F32)[0];
    for ctx in all_contexts() {
        let x = ctx.array(&values)?;
        assert_bits(x.sum().exact().to_array(), &[sum], ctx);
        assert_bits(x.mean().exact().to_array(), &[mean], ctx);
        assert_bits(x.variance(1).exact().to_array(), &[variance], ctx);
        assert_bits(x.std(1).exact().to_array(), &[std], ctx);
        assert_bits(x.nrm2().exact().to_array(), &[norm], ctx);
        assert_bits(x.dot(&x.flip(0)?).exact().to_array(), &[dot], ctx);
    }
    Ok(())
}

#[test]
fn lines_leave_out_what_is_masked_or_nodata() -> Result<()> {
    for (shape, axes) in [([5, 37, 9], &[1][..]), ([3, 2, 5000], &[0, 2]), ([70, 9, 1], &[]), ([4, 0, 2], &[1])] {
        let len = shape.iter().product();
        let (values, keep) = (any_values::<i64>(3, len), Vec::from_iter((0..len).map(|at| at % 7 != 3)));
        // Their high words tie.
        let values: Vec<i64> = values.iter().map(|value| if value % 5 == 0 { 5 } else { value >> 30 }).collect();
        let present = |at: usize| (keep[at] && values[at] != 5).then_some(Scalar::from(values[at]));
        let lines = match len {
            0 => vec![vec![]; 8],
            _ => lines(&Vec::from_iter((0..len).map(present)), &shape, axes),
        };
        let lines: Vec<Vec<Scalar>> = lines.into_iter().map(|line| line.into_iter().flatten().collect()).collect();
        let expected = summaries(&lines, 1, DType::F64);
        for ctx in [both_sides().as_slice(), &[gpu()]].concat() {
            let along = ctx.array(&values)?.reshape(shape)?.along(axes).keepdims().nodata(5);
            let along = along.mask(ctx.array(&keep)?.reshape(shape)?);
            let found = along.stats().to_array_as(DType::F64, 1)?;
            let extent = |axis: usize| if axes.contains(&(axis as isize)) { 1 } else { shape[axis] };
            assert_eq!(found.shape(), [8, extent(0), extent(1), extent(2)]);
            assert_bits(Ok(found), &expected, (ctx, shape));
            assert_bits(along.exact().std(1), &expected[7 * lines.len()..], (ctx, shape));
        }
    }
    Ok(())
}

#[test]
fn many_lines_come_in_order_and_a_long_one_is_swept() -> Result<()> {
    let values = any_values::<u16>(4, 2 * 17_000);
    let means = (0..17_000).map(|at| (f64::from(values[at]) + f64::from(values[at + 17_000])) / 2.0);
    let x = gpu().array(&values)?.reshape([2, 17_000])?;
    assert_bits(x.along([0]).exact().mean(), &Vec::from_iter(means), ());
    let long = gpu().array(&[3u8, 200])?.reshape([2, 1])?.broadcast_to([2, (1 << 21) + 1])?;
    assert_bits(long.along([1]).exact().mean(), &[3.0, 200.0], ());
    Ok(())
}

#[test]
fn weights_of_any_exponent_count_exactly() -> Result<()> {
    fn check(x: &DynArray, runs: &[Vec<(Range<usize>, f64)>]) -> Result<()> {
        let (values, by) = (scalars(x), x.by_segments(&Segments::from_runs(runs.to_vec())?).skip_nan());
        let dtype = if x.dtype().is_float() { x.dtype() } else { DType::F64 };
        let of = |runs: &Vec<(Range<usize>, f64)>| {
            let weighted = runs.iter().flat_map(|(run, weight)| values[run.clone()].iter().map(|&it| (it, *weight)));
            figures(weighted.filter(|(value, _)| !value.to_f64().is_nan()), 1, dtype)
        };
        let expected: Vec<_> = runs.iter().map(of).collect();
        for (at, found) in [by.sum(), by.mean(), by.variance(1), by.std(1), by.norm(2.0)].into_iter().enumerate() {
            assert_bits(found, &Vec::from_iter(expected.iter().map(|figures| figures[at])), (x, at));
        }
        Ok(())
    }
    let (mut rng, len) = (rng(5), 20_000);
    let mut scattered = |count: usize, weight: fn(u64) -> f64| -> Vec<_> {
        let run = |at: usize| (at..at + 1 + at % 3, weight(rng.random()));
        (0..count).map(|index| index * 7919 % (len - 3)).map(run).collect()
    };
    let usual =
        vec![scattered(900, |bits| bits as f64 / 2f64.powi(64)), vec![], vec![(9..11, 0.5)], vec![(0..len, 3.0)]];
    // Together these fill every limb of the longest numbers.
    let any = |bits: u64| f64::from_bits(bits % INFINITY.to_bits());
    let mut extreme = vec![scattered(400, any), scattered(3, any), vec![(0..2, 5e-324)], vec![(0..2, f64::MAX)]];
    extreme[0].extend([(0..2, 5e-324), (0..2, f64::MAX)]);
    let mut wide = any_values::<f64>(6, len);
    wide[..2].copy_from_slice(&[5e-324, f64::MIN]);
    for ctx in both_sides() {
        for x in [ctx.array(&wide)?.into_dyn(), ctx.array(any_values::<f32>(7, len))?.into_dyn()] {
            check(&x, &usual)?;
            check(&x, &extreme)?;
        }
        check(&ctx.array(any_values::<i16>(8, len))?.into_dyn(), &usual)?;
    }
    Ok(())
}

#[test]
fn the_pieces_of_plain_reductions_meet_across_levels_windows_and_batches() -> Result<()> {
    let values = any_values::<i32>(9, 300_000);
    // The third has more pieces than one level merges, and more elements than a tiny binding.
    let mut offsets = vec![0, 3, 3, 290_000];
    offsets.extend(290_001..295_000);
    let (segments, parts) = (Segments::from_offsets(&offsets)?, offsets.windows(2).map(|ends| ends[0]..ends[1]));
    let sums: Vec<i64> = parts.clone().map(|part| values[part].iter().map(|&value| i64::from(value)).sum()).collect();
    let indices: Vec<i64> = parts.map(|part| part.min_by_key(|&at| values[at]).map_or(-7, |at| at as i64)).collect();
    for ctx in [both_sides().as_slice(), &[gpu()]].concat() {
        let by = ctx.array(&values)?.by_segments(&segments);
        assert_eq!(by.sum()?.to_vec().wait()?, sums, "{ctx:?}");
        assert_eq!(by.argmin()?.filled(-7)?.to_vec().wait()?, indices, "{ctx:?}");
    }
    for ctx in both_sides() {
        let by = ctx.array(&[-2f32, 3.0])?.by_segments(&Segments::from_offsets(&[0, 0, 2])?);
        assert_bits(by.product(), &[1.0, -6.0], ctx);
        assert_bits(by.norm(INFINITY), &[0.0, 3.0], ctx);
        assert_bits(by.variance(0), &[NAN, 6.25], ctx);
        assert_bits(ctx.array(&[1f32])?.by_segments(&Segments::from_offsets(&[])?).exact().sum(), &[], ctx);
    }
    Ok(())
}

#[test]
fn a_recording_follows_its_input_and_nothing_is_read_back() -> Result<()> {
    let ctx = request(Device::Gpu).limits(Limits::Tiny).optional_features(false).wait()?;
    let (mut x, mut uniform) = (ctx.zeros::<f32>([20_000])?, ctx.full([8], f32::NAN)?);
    let segments = Segments::from_runs([vec![(0..20_000, 0.5)], vec![], vec![(17_000..17_003, 3.0)]])?;
    let recording = ctx.record(|| {
        x.stats().nodata(0).write_to(&mut uniform)?;
        let (by, columns) = (x.by_segments(&segments).skip_nan(), x.reshape([5000, 4])?.along([0]));
        Ok([by.mean()?, by.max()?.filled(0.0)?, columns.exact().skip_nan().sum()?])
    })?;
    for seed in [10, 11] {
        let mut values = any_values::<f32>(seed, x.len());
        values[..1000 * seed as usize].fill(0.0);
        x.view_mut().assign(ctx.array(&values)?)?;
        let before = ctx.counters().bytes_downloaded;
        recording.run()?;
        let unrecorded = x.stats().nodata(0).to_array_as(DType::F32, 0);
        assert_eq!(ctx.counters().bytes_downloaded, before);

        let data = Vec::from_iter(values.iter().filter(|&&value| value != 0.0).map(|&value| Scalar::from(value)));
        assert_bits(Ok(uniform.copy()?), &summary(&data, 0, DType::F32), seed);
        assert_bits(unrecorded, &summary(&data, 0, DType::F32), seed);
        let of = |values: &mut dyn Iterator<Item = &f32>| {
            summary(&Vec::from_iter(values.map(|&it| it.into())), 0, DType::F32)
        };
        let (all, few) = (of(&mut values.iter()), of(&mut values[17_000..17_003].iter()));
        let sums = [0, 1, 2, 3].map(|column| of(&mut values[column..].iter().step_by(4))[4]);
        for (found, expected) in
            recording.output().iter().zip([&[all[5], NAN, few[5]][..], &[all[3], 0.0, few[3]], &sums])
        {
            assert_bits(found.copy(), expected, seed);
        }
    }
    Ok(())
}

#[test]
fn what_cannot_stay_on_the_device_is_an_error() -> Result<()> {
    let x = tiny_gpu().array(&[u64::MAX, 2])?;
    let message = tiny_gpu().record(|| x.sum().exact().to_array()).map(drop).unwrap_err().to_string();
    assert!(message.contains("fits 64 bits"), "{message}");
    assert!(matches!(x.stats().to_array_as(DType::U32, 0), Err(Error::Type(_))));
    assert!(matches!(x.stats().write_to(&mut tiny_gpu().zeros::<f32>([7])?), Err(Error::Shape(_))));
    let weighted = Segments::from_runs([[(0..2, 0.5)]])?;
    assert!(matches!(x.by_segments(&weighted).stats().to_array(), Err(Error::Argument(_))));
    assert!(matches!(x.along([1]).stats().to_array(), Err(Error::Shape(_))));
    Ok(())
}

#[test]
fn statistics_of_very_many_empty_lines_are_refused() -> Result<()> {
    for ctx in both_sides() {
        let of_lines = |count: usize| ctx.zeros::<f32>([0, count])?.along([0]).stats().to_array();
        assert!(matches!(of_lines(1 << 40), Err(Error::TooLarge(_) | Error::OutOfMemory(_))));
        let figures = of_lines(3)?.to_vec().wait()?;
        assert_eq!((&figures[..6], figures[6..12].iter().all(|figure| figure.is_nan())), (&[0.0; 6][..], true));
    }
    Ok(())
}

//! The softmax.

use rand::Rng;
use treefold::{Context, DType, Device, DynArray, Error, Wait};

use super::random;
use crate::support::{all_contexts, both_sides, cpu, discrete_gpu, gpu, request, rng, tiny_gpu};
use crate::untyped::{array_of, epsilon, floats, is_near};

const INF: f64 = f64::INFINITY;

/// The definition, in `f64`, and how far each element lies below the greatest of its line.
fn reference(values: &[f64], shape: &[usize], axis: usize) -> Vec<(f64, f64)> {
    let (len, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
    let mut results = vec![(0.0, 0.0); values.len()];
    for line in 0..values.len() / len {
        let places = (0..len).map(|row| (line / inner * len + row) * inner + line % inner);
        let greatest = places.clone().map(|at| values[at]).fold(-INF, f64::max);
        let sum: f64 = places.clone().map(|at| (values[at] - greatest).exp()).sum();
        places.for_each(|at| results[at] = ((values[at] - greatest).exp() / sum, greatest - values[at]));
    }
    results
}

/// Holds each element to the bound of docs/vectors.md.
fn check(x: &DynArray, axis: usize) {
    let result = x.softmax(axis as isize).unwrap();
    let dtype = if x.dtype().is_float() { x.dtype() } else { DType::F64 };
    assert_eq!((result.shape(), result.dtype(), result.is_masked()), (x.shape(), dtype, x.is_masked()));
    let (unit, least) = match dtype {
        DType::F64 => (f64::EPSILON, f64::MIN_POSITIVE),
        DType::F16 => (epsilon(DType::F32), 2f64.powi(-25)),
        _ => (epsilon(DType::F32), f32::MIN_POSITIVE.into()),
    };
    let rounding = if dtype.size() == 2 { epsilon(dtype) / 2.0 } else { 0.0 };
    let has_value = floats(&x.has_value().unwrap());
    assert_eq!(floats(&result.has_value().unwrap()), has_value);
    let expected = reference(&floats(&x.filled(-INF).unwrap()), x.shape(), axis);
    for (at, (found, (expected, gap))) in floats(&result.unmasked()).into_iter().zip(expected).enumerate() {
        let tolerance = if gap == INF { 0.0 } else { expected * ((32.0 + 2.0 * gap) * unit + rounding) + least };
        assert!(
            has_value[at] == 0.0 || is_near(found, expected, tolerance),
            "{:?} {x:?} along {axis}: {found:e} at {at}, not {expected:e}",
            x.context()
        );
    }
}

#[test]
fn lines_of_any_length_along_any_axis_agree_with_the_definition() {
    for ctx in all_contexts() {
        for shape in [&[1][..], &[67, 1001], &[20_000, 3], &[3, 5, 768], &[6, 260, 4], &[2, 3, 41_003], &[2, 300, 1100]]
        {
            let x = random(ctx, DType::F32, shape, 0.5, 1);
            (0..shape.len()).for_each(|axis| check(&x, axis));
        }
        check(&random(ctx, DType::F32, &[2, 300_001], 0.5, 1), 1);
        check(&random(ctx, DType::F32, &[1400, 768], 0.5, 1), 1);
        check(&random(ctx, DType::F32, &[2, 100_001, 3], 0.5, 1), 1);
    }
}

#[test]
fn random_shapes_agree_with_the_definition() {
    let mut rng = rng(2);
    for seed in 0..40 {
        let mut shape = [4, 50, 700].map(|most| rng.random_range(1..most) * [1, 4][rng.random_range(0..2)]);
        shape.swap(2, rng.random_range(0..3));
        shape.swap(1, rng.random_range(0..2));
        let axis = rng.random_range(0..3);
        check(&random([cpu(), tiny_gpu(), discrete_gpu()][seed % 3], DType::F32, &shape, 0.0, seed as u64), axis);
    }
}

#[test]
fn other_types_views_and_expressions() {
    for ctx in both_sides() {
        check(&random(ctx, DType::F16, &[3, 70_000], 0.5, 1), 1);
        check(&random(ctx, DType::F16, &[301, 1001], 0.5, 1), 0);
        check(&random(ctx, DType::BF16, &[9, 33], 0.5, 1), 1);
        check(&random(ctx, DType::F32, &[150, 200], 0.5, 1).transpose().unwrap().flip(0).unwrap(), 1);
        let terms = (1..=6).map(|seed| random(ctx, DType::F32, &[4, 9000], 0.0, seed).round().unwrap());
        check(&terms.reduce(|sum, term| sum + term).unwrap(), 1);
    }
    for ctx in [cpu(), gpu()] {
        check(&(random(ctx, DType::F64, &[5, 100], 0.5, 1) * 256.0), 1);
        check(&random(ctx, DType::F64, &[300, 1000], 0.5, 1), 0);
        check(&random(ctx, DType::I16, &[5, 100], 1000.0, 1), 0);
    }
    let refusal = random(tiny_gpu(), DType::F64, &[3], 0.0, 1).softmax(0).unwrap_err();
    assert!(matches!(refusal, Error::Unsupported(why) if why.contains("float64")));
}

#[test]
fn extreme_and_special_values() {
    let (nan, most) = (f64::NAN, f64::from(f32::MAX));
    let starts = [
        [-INF, 0.0],
        [-INF, -INF],
        [INF, 0.0],
        [nan, 0.0],
        [-nan, INF],
        [-nan, 0.0],
        [most, -most],
        [-most, -most],
        [1e-42, 90.0],
    ];
    for (ctx, dtype) in all_contexts().map(|ctx| (ctx, DType::F32)).into_iter().chain([(gpu(), DType::F64)]) {
        check(&random(ctx, dtype, &[4, 500], 1e6, 1), 1);
        check(&(random(ctx, dtype, &[4, 500], 0.0, 1) * 64.0), 1);
        // Each at the start or the end of a line that is otherwise -∞, and may be too long to be read once.
        for len in [2, 100, 270_000] {
            let mut values = vec![-INF; starts.len() * len];
            values
                .chunks_mut(len)
                .zip(starts)
                .for_each(|(line, [first, last])| (line[0], line[len - 1]) = (first, last));
            let x = array_of(ctx, dtype, &[starts.len(), len], &values);
            check(&x, 1);
            check(&x.slice_axis(1, ..len.min(40_000)).unwrap().transpose().unwrap(), 0);
        }
        let rising: Vec<f64> = (0..4096).map(|at| f64::from(at) * 0.01).collect();
        check(&array_of(ctx, dtype, &[4096], &rising), 0);
    }
}

#[test]
fn masked_elements_are_left_out_and_stay_masked() {
    for ctx in both_sides() {
        let x = random(ctx, DType::F32, &[300, 4], 0.0, 1);
        let kept = random(ctx, DType::F32, &[300, 4], 0.0, 2).greater(0.0).unwrap();
        let hiding_nan = kept.select(&x, f64::NAN).unwrap().with_mask(&kept).unwrap();
        for masked in [hiding_nan, x.with_nodata_range(0.0, 9.0).unwrap()] {
            (0..2).for_each(|axis| check(&masked, axis));
        }
        check(&random(ctx, DType::F16, &[9, 40], 0.0, 1).with_nodata_range(0.0, 1.0).unwrap(), 1);
    }
}

#[test]
fn it_is_one_kernel_and_can_be_recorded() -> treefold::Result<()> {
    let ctx: Context = request(Device::Gpu).wait()?;
    let mut x = random(&ctx, DType::F32, &[64, 4096], 0.0, 1);
    let before = ctx.counters().dispatches;
    (&x * 0.125).softmax(-1)?;
    assert_eq!(ctx.counters().dispatches - before, 1);

    let pass = ctx.record(|| Ok((x.softmax(1)?, x.reshape([-1])?.softmax(0)?)))?;
    x.view_mut().assign(random(&ctx, DType::F32, &[64, 4096], 0.0, 2))?;
    pass.run()?;
    assert!(floats(&pass.output().0) == floats(&x.softmax(1)?));
    assert!(floats(&pass.output().1) == floats(&x.reshape([-1])?.softmax(0)?));
    Ok(())
}

#[test]
fn empty_arrays_and_bad_axes() {
    for ctx in both_sides() {
        for axis in [0, 1] {
            assert_eq!(random(ctx, DType::F32, &[4, 0], 0.0, 1).softmax(axis).unwrap().shape(), [4, 0]);
        }
        assert!(matches!(random(ctx, DType::F32, &[4], 0.0, 1).softmax(1), Err(Error::Shape(_))));
        assert!(matches!(random(ctx, DType::F32, &[], 0.0, 1).softmax(-1), Err(Error::Shape(_))));
    }
}

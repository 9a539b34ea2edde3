//! Covariance matrices.

use rand::Rng;
use treefold::DType::{self, *};
use treefold::{Context, Device, DynArray, Result, Wait};

use super::errors::assert_fails;
use crate::support::{all_contexts, both_sides, cpu, gpu, request, rng, tiny_gpu};
use crate::untyped::{array_of, floats, is_near};

/// Observations in rows, of variables that are correlated and within `spread` of `centre`. A share of them is NaN.
fn observations([rows, columns]: [usize; 2], centre: f64, spread: f64, missing: f64) -> Vec<f64> {
    let (mut rng, mut values) = (rng(rows as u64), Vec::new());
    for _ in 0..rows {
        let common = rng.random_range(-0.5..0.5);
        for column in 0..columns {
            let value =
                centre + spread * (rng.random_range(-0.5..0.5) + if column % 3 == 0 { -common } else { common });
            values.push(if rng.random_bool(missing) { f64::NAN } else { value });
        }
    }
    values
}

/// The definition, pair by pair, in two passes.
fn reference(values: &[f64], columns: usize, ddof: u64) -> Vec<f64> {
    let of_pair = |at: usize| {
        let pairs = values.chunks(columns).map(|row| (row[at / columns], row[at % columns]));
        let pairs: Vec<_> = pairs.filter(|(x, y)| !x.is_nan() && !y.is_nan()).collect();
        let Some(&(x0, y0)) = pairs.get(ddof as usize) else { return f64::NAN };
        let (count, shifted) = (pairs.len() as f64, pairs.iter().map(|(x, y)| (x - x0, y - y0)));
        let (x_sum, y_sum) = shifted.clone().fold((0.0, 0.0), |sums, (x, y)| (sums.0 + x, sums.1 + y));
        shifted.map(|(x, y)| (x - x_sum / count) * (y - y_sum / count)).sum::<f64>() / (count - ddof as f64)
    };
    (0..columns * columns).map(of_pair).collect()
}

/// `x` has its variables in columns. Errors are measured against the product of two standard deviations.
fn check(x: &DynArray, axis: isize, ddof: u64, tolerance: f64) -> Result<()> {
    let (columns, given) = (x.shape()[1], if axis == 0 { x.clone() } else { x.transpose()?.copy()? });
    let result = given.covariance(axis, ddof)?;
    let dtype = if x.dtype().is_float() && x.dtype() != F64 { F32 } else { F64 };
    assert_eq!((result.shape(), result.dtype(), result.is_masked()), (&[columns; 2][..], dtype, x.is_masked()));
    let expected = reference(&floats(&x.filled(f64::NAN)?), columns, ddof);
    let (found, has_value) = (floats(&result.unmasked()), floats(&result.has_value()?.into_dyn()));
    for (at, (i, j)) in (0..columns * columns).map(|at| (at, (at / columns, at % columns))) {
        let scale = (expected[i * columns + i] * expected[j * columns + j]).sqrt();
        let label = || format!("{given:?} on {:?} at {i}, {j}: {} for {}", x.context(), found[at], expected[at]);
        assert!(is_near(found[at], expected[at], tolerance * scale), "{}", label());
        assert!(is_near(found[at], found[j * columns + i], 0.0), "{}", label());
        assert_eq!(has_value[at] == 0.0, x.is_masked() && expected[at].is_nan(), "{}", label());
    }
    Ok(())
}

fn matrix(ctx: &Context, dtype: DType, shape: [usize; 2], centre: f64, spread: f64, missing: f64) -> DynArray {
    array_of(ctx, dtype, &shape, &observations(shape, centre, spread, missing))
}

#[test]
fn it_stays_accurate_far_from_zero_in_long_columns() -> Result<()> {
    for ctx in all_contexts() {
        check(&matrix(ctx, F32, [300_001, 3], 1e6, 1.0, 0.0), 0, 1, 1e-5)?;
        check(&matrix(ctx, F32, [50_000, 4], 1e6, 1.0, 0.3), 1, 0, 1e-5)?;
        check(&matrix(ctx, F32, [90, 70], 0.0, 1.0, 0.1), 0, 2, 1e-5)?;
    }
    Ok(())
}

#[test]
fn every_type_has_one() -> Result<()> {
    for &dtype in DType::ALL {
        let contexts =
            if [Bool, U8, I16, I32, U64, F16, F64].contains(&dtype) { &[cpu(), tiny_gpu()][..] } else { &[cpu()] };
        for &ctx in contexts {
            let x = if dtype == Bool {
                matrix(ctx, I8, [200, 3], 0.0, 4.0, 0.0).cast_to(Bool)?
            } else {
                matrix(ctx, dtype, [200, 3], 70.0, 50.0, 0.0)
            };
            match (dtype, ctx.device()) {
                (F64, Device::Gpu) => assert_fails(x.covariance(0, 1), "unsupported", "float64"),
                (F16 | BF16 | F32, _) | (_, Device::Gpu) => check(&x, 0, 1, 1e-5)?,
                _ => check(&x, 0, 1, 1e-13)?,
            }
        }
    }
    for ctx in [cpu(), gpu()] {
        check(&matrix(ctx, F64, [2000, 3], 1e15, 1.0, 0.1), 0, 1, 1e-12)?;
        check(&matrix(ctx, U16, [2000, 3], 60_000.0, 9.0, 0.1).with_nodata(0)?, 0, 1, 1e-12)?;
    }
    Ok(())
}

#[test]
fn wide_integers_keep_their_differences() -> Result<()> {
    for ctx in both_sides() {
        let near =
            array_of(ctx, I64, &[3, 2], &[i64::MAX, i64::MIN, i64::MAX - 1, i64::MIN + 2, i64::MAX - 2, i64::MIN + 4]);
        assert_eq!(floats(&near.covariance(0, 1)?), [1.0, -2.0, -2.0, 4.0]);
        check(&array_of(ctx, I32, &[2, 2], &[i32::MAX, 5, i32::MIN, 7]), 0, 0, 1e-6)?;
    }
    Ok(())
}

#[test]
fn a_pair_with_too_few_common_values_has_no_result() -> Result<()> {
    let nan = f64::NAN;
    // The first two never meet, the third meets the second once, and the last has no value at all.
    let values = [[1., nan, 5., nan], [2., nan, 7., nan], [4., nan, 6., nan], [nan, 3., 9., nan], [nan, 5., nan, nan]];
    for ctx in both_sides() {
        let x = array_of(ctx, F32, &[5, 4], values.as_flattened());
        let hidden = x.is_nan()?.select(f64::INFINITY, &x)?.with_mask(x.is_finite()?)?;
        for ddof in [0, 1, 3, 9] {
            for x in [&x, &hidden, &x.cast_to(I32)?.with_nodata(0)?] {
                check(x, 0, ddof, 1e-6)?;
            }
        }
    }
    Ok(())
}

#[test]
fn constants_infinities_vectors_and_empty_arrays() -> Result<()> {
    for ctx in both_sides() {
        let constant = ctx.full([10_001], 1234.567f32)?.covariance(-1, 1)?;
        assert_eq!((constant.shape(), constant.to_vec().wait()?), (&[][..], vec![0.0]));
        let found = floats(&array_of(ctx, F32, &[2, 3], &[1.0, 2.0, 3.0, 1.0, f64::INFINITY, 2.0]).covariance(1, 1)?);
        assert!(found[0] == 1.0 && found[1..].iter().all(|value| value.is_nan()), "{found:?} on {ctx:?}");
        for dtype in [F32, I32] {
            let empty = ctx.full_dyn(dtype, &[0, 2], 0)?;
            assert_eq!(floats(&empty.covariance(0, 0)?.is_nan()?), [1.0; 4]);
            assert_eq!(empty.covariance(1, 0)?.shape(), [0, 0]);
        }
        assert_fails(ctx.zeros::<f32>([2, 2, 2])?.covariance(0, 1), "shape", "not of [2, 2, 2]");
        assert_fails(ctx.zeros::<f32>([2, 2])?.covariance(2, 1), "shape", "axis");
    }
    Ok(())
}

#[test]
fn it_can_be_recorded_and_makes_no_copy_of_the_data() -> Result<()> {
    let ctx = request(Device::Gpu).wait()?;
    let mut x = matrix(&ctx, F32, [100_000, 4], 0.0, 1.0, 0.0);
    let pass = ctx.record(|| Ok((x.covariance(0, 1)?, x.with_nodata(5.0)?.covariance(0, 1)?)))?;
    x.view_mut().assign(matrix(&ctx, F32, [100_000, 4], 1e6, 3.0, 0.2))?;
    pass.run()?;
    let before = ctx.counters().bytes_requested;
    let direct = floats(&x.covariance(0, 1)?);
    assert!(ctx.counters().bytes_requested - before < 100_000);
    assert_eq!(floats(&pass.output().0), direct);
    assert_eq!(floats(&pass.output().1.filled(0)?), direct);
    check(&x, 0, 1, 1e-5)
}

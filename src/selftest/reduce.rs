//! Whole-array reductions and exact statistics.

use super::run::{Run, integers, values_of};
use crate::DType::{self, *};
use crate::{Result, Scalar, Summary};

/// Odd, and beyond the smallest binding for 32-bit types.
const LEN: usize = 20_011;

/// Small integers that every numeric type holds.
fn sample(dtype: DType) -> Vec<f64> {
    integers(LEN, if dtype.is_unsigned_integer() { 0 } else { -100 }, 100, 1)
}

fn single(value: Result<Scalar>) -> Result<Vec<f64>> {
    value.map(|value| vec![value.to_f64()])
}

pub(super) async fn reductions(run: &mut Run) -> Result<()> {
    for &dtype in run.types(&[F32, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F64]) {
        let values = sample(dtype);
        let x = run.array(dtype, &[LEN], &values)?;
        run.exact(&format!("sum of {dtype}"), single(x.sum().await), &[values.iter().sum()]);
    }
    // One type for each form of the other operators.
    for &dtype in run.types(&[F32, I16, U64, F64]) {
        let mut values = sample(dtype);
        (values[LEN - 2], values[LEN - 1]) = (120.0, 120.0);
        let x = run.array(dtype, &[LEN], &values)?;
        run.exact(&format!("min of {dtype}"), single(x.min().await), &[values.iter().copied().fold(0.0, f64::min)]);
        run.exact(&format!("argmax of {dtype}"), single(x.argmax().await.map(Scalar::UInt)), &[(LEN - 2) as f64]);
        let factors: Vec<f64> = (0..LEN).map(|at| if at % 2000 == 7 { 3.0 } else { 1.0 }).collect();
        let product = run.array(dtype, &[LEN], &factors)?.product().await;
        run.exact(&format!("product of {dtype}"), single(product), &[factors.iter().product()]);
    }
    let x = run.array(F32, &[5], &[2.0, f64::NAN, -0.0, 1e-45, 4.0])?;
    run.exact("max with a NaN", single(x.max().await), &[f64::NAN]);
    run.exact("count of non-zeros", single(x.count_nonzero().await.map(Scalar::UInt)), &[4.0]);
    run.exact("sum left on the device", values_of(x.sum().skip_nan().to_array()).await, &[6.0]);
    Ok(())
}

fn figures(summary: Result<Summary>) -> Result<Vec<f64>> {
    let summary = summary?;
    let extremes = [summary.min(), summary.max()].map(|value| value.map(Scalar::to_f64));
    let counts = [summary.count(), summary.nodata_count(), summary.nan_count()].map(|count| Some(count as f64));
    let moments = [Some(summary.sum()), summary.mean(), summary.variance(0)];
    Ok(counts.into_iter().chain(extremes).chain(moments).map(|value| value.unwrap_or(f64::NAN)).collect())
}

/// The same figures for small integers, of which `f64` sums are exact, so that each quotient is rounded once.
fn expected_figures(kept: &[f64]) -> [f64; 8] {
    let (count, sum) = (kept.len() as f64, kept.iter().sum::<f64>());
    let scatter = count * kept.iter().map(|value| value * value).sum::<f64>() - sum * sum;
    let (min, max) = kept.iter().fold((f64::MAX, f64::MIN), |(min, max), &value| (min.min(value), max.max(value)));
    [count, LEN as f64 - count, 0.0, min, max, sum, sum / count, scatter / (count * count)]
}

pub(super) async fn statistics(run: &mut Run) -> Result<()> {
    let mask_values = integers(LEN, 0, 3, 2);
    let mask = run.array(U8, &[LEN], &mask_values)?;
    for &dtype in run.types(&[F32, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F64]) {
        let values = sample(dtype);
        let counts = |&(&value, &mask): &(&f64, &f64)| value != 100.0 && mask != 0.0;
        let kept: Vec<f64> = values.iter().zip(&mask_values).filter(counts).map(|pair| *pair.0).collect();
        let summary = run.array(dtype, &[LEN], &values)?.stats().nodata(100).mask(&mask).await;
        run.exact(&format!("statistics of {dtype}"), figures(summary), &expected_figures(&kept));
    }
    // Every exponent, subnormals too, once with each sign; only the least subnormal is left.
    for &dtype in run.types(&[F32, F64]) {
        let least = if dtype == F32 { f64::from(f32::from_bits(1)) } else { f64::from_bits(1) };
        let growing = std::iter::successors(Some(least), |value| Some(value * 2.0 + least));
        let magnitudes: Vec<f64> =
            growing.take_while(|&value| Scalar::Float(value).cast_to(dtype).to_f64().is_finite()).collect();
        let negated = magnitudes[1..].iter().rev().map(|value| -value);
        let values: Vec<f64> = magnitudes.iter().copied().chain(negated).collect();
        let x = run.array(dtype, &[values.len()], &values)?;
        run.exact(&format!("exact sum of {dtype} over all exponents"), single(x.sum().exact().await), &[least]);
    }
    let values = sample(F32);
    let mut stream = run.ctx.stats_stream(F32);
    for piece in values.chunks(7001) {
        stream.push(&piece.iter().map(|&value| value as f32).collect::<Vec<_>>()).await?;
    }
    run.exact("streamed statistics", figures(stream.finish().await), &expected_figures(&values));
    Ok(())
}

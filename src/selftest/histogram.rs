//! Histograms, quantiles and the mode.

use super::run::{Run, integers};
use crate::DType::*;
use crate::{Bins, Histogram, QuantileMethod, Result};

/// Odd, and more than a search collects in its first pass.
const LEN: usize = 20_011;

/// Integers from 0 to 100, which every numeric type holds, with a run of 7s; and how often each occurs.
fn sample() -> (Vec<f64>, Vec<f64>) {
    let mut values = integers(LEN, 0, 100, 2);
    values[100..9000].fill(7.0);
    let mut counts = vec![0.0; 101];
    values.iter().for_each(|&value| counts[value as usize] += 1.0);
    (values, counts)
}

fn counts_of(histogram: Result<Histogram>) -> Result<Vec<f64>> {
    Ok(histogram?.counts().iter().map(|&count| count as f64).collect())
}

pub(super) async fn histograms(run: &mut Run) -> Result<()> {
    let (values, counts) = sample();
    let total = |from: usize, to: usize| counts[from..to].iter().sum::<f64>();
    // One type for each lane. Every value lies on an edge, where only the exact comparison is right.
    for &dtype in run.types(&[F32, U8, I16, U64, I64, F64]) {
        let x = run.array(dtype, &[LEN], &values)?;
        let even = x.histogram(Bins::even_in(101, 0.0, 101.0)).await;
        run.exact(&format!("even bins of {dtype}"), counts_of(even), &counts);
    }
    for &dtype in run.types(&[F32, F64]) {
        let x = run.array(dtype, &[LEN], &values)?;
        let uneven = x.histogram(Bins::edges([1.0, 2.0, 7.0, 100.0])).nodata(50).await;
        let expected = [counts[1], total(2, 7), total(7, 101) - counts[50]];
        run.exact(&format!("given edges of {dtype}"), counts_of(uneven), &expected);
    }
    let x = run.array(F32, &[LEN], &values)?;
    let many = counts_of(x.histogram(Bins::even_in(101 * 32, 0.0, 101.0)).await);
    run.exact("thousands of bins", many.map(|many| many.into_iter().step_by(32).collect()), &counts);
    let x = run.array(F32, &[5], &[f64::NAN, -1e-45, -0.0, 1e-45, f64::INFINITY])?;
    let tiny = x.histogram(Bins::even_in(2, -1.0, 1.0)).await;
    run.exact("subnormals at an edge", counts_of(tiny), &[1.0, 2.0]);
    Ok(())
}

pub(super) async fn quantiles(run: &mut Run) -> Result<()> {
    let (values, counts) = sample();
    let in_order = (0..=100).zip(&counts).flat_map(|(value, &count)| std::iter::repeat_n(value, count as usize));
    let sorted: Vec<f64> = in_order.map(f64::from).collect();
    let at = |probability: &f64| sorted[(probability * (LEN - 1) as f64) as usize];
    let few = [0.0, 0.25, 0.9];
    for &dtype in run.types(&[F32, U8, I16, F16, BF16, I32, U64, F64]) {
        let x = run.array(dtype, &[LEN], &values)?;
        let found = x.quantiles(&few).method(QuantileMethod::Lower).await;
        run.exact(&format!("quantiles of {dtype}"), found, &few.each_ref().map(at));
    }
    let x = run.array(F32, &[LEN], &values)?;
    let many = [0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0];
    run.exact("many quantiles", x.quantiles(&many).method(QuantileMethod::Lower).await, &many.each_ref().map(at));
    let mode = x.mode().await.map(|mode| vec![mode.value().to_f64(), mode.count() as f64]);
    run.exact("mode", mode, &[7.0, counts[7]]);
    let x = run.array(F64, &[5], &[4.0, f64::NAN, -1.0, 0.5, 1.0])?;
    run.exact("median of a few", x.median().await.map(|median| vec![median]), &[0.75]);
    Ok(())
}

//! Reductions along axes.

use super::run::{Run, integers, values_of};
use crate::DType::*;
use crate::{Result, Segments};

/// `reduce` of each column, or of each row, of a matrix.
fn expected(values: &[f64], columns: usize, axis: isize, reduce: fn(&[f64]) -> f64) -> Vec<f64> {
    let column = |column: usize| values[column..].iter().step_by(columns).copied().collect::<Vec<_>>();
    match axis {
        0 => (0..columns).map(|index| reduce(&column(index))).collect(),
        _ => values.chunks(columns).map(reduce).collect(),
    }
}

fn sum(line: &[f64]) -> f64 {
    line.iter().sum()
}

fn argmax(line: &[f64]) -> f64 {
    (0..line.len()).fold(0, |best, at| if line[at] > line[best] { at } else { best }) as f64
}

fn std(line: &[f64]) -> f64 {
    let mean = sum(line) / line.len() as f64;
    (line.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / line.len() as f64).sqrt()
}

pub(super) async fn reductions(run: &mut Run) -> Result<()> {
    // Folded rows that need a second pass, and rows too short to fold.
    let (shape, values) = ([6001, 3], integers(6001 * 3, -100, 100, 1));
    let x = run.array(F32, &shape, &values)?;
    for axis in [0, 1] {
        let sums = values_of(x.sum_axis(axis)).await;
        run.exact(&format!("sum of float32 along axis {axis}"), sums, &expected(&values, 3, axis, sum));
    }

    let (shape, values) = ([24, 40], &values[..24 * 40]);
    for &dtype in run.types(&[I8, F64]) {
        let positions = values_of(run.array(dtype, &shape, values)?.argmax_axis(0)).await;
        run.exact(&format!("argmax of {dtype} along an axis"), positions, &expected(values, 40, 0, argmax));
    }
    for &dtype in run.types(&[F32, F64]) {
        let far: Vec<f64> = values.iter().map(|value| value + 1e7).collect();
        let spreads = values_of(run.array(dtype, &shape, &far)?.std_axis(1, 0)).await;
        run.close(&format!("std of {dtype} along an axis"), spreads, &expected(values, 40, 1, std), 1e-5);
    }

    // Whole numbers, so these are exact too.
    let x = run.array(F64, &shape, values)?;
    run.close("sum of float64 along an axis", values_of(x.sum_axis(0)).await, &expected(values, 40, 0, sum), 0.0);
    let positive: Vec<_> = values[..40].iter().copied().filter(|&value| value > 0.0).collect();
    let extremes = [f64::min, f64::max].map(|pick| positive.iter().copied().fold(positive[0], pick));
    let (flat, first_row) = (x.reshape([x.len()])?.with_nodata_range(-100, 0)?, Segments::from_offsets(&[0, 40])?);
    let found = flat.by_segments(&first_row).min_max().map(|found| found.unmasked());
    run.close("extremes of a segment, with nodata", values_of(found).await, &extremes, 0.0);
    Ok(())
}

//! Filters.

use super::run::{Run, integers, values_of};
use crate::DType::*;
use crate::{Edge, Focal, ReductionOp, Result};

const SHAPE: [usize; 2] = [131, 150];

/// A statistic of each window of a plane that wraps.
fn expected(values: &[f64], [rows, columns]: [usize; 2], statistic: &dyn Fn(Vec<f64>) -> f64) -> Vec<f64> {
    let element = |at: usize, tap: usize| {
        let row = (at / SHAPE[1] + SHAPE[0] + tap / columns - rows / 2) % SHAPE[0];
        values[row * SHAPE[1] + (at + SHAPE[1] + tap % columns - columns / 2) % SHAPE[1]]
    };
    (0..values.len()).map(|at| statistic((0..rows * columns).map(|tap| element(at, tap)).collect())).collect()
}

pub(super) async fn filters(run: &mut Run) -> Result<()> {
    // Several tiles, and on the portable path several regions. The sums are whole numbers, and so exact.
    let (values, weights) = (integers(SHAPE[0] * SHAPE[1], -100, 100, 1), integers(15, -4, 4, 2));
    let (x, kernel) = (run.array(F32, &SHAPE, &values)?, run.array(F32, &[3, 5], &weights)?);
    let weighed = |window: Vec<f64>| window.iter().zip(&weights).fold(0.0, |sum, (value, weight)| sum + value * weight);
    let sums = values_of(x.correlate(kernel).edge(Edge::Wrap).to_array()).await;
    run.exact("correlation", sums, &expected(&values, [3, 5], &weighed));

    let x = run.array(I16, &SHAPE, &values)?;
    let sums = values_of(x.focal(ReductionOp::Sum, [1, 43]).edge(Edge::Wrap).to_array()).await;
    run.exact("sums of a box", sums, &expected(&values, [1, 43], &|window| window.iter().fold(0.0, |a, b| a + b)));

    let middle = |window: Vec<f64>| {
        let is_middle = |value: &&f64| window.iter().filter(|&other| other <= value).count() > 4;
        window.iter().filter(is_middle).fold(f64::MAX, |least, &value| least.min(value))
    };
    let medians = values_of(x.focal(Focal::Median, 3).edge(Edge::Wrap).to_array()).await;
    run.exact("medians", medians, &expected(&values, [3, 3], &middle));
    Ok(())
}

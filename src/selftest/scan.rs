//! Scans.

use super::run::{Run, integers, values_of};
use crate::DType::*;
use crate::{ReductionOp, Result};

/// Each element merged with the result `pitch` places before it, unless it `restarts`.
fn expected(values: &[f64], pitch: usize, restarts: &dyn Fn(usize) -> bool, merge: fn(f64, f64) -> f64) -> Vec<f64> {
    let mut results = values.to_vec();
    for at in (pitch..values.len()).filter(|&at| !restarts(at)) {
        results[at] = merge(results[at - pitch], values[at]);
    }
    results
}

pub(super) async fn scans(run: &mut Run) -> Result<()> {
    // Several chunks, and on the portable path several pieces. The sums are whole numbers, and so exact.
    let (values, add) = (integers(20_012, -100, 100, 1), |a, b| a + b);
    for &dtype in run.types(&[F32, I16]) {
        let sums = values_of(run.array(dtype, &[values.len()], &values)?.cumsum(0)).await;
        run.exact(&format!("cumsum of {dtype}"), sums, &expected(&values, 1, &|_| false, add));
    }

    let x = run.array(I32, &[5003, 4], &values)?;
    run.exact("cummax of columns", values_of(x.cummax(0)).await, &expected(&values, 4, &|_| false, f64::max));

    let rows = x.reshape([4, 5003])?;
    let sums = rows.scan(1).restarts(rows.equal(100)?).keep_type().apply(ReductionOp::Sum, 0.0);
    let restarts = |at: usize| at.is_multiple_of(5003) || values[at] == 100.0;
    run.exact("cumsum of rows, by segments", values_of(sums).await, &expected(&values, 1, &restarts, add));
    Ok(())
}

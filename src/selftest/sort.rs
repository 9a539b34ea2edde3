//! Sorts, gathers, scatters and compaction.

use super::run::{Run, integers, values_of};
use crate::DType::*;
use crate::{Result, SearchSide};

pub(super) async fn sorts(run: &mut Run) -> Result<()> {
    for &dtype in run.types(&[F32, I64]) {
        // Merged, and sorted by digits.
        for len in [70, 5003] {
            let values = integers(len, -900, 900, 1);
            let mut order = Vec::<usize>::new();
            (0..len).for_each(|at| order.insert(order.partition_point(|&other| values[other] <= values[at]), at));
            let found = values_of(run.array(dtype, &[len], &values)?.argsort(0).map(Into::into)).await;
            run.exact(&format!("argsort of {len} {dtype}"), found, &Vec::from_iter(order.iter().map(|&at| at as f64)));
        }
    }
    let x = run.array(F32, &[5], &[2.0, f64::NAN, 0.0, -0.0, -7.0])?;
    let sorted = x.sort(0)?;
    run.exact("sort", values_of(Ok(sorted.clone())).await, &[-7.0, 0.0, -0.0, 2.0, f64::NAN]);
    let places = values_of(sorted.searchsorted(&x, SearchSide::Right).map(Into::into)).await;
    run.exact("searchsorted", places, &[4.0, 5.0, 3.0, 3.0, 1.0]);

    let indices = run.array(I32, &[3], &[-1.0, 0.0, 4.0])?;
    run.exact("take", values_of(x.take(&indices, 0)).await, &[-7.0, 2.0, -7.0]);
    let refusal = values_of(x.take(&indices + 1, 0)).await.is_err();
    run.exact("an index out of range", Ok(vec![refusal.into()]), &[1.0]);
    run.exact("scatter_add", values_of(x.scatter_add(&indices, 1, 0)).await, &[3.0, f64::NAN, 0.0, -0.0, -5.0]);
    run.exact("nonzero", values_of(x.flat_nonzero().await.map(Into::into)).await, &[0.0, 1.0, 4.0]);
    Ok(())
}

#[cfg(feature = "histogram")]
pub(super) async fn distributions(run: &mut Run) -> Result<()> {
    let rows = run.array(F32, &[2, 4], &[4.0, 1.0, f64::NAN, 2.0, 8.0, 8.0, -1.0, 0.5])?.along([1]);
    run.exact("quantiles of rows", values_of(rows.quantiles(&[0.25])).await, &[1.5, 0.125]);
    let weighted = rows.weighted(run.array(F64, &[4], &[0.5, 0.25, 4.0, 0.125])?);
    run.exact("weighted medians of rows", values_of(weighted.median()).await, &[4.0, -1.0]);
    Ok(())
}

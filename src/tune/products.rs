//! The test problems of the products. Checking `C × w = A × (B × w)` takes far less time than computing C again.

use futures_util::future::BoxFuture;

use super::workload::{Job, Workload, scrambled, small_integers};
use crate::{Context, DynArray, Result};

/// A times B, from a function that starts it.
struct Product<F>(F);

impl<F: Fn() -> Result<DynArray> + Send + Sync> Job for Product<F> {
    fn answer(&self) -> BoxFuture<'_, Result<Vec<f64>>> {
        Box::pin(async {
            let product = self.0()?.typed()?;
            Ok(weighted_rows(&product.to_vec().await?, product.shape()[1]))
        })
    }

    fn run(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            // On the CPU it may have been put off.
            let product = self.0()?;
            product.ready().await?;
            product.context().synchronize().await
        })
    }
}

fn weighted_rows(matrix: &[f32], columns: usize) -> Vec<f64> {
    let weight = |column: usize| f64::from(1 + scrambled(column) % 1000);
    let weighted = |row: &[f32]| row.iter().enumerate().map(|(column, &value)| f64::from(value) * weight(column)).sum();
    matrix.chunks(columns).map(weighted).collect()
}

#[cfg(feature = "gemm")]
pub(super) fn dense(context: &Context, scale: usize) -> Result<Workload> {
    let side = scale.isqrt() / 4;
    let values = small_integers(side * side);
    let right = weighted_rows(&values, side);
    let row = |row: &[f32]| row.iter().zip(&right).map(|(&a, b)| f64::from(a) * b).sum();
    let expected = values.chunks(side).map(row).collect();
    let matrix = context.array(values)?.reshape([side, side])?.into_dyn();
    let job = move || {
        let matrix = matrix.clone();
        Ok(Box::new(Product(move || matrix.matmul(&matrix))) as _)
    };
    Ok(Workload { job: Box::new(job), expected, amount: 2.0 * (side as f64).powi(3) })
}

#[cfg(feature = "sparse")]
pub(super) fn sparse(context: &Context, scale: usize) -> Result<Workload> {
    const WIDTH: usize = 32;
    const ENTRIES_PER_ROW: usize = 16;
    let (rows, entries) = (scale / 256, scale / 256 * ENTRIES_PER_ROW);
    let offsets: Vec<_> = (0..=rows).map(|row| (row * ENTRIES_PER_ROW) as u32).collect();
    let columns: Vec<_> = (0..entries).map(|entry| scrambled(entry) % rows as u32).collect();
    let (values, b) = (small_integers(entries), small_integers(rows * WIDTH));
    let right = weighted_rows(&b, WIDTH);
    let term = |entry: usize| f64::from(values[entry]) * right[columns[entry] as usize];
    let expected = (0..rows).map(|row| (row * ENTRIES_PER_ROW..(row + 1) * ENTRIES_PER_ROW).map(term).sum()).collect();
    let b = context.array(b)?.reshape([rows, WIDTH])?.into_dyn();
    // A is made anew for each candidate, because a matrix keeps its plans.
    let job = move || {
        let (a, b) = (b.context().sparse_csr([rows; 2], &offsets, &columns, &values)?, b.clone());
        Ok(Box::new(Product(move || a.matmul(&b))) as _)
    };
    Ok(Workload { job: Box::new(job), expected, amount: 2.0 * (entries * WIDTH) as f64 })
}

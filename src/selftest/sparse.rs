//! Sparse products.

use super::run::{Run, integers, values_of};
use crate::DType::{self, *};
use crate::{DynArray, Result};

/// The columns of A: a full row, and B, are beyond the smallest binding.
const DEPTH: usize = 20_011;
const ROWS: usize = 301;

/// A matrix of small integers, so that its products are exact in any order.
struct Sample {
    name: &'static str,
    offsets: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<f64>,
}

impl Sample {
    fn new(name: &'static str, length: fn(usize) -> usize) -> Sample {
        let (mut offsets, mut columns) = (vec![0], Vec::new());
        for row in 0..ROWS {
            columns.extend((0..length(row)).map(|at| (row * 67 + at * 1009) % DEPTH));
            offsets.push(columns.len());
        }
        Sample { name, values: integers(columns.len(), 1, 5, 1), offsets, columns }
    }

    /// Checks `2 A B + 3 C` for a C of ones.
    async fn check(&self, run: &mut Run, dtype: DType, width: usize) {
        let b = integers(DEPTH * width, 1, 5, 2);
        let mut expected = vec![3.0; ROWS * width];
        for (row, sums) in expected.chunks_mut(width).enumerate() {
            for entry in self.offsets[row]..self.offsets[row + 1] {
                let factors = &b[self.columns[entry] * width..];
                sums.iter_mut().zip(factors).for_each(|(sum, factor)| *sum += 2.0 * self.values[entry] * factor);
            }
        }
        let name = format!("{} rows of {dtype} times {width} columns", self.name);
        let actual = values_of(self.product(run, dtype, &b)).await;
        match dtype {
            // Not every device has it, so it stays out of the digest.
            F64 => run.close(&name, actual, &expected, 0.0),
            _ => run.exact(&name, actual, &expected),
        }
    }

    fn product(&self, run: &Run, dtype: DType, b: &[f64]) -> Result<DynArray> {
        let width = b.len() / DEPTH;
        let a = run.ctx.sparse_csr([ROWS, DEPTH], &self.offsets, &self.columns, &self.values)?.cast(dtype)?;
        let mut c = run.array(if dtype == F64 { F64 } else { F32 }, &[ROWS, width], &vec![1.0; ROWS * width])?;
        run.ctx.spmm(&a, &run.array(dtype, &[DEPTH, width], b)?).alpha(2).beta(3).run(&mut c)?;
        Ok(c)
    }
}

pub(super) async fn products(run: &mut Run) -> Result<()> {
    let even = Sample::new("even", |row| 17 + row % 3);
    let skewed = Sample::new("skewed", |row| if row == 100 { DEPTH } else { row % 3 * (row % 7) });
    for (sample, width) in [(&even, 1), (&even, 8), (&skewed, 1), (&skewed, 8)] {
        sample.check(run, F32, width).await;
    }
    for &dtype in &run.types(&[F32, F16, BF16, F64])[1..] {
        skewed.check(run, dtype, if dtype == BF16 { 1 } else { 8 }).await;
    }
    Ok(())
}

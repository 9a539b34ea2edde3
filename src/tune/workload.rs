//! The tuner's test problems. Their data are small integers, so every right answer is exact in `f32`.

use crate::{Array, Context, DeviceClass, DynArray, Error, Result, SparseMatrix};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Problem {
    Sum,
    Stats,
    Gemm,
    Spmm,
}

const SPARSE_COLUMNS: usize = 32;
const ENTRIES_PER_ROW: usize = 16;

pub(super) struct Workload {
    problem: Problem,
    /// The array to reduce, or the right factor.
    dense: Array<f32>,
    /// The left factor of a sparse product. It is made anew for each candidate, because a matrix keeps its plans.
    sparse: Option<Csr>,
    /// A sum; a sum and a variance; or the sums of a product's rows, weighted by [`weight`].
    expected: Vec<f64>,
    /// The bytes of a reduction, or the operations of a product.
    pub(super) amount: f64,
}

struct Csr {
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f32>,
}

fn scrambled(index: usize) -> u32 {
    ((index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32)
        as u32
}

fn small_integers(len: usize) -> Vec<f32> {
    (0..len).map(|index| (scrambled(index) % 7) as f32 - 3.0).collect()
}

/// Checking `C × w = A × (B × w)` takes far less time than computing C again.
fn weight(column: usize) -> f64 {
    f64::from(1 + scrambled(column) % 1000)
}

fn weighted_rows(matrix: &[f32], columns: usize) -> Vec<f64> {
    let weighted = |row: &[f32]| row.iter().enumerate().map(|(column, &value)| f64::from(value) * weight(column)).sum();
    matrix.chunks(columns).map(weighted).collect()
}

impl Workload {
    /// Elements enough to fill the context's GPU, and to exceed its caches.
    pub(super) fn scale(context: &Context) -> Result<usize> {
        let gpu = context.gpu()?;
        let wanted: u64 = match gpu.info.class() {
            DeviceClass::Nvidia | DeviceClass::Amd => 1 << 26,
            _ if gpu.info.is_software() => 1 << 22,
            _ => 1 << 24,
        };
        Ok(wanted.min(gpu.caps.max_buffer / 4) as usize)
    }

    pub(super) async fn new(context: &Context, problem: Problem, scale: usize) -> Result<Workload> {
        let (rows, columns) = match problem {
            Problem::Sum | Problem::Stats => (1, scale),
            Problem::Gemm => (scale.isqrt() / 4, scale.isqrt() / 4),
            Problem::Spmm => (scale / 256, SPARSE_COLUMNS),
        };
        let values = small_integers(rows * columns);
        let sparse = (problem == Problem::Spmm).then(|| Csr {
            offsets: (0..=rows).map(|row| (row * ENTRIES_PER_ROW) as u32).collect(),
            columns: (0..rows * ENTRIES_PER_ROW).map(|entry| scrambled(entry) % rows as u32).collect(),
            values: small_integers(rows * ENTRIES_PER_ROW),
        });
        let power_sum = |power| values.iter().map(|&value| f64::from(value).powi(power)).sum::<f64>();
        let (expected, amount) = match (problem, &sparse) {
            (Problem::Sum, _) => (vec![power_sum(1)], 4 * scale as u64),
            (Problem::Stats, _) => {
                let (count, sum) = (scale as f64, power_sum(1));
                (vec![sum, power_sum(2) / count - (sum / count).powi(2)], 4 * scale as u64)
            }
            (_, None) => {
                let right = weighted_rows(&values, columns);
                let row = |row: &[f32]| row.iter().zip(&right).map(|(&a, b)| f64::from(a) * b).sum();
                (values.chunks(columns).map(row).collect(), 2 * (rows as u64).pow(3))
            }
            (_, Some(csr)) => {
                let right = weighted_rows(&values, columns);
                let term = |entry: usize| f64::from(csr.values[entry]) * right[csr.columns[entry] as usize];
                let row = |row: usize| (row * ENTRIES_PER_ROW..(row + 1) * ENTRIES_PER_ROW).map(term).sum();
                ((0..rows).map(row).collect(), 2 * (csr.values.len() * columns) as u64)
            }
        };
        let dense = context.array(values)?.reshape([rows, columns])?;
        context.synchronize().await?;
        Ok(Workload { problem, dense, sparse, expected, amount: amount as f64 })
    }

    /// The problem under the context's present tunings.
    pub(super) fn job(&self) -> Result<Job<'_>> {
        let shape = [self.dense.shape()[0]; 2];
        let matrix = |csr: &Csr| self.dense.context().sparse_csr(shape, &csr.offsets, &csr.columns, &csr.values);
        Ok(Job { workload: self, matrix: self.sparse.as_ref().map(matrix).transpose()? })
    }
}

pub(super) struct Job<'a> {
    workload: &'a Workload,
    matrix: Option<SparseMatrix>,
}

impl Job<'_> {
    fn product(&self) -> Result<DynArray> {
        let dense = &self.workload.dense.untyped;
        self.matrix.as_ref().map_or_else(|| dense.matmul(dense), |matrix| matrix.matmul(dense))
    }

    pub(super) async fn run(&self) -> Result<()> {
        let dense = &self.workload.dense;
        match self.workload.problem {
            Problem::Sum => dense.sum().await.map(drop),
            Problem::Stats => dense.stats().await.map(drop),
            Problem::Gemm | Problem::Spmm => {
                // Dropping it would end the work.
                let _product = self.product()?;
                dense.context().synchronize().await
            }
        }
    }

    /// Runs it once, which also compiles it, and compares the answer.
    pub(super) async fn check(&self) -> Result<()> {
        let Workload { problem, dense, expected, .. } = self.workload;
        let actual = match problem {
            Problem::Sum => vec![dense.sum().await?],
            Problem::Stats => {
                dense.stats().await.map(|summary| vec![summary.sum(), summary.variance(0).unwrap_or(f64::NAN)])?
            }
            Problem::Gemm | Problem::Spmm => weighted_rows(&self.product()?.typed()?.to_vec().await?, dense.shape()[1]),
        };
        // Only the expected variance is rounded at all.
        match actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-12) {
            true => Ok(()),
            false => Err(Error::Driver("the answer is wrong".into())),
        }
    }
}

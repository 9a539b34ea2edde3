//! Seeded inputs for jobs, and their results as figures.

use std::ops::Range;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::job::Figures;
use crate::{Context, DType, DynArray, Result, Scalar, SparseMatrix, Wait};

/// Makes a job's inputs, the same each time.
pub(super) struct Data<'a> {
    context: &'a Context,
    pub(super) rng: StdRng,
}

impl Data<'_> {
    pub(super) fn new(context: &Context) -> Data<'_> {
        Data { context, rng: StdRng::seed_from_u64(1) }
    }

    /// Random bits: for floats, all exponents, subnormals and NaNs.
    pub(super) fn bits(&mut self, dtype: DType, shape: &[usize]) -> Result<DynArray> {
        let mut bytes = vec![0; shape.iter().product::<usize>() * dtype.size()];
        self.rng.fill(&mut bytes[..]);
        self.context.array_from_bytes(dtype, shape, &bytes)
    }

    pub(super) fn uniform(&mut self, dtype: DType, shape: &[usize], range: Range<f64>) -> Result<DynArray> {
        self.array(dtype, shape, |rng| rng.random_range(range.clone()))
    }

    /// Integers so small that their products add up to the same bits in any order.
    pub(super) fn small(&mut self, dtype: DType, shape: &[usize]) -> Result<DynArray> {
        self.array(dtype, shape, |rng| rng.random_range(1..4).into())
    }

    fn array(&mut self, dtype: DType, shape: &[usize], value: impl Fn(&mut StdRng) -> f64) -> Result<DynArray> {
        let values = (0..shape.iter().product()).map(|_: usize| Scalar::Float(value(&mut self.rng)));
        let bytes: Vec<u8> = values.flat_map(|value| value.stored_bytes(dtype)).collect();
        self.context.array_from_bytes(dtype, shape, &bytes)
    }

    /// A matrix of `f32` with `length(row)` entries in each row, in scattered columns.
    pub(super) fn sparse(&mut self, shape: [usize; 2], length: fn(usize) -> usize) -> Result<SparseMatrix> {
        let (mut offsets, mut columns) = (vec![0], Vec::new());
        for row in 0..shape[0] {
            columns.extend(rand::seq::index::sample(&mut self.rng, shape[1], length(row)));
            offsets.push(columns.len());
        }
        let values: Vec<f32> = columns.iter().map(|_| self.rng.random_range(0.5..1.5)).collect();
        self.context.sparse_csr(shape, &offsets, &columns, &values)
    }
}

pub(super) fn elements(array: Result<DynArray>) -> Figures {
    let array = array?;
    let (dtype, bytes) = (array.dtype(), array.to_bytes().wait()?);
    Ok(bytes.chunks(dtype.size()).map(|bytes| Scalar::from_stored_bytes(bytes, dtype)).collect())
}

pub(super) fn single(request: impl Future<Output = Result<impl Into<Scalar>>>) -> Figures {
    Ok(vec![request.wait()?.into()])
}

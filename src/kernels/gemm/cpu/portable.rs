//! Products in plain Rust that the compiler vectorises: for integers, vectors, tiny matrices, and all of wasm.

use std::ops::{Add, Mul, Range};

use super::stored::{Matrices, StoredProduct};
use crate::cpu::{simd_on, split};
use crate::kernels::gemm::product::{BATCH, COLUMNS, DEPTH, ROWS};
use crate::{DType, Element};

/// The sums that stay in registers: eight vectors of 32-bit elements.
const TILE_ROWS: usize = 4;
const TILE_COLUMNS: usize = if cfg!(target_arch = "x86_64") { 16 } else { 8 };
/// A packed strip of B then stays in the L1 cache, and a packed block of A in the L2 cache.
const BLOCK_DEPTH: usize = 256;
const BLOCK_ROWS: usize = 256;
/// Outputs of a vector that are summed together, within the L1 cache.
const VECTOR_BLOCK: usize = 2048;
/// Independent sums of a dot product, enough to hide the latency of an addition.
const DOT_LANES: usize = 32;
/// Below this many multiply-adds a matrix, packing takes longer than it saves.
const MIN_PACKED_VOLUME: usize = 512;

/// A type of sums. Signed integers wrap just as unsigned ones do, so those stand for both.
pub(super) trait Ring: Element + bytemuck::Pod + Default {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! rings {
    ($($type:ty),*: $plus:ident, $times:ident) => {$(
        impl Ring for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.$times(other)
            }
        }
    )*};
}

rings!(u32, u64: wrapping_add, wrapping_mul);
rings!(f32, f64: add, mul);

/// Calls a generic function for the [`Ring`] that stands for a type.
macro_rules! for_ring {
    ($dtype:expr, $function:ident $arguments:tt) => {
        match $dtype {
            DType::F32 => $function::<f32> $arguments,
            DType::F64 => $function::<f64> $arguments,
            DType::I64 | DType::U64 => $function::<u64> $arguments,
            _ => $function::<u32> $arguments,
        }
    };
}

pub(super) fn typed<'a, T: Ring>([a, b]: [&'a [u8]; 2], c: &'a mut [u8]) -> ([&'a [T]; 2], &'a mut [T]) {
    ([bytemuck::cast_slice(a), bytemuck::cast_slice(b)], bytemuck::cast_slice_mut(c))
}

/// One matrix of a product, with its memory.
struct Operands<'a, T> {
    product: StoredProduct,
    a: &'a [T],
    b: &'a [T],
    c: &'a mut [T],
    alpha: T,
    /// `None` if C is not to be read.
    beta: Option<T>,
}

pub(super) fn multiply(product: &StoredProduct, factors: [&[u8]; 2], c: &mut [u8]) {
    for_ring!(product.dtype, multiply_in(product, factors, c));
}

/// Stores the total of some partial products, each of which has the product's outputs in row-major order.
pub(super) fn add_up(product: &StoredProduct, partials: &[u8], c: &mut [u8]) {
    for_ring!(product.dtype, add_up_in(product, partials, c));
}

fn add_up_in<T: Ring>(product: &StoredProduct, partials: &[u8], c: &mut [u8]) {
    let (mut operands, [batch, rows, columns, _]) = (Operands::<T>::new(product, [partials; 2], c), product.extents);
    for output in 0..batch * rows * columns {
        let terms = operands.a[output..].iter().step_by(batch * rows * columns);
        let total = terms.fold(T::default(), |total, &term| total.plus(term));
        operands.product.c.offset = product.c.step(BATCH, output / columns / rows);
        operands.store(output / columns % rows, output % columns, total, operands.beta);
    }
}

fn multiply_in<T: Ring>(product: &StoredProduct, factors: [&[u8]; 2], c: &mut [u8]) {
    let [batch, rows, columns, depth] = product.extents;
    let mut operands = Operands::<T>::new(product, factors, c);
    let tiny = (rows * columns).saturating_mul(depth) < MIN_PACKED_VOLUME;
    let in_runs = |factor: &Matrices| factor.strides[DEPTH] == 1;
    let mut scratch = Vec::new();
    simd_on(
        T::DTYPE,
        #[inline(always)]
        || {
            for index in 0..batch {
                operands.product.a.offset = product.a.step(BATCH, index);
                operands.product.b.offset = product.b.step(BATCH, index);
                operands.product.c.offset = product.c.step(BATCH, index);
                match rows {
                    _ if tiny => operands.by_elements(),
                    1 if product.b.strides[COLUMNS] == 1 => operands.by_rows_of_b(&mut scratch),
                    1 if in_runs(&product.b) => operands.by_dots(&mut scratch),
                    1 => operands.by_elements(),
                    _ => operands.by_tiles(&mut scratch),
                }
            }
        },
    );
}

impl<'a, T: Ring> Operands<'a, T> {
    #[inline(always)]
    fn new(product: &StoredProduct, factors: [&'a [u8]; 2], c: &'a mut [u8]) -> Self {
        let (([a, b], c), beta) = (typed(factors, c), product.reads_output().then(|| product.beta.cast()));
        Operands { product: *product, a, b, c, alpha: product.alpha.cast(), beta }
    }

    #[inline(always)]
    fn store(&mut self, row: usize, column: usize, sum: T, beta: Option<T>) {
        let element = &mut self.c[self.product.c.position([0, row, column, 0])];
        let scaled = self.alpha.times(sum);
        *element = beta.map_or(scaled, |beta| beta.times(*element).plus(scaled));
    }

    #[inline(always)]
    fn by_elements(&mut self) {
        let StoredProduct { extents: [_, rows, columns, depth], a, b, .. } = self.product;
        for row in 0..rows {
            for column in 0..columns {
                let mut sum = T::default();
                for k in 0..depth {
                    sum = sum.plus(self.a[a.position([0, row, 0, k])].times(self.b[b.position([0, 0, column, k])]));
                }
                self.store(row, column, sum, self.beta);
            }
        }
    }

    /// A vector times a matrix whose rows are runs of memory.
    #[inline(always)]
    fn by_rows_of_b(&mut self, sums: &mut Vec<T>) {
        let StoredProduct { extents: [.., columns, depth], a, b, .. } = self.product;
        for block in split(0..columns, VECTOR_BLOCK) {
            sums.clear();
            sums.resize(block.len(), T::default());
            let term = |k: usize| (self.a[a.step(DEPTH, k)], &self.b[b.step(DEPTH, k)..][block.clone()]);
            // Four rows at once, so that the sums are loaded and stored a quarter as often.
            for k in (0..depth / 4 * 4).step_by(4) {
                let [(x0, row0), (x1, row1), (x2, row2), (x3, row3)] = [term(k), term(k + 1), term(k + 2), term(k + 3)];
                for ((((sum, &b0), &b1), &b2), &b3) in sums.iter_mut().zip(row0).zip(row1).zip(row2).zip(row3) {
                    *sum = sum.plus(x0.times(b0).plus(x1.times(b1)).plus(x2.times(b2).plus(x3.times(b3))));
                }
            }
            for (x, row) in (depth / 4 * 4..depth).map(term) {
                sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum = sum.plus(x.times(value)));
            }
            for (column, &sum) in block.zip(&*sums) {
                self.store(0, column, sum, self.beta);
            }
        }
    }

    /// A vector times a matrix whose columns are runs of memory.
    #[inline(always)]
    fn by_dots(&mut self, vector: &mut Vec<T>) {
        let StoredProduct { extents: [.., columns, depth], a, b, .. } = self.product;
        vector.clear();
        vector.extend((0..depth).map(|k| self.a[a.step(DEPTH, k)]));
        for column in 0..columns {
            let sum = dot(vector, &self.b[b.step(COLUMNS, column)..][..depth]);
            self.store(0, column, sum, self.beta);
        }
    }

    #[inline(always)]
    fn by_tiles(&mut self, scratch: &mut Vec<T>) {
        let StoredProduct { extents: [_, rows, columns, depth], a, b, .. } = self.product;
        for depths in split(0..depth, BLOCK_DEPTH) {
            let beta = if depths.start == 0 { self.beta } else { Some(crate::Scalar::Int(1).cast()) };
            for block in split(0..rows, BLOCK_ROWS) {
                scratch.resize((TILE_COLUMNS + block.len().next_multiple_of(TILE_ROWS)) * depths.len(), T::default());
                let (b_strip, a_strips) = scratch.split_at_mut(TILE_COLUMNS * depths.len());
                let strip_len = TILE_ROWS * depths.len();
                for (tile_rows, strip) in split(block.clone(), TILE_ROWS).zip(a_strips.chunks_mut(strip_len)) {
                    pack(self.a, &a, ROWS, tile_rows, depths.start, strip, TILE_ROWS);
                }
                for tile_columns in split(0..columns, TILE_COLUMNS) {
                    pack(self.b, &b, COLUMNS, tile_columns.clone(), depths.start, b_strip, TILE_COLUMNS);
                    for (tile_rows, a_strip) in split(block.clone(), TILE_ROWS).zip(a_strips.chunks(strip_len)) {
                        for (row, sums) in tile_rows.zip(tile(a_strip, b_strip)) {
                            tile_columns.clone().zip(sums).for_each(|(column, sum)| self.store(row, column, sum, beta));
                        }
                    }
                }
            }
        }
    }
}

/// Copies `range` of an axis, at consecutive depths, to lines of `width`. What it leaves of a line is never stored.
fn pack<T: Ring>(
    values: &[T],
    from: &Matrices,
    axis: usize,
    range: Range<usize>,
    depth: usize,
    to: &mut [T],
    width: usize,
) {
    let first = Matrices { offset: from.step(axis, range.start), ..*from };
    for (k, line) in (depth..).zip(to.chunks_exact_mut(width)) {
        let source = Matrices { offset: first.step(DEPTH, k), ..first };
        for (index, element) in line[..range.len()].iter_mut().enumerate() {
            *element = values[source.step(axis, index)];
        }
    }
}

#[inline(always)]
fn tile<T: Ring>(a: &[T], b: &[T]) -> [[T; TILE_COLUMNS]; TILE_ROWS] {
    let mut sums = [[T::default(); TILE_COLUMNS]; TILE_ROWS];
    for (a, b) in a.as_chunks::<TILE_ROWS>().0.iter().zip(b.as_chunks::<TILE_COLUMNS>().0) {
        for row in 0..TILE_ROWS {
            for column in 0..TILE_COLUMNS {
                sums[row][column] = sums[row][column].plus(a[row].times(b[column]));
            }
        }
    }
    sums
}

#[inline(always)]
fn dot<T: Ring>(x: &[T], y: &[T]) -> T {
    let ((x_chunks, x_rest), (y_chunks, y_rest)) = (x.as_chunks::<DOT_LANES>(), y.as_chunks::<DOT_LANES>());
    let rest = x_rest.iter().zip(y_rest).fold(T::default(), |sum, (&x, &y)| sum.plus(x.times(y)));
    if x_chunks.is_empty() {
        return rest;
    }
    let mut sums = [T::default(); DOT_LANES];
    for (x, y) in x_chunks.iter().zip(y_chunks) {
        for lane in 0..DOT_LANES {
            sums[lane] = sums[lane].plus(x[lane].times(y[lane]));
        }
    }
    sums.into_iter().fold(rest, T::plus)
}

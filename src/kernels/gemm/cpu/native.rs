//! Float products by the `gemm` crate, whose kernels are written for each processor.

use gemm::Parallelism;

use super::portable::{Ring, typed};
use super::stored::StoredProduct;
use crate::DType;
use crate::kernels::gemm::product::{BATCH, COLUMNS, DEPTH, ROWS};

/// Below this many multiply-adds, the crate's setup takes longer than plain loops.
const MIN_VOLUME: usize = 128;
/// A thread that packs all of B for itself is a tenth faster than one that shares, if it has this many rows.
const MIN_OWN_ROWS: usize = 128;

pub(super) fn suits(product: &StoredProduct) -> bool {
    let [_, rows, columns, depth] = product.extents;
    product.dtype.is_float() && rows > 1 && (rows * columns).saturating_mul(depth) >= MIN_VOLUME
}

/// Whether `threads` do better to work on each matrix together than on pieces of their own.
pub(super) fn suits_shared(product: &StoredProduct, threads: usize) -> bool {
    suits(product) && product.extents[BATCH] < threads && product.extents[ROWS] < threads * MIN_OWN_ROWS
}

/// A product that [`suits`], matrix by matrix, on threads of the present rayon pool.
pub(super) fn multiply(product: &StoredProduct, factors: [&[u8]; 2], c: &mut [u8], threads: usize) {
    let parallelism = if threads > 1 { Parallelism::Rayon(threads) } else { Parallelism::None };
    let multiply_one = if product.dtype == DType::F64 { multiply_one::<f64> } else { multiply_one::<f32> };
    for index in 0..product.extents[BATCH] {
        multiply_one(&product.narrowed(BATCH, index..index + 1), factors, c, parallelism);
    }
}

#[allow(unsafe_code)]
fn multiply_one<T: Ring>(product: &StoredProduct, factors: [&[u8]; 2], c: &mut [u8], parallelism: Parallelism) {
    let ([a, b], c) = typed::<T>(factors, c);
    let StoredProduct { extents, a: left, b: right, c: output, .. } = product;
    let (a_span, b_span, c_span) = (left.span(extents), right.span(extents), output.span(extents));
    assert!(a_span.end <= a.len() && b_span.end <= b.len() && c_span.end <= c.len(), "the operands were checked");
    // SAFETY: every element that the strides reach lies within its slice, as was just asserted. `c` is borrowed
    // mutably, so it overlaps neither factor, and no two of its elements share a position.
    unsafe {
        gemm::gemm(
            extents[ROWS],
            extents[COLUMNS],
            extents[DEPTH],
            c.as_mut_ptr().add(output.offset),
            output.strides[COLUMNS],
            output.strides[ROWS],
            product.reads_output(),
            a.as_ptr().add(left.offset),
            left.strides[DEPTH],
            left.strides[ROWS],
            b.as_ptr().add(right.offset),
            right.strides[COLUMNS],
            right.strides[DEPTH],
            // The crate's names for the two are the other way round.
            product.beta.cast(),
            product.alpha.cast(),
            false,
            false,
            false,
            parallelism,
        );
    }
}

//! Products of dense and sparse matrices.

use super::*;
use crate::DType;
use crate::kernels::{gemm, sparse};

/// `2 A B - C` for `batch` products of `m` x `k` by `k` x `n`. Small integers make it exact, with or without `fma`.
fn product(jobs: &mut Jobs, dtype: DType, [batch, m, n, k]: [usize; 4], transposed: bool) -> &mut Job {
    let name = format!("{batch} of {m} x {n} x {k} in {dtype}{}", if transposed { ", transposed" } else { "" });
    jobs.exact(name, move |ctx| {
        let mut data = Data::new(ctx);
        let mut factor = |rows, columns| match transposed {
            true => data.small(dtype, &[batch, columns, rows])?.swap_axes(1, 2),
            false => data.small(dtype, &[batch, rows, columns]),
        };
        let (a, b, mut c) = (factor(m, k)?, factor(k, n)?, data.small(dtype, &[batch, m, n])?);
        ctx.gemm(&a, &b).alpha(2).beta(-1).run(&mut c)?;
        elements(Ok(c))
    })
}

pub(in crate::replay) fn gemm(jobs: &mut Jobs) {
    product(jobs, F32, [1, 72, 68, 44], false).on(&[Discrete, Integrated, Plain, Software]);
    product(jobs, F32, [1, 71, 67, 37], true).on(&[Discrete]);
    for dtype in [F16, BF16, I32, F64] {
        product(jobs, dtype, [1, 37, 35, 33], false).on(&[Integrated]);
    }
    // Matrix times vector, vector times matrix, a great depth, and many small matrices.
    for extents in [[1, 68, 1, 516], [1, 1, 68, 516], [1, 5, 3, 9001], [301, 3, 3, 3]] {
        product(jobs, F32, extents, false).on(&[Discrete]);
    }
    // Among the candidates are the large tiles of every GPU.
    for_each_candidate(jobs, &gemm::tuning::LARGE_TILE, Mobile, |jobs| product(jobs, F32, [1, 508, 508, 36], false));
    // More work than one of its submits takes, so the grid is cut.
    product(jobs, F32, [1, 121, 119, 135], false).on(&[Plain]);
    // Factors that are evaluated in the loads: packed along either axis, and not at all.
    for [pixels, bands] in [[44, 72], [37, 35], [1030, 12]] {
        jobs.exact(format!("scatter of {pixels} centred pixels of {bands} bands"), move |ctx| {
            let mut data = Data::new(ctx);
            let centred = &data.small(U8, &[pixels, bands])?.cast_to(F32)? - &data.small(F32, &[bands])?;
            let scatter = centred.transpose()?.matmul(&centred)?;
            elements((&centred * 2).matmul(scatter.slice_axis(1, ..8)?))
        })
        .on(&[Discrete, Plain]);
    }
    // Factors of two types, and steps in the sink of each kernel: whole, and after a split of the depth.
    for (types, [m, n, k]) in [([F32, F16], [72, 68, 44]), ([U8, I8], [37, 35, 33]), ([I8, I8], [5, 3, 9001])] {
        jobs.exact(format!("layer of {m} x {n} x {k} in {types:?}"), move |ctx| {
            let mut data = Data::new(ctx);
            let (x, w) = (data.small(types[0], &[m, k])?, -data.small(types[1], &[k, n])?);
            let bias = data.small(F32, &[n])? * (2 * k) as f32;
            elements(x.matmul_with(w).output(F32).bias(bias).relu().run())
        })
        .on(&[Discrete, Plain]);
    }
    jobs.rounded("covariance with missing values", 1e-4, |ctx| {
        let x = Data::new(ctx).uniform(F32, &[301, 5], 990.0..1010.0)?.with_nodata_range(999, 1001)?;
        elements(Ok(x.covariance(0, 1)?.filled(0)? + 100))
    })
    .on(&[Discrete]);
    jobs.rounded("rounded product", 1e-5, |ctx| {
        let mut data = Data::new(ctx);
        elements(data.uniform(F32, &[5, 9001], 0.0..1.0)?.matmul(data.uniform(F32, &[9001, 3], 0.0..1.0)?))
    })
    .on(&[Discrete]);
}

pub(in crate::replay) fn cooperative(jobs: &mut Jobs) {
    for size in [8, 16] {
        product(jobs, F32, [1, 71, 67, 37], true).on(&[Matrices(size)]);
        product(jobs, F16, [1, 72, 68, 44], false).on(&[Matrices(size)]);
        jobs.exact(format!("layer with float16 weights on fragments of {size}"), |ctx| {
            let mut data = Data::new(ctx);
            let (x, w) = (data.small(F32, &[72, 44])?, data.small(F16, &[44, 68])?);
            elements(x.matmul_with(w).bias(data.small(F32, &[68])?).run())
        })
        .on(&[Matrices(size)]);
        // The large tile.
        product(jobs, F16, [1, 508, 508, 36], false).on(&[Matrices(size)]);
    }
}

/// A name, a number of rows, and the length of each.
type Pattern = (&'static str, usize, fn(usize) -> usize);

const COLUMNS: usize = 4999;
const EVEN: Pattern = ("even", 301, |row| 17 + row % 3);
const LONG: Pattern = ("long", 9, |_| 2048);
const SKEWED: Pattern = ("skewed", 301, |row| if row == 100 { COLUMNS } else { row % 3 * (row % 7) });

fn sparse_product(jobs: &mut Jobs, (name, rows, length): Pattern, dtype: DType, width: usize) -> &mut Job {
    jobs.rounded(format!("{name} rows of {dtype} times {width} columns"), 1e-5, move |ctx| {
        let mut data = Data::new(ctx);
        let (a, b) = (data.sparse([rows, COLUMNS], length)?.cast(dtype)?, data.small(dtype, &[COLUMNS, width])?);
        let mut c = data.small(if dtype == F64 { F64 } else { F32 }, &[rows, width])?;
        ctx.spmm(&a, &b).alpha(2).beta(3).run(&mut c)?;
        elements(Ok(c))
    })
}

pub(in crate::replay) fn sparse(jobs: &mut Jobs) {
    for pattern in [EVEN, LONG, SKEWED] {
        for width in [1, 8] {
            sparse_product(jobs, pattern, F32, width);
        }
        for model in [Discrete, Software] {
            for_each_candidate(jobs, &sparse::tuning::SHAPES, model, |jobs| sparse_product(jobs, pattern, F32, 1));
        }
    }
    for (dtype, width) in [(F16, 3), (BF16, 4), (F64, 1)] {
        sparse_product(jobs, SKEWED, dtype, width).on(&[Discrete]);
    }
}

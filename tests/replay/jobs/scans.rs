//! Scans.

use super::*;
use crate::ReductionOp::*;

pub(in crate::replay) fn scans(jobs: &mut Jobs) {
    jobs.rounded("cumsum of float32", 1e-5, |ctx| elements(Data::new(ctx).uniform(F32, &[LEN], 0.0..1.0)?.cumsum(0)))
        .on(&[Discrete, Plain, Software]);
    jobs.exact("exclusive sum of uint32 that wraps, by segments", |ctx| {
        let x = Data::new(ctx).bits(U32, &[LEN])?;
        elements(x.scan(0).restarts(x.less(1 << 20)?).exclusive().keep_type().apply(Sum, 0.0))
    })
    .on(&[Discrete, Plain]);
    jobs.rounded("running deviations", 1e-4, |ctx| {
        elements(Data::new(ctx).uniform(F32, &[301], 0.0..1.0)?.scan(0).apply(Std, 1.0))
    })
    .on(&[Discrete]);
    jobs.exact("sums of rows that share their restarts", |ctx| {
        let x = Data::new(ctx).bits(I32, &[5, 1001])?;
        elements(x.scan(1).restarts(x.slice(crate::s![..1, ..])?.less(-2_140_000_000)?).keep_type().apply(Sum, 0.0))
    })
    .on(&[Discrete]);
    // Rows that share a tile and that cross tiles; columns in quads, and too few for that.
    for (shape, axis) in [([1401, 3], 1), ([3, 2051], 1), ([70, 36], 0), ([1301, 3], 0)] {
        jobs.exact(format!("cumsum of int16 {shape:?} along {axis}"), move |ctx| {
            elements(Data::new(ctx).bits(I16, &shape)?.cumsum(axis))
        })
        .on(&[Discrete]);
    }
    jobs.exact("both extremes of columns in pieces, with nodata and segments", |ctx| {
        let x = Data::new(ctx).bits(U8, &[2001, 21])?;
        elements(x.scan(0).nodata(255).restarts(x.equal(7)?).apply(MinMax, 0.0)?.filled(0))
    })
    .on(&[Plain]);
    jobs.exact("argmax of float64, whose states need a smaller tile", |ctx| {
        elements(Data::new(ctx).bits(F64, &[2, 1201])?.scan(1).skip_nan().apply(ArgMax, 0.0))
    })
    .on(&[Plain]);
}

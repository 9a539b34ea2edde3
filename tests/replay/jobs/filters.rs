//! Filters.

use super::*;
use crate::ReductionOp::*;
use crate::{Edge, Focal, Neighbourhood};

pub(in crate::replay) fn filters(jobs: &mut Jobs) {
    jobs.exact("correlation of several tiles, with a sink", |ctx| {
        let mut data = Data::new(ctx);
        let (x, kernel) = (data.small(F32, &[2, 61, 70])?, data.small(F32, &[3, 4])?);
        elements(x.correlate(kernel).edge(Edge::Mirror).map(|sums| Ok(sums - &x)))
    })
    .on(&[Discrete, Plain]);
    jobs.exact("sums of a box of bytes, in blocks", |ctx| {
        elements(Data::new(ctx).bits(U8, &[45, 83])?.focal(Sum, [41, 50]).constant(7).to_array())
    })
    .on(&[Discrete]);
    jobs.exact("maxima of int64, in parts", |ctx| {
        elements(Data::new(ctx).bits(I64, &[30, 5])?.focal(Max, [140, 1]).edge(Edge::Wrap).to_array())
    })
    .on(&[Plain]);
    jobs.rounded("deviations in a footprint, with nodata", 1e-4, |ctx| {
        let cross = Neighbourhood::footprint([3, 3], &[false, true, false, true, true, true, false, true, false])?;
        elements(Data::new(ctx).small(F32, &[21, 35])?.with_nodata(2)?.focal(Std, cross).map(|std| std.filled(0)))
    })
    .on(&[Discrete]);
    for dtype in [I16, F64] {
        jobs.exact(format!("medians of {dtype} with nodata"), move |ctx| {
            let x = Data::new(ctx).small(dtype, &[9, 23])?.with_nodata(2)?;
            elements(x.focal(Focal::Median, 3).skip_outside().map(|medians| medians.filled(0)))
        })
        .on(&[Discrete]);
    }
    jobs.exact("majorities", |ctx| {
        elements(Data::new(ctx).small(U8, &[9, 23])?.focal(Focal::Majority, [3, 11]).to_array())
    })
    .on(&[Plain]);
}

//! Resizing and sampling.

use super::*;
use crate::Edge;
use crate::Resampling::*;

pub(in crate::replay) fn resampling(jobs: &mut Jobs) {
    jobs.rounded("a resize of uint8", 1e-4, |ctx| {
        elements(Data::new(ctx).small(U8, &[2, 23, 31])?.resize([37, 13], Lanczos).to_array())
    });
    jobs.rounded("a resize of rows beyond a binding", 1e-5, |ctx| {
        elements(Data::new(ctx).uniform(F32, &[2, 9001], 0.0..1.0)?.resize([1, 9001], Average).to_array())
    })
    .on(&[Plain]);
    jobs.rounded("a resize of float64", 1e-12, |ctx| {
        elements(Data::new(ctx).uniform(F64, &[9, 11], 0.0..1.0)?.resize([5, 17], Cubic).to_array())
    })
    .on(&[Discrete]);

    let cases: [(_, _, &[usize], _, &[Model]); 5] = [
        (Lanczos, F32, &[2, 9, 11], Edge::Mirror, &[Discrete]),
        (Cubic, F64, &[9, 11], Edge::Constant, &[Discrete]),
        (Bilinear, F32, &[131, 153], Edge::Wrap, &[Plain, Software]),
        (Sum, F32, &[9, 11], Edge::Clamp, &[Discrete]),
        (Nearest, U8, &[9, 11], Edge::Reflect, &[Discrete, Plain]),
    ];
    for (method, dtype, shape, edge, models) in cases {
        jobs.rounded(format!("{method} samples of {dtype}"), 1e-4, move |ctx| {
            let mut data = Data::new(ctx);
            let x = data.small(dtype, shape)?.with_nodata(if method == Bilinear { 2 } else { 0 })?;
            let (rows, columns) = (data.uniform(F64, &[1101], -5.0..140.0)?, data.uniform(F32, &[1101], -5.0..15.0)?);
            elements(x.sample(rows, columns, method).edge(edge).to_array()?.filled(0))
        })
        .on(models);
    }
}

//! Reductions of whole arrays and along axes, and what is built on them.

use super::*;
use crate::ReductionOp;
use crate::kernels::reduce;

fn float_sum(jobs: &mut Jobs) -> &mut Job {
    jobs.rounded("sum of float32", 1e-5, |ctx| single(Data::new(ctx).uniform(F32, &[LEN], 0.0..1.0)?.sum()))
}

pub(in crate::replay) fn whole(jobs: &mut Jobs) {
    float_sum(jobs).on(&[Discrete, Integrated, Plain, Software]);
    for_each_candidate(jobs, &reduce::tuning::FLAT, Discrete, float_sum);
    for (dtype, models) in [(F32, &[Discrete, Plain][..]), (F64, &[Discrete])] {
        jobs.rounded(format!("sum of {dtype}, left on the device"), 1e-5, move |ctx| {
            elements(Data::new(ctx).uniform(dtype, &[LEN], 0.0..1.0)?.sum().to_array())
        })
        .on(models);
        jobs.rounded(format!("product of {dtype}"), 1e-4, move |ctx| {
            single(Data::new(ctx).uniform(dtype, &[4999], 0.99..1.01)?.product())
        });
    }
    for dtype in [U8, I32, I64] {
        jobs.exact(format!("sum of {dtype}"), move |ctx| {
            single(Data::new(ctx).uniform(dtype, &[LEN], -1e9..1e9)?.sum())
        });
    }
    jobs.exact("sum and product of integers, left on the device", |ctx| {
        let odd = Data::new(ctx).bits(I32, &[4999])? | 1;
        Ok([elements(odd.sum().to_array())?, elements(odd.product().to_array())?].concat())
    });
    jobs.rounded("product left on the device", 1e-4, |ctx| {
        elements(Data::new(ctx).uniform(F32, &[4999], 0.99..1.01)?.product().to_array())
    });
    for dtype in [I16, F32, F64] {
        jobs.exact(format!("extremes of {dtype}"), move |ctx| {
            let x = Data::new(ctx).bits(dtype, &[LEN])?;
            Ok([elements(x.min().skip_nan().to_array())?, single(x.argmax().skip_nan())?].concat())
        });
    }
    jobs.exact("sum of float64 without them", |ctx| elements(Data::new(ctx).small(F64, &[4999])?.sum().to_array()))
        .on(&[Plain]);
    jobs.rounded("norm of order 3", 1e-5, |ctx| {
        Ok(vec![Data::new(ctx).uniform(F32, &[999], -1.0..1.0)?.norm(3.0).wait()?.into()])
    })
    .on(&[Discrete]);
    jobs.exact("both extremes, with nodata", |ctx| {
        let x = Data::new(ctx).bits(U8, &[301, 7])?.with_nodata(255)?;
        Ok([elements(x.min_max().to_array()?.filled(0))?, elements(x.min_max_axis(0)?.filled(0))?].concat())
    })
    .on(&[Discrete]);
    jobs.exact("indices by segments", |ctx| {
        let segments = crate::Segments::from_runs([vec![(0..LEN, 1.0)], vec![(9..77, 1.0), (LEN - 3..LEN, 2.0)]])?;
        elements(Data::new(ctx).bits(I16, &[LEN])?.by_segments(&segments).argmin())
    })
    .on(&[Discrete, Plain]);
    jobs.rounded("norms by segments", 1e-4, |ctx| {
        let segments = crate::Segments::from_offsets(&[0, 9, 301])?;
        elements(Data::new(ctx).uniform(F32, &[301], -1.0..1.0)?.by_segments(&segments).apply(ReductionOp::Norm, 3.0))
    })
    .on(&[Plain]);
    jobs.exact("sum of a strided view", |ctx| {
        single(Data::new(ctx).bits(U16, &[131, 77])?.slice(crate::s![1..;3, 2..])?.sum())
    });
}

pub(in crate::replay) fn axes(jobs: &mut Jobs) {
    // Rows folded in one tile and in several, columns too many to fold, and rows too short to.
    for (shape, axis) in [([9, 1201], 1), ([6001, 3], 0), ([21, 1100], 0), ([1301, 3], 1)] {
        jobs.rounded(format!("sums of {shape:?} along {axis}"), 1e-5, move |ctx| {
            elements(Data::new(ctx).uniform(F32, &shape, 0.0..1.0)?.sum_axis(axis))
        });
    }
    use ReductionOp::*;
    jobs.exact("product of odd int64", |ctx| {
        elements((Data::new(ctx).bits(I64, &[301, 7])? | 1).along([0]).apply(Product, 0.0))
    })
    .on(&[Discrete]);
    jobs.exact("any of rare values", |ctx| {
        elements(Data::new(ctx).bits(U8, &[201, 21])?.equal(7)?.along([0]).apply(Any, 0.0))
    })
    .on(&[Discrete]);
    for (operation, dtype) in [(Sum, I32), (Max, F32), (ArgMin, F64), (ArgMax, I8)] {
        jobs.exact(format!("{operation} of {dtype}"), move |ctx| {
            elements(Data::new(ctx).bits(dtype, &[301, 7])?.along([0]).skip_nan().apply(operation, 0.0))
        })
        .on(&[Discrete]);
    }
    for (operation, parameter, dtype) in
        [(Product, 0.0, F32), (Mean, 0.0, F16), (Std, 1.0, F32), (Std, 0.0, F64), (Norm, 2.0, F32), (Norm, 3.0, F32)]
    {
        jobs.rounded(format!("{operation} of {dtype}"), if dtype == F16 { 1e-3 } else { 1e-5 }, move |ctx| {
            elements(Data::new(ctx).uniform(dtype, &[301, 7], 0.9..1.1)?.along([0]).apply(operation, parameter))
        })
        .on(&[Discrete]);
    }
}

pub(in crate::replay) fn vectors(jobs: &mut Jobs) {
    jobs.rounded("dot", 1e-5, |ctx| {
        let mut data = Data::new(ctx);
        single(data.uniform(F32, &[LEN], 0.0..1.0)?.dot(data.uniform(F32, &[LEN], 0.0..1.0)?))
    });
    for (dtype, scale) in [(F32, 1.0), (F32, 1e30), (F64, 1e200)] {
        jobs.rounded(format!("nrm2 of {dtype} near {scale:e}"), 1e-5, move |ctx| {
            elements(Data::new(ctx).uniform(dtype, &[4999], -scale..scale)?.nrm2().to_array())
        })
        .on(&[Discrete]);
    }
    jobs.exact("axpy with a negative increment", |ctx| {
        let mut data = Data::new(ctx);
        let (x, mut y) = (data.small(F32, &[4999])?, data.small(F32, &[4999])?);
        ctx.axpy(2.0, &x, y.view_mut().vector(4999, 0, -1)?)?;
        elements(Ok(y))
    });
}

pub(in crate::replay) fn normalize(jobs: &mut Jobs) {
    // Rows that share a tile, that fill one, that are too short to fold, and that need an earlier pass.
    for shape in [[37, 77], [3, 2051], [1301, 3], [1, 300_007]] {
        jobs.rounded(format!("layer_norm of {shape:?}"), 1e-4, move |ctx| {
            let mut data = Data::new(ctx);
            let (weight, bias) = (data.small(F32, &shape[1..])?, data.small(F32, &shape[1..])?);
            elements(data.uniform(F32, &shape, -1.0..1.0)?.layer_norm().weight(weight).bias(bias).run())
        })
        .on(&[Discrete]);
    }
    // Rows and columns that a tile takes whole, and both when they need an earlier pass.
    for (shape, axis) in
        [([37, 77], 1), ([1301, 3], 1), ([21, 300], 0), ([301, 3], 0), ([1, 300_007], 1), ([2103, 132], 0)]
    {
        jobs.rounded(format!("softmax of {shape:?} along {axis}"), 1e-4, move |ctx| {
            elements(Ok(Data::new(ctx).uniform(F32, &shape, -3.0..3.0)?.softmax(axis)? * shape[axis as usize] as f32))
        })
        .on(&[Discrete]);
    }
    for (dtype, tolerance) in [(F16, 2e-3), (F64, 1e-12)] {
        jobs.rounded(format!("masked softmax of {dtype}"), tolerance, move |ctx| {
            let scores = Data::new(ctx).uniform(dtype, &[37, 76], -3.0..3.0)?;
            elements(scores.with_nodata_range(0, 1)?.softmax(-1)?.filled(0))
        })
        .on(&[Discrete]);
    }
    jobs.rounded("l2_normalize", 1e-5, |ctx| {
        elements(Data::new(ctx).uniform(F32, &[37, 77], -1.0..1.0)?.l2_normalize().run())
    })
    .on(&[Discrete]);
    jobs.rounded("rms_norm of float16", 2e-3, |ctx| {
        elements(Data::new(ctx).uniform(F16, &[37, 77], -1.0..1.0)?.rms_norm().run())
    });
}

//! Gathers, scatters, sorts and order statistics.

use super::*;
use crate::{Bins, DynArray, QuantileMethod, Result, SearchSide};

fn all(arrays: impl IntoIterator<Item = Result<DynArray>>) -> Figures {
    Ok(arrays.into_iter().map(elements).collect::<Result<Vec<_>>>()?.concat())
}

pub(in crate::replay) fn indexing(jobs: &mut Jobs) {
    for (dtype, index, model) in [(U8, I16, Discrete), (F64, I64, Software), (F32, U32, Plain)] {
        jobs.exact(format!("take and put of {dtype} by {index}"), move |ctx| {
            let mut data = Data::new(ctx);
            let (mut x, indices) = (data.bits(dtype, &[LEN / 3, 3])?, data.uniform(index, &[301], -6000.0..6000.0)?);
            let taken = x.take(&indices, 0)?.copy();
            x.put(&indices, data.bits(dtype, &[301, 3])?, 0)?;
            all([taken, Ok(x)])
        })
        .on(&[model]);
    }
    jobs.exact("an index out of range", |ctx| {
        let taken = ctx.array(&[1, 2, 3])?.take(ctx.array(&[0, 3, 3, -1, 3])?, 0).and_then(|it| it.to_vec().wait());
        Ok(vec![(taken == Err(crate::array::outside_axis(3, 3))).into()])
    })
    .on(&[Discrete]);
    // Dispatches that are replayed hand on no faults, so this gathers them on one buffer.
    jobs.exact("more faults than are kept apart", |ctx| {
        let Ok(gpu) = ctx.gpu() else { return Ok(vec![true.into()]) };
        let out = gpu.zeroed(16)?;
        for number in 0..9 {
            let raise = |record: &_| gpu.write(record, 0, bytemuck::cast_slice(&[u32::from(number == 4), number]));
            gpu.checking(&out, |record| crate::Error::Shape(record[1].to_string()), &raise)?;
        }
        gpu.clear(&out)?;
        Ok(vec![(gpu.read::<u32>(&out, 1).wait() == Err(crate::Error::Shape("4".into()))).into()])
    })
    .on(&[Discrete]);
    jobs.exact("compaction and sums at indices", |ctx| {
        let x = Data::new(ctx).uniform(I32, &[1501], 0.0..40.0)?;
        let sums = ctx.zeros::<i32>([40])?.into_dyn().scatter_add(&x, &x, 0);
        all([x.filter(x.greater(30)?).wait(), sums])
    })
    .on(&[Discrete]);
}

pub(in crate::replay) fn sorting(jobs: &mut Jobs) {
    let cases: [(_, [usize; 2], &[Model]); 6] = [
        (F16, [1, 4301], &[Discrete, Software]),
        (U8, [2, 2301], &[Discrete, Software]),
        (F64, [1, 4101], &[Discrete]),
        (I8, [1, LEN], &[Plain]),
        (F32, [9, 37], &[Discrete, Software]),
        (I64, [2, 151], &[Discrete]),
    ];
    for (dtype, shape, models) in cases {
        jobs.exact(format!("argsort of {shape:?} of {dtype}"), move |ctx| {
            elements(Data::new(ctx).bits(dtype, &shape)?.argsort_descending(1).map(Into::into))
        })
        .on(models);
    }
    jobs.exact("sort", |ctx| elements(Data::new(ctx).bits(I8, &[4301])?.sort(0))).on(&[Discrete, Software]);
    for (dtype, model) in [(F32, Plain), (I64, Discrete)] {
        jobs.exact(format!("search among {dtype}"), move |ctx| {
            let sorted = ctx.range_dyn(dtype, -9000, 9000, 1)?;
            elements(
                sorted
                    .searchsorted(Data::new(ctx).uniform(dtype, &[301], -1e4..1e4)?, SearchSide::Right)
                    .map(Into::into),
            )
        })
        .on(&[model]);
    }
}

pub(in crate::replay) fn distributions(jobs: &mut Jobs) {
    jobs.exact("quantiles along an axis", |ctx| {
        let along = Data::new(ctx).uniform(F32, &[9, 21], -5.0..5.0)?.along([0]);
        all([along.quantiles_by(&[0.3, 0.95], QuantileMethod::Hazen), along.median()])
    })
    .on(&[Discrete]);
    jobs.exact("weighted segments", |ctx| {
        let mut data = Data::new(ctx);
        let segments = crate::Segments::from_runs([vec![(0..9, 0.3), (20..31, 1e-7)], vec![(5..17, 2.0)]])?;
        let along = data.small(I16, &[31])?.by_segments(&segments).weighted(data.uniform(F64, &[31], 0.0..9.0)?);
        all([along.median(), along.histogram(Bins::integers(1, 3)).map(|found| found.0)])
    })
    .on(&[Discrete]);
}

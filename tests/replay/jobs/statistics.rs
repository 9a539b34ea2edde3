//! The exact statistics.

use rand::Rng;

use super::*;
use crate::kernels::reduce;
use crate::{Bins, DType, DynArray, QuantileMethod, QuantileSearch, Result, Scalar, Segments};

/// Random bits reach the rare ways of the accumulator, and ordinary values its usual one.
fn samples(ctx: &Context, dtype: DType, len: usize) -> Result<[DynArray; 2]> {
    let mut data = Data::new(ctx);
    Ok([data.bits(dtype, &[len / 8])?, data.uniform(dtype, &[len], -100.0..100.0)?])
}

fn summaries(jobs: &mut Jobs, dtype: DType) -> &mut Job {
    jobs.exact(format!("stats of {dtype}"), move |ctx| {
        let mut figures = Vec::new();
        for x in samples(ctx, dtype, LEN)? {
            let all = x.stats().nodata(7).wait()?;
            figures.extend([all.count(), all.nodata_count(), all.nan_count()].map(Scalar::from));
            figures.extend([all.min(), all.max()].into_iter().flatten());
            figures.extend([Some(all.sum()), all.mean(), all.std(0)].into_iter().flatten().map(Scalar::from));
        }
        Ok(figures)
    })
}

pub(in crate::replay) fn stats(jobs: &mut Jobs) {
    summaries(jobs, F32);
    for dtype in [U8, I16, I32, U64, F16, F64] {
        summaries(jobs, dtype).on(&[Discrete]);
    }
    for_each_candidate(jobs, &reduce::tuning::EXACT, Discrete, |jobs| summaries(jobs, U16));
    for dtype in [F32, F64] {
        jobs.exact(format!("exact sum and dot of {dtype}"), move |ctx| {
            let [any, plain] = samples(ctx, dtype, LEN)?;
            Ok([single(any.sum().skip_nan().exact())?, single(plain.dot(&plain.flip(0)?).exact())?].concat())
        })
        .on(&[Discrete]);
    }
    for (dtype, result, model) in [(F32, F32, Plain), (F64, F64, Discrete), (I64, F16, Software)] {
        jobs.exact(format!("stats of {dtype} as an array"), move |ctx| {
            elements(Data::new(ctx).bits(dtype, &[2501])?.stats().to_array_as(result, 1))
        })
        .on(&[model]);
    }
}

pub(in crate::replay) fn segmented(jobs: &mut Jobs) {
    jobs.exact("stats of segments as an array", |ctx| {
        let segments = Segments::from_offsets(&[0, 9001, 9001, 9004])?;
        elements(Data::new(ctx).bits(I64, &[9004])?.by_segments(&segments).stats().to_array_as(F64, 0))
    })
    .on(&[Discrete]);
    jobs.exact("deviations under weights of all sizes", |ctx| {
        let segments = Segments::from_runs([vec![(0..9, 1e-320), (5..77, 0.3), (70..99, 1e308)], vec![(5..7, 1.5)]])?;
        elements(Data::new(ctx).bits(F64, &[99])?.by_segments(&segments).skip_nan().std(1))
    })
    .on(&[Plain]);
    // Weights that are far apart make a piece of each run, and so two levels of them.
    jobs.exact("maxima of many pieces", |ctx| {
        let runs = (0..70).map(|at| (at..at + 1, if at % 2 == 0 { 1e-99 } else { 1e99 }));
        let segments = Segments::from_runs([vec![(0..3, 1.0)], runs.collect()])?;
        elements(Data::new(ctx).bits(I16, &[70])?.by_segments(&segments).max())
    })
    .on(&[Discrete]);
    for (dtype, models) in
        [(F32, &[Discrete, Plain, Software][..]), (U8, &[Discrete]), (I64, &[Discrete]), (F64, &[Discrete])]
    {
        jobs.exact(format!("weighted segments of {dtype}"), move |ctx| {
            let mut figures = Vec::new();
            for x in samples(ctx, dtype, LEN)? {
                let (len, rng) = (x.len(), &mut Data::new(ctx).rng);
                let scattered = (0..len - 9).step_by(9).map(|at| (at..at + rng.random_range(1..9), rng.random()));
                let segments = Segments::from_runs([vec![(0..len, 1.0)], scattered.collect(), vec![(5..6, 0.25)]])?;
                for all in x.segmented_stats(&segments).nodata(7).wait()? {
                    figures.extend([Some(all.count().into()), all.min(), all.max()].into_iter().flatten());
                    figures.extend(
                        [Some(all.weight()), Some(all.sum()), all.std(0)].into_iter().flatten().map(Scalar::from),
                    );
                }
            }
            Ok(figures)
        })
        .on(models);
    }
}

pub(in crate::replay) fn histogram(jobs: &mut Jobs) {
    let cases: [(_, _, &[Model]); 6] = [
        (F32, Bins::even_in(100, -90.0, 90.0), &[Discrete, Plain, Software]),
        // More than workgroup memory holds.
        (F32, Bins::even_in(9001, -90.0, 90.0), &[Discrete, Software]),
        (F32, Bins::edges([-70.0, -1e-30, 0.0, 0.5, 7.0, 80.0]), &[Discrete]),
        (F64, Bins::even_in(7, -90.0, 90.0), &[Discrete]),
        (U8, Bins::integers(0, 255), &[Discrete]),
        (I64, Bins::even_in(33, -90.0, 90.0), &[Discrete]),
    ];
    for (index, (dtype, bins, models)) in cases.into_iter().enumerate() {
        jobs.exact(format!("histogram {index}, of {dtype}"), move |ctx| {
            let mut figures = Vec::new();
            for x in samples(ctx, dtype, LEN)? {
                figures.extend(
                    x.histogram(bins.clone()).nodata(7).wait()?.counts().iter().map(|&count| Scalar::from(count)),
                );
            }
            Ok(figures)
        })
        .on(models);
    }
    for (dtype, model) in [(F32, Plain), (I64, Discrete), (F64, Software)] {
        jobs.exact(format!("histogram of {dtype} as arrays"), move |ctx| {
            let (counts, edges) = Data::new(ctx).uniform(dtype, &[LEN], -1e3..1e3)?.histogram(67).to_arrays()?;
            Ok([elements(Ok(counts.into()))?, elements(Ok(edges.into()))?].concat())
        })
        .on(&[model]);
    }
    jobs.exact("quantiles in a large table", |ctx| {
        elements(Data::new(ctx).uniform(F64, &[20_001], 1.0..1.1)?.quantiles(&[0.2, 0.7]).to_array())
    })
    .on(&[Software]);
    // The keys that a search collects come in any order, and what it finds among them is the same.
    jobs.exact("streamed quantiles", |ctx| {
        let x = Data::new(ctx).uniform(F32, &[LEN], 0.0..1000.0)?;
        let mut search = QuantileSearch::new(F32, &[0.1, 0.3, 0.5, 0.7, 0.9], QuantileMethod::Linear)?;
        while !search.is_done() {
            let mut stream = ctx.quantile_stream(&search);
            stream.push_array(&x, None).wait()?;
            search.advance(&stream.finish().wait()?)?;
        }
        Ok(search.quantiles()?.into_iter().map(Scalar::from).collect())
    })
    .on(&[Discrete]);
    let models = [(F32, Plain), (I64, Discrete), (F16, Software)];
    for ((dtype, model), len) in models.into_iter().flat_map(|model| [(model, 301), (model, 4099)]) {
        jobs.exact(format!("quantiles of {len} {dtype} as an array"), move |ctx| {
            let x = Data::new(ctx).uniform(dtype, &[len], -1000.0..1000.0)?;
            elements(x.quantiles(&[0.9, 0.0, 0.333]).method(QuantileMethod::Hazen).to_array())
        })
        .on(&[model]);
    }
    for (dtype, count) in [(F32, 1), (F32, 9), (F64, 3), (U16, 3)] {
        jobs.exact(format!("{count} quantiles of {dtype}"), move |ctx| {
            let probabilities: Vec<_> = (1..=count).map(|index| f64::from(index) / f64::from(count + 1)).collect();
            let x = Data::new(ctx).uniform(dtype, &[LEN], 0.0..1000.0)?;
            Ok(x.quantiles(&probabilities).wait()?.into_iter().map(Scalar::from).collect())
        })
        .on(&[Discrete]);
    }
}

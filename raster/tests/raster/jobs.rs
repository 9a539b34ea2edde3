//! Threads, memory, progress and pooling.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use treefold::{Context, CostModel, Device, Scalar, Wait};
use treefold_raster::{Error, Input, Job, Raster, Source, Statistic, StatsOptions, WriteOptions, ZonalOptions, Zones};

use crate::support::tiff::{DEFLATE, Tag, Tiff};
use crate::support::{assert_says, band, cpu_job, jobs, message, random, summaries_on};

fn all_bands(raster: &Raster) -> Source {
    Source::bands(raster, &[]).unwrap()
}

#[test]
fn results_do_not_depend_on_blocks_threads_or_memory() {
    let values: Vec<_> = random::<i32>(1, 900 * 700).iter().map(|&value| value as f32 / 1e3).collect();
    let plain = Tiff::new([1, 900, 700], &values);
    let rasters = [
        Tiff { tile: Some([256, 256]), ..plain.clone() }.open(),
        Tiff { strip_rows: 3, ..plain }.open(),
        band(700, &values),
    ];
    for job in jobs() {
        let whole = job.context().array(&values).unwrap().stats().wait().unwrap();
        for raster in &rasters {
            for job in [job.clone().threads(1), job.clone().threads(5), job.clone().memory(1)] {
                assert_eq!(summaries_on(&job, &all_bands(raster)).unwrap(), std::slice::from_ref(&whole));
            }
        }
    }
}

#[test]
fn hundreds_of_bands_keep_their_order() {
    let values: Vec<u32> = (0..200).flat_map(|band| [band; 128 * 128]).collect();
    for planar in [false, true] {
        let raster = Tiff { planar, tile: Some([128, 128]), ..Tiff::new([200, 128, 128], &values) }.open();
        let means: Vec<_> =
            summaries_on(&cpu_job(), &all_bands(&raster)).unwrap().iter().map(|band| band.mean()).collect();
        assert_eq!(means, (0..200).map(|band| Some(f64::from(band))).collect::<Vec<_>>());
    }
    let chosen = Source::bands(&Tiff::new([3, 1, 1], &[1u8, 2, 3]).open(), &[3, 1, 3]).unwrap();
    let means: Vec<_> = summaries_on(&cpu_job(), &chosen).unwrap().iter().flat_map(|band| band.mean()).collect();
    assert_eq!(means, [3.0, 1.0, 3.0]);
}

#[test]
fn progress_is_reported_on_the_calling_thread() {
    let (reports, caller) = (Arc::new(Mutex::new(Vec::new())), std::thread::current().id());
    let seen = reports.clone();
    let job = cpu_job().on_progress(move |progress| {
        assert_eq!(std::thread::current().id(), caller);
        seen.lock().unwrap().push((progress.done, progress.total));
        ControlFlow::Continue(())
    });
    summaries_on(&job, &all_bands(&band(1000, &vec![1u8; 3_000_000]))).unwrap();
    let reports = reports.lock().unwrap();
    assert!(reports.is_sorted());
    assert_eq!((reports[0], reports[reports.len() - 1]), ((0, 3_000_000), (3_000_000, 3_000_000)));
}

#[test]
fn progress_can_cancel() {
    let job = cpu_job()
        .on_progress(|progress| if progress.done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) });
    assert!(matches!(summaries_on(&job, &all_bands(&band(2, &[1u8, 2]))), Err(Error::Cancelled)));
}

#[test]
fn pooled_files_keep_their_own_nodata_and_may_fail() {
    let damaged = Tiff { compression: DEFLATE, ..Tiff::row(&[7u8; 9]) }.tag(279, Tag::Longs(vec![3])).open();
    let rasters = [band(3, &[1u8, 2, 9]).with_nodata(Scalar::Int(9)), damaged, band(1, &[9u8]), band(1, &[5i16])];
    let (sources, options) = (rasters.each_ref().map(all_bands), StatsOptions::default());
    for job in jobs() {
        let mut failures = Vec::new();
        let pooled = job.pooled_stats(&sources, &options, |error| {
            failures.push(error.to_string());
            Ok(())
        });
        let pooled = pooled.unwrap();
        assert_eq!((pooled[0].summary().count(), pooled[0].summary().mean(), failures.len()), (3, Some(4.0), 2));
        assert_says(&failures[1], &["int16", "uint8"]);
        assert_says(&message(job.pooled_stats(&sources, &options, Err)), &["damaged"]);
    }
}

/// Under `Device::Auto`, with a GPU that is worth any work of more than a few operations for each byte.
fn on_auto() -> Context {
    let mut model = CostModel::default();
    (model.opening, model.compiling, model.round_trip, model.core_throughput) = (0.0, 0.0, 0.0, 1e11);
    Context::new(Device::Auto).cost_model(model).wait().unwrap()
}

fn waves(count: usize) -> Source {
    let text: Vec<_> = (1..=count).map(|wave| format!("sin(a * {wave})")).collect();
    let raster = band(1024, &random::<u8>(5, 1 << 20));
    Source::expression(&[Input::new("a", &raster, 1)], &format!("a + 0 * ({})", text.join(" + ")), None).unwrap()
}

#[test]
fn all_kernels_of_a_job_run_on_one_side() {
    let plain = Source::bands(&band(1024, &random::<u8>(5, 1 << 20)), &[]).unwrap();
    let zones = Zones::from_labels(&band(1024, &vec![1u8; 1 << 20])).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for (source, is_heavy) in [(plain, false), (waves(12), true)] {
        let ctx = on_auto();
        let job = Job::new(&ctx).threads(2);
        job.stats(&source, &StatsOptions::new().percentiles(&[50.0]).histogram(4)).unwrap();
        job.zonal(&source, &zones, &ZonalOptions::new()).unwrap();
        job.write(&source, folder.path().join("out.tif"), &WriteOptions::new().overwrite(true)).unwrap();
        assert_eq!((ctx.counters().cpu_calls == 0, ctx.counters().gpu_calls == 0), (is_heavy, !is_heavy));
    }
}

#[test]
fn a_job_that_loses_its_gpu_starts_again_on_the_cpu() {
    let (source, values) = (waves(12), random::<u8>(5, 1 << 20));
    let zones = Zones::from_labels(&band(1024, &vec![1u8; 1 << 20])).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tif");
    let sum_of = |job: &Job, source: &Source| job.stats(source, &StatsOptions::new()).unwrap()[0].sum();
    type Sum<'a> = &'a dyn Fn(&Job) -> Option<f64>;
    let sums: [Sum; 3] = [
        &|job| sum_of(job, &source),
        &|job| {
            job.zonal(&source, &zones, &ZonalOptions::new().statistics([Statistic::Sum]))
                .unwrap()
                .records()
                .next()?
                .number(Statistic::Sum)
        },
        &|job| {
            job.write(&source, &path, &WriteOptions::new()).unwrap();
            sum_of(&cpu_job(), &all_bands(&Raster::open(&path).unwrap()))
        },
    ];
    for sum in sums {
        let ctx = on_auto();
        // Behind the context's back, so that the job has chosen the GPU when it learns of it.
        ctx.wgpu_device().expect("the tests need an adapter").0.destroy();
        assert_eq!(sum(&Job::new(&ctx).threads(2)), Some(values.iter().copied().map(f64::from).sum()));
        assert!(ctx.counters().gpu_calls > 0 && ctx.counters().cpu_calls > 0);
    }
}

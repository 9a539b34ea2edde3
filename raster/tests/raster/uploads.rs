//! What crosses the bus.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use rand::prelude::*;
use treefold::{Context, Device, Wait};
use treefold_raster::{Error, Input, Job, Raster, Source, Statistic, StatsOptions, ZonalOptions, Zones};

use crate::support::tiff::Tiff;
use crate::support::{band, cpu_job};

const SIDE: usize = 1024;
const BAND_BYTES: u64 = 4 * (SIDE * SIDE) as u64;

fn scene(bands: usize) -> (Raster, Vec<f32>) {
    let mut rng = StdRng::seed_from_u64(1);
    let values: Vec<f32> = (0..bands * SIDE * SIDE).map(|_| rng.random_range(-9.0..9.0)).collect();
    (Tiff { planar: true, tile: Some([256, 256]), ..Tiff::new([bands, SIDE, SIDE], &values) }.open(), values)
}

fn expression(scene: &Raster, text: &str) -> Source {
    Source::expression(&[Input::new("a", scene, 1), Input::new("b", scene, 2)], text, None).unwrap()
}

/// What `work` gives on a GPU that nothing else uses, and the bytes that it has sent there.
fn uploading<T>(context: &Context, work: impl FnOnce(Job) -> T) -> (T, u64) {
    let before = context.counters().bytes_uploaded;
    (work(Job::new(context).threads(2)), context.counters().bytes_uploaded - before)
}

fn own_gpu() -> Context {
    Context::new(Device::Gpu).wait().expect("the tests need an adapter")
}

#[test]
fn stats_upload_each_byte_once_if_it_fits_the_budget() {
    let ((scene, values), gpu) = (scene(2), own_gpu());
    let options = StatsOptions::new().percentiles(&[2.0, 50.0]).histogram(16);
    let mut first = values[..SIDE * SIDE].to_vec();
    first.sort_by(f32::total_cmp);
    let median = f64::from(first[first.len() / 2 - 1]).midpoint(first[first.len() / 2].into());
    // The edges and ranges of the passes are uploaded too.
    let is_about = |bytes: u64, expected: u64| (expected..expected + 4096).contains(&bytes);

    for source in [Source::bands(&scene, &[]).unwrap(), expression(&scene, "a + 0 * b")] {
        let (found, bytes) = uploading(&gpu, |job| job.stats(&source, &options).unwrap());
        assert!(is_about(bytes, 2 * BAND_BYTES), "{bytes}");
        assert_eq!(found[0].percentiles().unwrap()[1], median);
        assert_eq!(found, cpu_job().stats(&source, &options).unwrap());

        let (again, bytes) = uploading(&gpu, |job| job.memory(6 << 20).stats(&source, &options).unwrap());
        assert!(is_about(bytes, 4 * BAND_BYTES), "two passes sent {bytes}");
        assert_eq!(again, found);
    }
}

/// The pixels done at each report of the second pass, which is cancelled at its report number `last`.
fn second_pass(job: Job, source: &Source, last: usize) -> (Result<(), Error>, Vec<u64>) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let second =
        |all: &[u64]| all.windows(2).position(|pair| pair[1] < pair[0]).map_or(vec![], |at| all[at + 1..].to_vec());
    let all = heard.clone();
    let job = job.on_progress(move |progress| {
        let mut all = all.lock().unwrap();
        all.push(progress.done);
        if second(&all).len() == last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let outcome = job.stats(source, &StatsOptions::new().histogram(16)).map(drop);
    (outcome, second(&heard.lock().unwrap()))
}

#[test]
fn a_pass_over_kept_windows_shows_progress_and_can_be_cancelled() {
    let (source, job) = (Source::bands(&scene(2).0, &[]).unwrap(), Job::new(&own_gpu()).threads(2));
    let (outcome, done) = second_pass(job.clone(), &source, usize::MAX);
    outcome.unwrap();
    assert!(done.len() > 2 && done.is_sorted(), "{done:?}");
    assert_eq!((done[0], done[done.len() - 1]), (0, (SIDE * SIDE) as u64));
    let (outcome, done) = second_pass(job, &source, 2);
    assert!(matches!(outcome, Err(Error::Cancelled)) && done.len() == 2, "{outcome:?} {done:?}");
}

#[test]
fn kept_windows_leave_less_memory_for_reading() {
    let (side, job) = (2 * SIDE, Job::new(&own_gpu()).threads(1));
    let source = Source::bands(&band(side, &vec![1f32; side * side]), &[]).unwrap();
    // The kept windows take half of it, with their masks.
    let budget = 10 * side * side;
    let window = |budget| second_pass(job.clone().memory(budget), &source, 2).1[1];
    assert!(window(budget) < window(2 * budget), "{}", window(budget));
}

#[test]
fn zonal_uploads_each_byte_once_for_an_expression_with_a_median() {
    let ((scene, _), gpu) = (scene(2), own_gpu());
    let triangles = r#"[{"type": "Polygon", "coordinates": [[[0, 0], [1024, 0], [0, 1024], [0, 0]]]},
        {"type": "Polygon", "coordinates": [[[1024, 1024], [1024, 0], [0, 1024], [1024, 1024]]]}]"#;
    let halves: Vec<u8> = (0..SIDE * SIDE).map(|at| u8::from(at % SIDE < 400)).collect();
    let options = ZonalOptions::new().statistics([Statistic::Mean, Statistic::Median]);
    for zones in [Zones::from_geojson(triangles).unwrap(), Zones::from_labels(&band(SIDE, &halves)).unwrap()] {
        let figures = |job: Job, source: &Source| -> Vec<_> {
            let report = job.zonal(source, &zones, &options).unwrap();
            report.records().flat_map(|record| record.values()).map(|(_, value)| value.clone()).collect()
        };
        let [one, two] = ["a * a - a", "(a - b) * (a + b)"].map(|text| {
            let source = expression(&scene, text);
            let (found, bytes) = uploading(&gpu, |job| figures(job, &source));
            assert_eq!(found.len(), 4);
            bytes
        });
        // The rest are the runs of the zones, which are the same for any expression and any number of bands.
        let runs = one - BAND_BYTES;
        assert!(runs < BAND_BYTES / 4, "{runs}");
        assert_eq!(two, 2 * BAND_BYTES + runs);
        let bands = Source::bands(&scene, &[]).unwrap();
        assert_eq!(uploading(&gpu, |job| figures(job, &bands)), (figures(cpu_job(), &bands), 2 * BAND_BYTES + runs));
    }
}

//! Percentiles and histograms.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use bytemuck::Pod;
use treefold::{Element, Scalar};
use treefold_raster::{Input, Source, StatsOptions};

use crate::support::tiff::Tiff;
use crate::support::{assert_says, band, cpu_job, jobs, message, random};

const PERCENTS: [f64; 5] = [0.0, 2.0, 50.0, 99.9, 100.0];

fn percentile(sorted: &[f64], percent: f64) -> f64 {
    let rank = percent / 100.0 * (sorted.len() - 1) as f64;
    let (low, high) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    low + (high - low) * rank.fract()
}

/// Two files of many windows, each with a nodata value of its own, pooled.
fn check_pooled<T: Element + Pod + Into<f64> + Into<Scalar>>(values: &[T]) {
    let (mut sources, mut sorted) = (Vec::new(), Vec::new());
    for part in values.chunks(600 * 500) {
        let raster = Tiff { tile: Some([512, 256]), ..Tiff::new([1, 500, 600], part) }.open();
        sources.push(Source::bands(&raster.with_nodata(Into::<Scalar>::into(part[0])), &[]).unwrap());
        sorted.extend(
            part.iter().map(|&value| Into::<f64>::into(value)).filter(|&value| value != Into::<f64>::into(part[0])),
        );
    }
    sorted.sort_by(f64::total_cmp);
    for job in jobs() {
        let options = StatsOptions::default().percentiles(&PERCENTS).histogram(4);
        let result = job.pooled_stats(&sources, &options, Err).unwrap().remove(0);
        for (percent, got) in PERCENTS.into_iter().zip(result.percentiles().unwrap()) {
            let want = percentile(&sorted, percent);
            assert!((got - want).abs() <= 1e-12 * want.abs(), "{percent}% of {}: {got}, expected {want}", T::DTYPE);
        }
        let (edges, counts) = result.histogram().map(|histogram| (histogram.edges(), histogram.counts())).unwrap();
        assert_eq!([edges[0], edges[4]], [sorted[0], sorted[sorted.len() - 1]]);
        let below =
            |bin: usize| if bin == 4 { sorted.len() } else { sorted.partition_point(|&value| value < edges[bin]) };
        assert_eq!(counts, (0..4).map(|bin| (below(bin + 1) - below(bin)) as u64).collect::<Vec<_>>());
    }
}

#[test]
fn percentiles_and_histograms_match_sorting() {
    let values = random::<i16>(1, 2 * 600 * 500);
    check_pooled(&values);
    check_pooled(&values.iter().map(|&value| f32::from(value) / 7.0).collect::<Vec<_>>());
    check_pooled(&random::<i32>(2, values.len()).iter().map(|&value| f64::from(value) / 7.0).collect::<Vec<_>>());
}

#[test]
fn of_an_expression_and_within_a_range() {
    let inputs = [Input::new("a", &band(6, &[0u8, 2, 4, 6, 8, 200]), 1)];
    let source = Source::expression(&inputs, "a / 2", Some("a < 100")).unwrap();
    for job in jobs() {
        let options = StatsOptions::default().percentiles(&[62.5]).histogram(2).range(1.0, 3.0);
        let result = job.stats(&source, &options).unwrap().remove(0);
        assert_eq!((result.summary().count(), result.percentiles()), (5, Some(&[2.5][..])));
        assert_eq!(result.histogram().unwrap().counts(), [1, 2]);
    }
}

#[test]
fn bands_that_are_empty_or_read_in_batches() {
    let raster = Tiff::new([3, 1, 2], &[1.0f32, 3.0, f32::NAN, f32::NAN, 5.0, 5.0]).open();
    let options = StatsOptions::default().percentiles(&[50.0]).histogram(1);
    let results = cpu_job().memory(1).stats(&Source::bands(&raster, &[]).unwrap(), &options).unwrap();
    let figures: Vec<_> =
        results.iter().map(|band| (band.percentiles(), band.histogram().map(|bins| bins.counts()[0]))).collect();
    assert_eq!(figures, [(Some(&[2.0][..]), Some(2)), (None, None), (Some(&[5.0][..]), Some(2))]);
}

#[test]
fn what_cannot_be_asked() {
    let source = Source::bands(&band(2, &[1.0f32, f32::INFINITY]), &[]).unwrap();
    let refusal = |options: StatsOptions| message(cpu_job().stats(&source, &options));
    assert_says(&refusal(StatsOptions::default().percentiles(&[101.0])), &["0 to 100"]);
    assert_says(&refusal(StatsOptions::default().histogram(4)), &["band: ", "finite range"]);
    assert_says(&refusal(StatsOptions::default().histogram(0).range(0.0, 1.0)), &["bins"]);
}

#[test]
fn floats_take_one_pass_where_memory_allows() {
    let values: Vec<_> = random::<i16>(3, 900 * 900).iter().map(|&value| f32::from(value) / 7.0).collect();
    let source = Source::bands(&band(900, &values), &[]).unwrap();
    let run = |memory| {
        let passes = Arc::new(AtomicUsize::new(0));
        let (counter, was_done) = (passes.clone(), AtomicBool::new(false));
        let job = cpu_job().threads(3).memory(memory).on_progress(move |progress| {
            let is_done = progress.done == progress.total;
            let ends_a_pass = !was_done.swap(is_done, Relaxed) && is_done;
            counter.fetch_add(ends_a_pass.into(), Relaxed);
            ControlFlow::Continue(())
        });
        (job.stats(&source, &StatsOptions::new().percentiles(&PERCENTS)).unwrap(), passes.load(Relaxed))
    };
    let [(roomy, one), (tight, two)] = [512 << 20, 8 << 20].map(run);
    assert_eq!((roomy, one, two), (tight, 1, 2));
}

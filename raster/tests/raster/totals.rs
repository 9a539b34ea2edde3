//! Counts and sums stay in the pixels of the values, whatever grids the other rasters are on.

use rand::prelude::*;
use serde_json::json;
use treefold::{Element, Scalar};
use treefold_raster::Statistic::*;
use treefold_raster::{
    Input, Job, PixelRule, Raster, Resampling, Source, Statistic, Statistics, StatsOptions, Transform, WriteOptions,
    ZonalOptions, Zones,
};

use crate::support::tiff::Tiff;
use crate::support::{assert_says, band, cpu_job, jobs, message, random, samples};

/// Square pixels of `size`, from (0, 0) to the right and down.
fn sized(raster: Raster, size: usize) -> Raster {
    raster.with_transform(Transform::from_gdal([0.0, size as f64, 0.0, 0.0, 0.0, -(size as f64)]))
}

fn tiled<T: Element + bytemuck::Pod>(width: usize, values: &[T], tile: usize) -> Raster {
    Tiff { tile: Some([tile, tile]), ..Tiff::new([1, values.len() / width, width], values) }.open()
}

fn bands(raster: &Raster) -> Source {
    Source::bands(raster, &[]).unwrap()
}

fn of_two(p: &Raster, d: &Raster, expression: &str, condition: Option<&str>) -> Source {
    Source::expression(&[Input::new("p", p, 1), Input::new("d", d, 1)], expression, condition).unwrap()
}

/// The GPU, the CPU, and the CPU on one thread in little memory.
fn all_jobs() -> [Job; 3] {
    let [gpu, cpu] = jobs();
    [gpu, cpu.clone(), cpu.threads(1).memory(1 << 20)]
}

fn stats(source: &Source, options: &StatsOptions) -> Statistics {
    let [first, rest @ ..] = all_jobs().map(|job| job.stats(source, options).unwrap().remove(0));
    assert!(rest.iter().all(|other| *other == first));
    first
}

/// For each zone, its statistics.
fn zonal(source: &Source, zones: &Zones, options: &ZonalOptions) -> Vec<Vec<Option<f64>>> {
    let [first, rest @ ..] = all_jobs().map(|job| {
        let report = job.zonal(source, zones, options).unwrap();
        let rows = report.records().map(|record| options.chosen().iter().map(|&it| record.number(it)).collect());
        rows.collect::<Vec<Vec<_>>>()
    });
    assert!(rest.iter().all(|other| *other == first));
    first
}

fn of(statistics: &[Statistic]) -> ZonalOptions {
    ZonalOptions::new().statistics(statistics.to_vec())
}

fn polygon(ring: &[[f64; 2]]) -> Zones {
    Zones::from_geojson(&json!({"type": "Polygon", "coordinates": [ring]}).to_string()).unwrap()
}

fn reals(seed: u64, len: usize) -> Vec<f64> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..len).map(|_| rng.random_range(-1.0f64..2.0).powi(9)).collect()
}

/// Each pixel of a grid that is `width` across, as `factor` by `factor` pixels.
fn enlarged<T: Copy>(values: &[T], width: usize, factor: usize) -> Vec<T> {
    let fine = width * factor;
    (0..values.len() * factor * factor).map(|at| values[at / fine / factor * width + at % fine / factor]).collect()
}

#[test]
fn a_finer_condition_that_keeps_whole_pixels_changes_no_bit() {
    let options = StatsOptions::new().histogram(7);
    let figures = |it: Statistics| {
        let counts = [it.count(), it.nodata_count(), it.nan_count()];
        (counts, [it.sum(), it.mean(), it.std(0), it.std(1)], it.histogram_counts())
    };
    for (seed, factor) in [(1, 2), (2, 3), (3, 6), (4, 3), (5, 7)] {
        let (mut values, kept) = (reals(seed, 23 * 19), random::<u8>(seed, 23 * 19));
        values[5..15].fill(f64::NAN);
        let p = sized(band(23, &values), factor);
        let on = |d: Raster| figures(stats(&of_two(&p, &d, "p", Some("d > 70")), &options));
        assert_eq!(
            on(sized(tiled(23 * factor, &enlarged(&kept, 23, factor), 16), 1)),
            on(sized(band(23, &kept), factor))
        );
    }
}

#[test]
fn a_finer_condition_gives_each_pixel_a_share_and_none_to_what_overhangs_it() {
    for (factor, [width, height]) in [(2, [40, 36]), (3, [50, 33]), (6, [67, 61usize])] {
        let [columns, rows] = [width, height].map(|len| len.div_ceil(factor));
        let (values, kept) = (random::<i16>(1, columns * rows), random::<u8>(2, width * height));
        let (p, d) = (sized(band(columns, &values), factor), sized(tiled(width, &kept, 16), 1));
        let parts = (0..kept.len()).filter(|&at| kept[at] < 99);
        let parts: Vec<i64> =
            parts.map(|at| values[at / width / factor * columns + at % width / factor].into()).collect();
        let (share, count, sum) = ((factor * factor) as f64, parts.len() as f64, parts.iter().sum::<i64>() as f64);

        let source = of_two(&p, &d, "p", Some("d < 99"));
        let found = stats(&source, &StatsOptions::new().histogram(1).percentiles(&[0.0, 100.0]));
        assert_eq!((source.grid(), source.warnings()), (p.grid(), Vec::new()));
        assert_eq!((found.count().to_f64(), found.sum()), (count / share, Some(sum / share)));
        assert_eq!(found.nodata_count().to_f64(), (values.len() as f64 * share - count) / share);
        assert_eq!(found.histogram_counts().unwrap(), [found.count()]);
        assert_eq!(found.percentiles().unwrap(), [found.min(), found.max()].map(|it| it.unwrap().to_f64()));
        let scatter: f64 = parts.iter().map(|&part| (part as f64 - sum / count).powi(2) / share).sum();
        assert!((found.std(1).unwrap() / (scatter / (count / share - 1.0)).sqrt() - 1.0).abs() < 1e-12);
    }
}

#[test]
fn a_speck_of_a_raster_does_not_cut_a_vast_pixel_into_parts() {
    let (values, speck) = (sized(band(1, &[1u8]), 1 << 20), sized(band(2, &[1u8; 4]), 1));
    let refusal = message(cpu_job().zonal(&bands(&values), &Zones::from_labels(&speck).unwrap(), &of(&[Sum])));
    assert_says(&refusal, &["too little of one pixel"]);
}

#[test]
fn a_box_keeps_whole_pixels_of_the_values() {
    let (p, d) = (sized(band(2, &[10u8, 30]), 4), sized(band(8, &[1u8; 32]), 1));
    let found = stats(&of_two(&p, &d, "p", Some("d")).within([3.0, -4.0, 7.0, 0.0]).unwrap(), &StatsOptions::new());
    assert_eq!((found.count(), found.integer_sum()), (Scalar::UInt(1), Some(30)));
}

#[test]
fn an_input_that_nothing_uses_changes_nothing() {
    let p = sized(band(2, &[1u8, 2, 3, 4]), 2);
    for d in [sized(band(4, &[1u8; 16]), 1), band(7, &[1u8; 7])] {
        let source = of_two(&p, &d, "p", Some("p > 0"));
        assert_eq!((source.grid(), stats(&source, &StatsOptions::new()).sum()), (p.grid(), Some(10.0)));
    }
}

#[test]
fn an_expression_that_mixes_resolutions_has_a_sum_once_it_is_resampled() {
    let wet: Vec<_> = (0..18).map(|at| u8::from(at % 6 < 4)).collect();
    let (p, d) = (sized(band(2, &[90u8, 18]), 3), sized(band(6, &wet), 1));
    // The condition sees people whole, though the expression sees a ninth of them.
    let source = of_two(&p, &d, "p * d", Some("p > 17"));
    let all = polygon(&[[0.0, 0.0], [6.0, 0.0], [6.0, -3.0], [0.0, -3.0]]);
    let sums = |source: &Source| [stats(source, &StatsOptions::new()).sum(), zonal(source, &all, &of(&[Sum]))[0][0]];
    assert_eq!((sums(&source), stats(&source, &StatsOptions::new()).mean()), ([None; 2], Some(48.0)));
    assert_says(&source.warnings()[0], &["p * d", "pixels of p", "no value", "resample"]);
    assert_eq!(sums(&source.clone().resampled(Some("d"), Resampling::Sum).unwrap()), [None; 2]);

    for (name, method, sum) in [(None, "sum", 96.0), (Some("p"), "sum", 96.0), (None, "nearest", 864.0)] {
        let source = source.clone().resampled(name, method.parse().unwrap()).unwrap();
        assert_eq!((sums(&source), source.warnings()), ([Some(sum); 2], Vec::new()));
    }
    let named_wins = source.clone().resampled(Some("p"), Resampling::Sum).unwrap().resampled(None, Resampling::Nearest);
    assert_eq!(sums(&named_wins.unwrap()), [Some(96.0); 2]);
    assert_says(&message(source.resampled(Some("q"), Resampling::Sum)), &["no input named q"]);
    assert_says(&message("cubic".parse::<Resampling>()), &["nearest or sum"]);
}

#[test]
fn a_file_on_a_finer_grid_keeps_the_total_or_says_that_it_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let (path, p, d) = (folder.path().join("out.tif"), sized(band(2, &[8u8, 40]), 2), sized(band(3, &[1u8; 6]), 1));
    for source in [of_two(&p, &d, "p * d", None), of_two(&p, &d, "p", Some("d"))] {
        let write = |source: &Source| {
            let written = cpu_job().write(source, &path, &WriteOptions::new().overwrite(true)).unwrap();
            assert_eq!(&written.grid, d.grid());
            (samples::<f32>(&Raster::open(&path).unwrap())[..3].to_vec(), written.warnings.len())
        };
        assert_eq!(write(&source), (vec![8.0, 8.0, 40.0], 1));
        // Half of the last pixel overhangs.
        assert_eq!(write(&source.resampled(None, Resampling::Sum).unwrap()), (vec![2.0, 2.0, 10.0], 1));
    }
}

#[test]
fn finer_labels_share_out_each_pixel() {
    for (factor, [width, height]) in [(3, [48, 33]), (6, [67, 61usize])] {
        let [columns, rows] = [width, height].map(|len| len.div_ceil(factor));
        let values = random::<u16>(1, columns * rows);
        let labels: Vec<_> = random::<u8>(2, width * height).iter().map(|label| label % 3).collect();
        let zones = Zones::from_labels(&sized(tiled(width, &labels, 16), 1)).unwrap();
        let found = zonal(&bands(&sized(band(columns, &values), factor)), &zones, &of(&[Count, Sum]));
        let expected = |label| {
            let parts = (0..labels.len()).filter(|&at| labels[at] == label);
            let parts = parts.map(|at| f64::from(values[at / width / factor * columns + at % width / factor]));
            [parts.clone().count() as f64, parts.sum()].map(|total| Some(total / (factor * factor) as f64)).to_vec()
        };
        assert_eq!(found, [0, 1, 2].map(expected));
    }
}

#[test]
fn weights_on_any_grid_leave_the_pixels_of_a_zone_as_they_are() {
    let source = bands(&sized(band(24, &reals(1, 24 * 18)), 6));
    let weights: Vec<_> = reals(2, 12 * 9).iter().map(|weight| weight.abs()).collect();
    let statistics =
        [Count, Sum, Std, Variance, Median, Variety, WeightedCount, WeightedSum, WeightedMean, WeightedStd];
    let triangle = polygon(&[[3.3, -2.1], [140.2, -31.7], [50.9, -101.3]]);
    for rule in [PixelRule::Center, PixelRule::Touched, PixelRule::Fraction] {
        let options = of(&statistics).pixels(rule).ddof(1);
        let [own, coarser, finer, finest] = [6, 12, 2, 1].map(|size| {
            let weights = sized(tiled(144 / size, &enlarged(&weights, 12, 12 / size), 16), size);
            zonal(&source, &triangle, &options.clone().weights(&bands(&weights))).remove(0)
        });
        assert_eq!(coarser, own);
        // Fractions are multiples of 2^-52 of the finest pixel.
        let tolerance = if rule == PixelRule::Fraction { 1e-13 } else { 0.0 };
        for (got, want) in finer.iter().chain(&finest).zip(own.iter().cycle()) {
            assert!(
                (got.unwrap() - want.unwrap()).abs() <= tolerance * want.unwrap().abs(),
                "{rule}: {got:?} {want:?}"
            );
        }
    }
}

#[test]
fn what_overhangs_the_weights_counts_but_has_no_weight() {
    let (values, weights) = (sized(band(2, &[9u8, 90]), 3), sized(band(4, &[1u8, 2, 3, 4, 1, 2, 3, 4]), 1));
    let all = polygon(&[[0.0, 0.0], [6.0, 0.0], [6.0, -3.0], [0.0, -3.0]]);
    let options = of(&[Count, Sum, WeightedCount, WeightedSum]).weights(&bands(&weights));
    assert_eq!(zonal(&bands(&values), &all, &options), [[2.0, 99.0, 20.0 / 9.0, 12.0 + 80.0].map(Some)]);
}

#[test]
fn the_windows_of_a_grid_add_up_to_the_whole() {
    let values = random::<u8>(1, 30 * 20);
    let whole = sized(band(30, &values), 2);
    let triangle = polygon(&[[3.0, -2.0], [55.0, -10.0], [19.0, -42.0]]);
    let placed = triangle.placed_on(whole.grid()).unwrap();
    let at = |raster: Raster, [x, y]: [usize; 2], size: f64| {
        raster.with_transform(Transform::from_gdal([2.0 * x as f64, size, 0.0, -2.0 * y as f64, 0.0, -size]))
    };
    for rule in [PixelRule::Center, PixelRule::Touched, PixelRule::Fraction] {
        let mut total = 0.0;
        for [x, y] in [[0, 0], [15, 0], [0, 10], [15, 10]] {
            let chunk: Vec<_> = values.chunks(30).skip(y).take(10).flat_map(|row| &row[x..x + 15]).copied().collect();
            let weights = bands(&at(band(30, &[1u8; 600]), [x, y], 1.0));
            let options = of(&[WeightedSum]).pixels(rule).weights(&weights);
            total += zonal(&bands(&at(band(15, &chunk), [x, y], 2.0)), &placed, &options)[0][0].unwrap();
        }
        let expected = zonal(&bands(&whole), &triangle, &of(&[Sum]).pixels(rule))[0][0].unwrap();
        assert!((total - expected).abs() < 1e-9, "{rule}: {total} {expected}");
    }
    for (corner, size) in [([29, 0], 2.0), ([0, 0], 1.0)] {
        let stray = bands(&at(band(2, &[1u8; 4]), corner, size));
        assert_says(&message(cpu_job().zonal(&stray, &placed, &of(&[Sum]))), &["no window of the grid"]);
    }
}

#[test]
fn zones_in_a_named_system_have_no_place_on_a_raster_that_has_none() {
    let zones = polygon(&[[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]]).with_crs("EPSG:4326").unwrap();
    let refusal = message(cpu_job().zonal(&bands(&band(2, &[1u8; 4])), &zones, &of(&[Sum])));
    assert_says(&refusal, &["not georeferenced", "4326"]);
}

#[test]
fn percentiles_do_not_depend_on_how_small_the_shares_are() {
    // One part in 900 of each pixel is kept, so the count is below 1, and the parts are the pixels.
    let values = random::<u16>(9, 20 * 20);
    let kept: Vec<u8> = (0..600 * 600).map(|at| u8::from(at / 600 % 30 == 7 && at % 30 == 11)).collect();
    let source = of_two(&sized(band(20, &values), 30), &sized(band(600, &kept), 1), "p", Some("d == 1"));
    let mut sorted = values.clone();
    sorted.sort_unstable();
    let median = (f64::from(sorted[199]) + f64::from(sorted[200])) / 2.0;
    assert_eq!(stats(&source, &StatsOptions::new().percentiles(&[50.0])).percentiles(), Some(&[median][..]));
}

#[test]
fn a_divided_input_that_overhangs_is_named() {
    let (p, d) = (sized(band(2, &[90u8; 4]), 3), sized(band(4, &[1u8; 16]), 1));
    let source = of_two(&p, &d, "p * d", None).resampled(None, Resampling::Sum).unwrap();
    assert_says(&source.warnings().concat(), &["last pixels of p overhang"]);
}

//! Neighbourhoods leave no seams, whatever the windows are.

use treefold::Scalar;
use treefold_raster::{Crs, Input, Job, Raster, Source, Statistic, Transform, ZonalOptions, Zones};

use crate::support::surface::{Surface, horn, of_d, slope};
use crate::support::tiff::{Tag, Tiff};
use crate::support::{cpu_job, jobs, summaries_on};

fn pixels_of(size: f64) -> [f64; 6] {
    [500_000.0, size, 0.0, 5_000_000.0, 0.0, -size]
}

/// Exact for whole heights.
fn tpi(z: &[f64]) -> f64 {
    z[4] - (z.iter().sum::<f64>() - z[4]) / 8.0
}

fn in_blocks(surface: &Surface, tile: Option<[usize; 2]>, strip_rows: usize) -> Raster {
    let tiff = Tiff { tile, strip_rows, ..Tiff::new([1, surface.height, surface.width], &surface.stored()) };
    tiff.nodata("-9999").open().with_transform(Transform::from_gdal(pixels_of(10.0)))
}

fn sum_and_count(surface: &Surface) -> (f64, u64) {
    let values = surface.values.iter().filter(|value| !value.is_nan());
    (values.clone().sum(), values.count() as u64)
}

fn totals(job: &Job, source: &Source) -> (f64, u64) {
    let summary = &summaries_on(job, source).unwrap()[0];
    (summary.sum(), summary.count())
}

#[test]
fn any_blocks_threads_and_budget_give_the_same_bits() {
    let heights = Surface::hills(1, [1100, 610], 0.001);
    let (slopes, text) = (heights.around(1, |z| slope(z, [10.0; 2])), "tpi(slope(d)) + d / 1000");
    let nested = slopes.around(1, tpi);
    let expected = nested.map(|x, y| nested.at(x, y) + heights.at(x, y) / 1000.0);
    for job in jobs() {
        let whole = of_d(&in_blocks(&heights, None, 610), text);
        let (values, summary) = (Surface::of(&job, &whole), summaries_on(&job, &whole).unwrap());
        values.assert_near(&expected, 1e-4, text);
        for (tile, strip_rows, threads, memory) in
            [(Some([16, 16]), 0, 3, 64 << 20), (Some([512, 512]), 0, 1, 1 << 20), (None, 1, 2, 1 << 20)]
        {
            let (job, source) =
                (job.clone().threads(threads).memory(memory), of_d(&in_blocks(&heights, tile, strip_rows), text));
            assert!(source.tiling().len() > 1);
            Surface::of(&job, &source).assert_near(&values, 0.0, text);
            assert_eq!(summaries_on(&job, &source).unwrap(), summary);
        }
    }
}

#[test]
fn boxes_conditions_and_zones_see_the_pixels_beyond_them() {
    let heights = Surface::hills(2, [700, 600], 0.01);
    let (raster, expected) = (in_blocks(&heights, Some([128, 128]), 0), heights.around(1, tpi));
    let (left, right, top, bottom) = (500_300.0, 506_000.0, 4_999_800.0, 4_994_500.0);
    let in_box = Surface::new([570, 530], |x, y| expected.at(x + 30, y + 20));
    let ring = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]];
    let zones = Zones::from_geojson(&format!(r#"{{"type": "Polygon", "coordinates": [{ring:?}]}}"#)).unwrap();
    for job in jobs() {
        let cropped = of_d(&raster, "tpi(d)").within([left, bottom, right, top]).unwrap();
        Surface::of(&job, &cropped).assert_near(&in_box, 0.0, "a box");
        assert_eq!(totals(&job, &cropped), sum_and_count(&in_box));

        let ridges = Source::expression(&[Input::new("d", &raster, 1)], "d", Some("tpi(d) > 1")).unwrap();
        let on_ridges = heights.map(|x, y| if expected.at(x, y) > 1.0 { heights.at(x, y) } else { f64::NAN });
        assert_eq!(totals(&job, &ridges), sum_and_count(&on_ridges));

        // A band beside the expression shares its window.
        let both = of_d(&raster, "tpi(d)").join(&Source::bands(&raster, &[]).unwrap()).unwrap();
        let report = job.zonal(&both, &zones, &ZonalOptions::new().statistics([Statistic::Sum])).unwrap();
        let sums: Vec<_> = report.records().map(|record| record.number(Statistic::Sum).unwrap()).collect();
        let band_in_box = in_box.map(|x, y| heights.at(x + 30, y + 20));
        assert_eq!(sums, [sum_and_count(&in_box).0, sum_and_count(&band_in_box).0]);
        assert_eq!(summaries_on(&job, &both).unwrap()[1].sum(), sum_and_count(&heights).0);
    }
}

#[test]
fn longitudes_wrap() {
    let heights = Surface { wraps: true, ..Surface::hills(3, [720, 40], 0.01) };
    let expected = heights.around(1, tpi).around(1, tpi);
    let in_degrees = |surface: &Surface, west| {
        surface.raster([west, 0.5, 0.0, 10.0, 0.0, -0.5]).with_crs(Crs::Text("EPSG:4326".to_owned()))
    };
    let nested = |surface: &Surface, west| of_d(&in_degrees(surface, west), "tpi(tpi(d))");
    let widened = |surface: &Surface, width| Surface::new([width, 40], |x, y| surface.at(x, y));
    for job in jobs() {
        Surface::of(&job, &nested(&heights, -180.0)).assert_near(&expected, 0.0, "the world");
        let repeated = nested(&widened(&heights, 721), -0.25);
        Surface::of(&job, &repeated).assert_near(&widened(&expected, 721), 0.0, "a repeated column");
        let across_the_seam = nested(&heights, 0.0).within([-5.0, -10.0, 10.0, 10.0]).unwrap();
        let in_box = Surface::new([30, 40], |x, y| expected.at(x - 10, y));
        Surface::of(&job, &across_the_seam).assert_near(&in_box, 0.0, "a box");

        // The ends of a grid that falls short are no neighbours, even where a box puts them side by side.
        let short = widened(&heights, 716);
        let apart = short.around(1, tpi).around(1, tpi);
        let ends = Surface::new([26, 40], |x, y| apart.at(if x < 6 { 710 + x } else { x - 6 }, y));
        let source = nested(&short, 0.0).within([-5.0, -10.0, 10.0, 10.0]).unwrap();
        assert_eq!(totals(&job, &source), sum_and_count(&ends));
    }
}

#[test]
fn a_neighbourhood_is_on_the_grid_of_its_argument() {
    // The last coarse pixels overhang the fine ones.
    let (fine, coarse) = (Surface::hills(4, [1052, 530], 0.01), Surface::hills(5, [351, 177], 0.01));
    let inputs =
        [Input::new("f", &fine.raster(pixels_of(10.0)), 1), Input::new("c", &coarse.raster(pixels_of(30.0)), 1)];
    let source = |text, condition| Source::expression(&inputs, text, condition).unwrap();
    let (of_fine, of_coarse) = (fine.around(1, tpi), coarse.around(1, |z| slope(z, [30.0; 2])));
    let mixed = fine.map(|x, y| of_fine.at(x, y) + of_coarse.at(x / 3, y / 3));
    let edges = coarse.around(1, |z| 8.0 * horn(z)[0].hypot(horn(z)[1]));
    let shared = fine.map(|x, y| if of_fine.at(x, y) > 0.0 { edges.at(x / 3, y / 3) } else { f64::NAN });
    for job in jobs() {
        Surface::of(&job, &source("tpi(f) + slope(c)", None)).assert_near(&mixed, 1e-4, "mixed");
        let cropped = source("tpi(f) + slope(c)", None).within([500_040.0, 4_999_000.0, 500_200.0, 4_999_950.0]);
        let in_box = Surface::new([16, 95], |x, y| mixed.at(x + 4, y + 5));
        Surface::of(&job, &cropped.unwrap()).assert_near(&in_box, 1e-4, "a box");

        let statistics = &job.stats(&source("sobel(c)", Some("tpi(f) > 0")), &Default::default()).unwrap()[0];
        let (sum, count) = sum_and_count(&shared);
        assert_eq!(statistics.count().to_f64(), count as f64 / 9.0);
        assert!((9.0 * statistics.sum().unwrap() / sum - 1.0).abs() < 1e-6);
    }
}

#[test]
fn a_far_coarser_input_is_held_in_its_own_pixels() {
    // On the fine grid these halos would take gigabytes. The boxes lie where four coarse pixels meet.
    for (ratio, radius) in [(100usize, 150), (1000, 12), (20_000, 1)] {
        let (coarse, side) = (Surface::hills(7, [4, 3], 0.0), 2 * radius + 1);
        let [width, height] = [4 * ratio, 3 * ratio];
        let blank = Tiff::new([1, 1, 1], &[0u8]);
        let tiles = width.div_ceil(512) * height.div_ceil(512);
        let sizes = [(256, vec![width]), (257, vec![height]), (322, vec![512]), (323, vec![512])];
        let tags = sizes.into_iter().chain([(324, vec![0; tiles]), (325, vec![0; tiles])]);
        let sparse = tags.fold(Tiff { tile: Some([16, 16]), ..blank }, |tiff, (number, values)| {
            tiff.tag(number, Tag::Longs(values.into_iter().map(|value| value as u64).collect()))
        });
        let fine = sparse.open().with_transform(Transform::from_gdal(pixels_of(1.0)));
        let inputs = [Input::new("f", &fine, 1), Input::new("c", &coarse.raster(pixels_of(ratio as f64)), 1)];
        let (left, top) = (2 * ratio as i64 - 70, ratio as i64 - 30);
        let [x, y] = [500_000.0 + left as f64, 5_000_000.0 - top as f64];
        let sums = coarse.around(radius, |z| z.iter().filter(|it| !it.is_nan()).sum());
        let (positions, nested) = (coarse.around(1, tpi), format!("focal_min(f + focal_sum(c, {side}) - c, 1)"));
        let differences = coarse.map(|x, y| sums.at(x, y) - coarse.at(x, y));
        for (text, on_coarse) in [("tpi(c) * (f + 1)", &positions), (&nested, &differences)] {
            let source = Source::expression(&inputs, text, None).unwrap().within([x, y - 90.0, x + 150.0, y]).unwrap();
            let expected =
                Surface::new([150, 90], |x, y| on_coarse.at((left + x) / ratio as i64, (top + y) / ratio as i64));
            for job in jobs() {
                Surface::of(&job.memory(8 << 20), &source).assert_near(&expected, 0.0, text);
            }
        }
    }
}

#[test]
fn a_coarse_grid_wraps_in_its_own_pixels() {
    let [fine, coarse] = [(8, [720, 40]), (9, [180, 10])]
        .map(|(seed, size)| Surface { wraps: true, ..Surface::hills(seed, size, 0.01) });
    let input = |name, surface: &Surface, size: f64| {
        Input::new(name, &surface.raster([0.0, size, 0.0, 10.0, 0.0, -size]).with_crs(Crs::Text("EPSG:4326".into())), 1)
    };
    let (inputs, positions) = ([input("f", &fine, 0.5), input("c", &coarse, 2.0)], coarse.around(1, tpi));
    let mixed = fine.map(|x, y| fine.at(x, y) + coarse.at(x / 4, y / 4) + positions.at(x / 4, y / 4));
    let expected = mixed.around(2, |z| z.iter().copied().fold(f64::NAN, f64::max));
    let source = Source::expression(&inputs, "focal_max(f + c + tpi(c), 5)", None).unwrap();
    for job in jobs() {
        Surface::of(&job, &source).assert_near(&expected, 0.0, "the world");
        let across_the_seam = source.clone().within([-5.5, -10.0, 9.5, 10.0]).unwrap();
        Surface::of(&job, &across_the_seam).assert_near(
            &Surface::new([30, 40], |x, y| expected.at(x - 11, y)),
            0.0,
            "a box",
        );
    }
}

#[test]
fn a_raster_smaller_than_the_neighbourhood_has_no_terrain() {
    let raster = Surface::hills(6, [2, 1], 0.0).raster(pixels_of(10.0));
    let statistics = &cpu_job().stats(&of_d(&raster, "hillshade(tri(d))"), &Default::default()).unwrap()[0];
    assert_eq!((statistics.count(), statistics.nodata_count()), (Scalar::UInt(0), Scalar::UInt(2)));
}

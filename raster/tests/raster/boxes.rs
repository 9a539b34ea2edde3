//! Boxes on grids of longitudes, which wrap, and on other grids, which do not.

use rand::prelude::*;
use serde_json::json;
use treefold::{DType, Scalar};
use treefold_raster::{
    Crs, Input, Raster, Source, Statistic, StatsOptions, Transform, WriteOptions, ZonalOptions, Zones,
};

use crate::support::tiff::Tiff;
use crate::support::{assert_says, band, cpu_job, message, samples};

/// Two rows, north and south of the equator, whose pixels hold the longitude of their centres from 0 to 360.
fn longitudes(start: f64, step: f64, width: usize, crs: Option<&str>) -> Raster {
    let values: Vec<_> =
        (0..2 * width).map(|at| (start + ((at % width) as f64 + 0.5) * step).rem_euclid(360.0)).collect();
    let raster = Tiff { tile: Some([16, 16]), ..Tiff::new([1, 2, width], &values) }.open();
    let raster = raster.with_transform(Transform::from_gdal([start, step, 0.0, 10.0, 0.0, -10.0]));
    crs.into_iter().fold(raster, |raster, crs| raster.with_crs(Crs::Text(crs.to_owned())))
}

fn cut(raster: &Raster, bounds: [f64; 4]) -> treefold_raster::Result<Source> {
    Source::bands(raster, &[])?.within(bounds)
}

fn count_and_sum(source: &Source) -> [f64; 2] {
    let found = cpu_job().stats(source, &StatsOptions::new()).unwrap().remove(0);
    assert_eq!(found.nodata_count(), Scalar::UInt(0));
    [found.count().to_f64(), found.sum().unwrap()]
}

#[test]
fn any_box_holds_each_longitude_once_on_any_global_grid() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut rng) = (folder.path().join("out.tif"), StdRng::seed_from_u64(1));
    let grids = [(-180.0, 5.0, 72), (0.0, 5.0, 72), (-2.5, 5.0, 73), (-182.5, 5.0, 73), (180.0, -5.0, 72)];
    for ((start, step, width), crs) in grids.into_iter().flat_map(|grid| [(grid, Some("EPSG:4326")), (grid, None)]) {
        let raster = longitudes(start, step, width, crs);
        let labels = band(width, &vec![1u8; 2 * width]).with_transform(raster.grid().transform().unwrap());
        let labels = raster.grid().crs().into_iter().cloned().fold(labels, Raster::with_crs);
        for _ in 0..12 {
            let (left, span) = (f64::from(rng.random_range(-360..360)) + 0.25, f64::from(rng.random_range(6..355)));
            let right = left + span - if rng.random() { 360.0 } else { 0.0 };
            let centres = (0..72).map(|column| (start + (f64::from(column) + 0.5) * step).rem_euclid(360.0));
            let inside: Vec<_> = centres.filter(|centre| (centre - left).rem_euclid(360.0) < span).collect();
            let expected = [inside.len() as f64, inside.iter().sum()];

            let source = cut(&raster, [left, 0.0, right, 10.0]).unwrap();
            assert_eq!(count_and_sum(&source), expected, "{left} to {right} on {}", raster.grid());
            let report = cpu_job().zonal(&source, &Zones::from_labels(&labels).unwrap(), &ZonalOptions::new()).unwrap();
            assert_eq!(report.records().next().unwrap().number(Statistic::Sum), Some(expected[1]));

            cpu_job().write(&source, &path, &WriteOptions::new().overwrite(true)).unwrap();
            let written = Raster::open(&path).unwrap();
            assert_eq!(written.grid().width(), inside.len());
            for (column, value) in samples::<f64>(&written).into_iter().enumerate() {
                let [x, y] = written.grid().transform().unwrap().apply(column as f64 + 0.5, 0.5);
                assert!(x.rem_euclid(360.0) == value && y == 5.0 && (left..left + span).contains(&x), "{x}: {value}");
            }
        }
        for [left, right] in [[-180.0, 180.0], [0.0, 360.0], [-1000.0, 1000.0]] {
            assert_eq!(count_and_sum(&cut(&raster, [left, -90.0, right, 90.0]).unwrap())[0], 144.0);
        }
    }
}

#[test]
fn polygons_meet_a_box_across_the_seam() {
    let ring = [[-20.0, -10.0], [7.5, -10.0], [7.5, 10.0], [-20.0, 10.0]];
    let zones = Zones::from_geojson(&json!({"type": "Polygon", "coordinates": [ring]}).to_string()).unwrap();
    for start in [0.0, -180.0] {
        let source = cut(&longitudes(start, 5.0, 72, Some("EPSG:4326")), [350.0, 0.0, 30.0, 10.0]).unwrap();
        let report = cpu_job().zonal(&source, &zones, &ZonalOptions::new()).unwrap();
        let found = [Statistic::Count, Statistic::Sum].map(|it| report.records().next().unwrap().number(it));
        assert_eq!(found, [3.5, 352.5 + 357.5 + 2.5 + 7.5 / 2.0].map(Some));
    }
}

#[test]
fn a_box_and_polygons_take_the_same_turn_of_a_padded_grid() {
    let values: Vec<u8> = (0..40).map(|column| (2..38).contains(&column).into()).collect();
    let ring = [[150.0, 0.0], [210.0, 0.0], [210.0, 10.0], [150.0, 10.0]];
    let zones = Zones::from_geojson(&json!({"type": "Polygon", "coordinates": [ring]}).to_string()).unwrap();
    for step in [10.0, -10.0] {
        let padded =
            band(40, &values).with_transform(Transform::from_gdal([-20.0 * step, step, 0.0, 10.0, 0.0, -10.0]));
        let source = cut(&padded.with_crs(Crs::Text("EPSG:4326".to_owned())), [160.0, 0.0, -160.0, 10.0]).unwrap();
        assert_eq!(count_and_sum(&source), [4.0, 4.0]);
        let report = cpu_job().zonal(&source, &zones, &ZonalOptions::new()).unwrap();
        assert_eq!(report.records().next().unwrap().number(Statistic::Sum), Some(4.0));
    }
}

#[test]
fn inputs_of_two_resolutions_wrap_together() {
    let fine = longitudes(0.0, 5.0, 72, Some("EPSG:4326"));
    let coarse = band(36, &(0..36).collect::<Vec<u8>>()).with_crs(Crs::Text("EPSG:4326".to_owned()));
    let coarse = coarse.with_transform(Transform::from_gdal([0.0, 10.0, 0.0, 10.0, 0.0, -20.0]));
    let source = Source::expression(&[Input::new("c", &coarse, 1), Input::new("f", &fine, 1)], "c", Some("f != 352.5"));
    let source = source.unwrap().within([-10.0, -90.0, 20.0, 90.0]).unwrap();
    let found = cpu_job().stats(&source, &StatsOptions::new()).unwrap().remove(0);
    assert_eq!((found.count(), found.sum()), (Scalar::Float(2.5), Some(35.0 / 2.0 + 1.0)));
}

#[test]
fn a_regional_grid_wraps_but_its_ends_make_no_one_raster() {
    let pacific = longitudes(150.0, 10.0, 6, Some("EPSG:4326"));
    assert_eq!(count_and_sum(&cut(&pacific, [-180.0, 0.0, -160.0, 10.0]).unwrap()), [2.0, 185.0 + 195.0]);
    assert_eq!(cut(&pacific, [-180.0, -90.0, 180.0, 90.0]).unwrap().grid(), pacific.grid());
    let ends = cut(&pacific, [-160.0, 0.0, 160.0, 10.0]).unwrap();
    assert_eq!(count_and_sum(&ends), [2.0, 205.0 + 155.0]);
    let folder = tempfile::tempdir().unwrap();
    let options = WriteOptions::new().dtype(DType::F32);
    assert_says(&message(cpu_job().write(&ends, folder.path().join("out.tif"), &options)), &["do not meet"]);
}

#[test]
fn a_box_that_is_inside_out_is_refused() {
    let metres = longitudes(0.0, 5.0, 72, Some("EPSG:32633"));
    for raster in [&metres, &longitudes(0.0, 5.0, 30, None)] {
        assert_says(&message(cut(raster, [100.0, 0.0, 20.0, 10.0])), &["left beyond its right"]);
        assert_says(&message(cut(raster, [-300.0, 0.0, -290.0, 10.0])), &["holds no pixel"]);
    }
    for raster in [&metres, &longitudes(0.0, 5.0, 72, Some("EPSG:4326"))] {
        assert_says(&message(cut(raster, [20.0, 10.0, 100.0, 0.0])), &["bottom above its top"]);
    }
}

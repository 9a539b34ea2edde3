//! `lon`, `lat` and `pixel_area`.

use treefold_raster::{Crs, Input, Raster, Resampling, Source};

use crate::support::surface::{Surface, of_d};
use crate::support::{assert_says, band, cpu_job, jobs, message, summaries_on};

/// Of WGS 84, in square metres.
const EARTH: f64 = 510_065_621_724_088.4;

fn ones(size: [usize; 2], transform: [f64; 6], crs: &str) -> Raster {
    Surface::new(size, |_, _| 1.0).raster(transform).with_crs(Crs::Text(crs.to_owned()))
}

#[test]
fn degrees_are_those_of_the_centres_and_areas_add_up_to_the_earth() {
    let world = ones([720, 361], [-0.25, 0.5, 0.0, 90.25, 0.0, -0.5], "EPSG:4326");
    let longitudes = Surface::new([720, 361], |x, _| 0.5 * x as f64 - if x > 360 { 360.0 } else { 0.0 });
    for job in jobs() {
        Surface::of(&job, &of_d(&world, "lon")).assert_near(&longitudes, 0.0, "lon");
        Surface::of(&job, &of_d(&world, "lat")).assert_near(&longitudes.map(|_, y| 90.0 - 0.5 * y as f64), 0.0, "lat");
        let total = summaries_on(&job, &of_d(&world, "d * pixel_area")).unwrap()[0].sum();
        assert!((total / EARTH - 1.0).abs() < 1e-12, "{total}");
        let across_the_seam = of_d(&world, "lon").within([-1.2, 0.1, 1.2, 0.9]).unwrap();
        assert_eq!(Surface::of(&job, &across_the_seam).values, [-1.0, -0.5, 0.0, 0.5, 1.0]);
    }
}

#[test]
fn maps_are_brought_back_onto_the_globe() {
    // The centre of the first pixel, its longitude and latitude, and the true area of a square unit there, from pyproj.
    for (crs, [x, y], expected) in [
        ("EPSG:32633", [300_000.0, 6_000_000.0], [11.94040632, 54.10920645, 0.99981834]),
        ("EPSG:32760", [820_000.0, 8_100_000.0], [-179.99224862, -17.16239312, 0.99826952]),
        ("EPSG:3857", [-8_000_000.0, 9_000_000.0], [-71.86522273, 62.58827733, 0.21277120]),
        ("EPSG:3035", [5_000_000.0, 2_000_000.0], [18.02304771, 40.77421875, 1.00000000]),
        ("EPSG:3413", [-100_000.0, -2_000_000.0], [-47.86240523, 71.66610510, 1.00986078]),
        ("EPSG:2263", [1_000_000.0, 200_000.0], [-73.94318507, 40.71561648, 0.09290385]),
    ] {
        let raster = ones([900, 700], [x - 50.0, 100.0, 0.0, y + 50.0, 0.0, -100.0], crs);
        let first =
            |text| Surface::of(&cpu_job(), &of_d(&raster, text).within([x - 9.0, y - 9.0, x + 9.0, y + 9.0]).unwrap());
        let found = ["lon", "lat", "pixel_area / 10000"].map(|text| first(text).at(0, 0));
        assert!((0..3).all(|index| (found[index] - expected[index]).abs() < 3e-7), "{crs}: {found:?}");
    }
}

#[test]
fn a_map_of_equal_areas_has_them_around_its_pole_too() {
    let arctic = ones([120, 120], [-1.5e6, 25e3, 0.0, 1.5e6, 0.0, -25e3], "EPSG:6931");
    let expected = Surface::new([120, 120], |_, _| 625e6);
    Surface::of(&cpu_job(), &of_d(&arctic, "pixel_area")).assert_near(&expected, 625.0, "pixel_area");
    let bearings = expected.map(|x, y| (x as f64 - 59.5).atan2(y as f64 - 59.5).to_degrees());
    Surface::of(&cpu_job(), &of_d(&arctic, "lon")).assert_near(&bearings, 1e-5, "lon");
}

#[test]
fn the_area_is_that_of_a_pixel_of_the_values_under_a_finer_condition() {
    let coarse = ones([36, 18], [-180.0, 10.0, 0.0, 90.0, 0.0, -10.0], "EPSG:4326");
    let fine = Surface::new([72, 36], |x, _| (x % 2) as f64).raster([-180.0, 5.0, 0.0, 90.0, 0.0, -5.0]);
    let inputs = [Input::new("c", &coarse, 1), Input::new("f", &fine.with_crs(Crs::Text("EPSG:4326".into())), 1)];
    let half = Source::expression(&inputs, "c * pixel_area", Some("f > 0")).unwrap();
    for job in jobs() {
        let total = job.stats(&half, &Default::default()).unwrap()[0].sum().unwrap();
        assert!((2.0 * total / EARTH - 1.0).abs() < 1e-12, "{total}");
        // In a file, the area is repeated or divided as the values are.
        let first = |source: &Source| Surface::of(&job, source).at(1, 0);
        let whole = Surface::of(&job, &of_d(&coarse, "pixel_area")).at(0, 0);
        assert!((first(&half) / whole - 1.0).abs() < 1e-12);
        assert!(first(&half.clone().resampled(None, Resampling::Sum).unwrap()) < whole / 16.0);
    }
}

#[test]
fn a_raster_that_is_not_on_the_globe_is_refused() {
    let refusal = |raster: &Raster| message(summaries_on(&cpu_job(), &of_d(raster, "d * lat")));
    assert_says(&refusal(&band(1, &[1u8])), &["lat needs a place on the globe", "not georeferenced"]);
    assert_says(&refusal(&Surface::new([2, 2], |_, _| 1.0).raster([5e5, 1.0, 0.0, 5e6, 0.0, -1.0])), &["no CRS"]);
    assert_says(&refusal(&ones([2, 2], [5e5, 1.0, 0.0, 5e6, 0.0, -1.0], "EPSG:4326")), &["in degrees"]);
    let corner = ones([3, 3], [-18e6, 1e5, 0.0, 9e6, 0.0, -1e5], "ESRI:54009");
    assert_says(&refusal(&corner), &["no part of it has one"]);
    for crs in ["EPSG:4807", "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +o_lon_p=0 +lon_0=10 +R=6371229"] {
        assert_says(&refusal(&ones([2, 2], [1.0, 1.0, 0.0, 5.0, 0.0, -1.0], crs)), &["a pole of their own"]);
    }
    assert_says(&of_d(&corner, "slope(d)").warnings().concat(), &["distortion of the map"]);
    // An input of the same name comes first.
    let named = Source::expression(&[Input::new("lat", &band(1, &[7u8]), 1)], "lat", None).unwrap();
    assert_eq!(summaries_on(&cpu_job(), &named).unwrap()[0].sum(), 7.0);
}

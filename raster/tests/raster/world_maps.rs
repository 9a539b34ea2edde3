//! Maps with parts that lie off the globe.

use std::f64::consts::{PI, SQRT_2};

use treefold_raster::{Crs, Raster};

use crate::support::surface::{Surface, of_d};
use crate::support::{cpu_job, jobs};

const RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_141_3e-3;
/// Of WGS 84, in square metres.
const EARTH: f64 = 510_065_621_724_088.4;
const MODIS_RADIUS: f64 = 6_371_007.181;
const MODIS: &str = "+proj=sinu +R=6371007.181";

/// From map coordinates to longitude and latitude in radians.
type Inverse = fn([f64; 2]) -> Option<[f64; 2]>;

/// Square pixels around the origin.
#[derive(Clone, Copy)]
struct Map {
    crs: &'static str,
    size: [usize; 2],
    pixel: f64,
}

impl Map {
    fn surface(self, value: impl Fn([f64; 2]) -> Option<f64>) -> Surface {
        let [left, top] = self.corner();
        let centre = |column, row| [left + (column as f64 + 0.5) * self.pixel, top - (row as f64 + 0.5) * self.pixel];
        Surface::new(self.size, |column, row| value(centre(column, row)).unwrap_or(f64::NAN))
    }

    /// It rises by a half to the right.
    fn ramp(self) -> Raster {
        let [left, top] = self.corner();
        let raster = self.surface(|[x, _]| Some(x / 2.0)).raster([left, self.pixel, 0.0, top, 0.0, -self.pixel]);
        raster.with_crs(Crs::Text(self.crs.to_owned()))
    }

    fn corner(self) -> [f64; 2] {
        [-0.5 * self.size[0] as f64 * self.pixel, 0.5 * self.size[1] as f64 * self.pixel]
    }
}

/// The metres in a radian of longitude and in one of latitude.
fn radian_at(latitude: f64) -> [f64; 2] {
    let w = (1.0 - ECCENTRICITY_SQUARED * latitude.sin().powi(2)).sqrt();
    [RADIUS * latitude.cos() / w, RADIUS * (1.0 - ECCENTRICITY_SQUARED) / w.powi(3)]
}

fn mollweide([x, y]: [f64; 2]) -> Option<[f64; 2]> {
    let angle = (y / (SQRT_2 * RADIUS)).asin();
    let longitude = PI * x / (2.0 * SQRT_2 * RADIUS * angle.cos());
    (longitude.abs() <= PI).then(|| [longitude, ((2.0 * angle + (2.0 * angle).sin()) / PI).asin()])
}

fn sinusoidal([x, y]: [f64; 2]) -> Option<[f64; 2]> {
    let latitude = y / MODIS_RADIUS;
    (x.abs() <= PI * MODIS_RADIUS * latitude.cos()).then(|| [x / (MODIS_RADIUS * latitude.cos()), latitude])
}

/// Where the ray of a satellite at these angles of its scan meets the ellipsoid.
fn geostationary(point: [f64; 2]) -> Option<[f64; 2]> {
    let (height, flat) = (35_785_831.0, 1.0 - ECCENTRICITY_SQUARED);
    let ([across, up], distance) = (point.map(|it| it / height), RADIUS + height);
    let ray = [-across.cos() * up.cos(), across.sin() * up.cos(), up.sin()];
    let (a, b) = (ray[0] * ray[0] + ray[1] * ray[1] + ray[2] * ray[2] / flat, distance * ray[0]);
    let length = (-b - (b * b - a * (distance * distance - RADIUS * RADIUS)).sqrt()) / a;
    let [x, y, z] = [distance + length * ray[0], length * ray[1], length * ray[2]];
    length.is_finite().then(|| [y.atan2(x), (z / flat).atan2(x.hypot(y))])
}

/// The square metres on the ellipsoid for one on the map.
fn scale_of_area(inverse: Inverse, [x, y]: [f64; 2]) -> Option<f64> {
    let [west, east, south, north] = [[x - 1.0, y], [x + 1.0, y], [x, y - 1.0], [x, y + 1.0]].map(inverse);
    let [across, up] = [[west?, east?], [south?, north?]].map(|[from, to]| [to[0] - from[0], to[1] - from[1]]);
    Some((across[0] * up[1] - across[1] * up[0]) / 4.0 * radian_at(inverse([x, y])?[1]).iter().product::<f64>())
}

#[test]
fn pixels_off_the_globe_have_no_place_and_the_rest_their_true_one() {
    let cases: [(Map, Inverse); 3] = [
        (Map { crs: "ESRI:54009", size: [182, 92], pixel: 2e5 }, mollweide),
        (Map { crs: MODIS, size: [200, 100], pixel: 2e5 }, sinusoidal),
        (Map { crs: "+proj=geos +h=35785831 +ellps=WGS84", size: [112, 112], pixel: 1e5 }, geostationary),
    ];
    for (job, (map, inverse)) in jobs().iter().flat_map(|job| cases.map(|case| (job, case))) {
        let found = |text| Surface::of(job, &of_d(&map.ramp(), text));
        for (axis, text) in ["lon", "lat"].into_iter().enumerate() {
            found(text).assert_near(&map.surface(|at| Some(inverse(at)?[axis].to_degrees())), 1e-4, map.crs);
        }
        let areas = map.surface(|at| Some((scale_of_area(inverse, at)? * map.pixel * map.pixel).ln()));
        assert!(areas.at(0, 0).is_nan());
        let ours = found("pixel_area");
        ours.map(|x, y| ours.at(x, y).ln()).assert_near(&areas, 1e-4, map.crs);
    }
}

#[test]
fn slopes_are_true_up_to_the_rim() {
    let map = Map { crs: MODIS, size: [200, 100], pixel: 2e5 };
    let slopes = map.surface(|at| {
        let [longitude, latitude] = sinusoidal(at)?;
        let [east, north] = radian_at(latitude);
        let rise = 0.5 * MODIS_RADIUS * (latitude.cos() / east).hypot(longitude * latitude.sin() / north);
        Some(rise.atan().to_degrees())
    });
    let is_inner = |x, y| (1..199).contains(&x) && (1..99).contains(&y);
    let slopes = slopes.map(|x, y| if is_inner(x, y) { slopes.at(x, y) } else { f64::NAN });
    assert_eq!(of_d(&map.ramp(), "slope(d)").warnings(), [""; 0]);
    for job in jobs() {
        let found = |text| Surface::of(&job, &of_d(&map.ramp(), text));
        found("slope(d)").assert_near(&slopes, 2e-3, "slope");
        for text in ["0 * aspect(d)", "0 * hillshade(d)", "0 * curvature(d)"] {
            found(text).assert_near(&slopes.map(|x, y| 0.0 * slopes.at(x, y)), 0.0, text);
        }
    }
}

#[test]
fn a_map_of_tables_agrees_with_pyproj() {
    let ramp = Map { crs: "ESRI:54030", size: [170, 86], pixel: 2e5 }.ramp();
    let found = ["lon", "lat", "pixel_area / 4e10"].map(|text| Surface::of(&cpu_job(), &of_d(&ramp, text)));
    for ([column, row], expected) in [
        ([100, 30], [33.609566, 23.374940, 1.147798]),
        ([165, 40], [170.624713, 4.674999, 1.215750]),
        ([140, 4], [174.296793, 74.911121, 0.608444]),
        ([5, 60], [-176.956601, -32.724265, 1.081688]),
    ] {
        let found = found.each_ref().map(|surface| surface.at(column, row));
        assert!((0..3).all(|index| (found[index] - expected[index]).abs() < 1e-4), "{found:?}, not {expected:?}");
    }
    assert!(found.iter().all(|surface| surface.at(5, 70).is_nan()));
}

#[test]
fn the_areas_of_a_world_map_add_up_to_the_earth() {
    // Mollweide's, Robinson's, Goode's with its lobes, and Equal Earth.
    for crs in ["ESRI:54009", "ESRI:54030", "ESRI:54052", "EPSG:8857"] {
        let ramp = Map { crs, size: [404, 190], pixel: 1e5 }.ramp();
        let total = cpu_job().stats(&of_d(&ramp, "pixel_area"), &Default::default()).unwrap()[0].sum().unwrap();
        assert!((total / EARTH - 1.0).abs() < 2e-3, "{crs}: {total}");
    }
}

#[test]
fn a_cylinder_goes_on_past_the_antimeridian_and_a_sliver_of_the_globe_is_found() {
    let longitude = |size, transform, crs: &str| {
        let raster = Surface::new(size, |_, _| 1.0).raster(transform).with_crs(Crs::Text(crs.to_owned()));
        Surface::of(&cpu_job(), &of_d(&raster, "lon")).at(0, 0)
    };
    let beyond = longitude([1, 1], [PI * RADIUS * 190.0 / 180.0 - 50.0, 100.0, 0.0, 1e6, 0.0, -100.0], "EPSG:3395");
    assert!((beyond + 170.0).abs() < 1e-7, "{beyond}");
    let sliver = longitude([2000, 40], [PI * MODIS_RADIUS - 150.0, 100.0, 0.0, 50.0, 0.0, -100.0], MODIS);
    assert!((sliver - (PI - 100.0 / MODIS_RADIUS).to_degrees()).abs() < 1e-7, "{sliver}");
}

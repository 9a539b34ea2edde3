use std::f64::consts::PI;

use treefold_zones::{Crs, GeoKey, Layer, PixelGrid, PixelRule, Placement, Rasterizer, Result};

use crate::support::*;

const ESRI_BRITISH_GRID: &str = r#"PROJCS["British_National_Grid",GEOGCS["GCS_OSGB_1936",DATUM["D_OSGB_1936",
    SPHEROID["Airy_1830",6377563.396,299.3249646]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],
    PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",400000.0],PARAMETER["False_Northing",-100000.0],
    PARAMETER["Central_Meridian",-2.0],PARAMETER["Scale_Factor",0.9996012717],PARAMETER["Latitude_Of_Origin",49.0],
    UNIT["Meter",1.0]]"#;
const WKT2_UTM_33: &str = r#"PROJCRS["a ""quoted"" name",BASEGEOGCRS["WGS 84",
    ENSEMBLE["World Geodetic System 1984 ensemble",ELLIPSOID["WGS 84",6378137,298.257223563]]],
    CONVERSION["UTM zone 33N",METHOD["Transverse Mercator"],
    PARAMETER["Longitude of natural origin",15,ANGLEUNIT["degree",0.0174532925199433]],
    PARAMETER["Scale factor at natural origin",0.9996],PARAMETER["False easting",500,LENGTHUNIT["kilometre",1000]]],
    CS[Cartesian,2],AXIS["(E)",east,LENGTHUNIT["metre",1]],AXIS["(N)",north,LENGTHUNIT["metre",1]]]"#;
const RADIUS: f64 = 6_371_000.0;

fn crs(text: &str) -> Crs {
    text.parse().unwrap()
}

fn zone(system: &str, ring: Ring) -> Layer {
    layer(&[polygon(&[ring])]).with_crs(crs(system))
}

/// 200 x 200 pixels of `pixel` units around `center`.
fn grid_around([x, y]: [f64; 2], pixel: f64, system: Crs) -> PixelGrid {
    PixelGrid::new(200, 200, [x - 100.0 * pixel, pixel, 0.0, y + 100.0 * pixel, 0.0, -pixel]).with_crs(system)
}

/// Places a square of about 10 m on a grid of 1 unit that is centred where the square should land.
fn place_mark(from: &str, [x, y]: [f64; 2], to: Crs, expected: [f64; 2]) -> Result<Placement> {
    let half = if x.abs() <= 180.0 { 5e-5 } else { 5.0 };
    zone(from, rectangle([x - half, y - half, x + half, y + half])).place(&grid_around(expected, 1.0, to))
}

/// How many pixels the centroid of the first zone lies from the centre of such a grid.
fn miss(placement: &Placement) -> f64 {
    let (mut area, mut x, mut y) = (0.0, 0.0, 0.0);
    for span in Rasterizer::new(PixelRule::Fraction).cover(&placement.outlines()[0], 0..200, 0..200) {
        let weight = span.fraction * span.columns.len() as f64;
        area += weight;
        x += weight * (span.columns.start + span.columns.end) as f64 / 2.0;
        y += weight * (span.row as f64 + 0.5);
    }
    (x / area - 100.0).hypot(y / area - 100.0)
}

#[test]
fn points_land_where_proj_puts_them() {
    // From PROJ, through GDAL 3.13.
    for (system, place, expected) in [
        ("EPSG:32633", [14.2, 47.1], [439293.252, 5216587.316]),
        ("EPSG:3857", [14.2, 47.1], [1580736.769, 5958411.920]),
        ("EPSG:3035", [-3.7, 40.4], [3159401.697, 2027957.632]),
        ("EPSG:2263", [-73.9, 40.7], [1011978.077, 194321.166]),
        ("EPSG:3031", [120.0, -75.0], [1419227.916, -819391.619]),
        ("EPSG:2056", [8.5, 47.4], [2680120.182, 1250450.279]),
        ("EPSG:27572", [2.9, 46.2], [643486.809, 2133471.051]),
        ("EPSG:2053", [28.3, -26.1], [70024.034, 2888101.640]),
        ("EPSG:6933", [100.0, 20.0], [9648628.025, 2501271.863]),
        ("EPSG:27700", [-1.5, 53.5], [433264.556, 400483.157]),
        ("+proj=moll +datum=WGS84", [14.2, 47.1], [1119838.951, 5566484.676]),
        ("+proj=eqearth +datum=WGS84", [14.2, 47.1], [1149082.151, 5688358.005]),
        ("+proj=sinu +R=6371007.181", [14.2, 47.1], [1074837.652, 5237286.948]),
    ] {
        assert_close(miss(&place_mark("EPSG:4326", place, crs(system), expected).unwrap()), 0.0, 0.05);
    }
}

#[test]
fn one_system_is_known_in_every_spelling() {
    let keys = |key| match key {
        1024 | 3075 => Some(GeoKey::Short(1)),
        2048 => Some(GeoKey::Short(4326)),
        3072 => Some(GeoKey::Short(32767)),
        3080 => Some(GeoKey::Doubles(&[15.0])),
        3082 => Some(GeoKey::Doubles(&[500_000.0])),
        3092 => Some(GeoKey::Doubles(&[0.9996])),
        _ => None,
    };
    let point = [439_000.0, 5_216_000.0];
    for (ours, theirs) in [
        ("+proj=utm +zone=33 +datum=WGS84 +units=m +no_defs", crs("32633")),
        ("+init=epsg:32633", crs(WKT2_UTM_33)),
        ("EPSG:32633", Crs::from_geo_keys(keys)),
        (ESRI_BRITISH_GRID, crs("EPSG:27700")),
        // Neither the projection nor the code is known, but they are the same.
        ("EPSG:27200", crs("EPSG:27200")),
        ("EPSG:999999", crs("urn:ogc:def:crs:EPSG::999999")),
    ] {
        let placement = place_mark(ours, point, theirs, point).unwrap();
        assert_eq!((area(&placement.outlines()[0]), miss(&placement)), (100.0, 0.0), "{ours}");
        assert_eq!(placement.warnings(), [""; 0]);
    }
}

#[test]
fn datums_are_assumed_with_a_warning_or_refused_by_name() {
    let warning = |from, to| place_mark(from, [-2.0, 49.0], crs(to), [4e5, -1e5]).unwrap().warnings().join("\n");
    assert!(warning("+proj=longlat +ellps=airy", "EPSG:27700").contains("unnamed datum of the zones"));
    assert!(warning("EPSG:4326", ESRI_BRITISH_GRID).contains("without a grid"));

    let refused = |from, to| place_mark(from, [-117.0, 33.0], crs(to), [5e5, 3.6e6]);
    assert_fails(refused("EPSG:4326", "EPSG:26711"), &["EPSG:4326", "EPSG:26711", "no shift", "name it"]);
    assert_fails(refused("EPSG:4326", "+proj=eqc +R=1560800"), &["no shift"]);
    assert_fails(refused("EPSG:4272", "EPSG:27200"), &["New_Zealand_Map_Grid"]);
    assert_fails(refused("EPSG:4326", "EPSG:4087"), &["equirectangular"]);
    assert_fails(refused("EPSG:999999", "EPSG:3857"), &["not in the built-in table"]);
}

#[test]
fn text_that_is_no_system_is_refused() {
    for text in ["", "utm", "+proj=utm +zone=33 +bogus=1", "GEOGCS[\"open", "LOCAL_CS[\"site\"]", &"A[".repeat(100_000)]
    {
        assert_fails(text.parse::<Crs>(), &["cannot read the CRS"]);
    }
}

#[test]
fn projected_coordinates_under_a_geographic_name_are_refused() {
    let zones = zone("EPSG:4326", rectangle([439_000.0, 5_216_000.0, 439_010.0, 5_216_010.0]));
    let grid = grid_around([439_000.0, 5_216_000.0], 1.0, crs("EPSG:32633"));
    assert_fails(zones.place(&grid), &["not longitude and latitude", "name it"]);
    assert_eq!(area(&zones.with_crs(crs("EPSG:32633")).place(&grid).unwrap().outlines()[0]), 100.0);
}

#[test]
fn geojson_without_a_crs_is_longitude_and_latitude_unless_only_the_raster_fits() {
    let place = |corners, center| {
        layer(&[polygon(&[rectangle(corners)])]).place(&grid_around(center, 10.0, crs("EPSG:3857"))).unwrap()
    };
    let by_the_standard = place([0.0, 0.0, 0.001, 0.001], [0.0, 0.0]);
    assert_close(area(&by_the_standard.outlines()[0]), 11.131_949f64.powi(2), 1e-3);
    assert_eq!(by_the_standard.warnings(), [""; 0]);
    for projected in
        [place([10.0, 10.0, 30.0, 30.0], [0.0, 0.0]), place([5e5, 5e5, 5e5 + 20.0, 5e5 + 20.0], [5e5, 5e5])]
    {
        assert_eq!(area(&projected.outlines()[0]), 4.0);
        assert!(projected.warnings()[0].contains("name no CRS"));
    }
}

/// The area, in square metres, of a box of longitudes and latitudes on a grid in an equal-area projection of a sphere.
fn equal_area(corners: [f64; 4], projection: &str, pixel: f64) -> f64 {
    let grid = grid_around([0.0, 0.0], pixel, crs(&format!("{projection} +R={RADIUS}")));
    let placement = zone(&format!("+proj=longlat +R={RADIUS}"), rectangle(corners)).place(&grid).unwrap();
    assert_eq!(placement.warnings(), [""; 0]);
    area(&placement.outlines()[0]) * pixel * pixel
}

#[test]
fn long_sides_bend_across_the_antimeridian_and_around_poles() {
    for ([west, south, east, north], projection, pixel) in [
        ([-10.0, 40.0, 30.0, 60.0], "+proj=laea +lat_0=52 +lon_0=10", 2e4),
        ([-178.0, -20.0, -170.0, -10.0], "+proj=laea +lat_0=-15 +lon_0=179", 2e4),
        ([-180.0, -90.0, 180.0, -80.0], "+proj=laea +lat_0=-90", 2e4),
        ([-60.0, -30.0, 20.0, 30.0], "+proj=moll +lon_0=150", 2e5),
    ] {
        let band = f64::to_radians(north).sin() - f64::to_radians(south).sin();
        let expected = RADIUS * RADIUS * f64::to_radians(east - west) * band;
        assert_close(equal_area([west, south, east, north], projection, pixel) / expected, 1.0, 1e-3);
    }
}

#[test]
fn zones_of_the_whole_globe_meet_a_small_raster_only_where_it_is() {
    let boxes = [[-180.0, -90.0, 180.0, 90.0], [-175.0, -80.0, -100.0, 80.0], [100.0, -10.0, 110.0, 10.0]];
    let zones = layer(&boxes.map(|corners| polygon(&[rectangle(corners)])));
    let placement = zones.place(&grid_around([5e5, 5.2e6], 10.0, crs("EPSG:32633"))).unwrap();
    assert_eq!(placement.outlines().iter().map(area).collect::<Vec<_>>(), [40_000.0, 0.0, 0.0]);
    assert_eq!(placement.warnings(), [""; 0]);
}

#[test]
fn longitudes_wrap_onto_a_grid_from_0_to_360() {
    let grid = PixelGrid::new(360, 180, [0.0, 1.0, 0.0, 90.0, 0.0, -1.0]).with_crs(crs("EPSG:4326"));
    let placement = zone("EPSG:4326", rectangle([-10.0, 0.0, 5.0, 2.0])).place(&grid).unwrap();
    assert_eq!(area(&placement.outlines()[0]), 30.0);
}

#[test]
fn a_projected_ring_around_the_pole_covers_a_cap() {
    let radius = 2.0 * RADIUS * 5f64.to_radians().sin();
    let circle = (0..720).map(|step| f64::from(step) * PI / 360.0).map(|at| [radius * at.cos(), radius * at.sin()]);
    let grid = PixelGrid::new(360, 180, [-180.0, 1.0, 0.0, 90.0, 0.0, -1.0]);
    let placement = zone(&format!("+proj=laea +lat_0=90 +R={RADIUS}"), circle.collect())
        .place(&grid.with_crs(crs(&format!("+proj=longlat +R={RADIUS}"))))
        .unwrap();
    assert_close(area(&placement.outlines()[0]), 3600.0, 0.1);
    assert_eq!(placement.warnings(), [""; 0]);
}

#[test]
fn a_zone_that_a_satellite_cannot_see_is_named() {
    let zones =
        layer(&[[-80.0, 0.0, -70.0, 10.0], [100.0, 0.0, 110.0, 10.0]].map(|corners| polygon(&[rectangle(corners)])));
    let grid = grid_around([0.0, 0.0], 54_000.0, crs("+proj=geos +h=35786023 +lon_0=-75 +datum=WGS84"));
    let placement = zones.place(&grid).unwrap();
    assert!(area(&placement.outlines()[0]) > 400.0 && placement.outlines()[1].is_empty());
    assert!(placement.warnings()[0].starts_with("feature 1: not all points"));
}

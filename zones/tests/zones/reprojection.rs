use std::f64::consts::PI;

use treefold_zones::{Crs, PixelGrid};

use crate::support::*;

const ESRI_BRITISH_GRID: &str = r#"PROJCS["British_National_Grid",GEOGCS["GCS_OSGB_1936",DATUM["D_OSGB_1936",
    SPHEROID["Airy_1830",6377563.396,299.3249646]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],
    PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",400000.0],PARAMETER["False_Northing",-100000.0],
    PARAMETER["Central_Meridian",-2.0],PARAMETER["Scale_Factor",0.9996012717],PARAMETER["Latitude_Of_Origin",49.0],
    UNIT["Meter",1.0]]"#;
const WKT2_UTM_33: &str = r#"PROJCRS["a ""quoted"" name",BASEGEOGCRS["WGS 84",
    DATUM["World Geodetic System 1984",ELLIPSOID["WGS 84",6378137,298.257223563]]],
    CONVERSION["UTM zone 33N",METHOD["Transverse Mercator"],
    PARAMETER["Longitude of natural origin",15,ANGLEUNIT["degree",0.0174532925199433]],
    PARAMETER["Scale factor at natural origin",0.9996],PARAMETER["False easting",500,LENGTHUNIT["kilometre",1000]]],
    CS[Cartesian,2],AXIS["(E)",east,LENGTHUNIT["metre",1]],AXIS["(N)",north,LENGTHUNIT["metre",1]]]"#;
const RADIUS: f64 = 6_371_000.0;

#[test]
fn points_land_where_proj_puts_them() {
    // From GDAL 3.13 and pyproj 3.7.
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
        ("EPSG:3844", [25.0, 46.0], [500120.367, 500031.315]),
        ("EPSG:3411", [10.0, 80.0], [889552.582, -622871.424]),
        ("EPSG:26717", [-81.0, 30.0], [499982.879, 3318578.967]),
        ("EPSG:9473", [135.0, -25.0], [299362.221, -2706085.980]),
        ("ESRI:54052", [20.0, 40.0], [2486827.950, 4452779.632]),
        ("EPSG:27200", [174.8, -41.3], [2660721.952, 5988090.192]),
        ("EPSG:4087", [14.2, 47.1], [1580736.769, 5243148.016]),
        ("EPSG:5514", [14.4, 50.1], [-744125.863, -1041424.275]),
        ("EPSG:7415", [5.0, 52.0], [128410.085, 445806.509]),
        ("EPSG:2039", [35.0, 32.0], [200137.812, 656336.668]),
        ("+proj=utm +zone=33 +ellps=intl +towgs84=-87,-98,-121", [14.2, 47.1], [439364.998, 5216781.066]),
    ] {
        let metres = miss(&place_mark("EPSG:4326", place, crs(system), expected).unwrap());
        assert!(metres < 0.05, "{system}: {metres} m off");
    }
}

#[test]
fn one_system_is_known_in_every_spelling() {
    let point = [439_000.0, 5_216_000.0];
    for (ours, theirs) in [
        ("+proj=utm +zone=33 +datum=WGS84 +units=m +no_defs", crs("32633")),
        ("+init=epsg:32633", crs(WKT2_UTM_33)),
        ("+init=epsg:32633 +units=m", crs("32633")),
        ("WGS 84 / UTM zone 33N", crs("urn:ogc:def:crs,crs:EPSG::32633,crs:EPSG::5773")),
        (ESRI_BRITISH_GRID, crs("EPSG:27700")),
        ("+proj=sinu +R=6371000", crs("ESRI:53008")),
        // The code is not known, but it is the same.
        ("EPSG:999999", crs("urn:ogc:def:crs:EPSG::999999")),
    ] {
        assert!(crs(ours).is_same_as(&theirs), "{ours}");
        let placement = place_mark(ours, point, theirs, point).unwrap();
        assert_eq!((area(&placement.outlines()[0]), miss(&placement)), (100.0, 0.0), "{ours}");
        assert_eq!(placement.warnings(), [""; 0]);
    }
}

#[test]
fn systems_that_differ_in_anything_are_not_the_same() {
    let utm = crs("EPSG:32633");
    for other in ["EPSG:32634", "EPSG:25833", "EPSG:32733", "+proj=utm +zone=33 +datum=WGS84 +units=ft", "EPSG:999999"]
    {
        assert!(!utm.is_same_as(&crs(other)), "{other}");
    }
    let east_and_north = "+proj=cass +lat_0=48.0384638888889 +lon_0=31.8041805555556 +a=6376045 +rf=310 +pm=ferro";
    assert!(!crs("EPSG:8044").is_same_as(&crs(east_and_north)));
    // The code in a WKT that was edited is stale.
    let edited =
        ESRI_BRITISH_GRID.replace("400000.0", "500000.0").replace("1.0]]", r#"1.0],AUTHORITY["EPSG","27700"]]"#);
    let placement = place_mark(&edited, [5e5, 2e5], crs("EPSG:27700"), [4e5, 2e5]).unwrap();
    assert_close(miss(&placement), 0.0, 0.01);
}

#[test]
fn what_the_registry_leaves_open_about_a_datum_is_told() {
    let warning = |from, to| place_mark(from, [-2.0, 49.0], crs(to), [4e5, -1e5]).unwrap().warnings().join("\n");
    assert!(warning("+proj=longlat +ellps=airy", "EPSG:27700").contains("taken as equal"));
    let florida = |pixel| {
        let grid = grid_around([499_982.9, 3_318_579.0], pixel, crs("EPSG:26717"));
        zone("EPSG:4326", rectangle([-81.1, 29.9, -80.9, 30.1])).place(&grid).unwrap().warnings().join("\n")
    };
    assert!(florida(1.0).contains("more than a pixel"));
    assert_eq!(florida(30.0), "");

    // It is judged where the zones are.
    let globe = PixelGrid::new(360, 180, [-180.0, 1.0, 0.0, 90.0, 0.0, -1.0]).with_crs(crs("EPSG:4326"));
    let warnings = |system| zone(system, rectangle([4e5, 2e5, 5e5, 3e5])).place(&globe).unwrap().warnings().len();
    assert_eq!(["EPSG:27700", "+proj=utm +zone=33 +ellps=bessel"].map(warnings), [0, 1]);

    let refused = |from, to| place_mark(from, [-117.0, 33.0], crs(to), [5e5, 3.6e6]);
    assert_fails(refused("EPSG:4326", "IAU_2015:49910"), &["EPSG:4326", "Mars", "celestial body", "name it"]);
    assert_fails(refused("+proj=longlat +ellps=bessel +nadgrids=@BETA2007.gsb", "EPSG:3857"), &["BETA2007.gsb"]);
    assert_fails(refused("EPSG:999999", "EPSG:3857"), &["not in PROJ's database"]);
}

#[test]
fn a_sphere_has_the_longitudes_of_wgs_84_for_any_datum() {
    // From pyproj, by way of WGS 84.
    let placement =
        place_mark("EPSG:4277", [-1.5, 53.5], crs("+proj=sinu +R=6371007.181"), [-99312.550, 5948963.825]).unwrap();
    assert_close(miss(&placement), 0.0, 0.05);
}

#[test]
fn text_that_is_no_system_is_refused() {
    let nested = ["A[".repeat(100_000), r#"{"type": "BoundCRS", "source_crs": "#.repeat(20_000)];
    for text in [
        "",
        "utm",
        "Amersfoort / RD",
        "+proj=bogus",
        "GEOGCS[\"open",
        "EPSG\0:4326x",
        "+proj=geocent",
        &nested[0],
        &nested[1],
    ] {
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
        ([-110.0, -50.0, -10.0, 70.0], "+proj=igh", 2.1e5),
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
fn a_satellite_counts_the_part_of_a_zone_that_it_sees() {
    // An orthographic view shows the hemisphere around (0, 0), and a box in it has the area below.
    let seen = |[west, south, east, north]: [f64; 4]| {
        let across = east.min(90.0).to_radians().sin() - west.clamp(-90.0, 90.0).to_radians().sin();
        let integral = |latitude: f64| latitude.to_radians() / 2.0 + (2.0 * latitude).to_radians().sin() / 4.0;
        RADIUS * RADIUS * across * (integral(north) - integral(south))
    };
    for corners in [[-10.0, 0.0, 5.0, 10.0], [40.0, 10.0, 150.0, 70.0], [-180.0, -90.0, 180.0, 90.0]] {
        assert_close(equal_area(corners, "+proj=ortho", 65_000.0) / seen(corners), 1.0, 1e-3);
    }
    let zones =
        layer(&[[-80.0, 0.0, -70.0, 10.0], [100.0, 0.0, 110.0, 10.0]].map(|corners| polygon(&[rectangle(corners)])));
    let grid = grid_around([0.0, 0.0], 54_000.0, crs("+proj=geos +h=35786023 +lon_0=-75 +datum=WGS84"));
    let placement = zones.place(&grid).unwrap();
    assert!(area(&placement.outlines()[0]) > 400.0 && placement.outlines()[1].is_empty());
    assert_eq!(placement.warnings(), [""; 0]);
}

#[test]
fn a_map_may_reach_beyond_what_its_projection_can_show() {
    let south = zone("EPSG:4326", rectangle([-180.0, -90.0, 180.0, 0.0]));
    let placement = south.place(&grid_around([0.0, 0.0], 2.2e5, crs("EPSG:3857"))).unwrap();
    assert_close(area(&placement.outlines()[0]), 100.0 * 2.0 * PI * 6_378_137.0 / 2.2e5, 1e-3);

    let antipodes = zone("EPSG:4326", rectangle([100.0, 20.0, 140.0, 50.0]));
    let world = grid_around([0.0, 0.0], 1.3e5, crs("+proj=laea +lat_0=-35 +lon_0=-60 +datum=WGS84"));
    assert_fails(antipodes.place(&world), &["feature 0", "tears the shape"]);
}

#[test]
fn a_zone_that_crosses_from_one_shift_of_a_datum_to_another_stays_whole() {
    // NAD27 has other shifts for Canada than for the United States, and the pixels here are 5 cm.
    let grid = PixelGrid::new(8_000_000, 20_000_000, [3e5, 0.05, 0.0, 5.9e6, 0.0, -0.05]).with_crs(crs("EPSG:26714"));
    let placement = zone("EPSG:4326", rectangle([-99.1, 46.0, -99.0, 52.0])).place(&grid).unwrap();
    assert_close(placement.outlines()[0].rows().len() as f64 * 0.05, 667_000.0, 500.0);
}

#[test]
fn a_grid_on_a_rotated_pole_is_no_grid_of_longitudes() {
    let rotated = crs("+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +lon_0=18 +datum=WGS84");
    // From pyproj. Models also count such longitudes from 0 to 360.
    for x in [-5.132_644_8, 354.867_355_2] {
        let grid = grid_around([x, -0.472_428_09], 1e-5, rotated.clone());
        let placement = zone("EPSG:4326", rectangle([9.9999, 49.9999, 10.0001, 50.0001])).place(&grid).unwrap();
        assert_close(miss(&placement), 0.0, 0.05);
    }
}

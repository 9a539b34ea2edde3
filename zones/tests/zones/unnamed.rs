//! Zones or rasters that name no system.

use treefold_zones::PixelGrid;

use crate::support::*;

const MODIS: &str = "+proj=sinu +R=6371007.181";

#[test]
fn geojson_is_longitude_and_latitude_whenever_its_numbers_can_be() {
    let place = |corners, grid| layer(&[polygon(&[rectangle(corners)])]).place(&grid).unwrap();
    let on_mercator = place([0.0, 0.0, 0.001, 0.001], grid_around([0.0, 0.0], 10.0, crs("EPSG:3857")));
    assert_close(area(&on_mercator.outlines()[0]), 11.131_949f64.powi(2), 1e-3);
    assert_eq!(on_mercator.warnings(), [""; 0]);

    // As metres, this box in Germany would lie on the tile.
    let in_the_gulf_of_guinea = place([10.0, 50.0, 11.0, 51.0], grid_around([0.0, 0.0], 4633.0, crs(MODIS)));
    assert!(in_the_gulf_of_guinea.outlines()[0].is_empty());
    assert!(in_the_gulf_of_guinea.warnings()[0].starts_with("no zone overlaps"));

    let projected = place([5e5, 5e5, 5e5 + 20.0, 5e5 + 20.0], grid_around([5e5, 5e5], 10.0, crs("EPSG:3857")));
    assert_eq!(area(&projected.outlines()[0]), 4.0);
    assert!(projected.warnings()[0].contains("name no CRS"));
}

#[test]
fn degrees_are_never_read_as_the_metres_of_a_raster_without_a_system() {
    let tile = PixelGrid::new(240, 240, [0.0, 4633.0, 0.0, 1_111_920.0, 0.0, -4633.0]);
    let germany = layer(&[polygon(&[rectangle([10.0, 50.0, 11.0, 51.0])])]);
    for zones in [germany.clone(), germany.with_crs(crs("EPSG:4258"))] {
        assert_fails(zones.place(&tile), &["the raster's coordinates", "are not longitude and latitude"]);
    }
    let degrees = PixelGrid::new(360, 180, [-180.0, 1.0, 0.0, 90.0, 0.0, -1.0]);
    let in_metres = zone("EPSG:3857", rectangle([-1e6, -1e6, 1e6, 1e6]));
    assert_fails(in_metres.place(&degrees), &["look like longitude and latitude"]);
}

#[test]
fn the_plan_of_a_site_has_no_place_on_the_globe() {
    let site = grid_around([0.0, 0.0], 1.0, crs(r#"LOCAL_CS["site",UNIT["metre",1]]"#));
    let placement = layer(&[polygon(&[rectangle([10.0, 50.0, 12.0, 53.0])])]).place(&site).unwrap();
    assert_eq!(area(&placement.outlines()[0]), 6.0);
}

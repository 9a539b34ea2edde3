//! Around the globe, and across the antimeridian.

use treefold_zones::{Layer, PixelGrid, PixelRule, Rasterizer};

use crate::support::*;

/// Pixels of one degree.
fn degrees(west: f64, width: usize) -> PixelGrid {
    PixelGrid::new(width, 180, [west, 1.0, 0.0, 90.0, 0.0, -1.0])
}

fn covered(zones: &Layer, grid: &PixelGrid) -> f64 {
    let placement = zones.place(grid).unwrap();
    assert!(placement.warnings().iter().all(|warning| warning.contains("names no CRS")), "{:?}", placement.warnings());
    area(&placement.outlines()[0])
}

#[test]
fn each_longitude_counts_once_on_any_global_grid() {
    for (west, width) in [(0.0, 360), (-180.0, 360), (-0.5, 361), (-180.5, 361), (-182.0, 364)] {
        for [left, right] in [[-10.0, 5.0], [170.0, 180.0], [-180.0, 180.0], [175.25, 190.0], [0.0, 360.0]] {
            let unnamed = layer(&[polygon(&[rectangle([left, 0.0, right, 2.0])])]);
            for zones in [unnamed.clone(), unnamed.with_crs(crs("EPSG:4326"))] {
                for grid in [degrees(west, width), degrees(west, width).with_crs(crs("EPSG:4326"))] {
                    assert_eq!(covered(&zones, &grid), 2.0 * (right - left), "{left} to {right} on {grid:?}");
                }
            }
        }
    }
}

#[test]
fn the_margin_of_a_padded_grid_is_not_read() {
    let grid = degrees(-185.0, 370).with_crs(crs("EPSG:4326"));
    let placement = zone("EPSG:4326", rectangle([176.0, 0.0, 179.0, 1.0])).place(&grid).unwrap();
    let mut rasterizer = Rasterizer::new(PixelRule::Fraction);
    assert_eq!(rasterizer.cover(&placement.outlines()[0], 0..370, 0..180)[0].columns, 361..364);
}

#[test]
fn a_cylindrical_map_may_run_past_the_antimeridian() {
    let metres = 6_378_137.0 * 1f64.to_radians();
    let pacific = PixelGrid::new(100, 100, [130.0 * metres, metres, 0.0, 50.0 * metres, 0.0, -metres]);
    for [left, right] in [[140.0, 150.0], [-170.0, -160.0], [175.0, 185.0]] {
        let zones = zone("EPSG:4326", rectangle([left, 0.0, right, 2.0]));
        assert_close(covered(&zones, &pacific.clone().with_crs(crs("EPSG:4087"))), 20.0, 1e-6);
    }
}

fn signed_area(ring: &Ring) -> f64 {
    ring.windows(2).map(|side| (side[0][0] - side[1][0]) * (side[0][1] + side[1][1]) / 2.0).sum()
}

#[test]
fn written_zones_follow_rfc_7946() {
    let any_grid = degrees(0.0, 360);
    let mut open_shell = reversed(rectangle([170.0, 0.0, 190.0, 10.0]));
    open_shell.pop();
    let zones = layer(&[polygon(&[open_shell, rectangle([171.0, 1.0, 172.0, 3.0])])]);
    let written = &zones.to_lon_lat(&any_grid).unwrap()[0];
    let areas: Vec<Vec<_>> = written.iter().map(|polygon| polygon.iter().map(signed_area).collect()).collect();
    assert_eq!(areas, [vec![100.0], vec![100.0, -2.0]]);
    assert!(written.iter().flatten().all(|ring| ring.first() == ring.last()));
    assert!(written.iter().flatten().flatten().all(|[x, _]| x.abs() <= 180.0));

    // From pyproj. Zones that name no system take the raster's.
    let field = layer(&[polygon(&[rectangle([5e5, 5e6, 500_040.0, 5_000_040.0])])]);
    let utm = grid_around([5e5, 5e6], 10.0, crs("EPSG:32633"));
    for written in
        [field.to_lon_lat(&utm), field.clone().with_crs(crs("EPSG:32633")).to_lon_lat(&any_grid.with_crs(crs("4326")))]
    {
        let corners = [[15.0, 45.153_477_183], [15.000_508_876, 45.153_477_182], [15.000_508_879, 45.153_837_25]];
        assert_eq!(written.unwrap()[0][0][0][..3], corners);
    }
    assert_fails(field.to_lon_lat(&plain_grid(9)), &["GeoJSON is in longitude and latitude", "unnamed"]);

    let fiji = zone("EPSG:32760", rectangle([7e5, 8e6, 9e5, 8.1e6])).to_lon_lat(&utm).unwrap();
    let sides: Vec<_> = fiji[0].iter().map(|polygon| polygon[0].iter().all(|[x, _]| *x > 0.0)).collect();
    assert_eq!(sides, [false, true]);
}

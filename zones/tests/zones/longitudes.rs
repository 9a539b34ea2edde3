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
    let grids = [pacific.with_crs(crs("EPSG:4087")), degrees(130.0, 100).with_crs(crs("EPSG:4326"))];
    for [left, right] in [[140.0, 150.0], [-170.0, -160.0], [175.0, 185.0], [190.0, 200.0]] {
        let corners = [left, 0.0, right, 2.0];
        let turned = [left - 150.0, 0.0, right - 150.0, 2.0].map(|degrees| degrees * metres);
        for zones in [
            zone("EPSG:4326", rectangle(corners)),
            zone("EPSG:4087", rectangle(corners.map(|degrees| degrees * metres))),
            zone("+proj=eqc +lon_0=150 +datum=WGS84", rectangle(turned)),
        ] {
            grids.iter().for_each(|grid| assert_close(covered(&zones, grid), 20.0, 1e-6));
        }
    }
}

#[test]
fn metres_that_are_labelled_as_degrees_do_not_wrap() {
    let grid = grid_around([5e5, 5e6], 30.0, crs("EPSG:4326"));
    assert_eq!(covered(&zone("EPSG:4326", rectangle([5e5, 5e6, 500_900.0, 5_000_900.0])), &grid), 900.0);
}

#[test]
fn projected_zones_cross_the_cuts_of_a_world_map() {
    // Both maps of each pair keep areas.
    let square = rectangle([-1e6, -1e6, 1e6, 1e6]);
    for centre in ["+lat_0=60 +lon_0=178", "+lat_0=-90", "+lat_0=-85 +lon_0=30"] {
        for world in ["+proj=moll", "+proj=cea", "+proj=sinu"] {
            let zones = zone(&format!("+proj=laea {centre} +R=6371000"), square.clone());
            let grid = PixelGrid::new(4100, 2100, [-2.05e7, 1e4, 0.0, 1.05e7, 0.0, -1e4]);
            let found = area(&zones.place(&grid.with_crs(crs(&format!("{world} +R=6371000")))).unwrap().outlines()[0]);
            assert!((found / 4e4 - 1.0).abs() < 1e-3, "{centre} on {world}: {found}");
        }
    }
    // A triangle from the rim of Mollweide's ellipse to its pole.
    let (radius, depth) = (6_371_000.0 * 2f64.sqrt(), 0.9f64);
    let rim = 2.0 * radius * (1.0 - depth * depth).sqrt();
    let zones = zone("+proj=moll +R=6371000", vec![[rim, -depth * radius], [0.0, -radius], [-rim, -depth * radius]]);
    let grid = degrees(-180.0, 360).with_crs(crs("+proj=longlat +R=6371000"));
    let placement = zones.place(&grid).unwrap();
    let band = |row: usize| (90.0 - row as f64).to_radians().sin() - (89.0 - row as f64).to_radians().sin();
    let spans = Rasterizer::new(PixelRule::Fraction).cover(&placement.outlines()[0], 0..360, 0..180).to_vec();
    let on_the_sphere: f64 = spans.iter().map(|span| span.fraction * span.columns.len() as f64 * band(span.row)).sum();
    assert_close(on_the_sphere * 1f64.to_radians() * 6_371_000f64.powi(2) / (rim * (1.0 - depth) * radius), 1.0, 3e-3);
}

fn signed_area(ring: &Ring) -> f64 {
    ring.windows(2).map(|side| (side[0][0] - side[1][0]) * (side[0][1] + side[1][1]) / 2.0).sum()
}

#[test]
fn written_zones_follow_rfc_7946() {
    let any_grid = degrees(0.0, 360);
    let mut open_shell = reversed(rectangle([170.0, 0.0, 190.0, 10.0]));
    open_shell.pop();
    let line = vec![[175.0, 2.0], [176.0, 2.0], [175.0, 2.0]];
    let zones = layer(&[polygon(&[open_shell, line, rectangle([171.0, 1.0, 172.0, 3.0])])]);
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

    let local = layer(&[polygon(&[rectangle([150.0, 0.0, 400.0, 10.0])])]);
    assert_fails(local.to_lon_lat(&PixelGrid::new(9, 9, [0.0, 50.0, 0.0, 450.0, 0.0, -50.0])), &["unnamed"]);

    // The arms of a U come apart, and a hole on the cut becomes two bays.
    let u = vec![
        [170.0, 0.0],
        [190.0, 0.0],
        [190.0, 4.0],
        [175.0, 4.0],
        [175.0, 6.0],
        [190.0, 6.0],
        [190.0, 9.0],
        [170.0, 9.0],
    ];
    let cut = layer(&[polygon(&[u, rectangle([179.0, 1.0, 182.0, 2.0])])]).to_lon_lat(&degrees(0.0, 360)).unwrap();
    let mut areas: Vec<Vec<_>> = cut[0].iter().map(|polygon| polygon.iter().map(signed_area).collect()).collect();
    areas.sort_by(|a, b| a[0].total_cmp(&b[0]));
    assert_eq!(areas, [[30.0], [38.0], [79.0]]);
    let cap = zone("EPSG:3031", rectangle([-1e6, -1e6, 1e6, 1e6])).to_lon_lat(&utm).unwrap();
    assert_eq!((cap[0].len(), cap[0][0].len()), (1, 1));

    let fiji = zone("EPSG:32760", rectangle([7e5, 8e6, 9e5, 8.1e6])).to_lon_lat(&utm).unwrap();
    let sides: Vec<_> = fiji[0].iter().map(|polygon| polygon[0].iter().all(|[x, _]| *x > 0.0)).collect();
    assert_eq!(sides, [false, true]);
}

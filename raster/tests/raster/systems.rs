//! Coordinate systems of rasters.

use treefold_raster::{Crs, Input, Raster, Source, Statistic, Transform, WriteOptions, ZonalOptions, Zones};

use crate::support::*;

/// Four pixels of 100 km around a point.
fn in_system(system: &str, [x, y]: [f64; 2]) -> Raster {
    let transform = Transform::from_gdal([x - 1e5, 1e5, 0.0, y + 1e5, 0.0, -1e5]);
    band(2, &[1u8, 2, 3, 4]).with_transform(transform).with_crs(Crs::Text(system.into()))
}

fn written(raster: &Raster) -> Raster {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tif");
    cpu_job().write(&Source::bands(raster, &[]).unwrap(), &path, &WriteOptions::new()).unwrap();
    Raster::from_bytes("written", std::fs::read(path).unwrap()).unwrap()
}

fn mixed(a: &Raster, b: &Raster) -> treefold_raster::Result<Source> {
    Source::expression(&[Input::new("a", a, 1), Input::new("b", b, 1)], "a + b", None)
}

#[test]
fn rasters_mix_if_their_systems_are_the_same_in_any_spelling() {
    let utm = in_system("EPSG:32633", [5e5, 5e6]);
    let spelled_out = in_system("+proj=tmerc +lon_0=15 +k=0.9996 +x_0=500000 +datum=WGS84", [5e5, 5e6]);
    for other in [written(&utm), written(&spelled_out), spelled_out] {
        mixed(&utm, &other).unwrap();
    }
    for other in ["EPSG:25833", "+proj=utm +zone=33 +datum=WGS84 +units=ft"] {
        let other = written(&in_system(other, [5e5, 5e6]));
        assert_says(&message(mixed(&utm, &other)), &["coordinate reference systems differ"]);
    }
}

#[test]
fn a_written_raster_keeps_its_place_in_any_system() {
    let ring = "[[14.3, 47.2], [14.4, 47.2], [14.4, 47.3]]";
    let zones = Zones::from_geojson(&format!(r#"{{"type": "Polygon", "coordinates": [{ring}]}}"#)).unwrap();
    // Where pyproj puts 14.2° east and 47.1° north. The zone lies to the north-east.
    for (system, place) in [
        ("EPSG:4087", [1_580_736.8, 5_243_148.0]),
        ("+proj=moll +datum=WGS84", [1_119_839.0, 5_566_484.7]),
        ("+proj=sinu +R=6371007.181", [1_074_837.7, 5_237_286.9]),
    ] {
        let source = Source::bands(&written(&in_system(system, place)), &[]).unwrap();
        let report = cpu_job().zonal(&source, &zones, &ZonalOptions::new()).unwrap();
        assert_eq!(report.records().next().unwrap().number(Statistic::Mean), Some(2.0), "{system}");
    }
}

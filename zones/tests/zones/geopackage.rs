use std::path::PathBuf;

use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;
use treefold_zones::{Attribute, Layer, LayerInfo};

use crate::support::*;

const SCHEMA: &str = r#"
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE gpkg_spatial_ref_sys (srs_id, organization, organization_coordsys_id, definition);
    INSERT INTO gpkg_spatial_ref_sys VALUES (7, 'epsg', 32633, 'undefined');
    CREATE TABLE gpkg_geometry_columns (table_name, column_name, srs_id);
    INSERT INTO gpkg_geometry_columns VALUES ('my "fields"', 'geom', 7);
    CREATE TABLE "my ""fields""" (
        fid INTEGER PRIMARY KEY, geom GEOMETRY, crop TEXT DEFAULT 'rye', wet BOOLEAN DEFAULT 1, yield REAL
    );"#;

fn package(geometries: &[Option<Vec<u8>>], more_sql: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("50% of the fields#1.gpkg");
    let database = Connection::open(&path).unwrap();
    database.execute_batch(&format!("{SCHEMA} {more_sql}")).unwrap();
    for wkb in geometries {
        let blob = wkb.as_ref().map(|wkb| [b"GP\0\x03\0\0\0\0".as_slice(), &[0; 32], wkb].concat());
        database.execute(r#"INSERT INTO "my ""fields""" (geom) VALUES (?)"#, [blob]).unwrap();
    }
    (folder, path)
}

/// A big-endian polygon whose points have `ordinates` numbers each.
fn polygon_wkb(code: u32, ordinates: usize, ring: &Ring) -> Vec<u8> {
    let header = [code, 1, ring.len() as u32].into_iter().flat_map(u32::to_be_bytes);
    let points =
        ring.iter().flat_map(|&[x, y]| [x, y, 7.0, 8.0].into_iter().take(ordinates)).flat_map(f64::to_be_bytes);
    [0].into_iter().chain(header).chain(points).collect()
}

/// The little-endian start of a geometry.
fn start(code: u32, count: u32) -> Vec<u8> {
    [[1].as_slice(), &code.to_le_bytes(), &count.to_le_bytes()].concat()
}

#[test]
fn geometries_ids_and_attributes_are_read() {
    let (small, large) = (rectangle([0.0, 0.0, 1.0, 2.0]), rectangle([5.0, 5.0, 8.0, 8.0]));
    let multi = [start(3006, 2), polygon_wkb(3003, 4, &small), polygon_wkb(0x8000_0003, 3, &large)].concat();
    let (folder, path) = package(&[Some(polygon_wkb(3, 2, &small)), None, Some(multi)], "");
    let layer = Layer::open(path).unwrap();
    assert_eq!(areas(&layer), [2.0, 0.0, 11.0]);
    assert_eq!(layer.crs().unwrap().epsg(), Some(32633));
    assert_eq!(layer.features()[2].id(), Some(&Attribute::Integer(3)));
    assert_eq!(json!(layer.features()[0].properties()), json!({"crop": "rye", "wet": true, "yield": null}));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "reading leaves no files behind");
}

#[test]
fn one_of_several_layers_must_be_named_and_views_are_not_run() {
    let endless =
        "CREATE VIEW endless AS WITH RECURSIVE r(geom) AS (SELECT NULL UNION ALL SELECT NULL FROM r) SELECT * FROM r;
                   INSERT INTO gpkg_geometry_columns VALUES ('endless', 'geom', 7);";
    let (_folder, path) = package(&[None], endless);
    assert_fails(Layer::open(&path), &["2 layers", "\"endless\"", "fields"]);
    assert_fails(Layer::open_named(&path, "roads"), &["no layer \"roads\""]);
    assert_fails(Layer::open_named(&path, "endless"), &["not a table"]);
    assert_eq!(Layer::open_named(&path, "my \"fields\"").unwrap().features().len(), 1);
}

#[test]
fn absurd_counts_deep_nesting_and_curves_are_refused() {
    for (wkb, phrase) in [
        (start(3, u32::MAX), "4294967295 rings"),
        (start(6, u32::MAX), "4294967295 members"),
        ([start(3, 1), vec![0xff; 4]].concat(), "4294967295 points"),
        (start(7, 1).repeat(100_000), "nest more than"),
        (start(10, 0), "CONVERT_TO_LINEAR"),
        (polygon_wkb(3, 2, &rectangle([0.0, 0.0, f64::NAN, 1.0])), "not finite"),
    ] {
        let (_folder, path) = package(&[None, Some(wkb)], "");
        assert_fails(Layer::open(path), &["feature 1", phrase]);
    }
}

#[cfg(unix)]
#[test]
fn the_changes_of_an_open_editor_are_seen_through_a_link() {
    let (folder, path) = package(&[None], "");
    let editor = Connection::open(&path).unwrap();
    editor.execute(r#"UPDATE "my ""fields""" SET crop = 'oats'"#, []).unwrap();
    let link = folder.path().join("link.gpkg");
    std::os::unix::fs::symlink(&path, &link).unwrap();
    for path in [path, link] {
        assert_eq!(json!(Layer::open(path).unwrap().features()[0].properties())["crop"], "oats");
    }
}

#[test]
fn each_layer_is_described_even_beside_one_that_cannot_be_read() {
    let square = Some(polygon_wkb(3, 2, &rectangle([1.0, 2.0, 3.0, 5.0])));
    let (_folder, path) = package(&[square, None], "INSERT INTO gpkg_geometry_columns VALUES ('gone', 'geom', 7);");
    assert!(LayerInfo::is_vector(&path));
    let [gone, fields] = LayerInfo::of_file(path).unwrap().try_into().unwrap();
    assert!(gone.name.unwrap() == "gone" && gone.problem.unwrap().contains("not a table"));
    assert_eq!((fields.features, fields.zones, fields.bounds), (2, 1, Some([1.0, 2.0, 3.0, 5.0])));
    assert_eq!(json!([fields.name, fields.crs]), json!(["my \"fields\"", "EPSG:32633"]));
    assert_eq!(json!(fields.fields), json!([["crop", "text"], ["wet", "boolean"], ["yield", "empty"]]));
}

use serde_json::json;
use treefold_zones::Layer;

use crate::support::*;

const SQUARE: &str = r#"{"coordinates": [[[0, 0, 9], [2, 0, 9], [2, 2, 9], [0, 2, null]]], "type": "Polygon"}"#;

fn feature(properties: &str) -> String {
    format!(r#"{{"type": "Feature", "id": "a", "properties": {properties}, "geometry": {SQUARE}}}"#)
}

#[test]
fn every_container_is_read() {
    let one = feature("null");
    for (text, count) in [
        (SQUARE.to_owned(), 1),
        (one.clone(), 1),
        (format!(r#"{{"features": [{one}, {one}], "type": "FeatureCollection", "bbox": [0, 0, 2, 2]}}"#), 2),
        (format!("{one}\r\n{one}\r\n"), 2),
        (format!("\u{1e}{one}\n\u{1e}{one}\n"), 2),
        (format!("[{one}, {SQUARE}]"), 2),
        (format!(r#"{{"type": "GeometryCollection", "geometries": [{SQUARE}, {{"type": "Point"}}]}}"#), 1),
    ] {
        assert_eq!(areas(&Layer::from_geojson(&text).unwrap()), vec![4.0; count], "{text}");
    }
}

#[test]
fn files_are_read_in_the_encodings_that_editors_save() {
    let text = feature("{\"z\": 9007199254740993,\r\n\"name\": \"São\"}");
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(order).collect();
    let latin1 = text.chars().map(|character| character as u8).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ZONES.GEOJSON");
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), latin1] {
        std::fs::write(&path, bytes).unwrap();
        let layer = Layer::open(&path).unwrap();
        let feature = &layer.features()[0];
        assert_eq!(json!(feature.properties()).to_string(), r#"{"z":9007199254740993,"name":"São"}"#);
        assert_eq!(json!(feature.id()), "a");
    }
}

#[test]
fn the_old_crs_member_is_read_in_its_spellings() {
    for (member, code) in [
        (json!({"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32633"}}), 32633),
        (json!({"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}), 4326),
        (json!({"type": "name", "properties": {"name": "http://www.opengis.net/def/crs/EPSG/0/3857"}}), 3857),
        (json!({"type": "EPSG", "properties": {"code": 2056}}), 2056),
    ] {
        let text = json!({"type": "FeatureCollection", "crs": member, "features": []}).to_string();
        assert_eq!(Layer::from_geojson(&text).unwrap().crs().unwrap().epsg(), Some(code));
    }
}

#[test]
fn features_without_polygons_keep_their_place() {
    let line = json!({"type": "LineString", "coordinates": [[0, 0], [5, 5]]});
    let layer = layer(&[json!(null), polygon(&[rectangle([0.0, 0.0, 1.0, 3.0])]), line, polygon(&[])]);
    assert_eq!(areas(&layer), [0.0, 3.0, 0.0, 0.0]);
    assert_eq!(layer.warnings(), ["features 0, 2, 3: no polygon, so no pixels"]);
}

#[test]
fn bad_text_is_refused_with_its_place() {
    for (text, phrase) in [
        ("", "no text"),
        ("{\"type\": \"Feature\",\n \"geometry\": ", "line 2"),
        (r#"{"type": "Topology"}"#, "\"Topology\" is not a GeoJSON geometry"),
        (r#"{"type": "FeatureCollection"}"#, "no \"features\""),
        (r#"{"type": "Polygon", "coordinates": [[0, 0], [1, 1]]}"#, "feature 0: in the coordinates"),
        (r#"{"type": "Polygon", "coordinates": [[[0], [1], [2]]]}"#, "a position"),
        (r#"{"type": "Polygon", "coordinates": [[[0, 1e999]]]}"#, "out of range"),
        (r#"[{"type": "Point", "crs": "EPSG:4326"}, {"type": "Point", "crs": "EPSG:3857"}]"#, "two systems"),
    ] {
        assert_fails(Layer::from_geojson(text), &[phrase]);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let brackets = "[".repeat(200_000) + &"]".repeat(200_000);
    let collections = r#"{"type": "GeometryCollection", "geometries": ["#.repeat(100_000);
    assert_fails(Layer::from_geojson(&collections), &["recursion limit"]);
    assert_fails(Layer::from_geojson(&feature(&format!("{{\"a\": {brackets}}}"))), &["recursion limit"]);
    assert_fails(Layer::from_geojson(&brackets), &["not valid GeoJSON"]);
    assert_fails(
        Layer::from_geojson(&format!(r#"{{"type": "Polygon", "coordinates": {brackets}}}"#)),
        &["coordinates"],
    );
}

#[test]
fn other_formats_get_the_command_that_converts_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("zones.kml");
    assert_fails(Layer::open(&path), &["zones.kml"]);
    std::fs::write(&path, "<kml></kml>").unwrap();
    assert_fails(Layer::open(&path), &["ogr2ogr zones.gpkg", "zones.kml"]);
}

#[test]
fn attributes_that_are_not_finite_are_null() {
    let layer = Layer::from_geojson(&feature(r#"{"a\\": NaN, "b": [-Infinity, Infinity], "NaN": "\" NaN"}"#)).unwrap();
    assert_eq!(json!(layer.features()[0].properties()), json!({"a\\": null, "b": [null, null], "NaN": "\" NaN"}));
}

//! `treefold info`.

use serde_json::json;
use treefold::DType;

use crate::support::Folder;

#[test]
fn a_raster_is_described_in_each_format() {
    let folder = Folder::new();
    folder.raster("a.tif", DType::U8, [2, 1, 3], &[1.0; 6]);
    let found = folder.run("info a.tif -f json").succeeded().json();
    let facts = json!([found["width"], found["height"], found["crs"], found["bounds"], found["overviews"]]);
    assert_eq!(facts, json!([3, 1, null, [0.0, 0.0, 3.0, 1.0], []]));
    let second = json!({"band": 2, "name": null, "nodata": 99, "scale": 1.0, "offset": 0.0, "unit": null});
    assert_eq!(found["bands"][1], second);
    let csv = folder.run("info a.tif -f csv").succeeded().stdout;
    assert!(csv.lines().count() == 3 && csv.ends_with(",2,,99,1.0,0.0,\n"), "{csv}");
    assert!(folder.run("info a.tif").succeeded().stdout.contains("\ncrs         none\nbounds      0, 0, 3, 1\n"));
}

#[test]
fn a_vector_file_lists_its_fields_as_text() {
    let folder = Folder::new();
    let triangle = json!({"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [0, 1], [0, 0]]]});
    folder.write("z.json", json!({"type": "Feature", "properties": {"=\u{1b}a": 1}, "geometry": triangle}).to_string());
    let layer = &folder.run("info z.json -f json").succeeded().json()["layers"][0];
    assert_eq!(json!([layer["zones"], layer["bounds"]]), json!([1, [0.0, 0.0, 2.0, 1.0]]));
    assert!(folder.run("info z.json").succeeded().stdout.ends_with("=\\u{1b}a  integer\n"));
    assert!(folder.run("info z.json -f csv").succeeded().stdout.ends_with(",'=\\u{1b}a,integer\n"));
    folder.run("info z.json --preview z.png").failed(1, &["z.json", "no preview"]);
    #[cfg(unix)]
    assert!(folder.shell("cat z.json | treefold info /dev/stdin").succeeded().stdout.contains("integer"));
}

#[test]
fn what_cannot_be_described_or_drawn_is_named() {
    let folder = Folder::new();
    folder.raster("a.tif", DType::U8, [1, 1, 2], &[1.0, 2.0]);
    folder.run("info a.tif --preview a.png --device gpu").succeeded();
    folder.run("info a.tif --preview a.png").failed(1, &["a.png", "--overwrite"]);
    folder.run("info a.tif --preview a.png --overwrite --rgb 1,1,1").succeeded();
    folder.run("info a.tif --preview b.png --rgb 3,2,1").failed(1, &["no band 3"]);
    folder.run("info a.tif --preview b.png --band 2").failed(1, &["no band 2"]);
    folder.run("info a.tif --preview b.png --rgb 1,1").failed(2, &["three bands"]);
    folder.run("info a.png").failed(1, &["PNG", "gdal_translate"]);
    folder.run("info b.png").failed(1, &["b.png"]);
}

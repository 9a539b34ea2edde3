use std::fs;

use serde_json::json;
use treefold_zones::{Layer, Result};

use crate::support::*;

const POLYGON_Z: u32 = 15;

fn shape(rings: &[Ring]) -> Vec<u8> {
    let points = rings.concat();
    let mut bytes = [POLYGON_Z.to_le_bytes().as_slice(), &[0; 32]].concat();
    bytes.extend([rings.len(), points.len()].iter().flat_map(|&count| (count as u32).to_le_bytes()));
    bytes.extend((0..rings.len()).flat_map(|ring| (rings[..ring].concat().len() as u32).to_le_bytes()));
    bytes.extend(points.iter().flatten().flat_map(|ordinate| ordinate.to_le_bytes()));
    bytes.extend(vec![0x40; 16 + 8 * points.len()]);
    bytes
}

fn words(bytes: usize) -> [u8; 4] {
    (bytes as u32 / 2).to_be_bytes()
}

fn with_header(body: &[u8]) -> Vec<u8> {
    [9994u32.to_be_bytes().as_slice(), &[0; 20], &words(100 + body.len()), &[0; 72], body].concat()
}

/// The .shp and its .shx.
fn files(shapes: &[Vec<u8>]) -> [Vec<u8>; 2] {
    let (mut shp, mut shx) = (Vec::new(), Vec::new());
    for shape in shapes {
        shx.extend([words(100 + shp.len()), words(shape.len())].concat());
        shp.extend([[0; 4].as_slice(), &words(shape.len()), shape].concat());
    }
    [with_header(&shp), with_header(&shx)]
}

/// Fields are a name, a type, a width and decimals.
fn table(fields: &[(&str, u8, u8, u8)], records: &[&[u8]]) -> Vec<u8> {
    let mut dbf = vec![3, 0, 0, 0];
    dbf.extend((records.len() as u32).to_le_bytes());
    dbf.extend([33 + 32 * fields.len(), records[0].len()].iter().flat_map(|&len| (len as u16).to_le_bytes()));
    dbf.resize(32, 0);
    for &(name, kind, width, decimals) in fields {
        let mut descriptor = [0; 32];
        descriptor[..name.len()].copy_from_slice(name.as_bytes());
        (descriptor[11], descriptor[16], descriptor[17]) = (kind, width, decimals);
        dbf.extend(descriptor);
    }
    [dbf, vec![0x0d], records.concat()].concat()
}

/// Opens the first of these files, given by extension.
fn open(files: &[(&str, &[u8])]) -> Result<Layer> {
    let folder = tempfile::tempdir().unwrap();
    let path = |extension: &str| folder.path().join("zones").with_extension(extension);
    files.iter().for_each(|(extension, bytes)| fs::write(path(extension), bytes).unwrap());
    Layer::open(path(files[0].0))
}

fn shell(corners: [f64; 4]) -> Ring {
    reversed(rectangle(corners))
}

fn square() -> Vec<u8> {
    shape(&[shell([0.0, 0.0, 2.0, 2.0])])
}

#[test]
fn rings_are_nested_whatever_their_order() {
    let [lake, island, pond] = [[1.0, 1.0, 9.0, 9.0], [2.0, 2.0, 8.0, 8.0], [3.0, 3.0, 4.0, 4.0]];
    let nested = shape(&[rectangle(pond), shell([0.0, 0.0, 10.0, 10.0]), shell(island), rectangle(lake)]);
    let wound_backwards = shape(&[rectangle([0.0, 0.0, 3.0, 1.0])]);
    let [shp, shx] = files(&[nested, vec![0; 4], wound_backwards]);
    for layer in [open(&[("shp", &shp), ("shx", &shx)]).unwrap(), open(&[("shp", &shp)]).unwrap()] {
        assert_eq!(areas(&layer), [100.0 - 64.0 + 36.0 - 1.0, 0.0, 3.0]);
        assert_eq!(layer.features()[0].polygons()[0][1], rectangle(pond));
    }
}

#[test]
fn attributes_keep_their_types_and_deleted_records_go() {
    let fields = [("name", b'C', 5, 0), ("n", b'N', 4, 0), ("n", b'N', 5, 2), ("ok", b'L', 1, 0), ("day", b'D', 8, 0)];
    let dbf =
        table(&fields, &[b" S\xe3o    -7 1.50T20240229", b"*gone    1 0.00F00000000", b"      ****     ?        "]);
    let [shp, _] = files(&[square(), square(), square()]);
    let layer = open(&[("SHP", &shp), ("DBF", &dbf), ("PRJ", b"EPSG:32633\r\n")]).unwrap();
    let rows: Vec<_> = layer.features().iter().map(|feature| feature.properties()).collect();
    let first = json!({"name": "São", "n": -7, "n_2": 1.5, "ok": true, "day": "2024-02-29"});
    assert_eq!(json!(rows), json!([first, {"name": null, "n": null, "n_2": null, "ok": null, "day": null}]));
    assert_eq!(layer.crs().unwrap().epsg(), Some(32633));
}

#[test]
fn the_code_page_decides_the_encoding() {
    let [shp, _] = files(&[square()]);
    for (cpg, record, expected) in [
        ("ANSI 1251", b" \xc4\xe0", "Да"),
        ("UTF-8\r\n", b" \xc3\xa9", "é"),
        ("88592", b" \xb3 ", "ł"),
        ("850", b" \x81\xc6", "üã"),
        ("CP437", b" \x81\xe1", "üß"),
        ("OEM 852", b" \x88\xa5", "łą"),
        ("OEM", b" \x81\xc6", "üã"),
        ("", b" \x81\xc6", "üã"),
        ("", b" \xc3\xa9", "é"),
        ("LDID/100", b" \x88\xa5", "łą"),
        ("Klingon", b" \xc3\xa9", "é"),
        ("28605\0", b" \xa4 ", "€"),
    ] {
        let mut dbf = table(&[("name", b'C', 2, 0)], &[record]);
        // The language byte of code page 850.
        dbf[29] = 2;
        let layer = open(&[("shp", &shp), ("dbf", &dbf), ("cpg", cpg.as_bytes())]).unwrap();
        assert_eq!(json!(layer.features()[0].properties())["name"], expected, "{cpg}");
    }
    let dbf = table(&[("name", b'C', 2, 0)], &[b" \x81\xc6"]);
    assert_fails(open(&[("shp", &shp), ("dbf", &dbf), ("cpg", b"Klingon")]), &["klingon", "not known"]);
}

fn zipped(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_zip_file_is_read_as_its_files_would_be() {
    let ([shp, shx], dbf) = (files(&[square()]), table(&[("name", b'C', 2, 0)], &[b" \xc4\xe0"]));
    let mut members: Vec<(&str, &[u8])> = vec![
        ("__MACOSX/data/._Fields.shp", b"notes"),
        ("data/Fields.SHP", &shp),
        ("data/fields.shx", &shx),
        ("data/Fields.dbf", &dbf),
        ("data/Fields.cpg", b"1251"),
        ("data/Fields.prj", b"EPSG:32633"),
        ("metadata.json", b"{}"),
    ];
    let whole = zipped(&members);
    let layer = open(&[("zip", &whole)]).unwrap();
    assert_eq!((areas(&layer), layer.crs().unwrap().epsg()), (vec![4.0], Some(32633)));
    assert_eq!(json!(layer.features()[0].properties())["name"], "Да");
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        assert!(open(&[("zip", &damaged)]).map_or(true, |layer| areas(&layer) == [4.0]), "byte {at}");
    }

    let [other, _] = files(&[square(), square()]);
    members.push(("roads.shp", &other));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, zipped(&members)).unwrap();
    assert_fails(Layer::open(&file), &["2 layers", "data/Fields", "roads"]);
    assert_fails(Layer::open_named(&file, "rivers"), &["no layer \"rivers\""]);
    assert_eq!(["fields", "roads"].map(|name| Layer::open_named(&file, name).unwrap().features().len()), [1, 2]);

    let geojson = polygon(&[rectangle([0.0, 0.0, 3.0, 1.0])]).to_string();
    assert_eq!(areas(&open(&[("zip", &zipped(&[("a.geojson", geojson.as_bytes())]))]).unwrap()), [3.0]);
    assert_fails(open(&[("zip", &zipped(&[("a.txt", b"")]))]), &["no Shapefile or GeoJSON"]);
}

#[test]
fn zones_without_a_prj_take_the_system_of_the_raster_unless_that_is_in_doubt() {
    let [shp, _] = files(&[shape(&[shell([10.0, 50.0, 11.0, 51.0])])]);
    let zones = open(&[("shp", &shp)]).unwrap();
    let placement = zones.place(&grid_around([10.0, 50.0], 0.1, crs("EPSG:4326"))).unwrap();
    assert!(area(&placement.outlines()[0]) == 100.0 && placement.warnings()[0].contains("name no CRS"));
    let world = grid_around([0.0, 0.0], 1e5, crs("ESRI:54009"));
    assert_fails(zones.place(&world), &["look like longitude and latitude", "name it"]);
}

#[test]
fn absurd_counts_are_refused() {
    for (at, things) in [(36, "4294967295 rings"), (40, "4294967295 points")] {
        let mut shape = square();
        shape[at..at + 4].fill(0xff);
        assert_fails(open(&[("shp", &files(&[shape])[0])]), &["feature 0", things]);
    }
    let [shp, shx] = files(&[square()]);
    let repeated = with_header(&shx[100..].repeat(1000));
    assert_fails(open(&[("shp", &shp), ("shx", &repeated)]), &["lists more"]);
    let mut dbf = table(&[("n", b'N', 1, 0)], &[b" 1"]);
    dbf[4..8].fill(0xff);
    assert_fails(open(&[("shp", &shp), ("dbf", &dbf)]), &["zones.dbf", "4294967295 records for 1 shapes"]);
}

#[test]
fn a_file_cut_anywhere_is_refused_and_a_changed_byte_never_panics() {
    let [shp, shx] = files(&[square()]);
    let whole = [shp, shx, table(&[("name", b'C', 3, 0), ("day", b'D', 8, 0)], &[b" abc20240229"])];
    let open_all = |[shp, shx, dbf]: &[Vec<u8>; 3]| open(&[("shp", shp), ("shx", shx), ("dbf", dbf)]);
    for file in 0..3 {
        for at in 0..whole[file].len() {
            let mut damaged = whole.clone();
            damaged[file][at] ^= 0xff;
            assert!(open_all(&damaged).map_or(true, |layer| areas(&layer).len() <= 1));
            damaged[file].truncate(at);
            assert!(open_all(&damaged).is_err(), "file {file} cut at {at}");
        }
    }
}

#[test]
fn the_layers_of_a_zip_file_are_listed_with_their_folders() {
    let ([shp, _], folder) = (files(&[square()]), tempfile::tempdir().unwrap());
    let path = folder.path().join("both.zip");
    std::fs::write(&path, zipped(&[("old/fields.shp", &shp), ("new/fields.shp", &shp)])).unwrap();
    let layers = treefold_zones::LayerInfo::of_file(path).unwrap();
    let found = layers.iter().map(|layer| (layer.name.as_deref().unwrap(), layer.zones));
    assert!(found.eq([("old/fields", 1), ("new/fields", 1)]));
}

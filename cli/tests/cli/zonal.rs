use serde_json::{Value, json};
use treefold::DType;

use crate::support::Folder;

fn feature([left, bottom, right, top]: [f64; 4], properties: Value) -> Value {
    let ring = [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]];
    json!({"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}})
}

/// `g.tif` holds 1 to 16. The zones are its top row, a quarter of the pixel 13, and a box off the raster.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.raster("g.tif", DType::F32, [1, 4, 4], &(1..=16).map(f64::from).collect::<Vec<_>>());
    let mut features = [
        feature([0.0, 3.0, 4.0, 4.0], json!({"name": "=1+1", "mean": "mine"})),
        feature([0.0, 0.0, 0.25, 1.0], json!({"name": "b\u{1b}[2J"})),
        feature([10.0, 10.0, 11.0, 11.0], json!(null)),
    ];
    features[0]["id"] = json!("top");
    let collection = json!({"type": "FeatureCollection", "features": features});
    std::fs::write(folder.path("z.json"), collection.to_string()).unwrap();
    folder
}

fn column(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}

#[test]
fn rows_have_the_documented_names() {
    let rows = folder().results("zonal g.tif --zones z.json");
    let first = json!({
        "path": "g.tif", "band": 1, "dtype": "float32", "zone": 0, "id": "top",
        "properties": {"name": "=1+1", "mean": "mine"},
        "count": 4.0, "sum": 10.0, "mean": 2.5, "std": 1.25f64.sqrt(), "min": 1.0, "max": 4.0,
    });
    assert_eq!(rows[0], first);
    assert_eq!(column(&rows, "count"), json!([4.0, 0.25, 0.0]));
    assert_eq!(column(&rows, "mean"), json!([2.5, 13.0, null]));
}

#[test]
fn flags_choose_statistics_pixels_and_expressions() {
    let folder = folder();
    let rows = folder.results("zonal g.tif --zones z.json --stats median,p100,fractions --percentiles 25");
    assert_eq!(rows[0]["percentiles"], json!({"100": 4.0, "25": 1.0}));
    assert_eq!((&rows[0]["median"], &rows[1]["fractions"]), (&json!(2.0), &json!({"13": 1.0})));
    for (pixels, counts) in [("center", [4.0, 0.0, 0.0]), ("touched", [4.0, 1.0, 0.0])] {
        assert_eq!(
            column(&folder.results(&format!("zonal g.tif -z z.json --pixels {pixels}")), "count"),
            json!(counts)
        );
    }
    let rows = folder.results("zonal -i g=g.tif --expr g*2 --where g>2 --zones z.json --weights g.tif");
    assert_eq!((&rows[0]["mean"], &rows[0]["weighted_sum"]), (&json!(7.0), &json!(50.0)));
}

#[test]
fn a_raster_of_labels_gives_a_row_for_each() {
    let folder = folder();
    folder.raster("labels.tif", DType::U8, [1, 4, 4], &[7.0, f64::NAN, 3.0, 3.0].repeat(4));
    let rows = folder.results("zonal g.tif --zones labels.tif");
    assert_eq!(column(&rows, "properties"), json!([{"label": 3}, {"label": 7}]));
    assert_eq!(column(&rows, "sum"), json!([76.0, 28.0]));
}

#[test]
fn text_from_the_zones_stays_text_and_classes_are_columns() {
    let folder = folder();
    let csv = folder.run("zonal g.tif --zones z.json --stats fractions --format csv").succeeded().stdout;
    let lines: Vec<_> = csv.lines().collect();
    assert!(lines[0].ends_with("fractions.1,fractions.2,fractions.3,fractions.4,fractions.13"), "{csv}");
    assert!(lines[1].ends_with(",0.25,0.25,0.25,0.25,0.0") && lines[3].ends_with(",,,,,"), "{csv}");
    assert!(!csv.contains(",=1+1") && !csv.contains("\"=1+1"), "{csv}");
    assert!(!folder.run("zonal g.tif --zones z.json").succeeded().stdout.contains('\u{1b}'));
}

#[test]
fn geojson_keeps_the_zones_and_reads_back() {
    let folder = folder();
    let run = folder.run("zonal g.tif --zones z.json --format geojson").succeeded();
    let (collection, expected) = (run.json(), feature([0.0, 3.0, 4.0, 4.0], json!(null)));
    let first = &collection["features"][0];
    assert_eq!((&first["id"], &first["geometry"]), (&json!("top"), &expected["geometry"]));
    assert_eq!((&first["properties"]["mean"], &first["properties"]["zonal_mean"]), (&json!("mine"), &json!(2.5)));
    std::fs::write(folder.path("again.json"), run.stdout).unwrap();
    assert_eq!(column(&folder.results("zonal g.tif --zones again.json"), "sum"), json!([10.0, 3.25, 0.0]));
}

#[test]
fn a_damaged_file_among_dates_spoils_only_itself() {
    let folder = folder();
    folder.raster("ones.tif", DType::F32, [1, 4, 4], &[1.0; 16]);
    let whole = std::fs::read(folder.path("g.tif")).unwrap();
    std::fs::write(folder.path("cut.tif"), &whole[..whole.len() - 8]).unwrap();
    let sums = json!([10.0, 3.25, 0.0, 4.0, 0.25, 0.0]);
    assert_eq!(column(&folder.results("zonal g.tif ones.tif --zones z.json"), "sum"), sums);

    folder.run("zonal g.tif cut.tif ones.tif --zones z.json").failed(1, &["cut.tif"]);
    let run = folder.run("zonal g.tif cut.tif ones.tif --zones z.json --keep-going --format json");
    assert_eq!((run.status, column(run.json()["results"].as_array().unwrap(), "sum")), (Some(1), sums));
}

#[test]
fn an_empty_result_is_never_silent() {
    let folder = folder();
    std::fs::write(folder.path("far.json"), feature([10.0, 10.0, 11.0, 11.0], json!({})).to_string()).unwrap();
    assert!(folder.run("zonal g.tif --zones far.json").succeeded().stderr.contains("no zone overlaps the raster"));
    folder.raster("void.tif", DType::F32, [1, 4, 4], &[f64::NAN; 16]);
    assert!(folder.run("zonal void.tif --zones z.json").succeeded().stderr.contains("no zone holds a pixel"));
}

#[test]
fn wrong_usage_and_bad_zones_are_told_apart() {
    let folder = folder();
    for (flags, phrase) in [
        ("--stats average", "majority"),
        ("--percentiles 101", "0 to 100"),
        ("--stats weighted_mean", "needs a raster of weights"),
        ("--stats mean --weights g.tif", "no statistic uses them"),
        ("--zones-crs utm33", "cannot read the CRS"),
    ] {
        folder.run(&format!("zonal g.tif --zones z.json {flags}")).failed(2, &[phrase]);
    }
    folder.run("zonal g.tif --zones absent.shp").failed(1, &["absent.shp"]);
    folder.run("zonal g.tif --zones z.json --layer fields").failed(1, &["only a GeoPackage"]);
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/../data/sample.tif");
    std::fs::copy(sample, folder.path("utm.tif")).unwrap();
    let run = folder.run("zonal utm.tif --zones z.json --zones-crs IAU_2015:49910");
    run.failed(1, &["Mars", "EPSG:32626", "name it with --zones-crs"]);
}

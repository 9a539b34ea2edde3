//! What scripts depend on: the flags, and the shape of each JSON output. `interface.txt` may grow, but its lines stay.

use serde_json::{Value, json};
use treefold::DType;

use crate::support::Folder;

/// Each argument of a command with its placeholder, default and choices, but without its description.
fn arguments(help: &str) -> Vec<String> {
    let mut arguments: Vec<String> = Vec::new();
    for line in help.lines().filter(|line| line.starts_with("  ")).map(str::trim) {
        if line.starts_with(['-', '<']) || line.starts_with("[FILE]") {
            arguments.push(line.split("  ").next().unwrap().to_owned());
        }
        let notes = line.split_inclusive(']').filter_map(|part| part.rfind('[').map(|start| &part[start..]));
        for note in notes.filter(|note| note.starts_with("[default") || note.starts_with("[possible")) {
            *arguments.last_mut().unwrap() += &format!(" {note}");
        }
    }
    arguments
}

/// The path and the type of each value. The first item of a list stands for all.
fn shape(path: &str, value: &Value) -> Vec<String> {
    let kind = match value {
        Value::Object(members) => {
            return members.iter().flat_map(|(name, member)| shape(&format!("{path}.{name}"), member)).collect();
        }
        Value::Array(items) if items.is_empty() => "list",
        Value::Array(items) => return shape(&format!("{path}[]"), &items[0]),
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "integer",
        Value::String(_) => "text",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    vec![format!("{path}: {kind}")]
}

#[test]
fn flags_and_json_are_as_recorded() {
    let folder = Folder::new();
    folder.raster("a.tif", DType::U8, [1, 1, 2], &[1.0, 1.0]);
    let triangle = json!({"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [0, 1], [0, 0]]]});
    let feature = json!({"type": "Feature", "id": 7, "properties": {"name": "a"}, "geometry": triangle});
    folder.write("z.json", feature.to_string());

    let mut found = String::new();
    let mut record = |heading: &str, lines: Vec<String>| found += &format!("{heading}\n  {}\n", lines.join("\n  "));
    for command in ["info", "stats", "zonal", "calc", "devices", "selftest", "tune", "completions"] {
        record(command, arguments(&folder.run(&format!("{command} -h")).succeeded().stdout));
    }
    let statistics = "count,sum,mean,std,variance,min,max,median,p90,majority,minority,variety,fractions,\
                      weighted_count,weighted_sum,weighted_mean,weighted_std";
    for line in [
        "info a.tif -f json",
        "info z.json -f json",
        "stats a.tif --percentiles 50 --histogram 2 --device cpu -f json",
        "stats a.tif --pooled --device cpu -f json",
        "stats -i a=a.tif --expr a/2 --device cpu -f json",
        &format!("zonal a.tif -z z.json -w a.tif -s {statistics} --device cpu -f json"),
        "zonal a.tif -z z.json -s mean,p90 --zones-crs EPSG:32633 --device cpu -f geojson",
        "calc -i a=a.tif --expr a -o out.tif --device cpu -f json",
        "devices -f json",
        "selftest --device cpu -f json",
        "tune --budget 0.001 -f json",
    ] {
        record(line, shape("", &folder.run(line).succeeded().json()));
    }

    let actual = format!("{}/interface.txt", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&actual, &found).unwrap();
    assert!(found.lines().eq(include_str!("interface.txt").lines()), "the interface has changed: compare {actual}");
}

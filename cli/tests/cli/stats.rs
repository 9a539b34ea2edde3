//! `treefold stats`.

use serde_json::json;
use treefold::DType;

use crate::support::{Folder, Run};

const NONE: f64 = f64::NAN;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.raster("a.tif", DType::U8, [2, 2, 2], &[1.0, 2.0, 3.0, NONE, 10.0, 10.0, 30.0, 30.0]);
    folder.raster("b.tif", DType::U8, [2, 1, 1], &[6.0, NONE]);
    folder
}

#[test]
fn json_has_a_result_for_each_file_and_band() {
    let results = folder().results("stats a.tif b.tif");
    let first = json!({"path": "a.tif", "band": 1, "dtype": "uint8", "count": 3, "nodata_count": 1, "nan_count": 0,
        "min": 1, "max": 3, "sum": 6, "mean": 2.0, "std": 0.816496580927726});
    let last = json!({"path": "b.tif", "band": 2, "dtype": "uint8", "count": 0, "nodata_count": 1, "nan_count": 0,
        "min": null, "max": null, "sum": 0, "mean": null, "std": null});
    assert_eq!((results.len(), &results[0], &results[3]), (4, &first, &last));
}

#[test]
fn numbers_are_printed_in_full() {
    let folder = Folder::new();
    folder.raster("f.tif", DType::F32, [1, 1, 3], &[0.1, f64::INFINITY, NONE]);
    folder.raster("i.tif", DType::U64, [1, 1, 3], &[2f64.powi(63); 3]);
    let result = &folder.results("stats f.tif")[0];
    let figures = ["min", "max", "std", "nan_count"].map(|name| result[name].clone());
    assert_eq!(figures, [json!(0.10000000149011612), json!("inf"), json!("nan"), json!(1)]);
    assert!(folder.run("stats i.tif --format json").succeeded().stdout.contains("\"sum\": 27670116110564327424,"));
}

#[test]
fn table_and_csv() {
    let folder = folder();
    let table = "path   band  dtype  count  nodata_count  nan_count  min  max  sum  mean        std\n\
                 a.tif     1  uint8      3             1          0    1    3    6     2  0.8164966\n";
    assert_eq!(folder.run("stats a.tif --band 1").succeeded().stdout, table);
    let csv = "path,band,dtype,count,nodata_count,nan_count,min,max,sum,mean,std\n\
               a.tif,2,uint8,4,0,0,10,30,80,20.0,10.0\n\
               b.tif,2,uint8,0,1,0,,,0,,\n";
    assert_eq!(folder.run("stats a.tif b.tif --band 2 --format csv").succeeded().stdout, csv);
}

#[test]
fn percentiles_and_histograms() {
    let folder = folder();
    let results = folder.results("stats a.tif b.tif --percentiles 50,12.5 --histogram 2");
    assert_eq!(results[0]["percentiles"], json!({"50": 2.0, "12.5": 1.25}));
    assert_eq!(results[0]["histogram"], json!({"edges": [1.0, 2.0, 3.0], "counts": [1, 2]}));
    assert_eq!(results[3]["percentiles"], json!({"50": null, "12.5": null}));

    let run = |flags: &str| {
        folder.run(&format!("stats a.tif --band 1 --percentiles 50 --histogram 2 {flags}")).succeeded().stdout
    };
    let (half, full) = ("█".repeat(24), "█".repeat(48));
    assert!(run("--quiet").ends_with(&format!("  2\n\na.tif, band 1\n1 to 2  1  {half}\n2 to 3  2  {full}\n")));
    let csv = run("--range -2,2 --format csv");
    assert!(csv.contains("std,percentiles.50,histogram.edges,histogram.counts\n"), "{csv}");
    assert!(csv.ends_with(",2.0,\"[-2.0,0.0,2.0]\",\"[0,2]\"\n"), "{csv}");
}

#[test]
fn flags_choose_the_pixels() {
    let folder = folder();
    let figure = |flags: &str, name: &str| folder.results(&format!("stats a.tif --band 1 {flags}"))[0][name].clone();
    assert_eq!(figure("--ddof 1 --threads 1 --memory 1.5GiB", "std"), 1.0);
    assert_eq!(figure("--nodata none", "max"), 99);
    assert_eq!(figure("--nodata 1", "min"), 2);
    assert_eq!(figure("--bbox -5,1,5,2", "mean"), 1.5);
}

#[test]
fn warnings_go_to_stderr_unless_quiet() {
    let folder = folder();
    assert!(folder.run("stats a.tif --nodata -9999").succeeded().stderr.contains("warning: a.tif: uint8 cannot hold"));
    assert_eq!(folder.run("stats a.tif --nodata -9999 --quiet --device cpu").succeeded().stderr, "");
}

#[test]
fn an_expression_with_a_condition() {
    let result = &folder().results("stats -i x=a.tif:1 -i y=a.tif:2 --expr -x*y --where y>10")[0];
    assert_eq!([&result["expr"], &result["count"], &result["mean"]], [&json!("-x*y"), &json!(1), &json!(-90.0)]);
}

#[test]
fn files_can_be_pooled() {
    let results = folder().results("stats a.tif b.tif --pooled");
    let figures: Vec<_> =
        results.iter().map(|result| json!([result["files"], result["band"], result["mean"]])).collect();
    assert_eq!(figures, [json!([2, 1, 3.0]), json!([2, 2, 20.0])]);
}

#[test]
fn a_bad_file_gives_no_figures_unless_told_to_keep_going() {
    let folder = folder();
    let bytes = std::fs::read(folder.path("a.tif")).unwrap();
    std::fs::write(folder.path("cut.tif"), &bytes[..bytes.len() / 2]).unwrap();
    std::fs::write(folder.path("a.png"), b"\x89PNG\r\n").unwrap();
    folder.run("stats a.tif cut.tif").failed(1, &["cut.tif", "truncated"]);
    folder.run("stats absent.tif").failed(1, &["absent.tif"]);
    folder.run("stats a.png").failed(1, &["PNG", "gdal_translate -of COG a.png"]);
    folder.run("stats a.tif --band 3").failed(1, &["a.tif", "no band 3"]);
    for (flags, rows) in [("--keep-going", 4), ("--keep-going --pooled", 2)] {
        let run = folder.run(&format!("stats a.tif cut.tif b.tif --format json {flags}"));
        assert_eq!((run.status, run.json()["results"].as_array().unwrap().len()), (Some(1), rows));
        assert!(run.stderr.contains("cut.tif") && run.stderr.contains("1 of 3 files failed"), "{}", run.stderr);
    }
}

#[cfg(unix)]
#[test]
fn names_stay_text() {
    let (folder, name) = (Folder::new(), "=SUM(1,\"2\")\x1b[2J.tif");
    folder.raster(name, DType::U8, [1, 1, 1], &[1.0]);
    let [csv, table, json] =
        ["csv", "table", "json"].map(|format| folder.run(&format!("stats {name} -f {format}")).succeeded());
    assert!(csv.stdout.contains("\n\"'=SUM(1,\"\"2\"\")\\u{1b}[2J.tif\",1,"), "{}", csv.stdout);
    assert!(!table.stdout.contains('\x1b') && !folder.run(&format!("stats {name}x")).stderr.contains('\x1b'));
    assert_eq!(json.json()["results"][0]["path"], name);
}

#[cfg(target_os = "linux")]
#[test]
fn no_driver_is_needed() {
    let folder = Folder::new();
    let run = |device| {
        let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/../data/sample.tif");
        let mut command = folder.command(&["stats", sample, "--format", "json", "--device", device]);
        let nowhere =
            ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"].map(|name| (name, "absent.json"));
        Run::from(command.envs(nowhere).env_remove("TREEFOLD_DEVICE").output().unwrap())
    };
    let report = run("auto").succeeded().json();
    assert_eq!((&report["device"]["kind"], report["results"].as_array().unwrap().len()), (&json!("cpu"), 3));
    run("gpu").failed(1, &["no GPU adapter"]);
}

#[test]
fn a_table_does_not_repeat_its_labels() {
    let folder = Folder::new();
    ["a.tif", "b.tif"].into_iter().for_each(|name| folder.raster(name, DType::U8, [2, 1, 1], &[1.0, 2.0]));
    let starts = |line| {
        let table = folder.run(line).succeeded().stdout;
        Vec::from_iter(table.lines().map(|line| line[..line.len().min(12)].to_owned()))
    };
    assert_eq!(starts("stats a.tif"), ["a.tif, uint8", "band  count ", "   1      1 ", "   2      1 "]);
    let lines = ["uint8", "path   band ", "a.tif     1 ", "          2 ", "b.tif     1 ", "          2 "];
    assert_eq!(starts("stats a.tif b.tif"), lines);
}

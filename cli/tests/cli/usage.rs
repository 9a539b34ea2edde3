//! Wrong command lines, and the commands that read no raster.

use treefold::DType;

use crate::support::Folder;

#[test]
fn wrong_usage_exits_with_2() {
    let folder = Folder::new();
    folder.raster("a.tif", DType::U8, [1, 1, 1], &[1.0]);
    let cases = [
        ("stats", "<FILE>"),
        ("stat a.tif", "stats"),
        ("stats a.tif --band 0", "--band"),
        ("stats a.tif --threads 0", "--threads"),
        ("stats a.tif --memory 256", "at least 1M"),
        ("stats a.tif --bbox 1,2,3", "4 numbers"),
        ("stats a.tif --percentiles 2,101", "0 to 100"),
        ("stats a.tif --histogram 0", "--histogram"),
        ("stats a.tif --range 0,1", "--histogram"),
        ("stats a.tif --histogram 2 --range 1,1", "less than"),
        ("stats a.tif --nodata x", "a number"),
        ("stats a.tif --where a>1", "--where"),
        ("stats a.tif -i a=a.tif --expr a", "cannot be used with"),
        ("stats -i a=a.tif", "--expr"),
        ("stats --expr a", "--input"),
        ("stats -i a.tif --expr a", "NAME=FILE"),
        ("stats -i a=a.tif:0 --expr a", "from 1"),
        ("stats -i a=a.tif --expr a+b --keep-going", "\n  a+b\n    ^"),
        ("calc -i a=a.tif --expr a", "--output"),
        ("calc -o out.tif", "--expr"),
        ("calc -i a=a.tif --expr a -o out.tif --dtype float", "float32"),
    ];
    for (line, cause) in cases {
        folder.run(line).failed(2, &[cause]);
    }
}

#[test]
fn devices_lists_the_adapters_and_the_cpu() {
    let report = Folder::new().run("devices --format json").succeeded().json();
    let devices = report["devices"].as_array().unwrap();
    assert_eq!([&devices[0]["kind"], &devices[devices.len() - 1]["kind"]], ["gpu", "cpu"]);
    assert!(devices.iter().any(|device| device["auto"] == true));
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(Folder::new().run(&format!("completions {shell}")).succeeded().stdout.contains("keep-going"));
    }
}

#[test]
fn selftest_passes() {
    let report = Folder::new().run("selftest --device cpu --format json").succeeded().json();
    assert_eq!(report["passed"], true);
    assert!(
        report["results"].as_array().unwrap().iter().any(|family| family["family"] == "stats" && family["checks"] != 0)
    );
}

#[test]
fn tunings_are_stored_and_damage_to_them_is_a_warning() {
    let folder = Folder::new();
    let report = folder.run("tune --budget 0.001 --format json").succeeded().json();
    assert!(report["results"].as_array().unwrap().iter().any(|result| result["kernel"] == "stats"));
    std::fs::write(report["path"].as_str().unwrap(), "damaged").unwrap();
    folder.raster("a.tif", DType::U8, [1, 1, 1], &[1.0]);
    let run = folder.run("stats a.tif --device gpu --format json").succeeded();
    assert!(run.stderr.contains("warning: ignoring the stored tunings"), "{}", run.stderr);
    assert_eq!(run.json()["results"][0]["sum"], 1);
}

#[test]
fn a_bad_file_of_certificates_is_named() {
    let folder = Folder::new();
    folder.raster("a.tif", DType::U8, [1, 1, 1], &[1.0]);
    folder.run("stats a.tif --device cpu --cacert absent.pem").failed(1, &["absent.pem"]);
    folder.run("stats a.tif --device cpu --cacert a.tif").failed(1, &["a.tif", "certificate"]);
}

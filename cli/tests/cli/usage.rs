//! Wrong command lines, and the commands that read no raster.

use treefold::DType;

use crate::support::{Folder, Run};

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
fn the_examples_of_the_manual_run() {
    let (folder, manual) = (Folder::new(), include_str!("../../../docs/command.md"));
    std::fs::create_dir(folder.path("data")).unwrap();
    std::fs::write(folder.path("data/sample.tif"), include_bytes!("../../../data/sample.tif")).unwrap();
    let examples =
        manual.split("```").filter_map(|block| block.strip_prefix("sh\n").or(block.strip_prefix("console\n$ ")));
    let examples: Vec<_> = examples.map(|example| example.split_once('\n').unwrap()).collect();
    assert!(examples.len() >= 3);
    for (line, shown) in examples {
        // Every other part lies within quotes.
        let parts = line.split('\'').zip([false, true].into_iter().cycle());
        let args = parts.flat_map(|(part, quoted)| if quoted { vec![part] } else { part.split_whitespace().collect() });
        let run = Run::from(folder.command(&args.skip(1).collect::<Vec<_>>()).output().unwrap()).succeeded();
        assert!(shown.is_empty() || run.stdout == shown, "{line}\n{}", run.stdout);
    }
}

#[test]
fn tunings_are_stored_and_damage_to_them_is_a_warning() {
    let folder = Folder::new();
    let report = folder.run("tune --budget 0.001 --format json").succeeded().json();
    assert!(report["results"].as_array().unwrap().iter().any(|result| result["kernel"] == "stats"));
    std::fs::write(report["path"].as_str().unwrap(), "damaged").unwrap();
    folder.raster("a.tif", DType::U8, [1, 1, 1], &[1.0]);
    assert!(folder.run("stats a.tif --device gpu").succeeded().stderr.contains("warning: ignoring the stored tunings"));
}

//! `treefold calc`.

use serde_json::json;
use treefold::DType;

use crate::support::Folder;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.raster("a.tif", DType::U8, [1, 1, 4], &[1.0, 2.0, 200.0, f64::NAN]);
    folder
}

#[test]
fn writes_floats_by_default_and_replaces_only_on_request() {
    let folder = folder();
    assert_eq!(folder.run("calc -i a=a.tif --expr a/4 --where a<9 -o out.tif --device gpu").succeeded().stdout, "");
    folder.run("calc -i a=a.tif --expr a -o out.tif").failed(1, &["out.tif", "exists", "--overwrite"]);
    let result = &folder.results("stats out.tif")[0];
    assert_eq!(json!([result["dtype"], result["nan_count"], result["sum"]]), json!(["float32", 2, 0.75]));
    folder.run("calc -i a=a.tif --expr a -o out.tif --overwrite").succeeded();
    assert_eq!(folder.results("stats out.tif")[0]["sum"], 203.0);
}

#[test]
fn warns_of_clipped_values() {
    let folder = folder();
    let run =
        folder.run("calc -i a=a.tif --expr a*2 -o out.tif --dtype uint8 --output-nodata 0 --format json").succeeded();
    assert!(run.stderr.contains("warning: out.tif: 1 of its values"), "{}", run.stderr);
    assert_eq!(run.json()["results"][0]["altered"], 1);
    assert_eq!(folder.results("stats out.tif")[0]["sum"], 2 + 4 + 255);
}

/// A limit on the size of files fails a write as a full disk does.
#[cfg(unix)]
#[test]
fn a_failed_write_keeps_the_old_file() {
    let folder = Folder::new();
    let values: Vec<_> = (0..100_000).map(|index| f64::from(index).sin()).collect();
    folder.raster("a.tif", DType::F32, [1, 100, 1000], &values);
    std::fs::write(folder.path("out.tif"), "precious").unwrap();
    let script = "ulimit -f 20; treefold calc -i a=a.tif --expr a -o out.tif --overwrite --device cpu";
    folder.shell(script).failed(1, &["out.tif", "too large"]);
    assert_eq!(folder.files(), ["a.tif", "out.tif"]);
    assert_eq!(std::fs::read(folder.path("out.tif")).unwrap(), b"precious");
}

/// Sends a signal to a `calc` of so many sines, once it has begun to replace `out.tif`.
#[cfg(unix)]
#[allow(unsafe_code)]
fn signalled(name: &str, sines: usize, ignores_hangups: bool) -> (Folder, crate::support::Run) {
    use std::os::unix::process::CommandExt;

    unsafe extern "C" {
        fn signal(number: std::ffi::c_int, handler: usize) -> usize;
    }
    let folder = Folder::new();
    folder.raster("a.tif", DType::U8, [1, 2048, 2048], &vec![1.0; 2048 * 2048]);
    folder.write("out.tif", "precious");
    let slow = (0..sines).map(|term| format!("sin(float64(a) + {term})")).collect::<Vec<_>>().join("+");
    let mut command = folder.command(&["calc", "-i", "a=a.tif", "--expr", &slow, "-o", "out.tif", "--overwrite"]);
    // SAFETY: `signal` may be called between fork and exec. The handlers 0 and 1 are SIG_DFL and SIG_IGN.
    unsafe {
        command.pre_exec(move || {
            signal(signal_hook::consts::SIGHUP, ignores_hangups.into());
            Ok(())
        })
    };
    let mut child =
        command.args(["--device", "cpu", "--threads", "1"]).stderr(std::process::Stdio::piped()).spawn().unwrap();
    while folder.files().len() == 2 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    folder.shell(&format!("kill -{name} {}", child.id())).succeeded();
    let run = child.wait_with_output().unwrap().into();
    assert_eq!(folder.files(), ["a.tif", "out.tif"]);
    (folder, run)
}

#[cfg(unix)]
#[test]
fn ctrl_c_sigterm_and_a_hangup_keep_the_old_file() {
    for (signal, status) in [("INT", 130), ("TERM", 143), ("HUP", 129)] {
        // Far more work than can be done before the signal arrives.
        let (folder, run) = signalled(signal, 200, false);
        run.failed(status, &["interrupted"]);
        assert_eq!(std::fs::read(folder.path("out.tif")).unwrap(), b"precious");
    }
}

#[cfg(unix)]
#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let (folder, run) = signalled("HUP", 30, true);
    run.succeeded();
    assert!(std::fs::read(folder.path("out.tif")).unwrap().starts_with(b"II"));
}

#[test]
fn neighbourhoods_are_written_in_any_compression() {
    let folder = folder();
    let sizes = ["deflate", "zstd", "none"].map(|method| {
        folder.run(&format!("calc -i a=a.tif --expr focal_sum(a,3) -o {method}.tif --compress {method}")).succeeded();
        assert_eq!(folder.results(&format!("stats {method}.tif"))[0]["sum"], 3.0 + 203.0 + 202.0);
        folder.path(&format!("{method}.tif")).metadata().unwrap().len()
    });
    assert!(sizes[0].max(sizes[1]) + 800 < sizes[2], "{sizes:?}");
    folder.run("calc -i a=a.tif --expr a -o out.tif --compress lzw").failed(2, &["deflate, zstd, none"]);
    folder.run("calc -i a=a.tif --expr focal_sum(a,2) -o out.tif").failed(2, &["odd number", "^^^"]);
}

#[test]
fn each_expression_is_a_named_band() {
    let folder = folder();
    folder.run("calc -i a=a.tif --expr a*2 --expr a>1 --where a<9 --cog --overviews mode -o out.tif").succeeded();
    let bands = &folder.run("info out.tif -f json").succeeded().json()["bands"];
    assert_eq!(json!([bands[0]["name"], bands[1]["name"]]), json!(["a*2", "a>1"]));
    for line in ["stats out.tif", "stats -i a=a.tif --expr a*2 --expr a>1 --where a<9"] {
        assert!(folder.results(line).iter().map(|result| result["sum"].as_f64()).eq([Some(6.0), Some(1.0)]), "{line}");
    }
    folder.run("calc -i a=a.tif --expr a --overviews mode -o b.tif").failed(2, &["--cog"]);
}

#[test]
fn expressions_keep_their_own_grids_until_they_share_a_file() {
    let folder = Folder::new();
    folder.raster("f.tif", DType::U8, [1, 5, 5], &[1.0; 25]);
    folder.raster("c.tif", DType::U8, [1, 3, 3], &[1.0; 9]);
    folder.write("c.tif.aux.xml", "<PAMDataset><GeoTransform>0, 2, 0, 5, 0, -2</GeoTransform></PAMDataset>");
    let both = "-i c=c.tif -i f=f.tif --expr c --expr f";
    assert!(folder.results(&format!("stats {both}")).iter().map(|result| &result["sum"]).eq(&[9, 25]));
    let written = folder.run(&format!("calc {both} --bbox 0,2.2,2.8,5 -o o.tif -f json")).succeeded().json();
    assert_eq!(json!([written["results"][0]["width"], written["results"][0]["height"]]), json!([3, 3]));
}

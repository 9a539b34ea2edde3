//! Standard output that goes away or fills up.

use std::process::Stdio;

use treefold::DType;

use crate::support::{Folder, Run};

/// Runs each way of printing into an output that `open` gives.
fn runs_into(open: impl Fn() -> Stdio) -> Vec<Run> {
    let folder = Folder::new();
    folder.raster("a.tif", DType::U8, [1, 1, 2], &[1.0, 2.0]);
    let lines = [
        "stats a.tif --histogram 2 --device cpu",
        "stats a.tif --format json --device cpu",
        "zonal a.tif --zones a.tif --format csv --device cpu",
        "zonal a.tif --zones a.tif --format geojson --device cpu",
        "completions bash",
    ];
    let run = |line: &str| folder.command(&Vec::from_iter(line.split(' '))).stdout(open()).output().unwrap().into();
    lines.map(run).into()
}

#[test]
fn a_closed_pipe_is_no_failure() {
    for run in runs_into(|| std::io::pipe().unwrap().1.into()) {
        assert_eq!(run.succeeded().stderr, "");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    for run in runs_into(|| std::fs::File::options().write(true).open("/dev/full").unwrap().into()) {
        run.failed(1, &["cannot be written", "space"]);
    }
}

//! The tuner and its files.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use treefold::{Context, Device, DeviceClass, Error, Wait};

use crate::support::{cpu, gpu, request};

#[test]
fn it_stores_what_later_contexts_load() {
    let folder = tempfile::tempdir().unwrap();
    let open = || request(Device::Gpu).tunings_folder(folder.path()).wait().unwrap();
    let ctx = open();
    let built_in = ctx.cost_model();
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);

    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let report =
        ctx.tune().budget(Duration::ZERO).on_progress(move |now| log.lock().unwrap().push(now.kernel)).wait().unwrap();
    assert_eq!(*seen.lock().unwrap(), ["reduce", "stats", "gemm", "spmm", "auto"]);
    assert!(report.kernels().iter().all(|kernel| (kernel.tried, kernel.rejected) == (1, 0)), "{report:?}");
    assert_eq!(ctx.cost_model(), report.cost_model());
    let path = report.path().unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), report.tunings());
    assert_eq!(open().cost_model().gpu_bandwidth, report.cost_model().gpu_bandwidth.trunc());

    std::fs::write(path, [0xff, 0, 7]).unwrap();
    assert_eq!(open().cost_model(), built_in);
    assert!(matches!(cpu().tune().wait(), Err(Error::NoAdapter(_))));
}

/// Format 1, which every later release must read.
fn stored(reduce: &str) -> String {
    let info = gpu().device_info();
    let device = format!("device {} | {} | {}", info.backend(), info.name(), info.driver());
    format!("treefold tunings 1\n{device}\ncost 250000 2 3 4 5 6\nreduce {reduce}\ngemm 1 64 64 16 4 4\nend\n")
}

/// The bytes that a sum reads back, which tell how many workgroups it had.
fn partial_bytes(text: &str) -> (Context, u64) {
    let ctx = request(Device::Gpu).device_class(DeviceClass::Nvidia).tunings(text).wait().unwrap();
    assert_eq!(ctx.array(vec![1f32; 1 << 21]).unwrap().sum().wait(), Ok(2_097_152.0));
    let bytes = ctx.counters().bytes_downloaded;
    (ctx, bytes)
}

#[test]
fn stored_tunings_take_effect_however_an_editor_saved_them() {
    let text = stored("256 4 4 1024 128");
    for text in [text.clone(), format!("\u{feff}{}\r\n", text.replace('\n', " \r\n")), text.trim_end().into()] {
        let (ctx, bytes) = partial_bytes(&text);
        assert_eq!((bytes, ctx.cost_model().round_trip, ctx.cost_model().cpu_throughput), (128 * 4, 0.000_25, 6.0));
    }
}

#[test]
fn damaged_and_foreign_tunings_are_ignored() {
    let (plain, built_in) = partial_bytes("");
    let good = stored("256 4 4 1024 128");
    let bad = [
        good.replace("tunings 1", "tunings 2"),
        good.replace("tunings 1", "tunings 3"),
        good.replace("device ", "device another "),
        good.replace("end\n", ""),
        good.replace(" 5 6", " 0 6"),
        good.replace("1024", "many"),
    ];
    for text in bad {
        let (ctx, bytes) = partial_bytes(&text);
        assert_eq!((bytes, ctx.cost_model()), (built_in, plain.cost_model()), "{text}");
    }
}

#[test]
fn a_sound_shape_counts_though_the_tuner_never_tries_it() {
    assert_eq!(partial_bytes(&stored("32 2 3 512 100")).1, 100 * 4);
    assert_eq!(partial_bytes(&stored("255 3 0 0 0")).1, partial_bytes("").1);
}

//! The stored formats, by files that the first release wrote. Every later one must open them: never change a file.

use std::fmt::Debug;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use treefold::{Array, Bins, Device, Histogram, QuantileMethod, QuantileSearch, QuantileTally, Summary, Wait};

use crate::support::{cpu, gpu, request};

const VALUES: [f32; 8] = [1.5, -3.0, NODATA, f32::NAN, 0.1, 2.0, 1e30, 2.0];
const NODATA: f32 = 9.0;

fn file(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/formats").join(name)).unwrap()
}

fn values() -> Array<f32> {
    cpu().array(&VALUES).unwrap()
}

/// Holds a result to its files, as JSON and in a binary format without field names, and refuses them cut short.
fn opened<T: Serialize + DeserializeOwned + PartialEq + Debug>(name: &str, today: &T) -> T {
    let (json, bytes) = (file(&format!("{name}-1.json")), file(&format!("{name}-1.postcard")));
    let json = json.trim_ascii_end();
    assert_eq!(serde_json::to_vec(today).unwrap(), json);
    assert_eq!(postcard::to_slice(today, &mut [0; 1024]).unwrap(), &bytes[..]);
    assert_eq!(postcard::take_from_bytes::<T>(&bytes).as_ref().map(|(read, rest)| (read, rest.len())), Ok((today, 0)));
    assert!((0..json.len()).all(|len| serde_json::from_slice::<T>(&json[..len]).is_err()));
    assert!((0..bytes.len()).all(|len| postcard::from_bytes::<T>(&bytes[..len]).is_err()));
    assert!(postcard::from_bytes::<T>(&[&[2], &bytes[1..]].concat()).is_err(), "version 2 is unknown");
    let read = serde_json::from_slice(json).unwrap();
    assert_eq!(&read, today);
    read
}

#[test]
fn a_summary_opens() {
    let summary: Summary = opened("summary", &values().stats().nodata(NODATA).wait().unwrap());
    assert_eq!((summary.count(), summary.nodata_count(), summary.nan_count()), (6, 1, 1));
    assert_eq!((summary.min(), summary.max()), (Some((-3.0).into()), Some(1e30f32.into())));
    // The file has the small values in full beside the large one.
    let mut rest = cpu().array(&[-1e30f32]).unwrap().stats().wait().unwrap();
    rest.merge(&summary).unwrap();
    assert_eq!(rest.sum(), 2.5 + f64::from(0.1f32));
}

#[test]
fn a_weighted_summary_opens() {
    let segments = treefold::Segments::from_runs([[(0..4, 0.25), (5..6, 3.0)]]).unwrap();
    let summary = opened("weighted-summary", &values().segmented_stats(&segments).nodata(NODATA).wait().unwrap()[0]);
    assert_eq!((summary.count(), summary.weight(), summary.sum()), (3, 3.5, 5.625));
    let text = String::from_utf8(file("weighted-summary-1.json")).unwrap();
    for weight in ["0x0p0", "-0x380000000p-32", "0x1p0", "seven"] {
        let damaged = text.replace("0x380000000p-32", weight);
        assert!(serde_json::from_str::<treefold::WeightedSummary>(&damaged).is_err(), "{damaged}");
    }
}

#[test]
fn frequencies_open() {
    let segments = treefold::Segments::from_runs([[(0..4, 0.25), (4..8, 1.0)]]).unwrap();
    let read = opened("frequencies", &values().segmented_frequencies(&segments).nodata(NODATA).wait().unwrap()[0]);
    assert_eq!((read.len(), read.heaviest(), read.lightest()), (5, Some(2.0.into()), Some((-3.0).into())));
    // A repeated value, a weight of 0, a NaN, a value beyond the type, and no number.
    for values in ["bf800000 0", "bf800000:0", "ffc00000", "1bf800000", "seven"] {
        let damaged = format!(r#"{{"version":1,"dtype":"float32","values":"{values}"}}"#);
        assert!(serde_json::from_str::<treefold::Frequencies>(&damaged).is_err(), "{damaged}");
    }
}

#[test]
fn the_summary_in_the_manual_opens() {
    let page = include_str!("../../docs/accuracy.md");
    let text = page.split("```json").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let summary: Summary = serde_json::from_str(text).unwrap();
    assert_eq!((summary.mean(), summary.std(0)), (Some(-0.75), Some(2.25)));
}

#[test]
fn a_histogram_opens() {
    let edges = [f64::NEG_INFINITY, 0.1, 2.0];
    let histogram: Histogram =
        opened("histogram", &values().histogram(Bins::edges(edges)).nodata(NODATA).wait().unwrap());
    assert_eq!((histogram.edges(), histogram.counts()), (&edges[..], &[1, 4][..]));
    assert_eq!([histogram.below(), histogram.above(), histogram.nodata_count(), histogram.nan_count()], [0, 1, 1, 1]);
}

#[test]
fn a_search_for_quantiles_goes_on_from_its_files() {
    let pass = |search: &QuantileSearch| -> QuantileTally {
        let mut stream = cpu().quantile_stream(search).nodata(NODATA);
        stream.push(&VALUES).wait().unwrap();
        stream.finish().wait().unwrap()
    };
    let mut search = QuantileSearch::new(values().dtype(), &[0.25, 0.5], QuantileMethod::Linear).unwrap();
    search.advance(&opened("quantile-first-tally", &pass(&search))).unwrap();
    let mut search = opened("quantile-search", &search);
    search.advance(&opened("quantile-tally", &pass(&search))).unwrap();
    let low = f64::from(0.1f32);
    assert_eq!(search.quantiles(), Ok(vec![low + (1.5 - low) / 4.0, 1.75]));
}

#[test]
fn a_tuning_file_opens() {
    let info = gpu().device_info();
    let device = format!("{} | {} | {}", info.backend(), info.name(), info.driver());
    let text = String::from_utf8(file("tunings-1.txt")).unwrap().replace("BACKEND | NAME | DRIVER", &device);
    let open =
        |text: &str| request(Device::Gpu).device_class(treefold::DeviceClass::Nvidia).tunings(text).wait().unwrap();
    let ctx = open(&text);
    let cost = ctx.cost_model();
    assert_eq!([cost.round_trip, cost.transfer_rate, cost.gpu_bandwidth], [95e-6, 11e9, 850e9]);
    assert_eq!([cost.cpu_bandwidth, cost.gpu_throughput, cost.cpu_throughput], [41e9, 19e12, 610e9]);

    let cores = std::thread::available_parallelism().unwrap().get() as f64;
    assert_eq!([cost.staging_rate, cost.core_throughput], [f64::INFINITY, 610e9 / cores]);
    let second = String::from_utf8(file("tunings-2.txt")).unwrap().replace("BACKEND | NAME | DRIVER", &device);
    let cost = open(&second).cost_model();
    assert_eq!([cost.round_trip, cost.cpu_throughput, cost.staging_rate], [95e-6, 610e9, 9e9]);
    assert_eq!([cost.core_bandwidth, cost.core_throughput, cost.opening, cost.compiling], [12e9, 80e9, 0.2, 0.04]);

    // Its shapes give right answers, and the sum's has other workgroups than the built-in one.
    let partial_bytes = |ctx: &treefold::Context| {
        assert_eq!(ctx.array(vec![1f32; 1 << 21]).unwrap().sum().wait(), Ok(2_097_152.0));
        ctx.counters().bytes_downloaded
    };
    assert_ne!(partial_bytes(&ctx), partial_bytes(&open("")));
    let ones = ctx.full([200, 200], 1f32).unwrap();
    let summary = ones.matmul(&ones).unwrap().stats().wait().unwrap();
    assert_eq!((summary.mean(), summary.std(0)), (Some(200.0), Some(0.0)));
}

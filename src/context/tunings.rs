//! The tuner's results, and their stored form, which docs/tuning.md describes.

#[cfg(feature = "tune")]
use std::fmt::Write;

use super::{Context, CostModel};
#[cfg(feature = "tune")]
use crate::task::lock;
use crate::{DeviceInfo, Error, Result};

/// The format's version follows it.
const HEADER: &str = "treefold tunings";
const NANOS: f64 = 1e9;

#[derive(Debug, Clone)]
pub(crate) struct Tunings {
    /// A record of integers for each tuned choice that differs from the built-in one.
    pub(crate) records: Vec<(String, Vec<u32>)>,
    pub(crate) cost: CostModel,
}

fn identity(info: &DeviceInfo) -> String {
    format!("device {} | {} | {}", info.backend(), info.name(), info.driver()).replace('\n', " ").trim_end().into()
}

impl Tunings {
    #[cfg(feature = "tune")]
    pub(crate) fn to_text(&self, info: &DeviceInfo) -> String {
        let mut text = format!("{HEADER} 2\n{}\ncost", identity(info));
        // Writing to a String cannot fail.
        for (figure, unit) in figures(&mut { self.cost }) {
            _ = write!(text, " {}", ((*figure * unit) as u64).max(1));
        }
        for (name, record) in &self.records {
            _ = write!(text, "\n{name}");
            record.iter().for_each(|number| _ = write!(text, " {number}"));
        }
        text + "\nend\n"
    }

    /// With `info`, the text must be for that device. What format 1 says nothing of stays as it is in `model`.
    fn parse(text: &str, info: Option<&DeviceInfo>, mut model: CostModel) -> Result<Tunings> {
        let damaged = |line: &str| Error::Format(format!("the line `{line}` is not part of a tuning file"));
        let lines: Vec<&str> =
            text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let [header, device, cost, records @ .., "end"] = &lines[..] else {
            return Err(Error::Format(format!("it does not run from `{HEADER}` to `end`")));
        };
        let count = match header.strip_prefix(HEADER) {
            Some(" 1") => 6,
            Some(" 2") => 11,
            _ => return Err(Error::Format(format!("`{header}` is not the start of a format that this release reads"))),
        };
        if info.is_some_and(|info| *device != identity(info)) {
            return Err(Error::Format(format!("it is for another {device}")));
        }
        let Some(("cost", numbers)) = fields::<u64>(cost).filter(|(_, numbers)| numbers.len() == count) else {
            return Err(damaged(cost));
        };
        figures(&mut model)
            .into_iter()
            .zip(numbers)
            .for_each(|((figure, unit), number)| *figure = number as f64 / unit);
        if count == 6 {
            // Its upload rate includes the staging, and its CPU is all of this machine's cores.
            let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
            model.staging_rate = f64::INFINITY;
            model.core_bandwidth = model.core_bandwidth.max(model.cpu_bandwidth / cores);
            model.core_throughput = model.cpu_throughput / cores;
        }
        let record =
            |line: &&str| fields(line).map(|(name, numbers)| (name.into(), numbers)).ok_or_else(|| damaged(line));
        Ok(Tunings { records: records.iter().map(record).collect::<Result<_>>()?, cost: model.checked()? })
    }
}

/// The figures of the `cost` line in their order, each with the stored units in one of its own.
fn figures(model: &mut CostModel) -> [(&mut f64, f64); 11] {
    [
        (&mut model.round_trip, NANOS),
        (&mut model.transfer_rate, 1.0),
        (&mut model.gpu_bandwidth, 1.0),
        (&mut model.cpu_bandwidth, 1.0),
        (&mut model.gpu_throughput, 1.0),
        (&mut model.cpu_throughput, 1.0),
        (&mut model.staging_rate, 1.0),
        (&mut model.core_bandwidth, 1.0),
        (&mut model.core_throughput, 1.0),
        (&mut model.opening, NANOS),
        (&mut model.compiling, NANOS),
    ]
}

fn fields<N: std::str::FromStr>(line: &str) -> Option<(&str, Vec<N>)> {
    let (name, numbers) = line.split_once(' ')?;
    Some((name, numbers.split_whitespace().map(|number| number.parse().ok()).collect::<Option<_>>()?))
}

impl Context {
    #[cfg(feature = "tune")]
    pub(crate) fn apply_tunings(&self, tunings: Tunings) {
        self.gpu().into_iter().for_each(|gpu| gpu.set_tuned(tunings.records.clone()));
        lock(&self.0.planner).model = tunings.cost;
    }

    /// Those of `text`, or without one of the stored file. Where that cannot be done, the built-in ones and `typical`.
    pub(super) fn stored_tunings(&self, text: Option<&str>, info: &DeviceInfo, typical: CostModel) -> Tunings {
        let text = text.map(String::from);
        #[cfg(not(target_arch = "wasm32"))]
        let text = text.or_else(|| read(&self.tunings_path(info)?));
        let parse = |text: String| {
            let warn = |error: &Error| tracing::warn!(%error, "ignoring the stored tunings; run the tuner again");
            Tunings::parse(&text, Some(info), typical).inspect_err(warn).ok()
        };
        text.filter(|text| !text.is_empty()).and_then(parse).unwrap_or(Tunings { records: Vec::new(), cost: typical })
    }

    /// One file for each adapter and driver.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn tunings_path(&self, info: &DeviceInfo) -> Option<std::path::PathBuf> {
        let name = format!("tunings-{:016x}.txt", crate::numeric::checksum(identity(info).as_bytes()));
        Some(self.tunings_folder()?.join(name))
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn tunings_folder(&self) -> Option<std::path::PathBuf> {
        self.0.options.tunings_folder.clone().or_else(default_folder)
    }

    /// Until the device is open its own file is unknown, so `text` or the newest file says whether to open it.
    #[cfg(not(target_arch = "wasm32"))]
    pub(super) fn likely_costs(&self, text: Option<&str>) -> Option<CostModel> {
        let newest = || {
            let files = std::fs::read_dir(self.tunings_folder()?).ok()?.flatten();
            let tunings = files.filter(|file| file.file_name().to_string_lossy().starts_with("tunings-"));
            read(&tunings.max_by_key(|file| file.metadata().and_then(|it| it.modified()).ok())?.path())
        };
        Some(Tunings::parse(&text.map(String::from).or_else(newest)?, None, CostModel::default()).ok()?.cost)
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn read(path: &std::path::Path) -> Option<String> {
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into())
}

#[cfg(not(target_arch = "wasm32"))]
fn default_folder() -> Option<std::path::PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(std::path::PathBuf::from);
    let cache = || match std::env::consts::OS {
        "windows" => variable("LOCALAPPDATA"),
        "macos" => variable("HOME").map(|home| home.join("Library/Caches")),
        _ => variable("XDG_CACHE_HOME").or_else(|| variable("HOME").map(|home| home.join(".cache"))),
    };
    variable("TREEFOLD_TUNINGS").or_else(|| cache().map(|cache| cache.join("treefold")))
}

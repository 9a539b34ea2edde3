//! The tuner's results, and their stored form, which docs/tuning.md describes.

use std::fmt::Write;

use super::{Context, CostModel};
use crate::task::lock;
use crate::{DeviceInfo, Error, Result};

/// Ends with the format's version.
const HEADER: &str = "treefold tunings 1";

#[derive(Debug, Clone)]
pub(crate) struct Tunings {
    /// A record of integers for each knob that differs from its built-in choice.
    pub(crate) records: Vec<(String, Vec<u32>)>,
    pub(crate) cost: CostModel,
}

fn identity(info: &DeviceInfo) -> String {
    format!("device {} | {} | {}", info.backend(), info.name(), info.driver()).replace('\n', " ").trim_end().into()
}

impl Tunings {
    pub(crate) fn to_text(&self, info: &DeviceInfo) -> String {
        let CostModel { round_trip, transfer_rate, gpu_bandwidth, cpu_bandwidth, gpu_throughput, cpu_throughput } =
            self.cost;
        let figures = [round_trip * 1e9, transfer_rate, gpu_bandwidth, cpu_bandwidth, gpu_throughput, cpu_throughput];
        let mut text = format!("{HEADER}\n{}\ncost", identity(info));
        // Writing to a String cannot fail.
        figures.iter().for_each(|&figure| _ = write!(text, " {}", (figure as u64).max(1)));
        for (name, record) in &self.records {
            _ = write!(text, "\n{name}");
            record.iter().for_each(|number| _ = write!(text, " {number}"));
        }
        text + "\nend\n"
    }

    fn parse(text: &str, info: &DeviceInfo) -> Result<Tunings> {
        let damaged = |line: &str| Error::Format(format!("the line `{line}` is not part of a tuning file"));
        let lines: Vec<&str> =
            text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let [HEADER, device, cost, records @ .., "end"] = &lines[..] else {
            return Err(Error::Format(format!("it does not run from `{HEADER}` to `end`")));
        };
        if *device != identity(info) {
            return Err(Error::Format(format!("it is for another {device}")));
        }
        let Some(("cost", &[nanos, transfer, gpu_bytes, cpu_bytes, gpu_operations, cpu_operations])) =
            fields::<u64>(cost).as_ref().map(|(name, numbers)| (*name, &numbers[..]))
        else {
            return Err(damaged(cost));
        };
        let cost = CostModel {
            round_trip: nanos as f64 / 1e9,
            transfer_rate: transfer as f64,
            gpu_bandwidth: gpu_bytes as f64,
            cpu_bandwidth: cpu_bytes as f64,
            gpu_throughput: gpu_operations as f64,
            cpu_throughput: cpu_operations as f64,
        };
        let record =
            |line: &&str| fields(line).map(|(name, numbers)| (name.into(), numbers)).ok_or_else(|| damaged(line));
        Ok(Tunings { records: records.iter().map(record).collect::<Result<_>>()?, cost: cost.checked()? })
    }
}

fn fields<N: std::str::FromStr>(line: &str) -> Option<(&str, Vec<N>)> {
    let (name, numbers) = line.split_once(' ')?;
    Some((name, numbers.split_whitespace().map(|number| number.parse().ok()).collect::<Option<_>>()?))
}

impl Context {
    pub(crate) fn apply_tunings(&self, tunings: Tunings) {
        self.0.gpu.iter().for_each(|gpu| gpu.set_tuned(tunings.records.clone()));
        *lock(&self.0.cost) = tunings.cost;
    }

    /// Applies `text`, or without one the stored file, if that can be done.
    pub(super) fn load_tunings(&self, text: Option<String>) {
        let Some(gpu) = &self.0.gpu else { return };
        #[cfg(not(target_arch = "wasm32"))]
        let text = text.or_else(|| Some(String::from_utf8_lossy(&std::fs::read(self.tunings_path()?).ok()?).into()));
        match text.filter(|text| !text.is_empty()).map(|text| Tunings::parse(&text, &gpu.info)) {
            Some(Ok(tunings)) => self.apply_tunings(tunings),
            Some(Err(error)) => tracing::warn!(%error, "ignoring the stored tunings; run the tuner again"),
            None => {}
        }
    }

    /// One file for each adapter and driver.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn tunings_path(&self) -> Option<std::path::PathBuf> {
        let name = format!("tunings-{:016x}.txt", crate::numeric::checksum(identity(self.device_info()).as_bytes()));
        self.0.tunings_folder.as_ref().map(|folder| folder.join(name))
    }
}

#[cfg(not(target_arch = "wasm32"))]
pub(super) fn default_folder() -> Option<std::path::PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(std::path::PathBuf::from);
    let cache = || match std::env::consts::OS {
        "windows" => variable("LOCALAPPDATA"),
        "macos" => variable("HOME").map(|home| home.join("Library/Caches")),
        _ => variable("XDG_CACHE_HOME").or_else(|| variable("HOME").map(|home| home.join(".cache"))),
    };
    variable("TREEFOLD_TUNINGS").or_else(|| cache().map(|cache| cache.join("treefold")))
}

//! The flags of all commands that compute, and what they set up.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use clap::{ValueHint, value_parser};
use treefold::{Context, Device, Wait};
use treefold_raster::{HttpOptions, Job, Raster};

use crate::progress::Bar;
use crate::{Failure, Outcome, text, warnings};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum DeviceChoice {
    /// A hardware GPU where it is faster, else the CPU
    Auto,
    /// Any GPU adapter, software ones included
    Gpu,
    /// The CPU
    Cpu,
}

impl DeviceChoice {
    pub fn open(self) -> Outcome<Context> {
        let device = match self {
            Self::Auto => Device::Auto,
            Self::Gpu => Device::Gpu,
            Self::Cpu => Device::Cpu,
        };
        Ok(Context::new(device).wait()?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Common {
    /// Where the kernels run
    #[arg(long, value_enum, default_value = "auto")]
    device: DeviceChoice,
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// The budget for decoded pixels, such as 256M or 2G [default: 512M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,
    /// How long a server may stay silent [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// How often a failed request is repeated [default: 3]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Trust the certificate authorities in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    cacert: Option<PathBuf>,
    /// Show no progress and no warnings
    #[arg(short, long)]
    quiet: bool,
}

/// Opens rasters and runs jobs as the flags say, with progress and warnings on the terminal.
pub struct Runner {
    job: Job,
    http: HttpOptions,
    quiet: bool,
    /// The number of a signal that asks the job to stop, or 0.
    pub signal: Arc<AtomicUsize>,
}

impl Common {
    pub fn start(&self) -> Outcome<Runner> {
        if !self.quiet {
            warnings::print_from_now();
        }
        let mut job = Job::new(&self.device.open()?);
        if let Some(threads) = self.threads {
            job = job.threads(threads.into());
        }
        if let Some(bytes) = self.memory {
            job = job.memory(bytes);
        }

        let signal = Arc::new(AtomicUsize::new(0));
        let (stop, bar) = (signal.clone(), (!self.quiet && io::stderr().is_terminal()).then(|| Mutex::new(Bar::new())));
        let job = job.on_progress(move |progress| {
            if let Some(bar) = &bar {
                let fraction =
                    if progress.done < progress.total { progress.done as f64 / progress.total as f64 } else { 1.0 };
                bar.lock().unwrap_or_else(PoisonError::into_inner).update(progress.name, fraction);
            }
            if stop.load(Ordering::Relaxed) == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        Ok(Runner { job, http: self.http_options()?, quiet: self.quiet, signal })
    }

    fn http_options(&self) -> Outcome<HttpOptions> {
        let mut http = HttpOptions::new();
        if let Some(timeout) = self.timeout {
            http = http.timeout(timeout);
        }
        if let Some(retries) = self.retries {
            http = http.retries(retries);
        }
        let Some(path) = &self.cacert else { return Ok(http) };
        let failed = |cause: String| Failure::input(format!("{}: {cause}", Raster::name_of(path)));
        let pem = std::fs::read(path).map_err(|error| failed(error.to_string()))?;
        http.certificates(&pem).map_err(|error| failed(error.to_string()))
    }
}

impl Runner {
    pub fn job(&self) -> &Job {
        &self.job
    }

    pub fn warn(&self, message: impl AsRef<str>) {
        if !self.quiet {
            text::to_stderr("warning", message.as_ref());
        }
    }

    /// Opens a path or a URL, and prints its warnings.
    pub fn open(&self, location: impl AsRef<Path>) -> treefold_raster::Result<Raster> {
        self.open_as(location.as_ref(), |raster| raster)
    }

    /// As [`Self::open`], with a change that comes before the warnings.
    pub fn open_as(&self, location: &Path, change: impl FnOnce(Raster) -> Raster) -> treefold_raster::Result<Raster> {
        let raster = change(Raster::open_with(location, &self.http)?);
        raster.warnings().iter().for_each(|warning| self.warn(warning));
        Ok(raster)
    }
}

/// A number of bytes, with an optional unit. All units are powers of 1024.
fn parse_size(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_uppercase();
    let unit = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == unit);
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number * 1024f64.powi(power as i32) >= f64::from(1 << 20) => {
            Ok((number * 1024f64.powi(power as i32)) as usize)
        }
        _ => Err("expected a size of at least 1M, such as 256M or 2G".to_owned()),
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| "expected seconds from 0.001 to 86400".to_owned())
}

/// `N` finite numbers with commas between them.
pub fn parse_numbers<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let numbers = text.split(',').map(|number| number.trim().parse().ok().filter(|number: &f64| number.is_finite()));
    let numbers = numbers.collect::<Option<Vec<_>>>().and_then(|numbers| numbers.try_into().ok());
    numbers.ok_or_else(|| format!("expected {N} numbers with commas between them"))
}

//! Timing and printing.

use std::cell::Cell;
use std::fmt::Display;
use std::hint::black_box;
use std::time::{Duration, Instant};

use rand::{Rng, SeedableRng};
use rayon::prelude::*;
use serde_json::json;
use treefold::{Context, ContextRequest, Device, DeviceClass, Error, Result, Wait};

use crate::ceiling::Ceiling;

const MIN_RUNS: usize = 5;
const MIN_TIME: Duration = Duration::from_millis(400);
/// A hardware GPU shares its cores with nothing, so its best time shows sooner.
const MIN_TIME_ON_HARDWARE: Duration = Duration::from_millis(150);

pub struct Options {
    pub devices: Vec<Device>,
    pub families: Vec<String>,
    size: Option<u32>,
    /// Whose tunings apply, if not the device's own.
    class: Option<DeviceClass>,
    /// Only the jobs with this in their names run.
    only: String,
    json: bool,
    /// Times the kernels alone, on the GPU's clock. That slows the calls, so it is a run of its own.
    timestamps: bool,
    /// Only names the families.
    pub list: bool,
}

impl Options {
    pub fn from_args() -> Result<Options, Box<dyn std::error::Error>> {
        let mut options = Options {
            devices: vec![Device::Gpu, Device::Cpu],
            families: Vec::new(),
            size: None,
            class: None,
            only: String::new(),
            json: false,
            timestamps: false,
            list: false,
        };
        let mut args = std::env::args().skip(1);
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--device" => options.devices = vec![args.next().unwrap_or_default().parse()?],
                "--size" => options.size = Some(args.next().unwrap_or_default().parse()?),
                "--class" => options.class = Some(args.next().unwrap_or_default().parse()?),
                "--only" => options.only = args.next().unwrap_or_default(),
                "--json" => options.json = true,
                "--timestamps" => (options.timestamps, options.devices) = (true, vec![Device::Gpu]),
                "--list" => options.list = true,
                "--bench" => {}
                _ => options.families.push(arg),
            }
        }
        Ok(options)
    }
}

/// What a job has to do, from which its rate and its ceiling follow.
#[derive(Clone, Copy)]
pub enum Load {
    /// It reads this many bytes and writes next to none.
    Reads(usize),
    /// It reads and writes this many bytes in all.
    Moves(usize),
    /// It does this many floating-point operations.
    Flops(f64),
    /// Only its time counts.
    Latency,
}

impl Load {
    fn rate(self, seconds: f64) -> String {
        match self {
            Load::Reads(bytes) | Load::Moves(bytes) => format!("{:8.1} GB/s", bytes as f64 / seconds / 1e9),
            Load::Flops(flops) => format!("{:8.1} GFLOP/s", flops / seconds / 1e9),
            Load::Latency => String::new(),
        }
    }
}

pub struct Bench {
    pub ctx: Context,
    /// Elements in a large array: 2^28 on a hardware GPU, and 2^24 elsewhere.
    pub len: usize,
    /// `None` when the kernels are timed alone, or if it could not be measured.
    ceiling: Option<Ceiling>,
    timestamps: bool,
    /// Only the jobs with this in their names run.
    only: String,
    json: bool,
    pub failures: Cell<usize>,
}

impl Bench {
    /// Waits for the work of a result that stays on the device. `ready()` would not wait for a GPU.
    pub fn finish<R>(&self, result: R) -> Result<R> {
        self.ctx.synchronize().wait().map(|()| result)
    }

    pub fn open(device: Device, options: &Options) -> Result<Bench> {
        let request = Context::new(device).shader_checks(false).timestamps(options.timestamps);
        let ctx = options.class.into_iter().fold(request, ContextRequest::device_class).wait()?;
        let len = 1 << options.size.unwrap_or(if is_hardware(&ctx) { 28 } else { 24 }).max(18);
        let Options { timestamps, json, .. } = *options;
        let ceiling = if timestamps { None } else { Ceiling::new(&ctx, len) };
        let bench = Bench { ctx, len, ceiling, timestamps, only: options.only.clone(), json, failures: Cell::new(0) };
        if !bench.json {
            let info = bench.ctx.device_info();
            let kind = if info.is_software() { "a software driver, not a GPU" } else { info.backend() };
            println!("\n{} ({kind}) {}", info.name(), info.driver());
        }
        Ok(bench)
    }

    pub fn times_calls(&self) -> bool {
        !self.timestamps
    }

    /// Times `job`, which waits for its result, and prints a row. A failure ends only this job, unless the device is lost.
    pub fn time<R>(&self, name: &str, load: Load, mut job: impl FnMut() -> Result<R>) -> Result<()> {
        if !name.contains(&self.only) {
            return Ok(());
        }
        let mut job = || black_box(job()).map(drop);
        let outcome = if self.timestamps {
            self.time_kernels(name, load, &mut job)
        } else {
            self.time_call(name, load, &mut job)
        };
        match outcome {
            Ok(()) | Err(Error::DeviceLost(_)) => return outcome,
            Err(error @ Error::Unsupported(_)) => eprintln!("  {name} is left out: {error}"),
            Err(error) => self.fail(name, error),
        }
        Ok(())
    }

    /// The best warm run, and the median share of the ceiling.
    fn time_call(&self, name: &str, load: Load, job: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        job()?;
        let first = start.elapsed().as_secs_f64();
        let probe = self.ceiling.as_ref().and_then(|ceiling| match load {
            Load::Reads(_) => Some(&ceiling.reading),
            Load::Moves(_) => Some(&ceiling.moving),
            Load::Flops(_) | Load::Latency => None,
        });
        let (mut failure, mut ratios) = (None, Vec::new());
        let [plain, seconds] = best_times_in(self.min_time(), || {
            let plain = probe.map_or(0.0, |probe| (probe.run)());
            let seconds = seconds_of(|| failure = job().err().or(failure.take()));
            ratios.push(plain / seconds);
            [plain, seconds]
        });
        failure.map_or(Ok(()), Err)?;
        let mut rate = load.rate(seconds);
        if let (Load::Reads(bytes) | Load::Moves(bytes), Some(probe)) = (load, probe) {
            let share = median(ratios) * bytes as f64 / probe.bytes;
            rate += &format!(" {:4.0}% of {:.1}", 100.0 * share, probe.bytes / plain / 1e9);
        }
        self.print(name, seconds, Some(first), &rate);
        Ok(())
    }

    /// The least time that a warm run spends in its dispatches. Without a dispatch or a clock there is no row.
    fn time_kernels(&self, name: &str, load: Load, job: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let mut run = || -> Result<f64> {
            let before = self.ctx.counters().kernel_time;
            job()?;
            self.ctx.synchronize().wait()?;
            Ok((self.ctx.counters().kernel_time - before).as_secs_f64())
        };
        run()?;
        let mut failure = None;
        let [seconds] =
            best_times_in(self.min_time(), || [run().map_err(|error| failure = Some(error)).unwrap_or_default()]);
        failure.map_or(Ok(()), Err)?;
        if seconds > 0.0 {
            self.print(name, seconds, None, &load.rate(seconds));
        }
        Ok(())
    }

    fn min_time(&self) -> Duration {
        if is_hardware(&self.ctx) { MIN_TIME_ON_HARDWARE } else { MIN_TIME }
    }

    pub fn print(&self, name: &str, seconds: f64, first: Option<f64>, rate: &str) {
        if self.json {
            let (device, info) = (self.ctx.device().to_string(), self.ctx.device_info());
            let (adapter, software) = (info.name(), info.is_software());
            let row = json!({
                "job": name, "device": device, "adapter": adapter, "software": software, "len": self.len,
                "timed": if self.times_calls() { "call" } else { "kernels" }, "has_ceiling": self.ceiling.is_some(),
                "seconds": seconds, "first_seconds": first, "rate": rate.trim(),
            });
            println!("{row}");
        } else {
            let first = first.map(|first| format!("(first call {:.0} ms)", first * 1e3)).unwrap_or_default();
            println!("  {name:44} {:10.3} ms {rate:30} {first}", seconds * 1e3);
        }
    }

    pub fn fail(&self, name: &str, error: impl Display) {
        self.failures.set(self.failures.get() + 1);
        eprintln!("  {name} failed: {error}");
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn is_hardware(ctx: &Context) -> bool {
    ctx.device() == Device::Gpu && !ctx.device_info().is_software()
}

pub fn seconds_of(run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64()
}

/// The least of each of the times that several rounds give.
pub fn best_times<const N: usize>(round: impl FnMut() -> [f64; N]) -> [f64; N] {
    best_times_in(MIN_TIME, round)
}

fn best_times_in<const N: usize>(min_time: Duration, mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let (began, mut best, mut rounds) = (Instant::now(), [f64::MAX; N], 0);
    while rounds < MIN_RUNS || began.elapsed() < min_time {
        best.iter_mut().zip(round()).for_each(|(best, time)| *best = best.min(time));
        rounds += 1;
    }
    best
}

pub fn best_time(mut run: impl FnMut()) -> f64 {
    best_times(|| [seconds_of(&mut run)])[0]
}

/// Seeded values, uniform in [-1, 1).
pub fn uniform(len: usize, seed: u64) -> Vec<f32> {
    let mut values = vec![0.0; len];
    values.par_chunks_mut(1 << 20).enumerate().for_each(|(index, chunk)| {
        let mut rng = rand::rngs::SmallRng::seed_from_u64((seed << 32) | index as u64);
        chunk.fill_with(|| rng.random_range(-1.0f64..1.0) as f32);
    });
    values
}

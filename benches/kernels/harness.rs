//! Timing and printing.

use std::hint::black_box;
use std::time::{Duration, Instant};

use rand::{Rng, SeedableRng};
use treefold::{Context, Device, Result, Wait};

use crate::ceiling::Ceiling;

const MIN_RUNS: usize = 5;
const MIN_TIME: Duration = Duration::from_millis(250);

pub struct Options {
    pub devices: Vec<Device>,
    pub families: Vec<String>,
    size: Option<u32>,
    json: bool,
}

impl Options {
    pub fn from_args() -> Result<Options, Box<dyn std::error::Error>> {
        let mut options =
            Options { devices: vec![Device::Gpu, Device::Cpu], families: Vec::new(), size: None, json: false };
        let mut args = std::env::args().skip(1);
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--device" => options.devices = vec![args.next().unwrap_or_default().parse()?],
                "--size" => options.size = Some(args.next().unwrap_or_default().parse()?),
                "--json" => options.json = true,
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

pub struct Bench {
    pub ctx: Context,
    /// Elements in a large array: 2^28 on a hardware GPU, and 2^24 elsewhere.
    pub len: usize,
    ceiling: Ceiling,
    json: bool,
}

impl Bench {
    pub fn open(device: Device, options: &Options) -> Result<Bench> {
        let ctx = Context::new(device).shader_checks(false).wait()?;
        let len = 1 << options.size.unwrap_or(if is_hardware(&ctx) { 28 } else { 24 }).max(18);
        let bench = Bench { ceiling: Ceiling::measure(&ctx, len), ctx, len, json: options.json };
        if !bench.json {
            let (info, Ceiling { reading, moving }) = (bench.ctx.device_info(), bench.ceiling);
            let kind = if info.is_software() { "a software driver, not a GPU" } else { info.backend() };
            println!("\n{} ({kind}) {}", info.name(), info.driver());
            println!("ceiling: {:.1} GB/s reading, {:.1} GB/s reading and writing", reading / 1e9, moving / 1e9);
        }
        Ok(bench)
    }

    /// Times `job`, which waits for its result, and prints a row. Returns the seconds of its best warm run.
    pub fn time<R>(&self, name: &str, load: Load, mut job: impl FnMut() -> Result<R>) -> Result<f64> {
        let start = Instant::now();
        job()?;
        let first = start.elapsed().as_secs_f64();
        let mut failure = None;
        let seconds = best_time(|| failure = black_box(job()).err().or(failure.take()));
        failure.map_or(Ok(()), Err)?;
        let bandwidth = |bytes: usize, ceiling: f64| {
            let rate = bytes as f64 / seconds;
            format!("{:8.1} GB/s {:4.0}% of ceiling", rate / 1e9, 100.0 * rate / ceiling)
        };
        let rate = match load {
            Load::Reads(bytes) => bandwidth(bytes, self.ceiling.reading),
            Load::Moves(bytes) => bandwidth(bytes, self.ceiling.moving),
            Load::Flops(flops) => format!("{:8.1} GFLOP/s", flops / seconds / 1e9),
            Load::Latency => String::new(),
        };
        if self.json {
            let (device, info) = (self.ctx.device().to_string(), self.ctx.device_info());
            let (adapter, software) = (info.name(), info.is_software());
            let row = serde_json::json!({
                "job": name, "device": device, "adapter": adapter, "software": software, "len": self.len,
                "seconds": seconds, "first_seconds": first, "rate": rate.trim(),
            });
            println!("{row}");
        } else {
            println!("  {name:44} {:10.3} ms {rate:30} (first call {:.0} ms)", seconds * 1e3, first * 1e3);
        }
        Ok(seconds)
    }
}

pub fn is_hardware(ctx: &Context) -> bool {
    ctx.device() == Device::Gpu && !ctx.device_info().is_software()
}

/// The seconds of the fastest of several runs.
pub fn best_time(mut run: impl FnMut()) -> f64 {
    let (began, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < MIN_RUNS || began.elapsed() < MIN_TIME {
        let start = Instant::now();
        run();
        best = best.min(start.elapsed());
        runs += 1;
    }
    best.as_secs_f64()
}

/// Seeded values, uniform in [-1, 1).
pub fn uniform(len: usize, seed: u64) -> Vec<f32> {
    let mut rng = rand::rngs::SmallRng::seed_from_u64(seed);
    (0..len).map(|_| rng.random_range(-1.0f64..1.0) as f32).collect()
}

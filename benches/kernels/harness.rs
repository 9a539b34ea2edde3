//! Timing and printing.

use std::hint::black_box;
use std::time::{Duration, Instant};

use rand::{Rng, SeedableRng};
use treefold::{Context, ContextRequest, Device, DeviceClass, Result, Wait};

use crate::ceiling::Ceiling;

const MIN_RUNS: usize = 5;
const MIN_TIME: Duration = Duration::from_millis(400);

pub struct Options {
    pub devices: Vec<Device>,
    pub families: Vec<String>,
    size: Option<u32>,
    /// Whose tunings apply, if not the device's own.
    class: Option<DeviceClass>,
    /// Only the jobs with this in their names run.
    only: String,
    json: bool,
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
        };
        let mut args = std::env::args().skip(1);
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--device" => options.devices = vec![args.next().unwrap_or_default().parse()?],
                "--size" => options.size = Some(args.next().unwrap_or_default().parse()?),
                "--class" => options.class = Some(args.next().unwrap_or_default().parse()?),
                "--only" => options.only = args.next().unwrap_or_default(),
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
    /// Only the jobs with this in their names run.
    only: String,
    json: bool,
}

impl Bench {
    pub fn open(device: Device, options: &Options) -> Result<Bench> {
        let request = Context::new(device).shader_checks(false);
        let ctx = options.class.into_iter().fold(request, ContextRequest::device_class).wait()?;
        let len = 1 << options.size.unwrap_or(if is_hardware(&ctx) { 28 } else { 24 }).max(18);
        let bench =
            Bench { ceiling: Ceiling::new(&ctx, len), ctx, len, only: options.only.clone(), json: options.json };
        if !bench.json {
            let info = bench.ctx.device_info();
            let kind = if info.is_software() { "a software driver, not a GPU" } else { info.backend() };
            println!("\n{} ({kind}) {}", info.name(), info.driver());
        }
        Ok(bench)
    }

    /// Times `job`, which waits for its result, and prints a row: its best warm run, and its median share of the ceiling.
    pub fn time<R>(&self, name: &str, load: Load, mut job: impl FnMut() -> Result<R>) -> Result<()> {
        if !name.contains(&self.only) {
            return Ok(());
        }
        let start = Instant::now();
        job()?;
        let first = start.elapsed().as_secs_f64();
        let probe = match load {
            Load::Reads(_) => Some(&self.ceiling.reading),
            Load::Moves(_) => Some(&self.ceiling.moving),
            Load::Flops(_) | Load::Latency => None,
        };
        let (mut failure, mut ratios) = (None, Vec::new());
        let [plain, seconds] = best_times(|| {
            let plain = probe.map_or(0.0, |probe| (probe.run)());
            let seconds = seconds_of(|| failure = black_box(job()).err().or(failure.take()));
            ratios.push(plain / seconds);
            [plain, seconds]
        });
        ratios.sort_by(f64::total_cmp);
        failure.map_or(Ok(()), Err)?;
        let rate = match (load, probe) {
            (Load::Reads(bytes) | Load::Moves(bytes), Some(probe)) => {
                let (rate, ceiling) = (bytes as f64 / seconds / 1e9, probe.bytes / plain / 1e9);
                let share = ratios[ratios.len() / 2] * bytes as f64 / probe.bytes;
                format!("{rate:8.1} GB/s {:4.0}% of {ceiling:.1}", 100.0 * share)
            }
            (Load::Flops(flops), _) => format!("{:8.1} GFLOP/s", flops / seconds / 1e9),
            _ => String::new(),
        };
        self.print(name, seconds, Some(first), &rate);
        Ok(())
    }

    pub fn print(&self, name: &str, seconds: f64, first: Option<f64>, rate: &str) {
        if self.json {
            let (device, info) = (self.ctx.device().to_string(), self.ctx.device_info());
            let (adapter, software) = (info.name(), info.is_software());
            let row = serde_json::json!({
                "job": name, "device": device, "adapter": adapter, "software": software, "len": self.len,
                "seconds": seconds, "first_seconds": first, "rate": rate.trim(),
            });
            println!("{row}");
        } else {
            let first = first.map(|first| format!("(first call {:.0} ms)", first * 1e3)).unwrap_or_default();
            println!("  {name:44} {:10.3} ms {rate:30} {first}", seconds * 1e3);
        }
    }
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
pub fn best_times<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let (began, mut best, mut rounds) = (Instant::now(), [f64::MAX; N], 0);
    while rounds < MIN_RUNS || began.elapsed() < MIN_TIME {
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
    let mut rng = rand::rngs::SmallRng::seed_from_u64(seed);
    (0..len).map(|_| rng.random_range(-1.0f64..1.0) as f32).collect()
}

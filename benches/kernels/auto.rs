//! `Device::Auto`, with the speeds that the tuner measures, beside the better of the two devices at each size.

use std::time::Duration;

use treefold::{Array, Context, Device, Result, Wait};

use crate::harness::{Bench, best_times, seconds_of, uniform};

type Job = fn(&Context, &Array<f32>, &[f32]) -> Result<()>;

const JOBS: [(&str, Job); 4] = [
    ("sum, resident", |_, x, _| x.sum().wait().map(drop)),
    ("stats, resident", |_, x, _| x.stats().wait().map(drop)),
    ("stats, from the host", |ctx, _, values| ctx.array(values)?.stats().wait().map(drop)),
    ("gemm, to the host", |_, x, _| {
        let side = x.len().isqrt().min(2048);
        let matrix = x.slice_axis(0, ..side * side)?.reshape([side, side])?;
        matrix.matmul(&matrix)?.to_vec().wait().map(drop)
    }),
];

pub fn run(bench: &Bench) -> Result<()> {
    if bench.ctx.device() != Device::Gpu || !bench.times_calls() {
        return Ok(());
    }
    let gpu = Context::new(Device::Gpu).wait()?;
    let model = gpu.tune().budget(Duration::ZERO).save(false).wait()?.cost_model();
    let contexts = [gpu, Context::new(Device::Cpu).wait()?, Context::new(Device::Auto).cost_model(model).wait()?];
    for len in (1..=8).map(|digits| 10usize.pow(digits)).filter(|&len| len <= bench.len) {
        let values = uniform(len, 1);
        let arrays = contexts.iter().map(|ctx| ctx.array(&values)).collect::<Result<Vec<_>>>()?;
        for (name, job) in JOBS {
            let mut outcome = Ok(());
            let [gpu, cpu, auto] = best_times(|| {
                [0, 1, 2].map(|side| {
                    // The first call wakes what the device before it let go to sleep.
                    let mut call = || outcome = outcome.clone().and(job(&contexts[side], &arrays[side], &values));
                    call();
                    seconds_of(call)
                })
            });
            outcome?;
            let ratio = format!("{:.2} x the better (GPU {:.3} ms)", auto / gpu.min(cpu), gpu * 1e3);
            bench.print(&format!("auto, {name}, {len}"), auto, None, &ratio);
        }
    }
    Ok(())
}

//! What a step of conjugate gradients costs the calling thread: as separate calls, and recorded.

use treefold::{Device, Result, Wait};

use crate::harness::{Bench, best_times, seconds_of, uniform};

const LEN: usize = 1 << 12;
/// Few enough for one submit. A software driver would make a second wait for the kernels of the first.
const STEPS: usize = 3;

pub fn run(bench: &Bench) -> Result<()> {
    let ctx = &bench.ctx;
    if ctx.device() != Device::Gpu || !bench.times_calls() {
        return Ok(());
    }
    let positions: Vec<_> = (0..LEN).collect();
    let diagonal: Vec<_> = uniform(LEN, 1).iter().map(|value| value + 2.0).collect();
    let a = ctx.sparse_coo([LEN; 2], &positions, &positions, &diagonal)?;
    let (mut x, mut image) = (ctx.zeros::<f32>([LEN])?, ctx.zeros::<f32>([LEN])?);
    let (mut residual, mut direction) = (ctx.array(uniform(LEN, 2))?, ctx.array(uniform(LEN, 2))?);
    let mut squares = residual.dot(&residual).to_array()?.copy()?;
    let plan = ctx.spmv(&a, &direction).plan()?;
    let mut step = || {
        ctx.spmv(&a, &direction).with_plan(&plan).run(&mut image)?;
        let length = (&squares / &direction.dot(&image).to_array()?).eval()?;
        ctx.axpy(&length, &direction, &mut x)?;
        ctx.axpy(&-&length, &image, &mut residual)?;
        let next = residual.dot(&residual).to_array()?;
        direction.view_mut().update(|old| Ok(old * (&next / &squares) + &residual))?;
        squares.view_mut().assign(next)
    };
    let recording = ctx.record(&mut step)?;

    // The submit is part of the cost; the device's work is not.
    let mut outcome = Ok(());
    let mut time = |step: &mut dyn FnMut() -> Result<()>| {
        let seconds = seconds_of(|| {
            outcome = outcome.clone().and((0..STEPS).try_for_each(|_| step()));
            ctx.flush();
        });
        outcome = outcome.clone().and(ctx.synchronize().wait());
        seconds / STEPS as f64
    };
    let [separate, recorded] = best_times(|| [time(&mut step), time(&mut || recording.run())]);
    outcome?;
    let before = ctx.counters();
    (0..STEPS).try_for_each(|_| step())?;
    ctx.flush();
    let (dispatches, submits) =
        (ctx.counters().dispatches - before.dispatches, ctx.counters().submits - before.submits);
    let commands = format!("{STEPS} steps take {dispatches} dispatches in {submits} submits");
    bench.print("CG step on the host, separate calls", separate, None, &commands);
    bench.print("CG step on the host, recorded", recorded, None, &format!("{:.2} of that", recorded / separate));
    Ok(())
}

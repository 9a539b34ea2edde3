//! Quantiles and the mode. Rates count the input once, however many passes read it.

use treefold::{Result, Wait};

use crate::harness::{Bench, Load, uniform};

const THREE: [f64; 3] = [0.02, 0.5, 0.98];

pub fn run(bench: &Bench) -> Result<()> {
    let (ctx, len) = (&bench.ctx, bench.len);
    let values = uniform(len, 1);
    let percentiles: Vec<f64> = (1..100).map(|percent| f64::from(percent) / 100.0).collect();
    let load = Load::Reads(4 * len);

    let random = ctx.array(&values)?;
    bench.time("3 quantiles f32", load, || random.quantiles(&THREE).wait())?;
    bench.time("median f32", load, || random.median().wait())?;
    bench.time("3 quantiles f32, to an array", load, || bench.finish(random.quantiles(&THREE).to_array()?))?;
    bench.time("99 quantiles f32", load, || random.quantiles(&percentiles).wait())?;
    let narrow = ctx.array(values.iter().map(|value| 1000.0 + value * 20.0).collect::<Vec<_>>())?;
    bench.time("3 quantiles f32, 980 to 1020", load, || narrow.quantiles(&THREE).wait())?;
    let constant = ctx.array(vec![0.3f32; len])?;
    bench.time("3 quantiles f32, constant", load, || constant.quantiles(&THREE).wait())?;

    let shorts = ctx.array(values.iter().map(|value| (value * 5000.0 + 5000.0) as u16).collect::<Vec<_>>())?;
    bench.time("3 quantiles u16", Load::Reads(2 * len), || shorts.quantiles(&THREE).wait())?;
    bench.time("mode u16", Load::Reads(2 * len), || shorts.mode().wait())?;
    let doubles = ctx.array(values.iter().copied().map(f64::from).collect::<Vec<_>>())?;
    bench.time("3 quantiles f64", Load::Reads(8 * len), || doubles.quantiles(&THREE).wait())?;

    let few = ctx.array(&values[..len.min(1024)])?;
    bench.time("3 quantiles of 1024 f32", Load::Latency, || few.quantiles(&THREE).wait())?;
    Ok(())
}

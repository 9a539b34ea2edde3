//! Histograms, on random and on constant data.

use treefold::{Bins, Result, Wait};

use crate::harness::{Bench, Load, uniform};

pub fn run(bench: &Bench) -> Result<()> {
    let (ctx, len) = (&bench.ctx, bench.len);
    let values = uniform(len, 1);
    let (random, constant) = (ctx.array(&values)?, ctx.array(vec![0.3f32; len])?);
    let even = |count| Bins::even_in(count, -1.0, 1.0);
    let uneven = Bins::edges((-128..=128).map(|step| (f64::from(step) / 128.0).powi(3)).collect::<Vec<_>>());
    let load = Load::Reads(4 * len);
    bench.time("sum f32, for comparison", load, || random.sum().wait())?;
    bench.time("histogram f32, 256 bins", load, || random.histogram(even(256)).wait())?;
    bench.time("histogram f32, 256 bins, constant", load, || constant.histogram(even(256)).wait())?;
    bench.time("histogram f32, 256 bins, range from data", load, || random.histogram(256).wait())?;
    bench
        .time("histogram f32, 256 bins, to an array", load, || bench.finish(random.histogram(even(256)).to_array()?))?;
    bench.time("histogram f32, range from data, to an array", load, || {
        bench.finish(random.histogram(256).to_array()?)
    })?;
    bench.time("histogram f32, 256 uneven bins", load, || random.histogram(&uneven).wait())?;
    bench.time("histogram f32, 4000 bins", load, || random.histogram(even(4000)).wait())?;
    bench.time("histogram f32, 65536 bins", load, || random.histogram(even(65_536)).wait())?;

    let bytes = ctx.array(values.iter().map(|value| (value * 128.0 + 128.0) as u8).collect::<Vec<_>>())?;
    bench.time("histogram u8, each value", Load::Reads(len), || bytes.histogram(Bins::integers(0, 255)).wait())?;
    let doubles = ctx.array(values.iter().copied().map(f64::from).collect::<Vec<_>>())?;
    bench.time("histogram f64, 256 bins", Load::Reads(8 * len), || doubles.histogram(even(256)).wait())?;
    Ok(())
}

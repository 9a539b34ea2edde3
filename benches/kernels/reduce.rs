//! Whole-array reductions, exact statistics and streaming.

use rand::{Rng, SeedableRng};
use treefold::{DType, Result, Wait};

use crate::harness::{Bench, Load, uniform};

pub fn reduce(bench: &Bench) -> Result<()> {
    let values = uniform(bench.len, 1);
    let (x, load) = (bench.ctx.array(&values)?, Load::Reads(4 * bench.len));
    bench.time("sum f32", load, || x.sum().wait())?;
    bench.time("exact sum f32", load, || x.sum().exact().wait())?;
    bench.time("stats f32", load, || x.stats().wait())?;
    bench.time("stats f32, left on the device", load, || bench.finish(x.stats().to_array()?))?;
    bench.time("max f32", load, || x.max().wait())?;
    bench.time("min_max f32", load, || x.min_max().wait())?;
    bench.time("sum f32, with nodata", load, || x.sum().nodata(values[0]).wait())?;
    bench.time("argmax f32", load, || x.argmax().wait())?;
    bench.time("product f32", load, || x.product().wait())?;
    let small = bench.ctx.array(&values[..1024])?;
    bench.time("sum of 1,024 f32", Load::Latency, || small.sum().wait())?;
    for dtype in [DType::U8, DType::U16] {
        let x = bench.ctx.array_from_bytes(dtype, &[4 * bench.len / dtype.size()], bytemuck::cast_slice(&values))?;
        bench.time(&format!("sum {dtype}, same bytes"), load, || x.sum().wait())?;
        bench.time(&format!("stats {dtype}, same bytes"), load, || x.stats().wait())?;
    }
    let wide =
        bench.ctx.array(values[..bench.len / 2].iter().map(|&value| f64::from(value) / 3.0).collect::<Vec<_>>())?;
    bench.time("stats float64, same bytes", load, || wide.stats().wait())?;
    Ok(())
}

/// Data that tries the exact kernels' windows of exponents.
pub fn awkward(bench: &Bench) -> Result<()> {
    let ordinary = uniform(bench.len, 2);
    let mut rng = rand::rngs::SmallRng::seed_from_u64(3);
    let mut mostly =
        |filler: f32| ordinary.iter().map(|&value| if rng.random_ratio(1, 20) { value } else { filler }).collect();
    let cases: [(&str, Vec<f32>); 5] = [
        ("ordinary", ordinary.clone()),
        ("mostly zeros", mostly(0.0)),
        ("mostly nodata", mostly(-9999.0)),
        ("sorted", (0..bench.len).map(|i| (2.0 * i as f64 / bench.len as f64 - 1.0) as f32).collect()),
        ("all exponents", (0..bench.len).map(|_| f32::from_bits(rng.random_range(0..0x7f80_0000))).collect()),
    ];
    for (name, values) in cases {
        let (x, load) = (bench.ctx.array(values)?, Load::Reads(4 * bench.len));
        bench.time(&format!("stats f32, {name}"), load, || x.stats().nodata(-9999.0).wait())?;
    }
    Ok(())
}

pub fn stream(bench: &Bench) -> Result<()> {
    let values = uniform(bench.len, 4);
    let load = Load::Reads(4 * bench.len);
    bench.time("upload alone", load, || {
        let x = bench.ctx.array(&values)?;
        bench.finish(x)
    })?;
    bench.time("stats f32, streamed from the host", load, || {
        let mut stream = bench.ctx.stats_stream(DType::F32);
        stream.push(&values).wait()?;
        stream.finish().wait()
    })?;
    Ok(())
}

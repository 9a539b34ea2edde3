//! Filters of a square image.

use treefold::ReductionOp::*;
use treefold::{DType, DynArray, Edge, Filter, Focal, Result};

use crate::harness::{Bench, Load, uniform};

pub fn run(bench: &Bench) -> Result<()> {
    let side = bench.len.isqrt();
    let floats = bench.ctx.array(uniform(side * side, 1))?.reshape([side, side])?.into_dyn();
    let bytes = (floats.abs()? * 255.0).cast_to(DType::U8)?.eval()?;
    let time = |name: &str, x: &DynArray, filter: Filter| {
        let load = Load::Moves(x.len() * (x.dtype().size() + filter.to_array()?.dtype().size()));
        bench.time(name, load, || bench.finish(filter.to_array()?))
    };

    for size in [3, 5, 21, 101] {
        time(&format!("mean, {size} x {size}"), &floats, floats.focal(Mean, size))?;
    }
    for size in [5, 101] {
        time(&format!("max, {size} x {size}"), &floats, floats.focal(Max, size))?;
    }
    time("max of uint8, 5 x 5", &bytes, bytes.focal(Max, 5))?;
    time("mean with nodata, 5 x 5", &floats, floats.with_nodata(0)?.focal(Mean, 5))?;
    time("std, 5 x 5", &floats, floats.focal(Std, 5))?;
    for size in [3, 7] {
        time(&format!("median, {size} x {size}"), &floats, floats.focal(Focal::Median, size))?;
    }
    time("median of uint8, 7 x 7", &bytes, bytes.focal(Focal::Median, 7))?;
    let classes = (&bytes >> 5).eval()?;
    time("majority of uint8, 5 x 5", &classes, classes.focal(Focal::Majority, 5))?;

    time("sobel", &floats, floats.sobel(-1))?;
    time("correlate, 7 x 7", &floats, floats.correlate(bench.ctx.array(uniform(49, 2))?.reshape([7, 7])?))?;
    time("gaussian, sigma 2", &floats, floats.gaussian(2.0))?;
    let line = floats.reshape([floats.len()])?;
    time("correlate a line, 31", &line, line.correlate(bench.ctx.array(uniform(31, 2))?))?;
    bench.time("pad", Load::Moves(8 * floats.len()), || bench.finish(floats.pad(&[[8, 8]; 2], Edge::Reflect)?))
}

//! Resizing and sampling.

use treefold::{DType, Resampling, Result};

use crate::harness::{Bench, Load, uniform};

pub fn run(bench: &Bench) -> Result<()> {
    let side = bench.len.isqrt();
    let floats = bench.ctx.array(uniform(side * side, 1))?.reshape([side, side])?.into_dyn();
    let classes = (floats.abs()? * 8.0).cast_to(DType::U8)?.eval()?;
    // A grid that is turned by about 6 degrees, as in a warp.
    let steps = bench.ctx.range(0.0, side as f64, 1.0)?;
    let (down, across) = (steps.unsqueeze(1)?, &steps);
    let (rows, columns) =
        ((&down * 0.9 + across * 0.1).eval()?, (across * 0.9 - &down * 0.1 + side as f64 / 10.0).eval()?);

    for &method in Resampling::ALL {
        let x = if method == Resampling::Mode { &classes } else { &floats };
        let (size, half) = (x.dtype().size(), x.resize([side / 2; 2], Resampling::Nearest).to_array()?.eval()?);
        for (name, x, to) in [("shrunk to 0.4", x, side * 2 / 5), ("doubled", &half, side)] {
            let load = Load::Moves((x.len() + to * to) * size);
            bench.time(&format!("{method}, {name}"), load, || {
                bench.finish(x.resize([to; 2], method).to_array()?.eval()?)
            })?;
        }
        let load = Load::Moves(x.len() * (2 * size + 16));
        bench.time(&format!("{method}, sampled"), load, || {
            bench.finish(x.sample(&rows, &columns, method).to_array()?.eval()?)
        })?;
    }
    let masked = floats.with_nodata_range(0.98, 1.0)?;
    let (method, load) = (Resampling::Bilinear, Load::Moves(floats.len() * 24));
    bench.time("bilinear, masked, sampled", load, || bench.finish(masked.sample(&rows, &columns, method).to_array()?))
}

//! Dot products, norms, BLAS's vector operations, the normalisation of rows, and the softmax.

use treefold::{Result, Wait};

use crate::harness::{Bench, Load, uniform};

pub fn run(bench: &Bench) -> Result<()> {
    let (ctx, bytes) = (&bench.ctx, 4 * bench.len);
    let (mut x, mut y) = (ctx.array(uniform(bench.len, 1))?, ctx.array(uniform(bench.len, 2))?);
    let done = || ctx.synchronize().wait();
    bench.time("nrm2", Load::Reads(bytes), || x.nrm2().wait())?;
    bench.time("asum", Load::Reads(bytes), || x.asum().wait())?;
    bench.time("dot", Load::Reads(2 * bytes), || x.dot(&y).wait())?;
    bench.time("iamax", Load::Reads(bytes), || x.iamax().wait())?;
    bench.time("exact nrm2", Load::Reads(bytes), || x.nrm2().exact().wait())?;
    bench.time("exact dot", Load::Reads(2 * bytes), || x.dot(&y).exact().wait())?;
    bench.time("axpy", Load::Moves(3 * bytes), || ctx.axpy(1e-3, &x, &mut y).and_then(|()| done()))?;
    bench.time("scal", Load::Moves(2 * bytes), || ctx.scal(-1.0, &mut y).and_then(|()| done()))?;
    bench.time("rot", Load::Moves(4 * bytes), || ctx.rot(&mut x, &mut y, 0.6, 0.8).and_then(|()| done()))?;

    for len in [768, 4096] {
        let rows = x.slice_axis(0, ..bench.len / len * len)?.reshape([bench.len / len, len])?;
        let (vector, load) = (y.slice_axis(0, ..len)?, Load::Moves(8 * rows.len()));
        for (name, call) in [
            ("l2_normalize", rows.l2_normalize()),
            ("rms_norm", rows.rms_norm().weight(&vector)),
            ("layer_norm", rows.layer_norm().weight(&vector).bias(&vector)),
        ] {
            bench.time(&format!("{name}, rows of {len}"), load, || call.run().and_then(|_| done()))?;
        }
    }

    let side = bench.len.isqrt();
    for (len, axis) in [(side, 1), (side, 0), (768, 1), (10, 1), (bench.len, 1)] {
        let scores = x.slice_axis(0, ..bench.len / len * len)?.reshape([bench.len / len, len])?;
        let name = format!("softmax, {} of {len}", if axis == 0 { "columns" } else { "rows" });
        bench.time(&name, Load::Moves(8 * scores.len()), || {
            scores.softmax(axis).and_then(|shares| bench.finish(shares))
        })?;
    }
    Ok(())
}

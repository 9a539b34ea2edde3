//! Operators in WGSL, each beside the built-in expression that computes the same.

use treefold::{DynArray, Result, Wait};

use crate::harness::{Bench, Load, uniform};

const TEXT: &str = "
    fn leaky(x: f32, slope: f32) -> f32 { return max(x, slope * x); }
    fn identity() -> f32 { return 0.0; }
    fn lift(x: f32) -> f32 { return x; }
    fn merge(a: f32, b: f32) -> f32 { return a + b; }
    fn finish(sum: f32) -> f32 { return sum; }";

pub fn run(bench: &Bench) -> Result<()> {
    let (ctx, side) = (&bench.ctx, bench.len.isqrt());
    let leaky = ctx.wgsl_function(TEXT, "leaky").wait()?.with_cpu(|x: f32, slope: f32| x.max(slope * x))?;
    let sum = ctx.wgsl_reduction(TEXT).wait()?.with_cpu(0.0, |x: f32| x, |a, b| a + b, |sum: f32| sum)?;
    let x = DynArray::from(ctx.array(uniform(side * side, 1))?.reshape([side, side])?);
    let (mut out, bytes) = (x.copy()?, 4 * x.len());
    for (name, expression) in [("built in", x.maximum(&x * 0.1)?), ("WGSL", leaky.apply((&x, 0.1))?)] {
        bench.time(&format!("leaky ReLU, {name}"), Load::Moves(2 * bytes), || {
            out.view_mut().assign(&expression)?;
            ctx.synchronize().wait()
        })?;
        bench.time(&format!("leaky ReLU into sum, {name}"), Load::Reads(bytes), || expression.sum().wait())?;
    }
    bench.time("sum, built in", Load::Reads(bytes), || x.sum().wait())?;
    bench.time("sum, WGSL", Load::Reads(bytes), || x.reduce_with(&sum).wait())?;
    for (name, lines) in [("columns", x.along([0])), ("rows", x.along([1]))] {
        bench.time(&format!("sums of {name}, built in"), Load::Reads(bytes), || bench.finish(lines.sum()?))?;
        bench.time(&format!("sums of {name}, WGSL"), Load::Reads(bytes), || bench.finish(lines.reduce_with(&sum)?))?;
    }
    Ok(())
}

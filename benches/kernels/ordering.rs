//! Sorts, gathers, scatters, compaction and order statistics along an axis. Rates count the input once.

use treefold::{Bins, Result, SearchSide, Wait};

use crate::harness::{Bench, Load, uniform};

/// Sorts take a quarter of the usual length.
pub fn sorts(bench: &Bench) -> Result<()> {
    let (ctx, len) = (&bench.ctx, bench.len / 4);
    let (x, load) = (ctx.array(uniform(len, 1))?, Load::Reads(4 * len));
    let bits =
        ctx.array(Vec::from_iter(uniform(len, 2).iter().map(|value| value.to_bits().wrapping_mul(0x9e37_79b9))))?;
    bench.time("sort u32", load, || bench.finish(bits.sort(0)?))?;
    bench.time("sort f32", load, || bench.finish(x.sort(0)?))?;
    bench.time("stable argsort f32", load, || bench.finish(x.argsort(0)?.eval()?))?;
    let doubles = x.cast::<f64>()?.eval()?;
    bench.time("sort f64", Load::Reads(8 * len), || bench.finish(doubles.sort(0)?))?;
    for row in [32, 1024].into_iter().filter(|&row| row <= len) {
        let rows = x.reshape([len / row, row])?;
        bench.time(&format!("sort f32, rows of {row}"), load, || bench.finish(rows.sort(1)?))?;
    }
    let rows = x.reshape([len / len.min(1024), len.min(1024)])?;
    bench.time("top 10 f32", load, || bench.finish(x.top_k(10, 0)?))?;
    bench.time("top 10 f32, rows of 1024", load, || bench.finish(rows.top_k(10, 1)?))?;
    let few = x.slice_axis(0, ..len.min(1024))?.copy()?;
    bench.time("sort of 1024 f32", Load::Latency, || bench.finish(few.sort(0)?))?;
    let sorted = x.sort(0)?;
    bench.time("searchsorted f32", load, || bench.finish(sorted.searchsorted(&x, SearchSide::Left)?.eval()?))
}

pub fn indexing(bench: &Bench) -> Result<()> {
    let (ctx, len) = (&bench.ctx, bench.len / 4);
    let (values, load) = (uniform(len, 1), Load::Reads(4 * len));
    let below = |extent: usize| {
        Vec::from_iter(values.iter().map(|&value| (f64::from(value + 1.0) / 2.0 * (extent - 1) as f64) as i64))
    };
    let (x, indices, labels) = (ctx.array(&values)?, ctx.array(below(len))?, ctx.array(below(100))?);
    bench.time("take f32", load, || bench.finish(x.take(&indices, 0)?.eval()?))?;
    let (rows, some) = (x.reshape([len / 64, 64])?, ctx.array(&below(len / 64)[..len / 64])?);
    bench.time("take rows of 64 f32", load, || bench.finish(rows.take(&some, 0)?.eval()?))?;
    let (bytes, colours) = (labels.cast::<u8>()?.eval()?, ctx.array(uniform(256, 3))?);
    bench.time("look up u8 in 256 f32", load, || bench.finish(colours.take(&bytes, 0)?.eval()?))?;
    let (mut written, zeros) = (x.copy()?, ctx.zeros::<f32>([100])?);
    bench.time("put f32", load, || written.put(&indices, &x, 0).and_then(|()| bench.finish(())))?;
    bench.time("scatter_add f32 to 100", load, || bench.finish(zeros.scatter_add(&labels, &x, 0)?))?;
    bench.time("x[x > 0] f32", load, || bench.finish(x.filter(x.greater(0.0)?).wait()?))?;
    bench.time("unique of 100 i64", Load::Reads(8 * len), || bench.finish(labels.unique().wait()?))
}

/// A stack of 36 dates.
pub fn along_axis(bench: &Bench) -> Result<()> {
    let (ctx, pixels) = (&bench.ctx, bench.len / 64);
    let (stack, load) = (ctx.array(uniform(36 * pixels, 1))?.reshape([36, pixels])?, Load::Reads(4 * 36 * pixels));
    let dates = stack.along([0]);
    bench.time("median of 36 f32, axis 0", load, || bench.finish(dates.median()?))?;
    bench.time("3 quantiles of 36 f32, axis 0", load, || bench.finish(dates.quantiles(&[0.02, 0.5, 0.98])?))?;
    bench.time("mode of 36 f32, axis 0", load, || bench.finish(dates.mode()?))?;
    bench.time("256 bins of 36 rows f32", load, || {
        bench.finish(stack.along([1]).histogram(Bins::even_in(256, -1.0, 1.0))?)
    })?;
    let weighted = dates.clone().weighted(ctx.range(1.0f32, 37.0, 1.0)?);
    bench.time("weighted median of 36 f32, axis 0", load, || bench.finish(weighted.median()?))
}

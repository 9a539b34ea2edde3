//! Element-wise expressions, strided copies and random numbers.

use treefold::{Array, DynArray, Result, Wait, s};

use crate::harness::{Bench, Load, uniform};

/// Times writing `expression` to an array that is there already. `inputs` are the full-size arrays that it reads.
fn time_write(bench: &Bench, name: &str, inputs: usize, expression: &DynArray) -> Result<()> {
    let mut out = bench.ctx.full_dyn(expression.dtype(), expression.shape(), 0)?;
    bench.time(name, Load::Moves((inputs + 1) * 4 * expression.len()), || {
        out.view_mut().assign(expression)?;
        bench.ctx.synchronize().wait()
    })
}

fn vector(bench: &Bench, seed: u64) -> Result<Array<f32>> {
    bench.ctx.array(uniform(bench.len, seed))
}

pub fn expressions(bench: &Bench) -> Result<()> {
    let (a, b, mut c) = (vector(bench, 1)?, vector(bench, 2)?, vector(bench, 3)?);
    time_write(bench, "a*b+c", 3, &(&a * &b + &c))?;
    bench.time("a*b+c, to a new array", Load::Moves(16 * bench.len), || bench.finish((&a * &b + &c).eval()?))?;
    bench.time("c += a*b", Load::Moves(16 * bench.len), || {
        c += &a * &b;
        bench.ctx.synchronize().wait()
    })?;
    time_write(bench, "a/b", 2, &(&a / &b))?;
    time_write(bench, "sqrt", 1, &*a.abs()?.sqrt()?)?;
    time_write(bench, "exp", 1, &*a.exp()?)?;
    time_write(bench, "ln", 1, &*a.abs()?.ln()?)?;
    time_write(bench, "sin", 1, &*a.sin()?)?;
    time_write(bench, "tanh", 1, &*a.tanh()?)?;
    time_write(bench, "erf", 1, &*a.erf()?)?;
    time_write(bench, "gelu", 1, &*a.gelu()?)?;
    time_write(bench, "sigmoid", 1, &*a.sigmoid()?)?;
    bench
        .time("uniform f32", Load::Moves(4 * bench.len), || bench.finish(bench.ctx.uniform::<f32>([bench.len], 1)?))?;
    bench.time("normal f32", Load::Moves(4 * bench.len), || bench.finish(bench.ctx.normal::<f32>([bench.len], 1)?))?;

    // No pixel is 0 / 0: a NaN would make the sum run again, exactly.
    let band = |values: &Array<f32>| (values * 5000.0 + 5001.0).cast::<u16>()?.eval()?.cast::<f32>();
    let (nir, red) = (band(&a)?, band(&b)?);
    let ndvi = (&nir - &red) / (&nir + &red);
    bench.time("NDVI of u16 into sum", Load::Reads(4 * bench.len), || ndvi.sum().wait())?;
    bench.time("NDVI of u16 into stats", Load::Reads(4 * bench.len), || ndvi.stats().wait())?;
    let small = a.slice(s![..64])?;
    bench.time("a*b+c of 64, read back", Load::Latency, || (&small * &small + 1.0).to_vec().wait())?;
    Ok(())
}

pub fn views(bench: &Bench) -> Result<()> {
    let flat = vector(bench, 1)?;
    let shaped = |shape: &[usize]| flat.slice(s![..shape.iter().product::<usize>()])?.reshape(shape);
    let side = bench.len.isqrt();
    let (matrix, odd) = (shaped(&[side, side])?, shaped(&[side - 1, side - 1])?);
    time_write(bench, "copy", 1, &matrix)?;
    time_write(bench, "matrix + row", 1, &(&matrix + shaped(&[side])?))?;
    time_write(bench, "matrix + row, odd sides", 1, &(&odd + shaped(&[side - 1])?))?;
    time_write(bench, "matrix + column", 1, &(&matrix + shaped(&[side, 1])?))?;
    time_write(bench, "points + row of 3", 1, &(shaped(&[bench.len / 3, 3])? + shaped(&[3])?))?;
    time_write(bench, "transpose", 1, &*matrix.transpose()?)?;
    time_write(bench, "transpose, odd sides", 1, &*odd.transpose()?)?;
    time_write(bench, "three planes to pixels", 1, &*shaped(&[3, bench.len / 3])?.transpose()?)?;
    time_write(bench, "pixels to three planes", 1, &*shaped(&[bench.len / 3, 3])?.transpose()?)?;
    time_write(bench, "flip", 1, &*flat.flip(0)?)?;
    time_write(bench, "x[1:] - x[:-1]", 1, &(flat.slice(s![1..])? - flat.slice(s![..-1])?))?;
    Ok(())
}

//! Views, writes, element-wise operations and random numbers.

use super::run::{Run, integers, values_of};
use crate::DType::*;
use crate::{BinaryOp, Result, Scalar, UnaryOp, s};

/// Not multiples of a tile, and beyond the smallest binding for 32-bit types.
const ROWS: usize = 131;
const COLUMNS: usize = 164;

pub(super) async fn views(run: &mut Run) -> Result<()> {
    let values = integers(ROWS * COLUMNS, 0, 50, 1);
    let element = |row: usize, column: usize| values[row * COLUMNS + column];
    for &dtype in run.types(&[F32, U8, F16, I64]) {
        let mut x = run.array(dtype, &[ROWS, COLUMNS], &values)?;
        let transposed: Vec<_> = (0..values.len()).map(|at| element(at % ROWS, at / ROWS)).collect();
        run.exact(&format!("transpose of {dtype}"), values_of(x.transpose()).await, &transposed);

        let row = run.array(dtype, &[COLUMNS], &values[..COLUMNS])?;
        x.view_mut().slice(s![1..;2])?.update(|old| Ok(old + row))?;
        x.view_mut().slice(s![.., 1..;3])?.fill(7)?;
        let written = |at: usize| match (at / COLUMNS % 2, at % COLUMNS % 3) {
            (_, 1) => 7.0,
            (1, _) => values[at] + element(0, at % COLUMNS),
            _ => values[at],
        };
        let expected: Vec<_> = (0..values.len()).map(written).collect();
        run.exact(&format!("writes to slices of {dtype}"), values_of(Ok(x)).await, &expected);
    }
    Ok(())
}

pub(super) async fn operations(run: &mut Run) -> Result<()> {
    const INF: f64 = f64::INFINITY;
    const NAN: f64 = f64::NAN;
    let (a, b) = ([1.0, -1.0, 0.0, NAN, 7.0, -7.0], [0.0, 0.0, 0.0, 1.0, -2.0, 2.0]);
    let (x, y) = (run.array(F32, &[6], &a)?, run.array(F32, &[6], &b)?);
    for (op, expected) in [
        (BinaryOp::Divide, [INF, -INF, NAN, NAN, -3.5, -3.5]),
        (BinaryOp::Remainder, [NAN, NAN, NAN, NAN, -1.0, 1.0]),
        (BinaryOp::Power, [1.0, 1.0, 1.0, NAN, 1.0 / 49.0, 49.0]),
        (BinaryOp::Minimum, [0.0, -1.0, 0.0, NAN, -2.0, -7.0]),
    ] {
        run.close(&format!("{op} of float32"), values_of(op.apply(&x, &y)).await, &expected, 1e-6);
    }
    // A GPU's own division and root miss some of these by the last place.
    let numbers: Vec<_> = (1..=256).map(f64::from).collect();
    for &dtype in run.types(&[F32, F64]) {
        let n = run.array(dtype, &[256], &numbers)?;
        run.close(&format!("n * n / n of {dtype}"), values_of(Ok(&n * &n / &n)).await, &numbers, 0.0);
        run.close(&format!("sqrt(n * n) of {dtype}"), values_of((&n * &n).sqrt()).await, &numbers, 0.0);
    }
    let x = run.array(F32, &[4], &[0.0, -1.0, 0.5, 1e10])?;
    for (op, expected) in [
        (UnaryOp::Ln, [-INF, NAN, -std::f64::consts::LN_2, 23.025_850_93]),
        (UnaryOp::Exp, [1.0, 0.367_879_441, 1.648_721_271, INF]),
        (UnaryOp::Sin, [0.0, -0.841_470_985, 0.479_425_539, -0.487_506_025]),
        (UnaryOp::Erf, [0.0, -0.842_700_793, 0.520_499_878, 1.0]),
        (UnaryOp::Gelu, [0.0, -0.158_655_254, 0.345_731_231, 1e10]),
        (UnaryOp::Sigmoid, [0.5, 0.268_941_421, 0.622_459_331, 1.0]),
    ] {
        run.close(&format!("{op} of float32"), values_of(op.apply(&x)).await, &expected, 1e-6);
    }
    for &dtype in run.types(&[I32, I8]) {
        let quotients = run.array(dtype, &[6], &a)?.floor_div(run.array(dtype, &[6], &b)?);
        run.exact(&format!("floor_divide of {dtype}"), values_of(quotients).await, &[0.0, 0.0, 0.0, 0.0, -4.0, -4.0]);
    }
    let wide = [NAN, -1.9, 70_000.5, -1e30, 1e-7];
    for &dtype in run.types(&[I16, U64, F16, F32]) {
        let converted = values_of(run.array(F64, &[5], &wide)?.cast_to(dtype)).await;
        let expected = wide.map(|value| Scalar::Float(value).cast_to(dtype).to_f64());
        run.exact(&format!("float64 to {dtype}"), converted, &expected);
    }
    let x = run.array(F64, &[2], &[0.1, 3.0])?;
    run.close("arithmetic on float64", values_of(Ok(&x * 3.0 + 1.0)).await, &[1.3, 10.0], 1e-15);
    // The first word of Threefry's published answer for a zero counter and key is 0x6b200159.
    let first = values_of(run.ctx.uniform_dyn(F32, &[1], 0)).await;
    run.exact("uniform random numbers", first, &[f64::from(0x6b_2001) / f64::from(1 << 24)]);
    Ok(())
}

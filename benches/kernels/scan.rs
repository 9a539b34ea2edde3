//! Scans.

use treefold::{DType, DynArray, ReductionOp, Result, Scan};

use crate::axes::matrix_shapes;
use crate::harness::{Bench, Load, uniform};

pub fn run(bench: &Bench) -> Result<()> {
    let (len, floats) = (bench.len, bench.ctx.array(uniform(bench.len, 1))?);
    let time = |name: &str, x: &DynArray, scan: Scan, op: ReductionOp| {
        let result = scan.apply(op, 0.0)?;
        let load = Load::Moves(x.len() * x.dtype().size() + result.len() * result.dtype().size());
        drop(result);
        bench.time(name, load, || bench.finish(scan.apply(op, 0.0)?))
    };
    let sum = ReductionOp::Sum;

    time("cumsum, float32", &floats, floats.scan(0), sum)?;
    for dtype in [DType::U32, DType::I64, DType::F64, DType::U8] {
        let x = (floats.abs()? * 100.0).cast_to(dtype)?.eval()?;
        time(&format!("cumsum, {dtype}"), &x, x.scan(0), sum)?;
        if dtype == DType::U32 {
            time("cumsum, uint32 to uint32", &x, x.scan(0).keep_type(), sum)?;
        }
    }
    time("cumsum, restarting", &floats, floats.scan(0).restarts(floats.greater(0.99)?), sum)?;
    time("cumsum, skipping NaNs", &floats, floats.scan(0).skip_nan(), sum)?;

    for (name, rows, columns) in matrix_shapes(len) {
        let x = floats.slice_axis(0, ..rows * columns)?.reshape([rows, columns])?;
        for axis in [0, 1] {
            time(&format!("cumsum, {name}, axis {axis}"), &x, x.scan(axis), sum)?;
        }
    }
    for op in [ReductionOp::Max, ReductionOp::Product, ReductionOp::Mean] {
        time(&format!("running {op}"), &floats, floats.scan(0), op)?;
    }
    Ok(())
}

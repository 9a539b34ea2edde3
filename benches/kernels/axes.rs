//! Reductions along axes.

use treefold::{Array, Result, Wait};

use crate::harness::{Bench, Load, uniform};

type Reduction = fn(&Array<f32>, isize) -> Result<treefold::DynArray>;

const OTHERS: [(&str, Reduction); 6] = [
    ("max", |x, axis| x.max_axis(axis).map(Into::into)),
    ("argmax", |x, axis| x.argmax_axis(axis).map(Into::into)),
    ("mean", |x, axis| x.mean_axis(axis).map(Into::into)),
    ("std", |x, axis| x.std_axis(axis, 0).map(Into::into)),
    ("exact sum", |x, axis| x.along([axis]).exact().sum().map(Into::into)),
    ("norm", |x, axis| x.norm_axis(axis, 2.0).map(Into::into)),
];

fn square_side(len: usize) -> usize {
    1 << (len.ilog2() / 2)
}

/// The name, rows and columns of matrices with up to `len` elements.
pub fn matrix_shapes(len: usize) -> [(&'static str, usize, usize); 5] {
    let side = square_side(len);
    [
        ("square", side, len / side),
        ("odd square", side - 1, len / side - 1),
        ("3 x n", 3, len / 3),
        ("n x 3", len / 3, 3),
        ("n x 64", len / 64, 64),
    ]
}

pub fn run(bench: &Bench) -> Result<()> {
    let (len, values) = (bench.len, bench.ctx.array(uniform(bench.len, 1))?);
    let side = square_side(len);
    let matrix = |rows: usize, columns: usize| values.slice_axis(0, ..rows * columns)?.reshape([rows, columns]);
    let time = |name: String, x: &Array<f32>, axis: isize, reduce: Reduction| {
        // The few results of a long axis are next to no traffic.
        let results = x.len() / x.shape()[axis as usize];
        let load = if results > x.len() / 16 { Load::Moves(4 * (x.len() + results)) } else { Load::Reads(4 * x.len()) };
        bench.time(&name, load, || reduce(x, axis).and_then(|_| bench.ctx.synchronize().wait()))
    };

    for (name, rows, columns) in matrix_shapes(len) {
        for axis in [0, 1] {
            let sum: Reduction = |x, axis| x.sum_axis(axis).map(Into::into);
            time(format!("sum, {name}, axis {axis}"), &matrix(rows, columns)?, axis, sum)?;
        }
    }
    for (name, reduce) in OTHERS {
        for axis in [0, 1] {
            time(format!("{name}, square, axis {axis}"), &matrix(side, len / side)?, axis, reduce)?;
        }
    }
    Ok(())
}

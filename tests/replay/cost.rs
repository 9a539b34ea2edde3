//! The operations and bytes of the headline kernels, for each element.

use treefold_checker::{Counts, Schedule};

use super::data::{Data, single};
use super::interpreter::Interpreter;
use super::model::Model;
use crate::DType::{self, *};
use crate::{Bins, Context, DynArray, Result, Segments, Wait};

const LEN: usize = 1 << 21;
const SPARSE_ROWS: usize = 1 << 12;
const ROW_ENTRIES: usize = 16;
/// How far a figure of the manual may be from the count.
const DRIFT: f64 = 0.1;

fn input(ctx: &Context, dtype: DType, shape: &[usize]) -> Result<DynArray> {
    Data::new(ctx).uniform(dtype, shape, 0.0..100.0)
}

fn vector(ctx: &Context) -> Result<DynArray> {
    input(ctx, F32, &[LEN])
}

fn rows(ctx: &Context) -> Result<DynArray> {
    input(ctx, F32, &[LEN / 4096, 4096])
}

fn sparse_product(ctx: &Context, width: usize) -> Result<()> {
    let a = Data::new(ctx).sparse([SPARSE_ROWS; 2], |_| ROW_ENTRIES)?;
    a.matmul(input(ctx, F32, &[SPARSE_ROWS, width])?).map(drop)
}

/// A name, the elements or multiply-adds, and the call.
type Headline = (&'static str, usize, fn(&Context) -> Result<()>);

const HEADLINES: [Headline; 19] = [
    ("sum", LEN, |ctx| single(vector(ctx)?.sum()).map(drop)),
    ("exact sum", LEN, |ctx| single(vector(ctx)?.sum().exact()).map(drop)),
    ("`stats`", LEN, |ctx| vector(ctx)?.stats().wait().map(drop)),
    ("`stats` of `u8`", LEN, |ctx| input(ctx, U8, &[LEN])?.stats().wait().map(drop)),
    ("`stats` of `f64`", LEN, |ctx| input(ctx, F64, &[LEN])?.stats().wait().map(drop)),
    ("`nrm2`", LEN, |ctx| single(vector(ctx)?.nrm2()).map(drop)),
    ("`dot`", LEN, |ctx| single(vector(ctx)?.dot(vector(ctx)?)).map(drop)),
    ("`axpy`", LEN, |ctx| ctx.axpy(2.0, vector(ctx)?, &mut vector(ctx)?)),
    ("`(a - b) / (a + b)`", LEN, |ctx| {
        let (a, b) = (vector(ctx)?, vector(ctx)?);
        ((&a - &b) / (&a + &b)).eval().map(drop)
    }),
    ("sum of each row", LEN, |ctx| rows(ctx)?.sum_axis(1).map(drop)),
    ("histogram, 256 bins", LEN, |ctx| vector(ctx)?.histogram(Bins::even_in(256, 0.0, 100.0)).wait().map(drop)),
    ("weighted zones, a row each", LEN, |ctx| {
        let segments = Segments::from_offsets(&(0..=LEN).step_by(4096).collect::<Vec<_>>())?;
        vector(ctx)?.segmented_stats(&segments).wait().map(drop)
    }),
    ("`cumsum`", LEN, |ctx| vector(ctx)?.cumsum(0).map(drop)),
    ("`sort` of 2¹⁸", LEN / 8, |ctx| input(ctx, F32, &[LEN / 8])?.sort(0).map(drop)),
    ("`layer_norm`", LEN, |ctx| rows(ctx)?.layer_norm().run().map(drop)),
    ("matrix × vector", LEN, |ctx| rows(ctx)?.matmul(input(ctx, F32, &[4096])?).map(drop)),
    ("GEMM 512 × 512 × 256", 512 * 512 * 256, |ctx| {
        input(ctx, F32, &[512, 256])?.matmul(input(ctx, F32, &[256, 512])?).map(drop)
    }),
    ("sparse, 1 column", SPARSE_ROWS * ROW_ENTRIES, |ctx| sparse_product(ctx, 1)),
    ("sparse, 32 columns", SPARSE_ROWS * ROW_ENTRIES * 32, |ctx| sparse_product(ctx, 32)),
];

/// Prints the table's rows, which `--nocapture` shows.
#[test]
fn the_manual_has_the_present_counts() {
    let (context, interpreter) = (Model::Discrete.open(), Interpreter::default());
    let (manual, mut stale) = (include_str!("../../docs/checker.md"), Vec::new());
    println!("\n| Call | Operations | Bytes read | Bytes written | Bytes of workgroup memory | Atomics |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for (name, elements, call) in HEADLINES {
        let (outcome, trace) = interpreter.replay(Schedule { width: 32, shuffle: None }, || call(&context));
        assert_eq!((outcome, trace.finding), (Ok(()), None), "{name}");
        let Counts { operations, bytes_read, bytes_written, workgroup_bytes, atomics } = trace.counts;
        let counts = [operations, bytes_read, bytes_written, workgroup_bytes, atomics];
        let figures = counts.map(|count| count as f64 / elements as f64);
        println!("| {name} | {} |", figures.map(|figure| format!("{figure:.2}")).join(" | "));

        let row = manual.lines().find_map(|line| line.strip_prefix(&format!("| {name} |"))).unwrap_or_default();
        let stated: Vec<f64> = row.split('|').filter_map(|cell| cell.trim().parse().ok()).collect();
        let is_near = |(stated, figure): (&f64, f64)| (stated - figure).abs() <= DRIFT * figure + 0.01;
        if stated.len() != figures.len() || !stated.iter().zip(figures).all(is_near) {
            stale.push(name);
        }
    }
    assert!(stale.is_empty(), "docs/checker.md has other figures for {stale:?}");
}

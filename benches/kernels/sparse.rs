//! Sparse products with even rows and with a power law, at the same size and with random columns.

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::{SliceRandom, index};
use treefold::{Context, Result, SparseMatrix, Wait};

use crate::harness::{Bench, Load, uniform};

const ENTRIES: usize = 10_000_000;
const ORDER: usize = 250_000;
/// With this the power law has just under `ENTRIES`.
const ZIPF_SCALE: usize = 839_000;

pub fn run(bench: &Bench) -> Result<()> {
    let ctx = &bench.ctx;
    let matrices = [("even", matrix(ctx, &vec![ENTRIES / ORDER; ORDER])?), ("power law", matrix(ctx, &power_law())?)];
    for width in [1, 32, 128] {
        let b = ctx.array(uniform(ORDER * width, 2))?.reshape([ORDER, width])?;
        let mut c = ctx.zeros::<f32>([ORDER, width])?;
        for (name, a) in &matrices {
            // Each entry and offset, and the row of B that each entry names, are read; C is written.
            let bytes = 4 * (2 * ENTRIES + ORDER + (ENTRIES + ORDER) * width);
            bench.time(&format!("spmm f32, {name}, {width} columns"), Load::Reads(bytes), || {
                ctx.spmm(a, &b).run(&mut c)?;
                ctx.synchronize().wait()
            })?;
        }
    }
    Ok(())
}

/// Zipf's law: the `k`th longest row has a length in proportion to `1 / k`, from a full row down to 3 entries.
fn power_law() -> Vec<usize> {
    let mut lengths: Vec<_> = (1..=ORDER).map(|rank| (ZIPF_SCALE / rank).min(ORDER)).collect();
    let missing = ENTRIES - lengths.iter().sum::<usize>();
    lengths[ORDER - missing..].iter_mut().for_each(|length| *length += 1);
    lengths.shuffle(&mut SmallRng::seed_from_u64(0));
    lengths
}

fn matrix(ctx: &Context, lengths: &[usize]) -> Result<SparseMatrix> {
    let mut rng = SmallRng::seed_from_u64(1);
    let (mut offsets, mut columns) = (vec![0], Vec::new());
    for &length in lengths {
        columns.extend(index::sample(&mut rng, ORDER, length));
        offsets.push(columns.len());
    }
    ctx.sparse_csr([lengths.len(), ORDER], &offsets, &columns, &uniform(columns.len(), 1))
}

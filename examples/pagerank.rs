//! Ranks the pages of a graph by power iteration.
//!
//! The ranks stay on the device. The host reads one number every 10 iterations, to know when to stop.
//!
//! `cargo run --release --example pagerank -- [GRAPH.mtx]`
//!
//! Entry `(i, j)` of the Matrix Market file is the weight, 0 or more, of the link from page `i` to page `j`. Without a
//! file the graph is a random one in which a few pages draw most links.

use std::fs::File;

use treefold::{Array, Context, DType, Device, Result, SparseMatrix, Wait};

const DAMPING: f32 = 0.85;
const TOLERANCE: f64 = 1e-6;
const ITERATIONS_PER_READ: usize = 10;
const MAX_ITERATIONS: usize = 500;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let ctx = Context::new(Device::Auto).wait()?;
    let links = match std::env::args().nth(1) {
        Some(path) => ctx.read_matrix_market(File::open(path)?, DType::F32)?,
        None => random_graph(&ctx, 100_000, 1_000_000)?,
    };
    let [pages, targets] = links.shape();
    if pages != targets || links.to_csr()?.2.min().wait()?.to_f64() < 0.0 {
        return Err("a graph needs a square matrix without negative weights".into());
    }

    let (ranks, iterations) = pagerank(&links)?.ok_or("the iteration did not converge")?;
    let mut ranks: Vec<(f32, usize)> = ranks.to_vec().wait()?.into_iter().zip(1..).collect();
    ranks.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!("{pages} pages and {} links on {}, {iterations} iterations", links.nnz(), ctx.device_info().name());
    ranks.iter().take(5).for_each(|(rank, page)| println!("page {page}: {rank:.6}"));
    Ok(())
}

fn random_graph(ctx: &Context, pages: usize, links: usize) -> Result<SparseMatrix> {
    let pick = |seed: u64, bias: i32| -> Result<Vec<usize>> {
        let fractions = ctx.uniform::<f32>([links], seed)?.to_vec().wait()?;
        Ok(fractions.into_iter().map(|fraction| (f64::from(fraction).powi(bias) * pages as f64) as usize).collect())
    };
    ctx.sparse_coo([pages; 2], &pick(1, 1)?, &pick(2, 4)?, &vec![1.0f32; links])
}

/// The ranks, which add up to 1, and the iterations that they took.
fn pagerank(links: &SparseMatrix) -> Result<Option<(Array<f32>, usize)>> {
    let (ctx, pages) = (links.context(), links.shape()[0]);
    // A page whose links weigh nothing passes nothing on; the floor keeps its quotient finite.
    let weights = links.matmul(&ctx.full([pages], 1.0f32)?)?.typed::<f32>()?;
    let weights = weights.maximum(f32::MIN_POSITIVE)?.eval()?;
    let (mut ranks, mut passed) = (ctx.full([pages], 1.0 / pages as f32)?, ctx.zeros::<f32>([pages])?);
    let incoming = links.transpose();
    let plan = ctx.spmv(&incoming, &ranks).plan()?;

    for iteration in 1..=MAX_ITERATIONS {
        ctx.spmv(&incoming, &(&ranks / &weights)).alpha(DAMPING).with_plan(&plan).run(&mut passed)?;
        // What did not pass along a link goes to all pages alike.
        let rest = (-&passed.sum().to_array()? + 1.0f32) / pages as f32;
        let before = std::mem::replace(&mut ranks, (&passed + &rest).eval()?);
        if iteration % ITERATIONS_PER_READ == 0 && (&ranks - &before).asum().wait()? <= TOLERANCE {
            return Ok(Some((ranks, iteration)));
        }
    }
    Ok(None)
}

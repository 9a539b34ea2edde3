//! Finds, for each of some queries, the ten vectors of a collection that point most nearly its way.
//!
//! The collection stays on the device, and so do the scores. Only the ten best of each query come back.
//!
//! `cargo run --release --example cosine_search`

use treefold::{Array, Context, Device, Result, Wait};

pub(crate) fn main() -> Result<()> {
    let ctx = Context::new(Device::Auto).wait()?;
    let collection = ctx.normal::<f32>([50_000, 128], 1)?.l2_normalize().run()?;
    collection.upload().wait()?;
    // Each query is a noisy copy of a member.
    let sources = [7, 20_000, 49_999];
    let queries = collection.take(ctx.array(&sources)?, 0)? + ctx.normal::<f32>([3, 128], 2)? * 0.05;

    let (scores, indices) = search(&collection, &queries, 10)?;
    let (scores, indices) = (scores.to_vec().wait()?, indices.to_vec().wait()?);
    for (source, (scores, indices)) in sources.iter().zip(scores.chunks(10).zip(indices.chunks(10))) {
        println!("near {source}: {indices:?}, with cosines from {:.3} to {:.3}", scores[0], scores[9]);
    }
    Ok(())
}

/// The `count` greatest cosines of each query, and the rows that have them. The collection's rows have length 1.
pub(crate) fn search(collection: &Array<f32>, queries: &Array<f32>, count: usize) -> Result<(Array<f32>, Array<i64>)> {
    queries.l2_normalize().run()?.matmul(&collection.transpose()?)?.top_k(count, -1)
}

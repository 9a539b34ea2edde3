//! Splits exact statistics over all the GPUs of this machine, and merges them.
//!
//! Summaries merge exactly, so the result has the same bits for any number and mix of devices.
//!
//! `cargo run --release --example all_adapters`

use std::sync::atomic::{AtomicUsize, Ordering};

use treefold::{Context, DType, Device, Result, Summary, Wait};

const TILES: usize = 32;
const TILE_LEN: usize = 1 << 18;

/// Summarises made-up tiles.
pub fn main() -> Result<()> {
    let contexts = open_all()?;
    let tile = |index: usize| (0..TILE_LEN).map(|at| ((index * TILE_LEN + at) as f32).sqrt()).collect();
    let parts = summarise(&contexts, TILES, tile)?;

    let mut whole = Summary::empty(DType::F32);
    for (ctx, part) in contexts.iter().zip(&parts) {
        println!("{} values on {} ({})", part.count(), ctx.device_info().name(), ctx.device_info().backend());
        whole.merge(part)?;
    }
    println!("mean {:?}, std {:?}", whole.mean(), whole.std(0));
    Ok(())
}

/// A context for each GPU, or one for the CPU if there is none.
pub fn open_all() -> Result<Vec<Context>> {
    let adapters = Context::distinct_adapters().wait();
    if adapters.is_empty() {
        return Ok(vec![Context::new(Device::Cpu).wait()?]);
    }
    adapters.into_iter().map(|(index, _)| Context::new(Device::Gpu).adapter_index(index).wait()).collect()
}

/// The summary of each context's share. Each takes the next tile when it has room, so a faster GPU gets more.
pub fn summarise(contexts: &[Context], tiles: usize, tile: impl Fn(usize) -> Vec<f32> + Sync) -> Result<Vec<Summary>> {
    let taken = AtomicUsize::new(0);
    let share = |ctx: &Context| {
        let indices = std::iter::repeat_with(|| taken.fetch_add(1, Ordering::Relaxed));
        let mut stream = ctx.stats_stream(DType::F32);
        stream.push_all(indices.take_while(|&index| index < tiles).map(&tile)).wait()?;
        stream.finish().wait()
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = contexts.iter().map(|ctx| scope.spawn(|| share(ctx))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a thread panicked")).collect()
    })
}

//! Statistics of more data than memory holds, from several threads: `cargo run --release --example stream`.

use treefold::{Context, DType, Device, Result, Summary, Wait};

const CHUNK: u32 = 1 << 20;

/// Summarises every fourth of 4,096 chunks, which together count from 0 to 2^32 - 1.
fn quarter(ctx: &Context, first: u32) -> Result<Summary> {
    let chunk = |index: u32| (0..CHUNK).map(|offset| index * CHUNK + offset).collect::<Vec<u32>>();
    let mut stream = ctx.stats_stream(DType::U32);
    stream.push_all((first..4096).step_by(4).map(chunk)).wait()?;
    stream.finish().wait()
}

fn main() -> Result<()> {
    let ctx = &Context::new(Device::Auto).wait()?;
    let mut total = Summary::empty(DType::U32);
    std::thread::scope(|scope| {
        let workers = [0, 1, 2, 3].map(|first| scope.spawn(move || quarter(ctx, first)));
        workers.into_iter().try_for_each(|worker| total.merge(&worker.join().expect("a worker does not panic")?))
    })?;
    println!("count {}, sum {:?}, std {:?}", total.count(), total.integer_sum(), total.std(0));
    Ok(())
}

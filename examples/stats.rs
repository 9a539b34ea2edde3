//! Reductions and exact statistics of an array: `cargo run --example stats`.

use treefold::{Context, Device, Wait};

fn main() -> treefold::Result<()> {
    let ctx = Context::new(Device::Auto).wait()?;
    println!("device: {}", ctx.device_info().name());

    // Large values that cancel, which an ordinary sum of f32 cannot follow.
    let x = ctx.array([1e8f32, 1.5, -1e8].repeat(1_000_000))?;
    println!("sum {}, exact sum {}", x.sum().wait()?, x.sum().exact().wait()?);
    println!("max {} at {}", x.max().wait()?, x.argmax().wait()?);

    let summary = x.stats().nodata(-1e8).wait()?;
    println!("{} values and {} nodata", summary.count(), summary.nodata_count());
    println!("mean {:?}, std {:?}", summary.mean(), summary.std(0));
    Ok(())
}

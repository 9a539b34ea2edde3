//! Clusters points by Lloyd's algorithm.
//!
//! Points, labels and centres stay on the device. Distances are found for a batch of points at a time, so memory does
//! not grow as points × centres. The host reads one number a turn, to know when to stop.
//!
//! `cargo run --release --example k_means`

use treefold::{Array, Context, Device, Result, Wait};

const MAX_TURNS: usize = 100;
/// The distances that are in memory at once, however many points and centres there are.
const DISTANCES: usize = 1 << 20;

pub(crate) fn main() -> Result<()> {
    let ctx = Context::new(Device::Auto).wait()?;
    let (count, clusters, dimensions) = (100_000, 16, 8);
    let hidden = ctx.uniform::<f32>([clusters, dimensions], 1)? * 40.0;
    let members = ctx.range(0, count as u32, 1)? % clusters as u32;
    let points = (hidden.take(&members, 0)? + ctx.normal::<f32>([count, dimensions], 2)?).eval()?;
    points.upload().wait()?;

    let (centres, labels) = cluster(&points, points.slice_axis(0, ..clusters)?)?;
    let spread = (&points - centres.take(&labels, 0)?).std(0).wait()?;
    println!("{count} points in {clusters} clusters on {}; they spread by {spread:.3}", ctx.device_info().name());
    Ok(())
}

/// The centres that some first ones settle at, and the number of each point's.
pub(crate) fn cluster(points: &Array<f32>, mut centres: Array<f32>) -> Result<(Array<f32>, Array<i64>)> {
    let ctx = points.context();
    let mut labels = nearest(points, &centres)?;
    for _ in 0..MAX_TURNS {
        let sums = ctx.zeros::<f32>(centres.shape())?.scatter_add(&labels, points, 0)?;
        let counts = ctx.zeros::<u32>([centres.shape()[0], 1])?.scatter_add(&labels, 1, 0)?;
        // A centre that has lost all its points stays where it is.
        centres = counts.greater(0)?.select(sums / counts.cast::<f32>()?, &centres)?.eval()?;
        let before = std::mem::replace(&mut labels, nearest(points, &centres)?);
        if labels.equal(&before)?.all().wait()? {
            break;
        }
    }
    Ok((centres, labels))
}

/// The number of the centre that is nearest to each point.
fn nearest(points: &Array<f32>, centres: &Array<f32>) -> Result<Array<i64>> {
    let (count, batch) = (points.shape()[0], DISTANCES.div_ceil(centres.shape()[0]));
    let mut labels = points.context().zeros::<i64>([count])?;
    for first in (0..count).step_by(batch) {
        let rows = first..count.min(first + batch);
        let gaps = points.slice_axis(0, rows.clone())?.unsqueeze(1)? - centres;
        labels.view_mut().slice_axis(0, rows)?.assign((&gaps * &gaps).sum_axis(2)?.argmin_axis(1)?)?;
    }
    Ok(labels)
}

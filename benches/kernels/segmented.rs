//! Segmented statistics, on the shapes that zones and rows have.

use treefold::{Result, Segments, Wait};

use crate::harness::{Bench, Load, uniform};

/// The side of a square zone, in elements.
const SIDE: usize = 64;
const ROW: usize = 64 * SIDE;

pub fn run(bench: &Bench) -> Result<()> {
    // The host keeps a summary for each segment, so the largest arrays would only measure its memory.
    let len = bench.len.min(1 << 24).next_multiple_of(ROW * SIDE);
    let floats = uniform(len, 1);
    let integers: Vec<u16> = floats.iter().map(|value| (value.abs() * 1e4) as u16).collect();
    let zone = |zone: usize| {
        let corner = zone / (ROW / SIDE) * ROW * SIDE + zone % (ROW / SIDE) * SIDE;
        let row = |at: usize| [(at..at + 1, 0.3), (at + 1..at + SIDE - 1, 1.0), (at + SIDE - 1..at + SIDE, 0.7)];
        (0..SIDE).flat_map(move |y| row(corner + y * ROW))
    };
    let shapes = [
        ("64 x 64 zones", Segments::from_runs((0..len / SIDE / SIDE).map(zone))?),
        ("rows of 256", Segments::from_offsets(&(0..=len).step_by(256).collect::<Vec<_>>())?),
    ];
    for array in [bench.ctx.array(integers)?.into_dyn(), bench.ctx.array(floats)?.into_dyn()] {
        for (shape, segments) in &shapes {
            let name = format!("segmented stats {}, {shape}", array.dtype());
            bench.time(&name, Load::Reads(len * array.dtype().size()), || array.segmented_stats(segments).wait())?;
        }
        let (name, rows) = (format!("segment maxima {}, rows of 256", array.dtype()), array.by_segments(&shapes[1].1));
        bench.time(&name, Load::Reads(len * array.dtype().size()), || bench.finish(rows.max()?))?;
        let (name, rows) = (format!("exact segment std {}, rows of 256", array.dtype()), rows.exact());
        bench.time(&name, Load::Reads(len * array.dtype().size()), || bench.finish(rows.std(0)?))?;
    }
    Ok(())
}

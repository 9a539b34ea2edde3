//! Frequencies on the CPU, which gathers the keys of each segment and leaves them to be sorted when they are needed.

use super::{Entry, Frequencies, fixed_weight};
use crate::Segments;
use crate::cpu::{CHUNK, Cpu};
use crate::exec::CpuSource;
use crate::kernels::distribution::keys::Keys;
use crate::kernels::reduce::cpu::SEGMENT_CAPACITY;
use crate::kernels::reduce::{Plan, plans};
use crate::numeric::KeyRange;

pub(super) async fn gather(
    cpu: &Cpu,
    source: &CpuSource<'_>,
    nodata: Option<KeyRange>,
    segments: &Segments,
    all: &mut [Frequencies],
) {
    let join = |parts: Vec<(usize, Frequencies)>| {
        for (segment, part) in parts {
            if all[segment].is_empty() { all[segment] = part } else { all[segment].extend(&part, Some) }
        }
    };
    let (plans, work) =
        (plans(segments.runs(), 0..source.len(), SEGMENT_CAPACITY), |plan| of_plan(source, nodata, &plan));
    cpu.run(plans, source.operations_on(CHUNK), &work, join).await;
}

/// The segment and the frequencies of each piece.
fn of_plan(source: &CpuSource<'_>, nodata: Option<KeyRange>, plan: &Plan) -> Vec<(usize, Frequencies)> {
    let (dtype, mut reader, mut keys) = (source.dtype(0), source.reader(0..0), Keys::default());
    let (canonical, mut parts) = (Frequencies::with_one_zero(dtype), Vec::new());
    let mut found = Frequencies::empty(dtype);
    for piece in &plan.pieces {
        plan.read(piece, &mut reader, &mut |reader, block, runs| {
            keys.load(reader, dtype, nodata);
            for run in runs {
                let keys = keys.within(run.within(block).elements).map(|(_, key)| canonical(key));
                if run.weighs_one() {
                    keys.for_each(|key| found.whole.push(key));
                } else {
                    let weight = fixed_weight(run);
                    found.push_entries(keys.map(|key| Entry::new(key, weight)));
                }
            }
        });
        found.count_if_dense();
        // A clone has no room to spare.
        parts.push((piece.segment, found.clone()));
        found.whole.clear();
        found.clear_entries();
    }
    parts
}

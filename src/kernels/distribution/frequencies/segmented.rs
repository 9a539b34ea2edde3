//! The frequencies of each segment of an array.

use super::{Entry, Frequencies, WHOLE};
use crate::cpu::CHUNK;
use crate::exec::CpuSource;
use crate::kernels::Sample;
use crate::kernels::distribution::keys::{Keys, on_host};
use crate::kernels::reduce::cpu::SEGMENT_CAPACITY;
use crate::kernels::reduce::{Plan, plans};
use crate::numeric::KeyRange;
use crate::{DynArray, Error, Request, Result, Segments};

impl DynArray {
    /// The [`Frequencies`] of each segment of a one-dimensional array. NaNs are skipped.
    ///
    /// Unlike the order statistics of [`by_segments`](DynArray::by_segments) they merge, so a group may span any number
    /// of arrays. A run's weight is the share of each element that is in the segment: at most 1, and rounded up to a
    /// multiple of 2^-64. Frequencies can be as large as the data, so they are gathered on the host: an expression is
    /// computed on its device and read back, and data that the host has stays there.
    ///
    /// ```
    /// use treefold::{Context, Device, Scalar, Segments, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let segments = Segments::from_runs([[(0..2, 1.0), (2..4, 0.25)]])?;
    /// let classes = ctx.array(&[7u8, 3, 3, 9])?.segmented_frequencies(&segments).wait()?;
    /// assert_eq!(classes[0].shares()[0], (Scalar::UInt(3), 0.5));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`segmented_stats`](DynArray::segmented_stats), and [`Error::Argument`] for a weight above 1.
    pub fn segmented_frequencies(&self, segments: &Segments) -> Request<Vec<Frequencies>> {
        let segments = segments.clone();
        Sample::request(self, (), move |sample, ()| Box::pin(of_segments(sample, segments.clone())))
    }
}

async fn of_segments(sample: Sample, segments: Segments) -> Result<Vec<Frequencies>> {
    segments.check(sample.array.shape())?;
    if let Some(run) = segments.runs().iter().find(|run| !run.weighs_one() && run.weight() > 1.0) {
        return Err(Error::Argument(format!("frequencies take weights of at most 1, not {}", run.weight())));
    }
    let source = on_host(&sample, "segmented_frequencies").await?;
    let (source, mut all) = (source.on_cpu()?, vec![Frequencies::empty(sample.array.dtype()); segments.len()]);
    let join = |parts: Vec<(usize, Frequencies)>| {
        for (segment, part) in parts {
            if all[segment].is_empty() { all[segment] = part } else { all[segment].extend(&part, Some) }
        }
    };
    let (plans, work) =
        (plans(segments.runs(), 0..source.len(), SEGMENT_CAPACITY), |plan| of_plan(&source, sample.nodata, &plan));
    sample.array.context().cpu().run(plans, source.operations_on(CHUNK), &work, join).await;
    Ok(all)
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
                    let weight = (run.weight() * WHOLE as f64).ceil() as u128;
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

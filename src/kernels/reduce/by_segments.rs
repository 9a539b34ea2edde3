//! The call that gives an operator's result for each segment.

use super::{Operator, Segments, cpu, gpu};
use crate::cpu::Cpu;
use crate::exec::{Call, Source, Target};
use crate::kernels::Sample;
use crate::{DynArray, Result};

/// The outputs of one segment are neighbours. An empty one has those of the identity.
pub(super) fn by_segments(input: &DynArray, operator: &Operator, segments: &Segments) -> Result<DynArray> {
    let (sample, len) = (Sample::without_nodata(input)?, segments.len() * operator.text.outputs);
    // An index is one into the array, and a count is one of a segment's elements.
    let rows = if operator.text.has_rows() { input.len() } else { segments.longest() };
    let for_job = (operator.clone(), segments.clone());
    Call::new("reduce_segments", &sample.parts())
        .operations(operator.text.operations.saturating_mul(segments.elements()))
        .gpu_can(&|gpu| operator.check_gpu(gpu, rows))
        .create(input.context(), operator.result, &[len], move |target, inputs| {
            let (operator, segments) = for_job.clone();
            Box::pin(async move {
                let source = Source::new(&[&inputs[0]], inputs.get(1))?;
                match target {
                    Target::Gpu(gpu, out) => gpu::Passes::new(gpu, &operator).reduce_segments(&source, &segments, out),
                    Target::Cpu(cpu, out) => on_cpu(cpu, &source, &operator, &segments, out).await,
                }
            })
        })
}

async fn on_cpu(cpu: &Cpu, source: &Source, operator: &Operator, segments: &Segments, out: &mut [u8]) -> Result<()> {
    operator.check_cpu()?;
    let (twin, outputs) = (&operator.twin, operator.text.outputs);
    let mut states = vec![None; segments.len()];
    let join = &mut |segment: usize, state| {
        states[segment] = Some(states[segment].map_or(state, |known| twin.merge(known, state)))
    };
    cpu::states_of_segments(cpu, &source.on_cpu()?, segments.runs(), operator, join).await;
    let finish = |at: usize| twin.finish(states[at / outputs].unwrap_or_else(|| twin.identity()), at % outputs);
    cpu::store(operator.result, &Vec::from_iter((0..states.len() * outputs).map(finish)), out);
    Ok(())
}

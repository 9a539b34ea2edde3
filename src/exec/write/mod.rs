//! The sink of every element-wise result: a source, written to a view of a call's memory.

mod cpu;
mod gpu;
mod tuning;

use super::{Source, Target};
use crate::Result;
use crate::array::Layout;

/// Writes the elements of `source` to `view` of the target. They have one shape and one type.
pub(crate) fn write(target: Target<'_>, view: &Layout, source: &Source) -> Result<()> {
    // Elements may be written in any order, and the fastest is that of the target's memory.
    let source = source.clone().viewed(&|layout| layout.in_memory_order_of(view));
    let view = view.in_memory_order_of(view);
    match target {
        Target::Gpu(gpu, buffer) => gpu::write(gpu, buffer, &view, &source),
        Target::Cpu(cpu, bytes) => source.on_cpu().map(|source| cpu::write(cpu, bytes, &view, &source)),
    }
}

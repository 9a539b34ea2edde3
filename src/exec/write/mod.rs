//! The sink of every element-wise result: a source, written to a view of a call's memory.

mod cpu;
mod gpu;
mod tuning;

use futures_util::future::BoxFuture;

#[cfg(feature = "wgpu-31")]
pub(crate) use tuning::sweep as write_sweep;

use super::{Source, Target};
use crate::array::Layout;
use crate::{DynArray, Result};

/// Writes the elements of `array` to `view` of the target. They have one shape and one type.
pub(crate) fn write<'a>(target: Target<'a>, view: Layout, array: &'a DynArray) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        // Elements may be written in any order, and the fastest is that of the target's memory.
        let source = Source::new(&[array], None)?.viewed(&|layout| layout.in_memory_order_of(&view));
        let view = view.in_memory_order_of(&view);
        match target {
            Target::Gpu(gpu, buffer) => gpu::write(gpu, buffer, &view, &source),
            Target::Cpu(cpu, bytes) => {
                cpu::write(cpu, bytes, &view, &source.on_cpu()?, array.program()?.cost()).await;
                Ok(())
            }
        }
    })
}

/// The job that writes its only input, in row-major order.
pub(crate) fn write_whole<'a>(target: Target<'a>, inputs: &'a [DynArray]) -> BoxFuture<'a, Result<()>> {
    write(target, Layout::row_major(inputs[0].shape()), &inputs[0])
}

//! The sink of every element-wise result: a source, written to a view of a call's memory.

mod cpu;
mod gpu;
mod tuning;

use futures_util::future::BoxFuture;

#[cfg(any(feature = "wgpu-31", feature = "sort"))]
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

/// The elements of an array that is ready for `side`, in new memory there. Unlike `copy`, it is for the body of a call.
#[cfg(feature = "reduce")]
pub(crate) async fn scratch_copy(side: crate::context::Side, array: &DynArray) -> Result<DynArray> {
    use crate::array::{Host, Storage};

    let (context, layout) = (array.context(), Layout::row_major(array.shape()));
    let bytes = array.len() * array.dtype().size();
    let storage = if side == crate::context::Side::Gpu {
        let gpu = context.gpu()?;
        let buffer = gpu.allocate(bytes as u64)?;
        write(Target::Gpu(gpu, &buffer), layout, array).await?;
        Storage::on_gpu(buffer, bytes)
    } else {
        let mut storage = Storage::on_host(Host::for_output(context, bytes)?);
        write(Target::Cpu(context.cpu(), storage.host_mut()), layout, array).await?;
        storage
    };
    Ok(DynArray::from_storage(context, array.dtype(), array.shape(), storage.into()))
}

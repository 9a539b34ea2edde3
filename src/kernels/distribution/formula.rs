//! Element-wise steps in `f64` that must give the same bits on every device, so that a GPU takes them in integers.

use std::ops::Range;

use crate::array::{Layout, broadcast_shapes};
use crate::cpu::{CHUNK, split};
use crate::exec::{Call, Source, Target};
use crate::gpu::Gpu;
use crate::kernels::visitor::Visitor;
use crate::{DType, DynArray, Result};

/// The [`Visitor`] of a file of `shaders/distribution/`, and of others that it calls.
macro_rules! formula {
    ($name:literal $(, $calls:literal)*; $operations:literal) => {
        $crate::kernels::visitor::Visitor {
            files: &[
                $crate::gpu::include_wgsl!(concat!("distribution/", $name)),
                $crate::gpu::include_wgsl!("distribution/lanes"),
                $crate::gpu::include_wgsl!("lib/double"),
                $crate::gpu::include_wgsl!("lib/wide"),
                $($crate::gpu::include_wgsl!($calls)),*
            ],
            operations: $operations,
            has_loop: true,
        }
    };
}
pub(super) use formula;

/// What the CPU takes for an element, roughly.
const OPERATIONS: u64 = 24;

/// An array of `dtype`, which has 8 bytes, as the operands do. They broadcast together, and `twin` gets their bits.
pub(super) fn evaluate<const N: usize>(
    shader: &'static Visitor,
    words: [u32; 3],
    twin: impl Fn([u64; N]) -> u64 + Copy + Send + Sync + 'static,
    operands: [&DynArray; N],
    dtype: DType,
) -> Result<DynArray> {
    let shape = operands.iter().try_fold(Vec::new(), |shape, operand| broadcast_shapes(&shape, operand.shape()))?;
    let operands = operands.iter().map(|operand| operand.broadcast_to(&shape)).collect::<Result<Vec<_>>>()?;
    let call =
        Call::new("order_statistics", &Vec::from_iter(&operands)).operations(OPERATIONS * operands[0].len() as u64);
    let has_bindings = |gpu: &Gpu| gpu.check_bindings("an order statistic", N as u32 + 1);
    call.gpu_can(&has_bindings).create(operands[0].context(), dtype, &shape, move |target, inputs| {
        Box::pin(async move {
            let source = Source::new(&Vec::from_iter(inputs), None)?.stored_as(dtype);
            let (cpu, out) = match target {
                Target::Gpu(gpu, out) => {
                    return shader.run(gpu, &source, (out, &Layout::row_major(inputs[0].shape())), &words, None);
                }
                Target::Cpu(cpu, out) => (cpu, out),
            };
            let source = source.on_cpu()?;
            let work = |(range, out): (Range<usize>, &mut [u8])| {
                let (mut reader, mut out) = (source.reader(range), bytemuck::cast_slice_mut(out).iter_mut());
                while let Some(block) = reader.advance() {
                    let blocks: [&[u64]; N] = std::array::from_fn(|root| reader.values(root));
                    (0..block.len()).zip(&mut out).for_each(|(at, out)| *out = twin(blocks.map(|block| block[at])));
                }
            };
            let tasks = split(0..source.len(), CHUNK).zip(out.chunks_mut(8 * CHUNK));
            cpu.run(tasks, source.operations_on(CHUNK) + OPERATIONS * source.len().min(CHUNK) as u64, &work, drop)
                .await;
            Ok(())
        })
    })
}

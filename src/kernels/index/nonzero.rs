//! The positions of the true elements of a line.

use std::ops::Range;

use super::scatter::Destination;
use super::{NOWHERE, position_type};
use crate::array::{Layout, Storage};
use crate::cpu::{CHUNK, Cpu, TOUCH, hot, split, vectorised};
use crate::exec::{BLOCK, Call, CpuSource, Source, Target};
use crate::gpu::{Buffer, Gpu};
use crate::kernels::scan::offsets_on_gpu;
use crate::{DType, DynArray, Error, Result};

/// The first `room` of them, and then zeros. `truths` is stored, and has one axis.
pub(super) fn true_positions(truths: &DynArray, room: usize) -> Result<DynArray> {
    let (len, dtype) = (truths.len(), position_type(truths.len()));
    let too_long = || Error::TooLarge(format!("a GPU compacts fewer than 2^32 - 1 elements, not {len}"));
    Call::new("nonzero", &[truths])
        .operations(8 * len as u64)
        .gpu_can(&|gpu| if dtype == DType::U32 { gpu.check_size(4 * len as u64) } else { Err(too_long()) })
        .create(truths.context(), dtype, &[room], move |target, inputs| {
            Box::pin(async move {
                match target {
                    _ if room == 0 => Ok(()),
                    Target::Gpu(gpu, out) => on_gpu(gpu, &inputs[0], room, out),
                    Target::Cpu(cpu, out) => {
                        on_cpu(cpu, &Source::new(&[&inputs[0]], None)?.on_cpu()?, dtype.size(), out).await;
                        Ok(())
                    }
                }
            })
        })
}

/// Each true element goes to the place that the number of those before it gives.
fn on_gpu(gpu: &Gpu, truths: &DynArray, room: usize, out: &Buffer) -> Result<()> {
    let (context, bytes) = (truths.context(), 4 * truths.len());
    let earlier = gpu.allocate(bytes as u64)?;
    offsets_on_gpu(gpu, &truths.cast_to(DType::U32)?, 0, &earlier)?;
    let earlier = DynArray::from_storage(context, DType::U32, truths.shape(), Storage::on_gpu(earlier, bytes).into());
    let (positions, places) = (context.indices(truths.shape())?.cast_to(DType::U32)?, truths.select(earlier, NOWHERE)?);
    gpu.clear(out)?;
    Destination::new(&Layout::row_major(&[room]), 0, truths.len()).put_on_gpu(gpu, &positions, &places, out)
}

async fn on_cpu(cpu: &Cpu, source: &CpuSource<'_>, size: usize, mut out: &mut [u8]) {
    let count = |range: Range<usize>| {
        let (mut reader, mut count) = (source.reader(range), 0);
        while reader.advance().is_some() {
            count +=
                vectorised!(u8, reader.values::<u8>(0).iter().map(|&truth| u32::from(truth)).sum::<u32>()) as usize;
        }
        count
    };
    let mut counts = Vec::new();
    cpu.run(split(0..source.len(), CHUNK), CHUNK as u64, &count, |count| counts.push(count)).await;
    let mut share = |count: usize| out.split_off_mut(..out.len().min(count * size)).unwrap_or_default();
    let tasks = Vec::from_iter(split(0..source.len(), CHUNK).zip(counts.into_iter().map(&mut share)));
    let work = |(range, mut out): (Range<usize>, &mut [u8])| {
        let (mut reader, mut found) = (source.reader(range), [0u16; BLOCK + 1]);
        while let Some(block) = reader.advance().filter(|_| !out.is_empty()) {
            let count = hot(|| offsets_of(reader.values(0), &mut found));
            let part = out.split_off_mut(..out.len().min(count * size)).unwrap_or_default();
            let positions = found.iter().map(|&offset| block.start + usize::from(offset));
            match size {
                4 => bytemuck::cast_slice_mut(part).iter_mut().zip(positions).for_each(|(to, at)| *to = at as u32),
                _ => bytemuck::cast_slice_mut(part).iter_mut().zip(positions).for_each(|(to, at)| *to = at as u64),
            }
        }
    };
    cpu.run(tasks.into_iter(), TOUCH * CHUNK as u64, &work, drop).await;
    out.fill(0);
}

/// Lists where a block is true, without a branch on its elements, and says how often.
#[inline(always)]
fn offsets_of(truths: &[u8], found: &mut [u16; BLOCK + 1]) -> usize {
    const GROUP: usize = 32;
    let mut count = 0;
    for (group, truths) in truths.chunks(GROUP).enumerate().filter(|(_, truths)| *truths != [0; GROUP]) {
        for (offset, &truth) in truths.iter().enumerate() {
            found[count] = (group * GROUP + offset) as u16;
            count += usize::from(truth);
        }
    }
    count
}

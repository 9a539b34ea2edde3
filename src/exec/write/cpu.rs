//! The element-wise kernel on the CPU.

use std::ops::Range;

use crate::array::Layout;
use crate::cpu::{CHUNK, Cpu, STEP, TOUCH, split};
use crate::exec::{BLOCK, CpuSource, copy_strided};
use crate::task::yield_now;

/// `cost` is the arithmetic for each element.
pub(super) async fn write(cpu: &Cpu, mut out: &mut [u8], view: &Layout, source: &CpuSource<'_>, cost: u64) {
    let size = source.dtype(0).size();
    let mut views = [view.clone()];
    Layout::collapse(&mut views);
    let [view] = &views;
    let cost = if source.is_light() { TOUCH } else { cost + 3 * TOUCH };
    let longest = ((STEP / cost) as usize / BLOCK).max(1) * BLOCK;
    // Only when the elements ascend does each chunk have a stretch of memory to itself.
    if !view.is_ascending() {
        for indices in split(0..source.len(), longest) {
            write_chunk(out, view, indices, source);
            yield_now().await;
        }
        return;
    }
    let (chunk, mut start) = (CHUNK.next_multiple_of(source.grain()).min(longest), 0);
    let chunks = split(0..source.len(), chunk).map(|indices| {
        let end = if indices.end < source.len() { view.position(indices.end) } else { view.span().end };
        let memory = out.split_off_mut(..(end - start) * size).unwrap_or_default();
        (indices, memory, std::mem::replace(&mut start, end))
    });
    let work = |(indices, memory, start): (Range<usize>, &mut [u8], usize)| {
        let view = Layout { offset: view.offset.wrapping_sub(start), ..view.clone() };
        write_chunk(memory, &view, indices, source);
    };
    let operations = if source.is_light() { CHUNK } else { chunk } as u64 * cost;
    cpu.run(chunks.collect::<Vec<_>>().into_iter(), operations, &work, drop).await;
}

fn write_chunk(out: &mut [u8], view: &Layout, indices: Range<usize>, source: &CpuSource<'_>) {
    let size = source.dtype(0).size();
    let mut reader = source.reader(indices.clone());
    if view.strides.last() == Some(&1) && (view.shape.len() == 1 || view.shape.last() >= Some(&(BLOCK / 4))) {
        return view.runs(indices, |_, position, _, count| {
            let run = &mut out[position * size..][..count * size];
            run.chunks_mut(BLOCK * size).for_each(|block| reader.advance_into(block));
        });
    }
    let mut staged = vec![0u64; BLOCK.min(indices.len())];
    for block in split(indices, BLOCK) {
        let staged = &mut bytemuck::cast_slice_mut(&mut staged)[..block.len() * size];
        if source.reads_previous() {
            view.runs(block.clone(), |index, position, stride, count| {
                copy_strided(size, count, (out, position, stride), (staged, index - block.start, 1));
            });
        }
        reader.advance_into(staged);
        view.runs(block.clone(), |index, position, stride, count| {
            copy_strided(size, count, (staged, index - block.start, 1), (out, position, stride));
        });
    }
}

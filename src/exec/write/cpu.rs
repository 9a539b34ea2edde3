//! The element-wise kernel on the CPU.

use std::ops::Range;

use crate::array::Layout;
use crate::cpu::{CHUNK, Cpu, split};
use crate::exec::{BLOCK, CpuSource, copy_strided};

pub(super) fn write(cpu: &Cpu, mut out: &mut [u8], view: &Layout, source: &CpuSource<'_>) {
    let size = source.dtype(0).size();
    let mut views = [view.clone()];
    Layout::collapse(&mut views);
    let [view] = &views;
    // Only when the elements ascend does each chunk have a stretch of memory to itself.
    let chunk = if view.is_ascending() { CHUNK.next_multiple_of(source.grain()) } else { usize::MAX };
    let mut chunks = Vec::new();
    let mut start = 0;
    for indices in split(0..source.len(), chunk) {
        let end = if indices.end < source.len() { view.position(indices.end) } else { view.span().end };
        let memory;
        (memory, out) = out.split_at_mut((end - start) * size);
        chunks.push((indices, memory, start));
        start = end;
    }
    let work = |(indices, memory, start): (Range<usize>, &mut [u8], usize)| {
        let view = Layout { offset: view.offset.wrapping_sub(start), ..view.clone() };
        write_chunk(memory, &view, indices, source);
    };
    if source.is_light() {
        cpu.map_chunks(chunks, &work)
    } else {
        cpu.map(chunks, &work)
    };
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

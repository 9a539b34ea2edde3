//! The element-wise kernel on the CPU.

use crate::array::Layout;
use crate::cpu::{CHUNK, Cpu, split};
use crate::source::{BLOCK, CpuSource, copy_strided};

pub(super) fn write(cpu: &Cpu, out: &mut [u8], view: &Layout, source: &CpuSource<'_>) {
    let size = source.dtype(0).size();
    if !view.is_row_major() {
        return scatter(out, view, source, size);
    }
    let out = &mut out[view.span().start * size..view.span().end * size];
    let chunks = split(0..source.len(), CHUNK).zip(out.chunks_mut(CHUNK * size)).collect();
    cpu.map_chunks(chunks, &|(range, out): (_, &mut [u8])| {
        let mut reader = source.reader(range);
        for block in out.chunks_mut(BLOCK * size) {
            reader.advance();
            reader.store(block);
        }
    });
}

fn scatter(out: &mut [u8], view: &Layout, source: &CpuSource<'_>, size: usize) {
    let mut staged = [0u64; BLOCK];
    let mut reader = source.reader(0..source.len());
    while let Some(block) = reader.advance() {
        let staged = &mut bytemuck::cast_slice_mut(&mut staged)[..block.len() * size];
        reader.store(staged);
        view.runs(block.clone(), |index, position, stride, count| {
            copy_strided(size, count, (staged, index - block.start, 1), (out, position, stride));
        });
    }
}

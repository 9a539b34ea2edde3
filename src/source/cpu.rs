//! A source on the CPU, read in blocks that stay in the L1 cache.

use std::ops::Range;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::Source;
use crate::array::{Layout, Node};
use crate::cpu::split;
use crate::numeric::{FLOAT_BLOCK, Number};
use crate::{DType, Result};

/// The most elements that a [`Reader`] holds at once.
pub(crate) const BLOCK: usize = FLOAT_BLOCK;

/// A source whose inputs are in host memory.
pub(crate) struct CpuSource<'a> {
    inputs: Vec<&'a [u8]>,
    layouts: Vec<Layout>,
    nodes: Vec<Node>,
    roots: Vec<usize>,
    masked: bool,
    len: usize,
}

impl Source {
    /// The inputs are ready for the CPU.
    pub(crate) fn on_cpu(&self) -> Result<CpuSource<'_>> {
        let inputs = self.program.inputs.iter().map(|input| input.storage.host()).collect::<Result<_>>()?;
        let mut layouts: Vec<_> = self.program.inputs.iter().map(|input| input.layout.clone()).collect();
        // Each on its own, since a reader finds each input's elements by their row-major index.
        layouts.chunks_mut(1).for_each(Layout::collapse);
        let (nodes, roots) = (self.program.nodes.clone(), self.roots.clone());
        Ok(CpuSource { inputs, layouts, nodes, roots, masked: self.masked, len: self.len() })
    }
}

impl<'a> CpuSource<'a> {
    /// Borrowed elements at any alignment, and a mask of as many bytes.
    pub(crate) fn from_bytes(dtype: DType, bytes: &'a [u8], mask: Option<&'a [u8]>) -> CpuSource<'a> {
        let len = bytes.len() / dtype.size();
        let inputs: Vec<_> = [bytes].into_iter().chain(mask).collect();
        let loads = [dtype, DType::U8].into_iter().take(inputs.len()).enumerate();
        CpuSource {
            layouts: vec![Layout::row_major(&[len]); inputs.len()],
            nodes: loads.map(|(input, dtype)| Node::Load { input, dtype }).collect(),
            roots: (0..inputs.len()).collect(),
            masked: mask.is_some(),
            inputs,
            len,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The type of the `root`th array.
    pub(crate) fn dtype(&self, root: usize) -> DType {
        self.nodes[self.roots[root]].dtype()
    }

    /// A reader of the elements in `range`, for one thread.
    pub(crate) fn reader(&self, range: Range<usize>) -> Reader<'_> {
        let values = self.nodes.iter().map(|_| Value::default()).collect();
        Reader { source: self, block: range.start..range.start, end: range.end, values, staged: Vec::new() }
    }
}

/// One node's elements of the present block.
#[derive(Default)]
struct Value<'a> {
    /// The storage itself, where it holds the block as it is.
    borrowed: Option<&'a [u8]>,
    scratch: Vec<u64>,
}

impl Value<'_> {
    fn bytes(&self) -> &[u8] {
        self.borrowed.unwrap_or(bytemuck::cast_slice(&self.scratch))
    }
}

fn scratch_bytes(scratch: &mut Vec<u64>, len: usize) -> &mut [u8] {
    scratch.resize(len.div_ceil(8), 0);
    &mut bytemuck::cast_slice_mut(scratch)[..len]
}

/// Steps through a range block by block: `while let Some(block) = reader.advance() { reader.values::<T>(0) … }`.
pub(crate) struct Reader<'a> {
    source: &'a CpuSource<'a>,
    block: Range<usize>,
    end: usize,
    values: Vec<Value<'a>>,
    /// Half-precision elements on their way to being widened.
    staged: Vec<u64>,
}

impl<'a> Reader<'a> {
    /// Makes `range` the elements still to come.
    pub(crate) fn seek(&mut self, range: Range<usize>) {
        (self.block, self.end) = (range.start..range.start, range.end);
    }

    /// Loads the next block, of at most [`BLOCK`] elements, and returns their row-major indices.
    pub(crate) fn advance(&mut self) -> Option<Range<usize>> {
        self.block = split(self.block.end..self.end, BLOCK).next()?;
        for (position, node) in self.source.nodes.iter().enumerate() {
            match *node {
                Node::Load { input, dtype } => self.load(position, input, dtype),
            }
        }
        Some(self.block.clone())
    }

    /// The block of the `root`th array. `T` is its type's [`Number`].
    #[inline(always)]
    pub(crate) fn values<T: Number>(&self, root: usize) -> &[T] {
        bytemuck::cast_slice(&self.values[self.source.roots[root]].bytes()[..self.block.len() * size_of::<T>()])
    }

    /// The block of the mask: 0 for the elements to leave out.
    #[inline(always)]
    pub(crate) fn mask(&self) -> Option<&[u8]> {
        self.source.masked.then(|| self.values(self.source.roots.len() - 1))
    }

    /// Writes the block of the first array as it is stored, into bytes that are aligned for it.
    pub(crate) fn store(&self, out: &mut [u8]) {
        match self.source.dtype(0) {
            DType::F16 => bytemuck::cast_slice_mut::<_, f16>(out).convert_from_f32_slice(self.values(0)),
            DType::BF16 => bytemuck::cast_slice_mut::<_, bf16>(out).convert_from_f32_slice(self.values(0)),
            _ => out.copy_from_slice(&self.values[self.source.roots[0]].bytes()[..out.len()]),
        }
    }

    fn load(&mut self, position: usize, input: usize, dtype: DType) {
        let (bytes, layout): (&'a [u8], _) = (self.source.inputs[input], &self.source.layouts[input]);
        let (size, len) = (dtype.size(), self.block.len());
        let value = &mut self.values[position];
        let in_place = (layout.strides[..] == [1] && bytes.as_ptr().addr().is_multiple_of(size))
            .then(|| &bytes[(layout.offset + self.block.start) * size..][..len * size]);
        let half = matches!(dtype, DType::F16 | DType::BF16);
        value.borrowed = in_place.filter(|_| !half);
        if in_place.is_none() {
            let out = scratch_bytes(if half { &mut self.staged } else { &mut value.scratch }, len * size);
            layout.runs(self.block.clone(), |index, start, stride, count| {
                copy_strided(size, count, (bytes, start, stride), (out, index - self.block.start, 1));
            });
        }
        if half {
            let stored = in_place.unwrap_or_else(|| &bytemuck::cast_slice(&self.staged)[..len * size]);
            let widened = bytemuck::cast_slice_mut(scratch_bytes(&mut value.scratch, len * 4));
            match dtype {
                DType::F16 => bytemuck::cast_slice::<_, f16>(stored).convert_to_f32_slice(widened),
                _ => bytemuck::cast_slice::<_, bf16>(stored).convert_to_f32_slice(widened),
            }
        }
    }
}

/// Copies `count` elements of `size` bytes. Each side is its bytes, its first element's position and its stride.
pub(crate) fn copy_strided(size: usize, count: usize, from: (&[u8], usize, isize), to: (&mut [u8], usize, isize)) {
    fn copy<const SIZE: usize>(count: usize, from: (&[u8], usize, isize), to: (&mut [u8], usize, isize)) {
        let (source, target) = (from.0.as_chunks::<SIZE>().0, to.0.as_chunks_mut::<SIZE>().0);
        match (from.2, to.2) {
            (1, 1) => target[to.1..][..count].copy_from_slice(&source[from.1..][..count]),
            (0, 1) => target[to.1..][..count].fill(source[from.1]),
            _ => (0..count as isize).for_each(|step| {
                target[to.1.wrapping_add_signed(step * to.2)] = source[from.1.wrapping_add_signed(step * from.2)];
            }),
        }
    }
    match size {
        1 => copy::<1>(count, from, to),
        2 => copy::<2>(count, from, to),
        4 => copy::<4>(count, from, to),
        _ => copy::<8>(count, from, to),
    }
}

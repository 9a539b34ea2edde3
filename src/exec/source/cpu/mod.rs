//! A source on the CPU: an interpreter that takes each node in turn over a block that stays in the L1 cache.

mod compute;
mod functions;
mod gather;

use std::ops::Range;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use self::gather::Gather;
pub(crate) use self::gather::copy_strided;
use super::Source;
#[cfg(feature = "reduce")]
use crate::array::Layout;
use crate::array::{Node, OnBlocks, Op, PickedAxis};
#[cfg(feature = "reduce")]
use crate::numeric::Number;
use crate::numeric::{FLOAT_BLOCK, with_number};
use crate::{DType, Result, Scalar};

/// The most elements that a [`Reader`] holds at once.
pub(crate) const BLOCK: usize = FLOAT_BLOCK;

/// The mask of a block that has none.
#[cfg(feature = "reduce")]
pub(crate) static ALL_LIVE: [u8; BLOCK] = [1; BLOCK];

/// A source whose inputs are in host memory.
pub(crate) struct CpuSource<'a> {
    inputs: Vec<Gather<'a>>,
    constants: Vec<Scalar>,
    closures: Vec<&'a OnBlocks>,
    picked_axes: &'a [PickedAxis],
    nodes: Vec<Node>,
    /// The register of each node: its block of scratch.
    registers: Vec<usize>,
    roots: Vec<usize>,
    #[cfg_attr(not(feature = "reduce"), expect(dead_code))]
    masked: bool,
    len: usize,
}

impl Source {
    /// The inputs are ready for the CPU.
    pub(crate) fn on_cpu(&self) -> Result<CpuSource<'_>> {
        let inputs = self.program.inputs.iter();
        let inputs = inputs.map(|input| Ok(Gather::new(input.storage.host()?, input.dtype.size(), &input.layout)));
        Ok(CpuSource {
            inputs: inputs.collect::<Result<_>>()?,
            constants: self.program.constants.iter().map(|constant| **constant).collect(),
            closures: self.program.functions.iter().map(|function| function.closure()).collect::<Result<_>>()?,
            picked_axes: &self.program.picked_axes,
            nodes: self.program.nodes.clone(),
            registers: assign_registers(&self.program.nodes, &self.roots),
            roots: self.roots.clone(),
            masked: self.masked,
            len: self.len(),
        })
    }
}

/// Reuses a node's block once its last user has run, which keeps a long program in the L1 cache too.
fn assign_registers(nodes: &[Node], roots: &[usize]) -> Vec<usize> {
    let is_constant = |position: usize| matches!(nodes[position].op, Op::Constant(_));
    let mut last_users = vec![usize::MAX; nodes.len()];
    for (position, node) in nodes.iter().enumerate() {
        node.operands().for_each(|operand| last_users[operand] = position);
    }
    let (mut registers, mut free) = (Vec::<usize>::new(), Vec::new());
    for (position, node) in nodes.iter().enumerate() {
        // A constant is filled once, so its block is its own.
        registers.push(if is_constant(position) { position } else { free.pop().unwrap_or(position) });
        for operand in node.operands().filter(|operand| !roots.contains(operand) && !is_constant(*operand)) {
            if last_users[operand] == position && !free.contains(&registers[operand]) {
                free.push(registers[operand]);
            }
        }
    }
    registers
}

impl<'a> CpuSource<'a> {
    /// Borrowed elements at any alignment, and a mask of as many bytes.
    #[cfg(feature = "reduce")]
    pub(crate) fn from_bytes(dtype: DType, bytes: &'a [u8], mask: Option<&'a [u8]>) -> CpuSource<'a> {
        let len = bytes.len() / dtype.size();
        let layout = Layout::row_major(&[len]);
        let parts: Vec<_> = [(bytes, dtype)].into_iter().chain(mask.map(|mask| (mask, DType::U8))).collect();
        CpuSource {
            inputs: parts.iter().map(|&(bytes, dtype)| Gather::new(bytes, dtype.size(), &layout)).collect(),
            constants: Vec::new(),
            closures: Vec::new(),
            picked_axes: &[],
            nodes: parts.iter().enumerate().map(|(input, part)| Node::new(Op::Load(input), part.1, &[])).collect(),
            registers: (0..parts.len()).collect(),
            roots: (0..parts.len()).collect(),
            masked: mask.is_some(),
            len,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The type of the `root`th array.
    pub(crate) fn dtype(&self, root: usize) -> DType {
        self.nodes[self.roots[root]].dtype
    }

    /// The fewest consecutive elements that a reader should get, for it to use all of the cache lines that it loads.
    pub(crate) fn grain(&self) -> usize {
        self.inputs.iter().map(Gather::grain).max().unwrap_or(1)
    }

    /// Whether an element takes about as long as its loads do.
    pub(crate) fn is_light(&self) -> bool {
        self.nodes.iter().map(Node::cost).sum::<u64>() <= 16 && self.grain() <= BLOCK
    }

    /// Roughly what it takes to read and compute so many of the elements, if there are as many.
    #[cfg(feature = "reduce")]
    pub(crate) fn operations_on(&self, elements: usize) -> u64 {
        (crate::cpu::TOUCH + self.nodes.iter().map(Node::cost).sum::<u64>()) * elements.min(self.len) as u64
    }

    /// Whether the elements depend on those that they replace.
    pub(crate) fn reads_previous(&self) -> bool {
        self.nodes.iter().any(|node| node.op == Op::Previous)
    }

    /// A reader of the elements in `range`, for one thread.
    pub(crate) fn reader(&self, range: Range<usize>) -> Reader<'_> {
        Reader {
            source: self,
            block: range.start..range.start,
            end: range.end,
            borrowed: vec![None; self.nodes.len()],
            scratch: vec![Vec::new(); self.nodes.len()],
            bands: vec![Default::default(); self.inputs.len()],
            staged: Vec::new(),
        }
    }
}

fn scratch_bytes(scratch: &mut Vec<u64>, len: usize) -> &mut [u8] {
    if scratch.len() * 8 < len {
        scratch.resize(len.div_ceil(8), 0);
    }
    &mut bytemuck::cast_slice_mut(scratch)[..len]
}

fn is_half(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::BF16)
}

/// Bytes in the type's [`Number`].
fn number_size(dtype: DType) -> usize {
    if is_half(dtype) { 4 } else { dtype.size() }
}

/// Turns stored elements into their [`Number`]s.
fn widen(dtype: DType, stored: &[u8], numbers: &mut [u8]) {
    match dtype {
        DType::F16 => bytemuck::cast_slice::<_, f16>(stored).convert_to_f32_slice(bytemuck::cast_slice_mut(numbers)),
        DType::BF16 => bytemuck::cast_slice::<_, bf16>(stored).convert_to_f32_slice(bytemuck::cast_slice_mut(numbers)),
        _ => numbers.copy_from_slice(stored),
    }
}

fn narrow(dtype: DType, numbers: &[u8], stored: &mut [u8]) {
    match dtype {
        DType::F16 => bytemuck::cast_slice_mut::<_, f16>(stored).convert_from_f32_slice(bytemuck::cast_slice(numbers)),
        DType::BF16 => {
            bytemuck::cast_slice_mut::<_, bf16>(stored).convert_from_f32_slice(bytemuck::cast_slice(numbers))
        }
        _ => stored.copy_from_slice(numbers),
    }
}

/// Steps through a range block by block: `while let Some(block) = reader.advance() { reader.values::<T>(0) … }`.
pub(crate) struct Reader<'a> {
    source: &'a CpuSource<'a>,
    block: Range<usize>,
    end: usize,
    /// For each node, the storage itself where that holds the block as it is.
    borrowed: Vec<Option<&'a [u8]>>,
    /// By register.
    scratch: Vec<Vec<u64>>,
    /// By input.
    bands: Vec<gather::Band>,
    /// Half-precision elements on their way to being widened.
    staged: Vec<u64>,
}

impl Reader<'_> {
    /// Makes `range` the elements still to come.
    #[cfg(feature = "reduce")]
    pub(crate) fn seek(&mut self, range: Range<usize>) {
        (self.block, self.end) = (range.start..range.start, range.end);
    }

    /// Computes the next block, of at most [`BLOCK`] elements, and returns their row-major indices.
    #[cfg(feature = "reduce")]
    pub(crate) fn advance(&mut self) -> Option<Range<usize>> {
        if self.block.end >= self.end {
            return None;
        }
        self.block = self.block.end..self.end.min(self.block.end + BLOCK);
        (0..self.source.nodes.len()).for_each(|position| self.evaluate(position, &[]));
        Some(self.block.clone())
    }

    /// Computes the only array's next elements straight into `out`, which is aligned and takes at most a block.
    pub(crate) fn advance_into(&mut self, out: &mut [u8]) {
        self.advance_given(&[], out);
    }

    /// The same for the program of a sink, which is `given` as many elements.
    pub(crate) fn advance_given(&mut self, given: &[u8], out: &mut [u8]) {
        let root = self.source.roots[0];
        let node = &self.source.nodes[root];
        self.block = self.block.end..self.block.end + out.len() / node.dtype.size();
        for (position, node) in self.source.nodes[..root].iter().enumerate() {
            self.evaluate(position, if node.op == Op::Given { given } else { out });
        }
        match node.op {
            Op::Given => out.copy_from_slice(given),
            Op::Load(input) => self.source.inputs[input].copy(&self.block, self.end, &mut self.bands[input], out),
            _ if is_half(node.dtype) || node.is_leaf() => {
                self.evaluate(root, out);
                self.store(out);
            }
            _ => self.compute(node, out),
        }
    }

    /// The block of the `root`th array. `T` is its type's [`Number`].
    #[inline(always)]
    #[cfg(feature = "reduce")]
    pub(crate) fn values<T: Number>(&self, root: usize) -> &[T] {
        bytemuck::cast_slice(self.bytes(self.source.roots[root]))
    }

    /// The block of the mask: 0 for the elements to leave out.
    #[inline(always)]
    #[cfg(feature = "reduce")]
    pub(crate) fn mask(&self) -> Option<&[u8]> {
        self.source.masked.then(|| self.values(self.source.roots.len() - 1))
    }

    /// Writes the block of the first array as it is stored, into bytes that are aligned for it.
    pub(crate) fn store(&self, out: &mut [u8]) {
        narrow(self.source.dtype(0), self.bytes(self.source.roots[0]), out);
    }

    /// The [`Number`]s of a node that has been evaluated.
    fn bytes(&self, position: usize) -> &[u8] {
        let len = self.block.len() * number_size(self.source.nodes[position].dtype);
        self.borrowed[position]
            .unwrap_or_else(|| &bytemuck::cast_slice(&self.scratch[self.source.registers[position]])[..len])
    }

    /// `previous` are the stored elements that the block is to replace, or for `Op::Given` those.
    fn evaluate(&mut self, position: usize, previous: &[u8]) {
        let source = self.source;
        let (node, register) = (&source.nodes[position], source.registers[position]);
        let (dtype, len) = (node.dtype, self.block.len());
        let stored = match node.op {
            Op::Load(input) => source.inputs[input].borrow(&self.block),
            Op::Constant(_) if self.scratch[register].len() * 8 >= len * number_size(dtype) => return,
            _ => None,
        };
        self.borrowed[position] = stored.filter(|_| !is_half(dtype));
        if self.borrowed[position].is_some() {
            return;
        }
        let mut scratch = std::mem::take(&mut self.scratch[register]);
        let out = scratch_bytes(&mut scratch, len * number_size(dtype));
        match (node.op, stored) {
            (_, Some(stored)) => widen(dtype, stored, out),
            (Op::Load(input), _) if is_half(dtype) => {
                let staged = scratch_bytes(&mut self.staged, len * dtype.size());
                source.inputs[input].copy(&self.block, self.end, &mut self.bands[input], staged);
                widen(dtype, staged, out);
            }
            (Op::Load(input), _) => source.inputs[input].copy(&self.block, self.end, &mut self.bands[input], out),
            (Op::Gather { .. }, _) if is_half(dtype) => {
                let mut staged = std::mem::take(&mut self.staged);
                let stored = scratch_bytes(&mut staged, len * dtype.size());
                self.compute(node, stored);
                widen(dtype, stored, out);
                self.staged = staged;
            }
            (Op::Previous | Op::Given, _) => widen(dtype, previous, out),
            (Op::Constant(index), _) => {
                with_number!(dtype, T => bytemuck::cast_slice_mut::<_, T>(&mut scratch).fill(source.constants[index].cast()));
            }
            (Op::Index, _) => scratch.iter_mut().zip(self.block.clone()).for_each(|(out, index)| *out = index as u64),
            _ => {
                self.compute(node, out);
                if is_half(dtype) {
                    // Rounding each step makes fusing change no result.
                    let staged = scratch_bytes(&mut self.staged, len * dtype.size());
                    narrow(dtype, out, staged);
                    widen(dtype, staged, out);
                }
            }
        }
        self.scratch[register] = scratch;
    }

    fn compute(&self, node: &Node, out: &mut [u8]) {
        let operand = |which: usize| self.bytes(node.operand(which));
        let dtype = self.source.nodes[node.operand(0)].dtype;
        match node.op {
            Op::Cast => compute::cast(dtype, node.dtype, operand(0), out),
            Op::Gather { input, axis } => {
                self.source.inputs[input].pick(&self.block, self.source.picked_axes[axis], operand(0), out);
            }
            Op::Bitcast => out.copy_from_slice(operand(0)),
            Op::Unary(op) => compute::unary(op, dtype, operand(0), out),
            Op::Binary(op) => compute::binary(op, dtype, operand(0), operand(1), out),
            Op::Select => compute::select(operand(0), operand(1), operand(2), out),
            Op::Call { function, .. } => {
                self.source.closures[function](&Vec::from_iter(node.operands().map(|at| self.bytes(at))), out);
            }
            _ => compute::scramble(operand(0), operand(1), out),
        }
    }
}

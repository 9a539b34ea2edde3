//! Cutting a source into windows, each within the limits of one dispatch.

use std::ops::Range;

use super::Source;
use super::wgsl::{Access, Bound, SourceKey};
use crate::array::{Layout, Op};
use crate::exec::{CUT_ALIGNMENT, Region, cut};
use crate::gpu::{Binding, Buffer, Gpu};
use crate::{DType, Result};

/// Indices within a window then stay far from overflow.
const MAX_WINDOW: usize = 1 << 30;

/// What a kernel can take in one dispatch.
pub(crate) struct WindowPlan<'a> {
    /// The most groups, of [`SourceKey::group`] elements each.
    pub(crate) max_groups: usize,
    /// Roughly the kernel's operations for each element.
    pub(crate) operations: u64,
    /// Where the shader's `store` writes the first array's elements.
    pub(crate) sink: Option<(&'a Buffer, &'a Layout)>,
}

/// A box of the source's shape, whose elements a shader counts from 0 in row-major order.
pub(crate) struct Window {
    pub(crate) key: SourceKey,
    /// To follow the kernel's own.
    pub(crate) bindings: Vec<Binding>,
    /// The indices that `visit_group` takes.
    pub(crate) groups: u32,
    /// For `Launch::work`.
    pub(crate) work: u64,
    /// Maps an element's index in the window to its row-major index in the source. It keeps their order.
    pub(crate) indices: Layout,
}

/// The indices that a skeleton gives to `fn load(at: vec4<u32>) -> Quad`, if it chooses them itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Indexing {
    /// Four in a row, from a multiple of 4.
    Aligned,
    Any,
}

/// Whether a source is within the limits of one dispatch.
pub(crate) enum Fit {
    Whole(Box<Window>),
    /// It is not, and halving this axis helps most.
    Cut(usize),
}

struct Part<'a> {
    buffer: &'a Buffer,
    dtype: DType,
    writes: bool,
}

impl Part<'_> {
    /// The bytes to bind for the elements of `layout`.
    fn bytes(&self, layout: &Layout, alignment: u64) -> Range<u64> {
        let (span, size) = (layout.span(), self.dtype.size() as u64);
        span.start as u64 * size / alignment * alignment
            ..(span.end as u64 * size).next_multiple_of(16).min(self.buffer.size())
    }

    /// The widest loads that suit `layout`. `whole_quads` says that no aligned quad crosses the end of a row.
    fn access(&self, layout: &Layout, bound: &Range<u64>, whole_quads: bool, indexing: Option<Indexing>) -> Access {
        let aligned = (layout.offset * self.dtype.size()).is_multiple_of(16) && bound.end.is_multiple_of(16);
        let mut axes = layout.axes().rev().map(|(extent, stride)| if extent > 1 { stride } else { 0 });
        match axes.next() {
            _ if layout.is_row_major() && aligned && indexing != Some(Indexing::Any) => Access::Packed,
            _ if !self.writes && layout.span().len() == 1 => Access::Single,
            Some(0) if whole_quads && !self.writes => Access::Repeated,
            Some(1) if whole_quads && layout.offset.is_multiple_of(4) && axes.all(|stride| stride % 4 == 0) => {
                Access::Rows
            }
            _ => Access::Strided,
        }
    }
}

impl Source {
    /// The windows that cover the source, whose inputs are ready for the GPU. An empty source has none.
    pub(crate) fn windows(&self, gpu: &Gpu, plan: &WindowPlan<'_>) -> Result<Vec<Window>> {
        let (parts, mut layouts) = self.parts(gpu, plan)?;
        Layout::collapse(&mut layouts);
        let (operations, max_len) = self.budget(gpu, plan);
        let within = |region: &Region| layouts.iter().map(|layout| region.of(layout)).collect::<Vec<_>>();
        let regions = cut(&layouts[0].shape, |region| axis_to_cut(&parts, &within(region), max_len, gpu));
        Ok(regions.map(|region| self.window(&parts, within(&region), operations, None, gpu)).collect())
    }

    /// One window over all of a source that is not empty, for a kernel that does its own cutting and indexing.
    pub(crate) fn fit(&self, gpu: &Gpu, plan: &WindowPlan<'_>, indexing: Indexing) -> Result<Fit> {
        let (parts, mut layouts) = self.parts(gpu, plan)?;
        let (operations, max_len) = self.budget(gpu, plan);
        if let Some(axis) = axis_to_cut(&parts, &layouts, max_len, gpu) {
            return Ok(Fit::Cut(axis));
        }
        Layout::collapse(&mut layouts);
        Ok(Fit::Whole(Box::new(self.window(&parts, layouts, operations, Some(indexing), gpu))))
    }

    /// What a window binds, and the layouts that [`Source::window`] takes.
    fn parts<'a>(&'a self, gpu: &Gpu, plan: &WindowPlan<'a>) -> Result<(Vec<Part<'a>>, Vec<Layout>)> {
        let mut parts = Vec::new();
        let mut layouts = Vec::new();
        for input in &self.program.inputs {
            parts.push(Part { buffer: input.storage.buffer(gpu)?, dtype: input.dtype, writes: false });
            layouts.push(input.layout.clone());
        }
        if let Some((buffer, layout)) = plan.sink {
            parts.push(Part { buffer, dtype: self.dtype(0), writes: true });
            layouts.push(layout.clone());
        }
        layouts.push(Layout::row_major(&self.shape));
        Ok((parts, layouts))
    }

    /// The operations for each element, and the most elements in a window.
    fn budget(&self, gpu: &Gpu, plan: &WindowPlan<'_>) -> (u64, usize) {
        let operations = plan.operations + 4 * self.program.nodes.len() as u64 + self.program.cost();
        let by_work = usize::try_from(gpu.caps.work_per_submit / operations).unwrap_or(usize::MAX);
        (operations, by_work.clamp(CUT_ALIGNMENT, MAX_WINDOW).min(plan.max_groups.saturating_mul(4)))
    }

    /// `layouts` has one for each part, and then the row-major indices.
    fn window(
        &self,
        parts: &[Part<'_>],
        mut layouts: Vec<Layout>,
        operations: u64,
        indexing: Option<Indexing>,
        gpu: &Gpu,
    ) -> Window {
        let indices = layouts.pop().unwrap_or_else(|| Layout::row_major(&self.shape));
        let bound: Vec<_> =
            parts.iter().zip(&layouts).map(|(part, layout)| part.bytes(layout, gpu.caps.alignment)).collect();
        let rank = indices.shape.len();
        let whole_quads = rank > 1 && indices.shape[rank - 1].is_multiple_of(4) && indexing != Some(Indexing::Any);
        let operand = |(index, part): (usize, &Part<'_>)| Bound {
            dtype: part.dtype,
            access: part.access(&layouts[index], &bound[index], whole_quads, indexing),
        };
        let mut inputs: Vec<_> = parts.iter().enumerate().map(operand).collect();
        let needs_coordinates = inputs.iter().any(|input| !matches!(input.access, Access::Packed | Access::Single));
        let sink = parts.last().filter(|part| part.writes).and_then(|_| inputs.pop());
        let key = SourceKey {
            nodes: self.program.nodes.clone(),
            roots: self.roots.clone(),
            masked: self.masked,
            inputs,
            sink,
            rank: if needs_coordinates { rank } else { 0 },
            whole_quads: needs_coordinates && whole_quads,
            indexing,
        };

        // The fields of the shader's `Source` struct.
        let groups = indices.len().div_ceil(key.group()) as u32;
        let mut words = vec![indices.len() as u32, groups - 1];
        words.extend(indices.shape[..key.rank].iter().map(|&extent| extent as u32));
        let mut bindings = Vec::new();
        for ((part, layout), bytes) in parts.iter().zip(&layouts).zip(bound) {
            words.push((layout.offset as u64 - bytes.start / part.dtype.size() as u64) as u32);
            // A negative stride wraps, and so does the shader's arithmetic.
            words.extend(layout.strides[..key.rank].iter().map(|&stride| stride as u32));
            bindings.push(if part.writes { part.buffer.write_range(bytes) } else { part.buffer.read_range(bytes) });
        }
        for node in &self.program.nodes {
            let bits = match node.op {
                Op::Constant(index) => self.program.constants[index].lane_bits(node.dtype.lane()),
                Op::Index => indices.offset as u64,
                _ => continue,
            };
            words.extend([bits as u32, (bits >> 32) as u32]);
        }
        bindings.insert(0, Binding::uniform(&words));
        Window { key, bindings, groups, work: indices.len() as u64 * operations, indices }
    }
}

/// The axis along which halving the box helps most, unless it is within the limits already.
fn axis_to_cut(parts: &[Part<'_>], layouts: &[Layout], max_len: usize, gpu: &Gpu) -> Option<usize> {
    let too_wide = parts.iter().zip(layouts).find(|(part, layout)| {
        let bytes = part.bytes(layout, gpu.caps.alignment);
        bytes.end - bytes.start > gpu.caps.max_binding
    });
    match too_wide {
        Some((_, layout)) => {
            (0..layout.shape.len()).max_by_key(|&axis| (layout.shape[axis] - 1) * layout.strides[axis].unsigned_abs())
        }
        None if layouts[0].len() > max_len => layouts[0].shape.iter().position(|&extent| extent > 1),
        None => None,
    }
}

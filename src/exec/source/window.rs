//! Cutting a source into windows, each within the limits of one dispatch.

use super::gpu::Memory;
use super::wgsl::{Access, SourceKey};
use super::{ByCoordinates, GpuSource, Source};
use crate::Result;
use crate::array::Layout;
use crate::exec::{CUT_ALIGNMENT, Region, Sweep, cut};
use crate::gpu::{Binding, Buffer, Gpu};

/// Indices within a window then stay far from overflow.
const MAX_WINDOW: usize = 1 << 30;

/// What a kernel can take in one dispatch.
pub(crate) struct WindowPlan<'a> {
    /// The most groups, of [`SourceKey::group`] elements each.
    pub(crate) max_groups: usize,
    /// The steps that each invocation takes in a window of that size.
    pub(crate) steps: usize,
    /// Roughly the kernel's operations for each element.
    pub(crate) operations: u64,
    /// Where the shader's `store` writes the first array's elements.
    pub(crate) sink: Option<(&'a Buffer, &'a Layout)>,
}

#[cfg(feature = "reduce")]
impl WindowPlan<'_> {
    /// For a kernel that has a grid of its own, and no sink.
    pub(crate) fn unbounded(operations: u64) -> WindowPlan<'static> {
        WindowPlan { max_groups: usize::MAX, steps: 1, operations, sink: None }
    }
}

/// A box of the source's shape, whose elements a shader counts from 0 in row-major order.
pub(crate) struct Window {
    pub(crate) key: SourceKey,
    /// To follow the kernel's own.
    pub(crate) bindings: Vec<Binding>,
    /// The indices that `visit_group` takes.
    pub(crate) groups: u32,
    /// See [`Source::needs_few_steps`].
    pub(crate) needs_few_steps: bool,
    /// For `Launch::work`.
    pub(crate) work: u64,
    /// Maps an element's index in the window to its row-major index in the source. It keeps their order.
    #[cfg_attr(not(any(feature = "reduce", feature = "wgpu-31")), expect(dead_code))]
    pub(crate) indices: Layout,
}

/// The indices that a skeleton gives to `fn load(at: vec4<u32>) -> Quad`, if it chooses them itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Indexing {
    /// Four in a row, from a multiple of 4.
    #[cfg_attr(not(feature = "reduce"), expect(dead_code))]
    Aligned,
    Any,
    /// None: it gives coordinates instead.
    #[cfg_attr(not(any(feature = "gemm", feature = "filter")), expect(dead_code))]
    Coordinates(ByCoordinates),
}

/// Whether a source is within the limits of one dispatch.
#[cfg(feature = "reduce")]
pub(crate) enum Fit {
    Whole(Box<Window>),
    /// It is not, and halving this axis helps most.
    Cut(usize),
}

/// The widest loads that suit `layout`. `whole_quads` says that no aligned quad crosses the end of a row.
fn access(gpu: &Gpu, memory: &Memory<'_>, layout: &Layout, whole_quads: bool, indexing: Option<Indexing>) -> Access {
    let aligned =
        (layout.offset * memory.dtype.size()).is_multiple_of(16) && memory.bytes(gpu, layout).end.is_multiple_of(16);
    let mut axes = layout.axes().rev().map(|(extent, stride)| if extent > 1 { stride } else { 0 });
    match axes.next() {
        _ if layout.is_row_major() && aligned && indexing != Some(Indexing::Any) => Access::Packed,
        _ if !memory.writes && layout.span().len() == 1 => Access::Single,
        Some(0) if whole_quads && !memory.writes => Access::Repeated,
        Some(1) if whole_quads && layout.offset.is_multiple_of(4) && axes.all(|stride| stride % 4 == 0) => Access::Rows,
        _ => Access::Strided,
    }
}

impl Source {
    /// The windows that cover the source, whose inputs are ready for the GPU. An empty source has none.
    pub(crate) fn windows(&self, gpu: &Gpu, plan: &WindowPlan<'_>) -> Result<Vec<Window>> {
        let mut whole = self.on_gpu(gpu, plan)?;
        Layout::collapse(&mut whole.layouts);
        let (operations, max_len) = self.budget(gpu, plan);
        let within = |region: &Region| whole.within(region);
        let regions = cut(&whole.layouts[0].shape, |region| axis_to_cut(&within(region), max_len));
        Ok(regions.map(|region| self.window(within(&region), operations, None)).collect())
    }

    /// One window over all of a source that is not empty, for a kernel that does its own cutting and indexing.
    #[cfg(feature = "reduce")]
    pub(crate) fn fit(&self, gpu: &Gpu, plan: &WindowPlan<'_>, indexing: Indexing) -> Result<Fit> {
        let mut whole = self.on_gpu(gpu, plan)?;
        let (operations, max_len) = self.budget(gpu, plan);
        if let Some(axis) = axis_to_cut(&whole, max_len) {
            return Ok(Fit::Cut(axis));
        }
        Layout::collapse(&mut whole.layouts);
        Ok(Fit::Whole(Box::new(self.window(whole, operations, Some(indexing)))))
    }

    /// Its last layout is that of the row-major indices, which are cut and collapsed with the others.
    fn on_gpu<'a>(&'a self, gpu: &'a Gpu, plan: &WindowPlan<'a>) -> Result<GpuSource<'a>> {
        let sink = plan.sink.map(|(buffer, layout)| (buffer, self.stored, layout));
        let mut source = GpuSource::new(gpu, &self.program, sink)?.scattering(self.scattered);
        source.layouts.push(Layout::row_major(&self.shape));
        Ok(source)
    }

    /// The operations for each element, and the most elements in a window.
    fn budget(&self, gpu: &Gpu, plan: &WindowPlan<'_>) -> (u64, usize) {
        let operations = plan.operations + 4 * self.program.nodes.len() as u64 + self.program.cost();
        let by_work = usize::try_from(gpu.caps.work_per_submit / operations).unwrap_or(usize::MAX);
        let fewer = if self.needs_few_steps(gpu) { plan.steps.div_ceil(Sweep::FEW_STEPS as usize) } else { 1 };
        (operations, by_work.clamp(CUT_ALIGNMENT, MAX_WINDOW).min((plan.max_groups / fewer).max(1).saturating_mul(4)))
    }

    fn window(&self, mut source: GpuSource<'_>, operations: u64, indexing: Option<Indexing>) -> Window {
        let indices = source.layouts.pop().unwrap_or_else(|| Layout::row_major(&self.shape));
        let rank = indices.shape.len();
        let whole_quads = rank > 1 && indices.shape[rank - 1].is_multiple_of(4) && indexing != Some(Indexing::Any);
        let mut inputs = source.bounds(&|_, memory, layout| access(source.gpu, memory, layout, whole_quads, indexing));
        let needs_coordinates = inputs.iter().any(|input| !matches!(input.access, Access::Packed | Access::Single));
        let sink = source.has_sink().then(|| inputs.pop()).flatten();
        let key = SourceKey {
            nodes: self.program.nodes.clone(),
            functions: self.program.shaders(),
            roots: self.roots.clone(),
            masked: self.masked,
            inputs,
            sink,
            rank: if needs_coordinates { rank } else { 0 },
            whole_quads: needs_coordinates && whole_quads,
            indexing,
        };
        let groups = indices.len().div_ceil(key.group()) as u32;
        let mut header = vec![indices.len() as u32, groups - 1];
        header.extend(indices.shape[..key.rank].iter().map(|&extent| extent as u32));
        let bindings = source.bindings(header, key.rank, indices.offset);
        let needs_few_steps = self.needs_few_steps(source.gpu);
        Window { key, bindings, groups, needs_few_steps, work: indices.len() as u64 * operations, indices }
    }
}

/// The axis along which halving the box helps most, unless it is within the limits already.
fn axis_to_cut(source: &GpuSource<'_>, max_len: usize) -> Option<usize> {
    let layout = &source.layouts[0];
    let outermost = || layout.shape.iter().position(|&extent| extent > 1).filter(|_| layout.len() > max_len);
    source.axis_beyond_binding().or_else(outermost)
}

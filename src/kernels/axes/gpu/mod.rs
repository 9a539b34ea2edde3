//! Reductions along axes on the GPU: a box is halved until it fits one dispatch, and passes merge what is left.

mod state;
mod tile;

use std::ops::Range;

pub(crate) use state::declare_real;
pub(crate) use tile::{Chunks, TileKey, Tiling};

use super::{Extents, Group, Operator, Parameters, Piece, Reduction};
use crate::Result;
use crate::exec::{Fit, Source, SourceKey, Window, WindowPlan};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Launch, Shader, include_wgsl};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Emits {
    States,
    Results { packed: bool },
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ReduceAxes {
    reduction: Reduction,
    tile: TileKey,
    /// `None` for a pass that reads states.
    source: Option<SourceKey>,
    emits: Emits,
}

impl Kernel for ReduceAxes {
    const NAME: &'static str = "reduce_axes";
    // Every index comes from the tile's grid. Loads are clamped to the box, and slots outside it store nothing.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        self.reduction.declare(&mut shader, self.tile);
        match &self.source {
            Some(source) => {
                source.write(&mut shader);
                self.reduction.declare_elements(&mut shader);
            }
            None => self.reduction.declare_earlier_states(&mut shader),
        }
        match self.emits {
            Emits::States => self.reduction.declare_later_states(&mut shader),
            Emits::Results { packed } => {
                self.reduction.declare_results(&mut shader, packed);
                shader.line("fn emit(at: vec4<u32>, live: vec4<bool>, state: State) {");
                shader.line("    emit_result(at, live, finish(state));\n}");
            }
        }
        shader.include(include_wgsl!("axes/reduce"));
        shader
    }
}

/// Where a box's outputs go: that of a slab and a column to `start + slab × stride + column`.
#[derive(Clone, Copy)]
pub(crate) struct Output<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) start: usize,
    pub(crate) stride: usize,
    /// The size of a result. Without one, the outputs are states, and the whole buffer fits a binding.
    pub(crate) result_size: Option<usize>,
}

impl<'a> Output<'a> {
    /// For `slabs` of `stride` states each.
    pub(crate) fn states(buffer: &'a Buffer, stride: usize) -> Output<'a> {
        Output { buffer, start: 0, stride, result_size: None }
    }

    pub(crate) fn skipping(self, outputs: usize) -> Output<'a> {
        Output { start: self.start + outputs, ..self }
    }

    /// The binding for `slabs` of `width` outputs and the position of the first in it, if they fit one.
    pub(crate) fn bind(&self, gpu: &Gpu, slabs: usize, width: usize) -> Option<(Binding, usize)> {
        let Some(size) = self.result_size else { return Some((self.buffer.write(), self.start)) };
        let end = self.start + (slabs - 1) * self.stride + width;
        let (bytes, start) = bound_bytes(gpu, self.buffer, self.start..end, size);
        (bytes.end - bytes.start <= gpu.caps.max_binding).then(|| (self.buffer.write_range(bytes), start))
    }
}

/// The bytes to bind for some elements of `size` bytes, and the position of the first element in them.
pub(crate) fn bound_bytes(gpu: &Gpu, buffer: &Buffer, elements: Range<usize>, size: usize) -> (Range<u64>, usize) {
    let size = size as u64;
    let first = elements.start as u64 * size / gpu.caps.alignment * gpu.caps.alignment;
    let end = (elements.end as u64 * size).next_multiple_of(16).min(buffer.size());
    (first..end, elements.start - (first / size) as usize)
}

/// One reduction on one device.
#[derive(Clone, Copy)]
pub(crate) struct Passes<'a> {
    pub(crate) gpu: &'a Gpu,
    pub(crate) reduction: Reduction,
    pub(crate) parameters: Parameters,
}

impl Passes<'_> {
    /// Records the reduction of a piece that is not empty.
    pub(crate) fn reduce(&self, piece: &Piece, output: Output<'_>) -> Result<()> {
        let extents = piece.extents();
        let tiling = Tiling::new(self.gpu, extents, self.reduction.state_bytes(), Chunks::Enough);
        let kept = if extents.outer > 1 { Group::Outer } else { Group::Inner };
        let group = match self.fit(piece, &tiling)? {
            Fit::Cut(axis) => piece.group_of(axis),
            Fit::Whole(window) => {
                let states_fit = tiling.chunks() == 1 || self.states_fit(extents.results() * tiling.chunks());
                let outputs_fit = output.bind(self.gpu, extents.outer, extents.inner).is_some();
                if states_fit && outputs_fit && tiling.fits_dispatch() {
                    return self.pass(Input::Elements(*window, piece.first_row), extents, tiling, output);
                }
                if extents.results() > 1 { kept } else { Group::Reduced }
            }
        };
        let can_merge =
            self.states_fit(2 * extents.results()) && output.bind(self.gpu, extents.outer, extents.inner).is_some();
        self.reduce_halves(piece, if group == Group::Reduced && !can_merge { kept } else { group }, output)
    }

    /// The piece's window for this tiling, or where to cut it.
    pub(crate) fn fit(&self, piece: &Piece, tiling: &Tiling) -> Result<Fit> {
        let plan = WindowPlan { max_groups: usize::MAX, operations: self.reduction.operations(), sink: None };
        Source::new(&[&piece.array], None)?.fit(self.gpu, &plan, tiling.indexing())
    }

    /// Whether so many states fit a binding.
    pub(crate) fn states_fit(&self, count: usize) -> bool {
        count as u64 * self.reduction.state_bytes() as u64 <= self.gpu.caps.max_binding
    }

    pub(crate) fn allocate_states(&self, count: usize) -> Result<Buffer> {
        self.gpu.allocate((count * self.reduction.state_bytes()) as u64)
    }

    fn reduce_halves(&self, piece: &Piece, group: Group, output: Output<'_>) -> Result<()> {
        let (first, second, count) = piece.halves(group);
        if group != Group::Reduced {
            self.reduce(&first, output)?;
            return self
                .reduce(&second, output.skipping(if group == Group::Outer { count * output.stride } else { count }));
        }
        let extents = Extents { reduced: 2, ..piece.extents() };
        let buffer = self.allocate_states(2 * extents.results())?;
        let states = Output::states(&buffer, 2 * extents.inner);
        self.reduce(&first, states)?;
        self.reduce(&second, states.skipping(extents.inner))?;
        self.merge(&buffer, extents, output)
    }

    fn merge(&self, states: &Buffer, extents: Extents, output: Output<'_>) -> Result<()> {
        let tiling = Tiling::new(self.gpu, extents, self.reduction.state_bytes(), Chunks::Enough);
        self.pass(Input::States(states), extents, tiling, output)
    }

    /// Records one pass, and the passes that merge its chunks.
    fn pass(&self, input: Input<'_>, extents: Extents, tiling: Tiling, output: Output<'_>) -> Result<()> {
        if tiling.chunks() == 1 {
            return self.dispatch(input, extents, tiling, output);
        }
        let buffer = self.allocate_states(extents.results() * tiling.chunks())?;
        self.dispatch(input, extents, tiling, Output::states(&buffer, tiling.chunks() * extents.inner))?;
        self.merge(&buffer, Extents { reduced: tiling.chunks(), ..extents }, output)
    }

    fn dispatch(&self, input: Input<'_>, extents: Extents, tiling: Tiling, output: Output<'_>) -> Result<()> {
        let unbound = || crate::Error::Driver("the results of a reduction exceed a binding".into());
        let (sink, start) = output.bind(self.gpu, extents.outer, extents.inner).ok_or_else(unbound)?;
        let emits = match output.result_size {
            Some(_) => Emits::Results { packed: start.is_multiple_of(4) && tiling.writes_quads(output.stride) },
            None => Emits::States,
        };
        let parameter = match self.reduction.operator {
            // Beyond this the p-norm is the maximum norm, and a shader's products stay finite.
            Operator::PNorm => (self.parameters.p.min(1e30) as f32).to_bits(),
            _ => self.parameters.ddof,
        };
        let grid = |first_row| tiling.uniform(parameter, first_row, start, output.stride);
        let (launch, source) = match input {
            Input::Elements(window, first_row) => {
                (tiling.launch(&window, vec![grid(first_row), sink]), Some(window.key))
            }
            Input::States(states) => {
                let work = (extents.results() * extents.reduced) as u64 * self.reduction.operations();
                (Launch { bindings: vec![grid(0), sink, states.read()], workgroups: tiling.workgroups(), work }, None)
            }
        };
        // Only the pass that reads elements meets their NaNs.
        let reduction = Reduction { skip_nan: self.reduction.skip_nan && source.is_some(), ..self.reduction };
        self.gpu.dispatch(&ReduceAxes { reduction, tile: tiling.key(), source, emits }, launch)
    }
}

/// What a pass reads.
enum Input<'a> {
    /// A window, and the place of its first row.
    Elements(Window, usize),
    States(&'a Buffer),
}

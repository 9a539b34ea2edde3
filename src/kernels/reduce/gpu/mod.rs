//! Any operator on the GPU. A box of lines is halved until it fits one dispatch, and passes merge what is left.

mod flat;
mod segments;
mod state;
mod text;
mod tile;
mod tuning;
mod user;
pub(super) mod walk;

use std::ops::Range;
use std::sync::Arc;

pub(super) use flat::state_of_whole;
pub(crate) use state::Variant;
pub(crate) use text::{Field, Text, text};
pub(crate) use tile::{Chunks, TileKey, Tiling};

use super::{Extents, Lines, Operator, Role};
use crate::Result;
use crate::exec::{Fit, SourceKey, Window, WindowPlan, bytes_to_bind};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Launch, Shader, UserCode, include_wgsl};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Emits {
    States,
    Results { packed: bool },
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ReduceAxes {
    variant: Variant,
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
        self.variant.declare_tile(&mut shader, self.tile);
        match &self.source {
            Some(source) => {
                self.variant.declare_elements(&mut shader, source);
            }
            None => self.variant.declare_earlier_states(&mut shader),
        }
        match self.emits {
            Emits::States => self.variant.declare_later_states(&mut shader),
            Emits::Results { packed } => self.variant.declare_finish(&mut shader, packed),
        }
        shader.include(include_wgsl!("reduce/tiled"));
        shader
    }
}

/// Where a box's outputs go: that of a slab and a column to `start + slab × stride + column`.
#[derive(Clone, Copy)]
pub(crate) struct Output<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) start: usize,
    pub(crate) stride: usize,
    /// The size of a result, with all its outputs. Without one, the outputs are states, and the whole buffer fits a binding.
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
    let bytes = bytes_to_bind(gpu, buffer, elements.clone(), size);
    (bytes.clone(), elements.start - (bytes.start / size as u64) as usize)
}

/// One reduction on one device.
#[derive(Clone, Copy)]
pub(crate) struct Passes<'a> {
    pub(crate) gpu: &'a Gpu,
    pub(crate) variant: Variant,
    parameter: u32,
    code: Option<&'a Arc<UserCode>>,
}

impl<'a> Passes<'a> {
    pub(crate) fn new(gpu: &'a Gpu, operator: &'a Operator) -> Passes<'a> {
        let code = operator.user.as_ref().map(|user| &user.code);
        Passes { gpu, variant: operator.variant(gpu), parameter: operator.parameter, code }
    }

    /// Records the results of lines that are not empty, by the schedule that suits them.
    pub(super) fn reduce_into(&self, lines: &Lines, buffer: &Buffer) -> Result<()> {
        let (extents, Variant { text, result, .. }) = (lines.extents(), self.variant);
        let output =
            Output { buffer, start: 0, stride: extents.inner, result_size: Some(text.outputs * result.size()) };
        match extents.results() == 1 && !text.has_rows() {
            true => self.reduce_windows(&self.flat_windows(&lines.source()?.unordered())?, output),
            false => self.reduce(lines, output),
        }
    }

    /// Records the reduction of lines that are not empty, on tiles.
    pub(crate) fn reduce(&self, lines: &Lines, output: Output<'_>) -> Result<()> {
        let extents = lines.extents();
        let tiling = self.tiling(lines, Chunks::Enough)?;
        let kept = if extents.outer > 1 { Role::Outer } else { Role::Inner };
        let role = match self.fit(lines, &tiling)? {
            Fit::Cut(axis) => lines.role_of(axis),
            Fit::Whole(window) => {
                let states_fit = tiling.chunks() == 1 || self.states_fit(extents.results() * tiling.chunks());
                let outputs_fit = output.bind(self.gpu, extents.outer, extents.inner).is_some();
                if states_fit && outputs_fit && tiling.fits_dispatch() {
                    return self.pass(Input::Elements(window, lines.first_row), extents, tiling, output);
                }
                if extents.results() > 1 { kept } else { Role::Reduced }
            }
        };
        let can_merge =
            self.states_fit(2 * extents.results()) && output.bind(self.gpu, extents.outer, extents.inner).is_some();
        self.reduce_halves(lines, if role == Role::Reduced && !can_merge { kept } else { role }, output)
    }

    /// See [`UserCode::needs_few_steps`].
    pub(crate) fn needs_few_steps(&self) -> bool {
        self.code.is_some_and(|code| code.needs_few_steps(self.gpu))
    }

    /// The same, for a pass that also evaluates the lines' elements.
    pub(crate) fn takes_few_steps(&self, lines: &Lines) -> Result<bool> {
        Ok(self.needs_few_steps() || (self.gpu.may_cut_loops() && lines.source()?.needs_few_steps(self.gpu)))
    }

    /// The tiles of a pass that reads the lines' elements.
    pub(crate) fn tiling(&self, lines: &Lines, chunks: Chunks) -> Result<Tiling> {
        Ok(Tiling::new(self.gpu, lines.extents(), self.variant.state_bytes(), chunks, self.takes_few_steps(lines)?))
    }

    /// The lines' window for this tiling, or where to cut it.
    pub(crate) fn fit(&self, lines: &Lines, tiling: &Tiling) -> Result<Fit> {
        let plan = WindowPlan::unbounded(self.variant.text.operations);
        lines.source()?.fit(self.gpu, &plan, tiling.indexing())
    }

    /// Whether so many states fit a binding.
    pub(crate) fn states_fit(&self, count: usize) -> bool {
        count as u64 * self.variant.state_bytes() as u64 <= self.gpu.caps.max_binding
    }

    pub(crate) fn allocate_states(&self, count: usize) -> Result<Buffer> {
        self.gpu.allocate((count * self.variant.state_bytes()) as u64)
    }

    fn reduce_halves(&self, lines: &Lines, role: Role, output: Output<'_>) -> Result<()> {
        let (first, second, count) = lines.halves(role)?;
        if role != Role::Reduced {
            self.reduce(&first, output)?;
            return self
                .reduce(&second, output.skipping(if role == Role::Outer { count * output.stride } else { count }));
        }
        let extents = Extents { reduced: 2, ..lines.extents() };
        let buffer = self.allocate_states(2 * extents.results())?;
        let states = Output::states(&buffer, 2 * extents.inner);
        self.reduce(&first, states)?;
        self.reduce(&second, states.skipping(extents.inner))?;
        self.merge(&buffer, extents, output)
    }

    fn merge(&self, states: &Buffer, extents: Extents, output: Output<'_>) -> Result<()> {
        let tiling = Tiling::new(self.gpu, extents, self.variant.state_bytes(), Chunks::Enough, self.needs_few_steps());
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
        let may_pack = self.variant.text.outputs == 1 && start.is_multiple_of(4);
        let emits = match output.result_size {
            Some(_) => Emits::Results { packed: may_pack && tiling.writes_quads(output.stride) },
            None => Emits::States,
        };
        let grid = |first_row| tiling.uniform(self.parameter, first_row, start, output.stride);
        let (launch, source) = match input {
            Input::Elements(window, first_row) => {
                (tiling.launch(&window, vec![grid(first_row), sink]), Some(window.key))
            }
            Input::States(states) => {
                let work = (extents.results() * extents.reduced) as u64 * self.variant.text.operations;
                (Launch { bindings: vec![grid(0), sink, states.read()], workgroups: tiling.workgroups(), work }, None)
            }
        };
        // Only the pass that reads elements meets their NaNs.
        let variant = Variant { skip_nan: self.variant.skip_nan && source.is_some(), ..self.variant };
        self.issue(ReduceAxes { variant, tile: tiling.key(), source, emits }, launch)
    }
}

/// What a pass reads.
enum Input<'a> {
    /// A window, and the place of its first row.
    Elements(Box<Window>, usize),
    States(&'a Buffer),
}

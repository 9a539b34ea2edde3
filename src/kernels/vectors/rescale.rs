//! Rewriting each element by a reduction of its line, on the GPU: what the norms of rows and the softmax share.

use super::tuning::two_kernels;
use crate::Result;
use crate::context::Side;
use crate::exec::{Fit, Indexing, SourceKey, Window, scratch_copy};
use crate::gpu::{Binding, Buffer, Gpu, Launch, Shader, include_wgsl};
use crate::kernels::reduce::gpu::{Chunks, Output, Passes, TileKey, Tiling, Variant};
use crate::kernels::reduce::{Extents, Lines, Operator, Role};
use crate::task::finish;

/// What a kernel adds to `shaders/vectors/rescale.wgsl`.
pub(super) trait Rescaling {
    /// Its bindings for some lines, numbered from 3 to 5, if they fit.
    fn bindings(&self, gpu: &Gpu, lines: &Lines) -> Result<Option<Vec<Binding>>>;

    fn dispatch(&self, gpu: &Gpu, key: RescaleKey, launch: Launch) -> Result<()>;
}

/// The part of a pipeline's key that these kernels share.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RescaleKey {
    variant: Variant,
    tile: TileKey,
    source: SourceKey,
    /// Whether an earlier pass has reduced the lines.
    given: bool,
    packed: bool,
}

impl RescaleKey {
    pub(super) fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        self.variant.declare_tile(&mut shader, self.tile);
        self.variant.declare_results(&mut shader, self.packed);
        let states = if self.given {
            self.source.write(&mut shader);
            self.variant.declare_earlier_states(&mut shader);
            "read_states(given_positions(tile, slots))"
        } else {
            self.variant.declare_elements(&mut shader, &self.source);
            "reduce_lines(tile, slots, invocation)"
        };
        shader.line(format_args!(
            "fn line_states(tile: Tile, slots: Slots, invocation: u32) -> State {{ return {states}; }}"
        ));
        shader.include(include_wgsl!("vectors/rescale"));
        shader
    }
}

/// Fills `buffer` with an element for each of the lines', which are not empty.
pub(super) fn rescale(
    gpu: &Gpu,
    rescaling: &dyn Rescaling,
    operator: &Operator,
    lines: &Lines,
    buffer: &Buffer,
) -> Result<()> {
    let Extents { reduced, inner, .. } = lines.extents();
    let output = Output { buffer, start: 0, stride: reduced * inner, result_size: Some(operator.result.size()) };
    let rescaler = Rescaler { passes: Passes::new(gpu, operator), rescaling, pitch: inner };
    match two_kernels(gpu).is_some_and(|from| reduced >= from.line && lines.array.len() >= from.elements) {
        true => rescaler.long_lines(lines, output),
        false => rescaler.lines(lines, output, None),
    }
}

struct Rescaler<'a> {
    passes: Passes<'a>,
    rescaling: &'a dyn Rescaling,
    /// Outputs from one row to the next.
    pitch: usize,
}

impl Rescaler<'_> {
    /// `states` has those of the whole lines, if an earlier pass has left them.
    fn lines(&self, lines: &Lines, output: Output<'_>, states: Option<Output<'_>>) -> Result<()> {
        let (gpu, Extents { outer, reduced, inner }) = (self.passes.gpu, lines.extents());
        let tiling = self.passes.tiling(lines, if states.is_some() { Chunks::Enough } else { Chunks::Fewest })?;
        let own = self.rescaling.bindings(gpu, lines)?.filter(|_| states.is_some() || tiling.chunks() == 1);
        let sink = output.bind(gpu, outer, (reduced - 1) * self.pitch + inner);
        let role = match (own, self.passes.fit(lines, &tiling)?, sink) {
            (None, ..) => Role::Reduced,
            (_, Fit::Cut(axis), _) => lines.role_of(axis),
            (Some(own), Fit::Whole(window), Some((sink, start))) if tiling.fits_dispatch() => {
                let mut bindings = vec![tiling.uniform(0, 0, start, output.stride), sink];
                bindings.extend(states.map(|states| states.buffer.read()).into_iter().chain(own));
                return self.dispatch(lines, *window, tiling, bindings, Output { start, ..output }, states);
            }
            _ if outer > 1 => Role::Outer,
            _ if reduced > 1 => Role::Reduced,
            _ => Role::Inner,
        };
        if role == Role::Reduced && states.is_none() {
            return self.long_lines(lines, output);
        }
        self.halves(lines, role, output, states)
    }

    /// Reduces the lines in a pass of its own, and then rescales them.
    fn long_lines(&self, lines: &Lines, output: Output<'_>) -> Result<()> {
        // The two kernels must see the same values.
        if lines.array.program()?.may_round_differently() {
            let array = finish(scratch_copy(Side::Gpu, &lines.array))?;
            return self.long_lines(&Lines { array, ..lines.clone() }, output);
        }
        let extents = lines.extents();
        if !self.passes.states_fit(extents.results()) {
            return self.halves(lines, if extents.outer > 1 { Role::Outer } else { Role::Inner }, output, None);
        }
        let buffer = self.passes.allocate_states(extents.results())?;
        let states = Output::states(&buffer, extents.inner);
        self.passes.reduce(lines, states)?;
        self.lines(lines, output, Some(states))
    }

    fn halves(&self, lines: &Lines, role: Role, output: Output<'_>, states: Option<Output<'_>>) -> Result<()> {
        let (first, second, count) = lines.halves(role)?;
        let (output_step, state_step) = match role {
            Role::Outer => (output.stride, states.map_or(0, |states| states.stride)),
            Role::Reduced => (self.pitch, 0),
            Role::Inner => (1, 1),
        };
        self.lines(&first, output, states)?;
        self.lines(&second, output.skipping(count * output_step), states.map(|all| all.skipping(count * state_step)))
    }

    /// `output` starts where the lines do in their binding.
    fn dispatch(
        &self,
        lines: &Lines,
        window: Window,
        tiling: Tiling,
        mut bindings: Vec<Binding>,
        output: Output<'_>,
        states: Option<Output<'_>>,
    ) -> Result<()> {
        let (Passes { gpu, variant, .. }, Extents { outer, inner, .. }) = (self.passes, lines.extents());
        let [first_state, state_stride] = states.map_or([0, 0], |states| [states.start, states.stride]);
        bindings.push(Binding::uniform(&[first_state, state_stride, self.pitch].map(|size| size as u32)));
        let launch = tiling.launch(&window, bindings);
        // The quads that are read are aligned in the output too, if its slabs and rows start as those of the box do.
        let packed = tiling.indexing() == Indexing::Aligned
            && output.start.is_multiple_of(4)
            && (outer == 1 || output.stride.is_multiple_of(4))
            && (inner == self.pitch || (inner | self.pitch).is_multiple_of(4));
        let key = RescaleKey { variant, tile: tiling.key(), source: window.key, given: states.is_some(), packed };
        self.rescaling.dispatch(gpu, key, launch)
    }
}

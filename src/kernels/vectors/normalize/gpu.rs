//! Normalising rows on the GPU, on the tiles of the axis kernel.

use super::{Job, Kind};
use crate::exec::{Fit, Indexing, SourceKey, Window};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Shader, include_wgsl};
use crate::kernels::axes::gpu::{Chunks, Output, Passes, TileKey, Tiling, bound_bytes};
use crate::kernels::axes::{Group, Parameters, Piece, Reduction};
use crate::{DType, DynArray, Result};

#[derive(Clone, PartialEq, Eq, Hash)]
struct NormalizeRows {
    reduction: Reduction,
    averaged: bool,
    tile: TileKey,
    source: SourceKey,
    /// Whether an earlier pass has reduced the rows.
    given: bool,
    packed: bool,
    weight: Option<DType>,
    bias: Option<DType>,
}

impl Kernel for NormalizeRows {
    const NAME: &'static str = "normalize";
    // It walks the tiles of `reduce_axes`, and clamps its place in the weight and the bias.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        self.reduction.declare(&mut shader, self.tile);
        self.reduction.declare_results(&mut shader, self.packed);
        self.source.write(&mut shader);
        let states = if self.given {
            self.reduction.declare_earlier_states(&mut shader);
            "read_states(normalization.first_state + min(tile.slab * grid.slabs + slots.slab, vec4(grid.outer - 1u)))"
        } else {
            self.reduction.declare_elements(&mut shader);
            "reduce_rows(tile, slots, invocation)"
        };
        shader.line(format_args!(
            "fn row_states(tile: Tile, slots: Slots, invocation: u32) -> State {{ return {states}; }}"
        ));
        declare_vector(&mut shader, ("weighted", '*', 3), self.weight);
        declare_vector(&mut shader, ("shifted", '+', 4), self.bias);
        shader.flag("AVERAGED", self.averaged).include(include_wgsl!("vectors/normalize"));
        shader
    }
}

/// Declares `fn name(x, at)`, which combines `x` with the elements of a vector, if there is one.
fn declare_vector(shader: &mut Shader, (name, operator, binding): (&str, char, u32), dtype: Option<DType>) {
    let mut result = String::from("x");
    if let Some(dtype) = dtype {
        shader.line(format_args!("@group(0) @binding({binding}) var<storage> {name}_by: array<u32>;"));
        let words = |index: &str| ["x", "y", "z", "w"].map(|lane| format!("{name}_by[at.{lane}{index}]")).join(", ");
        let bits = match dtype.size() {
            2 => format!("widen_{}(pick_16(vec4({}), at))", dtype.name(), words(" / 2u")),
            4 => format!("vec4({})", words("")),
            _ => format!("Quad64(vec4({}), vec4({}))", words(" * 2u"), words(" * 2u + 1u")),
        };
        result += &format!(" {operator} real({bits})");
    }
    shader.line(format_args!("fn {name}(x: Real, at: vec4<u32>) -> Real {{ return {result}; }}"));
}

pub(super) fn normalize(gpu: &Gpu, job: &Job<'_>, reduction: Reduction, rows: &Piece, buffer: &Buffer) -> Result<()> {
    let passes = Passes { gpu, reduction, parameters: Parameters::default() };
    let output = Output { buffer, start: 0, stride: job.len, result_size: Some(reduction.dtype.size()) };
    Normalizer { passes, job }.rows(rows, output, None)
}

struct Normalizer<'a> {
    passes: Passes<'a>,
    job: &'a Job<'a>,
}

/// A binding, and the position in it of a piece's first element.
type Bound = (Binding, usize);

impl Normalizer<'_> {
    /// `states` has those of the piece's whole rows, if an earlier pass has left them.
    fn rows(&self, piece: &Piece, output: Output<'_>, states: Option<Output<'_>>) -> Result<()> {
        let (Passes { gpu, reduction, .. }, extents) = (self.passes, piece.extents());
        let chunks = if states.is_some() { Chunks::Enough } else { Chunks::Fewest };
        let tiling = Tiling::new(gpu, extents, reduction.state_bytes(), chunks);
        let vectors = [self.bind_vector(self.job.weight, piece)?, self.bind_vector(self.job.bias, piece)?];
        let rows_fit = (states.is_some() || tiling.chunks() == 1) && vectors.iter().flatten().all(|vector| vector.1);
        let group = match (self.passes.fit(piece, &tiling)?, output.bind(gpu, extents.outer, extents.reduced)) {
            _ if !rows_fit => Group::Reduced,
            (Fit::Cut(axis), _) => piece.group_of(axis),
            (Fit::Whole(window), Some(sink)) if tiling.fits_dispatch() => {
                return self.dispatch(
                    *window,
                    tiling,
                    sink,
                    vectors.map(|vector| vector.map(|vector| vector.0)),
                    states,
                );
            }
            _ if extents.outer > 1 => Group::Outer,
            _ => Group::Reduced,
        };
        if group == Group::Reduced && states.is_none() {
            return self.long_rows(piece, output);
        }
        self.halves(piece, group, output, states)
    }

    /// Reduces rows that no tile can take whole, and then normalises them.
    fn long_rows(&self, piece: &Piece, output: Output<'_>) -> Result<()> {
        let count = piece.extents().outer;
        if !self.passes.states_fit(count) {
            return self.halves(piece, Group::Outer, output, None);
        }
        let buffer = self.passes.allocate_states(count)?;
        let states = Output::states(&buffer, 1);
        self.passes.reduce(piece, states)?;
        self.rows(piece, output, Some(states))
    }

    fn halves(&self, piece: &Piece, group: Group, output: Output<'_>, states: Option<Output<'_>>) -> Result<()> {
        let (first, second, count) = piece.halves(group);
        self.rows(&first, output, states)?;
        match group {
            Group::Outer => {
                self.rows(&second, output.skipping(count * output.stride), states.map(|all| all.skipping(count)))
            }
            _ => self.rows(&second, output.skipping(count), states),
        }
    }

    /// The part of a weight or bias that a piece needs, and whether that fits a binding.
    fn bind_vector(&self, vector: Option<&DynArray>, piece: &Piece) -> Result<Option<(Bound, bool)>> {
        let Some(input) = vector.map(DynArray::stored).transpose()? else { return Ok(None) };
        let (gpu, first) = (self.passes.gpu, input.layout.offset + piece.first_row);
        let buffer = input.storage.buffer(gpu)?;
        let (bytes, start) = bound_bytes(gpu, buffer, first..first + piece.extents().reduced, input.dtype.size());
        let fits = bytes.end - bytes.start <= gpu.caps.max_binding;
        Ok(Some(((buffer.read_range(bytes), start), fits)))
    }

    fn dispatch(
        &self,
        window: Window,
        tiling: Tiling,
        (sink, start): Bound,
        vectors: [Option<Bound>; 2],
        states: Option<Output<'_>>,
    ) -> Result<()> {
        let (Passes { gpu, reduction, .. }, Job { kind, epsilon, len, weight, bias }) = (self.passes, *self.job);
        let epsilon_bits = match reduction.dtype {
            DType::F64 => epsilon.sum.to_bits(),
            _ => u64::from((epsilon.sum as f32).to_bits()) << 32,
        };
        let [weight_start, bias_start] = [0, 1].map(|role| vectors[role].as_ref().map_or(0, |vector| vector.1));
        let sizes = [len, states.map_or(0, |states| states.start), weight_start, bias_start].map(|size| size as u32);
        let epsilon = [(epsilon_bits >> 32) as u32, epsilon_bits as u32, epsilon.exponent as u32];

        let mut own = vec![tiling.uniform(0, 0, start, len), sink];
        own.extend(states.map(|states| states.buffer.read()));
        own.extend(vectors.into_iter().flatten().map(|vector| vector.0));
        own.push(Binding::uniform(&[&epsilon[..], &sizes].concat()));
        let launch = tiling.launch(&window, own);
        let key = NormalizeRows {
            reduction,
            averaged: kind != Kind::Unit,
            tile: tiling.key(),
            source: window.key,
            given: states.is_some(),
            packed: tiling.indexing() == Indexing::Aligned && start.is_multiple_of(4) && len.is_multiple_of(4),
            weight: weight.map(DynArray::dtype),
            bias: bias.map(DynArray::dtype),
        };
        gpu.dispatch(&key, launch)
    }
}

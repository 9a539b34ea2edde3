//! Normalising rows on the GPU, on the tiles of the axis kernel.

use super::{Method, RowOptions};
use crate::exec::{Fit, Indexing, SourceKey, Window};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Shader, include_wgsl};
use crate::kernels::reduce::gpu::{Chunks, Output, Passes, TileKey, Tiling, Variant, bound_bytes};
use crate::kernels::reduce::{Lines, Operator, Role};
use crate::{DType, DynArray, Result};

#[derive(Clone, PartialEq, Eq, Hash)]
struct NormalizeRows {
    variant: Variant,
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
        self.variant.declare_tile(&mut shader, self.tile);
        self.variant.declare_results(&mut shader, self.packed);
        let states = if self.given {
            self.source.write(&mut shader);
            self.variant.declare_earlier_states(&mut shader);
            "read_states(normalization.first_state + min(tile.slab * grid.slabs + slots.slab, vec4(grid.outer - 1u)))"
        } else {
            self.variant.declare_elements(&mut shader, &self.source);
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

pub(super) fn normalize(
    gpu: &Gpu,
    options: &RowOptions<'_>,
    operator: &Operator,
    rows: &Lines,
    buffer: &Buffer,
) -> Result<()> {
    let passes = Passes::new(gpu, operator);
    let output = Output { buffer, start: 0, stride: options.len, result_size: Some(operator.dtype.size()) };
    Normalizer { passes, options }.rows(rows, output, None)
}

struct Normalizer<'a> {
    passes: Passes<'a>,
    options: &'a RowOptions<'a>,
}

/// A binding, and the position in it of a lines' first element.
type Bound = (Binding, usize);

impl Normalizer<'_> {
    /// `states` has those of the lines' whole rows, if an earlier pass has left them.
    fn rows(&self, lines: &Lines, output: Output<'_>, states: Option<Output<'_>>) -> Result<()> {
        let (gpu, extents) = (self.passes.gpu, lines.extents());
        let chunks = if states.is_some() { Chunks::Enough } else { Chunks::Fewest };
        let tiling = self.passes.tiling(lines, chunks)?;
        let vectors = [self.bind_vector(self.options.weight, lines)?, self.bind_vector(self.options.bias, lines)?];
        let rows_fit = (states.is_some() || tiling.chunks() == 1) && vectors.iter().flatten().all(|vector| vector.1);
        let role = match (self.passes.fit(lines, &tiling)?, output.bind(gpu, extents.outer, extents.reduced)) {
            _ if !rows_fit => Role::Reduced,
            (Fit::Cut(axis), _) => lines.role_of(axis),
            (Fit::Whole(window), Some(sink)) if tiling.fits_dispatch() => {
                return self.dispatch(
                    *window,
                    tiling,
                    sink,
                    vectors.map(|vector| vector.map(|vector| vector.0)),
                    states,
                );
            }
            _ if extents.outer > 1 => Role::Outer,
            _ => Role::Reduced,
        };
        if role == Role::Reduced && states.is_none() {
            return self.long_rows(lines, output);
        }
        self.halves(lines, role, output, states)
    }

    /// Reduces rows that no tile can take whole, and then normalises them.
    fn long_rows(&self, lines: &Lines, output: Output<'_>) -> Result<()> {
        let count = lines.extents().outer;
        if !self.passes.states_fit(count) {
            return self.halves(lines, Role::Outer, output, None);
        }
        let buffer = self.passes.allocate_states(count)?;
        let states = Output::states(&buffer, 1);
        self.passes.reduce(lines, states)?;
        self.rows(lines, output, Some(states))
    }

    fn halves(&self, lines: &Lines, role: Role, output: Output<'_>, states: Option<Output<'_>>) -> Result<()> {
        let (first, second, count) = lines.halves(role)?;
        self.rows(&first, output, states)?;
        match role {
            Role::Outer => {
                self.rows(&second, output.skipping(count * output.stride), states.map(|all| all.skipping(count)))
            }
            _ => self.rows(&second, output.skipping(count), states),
        }
    }

    /// The part of a weight or bias that some lines need, and whether that fits a binding.
    fn bind_vector(&self, vector: Option<&DynArray>, lines: &Lines) -> Result<Option<(Bound, bool)>> {
        let Some(input) = vector.map(DynArray::stored).transpose()? else { return Ok(None) };
        let (gpu, first) = (self.passes.gpu, input.layout.offset + lines.first_row);
        let buffer = input.storage.buffer(gpu)?;
        let (bytes, start) = bound_bytes(gpu, buffer, first..first + lines.extents().reduced, input.dtype.size());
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
        let (Passes { gpu, variant, .. }, RowOptions { method, epsilon, len, weight, bias }) =
            (self.passes, *self.options);
        let epsilon_bits = match variant.dtype {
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
            variant,
            averaged: method != Method::Unit,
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

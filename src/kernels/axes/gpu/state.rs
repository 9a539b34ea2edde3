//! An operator's text, and the generated functions that move its `State`, which WGSL cannot write once for all.

use super::tile::TileKey;
use crate::DType;
use crate::exec::{declare_lane, declare_sink};
use crate::gpu::{Extension, Shader, include_wgsl};
use crate::kernels::axes::{Operator, Reduction};
use crate::numeric::Lane;

/// Operators with larger states do so much for each step that four copies of it would only slow the compile.
const UNROLLED_STATE_BYTES: usize = 8;

/// The type of a field of a state, in each of four slots.
#[derive(Clone, Copy)]
enum Kind {
    Unsigned,
    Signed,
    /// The bits of an element.
    Quad,
    Real,
}

type Fields = &'static [(&'static str, Kind)];

macro_rules! shader_file {
    ($path:literal) => {
        include_wgsl!($path)
    };
}

/// Declares `Real` and the functions of `shaders/lib/real.wgsl` for a lane of floats.
pub(crate) fn declare_real(shader: &mut Shader, lane: Lane) {
    if lane.is_wide() {
        shader
            .enable(Extension::F64)
            .include(shader_file!("lib/real_64"))
            .include_for(shader_file!("lib/divide"), "64");
    } else {
        shader.include(shader_file!("lib/real_32")).include_for(shader_file!("lib/divide"), "32");
    }
    shader.include(shader_file!("lib/real"));
}

impl Reduction {
    /// The operator's file, and the fields that it asks of `State`.
    fn definition(self) -> (&'static str, Fields) {
        use Kind::{Quad, Real, Signed, Unsigned};
        match self.operator {
            Operator::Sum | Operator::Product if !self.is_real() => {
                (shader_file!("axes/integer"), &[("lo", Unsigned), ("hi", Unsigned)])
            }
            Operator::Sum => (shader_file!("axes/sum"), &[("sum", Real)]),
            Operator::Product => (shader_file!("axes/product"), &[("significand", Real), ("exponent", Signed)]),
            Operator::Min | Operator::Max => (shader_file!("axes/extreme"), &[("rank", Quad)]),
            Operator::ArgMin | Operator::ArgMax => {
                (shader_file!("axes/position"), &[("rank", Quad), ("row", Unsigned)])
            }
            Operator::Mean => (shader_file!("axes/mean"), &[("sum", Real), ("shrunk", Real), ("count", Unsigned)]),
            Operator::Variance | Operator::Std => (
                shader_file!("axes/moments"),
                &[("count", Unsigned), ("pivot", Real), ("mean", Real), ("sum", Real), ("exponent", Signed)],
            ),
            Operator::Euclidean => (shader_file!("axes/squares"), &[("sum", Real), ("exponent", Signed)]),
            Operator::PNorm => (shader_file!("axes/powers"), &[("largest", Quad), ("sum", Real)]),
        }
    }

    fn words_of(self, kind: Kind) -> usize {
        if matches!(kind, Kind::Quad | Kind::Real) && self.dtype.lane().is_wide() { 2 } else { 1 }
    }

    /// The size of one slot's state in memory.
    pub(crate) fn state_bytes(self) -> usize {
        self.definition().1.iter().map(|&(_, kind)| 4 * self.words_of(kind)).sum()
    }

    /// Declares the operator and `shaders/axes/tile.wgsl`. The caller adds `state_at` and `process`.
    pub(crate) fn declare(self, shader: &mut Shader, tile: TileKey) {
        declare_lane(shader, self.dtype.lane());
        if self.is_real() {
            declare_real(shader, self.dtype.lane());
        } else {
            shader.include(shader_file!("lib/wide"));
        }
        shader.flag("SKIP_NAN", self.skip_nan).flag("PRODUCT", self.operator == Operator::Product);
        shader.flag("LEAST", matches!(self.operator, Operator::Min | Operator::ArgMin));
        shader.flag("ROOT", self.operator == Operator::Std);
        shader
            .constant("WG_SIZE", tile.workgroup_size)
            .flag("FOLDED", tile.folded)
            .flag("UNROLLED", self.state_bytes() <= UNROLLED_STATE_BYTES);
        shader.include(shader_file!("axes/rank")).include(self.definition().0).include(shader_file!("axes/tile"));
        self.declare_state(shader);

        let slots = if tile.folded { 4 * tile.workgroup_size as usize } else { 1 };
        shader.line(format_args!("var<workgroup> sh_states: array<u32, {}>;", slots * self.state_bytes() / 4));
        let place = |at: &str, word: usize| format!("sh_states[{at} + {}u]", word * slots);
        self.declare_reader(shader, "read_shared", &place);
        self.declare_writer(shader, "write_shared", &place);
    }

    /// Declares a `state_at` that loads elements. The caller adds the source.
    pub(crate) fn declare_elements(self, shader: &mut Shader) {
        shader.include(shader_file!("axes/from_elements"));
    }

    /// Declares `read_states`, and a `state_at` that uses it.
    pub(crate) fn declare_earlier_states(self, shader: &mut Shader) {
        shader.include(shader_file!("axes/from_states"));
        self.declare_reader(shader, "read_states", &self.place_in("earlier_states"));
    }

    /// Declares an `emit` that writes states, for a later pass.
    pub(super) fn declare_later_states(self, shader: &mut Shader) {
        shader.line("@group(0) @binding(1) var<storage, read_write> later_states: array<u32>;");
        self.declare_writer(shader, "emit", &self.place_in("later_states"));
    }

    /// Declares `fn emit_result(at, live, bits)`, which takes values as wide as their lane. If `packed`, `at` is always
    /// an aligned quad.
    pub(crate) fn declare_results(self, shader: &mut Shader, packed: bool) {
        let dtype = self.result_dtype();
        declare_sink(shader, 1, dtype.size(), packed);
        let quad = if dtype.size() == 8 { "Quad64" } else { "vec4<u32>" };
        let bits = match dtype {
            DType::F16 | DType::BF16 => format!("narrow_{}(bits)", dtype.name()),
            _ => "bits".into(),
        };
        shader.line(format_args!("fn emit_result(at: vec4<u32>, live: vec4<bool>, bits: {quad}) {{"));
        shader.line(format_args!("    put({}, live, {bits});\n}}", if packed { "at.x" } else { "at" }));
    }

    fn place_in(self, buffer: &'static str) -> impl Fn(&str, usize) -> String {
        let words = self.state_bytes() / 4;
        move |at, word| format!("{buffer}[{at} * {words}u + {word}u]")
    }

    fn declare_state(self, shader: &mut Shader) {
        let (mut fields, mut chosen) = (String::new(), String::new());
        for &(name, kind) in self.definition().1 {
            let (wgsl_type, chooser) = match kind {
                Kind::Unsigned => ("vec4<u32>", "select"),
                Kind::Signed => ("vec4<i32>", "select"),
                Kind::Quad => ("Quad", "choose"),
                Kind::Real => ("Real", "select"),
            };
            fields += &format!("{name}: {wgsl_type}, ");
            chosen += &format!("{chooser}(otherwise.{name}, chosen.{name}, condition), ");
        }
        shader.line(format_args!("struct State {{ {fields}}}"));
        shader.line("fn choose_state(otherwise: State, chosen: State, condition: vec4<bool>) -> State {");
        shader.line(format_args!("    return State({chosen});\n}}"));
    }

    /// `place` gives the memory of one word of the state at a position.
    fn declare_reader(self, shader: &mut Shader, name: &str, place: &dyn Fn(&str, usize) -> String) {
        let gather = |word| format!("vec4({})", ["at.x", "at.y", "at.z", "at.w"].map(|at| place(at, word)).join(", "));
        shader.line(format_args!("fn {name}(at: vec4<u32>) -> State {{\n    return State("));
        let mut word = 0;
        for &(_, kind) in self.definition().1 {
            let bits = match self.words_of(kind) {
                1 => gather(word),
                _ => format!("Quad64({}, {})", gather(word), gather(word + 1)),
            };
            match kind {
                Kind::Unsigned | Kind::Quad => shader.line(format_args!("        {bits},")),
                Kind::Signed => shader.line(format_args!("        bitcast<vec4<i32>>({bits}),")),
                Kind::Real => shader.line(format_args!("        real({bits}),")),
            };
            word += self.words_of(kind);
        }
        shader.line("    );\n}");
    }

    fn declare_writer(self, shader: &mut Shader, name: &str, place: &dyn Fn(&str, usize) -> String) {
        let mut words = Vec::new();
        for &(field, kind) in self.definition().1 {
            let bits = match kind {
                Kind::Unsigned | Kind::Quad => format!("state.{field}"),
                Kind::Signed => format!("bitcast<vec4<u32>>(state.{field})"),
                Kind::Real => format!("bits_of(state.{field})"),
            };
            match self.words_of(kind) {
                1 => words.push(bits),
                _ => words.extend([format!("{bits}.lo"), format!("{bits}.hi")]),
            }
        }
        shader.line(format_args!("fn {name}(at: vec4<u32>, live: vec4<bool>, state: State) {{"));
        for lane in ["x", "y", "z", "w"] {
            shader.line(format_args!("    if live.{lane} {{"));
            for (word, bits) in words.iter().enumerate() {
                shader.line(format_args!("        {} = {bits}.{lane};", place(&format!("at.{lane}"), word)));
            }
            shader.line("    }");
        }
        shader.line("}");
    }
}

//! The generated functions that move an operator's `State`, which WGSL cannot write once for all.

use super::text::{Field, Text};
use super::tile::TileKey;
use crate::exec::{SourceKey, declare_lane, declare_sink};
use crate::gpu::{Extension, Gpu, Shader, include_wgsl};
use crate::kernels::reduce::Operator;
use crate::kernels::reduce::cpu::{NOWHERE, State};
use crate::{DType, Error, Result};

/// Operators with larger states do so much for each step that four copies of it would only slow the compile.
const UNROLLED_STATE_BYTES: usize = 8;

/// All of an operator that a shader's text depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub(crate) text: &'static Text,
    pub(crate) dtype: DType,
    pub(crate) result: DType,
    pub(crate) skip_nan: bool,
}

impl Operator {
    pub(crate) fn variant(&self, gpu: &Gpu) -> Variant {
        let text = self.text.without_f64.filter(|_| self.dtype == DType::F64 && !gpu.caps.f64).unwrap_or(self.text);
        Variant { text, dtype: self.dtype, result: self.result, skip_nan: self.skip_nan }
    }

    pub(crate) fn lacks_f64(&self, gpu: &Gpu) -> bool {
        self.dtype == DType::F64 && self.variant(gpu).text.has(Field::Real) && !gpu.caps.f64
    }

    /// Says why the GPU cannot run it, with so many `rows` in a state, if it cannot.
    pub(crate) fn check_gpu(&self, gpu: &Gpu, rows: usize) -> Result<()> {
        let lack = match self.text.refusal_of_f64 {
            Some(refusal) if self.dtype == DType::F64 => refusal.into(),
            _ if self.lacks_f64(gpu) => "this call computes in float64, which the device lacks; cast to float32".into(),
            _ if (self.text.has_rows() || self.text.has(Field::Count)) && rows as u64 >= u64::from(u32::MAX) => {
                format!("a GPU reduces fewer than {} elements to one result, not {rows}", u32::MAX)
            }
            _ => return Ok(()),
        };
        Err(Error::Unsupported(lack))
    }
}

impl Variant {
    fn words_of(self, field: Field) -> usize {
        if matches!(field, Field::Quad | Field::Real) && self.dtype.lane().is_wide() { 2 } else { 1 }
    }

    /// The size of one slot's state in memory.
    pub(crate) fn state_bytes(self) -> usize {
        self.text.fields.iter().map(|&(_, field)| 4 * self.words_of(field)).sum()
    }

    /// The fields of a state in memory, as [`Monoid::from_gpu`](crate::kernels::reduce::cpu::Monoid::from_gpu) takes
    /// them. `index` turns a row in the dispatch into one in the source.
    pub(super) fn fields_of(self, words: &[u32], index: &dyn Fn(usize) -> usize) -> State {
        let (mut words, mut fields) = (words.iter().copied(), State::default());
        for (value, &(_, field)) in fields.iter_mut().zip(self.text.fields) {
            let low = words.next().unwrap_or_default();
            *value = match field {
                _ if self.words_of(field) == 2 => u64::from(words.next().unwrap_or_default()) << 32 | u64::from(low),
                Field::Real => f64::from(f32::from_bits(low)).to_bits(),
                Field::Signed => i64::from(low.cast_signed()) as u64,
                Field::Row if low == u32::MAX => NOWHERE,
                Field::Row => index(low as usize) as u64,
                _ => low.into(),
            };
        }
        fields
    }

    /// Declares the operator, and workgroup memory for the states of so many `slots`.
    pub(crate) fn declare(self, shader: &mut Shader, slots: usize) {
        declare_lane(shader, self.dtype.lane());
        if self.text.has(Field::Real) {
            match self.dtype.lane().is_wide() {
                true => shader.enable(Extension::F64).include(include_wgsl!("lib/real_64")),
                false => shader.include(include_wgsl!("lib/real_32")),
            };
            let width = if self.dtype.lane().is_wide() { "64" } else { "32" };
            shader.include_for(include_wgsl!("lib/divide"), width).include(include_wgsl!("lib/real"));
        }
        self.text.files.iter().fold(shader.flag("SKIP_NAN", self.skip_nan), |shader, file| shader.include(file));
        shader.flag("USERS", self.text.is_users());
        if !self.text.is_users() {
            shader.include(include_wgsl!("reduce/lift"));
        }
        self.text.flags.iter().fold(&mut *shader, |shader, &(name, value)| shader.flag(name, value));
        self.declare_state(shader);

        shader.line(format_args!("var<workgroup> sh_states: array<u32, {}>;", slots * self.state_bytes() / 4));
        let place = |at: &str, word: usize| format!("sh_states[{at} + {}u]", word * slots);
        self.declare_reader(shader, "read_shared", &place);
        self.declare_writer(shader, "write_shared", &place);
    }

    /// Declares the operator and `shaders/reduce/tile.wgsl`. The caller adds `state_at` and `process`.
    pub(crate) fn declare_tile(self, shader: &mut Shader, tile: TileKey) {
        self.declare(shader, if tile.folded { 4 * tile.workgroup_size as usize } else { 1 });
        shader.constant("WG_SIZE", tile.workgroup_size).flag("FOLDED", tile.folded);
        shader.flag("UNROLLED", self.state_bytes() <= UNROLLED_STATE_BYTES).include(include_wgsl!("reduce/tile"));
    }

    /// Declares the source, and a `state_at` that loads from it.
    pub(crate) fn declare_elements(self, shader: &mut Shader, source: &SourceKey) {
        source.write(shader);
        shader.flag("MASKED", source.is_masked());
        shader.include(include_wgsl!("reduce/from_elements"));
    }

    /// Declares `read_states`, and a `state_at` that uses it.
    pub(crate) fn declare_earlier_states(self, shader: &mut Shader) {
        shader.include(include_wgsl!("reduce/from_states"));
        self.declare_reader(shader, "read_states", &self.place_in("earlier_states"));
    }

    /// Declares an `emit` that writes states, for a later pass.
    pub(crate) fn declare_later_states(self, shader: &mut Shader) {
        shader.line("@group(0) @binding(1) var<storage, read_write> later_states: array<u32>;");
        self.declare_writer(shader, "emit", &self.place_in("later_states"));
    }

    /// Declares a buffer of states, with `read_` and `write_` before its name for the functions that move them.
    pub(crate) fn declare_states(self, shader: &mut Shader, binding: u32, name: &'static str) {
        shader.line(format_args!("@group(0) @binding({binding}) var<storage, read_write> {name}: array<u32>;"));
        self.declare_reader(shader, &format!("read_{name}"), &self.place_in(name));
        self.declare_writer(shader, &format!("write_{name}"), &self.place_in(name));
    }

    /// Declares `fn emit_result(at, live, bits)`, which takes values as wide as their lane. If `packed`, `at` is always
    /// an aligned quad.
    pub(crate) fn declare_results(self, shader: &mut Shader, packed: bool) {
        let dtype = self.result;
        declare_sink(shader, 1, dtype.size(), packed);
        let quad = if dtype.size() == 8 { "Quad64" } else { "vec4<u32>" };
        let bits = match dtype {
            DType::F16 | DType::BF16 => format!("narrow_{}(bits)", dtype.name()),
            _ => "bits".into(),
        };
        shader.line(format_args!("fn emit_result(at: vec4<u32>, live: vec4<bool>, bits: {quad}) {{"));
        shader.line(format_args!("    put({}, live, {bits});\n}}", if packed { "at.x" } else { "at" }));
    }

    /// Declares an `emit` that writes results. The outputs after the first come from `finish_2` and so on.
    pub(crate) fn declare_finish(self, shader: &mut Shader, packed: bool) {
        self.declare_results(shader, packed);
        shader.line("fn emit(at: vec4<u32>, live: vec4<bool>, state: State) {");
        let outputs = self.text.outputs;
        for output in 0..outputs {
            let suffix = if output == 0 { String::new() } else { format!("_{}", output + 1) };
            shader.line(format_args!("    emit_result(at * {outputs}u + {output}u, live, finish{suffix}(state));"));
        }
        shader.line("}");
    }

    /// Declares a function that gives `state` with each of its words moved between slots.
    pub(super) fn declare_move(self, shader: &mut Shader, signature: &str, moved: &dyn Fn(&str) -> String) {
        let words = self.words();
        self.declare_from_words(shader, signature, &|word| moved(&words[word]));
    }

    fn place_in(self, buffer: &'static str) -> impl Fn(&str, usize) -> String {
        let words = self.state_bytes() / 4;
        move |at, word| format!("{buffer}[{at} * {words}u + {word}u]")
    }

    fn declare_state(self, shader: &mut Shader) {
        let (mut fields, mut chosen) = (String::new(), String::new());
        for &(name, field) in self.text.fields {
            let [wgsl_type, chooser, ..] = field.wgsl();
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
        self.declare_from_words(shader, &format!("{name}(at: vec4<u32>)"), &gather);
    }

    fn declare_from_words(self, shader: &mut Shader, signature: &str, gather: &dyn Fn(usize) -> String) {
        shader.line(format_args!("fn {signature} -> State {{\n    return State("));
        let mut word = 0;
        for &(_, field) in self.text.fields {
            let bits = match self.words_of(field) {
                1 => gather(word),
                _ => format!("Quad64({}, {})", gather(word), gather(word + 1)),
            };
            shader.line(format_args!("        {}({bits}),", field.wgsl()[2]));
            word += self.words_of(field);
        }
        shader.line("    );\n}");
    }

    /// The expression of each word of `state`.
    fn words(self) -> Vec<String> {
        let mut words = Vec::new();
        for &(name, field) in self.text.fields {
            let bits = format!("{}(state.{name})", field.wgsl()[3]);
            match self.words_of(field) {
                1 => words.push(bits),
                _ => words.extend([format!("{bits}.lo"), format!("{bits}.hi")]),
            }
        }
        words
    }

    fn declare_writer(self, shader: &mut Shader, name: &str, place: &dyn Fn(&str, usize) -> String) {
        let words = self.words();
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

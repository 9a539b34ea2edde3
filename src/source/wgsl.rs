//! The generated part of a shader: its source's bindings, `visit_group` and `store`.
//!
//! Values travel as `Quad`s of four elements' bits: a `vec4<u32>`, or a `Quad64` for 64-bit types. The skeleton gives
//! `fn visit(at: u32, live: vec4<bool>, a: Quad, …)`, with a quad for each array. `at` is the index in the window of
//! the first of the four; lanes that are masked or past the end are not `live`, and hold any bits.

use crate::DType;
use crate::array::Node;
use crate::gpu::Shader;
use crate::numeric::Lane;

/// The source's bindings start here; the kernel's own come before.
const FIRST_BINDING: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Access {
    /// Consecutive from a 16-byte boundary: one load gives a group.
    Packed,
    /// One load for each element.
    Strided,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Operand {
    pub(super) dtype: DType,
    pub(super) access: Access,
}

/// All that the generated text depends on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct SourceKey {
    nodes: Vec<Node>,
    roots: Vec<usize>,
    masked: bool,
    inputs: Vec<Operand>,
    sink: Option<Operand>,
    /// Axes that strided operands need; 0 if there are none.
    rank: usize,
    /// Whether the skeleton calls `load` instead of `visit_group`.
    indexed: bool,
}

/// Declares `Quad` and the functions of `shaders/lib/lane_32.wgsl` for elements of this lane.
pub(crate) fn declare_lane(shader: &mut Shader, lane: Lane) {
    let functions = match lane.is_wide() {
        true => include_str!("../../shaders/lib/lane_64.wgsl"),
        false => include_str!("../../shaders/lib/lane_32.wgsl"),
    };
    shader.flag("FLOAT", lane.is_float()).flag("SIGNED_INTEGER", lane.is_signed_integer()).flag("WIDE", lane.is_wide());
    shader.include(include_str!("../../shaders/lib/quad.wgsl")).include(functions);
}

/// Declares `output`, of elements of `size` bytes, and the `put` of `shaders/lib/sink_*.wgsl`.
pub(crate) fn declare_sink(shader: &mut Shader, binding: usize, size: usize, packed: bool) {
    let (element, sink_file) = match (packed, size) {
        (true, 8) => ("vec4<u32>", include_str!("../../shaders/lib/sink_packed_64.wgsl")),
        (true, 4) => ("vec4<u32>", include_str!("../../shaders/lib/sink_packed_32.wgsl")),
        (true, _) => ("u32", include_str!("../../shaders/lib/sink_packed_narrow.wgsl")),
        (false, 8) => ("vec2<u32>", include_str!("../../shaders/lib/sink_strided_64.wgsl")),
        (false, 4) => ("u32", include_str!("../../shaders/lib/sink_strided_32.wgsl")),
        (false, _) => ("atomic<u32>", include_str!("../../shaders/lib/sink_strided_narrow.wgsl")),
    };
    shader.line(format_args!("@group(0) @binding({binding}) var<storage, read_write> output: array<{element}>;"));
    shader.constant("OUTPUT_BITS", 8 * size as u32).include(sink_file);
}

impl SourceKey {
    pub(super) fn new(
        nodes: &[Node],
        roots: &[usize],
        masked: bool,
        inputs: Vec<Operand>,
        sink: Option<Operand>,
        rank: usize,
    ) -> SourceKey {
        let strided = inputs.iter().chain(&sink).any(|operand| operand.access == Access::Strided);
        let rank = if strided { rank } else { 0 };
        SourceKey { nodes: nodes.to_vec(), roots: roots.to_vec(), masked, inputs, sink, rank, indexed: false }
    }

    /// Makes the text declare `fn load(at: vec4<u32>) -> Quad`, which gives the first array's elements at any indices.
    pub(super) fn indexed(self, indexed: bool) -> SourceKey {
        SourceKey { indexed, ..self }
    }

    pub(super) fn rank(&self) -> usize {
        self.rank
    }

    /// The type of the `root`th array.
    pub(crate) fn dtype(&self, root: usize) -> DType {
        self.nodes[self.roots[root]].dtype()
    }

    /// Elements in a group: as many as fill 16 bytes of the widest type, so that neighbours load neighbouring bytes.
    pub(crate) fn group(&self) -> usize {
        let widest = self.nodes.iter().map(|node| node.dtype().size()).max().unwrap_or(4);
        if self.rank > 0 || self.indexed { 4 } else { (16 / widest).max(4) }
    }

    pub(crate) fn write(&self, shader: &mut Shader) {
        shader.include(include_str!("../../shaders/lib/quad.wgsl")).constant("GROUP", self.group() as u32);
        self.write_bindings(shader);
        if self.indexed {
            return self.write_indexed_load(shader);
        }
        shader.line("fn visit_group(index: u32) {");
        // Loading a valid group regardless keeps branches out of the loop, so that loads can be in flight together.
        shader.line("    let group = min(index, source.last_group);");
        self.write_coordinates(shader, "group * 4u + LANES");
        for (index, input) in self.inputs.iter().enumerate() {
            self.write_load(shader, index, *input);
        }
        for quad in 0..self.group() / 4 {
            self.write_visit(shader, quad);
        }
        shader.line("}");
        if let Some(sink) = self.sink {
            self.write_store(shader, sink);
        }
    }

    fn write_indexed_load(&self, shader: &mut Shader) {
        shader.line("fn load(at: vec4<u32>) -> Quad {\n    let group = min(at.x / 4u, source.last_group);");
        self.write_coordinates(shader, "at");
        for (index, input) in self.inputs.iter().enumerate() {
            self.write_load(shader, index, *input);
        }
        self.write_nodes(shader, 0);
        shader.line(format_args!("    return v{};\n}}", self.roots[0]));
    }

    fn write_bindings(&self, shader: &mut Shader) {
        let mut fields = String::from("len: u32, last_group: u32");
        (0..self.rank).for_each(|axis| fields += &format!(", extent{axis}: u32"));
        for operand in 0..self.inputs.len() + usize::from(self.sink.is_some()) {
            fields += &format!(", start{operand}: u32");
            (0..self.rank).for_each(|axis| fields += &format!(", stride{operand}_{axis}: u32"));
        }
        shader.line(format_args!("struct Source {{ {fields} }}"));
        shader.line(format_args!("@group(0) @binding({FIRST_BINDING}) var<uniform> source: Source;"));
        for (index, input) in self.inputs.iter().enumerate() {
            let element = match (input.access, input.dtype.size(), input.dtype.size() * self.group()) {
                (Access::Strided, 8, _) | (Access::Packed, _, 8) => "vec2<u32>",
                (Access::Strided, ..) | (Access::Packed, _, 4) => "u32",
                (Access::Packed, ..) => "vec4<u32>",
            };
            let binding = FIRST_BINDING + 1 + index;
            shader.line(format_args!("@group(0) @binding({binding}) var<storage> input{index}: array<{element}>;"));
        }
    }

    /// Declares `c0`, `c1` …: the coordinates of the four elements at `indices`, clamped to the window.
    fn write_coordinates(&self, shader: &mut Shader, indices: &str) {
        let Some(last) = self.rank.checked_sub(1) else { return };
        shader.line(format_args!("    let rest{last} = min({indices}, vec4(source.len - 1u));"));
        for axis in (1..self.rank).rev() {
            let outer = axis - 1;
            shader.line(format_args!("    let rest{outer} = rest{axis} / source.extent{axis};"));
            shader.line(format_args!("    let c{axis} = rest{axis} - rest{outer} * source.extent{axis};"));
        }
        shader.line("    let c0 = rest0;");
    }

    /// The positions in an operand's binding of the elements at the coordinates.
    fn positions(&self, operand: usize) -> String {
        let terms = (0..self.rank).map(|axis| format!(" + c{axis} * source.stride{operand}_{axis}"));
        terms.fold(format!("source.start{operand}"), |sum, term| sum + &term)
    }

    /// Declares `raw{index}`: the words of a packed group, or the unwidened quad of a strided one.
    fn write_load(&self, shader: &mut Shader, index: usize, input: Operand) {
        let (name, size) = (format!("input{index}"), input.dtype.size());
        let value = match (input.access, size) {
            (Access::Packed, 8) => {
                let at = format!("source.start{index} / 2u + 2u * group");
                // The binding ends with the last element's 16 bytes, which may be a group's first half.
                format!("join_64({name}[{at}], {name}[min({at} + 1u, (source.start{index} + source.len - 1u) / 2u)])")
            }
            (Access::Packed, _) => format!("{name}[source.start{index} / GROUP + group]"),
            (Access::Strided, _) => {
                let at = format!("at{index}");
                shader.line(format_args!("    let {at} = {};", self.positions(index)));
                let each =
                    |divisor: usize| ["x", "y", "z", "w"].map(|lane| format!("{name}[{at}.{lane} / {divisor}u]"));
                match size {
                    8 => format!("join_64(vec4({}), vec4({}))", each(1)[..2].join(", "), each(1)[2..].join(", ")),
                    4 => format!("vec4({})", each(1).join(", ")),
                    _ => format!("pick_{}(vec4({}), {at})", 8 * size, each(4 / size).join(", ")),
                }
            }
        };
        shader.line(format_args!("    let raw{index} = {value};"));
    }

    /// Declares `v0`, `v1` …: each node's value for the `quad`th quad of a group.
    fn write_nodes(&self, shader: &mut Shader, quad: usize) {
        for (position, node) in self.nodes.iter().enumerate() {
            let value = match *node {
                Node::Load { input, .. } => self.loaded(input, quad),
            };
            shader.line(format_args!("        let v{position} = {value};"));
        }
    }

    fn write_visit(&self, shader: &mut Shader, quad: usize) {
        shader.line("    {");
        self.write_nodes(shader, quad);
        let (arrays, mask) = self.roots.split_at(self.roots.len() - usize::from(self.masked));
        let mask: String = mask.iter().map(|root| format!(" & (v{root} != vec4(0u))")).collect();
        let quads: String = arrays.iter().map(|root| format!(", v{root}")).collect();
        shader.line(format_args!("        let at = index * GROUP + {}u;", 4 * quad));
        shader.line(format_args!("        visit(at, (at + LANES < vec4(source.len)){mask}{quads});\n    }}"));
    }

    /// The `quad`th quad of an input's group, widened to its lane.
    fn loaded(&self, index: usize, quad: usize) -> String {
        let Operand { dtype, access } = self.inputs[index];
        let words = match dtype.size() * self.group() {
            4 => String::new(),
            _ => format!(".{}", "xyzw".get(quad * dtype.size()..(quad + 1) * dtype.size()).unwrap_or_default()),
        };
        let bits = match (access, dtype.size()) {
            (Access::Packed, size @ (1 | 2)) => format!("split_{}(raw{index}{words})", 8 * size),
            _ => format!("raw{index}"),
        };
        match dtype {
            DType::I8 | DType::I16 | DType::F16 | DType::BF16 => format!("widen_{}({bits})", dtype.name()),
            _ => bits,
        }
    }

    fn write_store(&self, shader: &mut Shader, sink: Operand) {
        let (operand, size) = (self.inputs.len(), sink.dtype.size());
        declare_sink(shader, FIRST_BINDING + 1 + operand, size, sink.access == Access::Packed);
        let quad = if size == 8 { "Quad64" } else { "vec4<u32>" };
        shader.line(format_args!("fn store(at: u32, live: vec4<bool>, value: {quad}) {{"));
        let positions = match sink.access {
            Access::Packed => format!("source.start{operand} + at"),
            Access::Strided => {
                self.write_coordinates(shader, "at + LANES");
                self.positions(operand)
            }
        };
        let bits = match sink.dtype {
            DType::F16 | DType::BF16 => format!("narrow_{}(value)", sink.dtype.name()),
            _ => "value".into(),
        };
        shader.line(format_args!("    put({positions}, live, {bits});\n}}"));
    }
}

//! The generated part of a shader: its source's bindings, `visit_group` and `store`.
//!
//! Values travel as `Quad`s of four elements' bits: a `vec4<u32>`, or a `Quad64` for 64-bit types. The skeleton gives
//! `fn visit(at: u32, live: vec4<bool>, a: Quad, …)`, with a quad for each array. `at` is the index in the window of
//! the first of the four; lanes that are masked or past the end are not `live`, and hold any bits. The skeleton calls
//! `visit_group(index, whole)` only for groups that exist; a constant `whole` promises that none of it is past the end.

use std::sync::Arc;

use super::texture::TexelLoads;
use super::{ByCoordinates, Indexing, wgsl_op};
use crate::DType;
use crate::array::{FunctionShader, Node, Op};
use crate::gpu::{Shader, include_wgsl};
use crate::numeric::Lane;

/// The source's bindings start here; the kernel's own come before.
pub(super) const FIRST_BINDING: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Access {
    /// Consecutive from a 16-byte boundary: one load gives a group.
    Packed,
    /// Each row is consecutive and aligned: one load gives a quad.
    Rows,
    /// Each row repeats one element.
    Repeated,
    /// There is only one element.
    Single,
    /// One load for each element.
    Strided,
}

/// An input or the sink.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Bound {
    pub(super) dtype: DType,
    pub(super) access: Access,
    /// `None` for a buffer.
    pub(super) texels: Option<TexelLoads>,
}

impl Bound {
    pub(super) fn moves_quads(self) -> bool {
        matches!(self.access, Access::Packed | Access::Rows)
    }
}

/// All that the generated text depends on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct SourceKey {
    pub(super) nodes: Vec<Node>,
    pub(super) functions: Vec<Arc<FunctionShader>>,
    pub(super) roots: Vec<usize>,
    pub(super) masked: bool,
    pub(super) inputs: Vec<Bound>,
    pub(super) sink: Option<Bound>,
    /// Axes that the operands need coordinates on; 0 if none does.
    pub(super) rank: usize,
    /// Whether no quad crosses the end of a row, so that the coordinates of its first element are enough.
    pub(super) whole_quads: bool,
    /// Makes the text declare `fn load(at: vec4<u32>) -> Quad`, for the first array, instead of `visit_group`.
    pub(super) indexing: Option<Indexing>,
}

/// Declares `Quad` and the functions of `shaders/lib/lane_32.wgsl` for elements of this lane.
pub(crate) fn declare_lane(shader: &mut Shader, lane: Lane) {
    let functions = match lane.is_wide() {
        true => include_wgsl!("lib/lane_64"),
        false => include_wgsl!("lib/lane_32"),
    };
    shader.flag("FLOAT", lane.is_float()).flag("SIGNED_INTEGER", lane.is_signed_integer()).flag("WIDE", lane.is_wide());
    shader.include(include_wgsl!("lib/quad")).include(functions);
}

/// Declares `output`, of elements of `size` bytes, and the `put` of `shaders/lib/sink_*.wgsl`.
pub(crate) fn declare_sink(shader: &mut Shader, binding: usize, size: usize, packed: bool) {
    let (element, sink_file) = match (packed, size) {
        (true, 8) => ("vec4<u32>", include_wgsl!("lib/sink_packed_64")),
        (true, 4) => ("vec4<u32>", include_wgsl!("lib/sink_packed_32")),
        (true, _) => ("u32", include_wgsl!("lib/sink_packed_narrow")),
        (false, 8) => ("vec2<u32>", include_wgsl!("lib/sink_strided_64")),
        (false, 4) => ("u32", include_wgsl!("lib/sink_strided_32")),
        (false, _) => ("atomic<u32>", include_wgsl!("lib/sink_strided_narrow")),
    };
    shader.line(format_args!("@group(0) @binding({binding}) var<storage, read_write> output: array<{element}>;"));
    shader.constant("OUTPUT_BITS", 8 * size as u32).include(sink_file);
}

impl SourceKey {
    /// The type of the `root`th array.
    pub(crate) fn dtype(&self, root: usize) -> DType {
        self.nodes[self.roots[root]].dtype
    }

    /// Whether a `load` leaves its mask in the kernel's `op_mask`.
    #[cfg(feature = "reduce")]
    pub(crate) fn is_masked(&self) -> bool {
        self.masked
    }

    /// Elements in a group: as many as fill 16 bytes of the widest type, so that neighbours load neighbouring bytes.
    pub(crate) fn group(&self) -> usize {
        let widest = self.nodes.iter().map(|node| node.dtype.size()).max().unwrap_or(4);
        let has_texture = self.inputs.iter().any(|input| input.texels.is_some());
        if self.rank > 0 || self.indexing.is_some() || has_texture { 4 } else { (16 / widest).max(4) }
    }

    /// Whether `visit_group` is little more than its loads.
    pub(crate) fn is_light(&self) -> bool {
        self.rank <= 1 && self.nodes.iter().map(|node| 1 + node.cost()).sum::<u64>() <= 12
    }

    pub(crate) fn write(&self, shader: &mut Shader) {
        shader.include(include_wgsl!("lib/quad"));
        self.write_bindings(shader);
        wgsl_op::declare(shader, &self.nodes);
        self.functions.iter().for_each(|function| shader.include_users(&function.code));
        if let Some(reading) = self.by_coordinates() {
            return self.write_by_coordinates(shader, reading);
        }
        shader.constant("GROUP", self.group() as u32);
        if self.indexing.is_some() {
            shader.line("fn load(at: vec4<u32>) -> Quad {");
            // Loading a valid group regardless keeps branches out of the loop, so that loads can be in flight together.
            self.write_loads(shader, "min(at.x / 4u, source.last_group)");
            self.write_nodes(shader, 0);
            if self.masked {
                shader.line(format_args!("    op_mask = v{};", self.roots[self.roots.len() - 1]));
            }
            shader.line(format_args!("    return v{};\n}}", self.roots[0]));
            return;
        }
        shader.line("fn visit_group(index: u32, whole: bool) {");
        self.write_loads(shader, "index");
        for quad in 0..self.group() / 4 {
            self.write_visit(shader, quad);
        }
        shader.line("}");
        if let Some(sink) = self.sink {
            self.write_store(shader, sink);
        }
    }

    fn by_coordinates(&self) -> Option<ByCoordinates> {
        if let Some(Indexing::Coordinates(reading)) = self.indexing { Some(reading) } else { None }
    }

    /// What starts its names, and its first binding. They differ among the sources of one shader.
    fn namespace(&self) -> (&'static str, usize) {
        self.by_coordinates().map_or(("", FIRST_BINDING), ByCoordinates::namespace)
    }

    fn native_type(&self) -> Option<&'static str> {
        self.by_coordinates()?.native_type
    }

    fn write_bindings(&self, shader: &mut Shader) {
        let ((prefix, first_binding), mut fields) = (self.namespace(), String::new());
        if self.by_coordinates().is_none() {
            fields += "len: u32, last_group: u32, ";
            (0..self.rank).for_each(|axis| fields += &format!("extent{axis}: u32, "));
        }
        for operand in 0..self.inputs.len() + usize::from(self.sink.is_some()) {
            fields += &format!("start{operand}: u32, ");
            (0..self.rank).for_each(|axis| fields += &format!("stride{operand}_{axis}: u32, "));
            if self.inputs.get(operand).is_some_and(|input| input.texels.is_some()) {
                fields += &TexelLoads::fields(operand);
            }
        }
        for (position, node) in self.nodes.iter().enumerate() {
            if matches!(node.op, Op::Constant(_) | Op::Index | Op::Gather { .. }) {
                fields += &format!("lo{position}: u32, hi{position}: u32, ");
            }
        }
        shader.line(format_args!("struct {prefix}Source {{ {fields}}}"));
        shader.line(format_args!("@group(0) @binding({first_binding}) var<uniform> {prefix}source: {prefix}Source;"));
        for (index, input) in self.inputs.iter().enumerate() {
            let binding = first_binding + 1 + index;
            if let Some(texels) = input.texels {
                texels.declare(shader, prefix, index, binding);
                continue;
            }
            let element = match input.dtype.size() * if input.moves_quads() { self.group() } else { 1 } {
                ..=4 => "u32",
                8 => "vec2<u32>",
                _ => "vec4<u32>",
            };
            let element = match self.native_type() {
                Some(native) if input.moves_quads() => format!("vec4<{native}>"),
                native => native.unwrap_or(element).into(),
            };
            shader.line(format_args!(
                "@group(0) @binding({binding}) var<storage> {prefix}input{index}: array<{element}>;"
            ));
        }
    }

    fn write_loads(&self, shader: &mut Shader, group: &str) {
        shader.line(format_args!("    let group = {group};"));
        self.write_coordinates(shader);
        for (index, input) in self.inputs.iter().enumerate() {
            self.write_load(shader, index, *input);
        }
    }

    /// Declares `c0`, `c1` …: the coordinates of the group's first element if `whole_quads`, and else of all four.
    fn write_coordinates(&self, shader: &mut Shader) {
        let Some(last) = self.rank.checked_sub(1) else { return };
        let any = self.indexing == Some(Indexing::Any);
        let (name, first) = match any {
            true => ("c", "min(at, vec4(source.len - 1u))"),
            false => (if self.whole_quads { "c" } else { "first" }, "group * 4u"),
        };
        shader.line(format_args!("    let rest{last} = {first};"));
        for axis in (1..self.rank).rev() {
            let outer = axis - 1;
            shader.line(format_args!("    let rest{outer} = rest{axis} / source.extent{axis};"));
            shader.line(format_args!("    let {name}{axis} = rest{axis} - rest{outer} * source.extent{axis};"));
        }
        shader.line(format_args!("    let {name}0 = rest0;"));
        if any || self.whole_quads {
            return;
        }
        // The other lanes count on from the first, which is cheaper than dividing for each.
        shader.line(format_args!("    let carry{last} = min(LANES, vec4(source.len - 1u - rest{last}));"));
        for axis in (1..self.rank).rev() {
            let (outer, sum, extent) = (axis - 1, format!("first{axis} + carry{axis}"), format!("source.extent{axis}"));
            shader.line(format_args!("    let carry{outer} = extents_in({sum}, {extent});"));
            shader.line(format_args!("    let c{axis} = {sum} - carry{outer} * {extent};"));
        }
        shader.line("    let c0 = first0 + carry0;");
    }

    /// In an operand's binding, the positions of a strided quad's elements, or of any other quad's first.
    pub(super) fn position(&self, operand: usize, bound: Bound, quad: usize) -> String {
        if let Some(reading) = self.by_coordinates() {
            return reading.position(operand, bound);
        }
        let start = format!("source.start{operand}");
        let terms = (0..self.rank).map(|axis| format!(" + c{axis} * source.stride{operand}_{axis}"));
        match bound.access {
            Access::Single => start,
            Access::Packed => format!("{start} + group * GROUP + {}u", 4 * quad),
            Access::Strided if self.whole_quads => {
                format!("{start}{} + LANES * source.stride{operand}_{}", terms.collect::<String>(), self.rank - 1)
            }
            _ => format!("{start}{}", terms.collect::<String>()),
        }
    }

    /// Declares `raw{index}`: the words of a group that is loaded whole, or else its unwidened quad.
    pub(super) fn write_load(&self, shader: &mut Shader, index: usize, input: Bound) {
        let (name, at) = (format!("{}input{index}", self.namespace().0), format!("at{index}"));
        // An element of a native type is one word of its binding, as any of 4 bytes is.
        let size = if self.native_type().is_some() { 4 } else { input.dtype.size() };
        shader.line(format_args!("    let {at} = {};", self.position(index, input, 0)));
        let value = match (input.access, size) {
            _ if let Some(texels) = input.texels => texels.write(shader, self.namespace().0, index, input),
            (Access::Packed, 8) => {
                // The binding ends with the last element's 16 bytes, which may be a group's first half.
                let second = format!("min({at} + 2u, source.start{index} + source.len - 1u)");
                format!("join_64({name}[{at} / 2u], {name}[{second} / 2u])")
            }
            (Access::Packed, _) => format!("{name}[source.start{index} / GROUP + group]"),
            (Access::Rows, 8) => format!("join_64({name}[{at} / 2u], {name}[{at} / 2u + 1u])"),
            (Access::Rows, _) => format!("{name}[{at} / 4u]"),
            (Access::Strided, _) => loaded_apart(&name, &at, size),
            (_, 8) => format!("Quad64({name}[{at}].xxxx, {name}[{at}].yyyy)"),
            (_, 4) => format!("vec4({name}[{at}])"),
            _ => format!("pick_{}(vec4({name}[{at} / {}u]), vec4({at}))", 8 * size, 4 / size),
        };
        shader.line(format_args!("    let raw{index} = {value};"));
    }

    /// Declares `v0`, `v1` …: each node's value for the `quad`th quad of a group.
    pub(super) fn write_nodes(&self, shader: &mut Shader, quad: usize) {
        let prefix = self.namespace().0;
        if !self.functions.is_empty() {
            // The other lanes hold any bits, with which a user's loop might never end.
            let are_elements = match self.indexing {
                Some(Indexing::Coordinates(reading)) => {
                    format!("lanes == (first[{}] & ~3u) + LANES", reading.along - 1)
                }
                Some(Indexing::Any) => "vec4(true)".into(),
                Some(_) => "group * 4u + LANES < vec4(source.len)".into(),
                None => format!("vec4(whole) | (group * GROUP + {}u + LANES < vec4(source.len))", 4 * quad),
            };
            shader.line(format_args!("        let op_live = {are_elements};"));
        }
        for (position, node) in self.nodes.iter().enumerate() {
            let wide = format!("Quad64(vec4({prefix}source.lo{position}), vec4({prefix}source.hi{position}))");
            let value = match node.op {
                Op::Load(input) if self.inputs[input].texels.is_some() => format!("raw{input}"),
                Op::Load(input) => widened(node.dtype, self.loaded(input, quad)),
                Op::Gather { input, .. } => {
                    let (steps, at) = (format!("v{}", node.operand(0)), format!("picked{position}"));
                    let [last, stride] = ["lo", "hi"].map(|word| format!("{prefix}source.{word}{position}"));
                    shader.line(format_args!("        let {at} = at{input} + min({steps}, vec4({last})) * {stride};"));
                    widened(node.dtype, loaded_apart(&format!("{prefix}input{input}"), &at, node.dtype.size()))
                }
                Op::Previous => widened(node.dtype, "fetch_output(op_sink_at)".into()),
                Op::Given => "given".into(),
                Op::Constant(_) if node.dtype.lane().is_wide() => wide,
                Op::Constant(_) => format!("vec4({prefix}source.lo{position})"),
                Op::Index => format!("op_add_64({wide}, op_widen_u32(group * 4u + LANES))"),
                Op::Call { function, .. } => wgsl_op::call(&self.functions[function], node),
                _ => wgsl_op::expression(&self.nodes, node),
            };
            shader.line(format_args!("        let v{position} = {value};"));
        }
    }

    fn write_visit(&self, shader: &mut Shader, quad: usize) {
        shader.line("    {");
        if let Some(sink) = self.sink {
            shader.line(format_args!("        op_sink_at = {};", self.position(self.inputs.len(), sink, quad)));
        }
        self.write_nodes(shader, quad);
        let (arrays, mask) = self.roots.split_at(self.roots.len() - usize::from(self.masked));
        let mask: String = mask.iter().map(|root| format!(" & (v{root} != vec4(0u))")).collect();
        let quads: String = arrays.iter().map(|root| format!(", v{root}")).collect();
        shader.line(format_args!("        let at = index * GROUP + {}u;", 4 * quad));
        shader.line(format_args!(
            "        visit(at, (vec4(whole) | (at + LANES < vec4(source.len))){mask}{quads});\n    }}"
        ));
    }

    /// The bits of the `quad`th quad of an input's group.
    fn loaded(&self, index: usize, quad: usize) -> String {
        let (input, size) = (self.inputs[index], self.inputs[index].dtype.size());
        match size * self.group() {
            _ if size >= 4 || !input.moves_quads() => format!("raw{index}"),
            4 => format!("split_8(raw{index})"),
            _ => format!("split_{}(raw{index}.{})", 8 * size, &"xyzw"[quad * size..(quad + 1) * size]),
        }
    }

    /// Declares `store`, which writes the quad that is being visited.
    pub(super) fn write_store(&self, shader: &mut Shader, sink: Bound) {
        let size = sink.dtype.size();
        declare_sink(shader, self.namespace().1 + 1 + self.inputs.len(), size, sink.moves_quads());
        shader.line(format_args!("var<private> op_sink_at: {};", if sink.moves_quads() { "u32" } else { "vec4<u32>" }));
        let quad = quad_type(sink.dtype);
        let bits = match sink.dtype {
            DType::F16 | DType::BF16 => format!("narrow_{}(value)", sink.dtype.name()),
            _ => "value".into(),
        };
        shader.line(format_args!("fn store(live: vec4<bool>, value: {quad}) {{ put(op_sink_at, live, {bits}); }}"));
    }
}

/// The unwidened quad of the elements of a binding at the four positions `at`.
fn loaded_apart(name: &str, at: &str, size: usize) -> String {
    let each = ["x", "y", "z", "w"].map(|lane| format!("{name}[{at}.{lane} / {}u]", (4 / size).max(1)));
    match size {
        8 => format!("join_64(vec4({}), vec4({}))", each[..2].join(", "), each[2..].join(", ")),
        4 => format!("vec4({})", each.join(", ")),
        _ => format!("pick_{}(vec4({}), {at})", 8 * size, each.join(", ")),
    }
}

pub(super) fn quad_type(dtype: DType) -> &'static str {
    if dtype.size() == 8 { "Quad64" } else { "vec4<u32>" }
}

/// Stored bits, as their lane holds them.
pub(super) fn widened(dtype: DType, bits: String) -> String {
    match dtype {
        DType::I8 | DType::I16 | DType::F16 | DType::BF16 => format!("widen_{}({bits})", dtype.name()),
        _ => bits,
    }
}

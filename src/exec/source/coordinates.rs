//! Sources of three axes for a kernel that walks them in tiles, and so knows the coordinates of every quad.
//!
//! The generated `fn {prefix}seek(matrix: u32)` picks a coordinate on the first axis, so that no loop has to multiply
//! by its strides. A quad is then four neighbours along one of the other two. The kernel gives `first: vec2<u32>`, the
//! coordinates of the first, and `lanes: vec4<u32>`, those of all four along that axis. All lie within the shape: past
//! its end they repeat the last. A lane of the result is right if its coordinate is the lane's number modulo 4 and
//! shares an aligned quad with `first`. A source that is read, and one with a sink, declare:
//!
//! - `fn {prefix}load(first, lanes) -> Quad`, which leaves any mask in `{prefix}mask`
//! - `fn {prefix}store(first, lanes, live: vec4<bool>, given: Quad)`, where `given` is the program's `Op::Given`

use super::GpuSource;
#[cfg(any(feature = "gemm", feature = "filter"))]
use super::Indexing;
use super::wgsl::{Access, Bound, FIRST_BINDING, SourceKey, quad_type};
use crate::array::Op;
#[cfg(any(feature = "gemm", feature = "filter"))]
use crate::gpu::Binding;
use crate::gpu::Shader;

const RANK: usize = 3;
/// What starts the names of each source of a shader.
const PREFIXES: [&str; 3] = ["a_", "b_", "c_"];
/// More than any source has.
const BINDINGS_APART: usize = 32;

/// How a kernel reads one of its sources.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ByCoordinates {
    /// Its place among the shader's sources, which is that of its bindings. Only one of them can have a sink.
    pub(crate) place: usize,
    /// The axis of its quads: 1 or 2.
    pub(crate) along: usize,
    /// For a program that only loads: the WGSL type to bind its input as. `load` then gives a `vec4` of it, not bits.
    pub(crate) native_type: Option<&'static str>,
}

impl ByCoordinates {
    pub(super) fn namespace(self) -> (&'static str, usize) {
        (PREFIXES[self.place], FIRST_BINDING + self.place * BINDINGS_APART)
    }

    /// As [`SourceKey::position`].
    pub(super) fn position(self, operand: usize, bound: Bound) -> String {
        let prefix = PREFIXES[self.place];
        let mut position = format!("{prefix}start{operand}");
        for axis in 1..RANK {
            let (first, stride) = (format!("first[{}]", axis - 1), format!("{prefix}source.stride{operand}_{axis}"));
            position += &match bound.access {
                Access::Single => continue,
                _ if axis != self.along => format!(" + {first} * {stride}"),
                Access::Strided => format!(" + lanes * {stride}"),
                Access::Repeated => continue,
                // The division that finds any other quad's word rounds down by itself.
                _ if bound.dtype.size() == 8 && self.native_type.is_none() => format!(" + ({first} & ~3u)"),
                _ => format!(" + {first}"),
            };
        }
        position
    }
}

impl GpuSource<'_> {
    /// Whether one load gives each aligned quad of the `operand`th input along an axis.
    #[cfg(any(feature = "gemm", feature = "filter"))]
    pub(crate) fn is_packed(&self, operand: usize, along: usize) -> bool {
        self.operands().nth(operand).is_some_and(|(memory, layout)| {
            let keeps_alignment = |(axis, (extent, stride))| axis == along || extent == 1 || stride % 4 == 0;
            let quads_end = layout.span().end.next_multiple_of(4) as u64 * memory.dtype.size() as u64;
            layout.strides[along] == 1
                && layout.offset.is_multiple_of(4)
                && layout.axes().enumerate().all(keeps_alignment)
                && memory.bytes(self.gpu, layout).end >= quads_end
        })
    }

    /// The key and the bindings of a source that fits them.
    #[cfg(any(feature = "gemm", feature = "filter"))]
    pub(crate) fn by_coordinates(&self, reading: ByCoordinates) -> (SourceKey, Vec<Binding>) {
        self.with_roots(reading, vec![self.program.nodes.len() - 1])
    }

    /// A second root is the mask.
    #[cfg(any(feature = "gemm", feature = "filter"))]
    fn with_roots(&self, reading: ByCoordinates, roots: Vec<usize>) -> (SourceKey, Vec<Binding>) {
        let mut inputs = self.bounds(&|operand, memory, layout| {
            let is_packed = self.is_packed(operand, reading.along);
            match memory.writes {
                // A packed store writes whole quads, so each must lie within a row.
                true if is_packed && layout.shape[reading.along].is_multiple_of(4) => Access::Rows,
                false if is_packed => Access::Rows,
                false if layout.span().len() == 1 => Access::Single,
                false if layout.strides[reading.along] == 0 => Access::Repeated,
                _ => Access::Strided,
            }
        });
        let sink = self.has_sink().then(|| inputs.pop()).flatten();
        let key = SourceKey {
            nodes: self.program.nodes.clone(),
            functions: self.program.shaders(),
            masked: roots.len() > 1,
            roots,
            inputs,
            sink,
            rank: RANK,
            whole_quads: true,
            indexing: Some(Indexing::Coordinates(reading)),
        };
        (key, self.bindings(Vec::new(), RANK, 0))
    }
}

#[cfg(feature = "filter")]
impl super::Source {
    /// Its inputs, which are ready for the GPU.
    pub(crate) fn bound<'a>(&'a self, gpu: &'a crate::gpu::Gpu) -> crate::Result<GpuSource<'a>> {
        GpuSource::new(gpu, &self.program, None)
    }

    /// As [`GpuSource::by_coordinates`], for one array and its mask.
    pub(crate) fn by_coordinates(
        &self,
        gpu: &crate::gpu::Gpu,
        reading: ByCoordinates,
    ) -> crate::Result<(SourceKey, Vec<Binding>)> {
        Ok(self.bound(gpu)?.with_roots(reading, self.roots.clone()))
    }
}

impl SourceKey {
    pub(super) fn write_by_coordinates(&self, shader: &mut Shader, reading: ByCoordinates) {
        let (prefix, root, quad) = (PREFIXES[reading.place], self.roots[0], "first: vec2<u32>, lanes: vec4<u32>");
        let mut seek = String::new();
        for operand in 0..self.inputs.len() + usize::from(self.sink.is_some()) {
            let start = format!("start{operand}");
            shader.line(format_args!("var<private> {prefix}{start}: u32;"));
            seek +=
                &format!("    {prefix}{start} = {prefix}source.{start} + matrix * {prefix}source.stride{operand}_0;\n");
        }
        shader.line(format_args!("fn {prefix}seek(matrix: u32) {{\n{seek}}}"));
        if self.masked {
            shader.line(format_args!("var<private> {prefix}mask: vec4<u32>;"));
        }
        match (self.sink, reading.native_type) {
            (Some(sink), _) => {
                self.write_store(shader, sink);
                let given = self.nodes.iter().find(|node| node.op == Op::Given).map_or(sink.dtype, |node| node.dtype);
                shader.line(format_args!("fn {prefix}store({quad}, live: vec4<bool>, given: {}) {{", quad_type(given)));
                shader.line(format_args!("    op_sink_at = {};", self.position(self.inputs.len(), sink, 0)))
            }
            (None, Some(native)) => shader.line(format_args!("fn {prefix}load({quad}) -> vec4<{native}> {{")),
            (None, None) => shader.line(format_args!("fn {prefix}load({quad}) -> {} {{", quad_type(self.dtype(0)))),
        };
        for (index, input) in self.inputs.iter().enumerate() {
            self.write_load(shader, index, *input);
        }
        if reading.native_type.is_some() {
            shader.line("    return raw0;\n}");
            return;
        }
        self.write_nodes(shader, 0);
        if self.masked {
            shader.line(format_args!("    {prefix}mask = v{};", self.roots[1]));
        }
        match self.sink.map(|sink| if sink.moves_quads() { "vec4(true)" } else { "live" }) {
            Some(live) => shader.line(format_args!("    store({live}, v{root});\n}}")),
            None => shader.line(format_args!("    return v{root};\n}}")),
        };
    }
}

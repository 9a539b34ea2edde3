//! Binding the operands of a panel, and the generated functions that read and write them.

use std::ops::Range;

use crate::DType;
use crate::gpu::{Buffer, Extension, Gpu, Shader, include_wgsl};
use crate::kernels::gemm::product::{COLUMNS, DEPTH, Matrices};

/// How a shader reaches four elements of an operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Access {
    /// One load for four rows of A, or four columns of B or C.
    PackedAcross,
    /// One load for four depths.
    PackedByDepth,
    /// One load for each element, at any strides.
    Strided,
}

/// The bytes to bind for a span of elements: from an aligned start to the end of a quad.
pub(super) fn byte_range(gpu: &Gpu, span: Range<usize>, dtype: DType) -> Range<u64> {
    let (size, alignment) = (dtype.size() as u64, gpu.caps.alignment);
    span.start as u64 * size / alignment * alignment..(span.end as u64).next_multiple_of(4) * size
}

/// An operand within its binding.
pub(super) struct Bound {
    pub(super) bytes: Range<u64>,
    pub(super) access: Access,
    start: u32,
    strides: [isize; 4],
}

impl Bound {
    /// `across` is the axis of a factor that is not its depth.
    pub(super) fn factor(
        gpu: &Gpu,
        buffer: &Buffer,
        dtype: DType,
        matrices: &Matrices,
        extents: &[usize; 4],
        across: usize,
    ) -> Bound {
        let wanted = byte_range(gpu, matrices.span(extents), dtype);
        let packed_along = |axis: usize| {
            let keeps_alignment =
                |other: usize| other == axis || extents[other] == 1 || matrices.strides[other] % 4 == 0;
            let aligned = matrices.offset.is_multiple_of(4) && (0..4).all(keeps_alignment);
            matrices.strides[axis] == 1 && aligned && wanted.end <= buffer.size()
        };
        let access = match (packed_along(across), packed_along(DEPTH)) {
            (true, _) => Access::PackedAcross,
            (_, true) => Access::PackedByDepth,
            _ => Access::Strided,
        };
        let start = (matrices.offset as u64 - wanted.start / dtype.size() as u64) as u32;
        Bound { bytes: wanted.start..wanted.end.min(buffer.size()), access, start, strides: matrices.strides }
    }

    /// A packed store writes whole quads, so each must lie within a row.
    pub(super) fn output(gpu: &Gpu, buffer: &Buffer, dtype: DType, matrices: &Matrices, extents: &[usize; 4]) -> Bound {
        let bound = Bound::factor(gpu, buffer, dtype, matrices, extents, COLUMNS);
        if extents[COLUMNS].is_multiple_of(4) { bound } else { Bound { access: Access::Strided, ..bound } }
    }

    /// The start and the strides along `axes`, for the shader's parameters.
    pub(super) fn words(&self, axes: [usize; 3]) -> [u32; 4] {
        let [first, second, third] = axes.map(|axis| self.strides[axis] as u32);
        [self.start, first, second, third]
    }
}

/// The WGSL type that holds an element as it is stored. Signed integers wrap just as unsigned ones do.
pub(super) fn wgsl_type(dtype: DType) -> &'static str {
    match dtype {
        DType::F16 => "f16",
        DType::F32 => "f32",
        DType::F64 => "f64",
        DType::I64 | DType::U64 => "u64",
        _ => "u32",
    }
}

/// Declares `Num`, `from_bits`, `multiply_add` and all of `shaders/gemm/common.wgsl`.
pub(super) fn declare_arithmetic(shader: &mut Shader, sums: DType) {
    if sums == DType::F64 {
        shader.enable(Extension::F64);
    }
    let bits = if sums.size() == 8 { "u64(bits.x) | (u64(bits.y) << 32u)" } else { "bits.x" };
    let sum = if sums.is_float() { "fma(Quad(a), b, c)" } else { "a * b + c" };
    shader.alias("Num", wgsl_type(sums));
    shader.line(format_args!("fn from_bits(bits: vec2<u32>) -> Num {{ return bitcast<Num>({bits}); }}"));
    shader.line(format_args!("fn multiply_add(a: Num, b: Quad, c: Quad) -> Quad {{ return {sum}; }}"));
    shader.include(include_wgsl!("lib/quad"));
    shader.include(include_wgsl!("gemm/common"));
}

/// Declares the factors' bindings, and `shaders/gemm/factor.wgsl` for each. Without `native_f16`, halves are bits.
pub(super) fn declare_factors(shader: &mut Shader, dtype: DType, accesses: [Access; 2], native_f16: bool) {
    if native_f16 {
        shader.enable(Extension::F16);
    }
    for ((binding, name, extent), access) in [(1, "a", "rows"), (2, "b", "columns")].into_iter().zip(accesses) {
        let word = declare_quad(shader, name, dtype, access, dtype.size() == 2 && !native_f16);
        shader.line(format_args!("@group(0) @binding({binding}) var<storage> {name}: array<{word}>;"));
        shader.line(format_args!("fn {name}_extent() -> u32 {{ return params.{extent}; }}"));
        shader.flag(&format!("{name}_packed_across"), access == Access::PackedAcross);
        shader.flag(&format!("{name}_packed_by_depth"), access == Access::PackedByDepth);
        shader.line(include_wgsl!("gemm/factor").replace('$', name));
    }
}

/// Declares the output's binding, `output_quad` and `put_quad`.
pub(super) fn declare_output(shader: &mut Shader, dtype: DType, access: Access) {
    let word = declare_quad(shader, "output", dtype, access, dtype.size() == 2);
    shader.line(format_args!("@group(0) @binding(3) var<storage, read_write> output: array<{word}>;"));
    shader.line("fn put_quad(at: vec4<u32>, live: vec4<bool>, value: Quad) {");
    if dtype.size() == 2 {
        shader.line(format_args!("    let bits = narrow_{}(bitcast<vec4<u32>>(value));", dtype.name()));
    }
    match (access, dtype.size()) {
        (Access::Strided, 2) => {
            shader.line("    put(at, live, bits);\n}").constant("OUTPUT_BITS", 16);
            shader.include(include_wgsl!("lib/sink_strided_narrow"));
        }
        (Access::Strided, _) => {
            shader.line(each_lane("\n", |lane| format!("    if live.{lane} {{ output[at.{lane}] = value.{lane}; }}")));
            shader.line("}");
        }
        (_, 2) => _ = shader.line("    output[at.x / 4u] = bits.xz | (bits.yw << vec2(16u));\n}"),
        _ => _ = shader.line("    output[at.x / 4u] = value;\n}"),
    }
}

/// Declares `{name}_quad`, which loads the elements at four positions, and returns the type of the binding's words.
fn declare_quad(shader: &mut Shader, name: &str, dtype: DType, access: Access, as_bits: bool) -> String {
    let element = wgsl_type(dtype);
    let gather = |load: &dyn Fn(char) -> String| format!("vec4({})", each_lane(", ", load));
    let (word, loaded) = match (access, as_bits) {
        (Access::Strided, false) => (element.into(), gather(&|lane| format!("{name}[at.{lane}]"))),
        (_, false) => (format!("vec4<{element}>"), format!("{name}[at.x / 4u]")),
        // Other invocations write the other halves of the same words.
        (Access::Strided, true) if name == "output" => {
            let words = gather(&|lane| format!("atomicLoad(&output[at.{lane} / 2u])"));
            ("atomic<u32>".into(), format!("pick_16({words}, at)"))
        }
        (Access::Strided, true) => {
            ("u32".into(), format!("pick_16({}, at)", gather(&|lane| format!("{name}[at.{lane} / 2u]"))))
        }
        (_, true) => ("vec2<u32>".into(), format!("split_16({name}[at.x / 4u])")),
    };
    let value =
        if as_bits { format!("bitcast<Quad>(widen_{}({loaded}))", dtype.name()) } else { format!("Quad({loaded})") };
    shader.line(format_args!("fn {name}_quad(at: vec4<u32>) -> Quad {{ return {value}; }}"));
    word
}

fn each_lane(separator: &str, text: impl Fn(char) -> String) -> String {
    ['x', 'y', 'z', 'w'].map(text).join(separator)
}

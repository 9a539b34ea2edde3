//! The sources of a panel's factors and its sink, and what joins them to the kernels' arithmetic.

use crate::exec::{ByCoordinates, GpuSource, SourceKey};
use crate::gpu::{Binding, Buffer, Extension, Gpu, Shader, include_wgsl};
use crate::kernels::gemm::factor::{dtype_of, main_input};
use crate::kernels::gemm::product::Product;
use crate::kernels::gemm::sink::Sink;
use crate::{DType, Result};

/// The axes of a factor's layouts after the batch: its rows or columns, and its depth.
const ACROSS: usize = 1;
const BY_DEPTH: usize = 2;

/// How a shader reads a factor.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct FactorKey {
    source: SourceKey,
    /// The axis along which one load gives four elements of its main input, if there is one.
    packed: Option<usize>,
    native_type: Option<&'static str>,
}

/// Adds the bindings of A (0) or B (1).
pub(super) fn bind_factor(
    gpu: &Gpu,
    product: &Product,
    factor: usize,
    bindings: &mut Vec<Binding>,
) -> Result<FactorKey> {
    let (program, dtype) = (&product.factors[factor], dtype_of(&product.factors[factor]));
    let source = GpuSource::new(gpu, program, None)?;
    let packed =
        main_input(program).and_then(|main| [ACROSS, BY_DEPTH].into_iter().find(|&axis| source.is_packed(main, axis)));
    // Putting such elements together from bits would cost instructions in every load.
    let is_native = program.as_load().is_some() && (dtype.size() == 8 || (dtype == DType::F16 && gpu.caps.f16));
    let native_type = is_native.then(|| wgsl_type(dtype));
    let (source, own) =
        source.by_coordinates(ByCoordinates { place: factor, along: packed.unwrap_or(ACROSS), native_type });
    bindings.extend(own);
    Ok(FactorKey { source, packed, native_type })
}

pub(super) fn sink_source<'a>(gpu: &'a Gpu, sink: &'a Sink, output: &'a Buffer) -> Result<GpuSource<'a>> {
    GpuSource::new(gpu, &sink.program, Some((output, sink.types.output, &sink.view)))
}

/// Adds the bindings of the sink, whose quads lie along its rows.
pub(super) fn bind_sink(gpu: &Gpu, sink: &Sink, output: &Buffer, bindings: &mut Vec<Binding>) -> Result<SourceKey> {
    let (key, own) =
        sink_source(gpu, sink, output)?.by_coordinates(ByCoordinates { place: 2, along: 2, native_type: None });
    bindings.extend(own);
    Ok(key)
}

impl FactorKey {
    /// Declares the source, and `shaders/gemm/factor.wgsl` for it. `extent` names the parameter of its rows or columns.
    pub(super) fn declare(&self, shader: &mut Shader, name: &'static str, extent: &str) {
        if self.native_type == Some("f16") {
            shader.enable(Extension::F16);
        }
        self.source.write(shader);
        let convert = if self.native_type.is_some() { "Quad" } else { "from_bits" };
        shader.line(format_args!("fn {name}_quad(first: vec2<u32>, lanes: vec4<u32>) -> Quad {{"));
        shader.line(format_args!("    return {convert}({name}_load(first, lanes));\n}}"));
        shader.line(format_args!("fn {name}_extent() -> u32 {{ return params.{extent}; }}"));
        shader.flag(&format!("{name}_packed_across"), self.packed == Some(ACROSS));
        shader.flag(&format!("{name}_packed_by_depth"), self.packed == Some(BY_DEPTH));
        shader.include_for(include_wgsl!("gemm/factor"), name);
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

/// Declares `Num`, `from_bits`, `to_bits`, `multiply_add` and all of `shaders/gemm/common.wgsl`.
pub(super) fn declare_arithmetic(shader: &mut Shader, sums: DType) {
    if sums == DType::F64 {
        shader.enable(Extension::F64);
    }
    let (bits, word, joined, parted) = match sums.size() {
        8 => (
            "Quad64",
            "u64",
            "vec4<u64>(bits.lo) | (vec4<u64>(bits.hi) << vec4(32u))",
            "Quad64(vec4<u32>(words), vec4<u32>(words >> vec4(32u)))",
        ),
        _ => ("vec4<u32>", "u32", "bits", "words"),
    };
    let sum = if sums.is_float() { "fma(Quad(a), b, c)" } else { "a * b + c" };
    shader.alias("Num", wgsl_type(sums));
    shader.line(format_args!("fn from_bits(bits: {bits}) -> Quad {{ return bitcast<Quad>({joined}); }}"));
    shader.line(format_args!("fn to_bits(sums: Quad) -> {bits} {{"));
    shader.line(format_args!("    let words = bitcast<vec4<{word}>>(sums);\n    return {parted};\n}}"));
    shader.line(format_args!("fn multiply_add(a: Num, b: Quad, c: Quad) -> Quad {{ return {sum}; }}"));
    shader.include(include_wgsl!("gemm/common"));
}

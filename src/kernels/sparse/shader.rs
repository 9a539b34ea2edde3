//! The keys and texts of the sparse shaders.

use crate::DType;
use crate::gpu::{Extension, Kernel, Shader, include_wgsl};

/// How a kernel deals out the work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Method {
    /// A team for each row.
    Rows { entry_lanes: u32, rows_per_team: u32 },
    /// A team for each share of the merge path.
    Merge,
    /// A workgroup for each share of the merge path; B is a vector.
    Scan { items: u32 },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub(super) method: Method,
    pub(super) workgroup_size: u32,
    pub(super) column_lanes: u32,
    /// Columns of B for each lane: 1 or 4.
    pub(super) vector: u32,
    pub(super) compute: DType,
}

impl Shape {
    /// The rows or shares that a workgroup takes.
    pub(super) fn per_workgroup(&self) -> u32 {
        let teams = self.workgroup_size / self.column_lanes;
        match self.method {
            Method::Rows { entry_lanes, rows_per_team } => teams / entry_lanes * rows_per_team,
            Method::Merge => teams,
            Method::Scan { .. } => 1,
        }
    }
}

/// What a kernel adds up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Terms {
    /// Entries of A, of the type `values`, times rows of B, of the type `input`.
    Entries { values: DType, input: DType, native_f16: bool, panels: bool },
    /// The carries of a merge path.
    Carries,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Sparse {
    pub(super) shape: Shape,
    pub(super) terms: Terms,
}

impl Kernel for Sparse {
    const NAME: &'static str = "sparse";

    fn shader(&self) -> Shader {
        let Shape { method, workgroup_size, column_lanes, vector, compute } = self.shape;
        let mut shader = Shader::default();
        if compute == DType::F64 {
            shader.enable(Extension::F64);
        }
        shader.alias("Real", if compute == DType::F64 { "f64" } else { "f32" });
        let bits = if compute == DType::F64 { "u64(bits.x) | (u64(bits.y) << 32u)" } else { "bits.x" };
        shader.line(format_args!("fn factor_of(bits: vec4<u32>) -> Real {{ return bitcast<Real>({bits}); }}"));
        shader.flag("WIDE_FACTORS", compute == DType::F64);
        shader.alias("Vector", if vector == 4 { "vec4<Real>" } else { "Real" });
        shader.constant("WG_SIZE", workgroup_size).constant("COLUMN_LANES", column_lanes);
        shader.include(include_wgsl!("lib/quad"));
        shader.include(include_wgsl!("sparse/common"));

        match self.terms {
            Terms::Entries { values, input, native_f16, panels } => {
                declare_load(&mut shader, "Values", values, 1, native_f16);
                declare_load(&mut shader, "Input", input, vector, native_f16);
                shader.flag("PANELS", panels).include(include_wgsl!("sparse/entries"))
            }
            Terms::Carries => shader.alias("Input", "Vector").include(include_wgsl!("sparse/carries")),
        };

        let shares = include_wgsl!("sparse/shares");
        match method {
            Method::Rows { entry_lanes, rows_per_team } => {
                shader.constant("ENTRY_LANES", entry_lanes).constant("ROWS_PER_TEAM", rows_per_team);
                shader.include(include_wgsl!("sparse/rows"))
            }
            Method::Merge => shader.include(shares).include(include_wgsl!("sparse/merge")),
            Method::Scan { items } => {
                shader.constant("ITEMS", items).line("fn stage_all(invocation: u32, start: Cut, end: Cut) {");
                for item in 0..items {
                    shader.line(format_args!("    stage({item}u * WG_SIZE + invocation, start, end);"));
                }
                shader.line("}").include(shares).include(include_wgsl!("sparse/scan"))
            }
        };
        shader
    }
}

/// Declares `alias`, the element of the binding that has its name in lower case, and `load_` with that name, which
/// gives `width` of its elements as `Real`s.
fn declare_load(shader: &mut Shader, alias: &str, dtype: DType, width: u32, native_f16: bool) {
    let name = alias.to_ascii_lowercase();
    let wide = |scalar: &str| if width == 4 { format!("vec4<{scalar}>") } else { scalar.into() };
    let widened = |bits: String| format!("bitcast<vec4<f32>>(widen_{dtype}({bits}))");
    let (element, value) = match dtype {
        DType::F64 => (wide("f64"), format!("{name}[at]")),
        DType::F32 => (wide("f32"), format!("{name}[at]")),
        DType::F16 if native_f16 => {
            shader.enable(Extension::F16);
            (wide("f16"), format!("{}({name}[at])", wide("f32")))
        }
        _ if width == 4 => ("vec2<u32>".into(), widened(format!("split_16({name}[at])"))),
        _ => ("u32".into(), widened(format!("pick_16(vec4({name}[at / 2u]), vec4(at))")) + ".x"),
    };
    let result = wide("Real");
    shader.alias(alias, &element);
    shader.line(format_args!("fn load_{name}(at: u32) -> {result} {{ return {result}({value}); }}"));
}

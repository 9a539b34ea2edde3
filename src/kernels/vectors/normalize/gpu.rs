//! Normalising rows on the GPU.

use super::{Method, RowOptions};
use crate::gpu::{Binding, Gpu, Kernel, Launch, Shader, include_wgsl};
use crate::kernels::reduce::Lines;
use crate::kernels::reduce::gpu::bound_bytes;
use crate::kernels::vectors::rescale::{RescaleKey, Rescaling};
use crate::{DType, DynArray, Result};

#[derive(Clone, PartialEq, Eq, Hash)]
struct NormalizeRows {
    rescale: RescaleKey,
    averaged: bool,
    weight: Option<DType>,
    bias: Option<DType>,
}

impl Kernel for NormalizeRows {
    const NAME: &'static str = "normalize";
    // It walks the tiles of `reduce_axes`, and clamps its place in the weight and the bias.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let mut shader = self.rescale.shader();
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

impl Rescaling for RowOptions<'_> {
    /// The parts of the weight and the bias that the rows need, and the shader's `Normalization`.
    fn bindings(&self, gpu: &Gpu, rows: &Lines) -> Result<Option<Vec<Binding>>> {
        let epsilon = match rows.array.dtype() {
            DType::F64 => self.epsilon.sum.to_bits(),
            _ => u64::from((self.epsilon.sum as f32).to_bits()) << 32,
        };
        let mut words = [(epsilon >> 32) as u32, epsilon as u32, self.epsilon.exponent as u32, self.len as u32, 0, 0];
        let mut bindings = Vec::new();
        for (vector, word) in [self.weight, self.bias].into_iter().zip(&mut words[4..]) {
            let Some(input) = vector.map(DynArray::stored).transpose()? else { continue };
            let (buffer, first) = (input.storage.buffer(gpu)?, input.layout.offset + rows.first_row);
            let (bytes, start) = bound_bytes(gpu, buffer, first..first + rows.extents().reduced, input.dtype.size());
            if bytes.end - bytes.start > gpu.caps.max_binding {
                return Ok(None);
            }
            bindings.push(buffer.read_range(bytes));
            *word = start as u32;
        }
        bindings.push(Binding::uniform(&words));
        Ok(Some(bindings))
    }

    fn dispatch(&self, gpu: &Gpu, rescale: RescaleKey, launch: Launch) -> Result<()> {
        let (weight, bias) = (self.weight.map(DynArray::dtype), self.bias.map(DynArray::dtype));
        gpu.dispatch(&NormalizeRows { rescale, averaged: self.method != Method::Unit, weight, bias }, launch)
    }
}

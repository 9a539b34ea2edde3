//! The WGSL of a program's operations: calls to the functions of `shaders/lib/op/`, and what they ask of a GPU.

use super::wgsl::widened;
use crate::array::{FunctionShader, Node, Op};
use crate::gpu::{Capabilities, Extension, Shader, include_wgsl};
use crate::numeric::Lane;
use crate::{BinaryOp, DType, Error, Result, UnaryOp};

/// What an operation needs beyond 32-bit arithmetic.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Nothing,
    Int64,
    F64,
    /// No shader does it.
    Cpu,
}

/// The name of a node's operation and the type of its operands, if it is unary or binary.
fn signature(nodes: &[Node], node: &Node) -> Option<(&'static str, DType)> {
    let name = match node.op {
        Op::Unary(op) => op.name(),
        Op::Binary(op) => op.name(),
        _ => return None,
    };
    Some((name, nodes[node.operand(0)].dtype))
}

fn need(node: &Node) -> Need {
    use BinaryOp::*;
    match (node.dtype, node.op) {
        (DType::F64, Op::Unary(UnaryOp::Sqrt) | Op::Binary(Add | Subtract | Multiply | Divide)) => Need::F64,
        (DType::F64, Op::Binary(FloorDivide | Remainder | Power | Atan2 | Hypot)) => Need::Cpu,
        (DType::F64, Op::Unary(op)) if op.is_real_function() => Need::Cpu,
        (DType::U64 | DType::I64, Op::Binary(FloorDivide | Remainder)) => Need::Int64,
        (DType::U64 | DType::I64, Op::Binary(Power)) => Need::Cpu,
        _ => Need::Nothing,
    }
}

/// Why a GPU cannot compute these nodes, if it cannot.
pub(super) fn check(nodes: &[Node], caps: &Capabilities) -> Result<()> {
    for node in nodes {
        let why = match need(node) {
            Need::Int64 if !caps.int64 => "needs 64-bit integers, which this GPU lacks",
            Need::F64 if !caps.f64 => "needs float64 arithmetic, which this GPU lacks",
            Need::Cpu => "runs only on the CPU",
            _ => continue,
        };
        let (name, dtype) = signature(nodes, node).unwrap_or(("", node.dtype));
        return Err(Error::Unsupported(format!(
            "`{name}` of {dtype} {why}; cast the operands to a 32-bit type, or use `Device::Auto`"
        )));
    }
    Ok(())
}

/// Includes the files that the nodes' expressions call.
pub(super) fn declare(shader: &mut Shader, nodes: &[Node]) {
    if nodes.iter().all(|node| node.is_leaf() && node.op != Op::Index) {
        return;
    }
    shader.include(include_wgsl!("lib/op/int32")).include(include_wgsl!("lib/op/f32"));
    shader.include_for(include_wgsl!("lib/divide"), "32");
    if nodes.iter().any(|node| node.dtype.size() == 8 || node.op == Op::Cast || is_function(node)) {
        shader.include(include_wgsl!("lib/op/int64")).include(include_wgsl!("lib/op/f64"));
    }
    for node in nodes {
        if matches!(need(node), Need::Int64 | Need::F64) {
            shader.include(include_wgsl!("lib/op/native_int64"));
        }
        match node.op {
            Op::Cast => shader.include(include_wgsl!("lib/op/cast")),
            Op::Scramble => shader.include(include_wgsl!("lib/op/random")),
            _ if need(node) == Need::F64 => {
                shader.enable(Extension::F64).include(include_wgsl!("lib/op/native_f64"));
                shader.include_for(include_wgsl!("lib/divide"), "64")
            }
            Op::Unary(UnaryOp::Erf | UnaryOp::Gelu | UnaryOp::Sigmoid) => {
                shader.include(include_wgsl!("lib/op/functions")).include(include_wgsl!("lib/op/activations"))
            }
            _ if is_function(node) => shader.include(include_wgsl!("lib/op/functions")),
            _ => continue,
        };
    }
}

fn is_function(node: &Node) -> bool {
    match node.op {
        Op::Unary(op) => op.is_real_function() && op != UnaryOp::Sqrt,
        op => node.dtype.is_float() && matches!(op, Op::Binary(BinaryOp::Power | BinaryOp::Atan2 | BinaryOp::Hypot)),
    }
}

/// The value of a node that calls a user's function, for the lanes that are `op_live` and not masked.
pub(super) fn call(function: &FunctionShader, node: &Node) -> String {
    let mut operands = node.operands();
    let arguments = String::from_iter(operands.by_ref().take(function.parameters).map(|at| format!(", v{at}")));
    let mask = String::from_iter(operands.map(|at| format!(" & (v{at} != vec4(0u))")));
    format!("{}(op_live{mask}{arguments})", function.on_quads)
}

/// The value of any other node that has operands, in terms of theirs: `v0`, `v1` …
pub(super) fn expression(nodes: &[Node], node: &Node) -> String {
    let arguments: Vec<_> = node.operands().map(|operand| format!("v{operand}")).collect();
    let arguments = arguments.join(", ");
    let Some((name, operand)) = signature(nodes, node) else {
        return match node.op {
            Op::Cast => cast(nodes[node.operand(0)].dtype, node.dtype, arguments),
            Op::Bitcast => arguments,
            Op::Select => format!("op_select_{}({arguments})", width(node.dtype)),
            _ => format!("op_scramble({arguments})"),
        };
    };
    let ignores_sign = match node.op {
        Op::Binary(op) => op.ignores_sign(),
        op => matches!(op, Op::Unary(UnaryOp::Negate | UnaryOp::Invert)),
    };
    let lane = if ignores_sign && !operand.is_float() { width(operand) } else { lane_name(operand) };
    match node.op {
        Op::Binary(BinaryOp::NotEqual) => format!("OpBits(!op_equal_{lane}({arguments}))"),
        Op::Binary(BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor) => format!("op_{name}_{lane}({arguments})"),
        _ if node.dtype == DType::Bool => format!("OpBits(op_{name}_{lane}({arguments}))"),
        _ => narrowed(node.dtype, format!("op_{name}_{lane}({arguments})")),
    }
}

fn width(dtype: DType) -> &'static str {
    if dtype.lane().is_wide() { "64" } else { "32" }
}

fn lane_name(dtype: DType) -> &'static str {
    match dtype.lane() {
        Lane::U32 => "u32",
        Lane::I32 => "i32",
        Lane::F32 => "f32",
        Lane::U64 => "u64",
        Lane::I64 => "i64",
        Lane::F64 => "f64",
    }
}

/// A lane's value, wrapped or rounded to a narrower type, so that fusing changes no result.
fn narrowed(dtype: DType, value: String) -> String {
    let stored = match dtype {
        DType::U8 | DType::I8 => format!("({value} & vec4(0xffu))"),
        DType::U16 | DType::I16 => format!("({value} & vec4(0xffffu))"),
        DType::F16 | DType::BF16 => format!("narrow_{}({value})", dtype.name()),
        _ => value,
    };
    widened(dtype, stored)
}

fn cast(from: DType, to: DType, value: String) -> String {
    let call = |name: &str| format!("op_{name}({value})");
    let direct = || call(&format!("{}_to_{}", lane_name(from), lane_name(to)));
    let through = |middle: DType| cast(middle, to, cast(from, middle, value.clone()));
    let (source, target) = (from.lane(), to.lane());
    let in_lane = match (source, target) {
        _ if to == DType::Bool => match source {
            Lane::U32 | Lane::I32 => format!("min({value}, vec4(1u))"),
            Lane::U64 | Lane::I64 => format!("OpBits(!{})", call("is_zero_64")),
            Lane::F32 | Lane::F64 => format!("OpBits(!op_is_zero_{}({value}))", lane_name(from)),
        },
        // Through f32 a wide integer would be rounded twice.
        _ if to == DType::BF16 && !from.is_float() && from.size() >= 4 => return through(DType::F64),
        (Lane::U32 | Lane::I32, Lane::U32 | Lane::I32) | (Lane::U64 | Lane::I64, Lane::U64 | Lane::I64) => value,
        (Lane::F32, Lane::F32) => value,
        (Lane::U64 | Lane::I64, Lane::U32 | Lane::I32) => format!("{value}.lo"),
        (Lane::U32 | Lane::I32, Lane::U64 | Lane::I64) => call(&format!("widen_{}", lane_name(from))),
        (Lane::U32, Lane::F64) => return through(DType::U64),
        (Lane::I32, Lane::F64) => return through(DType::I64),
        (Lane::F32, Lane::U64 | Lane::I64) => return through(DType::F64),
        (Lane::F64, Lane::F32) => format!("op_narrow_f64({value}, {})", to != DType::F32),
        (Lane::F32, Lane::U32 | Lane::I32) => return saturated(to, direct()),
        (Lane::F64, Lane::U32) => return saturated(to, format!("op_saturate_u32({})", call("f64_to_u64"))),
        (Lane::F64, Lane::I32) => return saturated(to, format!("op_saturate_i32({})", call("f64_to_i64"))),
        _ => direct(),
    };
    narrowed(to, in_lane)
}

/// A 32-bit integer, limited to the range of a type with its lane.
fn saturated(dtype: DType, value: String) -> String {
    let (least, greatest) = dtype.integer_range();
    match dtype.size() {
        4 => value,
        _ if least == 0 => format!("min({value}, vec4({greatest}u))"),
        _ => format!("op_unsigned(clamp(op_signed({value}), vec4({least}i), vec4({greatest}i)))"),
    }
}

#[cfg(test)]
mod tests;

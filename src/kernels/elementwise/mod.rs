//! Element-wise expressions: building them, assigning them, and reading their elements.

mod assign;
mod display;
mod expression;
mod function;
#[cfg(feature = "wgpu-31")]
mod interop;
mod methods;
mod missing;
mod operators;
mod read;
mod to_context;

pub(crate) use expression::combine;
pub use function::{CpuClosure, Operands, WgslFunction, WgslScalar};

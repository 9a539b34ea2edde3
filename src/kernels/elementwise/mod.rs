//! Element-wise expressions: building them, assigning them, and reading their elements.

mod assign;
mod display;
mod expression;
mod function;
#[cfg(feature = "wgpu-31")]
mod interop;
mod join;
mod methods;
mod missing;
mod operators;
mod read;
mod to_context;

#[cfg(feature = "sort")]
pub(super) use assign::{conform, write_masked_by};
#[cfg(feature = "sort")]
pub(super) use expression::MAX_NODES;
pub(crate) use expression::combine;
#[cfg(feature = "filter")]
pub(super) use expression::is_too_long;
pub use function::{CpuClosure, Operands, WgslFunction, WgslScalar};
#[cfg(feature = "sort")]
pub(super) use missing::both;

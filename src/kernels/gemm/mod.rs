//! Dense matrix products.

mod operand;
mod placement;

pub use operand::{MatMulInput, MatMulOperand, MatMulOutput};

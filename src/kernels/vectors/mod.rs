//! Norms, BLAS's vector operations, the normalisation of rows, and the softmax.

mod normalize;
mod rescale;
mod softmax;
mod total;
mod tuning;
mod update;
mod vector;

pub use normalize::Normalize;
pub use total::MatrixNorm;

//! Norms, BLAS's vector operations, and the normalisation of rows.

mod normalize;
mod total;
mod update;
mod vector;

pub use normalize::Normalize;
pub use total::MatrixNorm;

//! Matrix products.

mod case;
mod errors;
mod expressions;
mod matmul;
mod sweep;

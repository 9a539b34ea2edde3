//! Matrix products.

mod case;
mod errors;
mod matmul;
mod sweep;

//! Sparse matrices and their products.

mod formats;
mod matrix_market;
mod operands;
mod products;
mod reference;

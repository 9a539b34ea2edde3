//! Sparse matrices and their products.

mod formats;
mod limits;
mod matrix_market;
mod operands;
mod products;
mod reference;

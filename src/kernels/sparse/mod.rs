//! Sparse matrices and their products with dense ones.
//!
//! A matrix is compressed rows (`csr`), whatever it was made from. A product checks its arguments (`product`), finds its
//! plan (`plan`, which `path` and `bands` work out), and runs as a `job` on the `gpu` or the `cpu`.

mod bands;
mod cpu;
pub(crate) mod csr;
mod data;
mod gpu;
mod job;
mod matrix;
mod path;
mod plan;
mod product;
mod shader;
pub(crate) mod tuning;

pub use data::SparseData;
pub use matrix::SparseMatrix;
pub(crate) use matrix::check_float;
pub use plan::SparsePlan;
pub use product::{Spmm, Spmv, TransposeMode};

use crate::array::Layout;

#[derive(Debug, Clone, Copy)]
struct Factors {
    alpha: f64,
    beta: f64,
}

/// Where the rows of B or C lie, in elements. The kernels need each row's elements one after another.
#[derive(Debug, Clone, Copy)]
struct Pitch {
    offset: usize,
    stride: usize,
    width: usize,
}

impl Pitch {
    fn packed(width: usize) -> Pitch {
        Pitch { offset: 0, stride: width, width }
    }

    /// That of a matrix, if it has one.
    fn of(layout: &Layout) -> Option<Pitch> {
        let (rows, width) = (layout.shape[0], layout.shape[1]);
        let stride = if rows > 1 { usize::try_from(layout.strides[0]).ok()? } else { width };
        (width <= 1 || layout.strides[1] == 1).then_some(Pitch { offset: layout.offset, stride, width })
    }
}

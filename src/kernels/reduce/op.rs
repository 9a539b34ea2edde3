//! The reductions that can be named at run time.

use crate::names::names;

/// A whole-array reduction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReductionOp {
    /// The sum; 0 for no elements. An integer sum that does not fit 64 bits is an error.
    Sum,
    /// The least element. -0 counts as less than +0.
    Min,
    /// The greatest element.
    Max,
    /// The product; 1 for no elements. Integers wrap at 64 bits, and floats never overflow or underflow on the way.
    Product,
}

names!(ReductionOp, Argument, "reduction" { Sum = "sum", Min = "min", Max = "max", Product = "product" });

//! The reductions that can be named at run time.

use std::fmt;
use std::str::FromStr;

use crate::Error;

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

impl ReductionOp {
    pub(super) fn name(self) -> &'static str {
        match self {
            ReductionOp::Sum => "sum",
            ReductionOp::Min => "min",
            ReductionOp::Max => "max",
            ReductionOp::Product => "product",
        }
    }
}

impl fmt::Display for ReductionOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ReductionOp {
    type Err = Error;

    /// Reads what `Display` writes, in any letter case.
    fn from_str(name: &str) -> Result<Self, Error> {
        [ReductionOp::Sum, ReductionOp::Min, ReductionOp::Max, ReductionOp::Product]
            .into_iter()
            .find(|op| op.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::Argument(format!("the reduction `{name}` is not one of sum, min, max, product")))
    }
}

//! The operands of matrix products.

use pyo3::prelude::*;
use treefold::{DynArray, MatMulOperand};

use crate::array::Argument;
use crate::cell::Handle;

/// Where the matrices lie in an array, from the attributes of the package's `MatMulOperand`.
#[derive(FromPyObject)]
pub struct Placement {
    transposed: bool,
    column_major: bool,
    offset: Option<usize>,
    ld: Option<usize>,
    stride: Option<usize>,
}

impl Placement {
    pub fn of<P>(&self, handle: P) -> MatMulOperand<P> {
        let operand = MatMulOperand::new(handle);
        let operand = if self.transposed { operand.transposed() } else { operand };
        let operand = if self.column_major { operand.column_major() } else { operand };
        let operand = self.offset.into_iter().fold(operand, MatMulOperand::offset);
        let operand = self.ld.into_iter().fold(operand, MatMulOperand::ld);
        self.stride.into_iter().fold(operand, MatMulOperand::stride)
    }
}

#[derive(FromPyObject)]
pub struct Factor(Handle, Placement);

impl Factor {
    pub fn placed(self) -> MatMulOperand<DynArray> {
        self.1.of(self.0.0)
    }
}

/// The name of an operation that follows a product, and its second operand if it has one.
#[derive(FromPyObject)]
pub struct Step(pub String, pub Option<Argument>);

/// `Gemm` and `MatMul` take steps alike, and have no trait in common.
macro_rules! with_steps {
    ($product:expr, $steps:expr) => {
        $steps.into_iter().try_fold($product, |product, Step(name, operand)| match operand {
            None if name == "relu" => Ok(product.relu()),
            None => name.parse().map(|op| product.then(op)),
            Some(operand) => name.parse().map(|op| product.then_with(op, operand.0)),
        })?
    };
}
pub(crate) use with_steps;

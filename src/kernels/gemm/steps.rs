//! The element-wise steps that a caller adds to a product, and how they join its sink.

use super::factor::fusable;
use super::sink::Sink;
use crate::array::Program;
use crate::exec::max_inputs;
use crate::{BinaryOp, Context, DType, DynArray, Error, Operand, Result, UnaryOp};

#[derive(Debug, Clone)]
pub(super) enum Step {
    Unary(UnaryOp),
    /// The product is the left operand.
    Binary(BinaryOp, Operand),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Steps(pub(super) Vec<Step>);

/// The methods of a builder that has a field `steps`.
macro_rules! step_methods {
    () => {
        /// Adds `bias`, which broadcasts to the result: a vector has a value for each column.
        pub fn bias(self, bias: impl Into<$crate::Operand>) -> Self {
            self.then_with($crate::BinaryOp::Add, bias)
        }

        /// Replaces what is negative by 0.
        pub fn relu(self) -> Self {
            self.then_with($crate::BinaryOp::Maximum, 0)
        }

        /// Applies `op` to each element before it is stored.
        ///
        /// Steps run in the order in which they were added, inside the product's kernel. They compute in the type of
        /// the sums, or in `f32` if integer sums go to floats. A truth value becomes 0 or 1.
        pub fn then(mut self, op: $crate::UnaryOp) -> Self {
            self.steps.0.push(super::steps::Step::Unary(op));
            self
        }

        /// As [`then`](Self::then), for `op` of each element and `operand`: a number, or an array that broadcasts to
        /// the result.
        pub fn then_with(mut self, op: $crate::BinaryOp, operand: impl Into<$crate::Operand>) -> Self {
            self.steps.0.push(super::steps::Step::Binary(op, operand.into()));
            self
        }
    };
}
pub(super) use step_methods;

impl Steps {
    /// Prepares an array for the kernel that reads these factors and the steps' operands. An expression stays one if
    /// it is light, and there are bindings for all.
    pub(super) fn preparation(&self, factors: [&DynArray; 2]) -> fn(&DynArray) -> Result<DynArray> {
        let operands = self.0.iter().filter_map(|step| match step {
            Step::Binary(_, operand) => operand.array(),
            Step::Unary(_) => None,
        });
        let inputs = |array: &DynArray| array.program().map_or(0, |program| program.inputs.len());
        let own: usize = operands.map(inputs).sum();
        let is_crowded = own > 0 && own + inputs(factors[0]) + inputs(factors[1]) > max_inputs(factors[0].context(), 1);
        if is_crowded { DynArray::in_memory } else { fusable }
    }

    /// The sink's program with the steps after it, if there are any. It is an array only so that a call can make its
    /// inputs ready, and cannot be evaluated. `shaped` gives an operand the shape of the sink's view.
    pub(super) fn after(
        &self,
        context: &Context,
        sink: &Sink,
        shaped: &dyn Fn(&DynArray) -> Result<DynArray>,
    ) -> Result<Option<DynArray>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let (dtype, program) = (sink.types.finishing(), Program { pinned: true, ..sink.program.clone() });
        let mut value = DynArray::new(context, dtype, sink.view.shape.clone(), Ok(program));
        for step in &self.0 {
            let (name, next) = match step {
                Step::Unary(op) => (op.name(), op.apply(&value)?),
                Step::Binary(op, operand) => match operand.array() {
                    Some(array) if !array.dtype().is_assignable_to(dtype) => {
                        return Err(mismatch(op.name(), array.dtype(), dtype));
                    }
                    Some(array) => {
                        array.program()?;
                        (op.name(), op.apply(&value, shaped(array)?.cast_to(dtype)?)?)
                    }
                    None => (op.name(), op.apply(&value, operand.clone())?),
                },
            };
            if ![dtype, DType::Bool].contains(&next.dtype()) {
                return Err(mismatch(name, next.dtype(), dtype));
            }
            value = next.cast_to(dtype)?;
        }
        Ok(Some(value))
    }
}

fn mismatch(step: &str, needed: DType, dtype: DType) -> Error {
    Error::Type(format!("the step `{step}` needs {needed}, and the steps of this product compute in {dtype}"))
}

//! From steps to the lazy arrays of the kernels.

use treefold::{Context, DynArray, Operand};

use super::Program;
use super::graph::{Id, Step};
use crate::Result;

/// Gives the window of an input, as a masked array.
type Inputs<'a> = &'a dyn Fn(usize) -> Result<DynArray>;

/// The arrays of the steps of one window.
struct Evaluation<'a> {
    context: &'a Context,
    steps: &'a [Step],
    /// Constants have none, nor have steps that are no longer needed.
    arrays: Vec<Option<DynArray>>,
}

impl Program {
    /// A window as a lazy array, masked where it has no value.
    pub fn evaluate(&self, context: &Context, shape: [usize; 2], inputs: Inputs) -> Result<DynArray> {
        let steps = &self.graph.steps;
        let mut evaluation = Evaluation { context, steps, arrays: vec![None; steps.len()] };
        for (id, &step) in steps.iter().enumerate().filter(|(id, _)| self.last_use[*id].is_some()) {
            evaluation.arrays[id] = evaluation.run(step, inputs)?;
            // A long expression is computed in parts, whose results should not all be held at once.
            for operand in step.operands().filter(|&operand| self.last_use[operand] == Some(id)) {
                evaluation.arrays[operand] = None;
            }
        }
        let whole = |id| Ok::<_, crate::Error>(evaluation.array(id)?.broadcast_to(shape)?);
        let values = whole(self.result.step)?;
        match self.result.valid {
            Some(valid) => Ok(values.with_mask(whole(valid)?)?),
            None => Ok(values),
        }
    }
}

impl Evaluation<'_> {
    fn run(&self, step: Step, inputs: Inputs) -> Result<Option<DynArray>> {
        Ok(Some(match step {
            Step::Constant(..) => return Ok(None),
            Step::Input(input) => inputs(input)?,
            Step::Samples(input) => self.array(input)?.unmasked(),
            Step::Present(input) => self.array(input)?.has_value()?.into_dyn(),
            Step::Cast(value, dtype) => self.array(value)?.cast_to(dtype)?,
            Step::Unary(op, value) => op.apply(&self.array(value)?)?,
            Step::Binary(op, a, b) => self.pair(a, b).and_then(|[a, b]| op.apply(a, b))?,
            Step::Select(condition, a, b) => self.pair(a, b).and_then(|[a, b]| self.array(condition)?.select(a, b))?,
        }))
    }

    fn array(&self, id: Id) -> treefold::Result<DynArray> {
        match self.steps[id] {
            Step::Constant(value, dtype) => self.context.full_dyn(dtype, &[], value),
            _ => Ok(self.arrays[id].clone().expect("an array is kept until its last use")),
        }
    }

    /// Two operands of one type. A constant travels as a scalar, if the other gives it that type.
    fn pair(&self, a: Id, b: Id) -> treefold::Result<[Operand; 2]> {
        Ok(match (self.steps[a], self.steps[b]) {
            (_, Step::Constant(value, _)) => [self.array(a)?.into(), value.into()],
            (Step::Constant(value, _), _) => [value.into(), self.array(b)?.into()],
            _ => [self.array(a)?.into(), self.array(b)?.into()],
        })
    }
}

//! Results whose last pass has not run yet, so that an expression of them can become its sink.

use std::sync::Arc;

use super::pass::Pass;
use super::planes::Planes;
use crate::array::{Input, Layout, Node, Op, Program, Storage, element_count};
use crate::{DynArray, Error, Result};

pub(super) struct Staged {
    /// An expression of the pass's results.
    pub(super) values: DynArray,
    /// The pass, and the storage that stands in for its results. Reading that fails.
    pending: Option<(Pass, Arc<Storage>)>,
}

impl From<DynArray> for Staged {
    fn from(values: DynArray) -> Staged {
        Staged { values, pending: None }
    }
}

impl Pass {
    pub(super) fn staged(self) -> Result<Staged> {
        let (dtype, shape) = (self.result_type(), self.result_shape());
        let refusal = "a filter's results exist only within its kernel, where `map` takes element-wise operations; \
                       for anything else take them with `to_array`";
        let bytes = element_count(&shape, dtype)? * dtype.size();
        let storage = Arc::new(Storage::failed(bytes, Error::Argument(refusal.into())));
        let load = Program::load(Input { storage: storage.clone(), layout: Layout::row_major(&shape), dtype });
        Ok(Staged { values: self.array_of(load), pending: Some((self, storage)) })
    }

    /// The sink that stores the results as they are.
    pub(super) fn plain_sink(&self) -> DynArray {
        self.array_of(Program { nodes: vec![Node::new(Op::Given, self.result_type(), &[])], ..Program::default() })
    }

    /// It is pinned, since evaluating a part of it would fail.
    fn array_of(&self, program: Program) -> DynArray {
        let dtype = program.nodes[program.nodes.len() - 1].dtype;
        DynArray::new(self.planes.context(), dtype, self.result_shape().into(), Ok(Program { pinned: true, ..program }))
    }
}

impl Staged {
    pub(super) fn map(self, expression: impl FnOnce(&DynArray) -> Result<DynArray>) -> Result<Staged> {
        Ok(Staged { values: expression(&self.values)?, ..self })
    }

    pub(super) fn evaluate(&self) -> Result<DynArray> {
        self.evaluate_in(&self.values, &Planes::new(self.values.shape(), &[1, 2]))
    }

    /// Computes an expression of the values, which `planes` have restored.
    pub(super) fn evaluate_in(&self, expression: &DynArray, planes: &Planes) -> Result<DynArray> {
        let Some((pass, stand_in)) = &self.pending else { return expression.eval() };
        if let Some(sink) = sink_of(expression, pass, stand_in, planes)? {
            return Ok(planes.restore(&pass.run(&sink)?)?.with_validity(expression.validity()));
        }
        let results = pass.run(&pass.plain_sink())?;
        let storage = &results.stored()?.storage;
        let reading_results = expression.map_parts(&|part| {
            let mut program = Program { pinned: false, ..part.program()?.clone() };
            let inputs = program.inputs.iter_mut().filter(|input| Arc::ptr_eq(&input.storage, stand_in));
            inputs.for_each(|input| input.storage = storage.clone());
            Ok(DynArray::new(part.context(), part.dtype(), part.shape().into(), Ok(program)))
        });
        reading_results?.eval()
    }
}

/// The sink that computes `expression`, if each of its elements needs no result but its own, and its mask none.
fn sink_of(expression: &DynArray, pass: &Pass, stand_in: &Arc<Storage>, planes: &Planes) -> Result<Option<DynArray>> {
    let is_result = |input: &Input| Arc::ptr_eq(&input.storage, stand_in);
    if let Some(mask) = expression.validity().mask
        && mask.program()?.inputs.iter().any(is_result)
    {
        return Ok(None);
    }
    expression.check()?;
    let Some(values) = planes.view(&expression.unmasked(), &pass.result_shape()) else { return Ok(None) };
    let (program, dtype) = (values.program()?, pass.result_type());
    let is_in_place = |(index, input): (usize, &Input)| {
        input.layout.is_row_major() && input.dtype == dtype && program.reach(index).is_none()
    };
    if !program.inputs.iter().enumerate().filter(|(_, input)| is_result(input)).all(is_in_place) {
        return Ok(None);
    }
    let mut sink = Program::default();
    sink.append_over(program, &mut |_, input| is_result(input).then(|| Node::new(Op::Given, dtype, &[])));
    Ok(sink.nodes.iter().any(|node| node.op == Op::Given).then(|| pass.array_of(sink)))
}

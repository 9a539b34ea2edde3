//! Results whose last pass has not run yet, so that an expression of them can become its sink.

use std::sync::Arc;

use super::pass::Pass;
use super::planes::Planes;
use crate::array::{Input, Layout, Node, Op, Program, Storage, Validity, element_count};
use crate::exec::{KERNEL_BINDINGS, max_inputs};
use crate::kernels::elementwise::is_too_long;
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

fn not_in_memory() -> Error {
    Error::Argument("these results of a filter exist only within its kernel; take them with `to_array`".into())
}

impl Pass {
    pub(super) fn staged(self) -> Result<Staged> {
        let (dtype, shape) = (self.result_type(), self.result_shape());
        let bytes = element_count(&shape, dtype)? * dtype.size();
        let storage = Arc::new(Storage::failed(bytes, not_in_memory()));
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
        let Some((pass, stand_in)) = &self.pending else { return self.values.eval() };
        let sink = sink_of(&self.values.unmasked(), pass, stand_in).ok_or_else(not_in_memory)?;
        Ok(pass.run(&sink)?.with_validity(self.values.validity()))
    }

    /// An expression of the values as `planes` restore them: in the pass's sink if it can be, and else after it.
    pub(super) fn evaluate_mapped(
        &self,
        planes: &Planes,
        expression: &dyn Fn(&DynArray) -> Result<DynArray>,
    ) -> Result<DynArray> {
        if let Some((pass, stand_in)) = &self.pending
            && let Ok(mapped) = expression(&planes.restore(&self.values)?)
            && let Validity { mask, nodata } = mapped.validity()
            && mask.iter().all(|mask| mask.program().is_ok_and(|program| !reads(program, stand_in)))
            && let Some(values) = planes.view(&mapped.unmasked(), &pass.result_shape())
            && let Some(sink) = sink_of(&values, pass, stand_in).filter(fits_kernel)
        {
            let validity = Validity { mask: mask.as_ref().map(DynArray::snapshot), nodata };
            return Ok(planes.restore(&pass.run(&sink)?)?.with_validity(validity));
        }
        expression(&planes.restore(&self.evaluate()?)?)?.eval()
    }
}

fn reads(program: &Program, storage: &Arc<Storage>) -> bool {
    program.inputs.iter().any(|input| Arc::ptr_eq(&input.storage, storage))
}

/// The sink that computes `values`, if each of them needs its own result and no other.
fn sink_of(values: &DynArray, pass: &Pass, stand_in: &Arc<Storage>) -> Option<DynArray> {
    let (program, dtype) = (values.program().ok().filter(|program| reads(program, stand_in))?, pass.result_type());
    let is_result = |input: &Input| Arc::ptr_eq(&input.storage, stand_in);
    let is_in_place = |(index, input): (usize, &Input)| {
        input.layout.is_row_major() && input.dtype == dtype && program.reach(index).is_none()
    };
    program.inputs.iter().enumerate().filter(|(_, input)| is_result(input)).all(is_in_place).then(|| {
        let mut sink = Program::default();
        sink.append_over(program, &mut |_, input| is_result(input).then(|| Node::new(Op::Given, dtype, &[])));
        pass.array_of(sink)
    })
}

/// Whether a sink is within the bounds of any expression, also where it has to read the results from memory.
fn fits_kernel(sink: &DynArray) -> bool {
    sink.program().is_ok_and(|program| {
        program.inputs.len() < max_inputs(sink.context(), KERNEL_BINDINGS) && !is_too_long(sink.context(), program)
    })
}

//! Keeping programs within what one kernel can take, by evaluating some operands first.

use crate::array::Program;
use crate::source::{KERNEL_BINDINGS, Source, joint_program, max_inputs};
use crate::{DynArray, Result};

/// Evaluates the array with the greatest `size`, if that is above 1, and returns whether there was one.
pub(super) fn evaluate_largest(arrays: &[&DynArray], size: fn(&Program) -> usize) -> Result<bool> {
    let size = |array: &DynArray| array.program().map_or(0, size);
    match arrays.iter().max_by_key(|array| size(array)).filter(|array| size(array) > 1) {
        Some(array) => array.remember().map(|()| true),
        None => Ok(false),
    }
}

/// Evaluates expressions among the arrays until one source can read them all.
pub(crate) fn fit_together(arrays: &[&DynArray]) -> Result<()> {
    let [first, _, ..] = arrays else { return Ok(()) };
    let limit = max_inputs(first.context(), KERNEL_BINDINGS);
    while joint_program(arrays)?.0.inputs.len() > limit && evaluate_largest(arrays, |program| program.inputs.len())? {}
    Ok(())
}

/// As [`Source::new`], for the caller's expressions, which together may read more arrays than a kernel can bind.
pub(crate) fn fitted_source(arrays: &[&DynArray], mask: Option<&DynArray>) -> Result<Source> {
    let source = Source::new(arrays, mask)?;
    if source.layouts().count() <= max_inputs(source.context(), KERNEL_BINDINGS) {
        return Ok(source);
    }
    fit_together(&arrays.iter().copied().chain(mask).collect::<Vec<_>>())?;
    Source::new(arrays, mask)
}

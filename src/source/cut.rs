//! Keeping programs within what one kernel can take, by evaluating some operands first.

use crate::array::Program;
use crate::{Context, DynArray, Result};

/// The storage bindings that a source leaves to its kernel, unless the kernel asks for more.
pub(crate) const KERNEL_BINDINGS: usize = 2;
/// `select` cannot do with fewer. More would outrun a CPU's prefetchers, and save little traffic.
const INPUTS: std::ops::RangeInclusive<usize> = 3..=16;

/// The most inputs that a source of this context can have beside a kernel's `own` storage bindings.
pub(crate) fn max_inputs(context: &Context, own: usize) -> usize {
    let bindings = context.gpu().map_or(usize::MAX, |gpu| gpu.caps.storage_buffers as usize);
    bindings.saturating_sub(own).clamp(*INPUTS.start(), *INPUTS.end())
}

/// Evaluates the array with the greatest `size`, if that is above 1, and returns whether there was one.
pub(crate) fn evaluate_largest(arrays: &[&DynArray], size: fn(&Program) -> usize) -> Result<bool> {
    let size = |array: &DynArray| array.program().map_or(0, size);
    match arrays.iter().max_by_key(|array| size(array)).filter(|array| size(array) > 1) {
        Some(array) => array.remember().map(|()| true),
        None => Ok(false),
    }
}

/// One program for all the arrays, and the node of each. Expressions are evaluated until it has few enough inputs.
pub(crate) fn join(arrays: &[&DynArray]) -> Result<(Program, Vec<usize>)> {
    loop {
        let mut program = Program::default();
        let roots = arrays.iter().map(|array| Ok(program.append(array.program()?))).collect::<Result<_>>()?;
        let fits =
            arrays.first().is_none_or(|first| program.inputs.len() <= max_inputs(first.context(), KERNEL_BINDINGS));
        if fits || !evaluate_largest(arrays, |program| program.inputs.len())? {
            return Ok((program, roots));
        }
    }
}

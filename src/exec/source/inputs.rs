//! The inputs that one source reads, and how many it can have.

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

/// One program for all the arrays, and the node of each.
pub(crate) fn joint_program(arrays: &[&DynArray]) -> Result<(Program, Vec<usize>)> {
    let mut program = Program::default();
    let roots = arrays.iter().map(|array| Ok(program.append(array.program()?))).collect::<Result<_>>()?;
    Ok((program, roots))
}

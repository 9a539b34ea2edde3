//! The call that scans, with any operator.

use super::marks::Marks;
use super::{cpu, gpu};
use crate::array::Layout;
use crate::exec::{Call, Target, beside_two_bindings};
use crate::kernels::reduce::{Arrangement, Lines, Operator, laid_out};
use crate::{DynArray, Result};

/// A scan, but for its elements.
#[derive(Clone)]
pub(super) struct Running {
    pub(super) operator: Operator,
    /// What the mask of its lines means.
    pub(super) marks: Marks,
    pub(super) exclusive: bool,
}

/// The results are not masked, and lie in memory as the input does. `restarts` has its shape.
pub(super) fn prefixes(
    input: &DynArray,
    axis: usize,
    restarts: Option<&DynArray>,
    operator: &Operator,
    exclusive: bool,
) -> Result<DynArray> {
    let (marks, mask) = Marks::of(input.joint_mask()?, restarts.cloned())?;
    let arrangement = Arrangement::new(&input.unmasked(), &[axis], true)?;
    let lines = arrangement.lines(&input.unmasked().with_joint_mask(mask)?)?;
    let parts = beside_two_bindings(lines.array.parts().collect())?;
    let (scanned, outputs) = (lines.reduced, operator.text.outputs);
    let running = Running { operator: operator.clone(), marks, exclusive };
    let results = Call::new("scan", &Vec::from_iter(&parts))
        .operations((2 * operator.text.operations).saturating_mul(input.len() as u64))
        .gpu_can(&|gpu| operator.check_gpu(gpu, input.shape()[axis]))
        .create(input.context(), operator.result, &[input.len().saturating_mul(outputs)], move |target, inputs| {
            let (running, scanned) = (running.clone(), scanned.clone());
            Box::pin(async move {
                let lines = Lines::new(&DynArray::from_parts(inputs)?, scanned);
                match target {
                    _ if lines.array.is_empty() => Ok(()),
                    Target::Gpu(gpu, out) => gpu::scan(gpu, &lines, &running, out),
                    Target::Cpu(cpu, out) => cpu::scan(cpu, &lines, &running, out).await,
                }
            })
        })?;
    let mut places = vec![0; input.ndim()];
    arrangement.order.iter().enumerate().for_each(|(place, &axis)| places[axis] = place);
    Ok(laid_out(&results, &Layout::row_major(lines.array.shape()).permuted(&places), outputs))
}

/// The wrapping sum of the integers before each one along an axis, for the body of a call: the array is ready, not masked
/// and not empty. It goes to `out` in row-major order and in the array's type.
#[cfg(feature = "sort")]
pub(crate) fn offsets_on_gpu(
    gpu: &crate::gpu::Gpu,
    array: &DynArray,
    axis: usize,
    out: &crate::gpu::Buffer,
) -> Result<()> {
    use crate::kernels::reduce::Options;
    use crate::kernels::reduce::operators::sum::{sum, wrapping};

    let (operator, (marks, _)) = (wrapping(sum(array, Options::default())?, false).operator, Marks::of(None, None)?);
    gpu::scan(gpu, &Lines::new(array, axis..axis + 1), &Running { operator, marks, exclusive: true }, out)
}

//! The call that scans, with any operator.

use super::marks::Marks;
use super::{cpu, gpu};
use crate::array::Layout;
use crate::exec::{Call, Target};
use crate::gpu::{Buffer, Gpu};
use crate::kernels::reduce::operators::sum::{sum, wrapping};
use crate::kernels::reduce::{Arrangement, Lines, Operator, Options, laid_out};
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
    let (parts, scanned, outputs) = (Vec::from_iter(lines.array.parts()), lines.reduced, operator.text.outputs);
    let running = Running { operator: operator.clone(), marks, exclusive };
    let results = Call::new("scan", &Vec::from_iter(&parts))
        .operations((2 * operator.text.operations).saturating_mul(input.len() as u64))
        .gpu_can(&|gpu| operator.check_gpu(gpu, input.shape()[axis]))
        .create(input.context(), operator.result, &[input.len().saturating_mul(outputs)], move |target, inputs| {
            let (running, scanned) = (running.clone(), scanned.clone());
            Box::pin(async move {
                let lines = Lines::new(&inputs[0].clone().with_joint_mask(inputs.get(1).cloned())?, scanned);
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

fn wrapping_sum(array: &DynArray) -> Result<Operator> {
    Ok(wrapping(sum(array, Options::default())?, false).operator)
}

/// Says why [`running_on_gpu`] cannot take the type of `array`, if it cannot: for [`Call::gpu_can`].
#[allow(dead_code, reason = "only the families that are built on scans call it")]
pub(crate) fn check_running_on_gpu(gpu: &Gpu, array: &DynArray) -> Result<()> {
    wrapping_sum(array)?.check_gpu(gpu, 0)
}

/// The running sum along an axis, for the body of a call: the inputs are ready, not masked, and few enough for one source.
///
/// It goes to `out` in row-major order and in the array's type, which is not `bool`; integers wrap. `restarts` broadcasts
/// to the array, and is true where a segment starts.
#[allow(dead_code, reason = "only the families that are built on scans call it")]
pub(crate) fn running_on_gpu(
    gpu: &Gpu,
    array: &DynArray,
    axis: usize,
    restarts: Option<&DynArray>,
    exclusive: bool,
    out: &Buffer,
) -> Result<()> {
    array.program()?;
    if array.is_empty() {
        return Ok(());
    }
    let (marks, mask) = Marks::of(None, restarts.cloned())?;
    let lines = Lines::new(&array.clone().with_joint_mask(mask)?, axis..axis + 1);
    gpu::scan(gpu, &lines, &Running { operator: wrapping_sum(array)?, marks, exclusive }, out)
}

//! Choosing where a call reads its programs.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{KERNEL_BINDINGS, max_inputs, wgsl_op};
use crate::array::{Input, Node, Op, Program};
use crate::context::{Side, Work};
use crate::gpu::Gpu;
use crate::{Context, Device, Error, Result};

/// Whether a kernel with `bindings` of its own can read `program`. One that was built before the device was opened knew
/// nothing of its limits.
pub(crate) fn check_inputs(context: &Context, program: &Program, bindings: usize) -> Result<()> {
    match program.inputs.len() <= max_inputs(context, bindings) {
        true => Ok(()),
        false => Err(Error::Unsupported("the expression has more inputs than this GPU has bindings".into())),
    }
}

/// The most elements of `size` bytes, `stride` apart, that one kernel can gather from or scatter to. It leaves half of a
/// binding to the other axes.
#[cfg(feature = "sort")]
pub(crate) fn longest_picked_axis(gpu: &Gpu, stride: isize, size: usize) -> usize {
    (gpu.caps.max_binding as usize / 2 / size / stride.unsigned_abs().max(1)).max(1)
}

/// Whether all that each gather may read fits a binding. One that was built before the device was opened may not.
fn check_gathers(gpu: &Gpu, program: &Program) -> Result<()> {
    let fits = |(index, input): (usize, &Input)| {
        let reach = program.reach(index).map_or(0, |[before, after]| (before + after) * input.dtype.size());
        (reach as u64) < gpu.caps.max_binding - 2 * gpu.caps.alignment
    };
    let has_wide_steps =
        |node: &Node| matches!(node.op, Op::Gather { .. } if program.nodes[node.operand(0)].dtype.size() > 4);
    match program.inputs.iter().enumerate().all(fits) && !program.nodes.iter().any(has_wide_steps) {
        true => Ok(()),
        false => Err(Error::Unsupported("the expression gathers from more than one binding of this GPU".into())),
    }
}

/// Whether `Device::Auto` would leave the program to the CPU for an operation or the bindings that its GPU lacks.
pub(crate) fn needs_cpu(context: &Context, program: &Program) -> bool {
    let lacks_one = |gpu: &Gpu| {
        let has_room = check_inputs(context, program, KERNEL_BINDINGS).and(check_gathers(gpu, program));
        wgsl_op::check(&program.nodes, &gpu.caps).and(has_room).is_err()
    };
    context.device() == Device::Auto && context.usable_gpu().is_ok_and(lacks_one)
}

/// Whether one part of the program needs the GPU and another the CPU, so that it has to be cut.
pub(crate) fn suits_no_side(context: &Context, program: &Program) -> bool {
    program.check_cpu().is_err() && needs_cpu(context, program)
}

/// The CPU's refusal, with what keeps the call from the GPU.
pub(crate) fn because(refusal: Error, cause: &Error) -> Error {
    match refusal {
        Error::Unsupported(message) => Error::Unsupported(format!("{message} ({cause})")),
        other => other,
    }
}

/// `work` is what the call does besides reading, and `gpu_can` says why its kernel cannot run on the GPU, if so.
pub(crate) fn choose_side(
    context: &Context,
    call: &'static str,
    programs: &[&Program],
    mut work: Work,
    gpu_can: &dyn Fn(&Gpu) -> Result<()>,
) -> Result<Side> {
    let inputs = || programs.iter().flat_map(|program| &program.inputs);
    for input in inputs() {
        // A storage moves whole, however little of it a view reads.
        let (storage, read) = (&input.storage, (input.layout.len() as u64).saturating_mul(input.dtype.size() as u64));
        work.bytes = work.bytes.saturating_add(read.min(storage.bytes() as u64));
        match (storage.has_host(), storage.has_buffer()) {
            (true, true) => {}
            (false, true) => work.download_bytes = work.download_bytes.saturating_add(storage.bytes() as u64),
            (_, false) => work.upload_bytes = work.upload_bytes.saturating_add(storage.upload_share(read)),
        }
    }
    let kernel = || {
        let mut hasher = DefaultHasher::new();
        programs.iter().for_each(|program| (&program.nodes, program.shaders()).hash(&mut hasher));
        hasher.finish()
    };
    let gpu_can = |gpu: &Gpu| {
        programs.iter().try_for_each(|program| check_inputs(context, program, KERNEL_BINDINGS))?;
        let mut in_buffers = inputs().filter(|input| input.storage.texture().is_none());
        in_buffers.try_for_each(|input| gpu.check_size(input.storage.bytes() as u64))?;
        programs
            .iter()
            .try_for_each(|program| wgsl_op::check(&program.nodes, &gpu.caps).and(check_gathers(gpu, program)))?;
        gpu_can(gpu)?;
        // Uploading now leaves the CPU a call whose inputs find no room. Other failures come again when it runs.
        let uploads = inputs().filter(|input| input.storage.has_host()).map(|input| input.storage.buffer(gpu));
        uploads.filter_map(Result::err).find(|error| matches!(error, Error::OutOfMemory(_))).map_or(Ok(()), Err)
    };
    let Some(refusal) = programs.iter().find_map(|program| program.check_cpu().err()) else {
        return context.choose(call, &kernel, work, &gpu_can);
    };
    match gpu_can(context.usable_gpu().map_err(|cause| because(refusal.clone(), &cause))?) {
        Ok(()) => context.on(Side::Gpu).choose(call, &kernel, work, &|_| Ok(())),
        Err(cause @ Error::Unsupported(_)) if context.device() == Device::Auto => Err(because(refusal, &cause)),
        Err(error) => Err(error),
    }
}

//! A pass on the GPU: the sweeps that it takes, each of which `sweep.rs` runs.

mod shader;
mod sweep;
mod tile;

use std::sync::Arc;

pub(super) use self::tile::{can_rank, fits_tile};
use super::pass::{Fold, Frame, Pass, Taps, Task};
use crate::array::{Input, Layout, Node, Op, Program, Storage, element_count};
use crate::context::Side;
use crate::exec::{Region, Target, cut, joint_program, scratch_copy, write};
use crate::gpu::{Buffer, Gpu};
use crate::{DType, DynArray, Error, Result};

/// A larger box is folded one axis after the other, though that takes a second trip through memory.
const MAX_DIRECT_AREA: u64 = 30;

pub(super) fn check(gpu: &Gpu, pass: &Pass) -> Result<()> {
    match &pass.task {
        Task::Fold(Fold::Sum) if pass.planes.dtype() == DType::F64 && !gpu.caps.f64 => {
            Err(Error::Unsupported("this filter computes in float64, which the device lacks; cast to float32".into()))
        }
        Task::Reduce(operator) => operator.check_gpu(gpu, 1),
        _ => Ok(()),
    }
}

pub(super) async fn run(gpu: &Gpu, pass: &Pass, sink: &DynArray, out: &Buffer) -> Result<()> {
    let Frame { size, start, output, .. } = pass.frame;
    let [column, row] = match (&pass.task, &pass.taps) {
        (Task::Fold(_), Taps::Box) if pass.frame.area() > MAX_DIRECT_AREA && !size.contains(&1) => {
            [Taps::Box, Taps::Box]
        }
        (_, Taps::Separable(factors)) => factors.clone().map(Taps::Weights),
        _ => return in_parts(gpu, pass, sink, out).await,
    };
    // With the rows of the halo too, and whole quads in each, so that the second sweep meets no edge.
    let extended = [output[0] + size[0] - 1, output[1].next_multiple_of(4)];
    let along_rows =
        Pass { frame: Frame { size: [1, size[1]], start, output: extended, ..pass.frame }, taps: row, ..pass.clone() };
    let (buffer, planes) = scratch(gpu, &along_rows)?;
    in_parts(gpu, &along_rows, &along_rows.plain_sink(), &buffer).await?;
    let along_columns =
        Pass { planes, frame: Frame::inside([size[0], 1], output), taps: column, task: pass.task.clone() };
    in_parts(gpu, &along_columns, sink, out).await
}

/// Memory for the results of a pass, and the array that reads it.
fn scratch(gpu: &Gpu, pass: &Pass) -> Result<(Buffer, DynArray)> {
    scratch_of(gpu, &pass.planes, pass.result_type(), &pass.result_shape())
}

fn scratch_of(gpu: &Gpu, beside: &DynArray, dtype: DType, shape: &[usize]) -> Result<(Buffer, DynArray)> {
    let bytes = element_count(shape, dtype)? * dtype.size();
    let buffer = gpu.allocate(bytes as u64)?;
    let storage = Arc::new(Storage::on_gpu(buffer.clone(), bytes));
    Ok((buffer, DynArray::from_storage(beside.context(), dtype, shape, storage)))
}

/// One sweep, or for a fold whose window no tile holds, one for each part of that.
async fn in_parts(gpu: &Gpu, pass: &Pass, sink: &DynArray, out: &Buffer) -> Result<()> {
    let own_bindings = 1 + pass.taps.arrays().len();
    let fits = |inputs: usize| inputs + own_bindings <= gpu.caps.storage_buffers as usize;
    let inputs =
        |planes: &DynArray| Ok(joint_program(&Vec::from_iter(&Vec::from_iter(planes.parts())))?.0.inputs.len());
    let mut pass = pass.clone();
    if !fits(inputs(&pass.planes)?) {
        let mut parts = Vec::new();
        for part in Vec::from_iter(pass.planes.parts()) {
            parts.push(scratch_copy(Side::Gpu, &part).await?);
        }
        pass.planes = parts[0].clone().with_joint_mask(parts.get(1).cloned())?;
    }
    let too_large = |part: &Region| {
        let size = [0, 1].map(|axis| part.0[axis].len());
        (matches!(pass.task, Task::Fold(_)) && !tile::leaves_room(&pass, size))
            .then_some(usize::from(size[1] > size[0]))
    };
    let parts = Vec::from_iter(cut(&pass.frame.size, too_large));
    if parts.len() == 1 && fits(inputs(&pass.planes)? + sink.program()?.inputs.len()) {
        return sweep::run(gpu, &pass, sink, out).await;
    }
    let (buffer, results) = scratch(gpu, &pass)?;
    for (index, part) in parts.iter().enumerate() {
        let (size, start) = (
            [0, 1].map(|axis| part.0[axis].len()),
            [0, 1].map(|axis| pass.frame.start[axis] + part.0[axis].start as isize),
        );
        let taps = match &pass.taps {
            Taps::Footprint(flags) => Taps::Footprint(flags.within(part)?),
            Taps::Weights(weights) => Taps::Weights(weights.within(part)?),
            taps => taps.clone(),
        };
        let sink = if index == 0 { pass.plain_sink() } else { merging_sink(&pass)? };
        sweep::run(gpu, &Pass { frame: Frame { size, start, ..pass.frame }, taps, ..pass.clone() }, &sink, &buffer)
            .await?;
    }
    write(Target::Gpu(gpu, out), Layout::row_major(sink.shape()), &reading(sink, results.stored()?)?).await
}

/// The sink that folds a part's results with those that are there.
fn merging_sink(pass: &Pass) -> Result<DynArray> {
    let (plain, dtype) = (pass.plain_sink(), pass.result_type());
    let Task::Fold(fold) = pass.task else { return Ok(plain) };
    let previous = Program { nodes: vec![Node::new(Op::Previous, dtype, &[])], pinned: true, ..Program::default() };
    fold.binary_op().apply(DynArray::new(plain.context(), dtype, plain.shape().into(), Ok(previous)), &plain)
}

/// The sink's program by itself, on results in memory.
fn reading(sink: &DynArray, results: &Input) -> Result<DynArray> {
    let mut program = sink.program()?.clone();
    program.replace_given(Op::Load(program.inputs.len()));
    program.inputs.push(results.clone());
    Ok(DynArray::new(sink.context(), sink.dtype(), sink.shape().into(), Ok(program)))
}

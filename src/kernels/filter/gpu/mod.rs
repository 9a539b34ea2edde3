//! A pass on the GPU: the sweeps that it takes, each of which `sweep.rs` runs.

mod shader;
mod sweep;
mod tile;

use std::sync::Arc;

pub(super) use self::tile::takes_window;
use super::pass::{Combiner, Frame, Pass, Taps, Task};
use crate::array::{Input, Layout, Node, Op, Program, Storage, element_count};
use crate::context::Side;
use crate::exec::{Region, Target, cut, joint_program, scratch_copy, write};
use crate::gpu::{Buffer, Gpu};
use crate::{DType, DynArray, Error, Result};

/// A larger box is folded one axis after the other, though that takes a second trip through memory.
const MAX_DIRECT_AREA: u64 = 30;

pub(super) fn check(gpu: &Gpu, pass: &Pass) -> Result<()> {
    match &pass.task {
        Task::Fold(Combiner::Sum) if pass.planes.dtype() == DType::F64 && !gpu.caps.f64 => {
            Err(Error::Unsupported("this filter computes in float64, which the device lacks; cast to float32".into()))
        }
        _ if !takes_window(gpu, pass) => Err(Error::Unsupported("no workgroup holds the filter's window".into())),
        Task::Reduce(operator) => operator.check_gpu(gpu, 1),
        _ => Ok(()),
    }
}

/// Where a sink stores: a view of a buffer.
#[derive(Clone, Copy)]
struct Output<'a> {
    sink: &'a DynArray,
    buffer: &'a Buffer,
    view: &'a Layout,
}

/// In bands, for each of which a buffer holds what one sweep leaves to the next.
pub(super) async fn run(gpu: &Gpu, pass: &Pass, sink: &DynArray, buffer: &Buffer) -> Result<()> {
    let (whole, frame) = (Layout::row_major(sink.shape()), pass.frame);
    let too_large = |band: &Region| {
        let [planes, rows, columns] = [0, 1, 2].map(|axis| band.0[axis].len() as u64);
        let covered = (rows + frame.size[0] as u64 - 1).min(pass.planes.shape()[1] as u64 + 2);
        let bytes = (planes * columns.next_multiple_of(4)).saturating_mul(covered * pass.result_type().size() as u64);
        let axes = if rows > frame.size[0] as u64 || planes > 1 { 0..2 } else { 2..3 };
        band.outermost(axes).filter(|_| bytes > gpu.caps.max_buffer)
    };
    for band in Vec::from_iter(cut(&whole.shape, too_large)) {
        let start = [0, 1].map(|side| frame.start[side] + band.0[1 + side].start as isize);
        let frame = Frame { start, output: [1, 2].map(|axis| band.0[axis].len()), ..frame };
        let pass = Pass { planes: pass.planes.slice_axis(0, band.0[0].clone())?, frame, ..pass.clone() };
        axis_by_axis(gpu, &pass, Output { sink: &sink.within(&band)?, buffer, view: &band.of(&whole) }).await?;
    }
    Ok(())
}

async fn axis_by_axis(gpu: &Gpu, pass: &Pass, output: Output<'_>) -> Result<()> {
    let is_small_box = matches!(pass.taps, Taps::Box) && pass.frame.area() <= MAX_DIRECT_AREA;
    let Some([along, down]) = pass.by_axes().filter(|_| !is_small_box) else {
        return in_parts(gpu, pass, output).await;
    };
    let (buffer, planes) = scratch(gpu, &along)?;
    in_parts(gpu, &along, Output { sink: &along.plain_sink(), buffer: &buffer, view: &planes.stored()?.layout })
        .await?;
    in_parts(gpu, &Pass { planes, ..down }, output).await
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
async fn in_parts(gpu: &Gpu, pass: &Pass, output: Output<'_>) -> Result<()> {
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
        pass.planes = DynArray::from_parts(&parts)?;
    }
    let too_large = |part: &Region| {
        let size = [0, 1].map(|axis| part.0[axis].len());
        (matches!(pass.task, Task::Fold(_)) && !tile::leaves_room(&pass, size))
            .then_some(usize::from(size[1] > size[0]))
    };
    let parts = Vec::from_iter(cut(&pass.frame.size, too_large));
    if parts.len() == 1 && fits(inputs(&pass.planes)? + output.sink.program()?.inputs.len()) {
        return sweep::run(gpu, &pass, output).await;
    }
    let (buffer, results) = scratch(gpu, &pass)?;
    for (index, part) in parts.iter().enumerate() {
        let size = [0, 1].map(|side| part.0[side].len());
        let start = [0, 1].map(|side| pass.frame.start[side] + part.0[side].start as isize);
        let taps = match &pass.taps {
            Taps::Footprint(flags) => Taps::Footprint(flags.within(part)?),
            Taps::Weights(weights) => Taps::Weights(weights.within(part)?),
            taps => taps.clone(),
        };
        let sink = if index == 0 { pass.plain_sink() } else { merging_sink(&pass)? };
        let partial = Output { sink: &sink, buffer: &buffer, view: &results.stored()?.layout };
        sweep::run(gpu, &Pass { frame: Frame { size, start, ..pass.frame }, taps, ..pass.clone() }, partial).await?;
    }
    write(Target::Gpu(gpu, output.buffer), output.view.clone(), &reading(output.sink, results.stored()?)?).await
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

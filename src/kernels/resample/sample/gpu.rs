//! Sampling on the GPU: a sweep over the results, whose source gives their coordinates.

use std::ops::Range;

use super::Plan;
use crate::array::{Layout, Storage};
use crate::context::Side;
use crate::cpu::split;
use crate::exec::{Source, SourceKey, Sweep, Target, WindowPlan, bytes_to_bind, scratch_copy, write, write_sweep};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Shader, include_wgsl};
use crate::kernels::resample::Resampling;
use crate::kernels::resample::real::{self, Real, with_real};
use crate::{BinaryOp, DType, DynArray, Edge, Result};

/// Of one invocation, with room below the 65,535 of Mesa 22.3.
const MAX_TURNS: usize = 50_000;

/// What a dispatch stores. Where the elements need several bindings, sums and shares add up apart.
#[derive(Clone, Copy)]
enum Part {
    Values,
    Sums,
    Shares,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct SamplePoints {
    source: SourceKey,
    sweep: Sweep,
    /// The method and its working type, unless the kernel only finds positions.
    weighs: Option<(Resampling, DType)>,
}

impl Kernel for SamplePoints {
    const NAME: &'static str = "sample";

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        self.sweep.declare(&mut shader, &self.source);
        shader.include(include_wgsl!("lib/op/int32")).include(include_wgsl!("lib/op/f32"));
        shader.include(include_wgsl!("lib/op/int64")).include(include_wgsl!("lib/op/f64"));
        shader.include(include_wgsl!("lib/op/cast")).include_for(include_wgsl!("lib/divide"), "32");
        shader.include(include_wgsl!("lib/visit")).include(include_wgsl!("lib/edge"));
        shader.include(include_wgsl!("resample/points"));
        let Some((method, dtype)) = self.weighs else {
            shader.include(include_wgsl!("resample/locate"));
            return shader;
        };
        real::declare(&mut shader, dtype);
        shader.flag("BY_AREA", method.is_by_area()).flag("KEEPS_TOTALS", method == Resampling::Sum);
        shader.flag("CUBIC", method == Resampling::Cubic).flag("LANCZOS", method == Resampling::Lanczos);
        let terms = with_real!(dtype, R => R::LANCZOS).iter();
        let series = terms.rfold(String::from("0.0"), |series, term| format!("({series} + {term:e}) * u"));
        shader.line(format_args!("fn lanczos_series(u: Real) -> Real {{ return {series}; }}"));
        shader.include(include_wgsl!("resample/stencil")).include(include_wgsl!("resample/weigh"));
        shader
    }
}

/// Some of the elements, as a dispatch binds them.
struct Piece {
    binding: Binding,
    elements: Range<usize>,
    /// Where the first lies in the binding.
    start: usize,
}

/// The shader's `Params` after the steps.
fn words<R: Real>(plan: &Plan, part: Part, piece: Option<&Piece>) -> Vec<u32> {
    let halves = |bits: u64| [bits as u32, (bits >> 32) as u32];
    let real = |value: f64| halves(R::of(value).bits());
    let (elements, start) = piece.map_or((0..0, 0), |piece| (piece.elements.clone(), piece.start));
    let edge = plan.outside.edge;
    let mut words = vec![edge.unwrap_or(Edge::Constant) as u32, edge.is_some().into(), plan.reads_missing.into()];
    words.extend([part as u32, elements.start as u32, elements.len() as u32, start as u32]);
    words.extend([real(plan.outside.fill.to_f64()), real(plan.method().least_share())].as_flattened());
    words.extend([halves(R::MISSING.bits()), halves(plan.nothing::<R>().bits())].as_flattened());
    for ((len, stencil), reach) in plan.extents.into_iter().zip(plan.stencils).zip(plan.reaches()) {
        let scale = if stencil.method.is_by_area() { stencil.cell.min(1.0) } else { stencil.cell.max(1.0).recip() };
        words.extend([[len as u32, stencil.taps() as u32], halves(reach)].as_flattened());
        words.extend([stencil.radius(), scale, stencil.negligible::<R>(), 0.0].map(real).as_flattened());
    }
    words
}

/// `arrays` are the rows, the columns and the numbers that the shader's `visit` takes, all of the shape of the output.
fn sweep(
    gpu: &Gpu,
    plan: &Plan,
    arrays: [&DynArray; 3],
    (out, dtype): (&Buffer, DType),
    part: Part,
    piece: Option<&Piece>,
) -> Result<()> {
    let [rows, columns] = plan.taps();
    let turns = if piece.is_some() { (rows + 2) * (columns.div_ceil(2) + 1) } else { 1 };
    let (sweep, most) = (write_sweep(gpu), (MAX_TURNS / turns) as u32);
    let bounded = Sweep { min_steps: sweep.min_steps.min(most), max_steps: sweep.max_steps.min(most), ..sweep };
    let (source, view) = (Source::new(&arrays, None)?.stored_as(dtype), Layout::row_major(arrays[0].shape()));
    let windows = WindowPlan { sink: Some((out, &view)), ..bounded.plan(gpu.caps.workgroups, 80 + 30 * turns as u64) };
    let (words, weighs) =
        (with_real!(dtype, R => words::<R>(plan, part, piece)), piece.map(|_| (plan.method(), dtype)));
    for window in source.windows(gpu, &windows)? {
        let (workgroups, steps) = bounded.grid(&window, gpu.caps.workgroups);
        let params = Binding::uniform(&[&[steps], &words[..]].concat());
        let launch = window.launch(workgroups, [params].into_iter().chain(piece.map(|piece| piece.binding.clone())));
        gpu.dispatch(&SamplePoints { source: window.key, sweep, weighs }, launch)?;
    }
    Ok(())
}

/// `inputs` are the rows, the columns and the numbers of the voters.
pub(super) fn locate(gpu: &Gpu, plan: &Plan, inputs: &[DynArray], out: &Buffer) -> Result<()> {
    let of_voters = |axis: usize| inputs[axis].unsqueeze(-1)?.broadcast_to(inputs[2].shape());
    sweep(gpu, plan, [&of_voters(0)?, &of_voters(1)?, &inputs[2]], (out, DType::U32), Part::Values, None)
}

/// Whether the loops of a user's function among coordinates would take turns that the taps need.
pub(super) fn is_evaluated_first(gpu: &Gpu, coordinates: &DynArray) -> Result<bool> {
    Ok(Source::new(&[coordinates], None)?.needs_few_steps(gpu))
}

/// `inputs` are the rows, the columns, the numbers of the planes and their elements.
pub(super) async fn weigh(gpu: &Gpu, plan: &Plan, inputs: &[DynArray], out: &Buffer) -> Result<()> {
    let (planes, table) = (&inputs[2], inputs[3].stored()?);
    let (context, shape, dtype, buffer) = (planes.context(), planes.shape(), table.dtype, table.storage.buffer(gpu)?);
    let mut coordinates = Vec::new();
    for axis in &inputs[..2] {
        let axis = if is_evaluated_first(gpu, axis)? { scratch_copy(Side::Gpu, axis).await? } else { axis.clone() };
        coordinates.push(axis.broadcast_to(shape)?);
    }
    let arrays = [&coordinates[0], &coordinates[1], planes];
    let (offset, len, size) = (table.layout.offset, table.layout.len(), dtype.size());
    let bytes =
        |elements: &Range<usize>| bytes_to_bind(gpu, buffer, offset + elements.start..offset + elements.end, size);
    let piece = |elements: Range<usize>| Piece {
        binding: buffer.read_range(bytes(&elements)),
        start: offset + elements.start - (bytes(&elements).start / size as u64) as usize,
        elements,
    };
    if bytes(&(0..len)).end - bytes(&(0..len)).start <= gpu.caps.max_binding {
        return sweep(gpu, plan, arrays, (out, dtype), Part::Values, Some(&piece(0..len)));
    }
    let added = |part: Part| {
        let totals = gpu.allocate((planes.len() * size) as u64)?;
        let mut pieces = split(0..len, (gpu.caps.max_binding - 2 * gpu.caps.alignment) as usize / size).map(piece);
        pieces.try_for_each(|piece| sweep(gpu, plan, arrays, (&totals, dtype), part, Some(&piece)))?;
        Ok(DynArray::from_storage(context, dtype, shape, Storage::on_gpu(totals, planes.len() * size).into()).pinned())
    };
    let [sums, shares]: [Result<DynArray>; 2] = [Part::Sums, Part::Shares].map(added);
    let (sums, shares) = (sums?, shares?);
    let values = if plan.method() == Resampling::Sum { sums } else { BinaryOp::Divide.apply(sums, &shares)? };
    let (bits, nothing) = (values.bitcast_to(dtype.unsigned())?, with_real!(dtype, R => plan.nothing::<R>().bits()));
    let results = shares.greater(plan.method().least_share())?.select(bits, nothing)?;
    write(Target::Gpu(gpu, out), Layout::row_major(shape), &results).await
}

//! A pass of a resize on the GPU.

use std::ops::Range;

use super::pass::Pass;
use crate::array::{Layout, Storage};
use crate::exec::{
    Fit, Indexing, KERNEL_BINDINGS, Region, Source, SourceKey, Target, WindowPlan, bytes_to_bind, cut, declare_sink,
    write, write_sweep,
};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Launch, Shader, include_wgsl};
use crate::kernels::resample::real::{self, Real, with_real};
use crate::{DynArray, Result};

/// The operations for each tap.
const TAP: u64 = 12;
/// An expression of more operations is copied rather than evaluated for several taps.
const COSTLY: u64 = 4 * TAP;

#[derive(Clone, PartialEq, Eq, Hash)]
struct ResizePass {
    source: SourceKey,
    workgroup_size: u32,
}

impl Kernel for ResizePass {
    const NAME: &'static str = "resize";

    fn shader(&self) -> Shader {
        let (mut shader, dtype) = (Shader::default(), self.source.dtype(0));
        real::declare(&mut shader, dtype);
        self.source.write(&mut shader);
        declare_sink(&mut shader, 2, dtype.size(), false);
        shader.constant("WG_SIZE", self.workgroup_size).include(include_wgsl!("resample/resize"));
        shader
    }
}

pub(super) async fn run(gpu: &Gpu, pass: &Pass, array: &DynArray, out: &Buffer) -> Result<()> {
    let (dtype, len) = (array.dtype(), array.len());
    // A copy that no buffer can hold is made piece by piece.
    let whole = match is_read_in_place(gpu, pass, array)? {
        true => Some(array.clone()),
        false if gpu.check_size(len as u64 * dtype.size() as u64).is_ok() => Some(copy_of(gpu, array, 0..len).await?),
        false => None,
    };
    let room = (gpu.caps.max_binding - 2 * gpu.caps.alignment) as usize / dtype.size();
    let exceeds_binding = |elements: Range<usize>| match &whole {
        Some(whole) => matches!(fit(gpu, whole, elements), Ok(Fit::Cut(_))),
        None => elements.len() > room,
    };
    let shape = [pass.outer, pass.runs(), pass.inner];
    let cost = whole.as_ref().map_or(Ok(0), |whole| whole.program().map(|program| program.cost()))?;
    let (workgroup_size, operations) = (write_sweep(gpu).workgroup_size, TAP + cost);
    let by_work = (gpu.caps.work_per_submit / (operations * pass.width as u64)).min(room as u64) as usize;
    let longest = by_work.clamp(1, 4 * workgroup_size as usize * gpu.caps.workgroups as usize);
    // Cutting the outermost axis keeps the sums of a region in one stretch of the output.
    let regions = cut(&shape, |region| {
        if region.len() > longest || region.0[1].len() * (pass.width + 1) > room {
            return region.outermost(0..3);
        }
        region.outermost(0..2).filter(|_| exceeds_binding(elements_of(pass, region)))
    });
    let mut uploaded: Option<(Range<usize>, Buffer)> = None;
    for region in regions {
        let [planes, runs, columns] = [0, 1, 2].map(|axis| region.0[axis].clone());
        let table = match uploaded.take().filter(|(known, _)| *known == runs) {
            Some((_, table)) => table,
            None => with_real!(dtype, R => upload::<R>(gpu, pass, runs.clone()))?,
        };
        let sums = region.of(&Layout::row_major(&shape)).span();
        let bytes = bytes_to_bind(gpu, out, sums.clone(), dtype.size());
        // The taps of even one row of sums may lie beyond a binding. Then each piece adds those that it has.
        let (mut pieces, mut adds) = (vec![elements_of(pass, &region)], false);
        while let Some(piece) = pieces.pop() {
            let copy;
            let fitted = match &whole {
                Some(whole) => fit(gpu, whole, piece.clone())?,
                None if piece.len() > room => Fit::Cut(0),
                None => {
                    copy = copy_of(gpu, array, piece.clone()).await?;
                    fit(gpu, &copy, 0..piece.len())?
                }
            };
            let Fit::Whole(window) = fitted else {
                let middle = piece.start.midpoint(piece.end);
                pieces.extend([middle..piece.end, piece.start..middle]);
                continue;
            };
            let words = [
                region.len(),
                sums.start - (bytes.start / dtype.size() as u64) as usize,
                runs.len(),
                columns.len(),
                (planes.start * pass.len * pass.inner + columns.start).wrapping_sub(piece.start),
                pass.len * pass.inner,
                pass.inner,
                pass.width,
                std::mem::replace(&mut adds, true).into(),
            ];
            let own = [Binding::uniform(&words.map(|word| word as u32)), table.read(), out.write_range(bytes.clone())];
            let workgroups = region.len().div_ceil(4 * workgroup_size as usize) as u32;
            let work = (region.len() * pass.width) as u64 * operations;
            let launch = Launch { work, ..window.launch(workgroups, own) };
            gpu.dispatch(&ResizePass { source: window.key, workgroup_size }, launch)?;
        }
        uploaded = Some((runs, table));
    }
    Ok(())
}

/// Whether the kernel can evaluate the array as one line, in its loop over the taps, and does not repeat much work so.
fn is_read_in_place(gpu: &Gpu, pass: &Pass, array: &DynArray) -> Result<bool> {
    let program = array.program()?;
    let is_repeated = pass.runs().saturating_mul(pass.width) / pass.len > 1;
    Ok(program.inputs.iter().all(|input| input.layout.reshaped(&[array.len()]).is_some())
        && program.inputs.len() + KERNEL_BINDINGS <= gpu.caps.storage_buffers as usize
        && !Source::new(&[array], None)?.needs_few_steps(gpu)
        && !(is_repeated && program.cost() > COSTLY))
}

/// A stretch of an array that can be viewed as one line.
fn fit(gpu: &Gpu, array: &DynArray, elements: Range<usize>) -> Result<Fit> {
    let (line, stretch) = ([array.len()], Region(vec![elements]));
    let view = |layout: &Layout| stretch.of(&layout.reshaped(&line).unwrap_or_else(|| Layout::row_major(&line)));
    Source::new(&[array], None)?.viewed(&view).fit(gpu, &WindowPlan::unbounded(1), Indexing::Any)
}

/// A stretch of any array's elements, in scratch memory.
async fn copy_of(gpu: &Gpu, array: &DynArray, elements: Range<usize>) -> Result<DynArray> {
    let (bytes, mut next) = (elements.len() * array.dtype().size(), elements.start);
    let buffer = gpu.allocate(bytes as u64)?;
    while next < elements.end {
        let part = array.within(&leading_box(array.shape(), next..elements.end))?;
        let layout = Layout { offset: next - elements.start, ..Layout::row_major(part.shape()) };
        write(Target::Gpu(gpu, &buffer), layout, &part).await?;
        next += part.len();
    }
    Ok(DynArray::from_storage(array.context(), array.dtype(), &[elements.len()], Storage::on_gpu(buffer, bytes).into()))
}

/// The largest box of a shape with which a stretch of its elements starts.
fn leading_box(shape: &[usize], elements: Range<usize>) -> Region {
    let mut stride: usize = shape.iter().product();
    let range = |&extent: &usize| {
        stride /= extent;
        let first = elements.start / stride % extent;
        let count = if elements.start.is_multiple_of(stride) { elements.len() / stride } else { 1 };
        first..first + count.clamp(1, extent - first)
    };
    Region(shape.iter().map(range).collect())
}

/// The stretch of the input that a region of sums reads.
fn elements_of(pass: &Pass, region: &Region) -> Range<usize> {
    let read = Region(vec![region.0[0].clone(), pass.span(&region.0[1]), region.0[2].clone()]);
    read.of(&Layout::row_major(&[pass.outer, pass.len, pass.inner])).span()
}

/// The weights of some runs, and then the first element of each.
fn upload<R: Real>(gpu: &Gpu, pass: &Pass, runs: Range<usize>) -> Result<Buffer> {
    let table = pass.table::<R>(runs, pass.width);
    let mut words = bytemuck::cast_slice::<_, u32>(&table.weights).to_vec();
    words.extend(table.firsts.iter().map(|&first| first as u32));
    gpu.upload(bytemuck::cast_slice(&words))
}

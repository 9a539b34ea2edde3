//! A pass of a resize on the GPU.

use std::ops::Range;

use super::pass::Pass;
use crate::array::Layout;
use crate::context::Side;
use crate::exec::{
    Fit, Indexing, Region, Source, SourceKey, WindowPlan, bytes_to_bind, cut, declare_sink, scratch_copy, write_sweep,
};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Launch, Shader, include_wgsl};
use crate::kernels::resample::real::{self, Real, with_real};
use crate::{DynArray, Result};

/// The operations for each tap.
const TAP: u64 = 12;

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
    let (dtype, line) = (array.dtype(), [array.len()]);
    let is_line = array.program()?.inputs.iter().all(|input| input.layout.reshaped(&line).is_some());
    let array = if is_line { array.clone() } else { scratch_copy(Side::Gpu, array).await? };
    let source = Source::new(&[&array], None)?;
    let source = source.viewed(&|layout| layout.reshaped(&line).unwrap_or_else(|| Layout::row_major(&line)));
    let fit = |elements: &Range<usize>| {
        let part = source.clone().viewed(&|layout| Region(vec![elements.clone()]).of(layout));
        part.fit(gpu, &WindowPlan::unbounded(1), Indexing::Any)
    };
    let shape = [pass.outer, pass.runs(), pass.inner];
    let (workgroup_size, operations) = (write_sweep(gpu).workgroup_size, TAP + array.program()?.cost());
    let room = (gpu.caps.max_binding - 2 * gpu.caps.alignment) as usize / dtype.size();
    let by_work = (gpu.caps.work_per_submit / (operations * pass.width as u64)).min(room as u64) as usize;
    let longest = by_work.clamp(1, 4 * workgroup_size as usize * gpu.caps.workgroups as usize);
    // Cutting the outermost axis keeps the sums of a region in one stretch of the output.
    let regions = cut(&shape, |region| {
        if region.len() > longest || region.0[1].len() * (pass.width + 1) > room {
            return region.outermost(0..3);
        }
        region.outermost(0..2).filter(|_| matches!(fit(&elements_of(pass, region)), Ok(Fit::Cut(_))))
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
            let Fit::Whole(window) = fit(&piece)? else {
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

//! A pass on the CPU. A task streams the rows of a strip through a few rings, which stay in the cache.
//!
//! Every result takes the same arithmetic wherever it lies, so no cut changes a bit.

mod fold;
mod network;
mod rank;
mod reduce;
mod rings;
mod rows;

use std::ops::Range;

use self::rows::{Coding, Rows};
use super::pass::{Pass, Taps, Task};
use crate::array::{Host, Storage, element_count};
use crate::context::Side;
use crate::cpu::{CHUNK, Cpu, STEP, split};
use crate::exec::{BLOCK, CpuSource, Region, Source, cut, scratch_copy};
use crate::{DynArray, Result};

/// The bytes of the rows that a strip keeps: about half of a second-level cache.
const STRIP_BYTES: usize = 256 << 10;
/// The columns of a strip, where the window leaves the choice.
const STRIP_COLUMNS: std::ops::RangeInclusive<usize> = 256..=4096;
/// A task has so many times as many results as its halo has elements, along each axis where those cost as much.
const HALOS: usize = 8;

/// The members of the largest window whose sorting network stays in the cache.
pub(super) const MAX_RANKED: u64 = 2048;

/// What a task makes of the rows of one strip. Rows count from the first of the first window.
trait RowFilter {
    /// Where the elements of a row go, and which of them have a value.
    fn room(&mut self, row: usize) -> (&mut [u8], &mut [u8]);

    /// Takes that row in. From the last row of the first window on, it gives a row of results.
    fn advance(&mut self, row: usize) -> Option<&[u8]>;
}

/// What the tasks of a pass share.
trait Plan: Sync {
    fn coding(&self) -> Coding;

    /// For a strip of so many results in a row.
    fn start(&self, columns: usize) -> Result<Box<dyn RowFilter + '_>>;
}

/// Some results of each row of some planes.
struct Strip<'a> {
    band: Region,
    columns: Range<usize>,
    rows: Vec<&'a mut [u8]>,
}

pub(super) async fn run(cpu: &Cpu, pass: &Pass, sink: &DynArray, out: &mut [u8]) -> Result<()> {
    // Planes with room for only a band or two would repeat their halos, and leave threads without work.
    let halo = pass.frame.size[0] - 1;
    let is_tall = halo > HALOS && 2 * HALOS * halo > pass.frame.output[0];
    let Some([along, down]) = pass.by_axes().filter(|_| is_tall) else { return in_strips(cpu, pass, sink, out).await };
    let (context, dtype, shape) = (pass.planes.context(), along.result_type(), along.result_shape());
    let mut between = Storage::on_host(Host::for_output(context, element_count(&shape, dtype)? * dtype.size())?);
    in_strips(cpu, &along, &along.plain_sink(), between.host_mut()).await?;
    let planes = DynArray::from_storage(context, dtype, &shape, between.into());
    in_strips(cpu, &Pass { planes, ..down }, sink, out).await
}

async fn in_strips(cpu: &Cpu, pass: &Pass, sink: &DynArray, mut out: &mut [u8]) -> Result<()> {
    let mut stored = Vec::new();
    for array in pass.taps.arrays() {
        stored.push(scratch_copy(Side::Cpu, array).await?);
    }
    let taps = stored.iter().map(|array| array.stored()?.storage.host()).collect::<Result<Vec<_>>>()?;
    let members = || members(pass, taps.first().copied());
    let plan: Box<dyn Plan + Send> = match &pass.task {
        Task::Fold(fold) => Box::new(fold::Stages::new(pass, *fold, &taps)),
        Task::Reduce(operator) => Box::new(reduce::AnyOperator::new(pass, operator, members())?),
        Task::Median { .. } | Task::Majority => Box::new(rank::Ranking::new(pass, members())),
    };
    let (source, sink) =
        (Source::new(&[&pass.planes.unmasked()], pass.planes.joint_mask()?.as_ref())?, Source::new(&[sink], None)?);
    let (source, sink, plan) = (source.on_cpu()?, sink.on_cpu()?, &*plan);

    let ([planes, rows, columns], size) = (pass.result_shape(), sink.dtype(0).size());
    let [height, width] = strip_shape(pass, plan.coding().size(pass.planes.dtype()));
    let bands = cut(&[planes, rows], |band| band.outermost(0..2).filter(|_| band.len() > height));
    let strips = bands.flat_map(|band| {
        let strip = |columns| Strip { band: band.clone(), columns, rows: Vec::with_capacity(band.len()) };
        let mut strips = Vec::from_iter(split(0..columns, width).map(strip));
        for row in out.split_off_mut(..band.len() * columns * size).unwrap_or_default().chunks_mut(columns * size) {
            strips.iter_mut().zip(row.chunks_mut(width * size)).for_each(|(strip, part)| strip.rows.push(part));
        }
        strips
    });
    let operations = (height.min(planes * rows) * width) as u64 * (pass.operations() + source.operations_on(1));
    let mut outcome = Ok(());
    let work = |strip| run_strip(pass, plan, [&source, &sink], strip);
    cpu.run(Vec::from_iter(strips).into_iter(), operations, &work, |result| outcome = result.and(outcome.clone()))
        .await;
    outcome
}

/// The row and the column of each element that belongs to a window.
fn members(pass: &Pass, flags: Option<&[u8]>) -> Vec<[usize; 2]> {
    let [rows, columns] = pass.frame.size;
    let is_member = |at: &usize| flags.is_none_or(|flags| flags[4 * at..][..4] != [0; 4]);
    (0..rows * columns).filter(is_member).map(|at| [at / columns, at % columns]).collect()
}

/// The most rows and the columns of a task's results, for elements of `size` bytes.
fn strip_shape(pass: &Pass, size: usize) -> [usize; 2] {
    let (halo, columns) = (pass.frame.size.map(|side| side - 1), pass.frame.output[1]);
    let results = ((STEP / pass.operations()) as usize).clamp(*STRIP_COLUMNS.start(), 2 * CHUNK);
    let least = match (&pass.task, &pass.taps) {
        (Task::Fold(_), Taps::Box) => halo.map(|halo| HALOS * halo),
        (Task::Fold(_), Taps::Separable(_)) => [HALOS * halo[0], 0],
        // Each row of the halo is only loaded, which is little beside the results.
        _ => [0, 0],
    };
    let widest = if pass.result_shape()[..2] == [1, 1] { results } else { results.min(*STRIP_COLUMNS.end()) };
    let width = (STRIP_BYTES / size / pass.frame.size[0]).clamp(*STRIP_COLUMNS.start(), widest).max(least[1]);
    let width = columns.div_ceil(columns.div_ceil(width)).next_multiple_of(64).min(columns);
    [(results / width).max(least[0]).max(1), width]
}

fn run_strip(pass: &Pass, plan: &dyn Plan, [source, sink]: [&CpuSource<'_>; 2], strip: Strip<'_>) -> Result<()> {
    let (Strip { band, columns, rows }, frame) = (strip, &pass.frame);
    let (mut filter, mut outputs) = (plan.start(columns.len())?, rows.into_iter());
    let mut input = Rows::new(pass, source, plan.coding(), columns.clone());
    let (mut writer, sizes) = (sink.reader(0..0), [pass.result_type().size(), sink.dtype(0).size()]);
    for plane in band.0[0].clone() {
        for row in 0..band.0[1].len() + frame.size[0] - 1 {
            let (values, mask) = filter.room(row);
            input.read(plane, band.0[1].start + row, values, mask);
            let Some(results) = filter.advance(row) else { continue };
            let (out, result_row) = (outputs.next().unwrap_or_default(), band.0[1].start + row + 1 - frame.size[0]);
            let first = (plane * frame.output[0] + result_row) * frame.output[1] + columns.start;
            writer.seek(first..first + columns.len());
            for (out, given) in out.chunks_mut(BLOCK * sizes[1]).zip(results.chunks(BLOCK * sizes[0])) {
                writer.advance_given(&given[..out.len() / sizes[1] * sizes[0]], out);
            }
        }
    }
    Ok(())
}

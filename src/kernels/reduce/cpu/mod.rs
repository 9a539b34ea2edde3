//! Any operator on the CPU. Consecutive elements go to the operator's own loop; columns go, as on the GPU, to rows of slots.
//!
//! How a domain is cut depends on its shape alone, so results do not depend on the number of threads.

#[cfg(feature = "filter")]
mod columns;
#[cfg(feature = "scan")]
mod running;
pub(crate) mod scaled;
mod twin;
mod walk;
mod words;

use std::iter::once;
use std::ops::Range;

#[cfg(feature = "filter")]
pub(crate) use columns::Columns;
#[cfg(feature = "scan")]
pub(crate) use running::Stretch;
use twin::Slots;
pub(crate) use twin::{Block, Monoid, State, Twin, Wanted};
use walk::Walk;
#[cfg(any(feature = "vectors", feature = "filter"))]
pub(crate) use words::convert;
#[cfg(feature = "scan")]
pub(crate) use words::words_of;
pub(crate) use words::{scalar_of, store, word_of};

use super::segments::{Capacity, Plan, plans};
use super::{Extents, Lines, Operator, Run};
use crate::Result;
use crate::cpu::{CHUNK, Cpu, split};
use crate::exec::{BLOCK, CpuSource};

/// The position of no element.
pub(crate) const NOWHERE: u64 = i64::MAX as u64;

/// Slabs of up to this many elements are turned in the cache, so that many of them share the vectors.
const SMALL_SLAB: usize = 128;
/// Narrow rows are folded to about this many slots: enough vectors to hide the latency of an addition.
const FOLDED_WIDTH: usize = 128;
/// At least so many folds make any width a whole number of unrolled vector steps.
const MIN_FOLDS: usize = 16;
/// The most steps of a slot, which bounds its serial rounding error and the time of a task.
const MAX_STEPS: usize = CHUNK / FOLDED_WIDTH;
/// With fewer tiles than this, the rows of each are shared among threads in as many parts.
const MIN_TASKS: usize = 64;

pub(crate) const SEGMENT_CAPACITY: Capacity = Capacity {
    run_elements: CHUNK / 4,
    piece_runs: 512,
    piece_elements: CHUNK,
    plan_pieces: 256,
    plan_elements: CHUNK,
};

/// Some columns of one slab.
#[derive(Clone, Copy)]
struct Tile {
    slab: usize,
    column: usize,
    columns: usize,
}

/// The states of a tile over some of its rows: a `line` if the box has one column, and `slots` otherwise.
#[derive(Default)]
struct Partial {
    line: State,
    slots: Slots,
}

/// One reduction of a box that is not empty.
struct Driver<'a> {
    cpu: &'a Cpu,
    source: &'a CpuSource<'a>,
    operator: &'a Operator,
    extents: Extents,
    /// Rows in one step, a power of two. It is 1 unless a tile has all the columns.
    folds: usize,
    /// Rows in one task.
    task_rows: usize,
}

pub(super) async fn state_of_whole(cpu: &Cpu, source: &CpuSource<'_>, operator: &Operator) -> State {
    let (extents, mut state) = (Extents { outer: 1, reduced: source.len(), inner: 1 }, State::default());
    Driver::new(cpu, source, operator, extents).in_parts(&mut |_, total| state = total.line).await;
    state
}

/// Writes the results of a box.
pub(super) async fn reduce(cpu: &Cpu, lines: &Lines, operator: &Operator, out: &mut [u8]) -> Result<()> {
    operator.check_cpu()?;
    let (source, extents) = (lines.source()?, lines.extents());
    let source = &source.on_cpu()?;
    let (driver, size) = (Driver::new(cpu, source, operator, extents), operator.result_bytes());
    let Extents { reduced, inner, .. } = extents;
    if reduced > driver.task_rows {
        let mut walk = Walk::new(source, operator);
        let write = &mut |tile: Tile, total: Partial| {
            walk.slots = total.slots;
            driver.finish(
                &mut walk,
                total.line,
                &mut out[(tile.slab * inner + tile.column) * size..][..tile.columns * size],
            );
        };
        driver.in_parts(write).await;
        return Ok(());
    }
    let task_results = inner.min(BLOCK) * (CHUNK / inner.min(BLOCK) / reduced).max(1);
    let work = |(results, mut out): (Range<usize>, &mut [u8])| {
        let mut walk = Walk::new(source, operator);
        if reduced * inner <= SMALL_SLAB {
            return walk.small_slabs(extents, results, out);
        }
        for tile in driver.tiles(results) {
            let (line, own);
            (line, (own, out)) = (driver.walk(&mut walk, tile, 0..reduced), out.split_at_mut(tile.columns * size));
            driver.finish(&mut walk, line, own);
        }
    };
    let tasks = split(0..extents.results(), task_results).zip(out.chunks_mut(task_results * size));
    cpu.run(tasks, operator.operations_on(source, task_results * reduced), &work, |()| ()).await;
    Ok(())
}

/// Hands the state of each piece of a segment to `join`.
pub(super) async fn states_of_segments(
    cpu: &Cpu,
    source: &CpuSource<'_>,
    runs: &[Run],
    operator: &Operator,
    join: &mut (dyn FnMut(usize, State) + Send),
) {
    let work = |plan: Plan| {
        let mut walk = Walk::new(source, operator);
        let states = plan.pieces.iter().map(|piece| {
            (piece.segment, walk.line(&mut plan.runs_of(piece).iter().map(|run| run.elements.clone()), 0))
        });
        states.collect::<Vec<_>>()
    };
    let (plans, operations) = (plans(runs, 0..source.len(), SEGMENT_CAPACITY), operator.operations_on(source, CHUNK));
    cpu.run(plans, operations, &work, |states| states.into_iter().for_each(|(segment, state)| join(segment, state)))
        .await;
}

impl Operator {
    pub(crate) fn result_bytes(&self) -> usize {
        self.text.outputs * self.result.size()
    }

    /// The twins take about a quarter of the shader's operations beyond the first 8, which hide behind the loads.
    pub(crate) fn operations_on(&self, source: &CpuSource<'_>, elements: usize) -> u64 {
        source.operations_on(elements) + self.text.operations.saturating_sub(8) / 4 * elements.min(source.len()) as u64
    }
}

impl<'a> Driver<'a> {
    fn new(cpu: &'a Cpu, source: &'a CpuSource<'a>, operator: &'a Operator, extents: Extents) -> Driver<'a> {
        let Extents { outer, reduced, inner } = extents;
        let folds = match inner * MIN_FOLDS <= BLOCK {
            true => (FOLDED_WIDTH / inner).max(MIN_FOLDS).min(reduced / 16).max(1).next_power_of_two(),
            false => 1,
        };
        let parts = if outer * inner.div_ceil(BLOCK) < MIN_TASKS { MIN_TASKS } else { 1 };
        let task_rows =
            reduced.div_ceil(parts).max(CHUNK / inner.min(BLOCK)).next_multiple_of(folds).min(MAX_STEPS * folds);
        Driver { cpu, source, operator, extents, folds, task_rows }
    }

    fn tiles(&self, mut results: Range<usize>) -> impl Iterator<Item = Tile> + use<> {
        let inner = self.extents.inner;
        std::iter::from_fn(move || {
            let (slab, column) = (results.start / inner, results.start % inner);
            let columns = (inner - column).min(results.len()).min(BLOCK);
            results.start += columns;
            (columns > 0).then_some(Tile { slab, column, columns })
        })
    }

    /// Gives the state of a line, or leaves those of columns in the walk's slots.
    fn walk(&self, walk: &mut Walk<'_>, tile: Tile, rows: Range<usize>) -> State {
        if self.extents.inner > 1 {
            walk.rows(self.extents, self.folds, tile, rows);
            return State::default();
        }
        let origin = tile.slab * self.extents.reduced;
        walk.line(&mut once(origin + rows.start..origin + rows.end), origin)
    }

    fn finish(&self, walk: &mut Walk<'_>, line: State, out: &mut [u8]) {
        let Operator { twin, result, .. } = self.operator;
        if self.extents.inner > 1 {
            return walk.finish(self.extents.inner, out);
        }
        for (output, out) in out.chunks_mut(result.size()).enumerate() {
            store(*result, &[twin.finish(line, output)], out);
        }
    }

    /// Shares the rows of each tile among tasks, and merges their states in a balanced tree.
    async fn in_parts(&self, each: &mut (dyn FnMut(Tile, Partial) + Send)) {
        let (Extents { reduced, inner, .. }, twin) = (self.extents, &self.operator.twin);
        let task_rows = self.task_rows;
        let parts = move |tile| std::iter::repeat(tile).zip(split(0..reduced, task_rows));
        let work = |(tile, rows): (Tile, Range<usize>)| {
            let (mut walk, end) = (Walk::new(self.source, self.operator), rows.end);
            let line = self.walk(&mut walk, tile, rows);
            (tile, end, Partial { line, slots: walk.slots })
        };
        // As the digits of a binary counter, these stand for ever fewer parts.
        let mut earlier: Vec<Partial> = Vec::new();
        let join = |(tile, end, mut partial): (Tile, usize, Partial)| {
            let merges = if end == reduced { earlier.len() } else { (end / self.task_rows).trailing_zeros() as usize };
            for other in earlier.drain(earlier.len() - merges..).rev() {
                match inner {
                    1 => partial.line = twin.merge(other.line, partial.line),
                    _ => twin.merge_slots(&mut partial.slots, &other.slots),
                }
            }
            if end == reduced { each(tile, partial) } else { earlier.push(partial) }
        };
        let operations = self.operator.operations_on(self.source, self.task_rows.min(reduced) * inner.min(BLOCK));
        self.cpu.run(self.tiles(0..self.extents.results()).flat_map(parts), operations, &work, join).await;
    }
}

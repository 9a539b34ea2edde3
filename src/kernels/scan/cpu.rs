//! A scan on the CPU. Tasks find their totals, those are merged in order, and the tasks then write their results.
//!
//! How a box is cut depends on its shape alone, so results do not depend on the number of threads.

use std::ops::Range;

use super::Running;
use crate::Result;
use crate::cpu::{CHUNK, Cpu, split};
use crate::exec::{BLOCK, CpuSource};
use crate::kernels::reduce::cpu::{Block, State, Stretch, store, words_of};
use crate::kernels::reduce::{Extents, Lines, Operator};
use crate::task::yield_now;

/// So many tasks for each thread go through both passes together, so that the second finds its elements in the cache.
const ROUND: usize = 16;
/// With at least so many tasks of whole lines, a task may have so many chunks, which spares the pass for the totals.
const MANY: usize = 16;

/// Some columns of some rows. Those count through all slabs, and are whole slabs or a part of one.
struct Task {
    rows: Range<usize>,
    columns: Range<usize>,
}

/// The states of a task's columns, and for each whether a segment starts within the task.
struct Totals {
    states: Vec<u64>,
    restarts: Vec<bool>,
}

struct Scanner<'a> {
    source: &'a CpuSource<'a>,
    running: &'a Running,
    extents: Extents,
}

/// Writes the scan of lines that are not empty, in row-major order.
pub(super) async fn scan(cpu: &Cpu, lines: &Lines, running: &Running, out: &mut [u8]) -> Result<()> {
    let operator = &running.operator;
    operator.check_cpu()?;
    let (source, extents) = (lines.source()?, lines.extents());
    let scanner = Scanner { source: &source.on_cpu()?, running, extents };
    let (task_rows, task_columns) = task_shape(extents);
    let operations = 2 * operator.operations_on(scanner.source, task_rows * task_columns);
    let threads = cpu.busy_threads(scanner.source.len() as u64);
    let mut tasks = tasks(extents, operator.result_bytes(), out).peekable();
    // For each tile of columns, the states at the end of its latest task.
    let mut carries = vec![Vec::new(); extents.inner.div_ceil(task_columns)];
    while tasks.peek().is_some() {
        let (round, outs): (Vec<_>, Vec<_>) = tasks.by_ref().take(ROUND * threads).unzip();
        let mut starts = vec![Vec::new(); round.len()];
        if task_rows < extents.reduced {
            let mut places = round.iter().zip(&mut starts);
            let join = |totals: Totals| {
                let Some((task, start)) = places.next() else { return };
                let carry = &mut carries[task.columns.start / task_columns];
                if !task.rows.start.is_multiple_of(extents.reduced) {
                    *start = std::mem::take(carry);
                }
                *carry = scanner.joined(start, totals);
            };
            cpu.run(round.iter(), operations, &|task| scanner.totals(task), join).await;
        }
        let write = |((task, out), start): ((Task, Vec<&mut [u8]>), Vec<u64>)| scanner.write(&task, start, out);
        cpu.run(round.into_iter().zip(outs).zip(starts), operations, &write, drop).await;
        if tasks.peek().is_some() {
            yield_now().await;
        }
    }
    Ok(())
}

/// The most rows and columns of a task.
fn task_shape(Extents { outer, reduced, inner }: Extents) -> (usize, usize) {
    let columns = inner.min((CHUNK / reduced / BLOCK).max(1) * BLOCK);
    let rows = CHUNK / columns;
    let are_many = outer * inner.div_ceil(columns) >= MANY && reduced <= MANY * rows;
    (if reduced <= rows || are_many { (rows / reduced).max(1) * reduced } else { rows }, columns)
}

/// The tasks in the order of their rows, each with its memory: one stretch if it has all columns, or one for each row.
fn tasks(extents: Extents, size: usize, mut out: &mut [u8]) -> impl Iterator<Item = (Task, Vec<&mut [u8]>)> {
    let (Extents { outer, reduced, inner }, (task_rows, task_columns)) = (extents, task_shape(extents));
    let bands = split(0..outer * reduced, task_rows.max(reduced)).flat_map(move |slabs| split(slabs, task_rows));
    bands.flat_map(move |rows| {
        let band = out.split_off_mut(..rows.len() * inner * size).unwrap_or_default();
        let mut rest = Vec::from_iter(band.chunks_mut(if task_columns == inner { usize::MAX } else { inner * size }));
        split(0..inner, task_columns).map(move |columns| {
            let bytes = columns.len() * size * if task_columns == inner { rows.len() } else { 1 };
            let own = rest.iter_mut().map(|row| row.split_off_mut(..bytes).unwrap_or_default()).collect();
            (Task { rows: rows.clone(), columns }, own)
        })
    })
}

impl Scanner<'_> {
    fn identities(&self, count: usize) -> Vec<u64> {
        let twin = &self.running.operator.twin;
        twin.identity()[..twin.words()].repeat(count)
    }

    /// Calls `visit` in row-major order for blocks of a task, with the columns that each has, counted within the task.
    fn walk(&self, task: &Task, visit: &mut dyn FnMut(Range<usize>, &Block<'_>)) {
        let (Extents { reduced, inner, .. }, width) = (self.extents, task.columns.len());
        let Operator { dtype, skip_nan, .. } = self.running.operator;
        let mut reader = self.source.reader(0..0);
        for rows in split(task.rows.clone(), if width == inner { (BLOCK / inner).max(1) } else { 1 }) {
            for columns in split(0..width, BLOCK) {
                let start = rows.start * inner + task.columns.start + columns.start;
                reader.seek(start..start + rows.len() * columns.len());
                reader.advance();
                visit(
                    columns,
                    &Block { reader: &reader, dtype, skip_nan, first_position: (rows.start % reduced) as u64 },
                );
            }
        }
    }

    fn stretch<'a>(&self, block: &'a Block<'_>, widened: &'a mut Vec<u64>) -> Stretch<'a> {
        let Running { marks, exclusive, .. } = *self.running;
        Stretch {
            values: words_of(block.reader, block.dtype, widened),
            marks: block.reader.mask(),
            has_value: marks.has_value,
            starts_segment: marks.starts_segment,
            first_row: block.first_position as usize,
            rows: self.extents.reduced,
            skip_nan: block.skip_nan,
            exclusive,
            output: 0,
        }
    }

    /// Nothing for a task that ends its lines.
    fn totals(&self, task: &Task) -> Totals {
        let (twin, marks) = (&self.running.operator.twin, self.running.marks);
        let width = if task.rows.end.is_multiple_of(self.extents.reduced) { 0 } else { task.columns.len() };
        let (mut states, mut restarts) = (self.identities(width), vec![false; width]);
        let (words, mut widened) = (twin.words(), Vec::new());
        let mut add = |_, block: &Block<'_>| {
            let mut state = state_of(&states[..words]);
            if width == 1 && block.reader.mask().is_none() && twin.take(&mut state, block) {
                return states.copy_from_slice(&state[..words]);
            }
            twin.scan(&mut states, self.stretch(block, &mut widened), &mut []);
            let starts = |&mark: &u8| mark & marks.starts_segment != 0;
            match (block.reader.mask().filter(|_| marks.has_restarts()), &mut restarts[..]) {
                (None, _) => {}
                (Some(mask), [only]) => *only |= mask.iter().fold(false, |any, mark| any | starts(mark)),
                (Some(mask), all) => mask
                    .chunks(width)
                    .for_each(|row| all.iter_mut().zip(row).for_each(|(any, mark)| *any |= starts(mark))),
            }
        };
        if width > 0 {
            self.walk(task, &mut add);
        }
        Totals { states, restarts }
    }

    /// The states after a task that starts from `start`, which is empty at the start of a line.
    fn joined(&self, start: &[u64], Totals { mut states, restarts }: Totals) -> Vec<u64> {
        let (twin, words) = (&self.running.operator.twin, self.running.operator.twin.words());
        for ((own, start), restarts) in states.chunks_mut(words).zip(start.chunks(words)).zip(restarts) {
            if !restarts {
                own.copy_from_slice(&twin.merge(state_of(start), state_of(own))[..words]);
            }
        }
        states
    }

    fn write(&self, task: &Task, start: Vec<u64>, out: Vec<&mut [u8]>) {
        let Operator { twin, result, text, .. } = &self.running.operator;
        let mut states = if start.is_empty() { self.identities(task.columns.len()) } else { start };
        let (mut stretches, mut rest): (_, &mut [u8]) = (out.into_iter(), &mut []);
        let (words, mut widened, mut results) = (twin.words(), Vec::new(), Vec::new());
        self.walk(task, &mut |columns, block| {
            if rest.is_empty() {
                rest = stretches.next().unwrap_or_default();
            }
            let (stretch, outputs) = (self.stretch(block, &mut widened), text.outputs);
            let (len, states) = (stretch.values.len(), &mut states[columns.start * words..columns.end * words]);
            let out = rest.split_off_mut(..len * outputs * result.size()).unwrap_or_default();
            if outputs == 1 && result.size() == 8 {
                return twin.scan(states, stretch, bytemuck::cast_slice_mut(out));
            }
            results.resize(len * outputs, 0);
            for (output, results) in results.chunks_mut(len).enumerate().skip(1) {
                twin.scan(&mut states.to_vec(), Stretch { output, ..stretch }, results);
            }
            twin.scan(states, stretch, &mut results[..len]);
            if outputs > 1 {
                let planes = std::mem::take(&mut results);
                (0..len).for_each(|at| results.extend((0..outputs).map(|output| planes[output * len + at])));
            }
            store(*result, &results, out);
        });
    }
}

fn state_of(words: &[u64]) -> State {
    std::array::from_fn(|word| words.get(word).copied().unwrap_or_default())
}

//! The loops that scan a block with a monoid. States meet in the order of their elements.

use std::array::from_fn;

use super::twin::{Monoid, Wanted};
use crate::cpu::{hot, simd};
use crate::exec::ALL_LIVE;

/// At most a block of elements to scan: whole rows, with one element for each of the states.
#[derive(Clone, Copy)]
pub(crate) struct Stretch<'a> {
    pub(crate) values: &'a [u64],
    pub(crate) marks: Option<&'a [u8]>,
    /// The bits of a mark that say so, or 0 if none do.
    pub(crate) has_value: u8,
    pub(crate) starts_segment: u8,
    /// The place of its first row in a line. After so many `rows` the next lines start.
    pub(crate) first_row: usize,
    pub(crate) rows: usize,
    pub(crate) skip_nan: bool,
    pub(crate) exclusive: bool,
    /// Which of an operator's results is wanted.
    pub(crate) output: usize,
}

/// With fewer columns, setting up a loop over vectors takes longer than its turns do.
const NARROW: usize = 8;

pub(super) fn scan<const N: usize>(monoid: &impl Monoid<N>, states: &mut [u64], stretch: Stretch, results: &mut [u64]) {
    let states = states.as_chunks_mut::<N>().0;
    // To keep its code small, WebAssembly has the loop that can do everything, and one more for the simplest states.
    if cfg!(target_arch = "wasm32") && N == 1 && states.len() < NARROW {
        hot(|| Loops::<_, N, false> { monoid, stretch }.narrow_columns(states, results));
    } else if cfg!(target_arch = "wasm32") {
        Loops::<_, N, false> { monoid, stretch }.columns(states, results);
    } else if stretch.marks.is_none() && !stretch.skip_nan {
        Loops::<_, N, true> { monoid, stretch }.fastest(states, results);
    } else {
        Loops::<_, N, false> { monoid, stretch }.fastest(states, results);
    }
}

/// If `PLAIN`, every element counts and none starts a segment.
struct Loops<'a, M, const N: usize, const PLAIN: bool> {
    monoid: &'a M,
    stretch: Stretch<'a>,
}

impl<M: Monoid<N>, const N: usize, const PLAIN: bool> Loops<'_, M, N, PLAIN> {
    fn fastest(self, states: &mut [[u64; N]], results: &mut [u64]) {
        match states {
            [state] if results.is_empty() => *state = self.lines::<false>(*state, results),
            [state] => *state = self.lines::<true>(*state, results),
            _ if states.len() < NARROW => self.narrow_columns(states, results),
            _ => simd(
                #[inline(always)]
                || self.columns(states, results),
            ),
        }
    }

    #[inline(always)]
    fn marks(&self) -> &[u8] {
        &self.stretch.marks.unwrap_or(&ALL_LIVE)[..self.stretch.values.len()]
    }

    #[inline(always)]
    fn lift(&self, value: u64, mark: u8, row: usize) -> [u64; N] {
        let Stretch { has_value, skip_nan, .. } = self.stretch;
        let skipped = ((has_value != 0) & (mark & has_value == 0)) | (skip_nan & f64::from_bits(value).is_nan());
        self.monoid.lift_unless(!PLAIN & skipped, value, row as u64)
    }

    #[inline(always)]
    fn finish(&self, before: [u64; N], after: [u64; N]) -> u64 {
        let wanted = Wanted { output: self.stretch.output, pitch: 1 };
        self.monoid.finish(if self.stretch.exclusive { before } else { after }, wanted)
    }

    /// Adds one element, and gives its result.
    #[inline(always)]
    fn step(&self, state: &mut [u64; N], value: u64, mark: u8, row: usize) -> u64 {
        let restarts = !PLAIN & (mark & self.stretch.starts_segment != 0);
        let before = if restarts { self.monoid.identity() } else { *state };
        *state = self.monoid.merge(before, self.lift(value, mark, row));
        self.finish(before, *state)
    }

    /// Adds four. They first meet each other, so that only one merge in four waits for the one before it.
    #[inline(always)]
    fn four_steps(&self, state: &mut [u64; N], values: [u64; 4], marks: [u8; 4], row: usize) -> [u64; 4] {
        let [a, b, c, d] = values;
        if !PLAIN && u32::from_ne_bytes(marks) & u32::from_ne_bytes([self.stretch.starts_segment; 4]) != 0 {
            return from_fn(|at| self.step(state, values[at], marks[at], row + at));
        }
        let (start, monoid, a) = (*state, self.monoid, self.lift(a, marks[0], row));
        let b = monoid.merge(a, self.lift(b, marks[1], row + 1));
        let c = monoid.merge(b, self.lift(c, marks[2], row + 2));
        *state = monoid.merge(start, monoid.merge(c, self.lift(d, marks[3], row + 3)));
        let [a, b, c] = [monoid.merge(start, a), monoid.merge(start, b), monoid.merge(start, c)];
        [self.finish(start, a), self.finish(a, b), self.finish(b, c), self.finish(c, *state)]
    }

    #[inline(never)]
    fn lines<const WRITES: bool>(self, mut state: [u64; N], results: &mut [u64]) -> [u64; N] {
        let (Stretch { values, first_row: mut row, rows, .. }, marks, mut at) = (self.stretch, self.marks(), 0);
        let results = &mut results[..if WRITES { values.len() } else { 0 }];
        while at < values.len() {
            let end = values.len().min(at + (rows - row));
            if row == 0 {
                state = self.monoid.identity();
            }
            while at + 4 <= end {
                let (quad, marks) = (values[at..at + 4].as_chunks().0[0], marks[at..at + 4].as_chunks().0[0]);
                let four = self.four_steps(&mut state, quad, marks, row);
                if WRITES {
                    results[at..at + 4].copy_from_slice(&four);
                }
                (at, row) = (at + 4, row + 4);
            }
            while at < end {
                let result = self.step(&mut state, values[at], marks[at], row);
                if WRITES {
                    results[at] = result;
                }
                (at, row) = (at + 1, row + 1);
            }
            row = 0;
        }
        state
    }

    /// One column after another, each with its state in registers.
    #[cfg_attr(target_arch = "wasm32", inline(always))]
    #[cfg_attr(not(target_arch = "wasm32"), inline(never))]
    fn narrow_columns(self, states: &mut [[u64; N]], results: &mut [u64]) {
        let (Stretch { values, first_row, rows, .. }, marks, width) = (self.stretch, self.marks(), states.len());
        for (column, kept) in states.iter_mut().enumerate() {
            let (mut state, mut row, mut at) = (*kept, first_row, column);
            while at < values.len() {
                let end = values.len().min(at + (rows - row) * width);
                if row == 0 {
                    state = self.monoid.identity();
                }
                while at < end {
                    let result = self.step(&mut state, values[at], marks[at], row);
                    if let Some(out) = results.get_mut(at) {
                        *out = result;
                    }
                    (at, row) = (at + width, row + 1);
                }
                row = 0;
            }
            *kept = state;
        }
    }

    #[inline(always)]
    fn columns(self, states: &mut [[u64; N]], results: &mut [u64]) {
        let (mut row, width) = (self.stretch.first_row, states.len());
        let mut rows_out = results.chunks_mut(width);
        for (values, marks) in self.stretch.values.chunks(width).zip(self.marks().chunks(width)) {
            if row == 0 {
                states.fill(self.monoid.identity());
            }
            let elements = states.iter_mut().zip(values).zip(marks);
            if let Some(out) = rows_out.next() {
                for (((state, &value), &mark), out) in elements.zip(out) {
                    *out = self.step(state, value, mark, row);
                }
            } else {
                for ((state, &value), &mark) in elements {
                    self.step(state, value, mark, row);
                }
            }
            row = if row + 1 == self.stretch.rows { 0 } else { row + 1 };
        }
    }
}

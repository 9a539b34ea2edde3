//! The loops that scan a block with a monoid. States meet in the order of their elements.

use super::twin::{Monoid, Wanted};
use crate::cpu::simd;
use crate::exec::ALL_LIVE;

/// At most a block of elements to scan: whole rows, with one element for each of the states.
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
    /// The results that are wanted of each element, which may be none.
    pub(crate) outputs: usize,
}

/// Below this many columns or rows, starting a loop over them takes longer than its turns do.
const SHORT: usize = 8;
const ONLY: Wanted = Wanted { output: 0, pitch: 1 };

pub(super) fn scan<const N: usize>(
    monoid: &impl Monoid<N>,
    states: &mut [u64],
    stretch: &Stretch,
    results: &mut [u64],
) {
    let states = states.as_chunks_mut::<N>().0;
    // WebAssembly keeps its code small instead.
    if cfg!(target_arch = "wasm32") {
        return any_rows(monoid, states, stretch, results);
    }
    let is_plain = stretch.marks.is_none() && !stretch.skip_nan && stretch.outputs <= 1;
    match states {
        [state] if is_plain && stretch.outputs == 1 && stretch.rows >= SHORT => {
            plain_lines(monoid, state, stretch, results)
        }
        [state] => {
            // A state of its own stays in registers.
            let mut own = [*state];
            any_rows(monoid, &mut own, stretch, results);
            *state = own[0];
        }
        _ if is_plain && states.len() >= SHORT => simd(
            #[inline(always)]
            || plain_columns(monoid, states, stretch, results),
        ),
        _ => any_rows(monoid, states, stretch, results),
    }
}

#[inline(always)]
fn any_rows<const N: usize>(monoid: &impl Monoid<N>, states: &mut [[u64; N]], stretch: &Stretch, results: &mut [u64]) {
    let Stretch { has_value, starts_segment, rows, skip_nan, exclusive, outputs, .. } = *stretch;
    let (mut row, mut column, identity) = (stretch.first_row, 0, monoid.identity());
    for (at, (&value, &mark)) in stretch.values.iter().zip(stretch.marks.unwrap_or(&ALL_LIVE)).enumerate() {
        let skipped = (has_value != 0) & (mark & has_value == 0) | skip_nan & f64::from_bits(value).is_nan();
        let before = if (row == 0) | (mark & starts_segment != 0) { identity } else { states[column] };
        let after = monoid.merge(before, monoid.lift_unless(skipped, value, row as u64));
        let shown = if exclusive { before } else { after };
        match outputs {
            0 => {}
            1 => results[at] = monoid.finish(shown, ONLY),
            _ => (0..outputs).for_each(|output| {
                results[at * outputs + output] = monoid.finish(shown, Wanted { output, ..ONLY });
            }),
        }
        (states[column], column) = (after, column + 1);
        if column == states.len() {
            (row, column) = (if row + 1 == rows { 0 } else { row + 1 }, 0);
        }
    }
}

/// Four elements are first merged with each other, so that only one merge in four waits for the one before it.
fn plain_lines<const N: usize>(
    monoid: &impl Monoid<N>,
    state: &mut [u64; N],
    stretch: &Stretch,
    mut results: &mut [u64],
) {
    let Stretch { mut values, first_row: mut row, rows, exclusive, .. } = *stretch;
    let mut running = *state;
    while let Some(line @ [_, ..]) = values.split_off(..values.len().min(rows - row)) {
        let ((quads, rest), out) = (line.as_chunks::<4>(), results.split_off_mut(..line.len()).unwrap_or_default());
        let (quads_out, rest_out) = out.as_chunks_mut::<4>();
        if row == 0 {
            running = monoid.identity();
        }
        for (quad, out) in quads.iter().zip(quads_out) {
            let (start, mut own) = (running, monoid.lift(quad[0], row as u64));
            for step in 0..4 {
                if step > 0 {
                    own = monoid.merge(own, monoid.lift(quad[step], (row + step) as u64));
                }
                let before = std::mem::replace(&mut running, monoid.merge(start, own));
                out[step] = monoid.finish(if exclusive { before } else { running }, ONLY);
            }
            row += 4;
        }
        for (step, (&value, out)) in rest.iter().zip(rest_out).enumerate() {
            let before = running;
            running = monoid.merge(before, monoid.lift(value, (row + step) as u64));
            *out = monoid.finish(if exclusive { before } else { running }, ONLY);
        }
        row = 0;
    }
    *state = running;
}

#[inline(always)]
fn plain_columns<const N: usize>(
    monoid: &impl Monoid<N>,
    states: &mut [[u64; N]],
    stretch: &Stretch,
    results: &mut [u64],
) {
    let (mut row, mut rows_out) = (stretch.first_row, results.chunks_mut(states.len()));
    for values in stretch.values.chunks(states.len()) {
        if row == 0 {
            states.fill(monoid.identity());
        }
        let out = rows_out.next().unwrap_or_default();
        if stretch.exclusive {
            finish_all(monoid, states, out);
        }
        for (state, &value) in states.iter_mut().zip(values) {
            *state = monoid.merge(*state, monoid.lift(value, row as u64));
        }
        if !stretch.exclusive {
            finish_all(monoid, states, out);
        }
        row = if row + 1 == stretch.rows { 0 } else { row + 1 };
    }
}

#[inline(always)]
fn finish_all<const N: usize>(monoid: &impl Monoid<N>, states: &[[u64; N]], results: &mut [u64]) {
    for (result, &state) in results.iter_mut().zip(states) {
        *result = monoid.finish(state, ONLY);
    }
}

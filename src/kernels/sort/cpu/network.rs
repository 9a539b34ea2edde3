//! Sorting many short lines at once, one in each lane of the vectors, by Batcher's merge exchange.

use crate::cpu::simd;

pub(super) const LANES: usize = 16;

/// Beyond this length its rows leave the cache. Wider words lack a minimum in most vector units, and gain nothing.
pub(super) const LONGEST: usize = 2048;

/// Sorts [`LANES`] lines that follow each other. `rows` has room for one.
pub(super) fn sort(lines: &mut [u32], rows: &mut [[u32; LANES]]) {
    let len = rows.len();
    simd(
        #[inline(always)]
        || {
            for (lane, line) in lines.chunks_exact(len).enumerate().take(LANES) {
                rows.iter_mut().zip(line).for_each(|(row, &item)| row[lane] = item);
            }
            for_each_exchange_round(
                len,
                #[inline(always)]
                |first, width, distance| exchange(rows, first, width, distance),
            );
            for (lane, line) in lines.chunks_exact_mut(len).enumerate().take(LANES) {
                rows.iter().zip(line).for_each(|(row, item)| *item = row[lane]);
            }
        },
    );
}

/// Gives `round` the arguments of each [`exchange`] that it takes to sort `len` rows.
#[inline(always)]
pub(crate) fn for_each_exchange_round(len: usize, mut round: impl FnMut(usize, usize, usize)) {
    let half = len.next_power_of_two() / 2;
    let mut width = half;
    while width > 0 {
        round(0, width, width);
        let mut reach = half;
        while reach > width {
            round(width, width, reach - width);
            reach /= 2;
        }
        width /= 2;
    }
}

/// Orders every other stretch of `width` rows, from the `first`, with the rows that lie `distance` later.
#[inline(always)]
fn exchange(rows: &mut [[u32; LANES]], mut first: usize, width: usize, distance: usize) {
    while first + distance < rows.len() {
        let (lower, upper) = rows[first..].split_at_mut(distance);
        for (lower, upper) in lower[..width].iter_mut().zip(upper) {
            let (a, b) = (*lower, *upper);
            for lane in 0..LANES {
                (lower[lane], upper[lane]) = (a[lane].min(b[lane]), a[lane].max(b[lane]));
            }
        }
        first += 2 * width;
    }
}

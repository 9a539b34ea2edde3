//! The merge path: a matrix's work as one sequence of steps, in which each row's entries precede the row's end.
//!
//! Equal shares of it take equally long whatever the rows' lengths (Merrill and Garland, 2016). A share stores the
//! rows that end in it. What it holds of a row that goes on is its carry, which is added afterwards in a fixed order.

use std::ops::Range;

/// A point on the path: the rows that have ended and the entries that have passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Cut {
    pub(super) row: u32,
    pub(super) entry: u32,
}

impl Cut {
    /// Whether some entries of `self.row` lie before the cut, so that the share that ends here has a carry.
    pub(super) fn splits_row(self, offsets: &[u32]) -> bool {
        self.entry > offsets[self.row as usize]
    }
}

pub(super) fn whole(offsets: &[u32]) -> Range<Cut> {
    let rows = offsets.len() - 1;
    Cut { row: 0, entry: 0 }..Cut { row: rows as u32, entry: offsets[rows] }
}

pub(super) fn steps_of(span: &Range<Cut>) -> usize {
    (span.end.row - span.start.row) as usize + (span.end.entry - span.start.entry) as usize
}

/// Shares of `steps` leave whole the rows of up to this many entries, which spares most matrices any carries.
pub(super) fn longest_unsplit(steps: usize) -> usize {
    steps / 4
}

/// The cuts, both ends included, that part `span` into shares of at most `steps`.
///
/// Each share but the last has at least `steps - longest_unsplit(steps)` steps.
pub(super) fn cuts(offsets: &[u32], span: Range<Cut>, steps: usize) -> Vec<Cut> {
    let next =
        |&from: &Cut| (from != span.end).then(|| advance(offsets, from..span.end, steps, longest_unsplit(steps)));
    std::iter::successors(Some(span.start), next).collect()
}

/// The point `steps` into a span, or the start of its row if at most `unsplit` of that row's entries are in the span.
pub(super) fn advance(offsets: &[u32], Range { start, end }: Range<Cut>, steps: usize, unsplit: usize) -> Cut {
    // A binary search for the last row whose start is within reach.
    let steps_to = |row: usize| (row - start.row as usize) + offsets[row].saturating_sub(start.entry) as usize;
    let (mut row, mut last) = (start.row as usize, (end.row as usize).min(start.row as usize + steps));
    while row < last {
        let middle = last - (last - row) / 2;
        if steps_to(middle) <= steps { row = middle } else { last = middle - 1 }
    }

    let (entry, spare) = (offsets[row].max(start.entry), steps - steps_to(row));
    let left = if row == end.row as usize { end.entry - entry } else { offsets[row + 1] - entry } as usize;
    let reaches_end = row == end.row as usize && left <= spare;
    let taken = if left <= unsplit && !reaches_end { 0 } else { left.min(spare) };
    Cut { row: row as u32, entry: entry + taken as u32 }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::kernels::sparse::bands::spans;

    /// The kernels' workgroup memory, bindings and grids are sized by these bounds.
    fn check_cuts(offsets: &[u32], cuts: &[Cut], span: Range<Cut>, steps: usize, max_rows: usize) {
        assert_eq!((cuts[0], cuts[cuts.len() - 1]), (span.start, span.end));
        for (from, to) in cuts.iter().zip(&cuts[1..]) {
            let (rows, splits) = ((to.row - from.row) as usize, to.splits_row(offsets));
            let taken = rows + (to.entry - from.entry) as usize;
            assert!((1..=steps).contains(&taken) && rows + usize::from(splits) <= max_rows, "{from:?} to {to:?}");
            if splits {
                let (start, end) = (offsets[to.row as usize], offsets[to.row as usize + 1]);
                assert!(to.entry <= end && (end - start) as usize > longest_unsplit(steps));
            }
        }
    }

    #[test]
    fn shares_and_their_shares_keep_their_bounds() {
        let mut rng = rand::rngs::StdRng::seed_from_u64(1);
        for _ in 0..2000 {
            let mut offsets = vec![0];
            for row in 0..rng.random_range(0..40) {
                let longest = [1, 4, 20, 300][rng.random_range(0..4)];
                offsets.push(offsets[row] + rng.random_range(0..longest));
            }
            let steps = rng.random_range(1..200);
            let (max_rows, mut bands) = (rng.random_range(1..20), vec![whole(&offsets).start]);
            for span in spans(&offsets, steps, max_rows) {
                assert_eq!(bands.last(), Some(&span.start));
                bands.push(span.end);
            }
            check_cuts(&offsets, &bands, whole(&offsets), steps, max_rows);
            for band in bands.windows(2) {
                let share = rng.random_range(1..=steps);
                let shares = cuts(&offsets, band[0]..band[1], share);
                check_cuts(&offsets, &shares, band[0]..band[1], share, usize::MAX);
                let is_full = |ends: &[Cut]| steps_of(&(ends[0]..ends[1])) >= share - longest_unsplit(share);
                assert!(shares.windows(2).rev().skip(1).all(is_full));
            }
        }
    }
}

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

/// Shares of `steps` leave whole the rows of up to this many entries, which spares most matrices any carries.
pub(super) fn longest_unsplit(steps: usize) -> usize {
    steps / 4
}

/// The cuts, both ends included, that part `span` into shares of at most `steps`, each within `max_rows` rows.
///
/// Unless rows limit it, each share but the last has at least `steps - longest_unsplit(steps)` steps.
pub(super) fn cuts(offsets: &[u32], span: Range<Cut>, steps: usize, max_rows: usize) -> Vec<Cut> {
    let next = |&from: &Cut| (from != span.end).then(|| advance(offsets, from..span.end, steps, max_rows));
    std::iter::successors(Some(span.start), next).collect()
}

fn advance(offsets: &[u32], Range { start, end }: Range<Cut>, steps: usize, max_rows: usize) -> Cut {
    // A binary search for the last row whose start is within reach.
    let steps_to = |row: usize| (row - start.row as usize) + offsets[row].saturating_sub(start.entry) as usize;
    let row_limit = (start.row as usize).saturating_add(max_rows);
    let (mut row, mut last) = (start.row as usize, (end.row as usize).min(row_limit).min(start.row as usize + steps));
    while row < last {
        let middle = last - (last - row) / 2;
        if steps_to(middle) <= steps { row = middle } else { last = middle - 1 }
    }

    let (entry, spare) = (offsets[row].max(start.entry), steps - steps_to(row));
    let left = if row == end.row as usize { end.entry - entry } else { offsets[row + 1] - entry } as usize;
    let reaches_end = row == end.row as usize && left <= spare;
    let taken = match row == row_limit || (left <= longest_unsplit(steps) && !reaches_end) {
        true => 0,
        false => left.min(spare),
    };
    Cut { row: row as u32, entry: entry + taken as u32 }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    /// The kernels' workgroup memory, bindings and grids are sized by these bounds.
    fn check_shares(offsets: &[u32], span: Range<Cut>, steps: usize, max_rows: usize) -> Vec<Cut> {
        let cuts = cuts(offsets, span.clone(), steps, max_rows);
        assert_eq!((cuts[0], cuts[cuts.len() - 1]), (span.start, span.end));
        for (from, to) in cuts.iter().zip(&cuts[1..]) {
            let (rows, splits) = ((to.row - from.row) as usize, to.splits_row(offsets));
            let taken = rows + (to.entry - from.entry) as usize;
            assert!((1..=steps).contains(&taken) && rows + usize::from(splits) <= max_rows, "{from:?} to {to:?}");
            assert!(*to == span.end || rows == max_rows || taken >= steps - longest_unsplit(steps));
            if splits {
                let (start, end) = (offsets[to.row as usize], offsets[to.row as usize + 1]);
                assert!(to.entry <= end && (end - start) as usize > longest_unsplit(steps));
            }
        }
        cuts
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
            let bands = check_shares(&offsets, whole(&offsets), steps, rng.random_range(1..20));
            for band in bands.windows(2) {
                check_shares(&offsets, band[0]..band[1], rng.random_range(1..=steps), usize::MAX);
            }
        }
    }
}

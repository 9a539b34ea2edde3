//! What a counting pass does with each key, and what it gives.

use super::estimate::Estimate;
use crate::numeric::KeyRange;
use crate::{Error, Result};

/// The range that holds no key.
pub(crate) const NO_KEYS: KeyRange = KeyRange { first: 1, last: 0 };

/// How keys map to the cells of a table.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Rule {
    /// Cell `i` has the keys from `starts[i]` to before the next start. The first start is 0.
    Edges { starts: Vec<u64>, estimate: Option<Estimate> },
    /// Counts the keys of some ranges by their leading digit.
    Digits(Digits),
    /// Counts the keys of some ranges in one cell, and keeps up to `room` of them.
    Collect { ranges: Vec<KeyRange>, room: usize },
}

/// Ascending, disjoint ranges, each cut into cells of `1 << shift` keys.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Digits {
    pub(crate) ranges: Vec<KeyRange>,
    pub(crate) shift: u32,
    pub(crate) cells_per_range: usize,
}

impl Rule {
    pub(crate) fn cells(&self) -> usize {
        match self {
            Rule::Edges { starts, .. } => starts.len(),
            Rule::Digits(digits) => digits.ranges.len() * digits.cells_per_range,
            Rule::Collect { .. } => 1,
        }
    }

    /// Roughly the operations for each element.
    pub(super) fn operations(&self) -> u64 {
        let searched = match self {
            Rule::Edges { estimate: Some(_), .. } => 1,
            Rule::Edges { starts, .. } => starts.len(),
            Rule::Digits(Digits { ranges, .. }) | Rule::Collect { ranges, .. } => ranges.len(),
        };
        operations_to_search(searched)
    }
}

/// Roughly the operations for each element of a pass that searches so many bounds.
pub(crate) fn operations_to_search(bounds: usize) -> u64 {
    32 + 8 * u64::from(bounds.max(1).ilog2())
}

/// The outcome of a pass.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    /// One for each cell of the rule.
    pub(crate) counts: Vec<u64>,
    /// What [`Rule::Collect`] kept.
    pub(crate) keys: Vec<u64>,
    /// The elements that were not masked, nodata or NaN, whether they had a cell or not.
    pub(crate) values: u64,
    pub(crate) nans: u64,
    /// The elements that were masked or nodata.
    pub(crate) nodata: u64,
}

impl Tally {
    pub(crate) fn empty(rule: &Rule) -> Tally {
        Tally { counts: vec![0; rule.cells()], ..Tally::default() }
    }

    /// Adds the counts of a tally by the same rule; its keys are the caller's business.
    pub(crate) fn add_counts(&mut self, other: &Tally) -> Result<()> {
        let add = |a: u64, b: u64| a.checked_add(b).ok_or_else(|| Error::Overflow(format!("a count of {a} + {b}")));
        (self.values, self.nans, self.nodata) =
            (add(self.values, other.values)?, add(self.nans, other.nans)?, add(self.nodata, other.nodata)?);
        // These add up to no more than `values`, so they cannot overflow.
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, other)| *count += other);
        Ok(())
    }
}

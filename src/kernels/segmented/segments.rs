//! Which elements each segment holds, and what they weigh.

use std::ops::Range;
use std::sync::Arc;

use crate::cpu::split;
use crate::{Error, Result};

/// The weights of one piece span at most this many bits, so that they are integers of a fixed width.
pub(super) const WEIGHT_BITS: i32 = 128;

/// Groups of weighted elements, for [`DynArray::segmented_stats`](crate::DynArray::segmented_stats).
///
/// A segment is any number of runs, and a run is a range of indices with one weight. Runs may come in any order and
/// overlap. Clones are cheap.
#[derive(Debug, Clone)]
pub struct Segments(Arc<Table>);

#[derive(Debug, Default)]
struct Table {
    runs: Vec<Run>,
    /// For each segment, where its runs end.
    ends: Vec<usize>,
    /// The least length of an array that holds every run.
    reach: usize,
    elements: u64,
}

/// Elements that each weigh `significand × 2^exponent`. The significand is odd.
#[derive(Debug, Clone)]
pub(super) struct Run {
    pub(super) elements: Range<usize>,
    pub(super) significand: u64,
    pub(super) exponent: i32,
}

impl Run {
    pub(super) fn weighs_one(&self) -> bool {
        (self.significand, self.exponent) == (1, 0)
    }

    /// The exponent just above the weight's highest bit.
    fn top(&self) -> i32 {
        self.exponent + self.significand.ilog2() as i32 + 1
    }
}

/// A unit of work: some runs of one segment.
#[derive(Debug, Clone)]
pub(super) struct Piece {
    pub(super) segment: usize,
    /// Positions in [`Plan::runs`].
    pub(super) runs: Range<usize>,
    /// Its weights are multiples of `2^(32 × base)`.
    pub(super) base: i32,
    top: i32,
    pub(super) elements: usize,
}

/// What a twin can take as one piece.
pub(super) struct PieceLimits {
    pub(super) run_elements: usize,
    pub(super) runs: usize,
    pub(super) elements: usize,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) pieces: Vec<Piece>,
    pub(super) runs: Vec<Run>,
}

impl Segments {
    /// Segments from their runs, each a range of indices and its weight. Runs that weigh 0 are left out.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if a weight is negative or not finite, or a range runs backwards.
    pub fn from_runs<S>(segments: impl IntoIterator<Item = S>) -> Result<Segments>
    where
        S: IntoIterator<Item = (Range<usize>, f64)>,
    {
        let mut table = Table::default();
        for runs in segments {
            runs.into_iter().try_for_each(|(elements, weight)| table.push(elements, weight))?;
            table.ends.push(table.runs.len());
        }
        Ok(Segments(Arc::new(table)))
    }

    /// Segments that follow one another, with weights of 1: the `i`th is `offsets[i]..offsets[i + 1]`.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the offsets descend.
    pub fn from_offsets(offsets: &[usize]) -> Result<Segments> {
        Segments::from_runs(offsets.windows(2).map(|pair| [(pair[0]..pair[1], 1.0)]))
    }

    /// The number of segments.
    pub fn len(&self) -> usize {
        self.0.ends.len()
    }

    /// Whether there are no segments.
    pub fn is_empty(&self) -> bool {
        self.0.ends.is_empty()
    }

    pub(super) fn reach(&self) -> usize {
        self.0.reach
    }

    /// The elements of all runs.
    pub(super) fn elements(&self) -> u64 {
        self.0.elements
    }

    /// Cuts what lies `within` a range into pieces, and yields them in plans of at most `pieces` pieces.
    pub(super) fn plans<'a>(
        &'a self,
        within: Range<usize>,
        limits: &'a PieceLimits,
        pieces: usize,
    ) -> impl Iterator<Item = Plan> + Send + 'a {
        let Table { runs, ends, .. } = &*self.0;
        let (mut segment, Range { start, end }) = (0, within);
        let parts = runs.iter().enumerate().flat_map(move |(position, run)| {
            while ends[segment] <= position {
                segment += 1;
            }
            let parts = split(run.elements.start.max(start)..run.elements.end.min(end), limits.run_elements);
            parts.map(move |elements| (segment, Run { elements, ..*run }))
        });
        let mut parts = parts.peekable();
        std::iter::from_fn(move || {
            let mut plan = Plan::default();
            while parts.next_if(|(segment, run)| plan.take(*segment, run, limits, pieces)).is_some() {}
            (!plan.pieces.is_empty()).then_some(plan)
        })
    }
}

impl Table {
    #[inline]
    fn push(&mut self, elements: Range<usize>, weight: f64) -> Result<()> {
        if !(0.0..f64::INFINITY).contains(&weight) || elements.start > elements.end {
            return Err(Error::Argument(format!(
                "segment {} has the run {elements:?} of weight {weight}; runs ascend, and weights are finite and not negative",
                self.ends.len()
            )));
        }
        if weight > 0.0 && !elements.is_empty() {
            let (significand, exponent) = crate::numeric::decompose(weight);
            let zeros = significand.trailing_zeros();
            self.reach = self.reach.max(elements.end);
            self.elements = self.elements.saturating_add(elements.len() as u64);
            self.runs.push(Run { elements, significand: significand >> zeros, exponent: exponent + zeros as i32 });
        }
        Ok(())
    }
}

impl Plan {
    /// Adds a run to the last piece or to a new one, unless that would make more than `max_pieces`.
    #[inline]
    fn take(&mut self, segment: usize, run: &Run, limits: &PieceLimits, max_pieces: usize) -> bool {
        let (base, top, at) = (run.exponent.div_euclid(32), run.top(), self.runs.len());
        let has_room = |piece: &&mut Piece| {
            piece.segment == segment
                && piece.runs.len() < limits.runs
                && piece.elements + run.elements.len() <= limits.elements
                && piece.top.max(top) - 32 * piece.base.min(base) <= WEIGHT_BITS
        };
        if let Some(piece) = self.pieces.last_mut().filter(has_room) {
            (piece.base, piece.top) = (piece.base.min(base), piece.top.max(top));
            piece.elements += run.elements.len();
            piece.runs.end += 1;
        } else if self.pieces.len() < max_pieces {
            self.pieces.push(Piece { segment, runs: at..at + 1, base, top, elements: run.elements.len() });
        } else {
            return false;
        }
        self.runs.push(run.clone());
        true
    }
}

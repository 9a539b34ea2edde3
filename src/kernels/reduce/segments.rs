//! Which elements each segment holds, and what they weigh.

use std::ops::Range;
use std::sync::Arc;

use crate::exec::Reader;
use crate::{Error, Result};

/// The weights of one piece span at most this many bits, so that they are integers of a fixed width.
pub(super) const WEIGHT_BITS: i32 = 128;

/// Groups of weighted elements, for [`by_segments`](crate::DynArray::by_segments) and
/// [`segmented_stats`](crate::DynArray::segmented_stats).
///
/// A segment is any number of runs, and a run is a range of indices with one weight. Runs may come in any order and
/// overlap. Clones are cheap.
#[derive(Debug, Clone)]
pub struct Segments(Arc<Table>);

#[derive(Debug, Default)]
struct Table {
    /// In the order of their segments.
    runs: Vec<Run>,
    len: u32,
    is_weighted: bool,
    /// The least length of an array that holds every run.
    reach: usize,
}

/// Elements that each weigh `significand × 2^exponent`. The significand is odd.
#[derive(Debug, Clone)]
pub(crate) struct Run {
    pub(crate) elements: Range<usize>,
    pub(crate) segment: u32,
    pub(super) significand: u64,
    pub(super) exponent: i32,
}

impl Run {
    #[cfg(feature = "histogram")]
    pub(crate) fn weight(&self) -> f64 {
        super::cpu::scaled::scale(self.significand as f64, self.exponent.into())
    }

    pub(crate) fn weighs_one(&self) -> bool {
        (self.significand, self.exponent) == (1, 0)
    }

    /// What so many `operations` for each element of some runs come to for each of an array's.
    pub(super) fn share_of(runs: &[Run], operations: u64, len: usize) -> u64 {
        operations.saturating_mul(Run::elements_of(runs)).div_ceil(len.max(1) as u64)
    }

    fn elements_of(runs: &[Run]) -> u64 {
        runs.iter().fold(0, |elements, run| elements.saturating_add(run.elements.len() as u64))
    }

    /// Its part within a range, counted from that range's start.
    #[inline]
    pub(crate) fn within(&self, range: &Range<usize>) -> Run {
        let place = |index: usize| index.clamp(range.start, range.end) - range.start;
        Run { elements: place(self.elements.start)..place(self.elements.end), ..*self }
    }

    fn base(&self) -> i32 {
        self.exponent.div_euclid(32)
    }

    /// The exponent just above the weight's highest bit.
    fn top(&self) -> i32 {
        self.exponent + self.significand.ilog2() as i32 + 1
    }
}

/// A unit of work: some runs of one segment.
#[derive(Debug, Clone)]
pub(crate) struct Piece {
    pub(crate) segment: usize,
    /// Positions in [`Plan::runs`].
    pub(super) runs: Range<usize>,
    /// Its weights are multiples of `2^(32 × base)`.
    pub(super) base: i32,
    top: i32,
    pub(super) elements: usize,
}

/// What a side can take as one run, one piece and one plan.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Capacity {
    pub(super) run_elements: usize,
    pub(super) piece_runs: usize,
    pub(super) piece_elements: usize,
    pub(super) plan_pieces: usize,
    pub(super) plan_elements: usize,
}

impl Capacity {
    /// Plans of fewer than twice `most` elements, in any number of runs and pieces.
    #[cfg(feature = "histogram")]
    pub(crate) fn of_elements(most: usize) -> Capacity {
        Capacity { run_elements: most, piece_runs: most, piece_elements: most, plan_pieces: most, plan_elements: most }
    }
}

/// The pieces of one dispatch, or of one thread's task.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) pieces: Vec<Piece>,
    pub(super) runs: Vec<Run>,
    pub(super) elements: usize,
}

type Block<'a> = dyn FnMut(&Reader<'_>, &Range<usize>, &[Run]) + 'a;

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
            table.len = table.len.checked_add(1).ok_or_else(|| Error::TooLarge("2^32 segments or more".into()))?;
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

    /// So many that follow one another, and have one length.
    pub(super) fn of_length(len: usize, count: usize) -> Result<Segments> {
        Segments::from_offsets(&Vec::from_iter((0..=count).map(|segment| segment * len)))
    }

    /// The number of segments.
    pub fn len(&self) -> usize {
        self.0.len as usize
    }

    /// Whether there are no segments.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    pub(crate) fn runs(&self) -> &[Run] {
        &self.0.runs
    }

    pub(super) fn runs_of(&self, segments: Range<usize>) -> &[Run] {
        let start = |segment: usize| self.runs().partition_point(|run| (run.segment as usize) < segment);
        &self.runs()[start(segments.start)..start(segments.end)]
    }

    /// Those of all segments together.
    pub(super) fn elements(&self) -> u64 {
        Run::elements_of(self.runs())
    }

    /// The most elements that a segment has.
    pub(super) fn longest(&self) -> usize {
        let longest = self.runs().chunk_by(|a, b| a.segment == b.segment).map(Run::elements_of).max();
        longest.unwrap_or(0).try_into().unwrap_or(usize::MAX)
    }

    /// From the least [base](Piece::base) that a piece can have to the greatest, taking in 0.
    pub(super) fn bases(&self) -> Range<i32> {
        self.runs().iter().fold(0..0, |bases, run| bases.start.min(run.base())..bases.end.max(run.base()))
    }

    /// For each segment, whether it is not empty.
    pub(crate) fn have_runs(&self) -> Vec<bool> {
        let mut have_runs = vec![false; self.len()];
        self.runs().iter().for_each(|run| have_runs[run.segment as usize] = true);
        have_runs
    }

    /// Whether some weight is not 1.
    pub(crate) fn is_weighted(&self) -> bool {
        self.0.is_weighted
    }

    /// Checks that an array of this shape holds every run.
    pub(crate) fn check(&self, shape: &[usize]) -> Result<()> {
        match (shape, self.0.reach) {
            (&[len], reach) if len >= reach => Ok(()),
            (_, reach) => {
                Err(Error::Shape(format!("the segments need one dimension of {reach} or more, not {shape:?}")))
            }
        }
    }
}

/// Cuts what lies `within` a range into pieces, and yields them in plans. Their indices count from its start.
pub(crate) fn plans<'a>(
    mut runs: &'a [Run],
    within: Range<usize>,
    most: Capacity,
) -> impl Iterator<Item = Plan> + Send + 'a {
    // The elements of the first run that earlier plans have taken.
    let mut taken = 0;
    std::iter::from_fn(move || {
        let room = runs.len().min(most.piece_runs.saturating_mul(most.plan_pieces)).min(most.plan_elements / 4);
        let mut plan = Plan { runs: Vec::with_capacity(room), ..Plan::default() };
        while let Some((run, rest)) = runs.split_first() {
            let Range { start, end } = run.within(&within).elements;
            while start + taken < end {
                let len = most.run_elements.min(end - start - taken);
                if !plan.take(Run { elements: start + taken..start + taken + len, ..*run }, &most) {
                    return Some(plan);
                }
                taken += len;
            }
            (runs, taken) = (rest, 0);
        }
        (!plan.pieces.is_empty()).then_some(plan)
    })
}

impl Table {
    #[inline]
    fn push(&mut self, elements: Range<usize>, weight: f64) -> Result<()> {
        if !(0.0..f64::INFINITY).contains(&weight) || elements.start > elements.end {
            return Err(Error::Argument(format!(
                "segment {} has the run {elements:?} of weight {weight}; runs ascend, and weights are finite and not negative",
                self.len
            )));
        }
        if weight > 0.0 && !elements.is_empty() {
            let (significand, exponent) = crate::numeric::decompose(weight);
            let zeros = significand.trailing_zeros();
            self.reach = self.reach.max(elements.end);
            self.is_weighted |= weight != 1.0;
            let (significand, exponent) = (significand >> zeros, exponent + zeros as i32);
            self.runs.push(Run { elements, segment: self.len, significand, exponent });
        }
        Ok(())
    }
}

impl Plan {
    /// Adds a run to the last piece or to a new one, unless the plan is full.
    #[inline]
    fn take(&mut self, run: Run, most: &Capacity) -> bool {
        let (segment, len, at) = (run.segment as usize, run.elements.len(), self.runs.len());
        let (base, top) = (run.base(), run.top());
        let has_room = |piece: &&mut Piece| {
            piece.segment == segment
                && piece.runs.len() < most.piece_runs
                && piece.elements + len <= most.piece_elements
                && piece.top.max(top) - 32 * piece.base.min(base) <= WEIGHT_BITS
        };
        if let Some(piece) = self.pieces.last_mut().filter(has_room) {
            (piece.base, piece.top) = (piece.base.min(base), piece.top.max(top));
            piece.elements += len;
            piece.runs.end += 1;
        } else if at == 0 || (self.pieces.len() < most.plan_pieces && self.elements < most.plan_elements) {
            self.pieces.push(Piece { segment, runs: at..at + 1, base, top, elements: len });
        } else {
            return false;
        }
        self.elements += len;
        self.runs.push(run);
        true
    }

    pub(crate) fn runs_of(&self, piece: &Piece) -> &[Run] {
        &self.runs[piece.runs.clone()]
    }

    /// Loads the blocks of a piece. `each` gets a block and the runs that reach it, of which the first may have begun
    /// before it and the last may go on.
    pub(crate) fn read(&self, piece: &Piece, reader: &mut Reader<'_>, each: &mut Block<'_>) {
        // A row of a zone is a few runs that follow one another, and is loaded as one.
        for mut runs in self.runs_of(piece).chunk_by(|a, b| a.elements.end == b.elements.start) {
            reader.seek(runs[0].elements.start..runs[runs.len() - 1].elements.end);
            while let Some(block) = reader.advance() {
                let reaching = runs.iter().take_while(|run| run.elements.start < block.end).count();
                each(reader, &block, &runs[..reaching]);
                runs = &runs[reaching - usize::from(runs[reaching - 1].elements.end > block.end)..];
            }
        }
    }
}

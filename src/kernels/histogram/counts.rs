//! The result of a histogram.

use super::rule::Tally;
use crate::{Error, Result, Scalar};

/// How many values lie in each bin, and how many in none.
///
/// Histograms with the same edges [merge](Histogram::merge). With the `serde` feature a histogram serialises, with a
/// format version.
///
/// ```
/// use treefold::{Bins, Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let bins = Bins::even_in(2, 0.0, 10.0);
/// let mut histogram = ctx.array(&[1u8, 7, 12])?.histogram(&bins).wait()?;
/// histogram.merge(&ctx.array(&[9.5f32])?.histogram(&bins).wait()?)?;
/// assert_eq!((histogram.counts(), histogram.above()), (&[1, 2][..], 1));
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Histogram {
    pub(super) edges: Vec<f64>,
    /// Its counts are those below the edges, those of the bins, and those above.
    pub(super) tally: Tally,
}

impl Histogram {
    pub(crate) fn new(edges: Vec<f64>, mut tally: Tally) -> Histogram {
        tally.counts.resize(edges.len() + 1, 0);
        Histogram { edges, tally }
    }

    /// The edges, one more than the bins. Bin `i` has the values from `edges[i]` to before `edges[i + 1]`, and the
    /// last bin has its upper edge too.
    pub fn edges(&self) -> &[f64] {
        &self.edges
    }

    /// The values in each bin.
    pub fn counts(&self) -> &[u64] {
        &self.tally.counts[1..self.edges.len()]
    }

    /// How many values were less than the first edge.
    pub fn below(&self) -> u64 {
        self.tally.counts[0]
    }

    /// How many values were greater than the last edge.
    pub fn above(&self) -> u64 {
        self.tally.counts[self.edges.len()]
    }

    /// How many values were not masked, nodata or NaN: those in the bins, below them and above them.
    pub fn count(&self) -> u64 {
        self.tally.values
    }

    /// How many values were masked or matched nodata.
    pub fn nodata_count(&self) -> u64 {
        self.tally.nodata
    }

    /// How many values were NaN and not masked.
    pub fn nan_count(&self) -> u64 {
        self.tally.nans
    }

    /// Adds the counts of `other`, as if the values had been counted together.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the edges differ, and [`Error::Overflow`] if a count passes 2^64. Nothing changes then.
    pub fn merge(&mut self, other: &Histogram) -> Result<()> {
        if self.edges.len() != other.edges.len() {
            let (bins, other) = (self.counts().len(), other.counts().len());
            return Err(Error::Argument(format!("a histogram of {bins} bins cannot merge with one of {other}")));
        }
        if let Some(at) = self.edges.iter().zip(&other.edges).position(|(edge, other)| edge != other) {
            let (edge, other) = (Scalar::Float(self.edges[at]), Scalar::Float(other.edges[at]));
            return Err(Error::Argument(format!("the histograms cannot merge: edge {at} is {edge} and {other}")));
        }
        self.tally.add_counts(&other.tally)
    }
}

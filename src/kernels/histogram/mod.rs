//! Histograms, and the counting pass that quantiles and the mode are built on too.

mod bins;
mod counter;
mod counts;
mod cpu;
mod estimate;
#[cfg(feature = "serde")]
pub(super) mod format;
mod gpu;
pub(super) mod part;
pub(super) mod pass;
mod passes;
mod range;
mod rule;
pub(super) mod stage;
mod to_array;
mod tuning;

pub use bins::Bins;
pub(crate) use bins::rule_for;
pub(crate) use counter::Counter;
pub use counts::Histogram;
pub(super) use cpu::numbers;
pub(super) use passes::Passes;
pub(crate) use rule::{Digits, Rule, Tally};
pub(super) use rule::{NO_KEYS, operations_to_search};
pub(super) use to_array::Edges;

use super::Sample;
use super::reduce::exact::summarise;
use crate::{DynArray, Request, Result};

impl DynArray {
    /// Counts the values in each of some [`Bins`], as `numpy.histogram` does on the values widened to `f64`.
    ///
    /// Every comparison with an edge is exact, so all devices give the same counts. NaNs are skipped and counted.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`](crate::Error::Argument) for bins that cannot be, and for [`Bins::even`] on infinite values.
    ///
    /// ```
    /// use treefold::{Bins, Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let x = ctx.array(&[0.0f32, 1.0, 2.0, 3.0, 4.0, -9999.0])?;
    /// assert_eq!(x.histogram(4).nodata(-9999).wait()?.counts(), [1, 1, 1, 2]);
    /// let histogram = x.histogram(Bins::edges([0.0, 0.5, 3.0])).wait()?;
    /// assert_eq!((histogram.below(), histogram.counts(), histogram.above()), (1, &[1, 3][..], 1));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn histogram(&self, bins: impl Into<Bins>) -> Request<Histogram, Bins> {
        Sample::request(self, bins.into(), |sample, bins| Box::pin(histogram(sample, bins)))
    }

    /// Counts each integer from 0 to the greatest value, as `numpy.bincount` does. No values give one empty bin.
    ///
    /// [`Bins::integers`] takes any range, and saves the pass that finds this one.
    ///
    /// # Errors
    ///
    /// [`Error::Type`](crate::Error::Type) for floats, and [`Error::Argument`](crate::Error::Argument) for a value that
    /// is negative, or 2^23 or more.
    pub fn bincount(&self) -> Request<Histogram, Bins> {
        self.histogram(Bins::naturals())
    }
}

async fn histogram(sample: Sample, mut bins: Bins) -> Result<Histogram> {
    let dtype = sample.array.dtype();
    bins.check(dtype)?;
    if bins.needs_range() {
        bins = bins.fit(&summarise(sample.clone()).await?)?;
    }
    let edges = bins.into_edges()?;
    let tally = Passes::over(&sample)?.count("histogram", rule_for(&edges, dtype.lane())).await?;
    Ok(Histogram::new(edges, tally))
}

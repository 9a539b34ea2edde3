//! Exact statistics of any number of values, in a form that merges.

use super::{DType, Exact, KeyRange, Scalar};
use crate::{Error, Result};

/// Counts, extremes and exact sums of some values.
///
/// The sums are held without rounding, so the statistics have the same bits on every device, and [`Summary::merge`] is
/// associative and commutative to the bit. With the `serde` feature a summary serialises, with a format version.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let mut summary = ctx.array(&[1e8f32, 1.5])?.stats().wait()?;
/// summary.merge(&ctx.array(&[-1e8f32, f32::NAN])?.stats().wait()?)?;
/// assert_eq!((summary.count(), summary.nan_count(), summary.mean()), (3, 1, Some(0.5)));
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Summary {
    pub(crate) dtype: DType,
    pub(crate) count: u64,
    pub(crate) nodata_count: u64,
    pub(crate) nan_count: u64,
    /// The keys of the least and the greatest value; `None` when `count` is 0.
    pub(crate) extremes: Option<KeyRange>,
    /// This and `squares` are 0 when an extreme is infinite, as the extremes then decide every statistic.
    pub(crate) sum: Exact,
    pub(crate) squares: Exact,
}

impl Summary {
    /// The summary of no values, which merges with any other of its type.
    pub fn empty(dtype: DType) -> Summary {
        let (sum, squares) = Default::default();
        Summary { dtype, count: 0, nodata_count: 0, nan_count: 0, extremes: None, sum, squares }
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// How many values the statistics cover: those that are not masked, nodata or NaN.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// How many values were masked or matched nodata.
    pub fn nodata_count(&self) -> u64 {
        self.nodata_count
    }

    /// How many values were NaN and not masked.
    pub fn nan_count(&self) -> u64 {
        self.nan_count
    }

    /// The least value. -0 counts as less than +0.
    pub fn min(&self) -> Option<Scalar> {
        self.extremes.map(|keys| self.dtype.lane().value(keys.first))
    }

    /// The greatest value.
    pub fn max(&self) -> Option<Scalar> {
        self.extremes.map(|keys| self.dtype.lane().value(keys.last))
    }

    /// The sum, correctly rounded; 0 for no values. Infinities of both signs give NaN.
    pub fn sum(&self) -> f64 {
        self.infinite_sum().unwrap_or_else(|| self.sum.round())
    }

    /// The sum over `divisor`, correctly rounded.
    pub fn sum_over(&self, divisor: std::num::NonZeroU64) -> f64 {
        self.infinite_sum().unwrap_or_else(|| self.sum.round_quotient(&[divisor.get()]))
    }

    /// The sum of integers or truth values, in full. `None` for a floating-point type.
    pub fn integer_sum(&self) -> Option<i128> {
        self.sum.to_integer().filter(|_| !self.dtype.is_float())
    }

    /// The mean, correctly rounded.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.infinite_sum().unwrap_or_else(|| self.sum.round_quotient(&[self.count])))
    }

    /// The sum of squared deviations over `count - ddof`, correctly rounded: `ddof` is 0 for a population and 1 for a
    /// sample. `None` unless `count > ddof`; NaN if a value is infinite.
    pub fn variance(&self, ddof: u64) -> Option<f64> {
        self.spread(ddof, Exact::round_quotient)
    }

    /// The square root of the exact [variance](Summary::variance), correctly rounded.
    pub fn std(&self, ddof: u64) -> Option<f64> {
        self.spread(ddof, Exact::round_root)
    }

    /// Adds the values of `other`, as if they had been summarised together.
    ///
    /// # Errors
    ///
    /// [`Error::Type`] if the element types differ, and [`Error::Overflow`] if a count passes 2^64. Nothing changes then.
    pub fn merge(&mut self, other: &Summary) -> Result<()> {
        if self.dtype != other.dtype {
            return Err(Error::Type(format!("a summary of {} cannot merge with one of {}", self.dtype, other.dtype)));
        }
        let add = |a: u64, b: u64| a.checked_add(b).ok_or_else(|| Error::Overflow(format!("a count of {a} + {b}")));
        let merged = Summary {
            dtype: self.dtype,
            count: add(self.count, other.count)?,
            nodata_count: add(self.nodata_count, other.nodata_count)?,
            nan_count: add(self.nan_count, other.nan_count)?,
            extremes: self.extremes.into_iter().chain(other.extremes).reduce(KeyRange::union),
            sum: self.sum.plus(&other.sum),
            squares: self.squares.plus(&other.squares),
        };
        *self = merged.canonical();
        Ok(())
    }

    /// Drops the sums where they no longer matter, so that equal data gives equal summaries.
    pub(crate) fn canonical(mut self) -> Summary {
        if self.infinite_sum().is_some() {
            (self.sum, self.squares) = Default::default();
        }
        self
    }

    pub(super) fn infinite_sum(&self) -> Option<f64> {
        let (min, max) = (self.min()?.to_f64(), self.max()?.to_f64());
        match (min == f64::NEG_INFINITY, max == f64::INFINITY) {
            (true, true) => Some(f64::NAN),
            (true, false) => Some(min),
            (false, true) => Some(max),
            (false, false) => None,
        }
    }

    /// The total weight, times the sum of squared deviations from the mean.
    pub(super) fn scatter(&self, weight: &Exact) -> Exact {
        self.squares.times(weight).plus(&self.sum.times(&self.sum).negated())
    }

    fn spread(&self, ddof: u64, round: fn(&Exact, &[u64]) -> f64) -> Option<f64> {
        let freedom = self.count.checked_sub(ddof).filter(|&freedom| freedom > 0)?;
        Some(if self.infinite_sum().is_some() {
            f64::NAN
        } else {
            round(&self.scatter(&Exact::from_integer(self.count.into())), &[self.count, freedom])
        })
    }
}

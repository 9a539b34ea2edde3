//! Exact statistics of weighted values.

use super::{Exact, Figure};
use crate::{DType, Result, Scalar, Summary};

/// The total weight, extremes and exact weighted sums of some values.
///
/// As in a [`Summary`], nothing is rounded until it is read, and [`WeightedSummary::merge`] is associative and
/// commutative to the bit. A weight says how many times its value counts. With the `serde` feature it serialises, with
/// a format version.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WeightedSummary {
    /// Its sums are weighted; its count is not.
    pub(crate) values: Summary,
    pub(super) weight: Exact,
}

impl WeightedSummary {
    /// The summary of no values, which merges with any other of its type.
    pub fn empty(dtype: DType) -> WeightedSummary {
        WeightedSummary { values: Summary::empty(dtype), weight: Exact::default() }
    }

    /// From totals in which the weights are in units of `2^(32 × base)`.
    pub(crate) fn new(values: Summary, weight: Exact, base: i32) -> WeightedSummary {
        let values = Summary { sum: values.sum.shifted(base), squares: values.squares.shifted(base), ..values };
        WeightedSummary { values, weight: weight.shifted(base) }
    }

    /// Forgets how many elements had no value or were NaN, as those that users get do.
    pub(crate) fn of_values_only(mut self) -> WeightedSummary {
        (self.values.nodata_count, self.values.nan_count) = (0, 0);
        self
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    /// How many values the statistics cover, whatever they weigh.
    pub fn count(&self) -> u64 {
        self.values.count()
    }

    /// The sum of the weights, correctly rounded.
    pub fn weight(&self) -> f64 {
        self.weight.round()
    }

    /// The sum of the weights over `divisor`, correctly rounded.
    pub fn weight_over(&self, divisor: std::num::NonZeroU64) -> f64 {
        self.weight.round_quotient(&[divisor.get()])
    }

    /// The least value.
    pub fn min(&self) -> Option<Scalar> {
        self.values.min()
    }

    /// The greatest value.
    pub fn max(&self) -> Option<Scalar> {
        self.values.max()
    }

    /// The sum of value times weight, correctly rounded; 0 for no values. Infinities of both signs give NaN.
    pub fn sum(&self) -> f64 {
        self.values.sum()
    }

    /// The sum over `divisor`, correctly rounded.
    pub fn sum_over(&self, divisor: std::num::NonZeroU64) -> f64 {
        self.values.sum_over(divisor)
    }

    /// The sum over the weight, correctly rounded.
    pub fn mean(&self) -> Option<f64> {
        match self.weight.to_integer() == Some(self.count().into()) {
            // Dividing by a whole number takes a fraction of the time.
            true => self.values.mean(),
            false => Some(self.exact_mean().round()),
        }
    }

    /// The weighted sum of squared deviations over `weight - ddof`, correctly rounded. `None` unless that is positive;
    /// NaN if a value is infinite.
    pub fn variance(&self, ddof: u64) -> Option<f64> {
        self.freedom(ddof).map(|_| self.exact_variance(ddof).round())
    }

    /// The square root of the exact [variance](WeightedSummary::variance), correctly rounded.
    pub fn std(&self, ddof: u64) -> Option<f64> {
        self.freedom(ddof).map(|_| self.exact_variance(ddof).root().round())
    }

    /// Adds the values of `other`, as if they had been summarised together.
    ///
    /// # Errors
    ///
    /// As [`Summary::merge`].
    pub fn merge(&mut self, other: &WeightedSummary) -> Result<()> {
        self.values.merge(&other.values)?;
        self.weight = self.weight.plus(&other.weight);
        Ok(())
    }

    /// As [`WeightedSummary::merge`], but free for a segment's first piece, which is often its only one.
    pub(crate) fn absorb(&mut self, other: WeightedSummary) -> Result<()> {
        if self.count() + self.values.nodata_count + self.values.nan_count > 0 {
            return self.merge(&other);
        }
        *self = other;
        Ok(())
    }

    pub(crate) fn exact_sum(&self) -> Figure {
        self.values.infinite_sum().map_or_else(|| Figure::Value(self.values.sum.clone()), Figure::Special)
    }

    pub(crate) fn exact_squares(&self) -> Figure {
        self.values
            .infinite_sum()
            .map_or_else(|| Figure::Value(self.values.squares.clone()), |_| Figure::Special(f64::INFINITY))
    }

    pub(crate) fn exact_mean(&self) -> Figure {
        match self.exact_sum() {
            _ if self.count() == 0 => Figure::Special(f64::NAN),
            Figure::Value(sum) => Figure::Value(sum.over(&self.weight)),
            infinite => infinite,
        }
    }

    pub(crate) fn exact_variance(&self, ddof: u64) -> Figure {
        match self.freedom(ddof).filter(|_| self.values.infinite_sum().is_none()) {
            Some(freedom) => Figure::Value(self.values.scatter(&self.weight).over(&self.weight.times(&freedom))),
            None => Figure::Special(f64::NAN),
        }
    }

    /// `weight - ddof`, if that is positive.
    fn freedom(&self, ddof: u64) -> Option<Exact> {
        Some(self.weight.plus(&Exact::from_integer(-i128::from(ddof)))).filter(Exact::is_positive)
    }
}

impl Summary {
    /// The same values, each with a weight of 1.
    pub(crate) fn weighing_one(self) -> WeightedSummary {
        WeightedSummary { weight: Exact::from_integer(self.count.into()), values: self }
    }
}

//! Exact statistics of weighted values.

use crate::numeric::Exact;
use crate::{DType, Result, Scalar, Summary};

/// The total weight, extremes and exact weighted sums of some values.
///
/// As in a [`Summary`], nothing is rounded until it is read, and [`WeightedSummary::merge`] is associative and
/// commutative to the bit. A weight says how many times its value counts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WeightedSummary {
    /// Its sums are weighted; its count is not.
    values: Summary,
    weight: Exact,
}

impl WeightedSummary {
    /// The summary of no values, which merges with any other of its type.
    pub fn empty(dtype: DType) -> WeightedSummary {
        WeightedSummary { values: Summary::empty(dtype), weight: Exact::default() }
    }

    /// From totals in which the weights are in units of `2^(32 × base)`.
    pub(super) fn new(values: Summary, weight: Exact, base: i32) -> WeightedSummary {
        let unit = Exact::new(false, vec![1], base);
        let (sum, squares) = (values.sum.times(&unit), values.squares.times(&unit));
        let values = Summary { sum, squares, nodata_count: 0, nan_count: 0, ..values };
        WeightedSummary { values: values.canonical(), weight: weight.times(&unit) }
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
        (self.count() > 0)
            .then(|| if self.has_infinity() { self.sum() } else { self.values.sum.over(&self.weight).round() })
    }

    /// The weighted sum of squared deviations over `weight - ddof`, correctly rounded. `None` unless that is positive;
    /// NaN if a value is infinite.
    pub fn variance(&self, ddof: u64) -> Option<f64> {
        self.spread(ddof, Exact::round)
    }

    /// The square root of the exact [variance](WeightedSummary::variance), correctly rounded.
    pub fn std(&self, ddof: u64) -> Option<f64> {
        self.spread(ddof, |variance| variance.round_root(&[]))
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
    pub(super) fn absorb(&mut self, other: WeightedSummary) -> Result<()> {
        if self.count() > 0 {
            return self.merge(&other);
        }
        *self = other;
        Ok(())
    }

    fn has_infinity(&self) -> bool {
        [self.min(), self.max()].iter().flatten().any(|extreme| extreme.to_f64().is_infinite())
    }

    fn spread(&self, ddof: u64, round: fn(&Exact) -> f64) -> Option<f64> {
        let freedom = self.weight.plus(&Exact::from_integer(-i128::from(ddof)));
        if freedom.is_negative() || freedom == Exact::default() {
            return None;
        }
        let Summary { sum, squares, .. } = &self.values;
        let scatter = squares.times(&self.weight).plus(&sum.times(sum).negated());
        Some(if self.has_infinity() { f64::NAN } else { round(&scatter.over(&self.weight.times(&freedom))) })
    }
}

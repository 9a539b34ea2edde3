//! The figures that exact sums give.

use super::{Exact, Figure, Scalar, WeightedSummary};

/// A function of exact sums. `shaders/reduce/exact/finish.wgsl` has the same numbers for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Statistic {
    Count,
    NanCount,
    Min,
    Max,
    Sum,
    Mean,
    Variance,
    Std,
    /// The root of the sum of squares.
    Norm,
}

impl Statistic {
    const ALL: &[Statistic] = {
        use Statistic::*;
        &[Count, NanCount, Min, Max, Sum, Mean, Variance, Std, Norm]
    };

    /// What an array of statistics holds.
    pub(crate) const SUMMARY: &[Statistic] = Self::ALL.split_at(Statistic::Norm as usize).0;

    pub(crate) fn alone(self) -> &'static [Statistic] {
        std::slice::from_ref(&Self::ALL[self as usize])
    }

    /// It is NaN where there is none, and where the sums have skipped a NaN that was to count.
    pub(crate) fn of(self, sums: &WeightedSummary, ddof: u64, skip_nan: bool) -> Figure {
        let value = match self {
            _ if sums.values.nan_count > 0 && !skip_nan => None,
            Statistic::Count => Some(sums.count().into()),
            Statistic::NanCount => Some(sums.values.nan_count.into()),
            Statistic::Min => sums.min(),
            Statistic::Max => sums.max(),
            Statistic::Sum => return sums.exact_sum(),
            Statistic::Mean => return sums.exact_mean(),
            Statistic::Variance => return sums.exact_variance(ddof),
            Statistic::Std => return sums.exact_variance(ddof).root(),
            Statistic::Norm => return sums.exact_squares().root(),
        };
        match value.unwrap_or(Scalar::Float(f64::NAN)) {
            Scalar::Float(float) => Figure::Special(float),
            integer => Figure::Value(Exact::from_integer(integer.to_integer().unwrap_or_default())),
        }
    }
}

//! NumPy's quantile methods: which ranks a probability needs, and how their values combine.

use crate::names::names;
use crate::{DType, Error, Result, Scalar};

/// How a quantile is read from the sorted values: the methods of `numpy.quantile`, under their names there.
///
/// The first nine are types 1 to 9 of Hyndman and Fan. Below, `n` is the number of values, `q` the probability, and
/// positions count from 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum QuantileMethod {
    /// The value at position `n q`, rounded up.
    InvertedCdf,
    /// As `InvertedCdf`, but the mean of that value and the next where `n q` is whole.
    AveragedInvertedCdf,
    /// The value at position `n q`, rounded to nearest and ties to even.
    ClosestObservation,
    /// Interpolates at `n q`.
    InterpolatedInvertedCdf,
    /// Interpolates at `n q + 1/2`.
    Hazen,
    /// Interpolates at `(n + 1) q`.
    Weibull,
    /// Interpolates at `(n - 1) q + 1`.
    #[default]
    Linear,
    /// Interpolates at `(n + 1/3) q + 1/3`.
    MedianUnbiased,
    /// Interpolates at `(n + 1/4) q + 3/8`.
    NormalUnbiased,
    /// The lower of the two values that `Linear` interpolates between.
    Lower,
    /// The higher of them.
    Higher,
    /// Their mean.
    Midpoint,
    /// The nearer of them; on a tie, the one at an odd position.
    Nearest,
}

names!(QuantileMethod, Argument, "quantile method" {
    InvertedCdf = "inverted_cdf",
    AveragedInvertedCdf = "averaged_inverted_cdf",
    ClosestObservation = "closest_observation",
    InterpolatedInvertedCdf = "interpolated_inverted_cdf",
    Hazen = "hazen",
    Weibull = "weibull",
    Linear = "linear",
    MedianUnbiased = "median_unbiased",
    NormalUnbiased = "normal_unbiased",
    Lower = "lower",
    Higher = "higher",
    Midpoint = "midpoint",
    Nearest = "nearest",
});

/// A quantile lies `weight` of the way from the value of one rank to that of another. Ranks count from 0.
#[derive(Debug, Clone, Copy)]
pub(in crate::kernels) struct Position {
    pub(in crate::kernels) ranks: [u64; 2],
    pub(in crate::kernels) weight: f64,
}

impl QuantileMethod {
    /// `count` is at least 1. The operations are NumPy's, in its order, so that they round alike.
    pub(in crate::kernels) fn position(self, probability: f64, count: u64) -> Position {
        let fewer = f64::from(self.fewer());
        let index = self.round((count as f64 - fewer) * probability + self.offset(probability) - (1.0 - fewer));
        // A negative index saturates to rank 0.
        let ranks = [index.floor(), index.ceil()].map(|rank| (rank as u64).min(count - 1));
        Position { ranks, weight: index - index.floor() }
    }

    /// The `method` of `shaders/quantile/position.wgsl`.
    pub(in crate::kernels) fn words(self) -> [u32; 2] {
        // For each kind of fraction, the halves that it is rounded to, or 3 if it is kept.
        let halves =
            |index: f64| if self.round(2.25) == 2.25 { 3.0 } else { 2.0 * (self.round(index) - index.floor()) };
        [
            self.fewer(),
            [2.0, 2.25, 2.5, 3.5, 2.75].into_iter().rev().fold(0, |bits, index| bits << 2 | halves(index) as u32),
        ]
    }

    /// What is taken from the count: 1 for `Linear` and its roundings, whose index counts from 0 as it is.
    fn fewer(self) -> u32 {
        use QuantileMethod::{Higher, Linear, Lower, Midpoint, Nearest};
        matches!(self, Linear | Lower | Higher | Midpoint | Nearest).into()
    }

    /// What is added to the product of the count and the probability.
    pub(in crate::kernels) fn offset(self, probability: f64) -> f64 {
        let alpha = match self {
            QuantileMethod::Hazen => 0.5,
            QuantileMethod::Weibull => 0.0,
            QuantileMethod::MedianUnbiased => 1.0 / 3.0,
            QuantileMethod::NormalUnbiased => 3.0 / 8.0,
            _ => return 0.0,
        };
        alpha + probability * (1.0 - alpha - alpha)
    }

    /// It depends only on how the fraction compares with 0 and a half, and at a half on whether the rest is even.
    fn round(self, index: f64) -> f64 {
        match self {
            QuantileMethod::AveragedInvertedCdf if index == index.floor() => index + 0.5,
            QuantileMethod::InvertedCdf | QuantileMethod::AveragedInvertedCdf | QuantileMethod::Higher => index.ceil(),
            QuantileMethod::ClosestObservation if (index - 0.5) % 2.0 == 1.0 => index - 0.5,
            QuantileMethod::ClosestObservation => (index - 0.5).floor() + 1.0,
            QuantileMethod::Lower => index.floor(),
            QuantileMethod::Midpoint => 0.5 * (index.floor() + index.ceil()),
            QuantileMethod::Nearest => index.round_ties_even(),
            _ => index,
        }
    }
}

/// Checks that each is from 0 to 1.
pub(in crate::kernels) fn check_probabilities(probabilities: &[f64]) -> Result<()> {
    match probabilities.iter().find(|probability| !(0.0..=1.0).contains(*probability)) {
        Some(&wrong) => Err(Error::Argument(format!("a probability is from 0 to 1, not {}", Scalar::Float(wrong)))),
        None => Ok(()),
    }
}

/// The value that has this key. It turns -0 into +0, which not every rule tells apart.
pub(super) fn value_of(key: u64, dtype: DType) -> f64 {
    dtype.lane().value(key).to_f64() + 0.0
}

/// NumPy's interpolation, except that it also has an answer where `high - low` is not finite.
pub(in crate::kernels) fn interpolate([low, high]: [f64; 2], weight: f64) -> f64 {
    let span = high - low;
    if low == high {
        low
    } else if span.is_infinite() {
        low * (1.0 - weight) + high * weight
    } else if weight < 0.5 {
        low + span * weight
    } else {
        high - span * (1.0 - weight)
    }
}

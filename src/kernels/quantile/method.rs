//! NumPy's quantile methods: which ranks a probability needs, and how their values combine.

use crate::names::names;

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
pub(super) struct Position {
    pub(super) ranks: [u64; 2],
    pub(super) weight: f64,
}

impl QuantileMethod {
    /// `count` is at least 1. The operations are NumPy's, in its order, so that they round alike.
    pub(super) fn position(self, probability: f64, count: u64) -> Position {
        let (n, q) = (count as f64, probability);
        let plotting = |alpha: f64, beta: f64| n * q + (alpha + q * (1.0 - alpha - beta)) - 1.0;
        let (cdf, linear) = (n * q - 1.0, (n - 1.0) * q);
        let index = match self {
            QuantileMethod::InvertedCdf => cdf.ceil(),
            QuantileMethod::AveragedInvertedCdf if cdf == cdf.floor() => cdf + 0.5,
            QuantileMethod::AveragedInvertedCdf => cdf.ceil(),
            QuantileMethod::ClosestObservation if (cdf - 0.5) % 2.0 == 1.0 => cdf - 0.5,
            QuantileMethod::ClosestObservation => (cdf - 0.5).floor() + 1.0,
            QuantileMethod::InterpolatedInvertedCdf => plotting(0.0, 1.0),
            QuantileMethod::Hazen => plotting(0.5, 0.5),
            QuantileMethod::Weibull => plotting(0.0, 0.0),
            QuantileMethod::Linear => linear,
            QuantileMethod::MedianUnbiased => plotting(1.0 / 3.0, 1.0 / 3.0),
            QuantileMethod::NormalUnbiased => plotting(3.0 / 8.0, 3.0 / 8.0),
            QuantileMethod::Lower => linear.floor(),
            QuantileMethod::Higher => linear.ceil(),
            QuantileMethod::Midpoint => 0.5 * (linear.floor() + linear.ceil()),
            QuantileMethod::Nearest => linear.round_ties_even(),
        };
        // A negative index saturates to rank 0.
        let ranks = [index.floor(), index.ceil()].map(|rank| (rank as u64).min(count - 1));
        Position { ranks, weight: index - index.floor() }
    }
}

/// NumPy's interpolation, except that it also has an answer where `high - low` is not finite.
pub(super) fn interpolate([low, high]: [f64; 2], weight: f64) -> f64 {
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

//! What to compute for each zone.

use std::fmt;
use std::str::FromStr;

use crate::{Error, PixelRule, Result, Source};

/// A figure of a zone. Each pixel counts by the fraction of it that the zone covers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statistic {
    /// The sum of the fractions.
    Count,
    /// The sum of value times fraction.
    Sum,
    /// The sum over the count.
    Mean,
    /// The square root of the variance.
    Std,
    /// The mean squared deviation from the mean.
    Variance,
    /// The least value in any pixel that is covered at all.
    Min,
    /// The greatest such value.
    Max,
    /// The 50th percentile.
    Median,
    /// The least value at or below which lies this percentage of the count. It is written `p90`.
    Percentile(f64),
    /// The value with the largest count; the lowest of them in a tie.
    Majority,
    /// The value with the smallest count; the lowest of them in a tie.
    Minority,
    /// The number of different values.
    Variety,
    /// Each value's share of the count.
    Fractions,
    /// The sum of fraction times weight.
    WeightedCount,
    /// The sum of value times fraction times weight.
    WeightedSum,
    /// The weighted sum over the weighted count.
    WeightedMean,
    /// The standard deviation about the weighted mean.
    WeightedStd,
}

const NAMES: [(&str, Statistic); 16] = [
    ("count", Statistic::Count),
    ("sum", Statistic::Sum),
    ("mean", Statistic::Mean),
    ("std", Statistic::Std),
    ("variance", Statistic::Variance),
    ("min", Statistic::Min),
    ("max", Statistic::Max),
    ("median", Statistic::Median),
    ("majority", Statistic::Majority),
    ("minority", Statistic::Minority),
    ("variety", Statistic::Variety),
    ("fractions", Statistic::Fractions),
    ("weighted_count", Statistic::WeightedCount),
    ("weighted_sum", Statistic::WeightedSum),
    ("weighted_mean", Statistic::WeightedMean),
    ("weighted_std", Statistic::WeightedStd),
];

impl Statistic {
    /// Whether it needs [weights](ZonalOptions::weights).
    pub fn is_weighted(self) -> bool {
        matches!(self, Self::WeightedCount | Self::WeightedSum | Self::WeightedMean | Self::WeightedStd)
    }

    pub(super) fn percentage(self) -> Option<f64> {
        match self {
            Self::Median => Some(50.0),
            Self::Percentile(percentage) => Some(percentage),
            _ => None,
        }
    }

    /// Whether it needs the count of every value.
    pub(super) fn is_of_classes(self) -> bool {
        matches!(self, Self::Majority | Self::Minority | Self::Variety | Self::Fractions)
    }

    fn checked(self) -> Result<Self> {
        match self.percentage() {
            Some(percentage) if !(0.0..=100.0).contains(&percentage) => {
                Err(Error::Invalid(format!("a percentile lies from 0 to 100, and {percentage} does not")))
            }
            _ => Ok(self),
        }
    }
}

impl FromStr for Statistic {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase();
        let named = NAMES.iter().find(|(known, _)| *known == name).map(|(_, statistic)| *statistic);
        let statistic = named.or_else(|| name.strip_prefix('p')?.parse().ok().map(Self::Percentile));
        let unknown = || {
            let known = NAMES.map(|(name, _)| name).join(", ");
            Error::Invalid(format!("{text:?} is not a statistic: use {known}, or a percentile such as p90"))
        };
        statistic.ok_or_else(unknown)?.checked()
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Percentile(percentage) => write!(f, "p{percentage}"),
            _ => f.write_str(NAMES.iter().find(|(_, statistic)| statistic == self).map_or("", |(name, _)| name)),
        }
    }
}

/// The choices of [`Job::zonal`](crate::Job::zonal).
///
/// ```
/// use treefold_raster::{PixelRule, Statistic, ZonalOptions};
///
/// let options = ZonalOptions::new().statistics([Statistic::Mean, "p90".parse()?]).pixels(PixelRule::Center);
/// assert_eq!(options.chosen(), [Statistic::Mean, Statistic::Percentile(90.0)]);
/// # Ok::<(), treefold_raster::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ZonalOptions {
    statistics: Vec<Statistic>,
    pub(super) pixels: PixelRule,
    pub(super) weights: Option<Source>,
    pub(super) ddof: u64,
}

impl ZonalOptions {
    /// Count, sum, mean, std, min and max, by exact fractions. With weights, the weighted sum and mean too.
    pub fn new() -> Self {
        Self::default()
    }

    /// These statistics in place of the default ones.
    pub fn statistics(self, statistics: impl IntoIterator<Item = Statistic>) -> Self {
        Self { statistics: statistics.into_iter().collect(), ..self }
    }

    /// Which pixels belong to a polygon.
    pub fn pixels(self, pixels: PixelRule) -> Self {
        Self { pixels, ..self }
    }

    /// One layer of weights for the weighted statistics, which leave out the pixels that have none.
    /// Weights are finite and not negative, once their band's scale and offset are applied.
    ///
    /// Coarser weights are repeated, and finer ones each weigh their share of a pixel, so that weights of 1 give the
    /// plain count and sum on any grid. Only the box of the values applies.
    pub fn weights(self, weights: &Source) -> Self {
        Self { weights: Some(weights.clone()), ..self }
    }

    /// What is taken from the count in the divisor of the variance: 0 for a population, 1 for a sample.
    pub fn ddof(self, ddof: u64) -> Self {
        Self { ddof, ..self }
    }

    /// The statistics that each record will have, in order.
    pub fn chosen(&self) -> &[Statistic] {
        use Statistic::*;
        match (self.statistics.is_empty(), &self.weights) {
            (false, _) => &self.statistics,
            (true, None) => &[Count, Sum, Mean, Std, Min, Max],
            (true, Some(_)) => &[Count, Sum, Mean, Std, Min, Max, WeightedSum, WeightedMean],
        }
    }

    /// Checks that the options fit together, as [`Job::zonal`](crate::Job::zonal) does first.
    pub fn check(&self) -> Result<()> {
        self.chosen().iter().try_for_each(|statistic| statistic.checked().map(drop))?;
        let fault = match (&self.weights, self.chosen().iter().find(|statistic| statistic.is_weighted())) {
            (None, Some(statistic)) => format!("{statistic} needs a raster of weights"),
            (Some(_), None) => "weights are given, but no statistic uses them: ask for weighted_mean, say".to_owned(),
            (Some(weights), _) if weights.layers().len() != 1 => {
                format!("{}: weights have 1 band, not {}", weights.name(), weights.layers().len())
            }
            _ => return Ok(()),
        };
        Err(Error::Invalid(fault))
    }
}

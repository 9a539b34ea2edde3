//! From the fine pixels in which a pass counts to the pixels of the values.

use std::num::NonZeroU64;

#[cfg(feature = "zones")]
use treefold::WeightedSummary;
use treefold::{Scalar, Summary};

/// The number of equal parts into which a finer raster cuts each pixel of a layer's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Parts(NonZeroU64);

impl Parts {
    pub const WHOLE: Self = Self(NonZeroU64::MIN);

    pub fn new([across, down]: [usize; 2]) -> Self {
        NonZeroU64::new((across as u64).saturating_mul(down as u64)).map_or(Self::WHOLE, Self)
    }

    pub fn get(self) -> u64 {
        self.0.get()
    }

    /// The pixels that so many parts make: an integer, unless there is a fraction.
    pub fn count(self, parts: u64) -> Scalar {
        match parts % self.0 {
            0 => Scalar::UInt(parts / self.0),
            _ => Scalar::Float(parts as f64 / self.get() as f64),
        }
    }

    /// The parts of so many pixels, which makes the variance of the parts that of the pixels.
    pub fn ddof(self, pixels: u64) -> u64 {
        pixels.saturating_mul(self.get())
    }

    pub fn integer_sum(self, summary: &Summary) -> Option<i128> {
        let parts = i128::from(self.get());
        summary.integer_sum().filter(|sum| sum % parts == 0).map(|sum| sum / parts)
    }

    pub fn sum(self, summary: &Summary) -> f64 {
        summary.sum_over(self.0)
    }

    #[cfg(feature = "zones")]
    pub fn weighted_sum(self, summary: &WeightedSummary) -> f64 {
        summary.sum_over(self.0)
    }

    #[cfg(feature = "zones")]
    pub fn weight(self, summary: &WeightedSummary) -> f64 {
        summary.weight_over(self.0)
    }
}

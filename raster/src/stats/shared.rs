//! Percentiles of pixels that count in parts.
//!
//! Interpolating between parts would nearly always find two of one pixel. So the parts are taken for as many evenly
//! ranked values as they make pixels. Where pixels are kept or left out whole, those values are the pixels.

use treefold::{DType, QuantileMethod, QuantileSearch};

use crate::Result;
use crate::source::Parts;

pub(super) struct SharedRanks {
    /// The rank of the last of those values.
    last: f64,
    /// Where each percentile lies among them.
    positions: Vec<f64>,
}

impl SharedRanks {
    pub fn new(count: u64, parts: Parts, fractions: &[f64]) -> Self {
        // Less than a pixel still has a least and a greatest value.
        let last = (count.div_ceil(parts.get()).max(2) - 1) as f64;
        Self { last, positions: fractions.iter().map(|fraction| last * fraction).collect() }
    }

    /// The search for the values on both sides of each percentile.
    pub fn search(&self, dtype: DType) -> Result<QuantileSearch> {
        let sides = self.positions.iter().flat_map(|position| [position.floor(), position.ceil()]);
        let sides: Vec<_> = sides.map(|rank| rank / self.last).collect();
        Ok(QuantileSearch::new(dtype, &sides, QuantileMethod::Nearest)?)
    }

    /// The percentiles, from what that search found. The operations are NumPy's, so that they round alike.
    pub fn interpolate(&self, sides: &[f64]) -> Vec<f64> {
        let between = |(&[low, high], position): (&[f64; 2], &f64)| match (high - low, position.fract()) {
            _ if low == high => low,
            (span, weight) if span.is_infinite() => low * (1.0 - weight) + high * weight,
            (span, weight) if weight < 0.5 => low + span * weight,
            (span, weight) => high - span * (1.0 - weight),
        };
        sides.as_chunks().0.iter().zip(&self.positions).map(between).collect()
    }
}

//! Ordered keys: unsigned integers that sort as the values do, with -0 below +0 and NaNs beyond the infinities.
//!
//! They are the keys of `shaders/lib/lane_*.wgsl`.

use super::{DType, Lane, Scalar};
use crate::{Error, Result};

impl Lane {
    fn sign_bit(self) -> u64 {
        if self.is_wide() { 1 << 63 } else { 1 << 31 }
    }

    /// The greatest key.
    pub(crate) fn all_ones(self) -> u64 {
        self.sign_bit() | (self.sign_bit() - 1)
    }

    pub(crate) fn key(self, value: Scalar) -> u64 {
        self.key_of_bits(value.lane_bits(self))
    }

    #[inline]
    pub(crate) fn key_of_bits(self, bits: u64) -> u64 {
        bits ^ self.flip(bits & self.sign_bit() != 0)
    }

    pub(crate) fn value(self, key: u64) -> Scalar {
        Scalar::from_lane_bits(self.bits_of_key(key), self)
    }

    #[inline]
    pub(crate) fn bits_of_key(self, key: u64) -> u64 {
        key ^ self.flip(key & self.sign_bit() == 0)
    }

    /// The bits that differ between a value and its key.
    #[inline]
    fn flip(self, negative: bool) -> u64 {
        match self {
            Lane::U32 | Lane::U64 => 0,
            Lane::F32 | Lane::F64 if negative => self.all_ones(),
            _ => self.sign_bit(),
        }
    }
}

/// An inclusive range of keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct KeyRange {
    pub(crate) first: u64,
    pub(crate) last: u64,
}

impl KeyRange {
    /// The least range that holds both.
    #[cfg(feature = "reduce")]
    pub(crate) fn union(self, other: KeyRange) -> KeyRange {
        KeyRange { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

/// The values that a caller has declared to mean "no data".
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Nodata {
    #[default]
    None,
    Value(Scalar),
    Range(Scalar, Scalar),
}

impl Nodata {
    /// The keys of the elements of `dtype` that match, if any can. NaNs never do.
    pub(crate) fn keys(self, dtype: DType) -> Result<Option<KeyRange>> {
        let (low, high) = match self {
            Nodata::None => return Ok(None),
            Nodata::Value(value) if value.to_f64().is_nan() => return Ok(None),
            // A finite value beyond the type's range must not match the infinity that it rounds to.
            Nodata::Value(value) if value.to_f64().is_finite() && value.cast_to(dtype).to_f64().is_infinite() => {
                return Ok(None);
            }
            Nodata::Value(value) => (value, value),
            Nodata::Range(low, high) if low.to_f64() <= high.to_f64() => (low, high),
            Nodata::Range(low, high) => {
                return Err(Error::Argument(format!("the nodata range {low} to {high} is not in ascending order")));
            }
        };
        let bounds = if dtype.is_float() { float_bounds(low, high, dtype) } else { integer_bounds(low, high, dtype) };
        let lane = dtype.lane();
        Ok(bounds.map(|(low, high)| KeyRange { first: lane.key(low), last: lane.key(high) }))
    }
}

fn float_bounds(low: Scalar, high: Scalar, dtype: DType) -> Option<(Scalar, Scalar)> {
    // Both zeros are equal to either.
    let bound = |value: Scalar, zero: f64| match value.cast_to(dtype) {
        rounded if rounded.to_f64() == 0.0 => Scalar::Float(zero),
        rounded => rounded,
    };
    Some((bound(low, -0.0), bound(high, 0.0)))
}

fn integer_bounds(low: Scalar, high: Scalar, dtype: DType) -> Option<(Scalar, Scalar)> {
    let (least, greatest) = dtype.integer_range();
    let low = low.to_integer().unwrap_or_else(|| low.to_f64().ceil() as i128).max(least);
    let high = high.to_integer().unwrap_or_else(|| high.to_f64().floor() as i128).min(greatest);
    let scalar = |value: i128| Scalar::from_lane_bits(value as u64, dtype.lane());
    (low <= high).then(|| (scalar(low), scalar(high)))
}

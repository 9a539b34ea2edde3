//! What is reduced, and the partial results that both sides hand to the host.

use crate::numeric::Lane;
use crate::{Error, Result, Scalar};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Sum,
    Product,
    Extreme { minimum: bool, indexed: bool },
    NonZero,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Reduction {
    pub(super) kind: Kind,
    pub(super) lane: Lane,
    pub(super) skip_nan: bool,
}

/// A product of floats whose exponent cannot overflow.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scaled {
    /// In ±[1, 2), or else a zero, an infinity or NaN.
    significand: f64,
    exponent: i64,
}

impl Scaled {
    /// `value × 2^exponent`
    #[inline(always)]
    pub(super) fn new(value: f64, exponent: i64) -> Scaled {
        const FIELD: u64 = 0x7ff << 52;
        if value == 0.0 || !value.is_finite() {
            return Scaled { significand: value, exponent: 0 };
        }
        let (value, exponent) =
            if value.is_subnormal() { (value * power_of_two(64), exponent - 64) } else { (value, exponent) };
        let significand = f64::from_bits(value.to_bits() & !FIELD | 1023 << 52);
        Scaled { significand, exponent: exponent + ((value.to_bits() & FIELD) >> 52) as i64 - 1023 }
    }

    pub(super) fn times(self, other: Scaled) -> Scaled {
        Scaled::new(self.significand * other.significand, self.exponent + other.exponent)
    }

    fn to_f64(self) -> f64 {
        // The first step is exact, so a subnormal result is rounded once.
        let exponent = self.exponent.clamp(-2000, 2000);
        self.significand * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
    }
}

fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The best element so far, as in `shaders/reduce/extreme.wgsl`: the greater rank wins, and then the lower index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Best {
    pub(super) rank: u64,
    pub(super) index: std::cmp::Reverse<u64>,
}

/// Each reduction uses one field, and the others stay at their identities.
#[derive(Debug, Clone, Copy)]
pub(super) struct Partial {
    pub(super) float_sum: f64,
    pub(super) integer_sum: i128,
    pub(super) float_product: Scaled,
    pub(super) integer_product: u64,
    pub(super) best: Option<Best>,
}

impl Partial {
    pub(super) const IDENTITY: Partial = Partial {
        float_sum: 0.0,
        integer_sum: 0,
        float_product: Scaled { significand: 1.0, exponent: 0 },
        integer_product: 1,
        best: None,
    };

    pub(super) fn join(&mut self, other: Partial) {
        self.float_sum += other.float_sum;
        self.integer_sum += other.integer_sum;
        self.float_product = self.float_product.times(other.float_product);
        self.integer_product = self.integer_product.wrapping_mul(other.integer_product);
        self.best = self.best.max(other.best);
    }
}

impl Reduction {
    pub(super) fn rank(self, value: Scalar) -> u64 {
        let flip = if matches!(self.kind, Kind::Extreme { minimum: true, .. }) { self.lane.all_ones() } else { 0 };
        match value {
            Scalar::Float(value) if value.is_nan() => self.lane.all_ones(),
            Scalar::Float(0.0) if matches!(self.kind, Kind::Extreme { indexed: true, .. }) => {
                self.lane.key(0.0.into()) ^ flip
            }
            value => self.lane.key(value) ^ flip,
        }
    }

    /// The result in its wide type. An integer sum that does not fit wraps if `wrapping`, and is an error otherwise.
    pub(super) fn value(self, total: Partial, wrapping: bool) -> Result<Scalar> {
        let signed = self.lane.is_signed_integer();
        let integer = |bits: u64| if signed { Scalar::Int(bits.cast_signed()) } else { Scalar::UInt(bits) };
        Ok(match self.kind {
            Kind::NonZero => Scalar::UInt(total.integer_sum as u64),
            Kind::Sum if self.lane.is_float() => Scalar::Float(total.float_sum),
            Kind::Sum => match integer(total.integer_sum as u64) {
                sum if wrapping || sum.to_integer() == Some(total.integer_sum) => sum,
                _ => {
                    let (sum, wide) = (total.integer_sum, if signed { "int64" } else { "uint64" });
                    return Err(Error::Overflow(format!(
                        "the sum {sum} does not fit {wide}; `stats` gives it in full"
                    )));
                }
            },
            Kind::Product if self.lane.is_float() => Scalar::Float(total.float_product.to_f64()),
            Kind::Product => integer(total.integer_product),
            Kind::Extreme { indexed: true, .. } => Scalar::UInt(total.best.ok_or(Error::Empty)?.index.0),
            Kind::Extreme { minimum, .. } => {
                let rank = total.best.ok_or(Error::Empty)?.rank;
                match self.lane.value(if minimum { rank ^ self.lane.all_ones() } else { rank }) {
                    Scalar::Float(value) if value.is_nan() => Scalar::Float(f64::NAN),
                    value => value,
                }
            }
        })
    }
}

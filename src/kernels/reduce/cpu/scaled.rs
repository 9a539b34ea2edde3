//! Floats with their exponent held apart: the twin of `shaders/lib/real.wgsl`.

pub(crate) const SIGN: u64 = 1 << 63;
pub(crate) const ONE: u64 = 1f64.to_bits();
const LEAST_EXPONENT: i64 = -1022;

#[inline(always)]
pub(crate) fn real(bits: u64) -> f64 {
    f64::from_bits(bits)
}

/// 0 below the normal range. The exponent is at most 1023.
#[inline(always)]
pub(crate) fn power_of_two(exponent: i64) -> f64 {
    real(((exponent + 1023).max(0) as u64) << 52)
}

/// An exponent that brings a finite value below 4, and whose negation is in the normal range too.
#[inline(always)]
pub(crate) fn exponent_of(value: f64) -> i64 {
    ((value.to_bits() & !SIGN) >> 52).clamp(1, 2045) as i64 - 1023
}

#[inline(always)]
pub(crate) fn split(value: f64) -> (f64, i64) {
    let exponent = exponent_of(value);
    (value * power_of_two(-exponent), exponent)
}

/// `value × 2^exponent`, rounded once, for a value within a few hundred binades of 1.
#[inline(always)]
pub(crate) fn scale(value: f64, exponent: i64) -> f64 {
    let exponent = exponent.clamp(-3000, 3000);
    let third = exponent / 3;
    value * power_of_two(third) * power_of_two(third) * power_of_two(exponent - 2 * third)
}

/// `sum × 4^exponent`
#[derive(Clone, Copy)]
pub(crate) struct Squares {
    pub(crate) sum: f64,
    pub(crate) exponent: i64,
}

impl Squares {
    pub(crate) const NONE: [u64; 2] = [0, LEAST_EXPONENT as u64];

    #[inline(always)]
    pub(crate) fn of(value: f64) -> Squares {
        let (significand, exponent) = split(value);
        Squares { sum: significand * significand, exponent }
    }

    /// Squares that add up to `value`, which is not negative.
    #[cfg(feature = "vectors")]
    pub(crate) fn with_value(value: f64) -> Squares {
        let exponent = if value == 0.0 { LEAST_EXPONENT } else { exponent_of(value) / 2 };
        Squares { sum: value * power_of_two(-exponent) * power_of_two(-exponent), exponent }
    }

    #[inline(always)]
    pub(crate) fn from_words([sum, exponent]: [u64; 2]) -> Squares {
        Squares { sum: real(sum), exponent: exponent as i64 }
    }

    #[inline(always)]
    pub(crate) fn words(self) -> [u64; 2] {
        [self.sum.to_bits(), self.exponent as u64]
    }

    /// The sum as it is at an exponent no less than its own.
    #[inline(always)]
    fn sum_at(self, exponent: i64) -> f64 {
        self.sum * power_of_two(2 * (self.exponent - exponent))
    }

    #[inline(always)]
    pub(crate) fn plus(self, other: Squares) -> Squares {
        let exponent = self.exponent.max(other.exponent);
        Squares { sum: self.sum_at(exponent) + other.sum_at(exponent), exponent }
    }

    /// The greater, or this one if it is NaN.
    #[inline(always)]
    #[cfg(feature = "vectors")]
    pub(crate) fn max(self, other: Squares) -> Squares {
        let exponent = self.exponent.max(other.exponent);
        let (own, other) = (self.sum_at(exponent), other.sum_at(exponent));
        Squares { sum: if own < other { other } else { own }, exponent }
    }

    #[inline(always)]
    pub(crate) fn root(self) -> f64 {
        scale(self.sum.sqrt(), self.exponent)
    }
}

//! Binary fractions of any length, and their rounding to `f64`.

mod figure;
mod ratio;

use std::cmp::Ordering;
use std::fmt;

pub(crate) use figure::Figure;

/// `±magnitude × 2^(32 × shift)`, held without zero limbs at either end, so equal values have equal fields.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Exact {
    negative: bool,
    /// Least significant first.
    limbs: Vec<u32>,
    shift: i32,
}

impl Exact {
    pub(crate) fn new(negative: bool, mut limbs: Vec<u32>, shift: i32) -> Exact {
        let Some(first) = limbs.iter().position(|&limb| limb != 0) else { return Exact::default() };
        while limbs.last() == Some(&0) {
            limbs.pop();
        }
        limbs.drain(..first);
        Exact { negative, limbs, shift: shift + first as i32 }
    }

    pub(crate) fn from_integer(value: i128) -> Exact {
        let magnitude = value.unsigned_abs();
        Exact::new(value < 0, (0..4).map(|limb| (magnitude >> (32 * limb)) as u32).collect(), 0)
    }

    pub(crate) fn is_positive(&self) -> bool {
        !self.negative && !self.limbs.is_empty()
    }

    /// The value times `2^(32 × limbs)`.
    pub(crate) fn shifted(self, limbs: i32) -> Exact {
        Exact::new(self.negative, self.limbs, self.shift + limbs)
    }

    pub(crate) fn negated(&self) -> Exact {
        Exact::new(!self.negative, self.limbs.clone(), self.shift)
    }

    /// The limb of weight `2^(32 × position)`.
    fn limb(&self, position: i32) -> u32 {
        usize::try_from(position - self.shift).ok().and_then(|index| self.limbs.get(index)).copied().unwrap_or(0)
    }

    fn end(&self) -> i32 {
        self.shift + self.limbs.len() as i32
    }

    pub(crate) fn plus(&self, other: &Exact) -> Exact {
        let span = self.shift.min(other.shift)..self.end().max(other.end()) + 1;
        let order = span.clone().rev().map(|at| self.limb(at).cmp(&other.limb(at))).find(|order| order.is_ne());
        let (larger, smaller) = if order == Some(Ordering::Less) { (other, self) } else { (self, other) };
        let sign = if self.negative == other.negative { 1 } else { -1 };
        let mut carry = 0i64;
        let limbs = span.clone().map(|at| {
            let sum = carry + i64::from(larger.limb(at)) + sign * i64::from(smaller.limb(at));
            carry = sum >> 32;
            sum as u32
        });
        Exact::new(larger.negative, limbs.collect(), span.start)
    }

    pub(crate) fn times(&self, other: &Exact) -> Exact {
        let mut limbs = vec![0u32; self.limbs.len() + other.limbs.len()];
        for (i, &a) in self.limbs.iter().enumerate() {
            let mut carry = 0u64;
            for (j, &b) in other.limbs.iter().enumerate() {
                let sum = carry + u64::from(limbs[i + j]) + u64::from(a) * u64::from(b);
                limbs[i + j] = sum as u32;
                carry = sum >> 32;
            }
            limbs[i + other.limbs.len()] = carry as u32;
        }
        Exact::new(self.negative != other.negative, limbs, self.shift + other.shift)
    }

    /// The value, if it is an integer that fits.
    pub(crate) fn to_integer(&self) -> Option<i128> {
        if self.shift < 0 || self.end() > 4 {
            return None;
        }
        let magnitude = (0..4).map(|at| u128::from(self.limb(at)) << (32 * at)).sum::<u128>();
        i128::try_from(magnitude).ok().map(|value| if self.negative { -value } else { value })
    }

    /// The nearest `f64`, ties to even.
    pub(crate) fn round(&self) -> f64 {
        self.round_quotient(&[])
    }

    /// The `f64` nearest to this value divided by the product of `divisors`, none of them zero.
    pub(crate) fn round_quotient(&self, divisors: &[u64]) -> f64 {
        let magnitude = self.quotient(divisors).map_or(0.0, |leading| leading.round(false));
        if self.negative { -magnitude } else { magnitude }
    }

    /// The `f64` nearest to the square root of that quotient, even where the quotient itself is out of range.
    pub(crate) fn round_root(&self, divisors: &[u64]) -> f64 {
        self.quotient(divisors).map_or(0.0, |square| square.root().round(false))
    }

    fn quotient(&self, divisors: &[u64]) -> Option<Leading> {
        if self.limbs.is_empty() {
            return None;
        }
        // Room below the point, so that 128 bits are left after every division.
        let padding = 2 * divisors.len() + 5;
        let mut limbs = vec![0; padding];
        limbs.extend(&self.limbs);
        let mut inexact = false;
        for &divisor in divisors {
            let mut remainder = 0u128;
            for limb in limbs.iter_mut().rev() {
                let dividend = remainder << 32 | u128::from(*limb);
                *limb = (dividend / u128::from(divisor)) as u32;
                remainder = dividend % u128::from(divisor);
            }
            inexact |= remainder != 0;
        }
        let top = limbs.iter().rposition(|&limb| limb != 0)?;
        let spare = limbs[top].leading_zeros();
        let upper = limbs[top - 3..=top].iter().rev().fold(0u128, |bits, &limb| bits << 32 | u128::from(limb));
        let next = u64::from(limbs[top - 4]) << spare;
        Some(Leading {
            bits: upper << spare | u128::from(next >> 32),
            exponent: 32 * (self.shift - padding as i32 + top as i32 - 3) - spare as i32,
            inexact: inexact || next as u32 != 0 || limbs[..top - 4].iter().any(|&limb| limb != 0),
        })
    }

    /// Reads what `Display` writes. Values beyond any weighted sum of squares of `f64`s are refused.
    #[cfg(feature = "serde")]
    pub(crate) fn parse(text: &str) -> Option<Exact> {
        const LIMB_RANGE: i32 = 104;
        let unsigned = text.strip_prefix('-');
        let (digits, exponent) = unsigned.unwrap_or(text).strip_prefix("0x")?.split_once('p')?;
        let exponent: i32 = exponent.parse().ok()?;
        let limb = |digits: &[u8]| {
            digits.iter().try_fold(0, |limb, &digit| char::from(digit).to_digit(16).map(|digit| limb << 4 | digit))
        };
        if digits.is_empty() || digits.len() > 16 * LIMB_RANGE as usize || exponent % 32 != 0 {
            return None;
        }
        let limbs = digits.as_bytes().rchunks(8).map(limb).collect::<Option<_>>()?;
        let value = Exact::new(unsigned.is_some(), limbs, exponent / 32);
        (value.shift >= -LIMB_RANGE && value.end() <= LIMB_RANGE).then_some(value)
    }
}

/// A hexadecimal float whose exponent is a multiple of 32, such as `-0x180000000p-32` for -1.5.
impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (top, rest) = self.limbs.split_last().unwrap_or((&0, &[]));
        write!(f, "{}0x{top:x}", if self.negative { "-" } else { "" })?;
        rest.iter().rev().try_for_each(|limb| write!(f, "{limb:08x}"))?;
        write!(f, "p{}", 32 * self.shift)
    }
}

/// The leading bits of a positive number: `bits × 2^exponent`, plus less than one unit if `inexact`.
struct Leading {
    /// At least 64 significant bits.
    bits: u128,
    exponent: i32,
    inexact: bool,
}

impl Leading {
    fn root(self) -> Leading {
        let odd = self.exponent & 1;
        let square = self.bits >> odd;
        let bits = square.isqrt();
        let inexact = self.inexact || square << odd != self.bits || bits * bits != square;
        Leading { bits, exponent: (self.exponent + odd) / 2, inexact }
    }

    /// To the nearest `f64`, or else `to_odd`: to the odd one of the two around it, unless it is one itself.
    fn round(self, to_odd: bool) -> f64 {
        let width = 128 - self.bits.leading_zeros() as i32;
        let last_place = (self.exponent + width - 53).max(-1074);
        let dropped = last_place - self.exponent;
        if last_place > 971 {
            return f64::INFINITY;
        }
        if dropped > 128 {
            return 0.0;
        }
        let with_half = self.bits >> (dropped - 1);
        let beyond_half = self.inexact || with_half << (dropped - 1) != self.bits;
        let kept = (with_half >> 1) as u64;
        let (has_half, is_odd) = (with_half & 1 == 1, kept & 1 == 1);
        let up = if to_odd { (has_half || beyond_half) && !is_odd } else { has_half && (beyond_half || is_odd) };
        // The significand's leading bit, and a carry out of it, add to the exponent field.
        f64::from_bits((((last_place + 1074) as u64) << 52) + kept + u64::from(up))
    }
}

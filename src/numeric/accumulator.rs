//! A fixed-point accumulator wide enough for any sum of `f64`s or of their products.

use super::{Exact, FLOAT_BLOCK};

/// Independent running sums in [`Accumulator::add_floats`]: enough vectors to hide the latency of an addition.
const LANES: usize = 16;
/// Binades between the largest value and the anchor, so that a lane's sum stays in the anchor's binade.
const HEADROOM: i32 = (FLOAT_BLOCK / LANES).ilog2() as i32 + 3;

/// Digit 0 has the weight `2^LOWEST`, below the square of the least subnormal.
const LOWEST: i32 = -34 * 64;
const DIGITS: usize = 72;

/// Digits are 64 bits apart and 128 bits wide, so carries wait until [`Accumulator::total`].
#[derive(Debug, Clone)]
pub(crate) struct Accumulator([i128; DIGITS]);

impl Default for Accumulator {
    fn default() -> Self {
        Accumulator([0; DIGITS])
    }
}

impl Accumulator {
    /// Adds `value × 2^exponent`.
    #[inline]
    pub(crate) fn add(&mut self, value: i128, exponent: i32) {
        self.add_magnitude(value.unsigned_abs(), value < 0, exponent);
    }

    /// Adds `±magnitude × 2^exponent`.
    #[inline]
    pub(crate) fn add_magnitude(&mut self, magnitude: u128, negative: bool, exponent: i32) {
        let position = (exponent - LOWEST) as usize;
        let shift = position % 64;
        let shifted = magnitude << shift;
        let pieces = [shifted as u64, (shifted >> 64) as u64, (magnitude >> 64 >> (64 - shift)) as u64];
        for (digit, piece) in self.0[position / 64..][..3].iter_mut().zip(pieces) {
            *digit += if negative { -i128::from(piece) } else { i128::from(piece) };
        }
    }

    /// Adds the product of two finite values.
    #[inline]
    pub(crate) fn add_product(&mut self, a: f64, b: f64) {
        let ((a_significand, a_exponent), (b_significand, b_exponent)) = (decompose(a), decompose(b));
        let negative = a.is_sign_negative() != b.is_sign_negative();
        self.add_magnitude(u128::from(a_significand) * u128::from(b_significand), negative, a_exponent + b_exponent);
    }

    /// Adds the first `len` of `block`, which are finite and at most `bound` in magnitude, and overwrites the block.
    ///
    /// Adding a value to a much larger anchor rounds it to the anchor's last place, and what is rounded off is itself a
    /// float. Each pass so takes the top 43 bits off every value, in vector arithmetic, until nothing is left.
    #[inline(always)]
    pub(crate) fn add_floats(&mut self, block: &mut [f64; FLOAT_BLOCK], len: usize, mut bound: f64) {
        let padded = len.next_multiple_of(LANES);
        block[len..padded].fill(0.0);
        while bound != 0.0 {
            // The exponent field, continued below 1 for a subnormal.
            let bits = bound.to_bits();
            let field = (bits >> 52) as i32 + (12 - bits.leading_zeros() as i32).min(0);
            let field = (field + HEADROOM).max(1);
            if field >= 0x7ff {
                return block[..len].iter().for_each(|&value| self.add_product(value, 1.0));
            }
            let anchor = f64::from_bits((field as u64) << 52 | 1 << 51);
            let mut sums = [anchor; LANES];
            let mut largest = [0.0f64; LANES];
            for values in block[..padded].as_chunks_mut::<LANES>().0 {
                for lane in 0..LANES {
                    let sum = sums[lane] + values[lane];
                    let rest = values[lane] - (sum - sums[lane]);
                    (sums[lane], values[lane]) = (sum, rest);
                    largest[lane] = if rest.abs() > largest[lane] { rest.abs() } else { largest[lane] };
                }
            }
            let units: i64 = sums.iter().map(|sum| sum.to_bits().wrapping_sub(anchor.to_bits()) as i64).sum();
            self.add(units.into(), field - 1075);
            bound = f64::from_bits(largest.iter().fold(0, |bits, value| value.to_bits().max(bits)));
        }
    }

    pub(crate) fn merge(&mut self, other: &Accumulator) {
        self.0.iter_mut().zip(&other.0).for_each(|(digit, other)| *digit += other);
    }

    pub(crate) fn total(&self) -> Exact {
        let Some(first) = self.0.iter().position(|&digit| digit != 0) else { return Exact::default() };
        // A digit's carry reaches two more.
        let end = DIGITS.min(self.0.iter().rposition(|&digit| digit != 0).unwrap_or(first) + 3);
        let carried = |sign: i128| {
            let mut carry = 0;
            let mut limbs = Vec::with_capacity(2 * (end - first));
            for digit in &self.0[first..end] {
                let sum = carry + sign * digit;
                limbs.extend([sum as u32, (sum >> 32) as u32]);
                carry = sum >> 64;
            }
            (carry >= 0).then(|| Exact::new(sign < 0, limbs, LOWEST / 32 + 2 * first as i32))
        };
        carried(1).or_else(|| carried(-1)).unwrap_or_default()
    }
}

/// The integer significand and the exponent of a finite value's magnitude.
#[inline]
pub(crate) fn decompose(value: f64) -> (u64, i32) {
    let field = (value.to_bits() >> 52 & 0x7ff) as i32;
    (value.to_bits() & ((1 << 52) - 1) | u64::from(field != 0) << 52, field.max(1) - 1075)
}

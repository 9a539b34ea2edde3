//! The CPU's loops that add a block of elements to exact totals.

use std::hint::black_box;

use super::totals::{Terms, Totals};
use crate::cpu::{hot, vectorised};
use crate::exec::BLOCK;
use crate::numeric::{Accumulator, Number, decompose};

/// Counts the block, copies it to `kept` with zeros for what is left out, and returns the extremes of the rest.
#[inline(always)]
pub(super) fn screen<T: Number>(
    totals: &mut Totals,
    values: &[T],
    mask: &[u8],
    nodata: (T::Order, T::Order),
    kept: &mut [T],
) -> Option<(T, T)> {
    let (mut valid, mut nans) = (0u32, 0u32);
    // Knowing these, the compiler may turn the selections below into a form that it cannot vectorise.
    let (last, first) = black_box((T::LAST, T::FIRST));
    let (mut least, mut greatest) = (last, first);
    for ((&value, &mask), kept) in values.iter().zip(mask).zip(kept) {
        let (order, live) = (value.order(), mask != 0);
        let counts = live & !value.is_nan() & ((order < nodata.0) | (order > nodata.1));
        valid = valid.wrapping_add(counts.into());
        nans = nans.wrapping_add((live & value.is_nan()).into());
        least = least.min(if counts { order } else { last });
        greatest = greatest.max(if counts { order } else { first });
        *kept = if counts { value } else { T::default() };
    }
    totals.elements += values.len() as u64;
    totals.valid += u64::from(valid);
    totals.nans += u64::from(nans);
    (valid > 0).then(|| (T::from_order(least), T::from_order(greatest)))
}

#[inline(always)]
pub(super) fn add_integers<T: Number>(totals: &mut Totals, values: &[T], terms: Terms) {
    /// Sums in the narrowest lanes that hold a square, whose halves are summed apart so that nothing overflows.
    macro_rules! sums {
        ($signed:ty, $unsigned:ty, $half:expr) => {{
            let (mut sum, mut low, mut high): ($signed, $unsigned, $unsigned) = (0, 0, 0);
            for value in values {
                let value = value.to_i128() as $signed;
                let square = value.wrapping_mul(value).cast_unsigned();
                sum = sum.wrapping_add(value);
                low = low.wrapping_add(square & ((1 << $half) - 1));
                high = high.wrapping_add(square >> $half);
            }
            totals.sum.add(sum.into(), 0);
            totals.products.add_magnitude(low.into(), false, 0);
            totals.products.add_magnitude(high.into(), false, $half);
        }};
    }
    match size_of::<T>() {
        1 | 2 => sums!(i32, u32, 16),
        4 => sums!(i64, u64, 32),
        _ if terms.has_products() => sums!(i128, u128, 64),
        _ => {
            let halves = values.iter().map(|value| (value.to_i128() as u32, (value.to_i128() >> 32) as i64));
            let (low, high) = halves.fold((0i64, 0i64), |(low, high), half| (low + i64::from(half.0), high + half.1));
            totals.sum.add((i128::from(high) << 32) + i128::from(low), 0);
        }
    }
}

pub(super) fn add_products<T: Number>(
    totals: &mut Totals,
    floats: &mut Floats,
    first: &[T],
    second: &[T],
    mask: &[u8],
) {
    let pairs = first.iter().zip(second).zip(mask).filter(|(_, live)| **live != 0).map(|((a, b), _)| (*a, *b));
    if !T::DTYPE.is_float() && size_of::<T>() <= 4 {
        let total = vectorised!(T, narrow_products(first, second, mask));
        return totals.products.add(total, 0);
    }
    if !T::DTYPE.is_float() {
        for (a, b) in pairs.map(|(a, b)| (a.to_i128(), b.to_i128())) {
            totals.products.add_magnitude(a.unsigned_abs() * b.unsigned_abs(), (a < 0) != (b < 0), 0);
        }
        return;
    }
    let unmasked = mask.iter().fold(true, |all, &live| all & (live != 0));
    if unmasked && vectorised!(T, floats.add_products(&mut totals.products, first, second)) {
        return;
    }
    for (a, b) in pairs.map(|(a, b)| (a.to_f64(), b.to_f64())) {
        match a * b {
            _ if a.is_finite() && b.is_finite() => totals.products.add_product(a, b),
            product if product.is_nan() => totals.nans += 1,
            product => totals.add_infinity(T::DTYPE.lane(), product < 0.0),
        }
    }
}

/// The sum of the products of integers of up to 32 bits, whose halves are summed apart so that nothing overflows.
#[inline(always)]
fn narrow_products<T: Number>(first: &[T], second: &[T], mask: &[u8]) -> i128 {
    let (mut low, mut high) = (0i64, 0i64);
    for ((a, b), &live) in first.iter().zip(second).zip(mask) {
        let product = if live != 0 { (a.to_i128() as i64).wrapping_mul(b.to_i128() as i64) } else { 0 };
        low += product & 0xffff_ffff;
        high += if T::DTYPE.is_signed_integer() { product >> 32 } else { (product.cast_unsigned() >> 32) as i64 };
    }
    (i128::from(high) << 32) + i128::from(low)
}

/// Room for a block's terms as `f64`, and for the rounding errors of its products.
pub(super) struct Floats {
    terms: [f64; BLOCK],
    errors: [f64; BLOCK],
}

impl Default for Floats {
    fn default() -> Self {
        Floats { terms: [0.0; BLOCK], errors: [0.0; BLOCK] }
    }
}

impl Floats {
    /// Adds finite values of at most `bound` in magnitude.
    #[inline(always)]
    pub(super) fn add<T: Number>(&mut self, totals: &mut Totals, values: &[T], bound: f64, terms: Terms) {
        if terms.has_sums() {
            for (term, value) in self.terms.iter_mut().zip(values) {
                *term = value.to_f64();
            }
            totals.sum.add_floats(&mut self.terms, values.len(), bound);
        }
        if terms.has_products() && size_of::<T>() == 4 {
            for (term, value) in self.terms.iter_mut().zip(values) {
                *term = value.to_f64() * value.to_f64();
            }
            totals.products.add_floats(&mut self.terms, values.len(), bound * bound);
        } else if terms.has_products() && !self.add_products(&mut totals.products, values, values) {
            values.iter().for_each(|value| totals.products.add_product(value.to_f64(), value.to_f64()));
        }
    }

    /// Adds the products in vector arithmetic, unless a factor is too large, too small or not finite for that.
    #[inline(always)]
    fn add_products<T: Number>(&mut self, total: &mut Accumulator, first: &[T], second: &[T]) -> bool {
        // Within 2^±450, a product and its rounding error are both normal numbers.
        let in_range = |value: f64| (value == 0.0) | ((value.abs() > 1e-135) & (value.abs() < 1e135));
        let (mut usable, mut largest) = (true, 0);
        for (((term, error), a), b) in self.terms.iter_mut().zip(&mut self.errors).zip(first).zip(second) {
            let (a, b) = (a.to_f64(), b.to_f64());
            usable &= in_range(a) & in_range(b);
            *term = a * b;
            largest = largest.max((term.abs().to_bits() >> 32) as i64);
            if size_of::<T>() == 8 {
                *error = product_error(a, b);
            }
        }
        if usable {
            let bound = f64::from_bits((largest as u64 + 1) << 32);
            total.add_floats(&mut self.terms, first.len(), bound);
            if size_of::<T>() == 8 {
                total.add_floats(&mut self.errors, first.len(), bound * f64::EPSILON);
            }
        }
        usable
    }
}

/// What rounding takes from `a × b`, by Dekker's splitting, since not every target has a fused multiply-add.
#[inline(always)]
fn product_error(a: f64, b: f64) -> f64 {
    let halves = |value: f64| {
        let scaled = value * 134_217_729.0;
        let high = scaled - (scaled - value);
        (high, value - high)
    };
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low
}

/// Adds a value, by its [`parts`], that weighs `significand × 2^shift`.
#[inline(always)]
pub(super) fn add_weighted(
    totals: &mut Totals,
    (magnitude, negative, exponent): (u64, bool, i32),
    significand: u64,
    shift: i32,
) {
    hot(
        #[inline(always)]
        move || {
            let (weight, square) = (u128::from(significand), u128::from(magnitude) * u128::from(magnitude));
            totals.sum.add_magnitude(weight * u128::from(magnitude), negative, shift + exponent);
            totals.products.add_magnitude(weight * u128::from(square as u64), false, shift + 2 * exponent);
            if square >> 64 != 0 {
                totals.products.add_magnitude(weight * (square >> 64), false, shift + 2 * exponent + 64);
            }
        },
    );
}

/// The magnitude, sign and exponent of a value. An infinity passes for finite, as it voids the sums anyway.
#[inline(always)]
pub(super) fn parts<T: Number>(value: T) -> (u64, bool, i32) {
    if !T::DTYPE.is_float() {
        let integer = value.to_i128();
        return (integer.unsigned_abs() as u64, integer < 0, 0);
    }
    let (significand, exponent) = decompose(value.to_f64());
    // Without the zeros that widening added, the square of an `f32` fits one word.
    let zeros = if size_of::<T>() == 4 { f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS } else { 0 };
    (significand >> zeros, value.to_f64().is_sign_negative(), exponent + zeros as i32)
}

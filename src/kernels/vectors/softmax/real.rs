//! The arithmetic of the CPU's softmax, in `f32` or `f64`, on elements that are in the cache. All of it is inlined into
//! the caller's vector code.

use std::ops::{AddAssign, Mul, Sub};

use crate::exec::BLOCK;
use crate::kernels::reduce::operators::sum::sum_of;
use crate::numeric::Number;

const LANES: usize = 32;

pub(super) trait Real: Number + AddAssign + Sub<Output = Self> + Mul<Output = Self> {
    /// The least finite value. A maximum starts here, so that -∞ less it is -∞ and not NaN.
    const LEAST: Self;

    fn rounded(value: f64) -> Self;

    /// `exp` of a value that is not positive; 0 below the normal range. Unlike that of expressions it keeps to its own
    /// width, which makes it twice as fast and costs a unit in the last place.
    fn decay(self) -> Self;
}

macro_rules! reals {
    ($($T:ident: $terms:literal;)*) => {$(
        impl Real for $T {
            const LEAST: $T = $T::MIN;

            #[inline(always)]
            fn rounded(value: f64) -> $T {
                value as $T
            }

            #[inline(always)]
            fn decay(self) -> $T {
                use std::$T::consts::{LN_2, LOG2_E};
                // Adding this rounds to a whole number, and leaves its biased form in the lowest bits.
                const ROUNDER: $T = 1.5 / $T::EPSILON + ($T::MAX_EXP - 1) as $T;
                // The first part of ln 2 has so few bits that its product is exact.
                const LN_2_PARTS: [$T; 2] = [355.0 / 512.0, -2.121_944_400_546_905_8e-4_f64 as $T];
                const SERIES: [$T; $terms] = {
                    let (mut series, mut power) = ([1.0; $terms], 1);
                    while power < $terms {
                        series[power] = series[power - 1] / power as $T;
                        power += 1;
                    }
                    series
                };
                // There the exponent's field is 0, and so is the scale.
                let least = ($T::MIN_EXP - 2) as $T * LN_2;
                let x = if self < least { least } else { self };
                let rounded = x * LOG2_E + ROUNDER;
                let r = x - (rounded - ROUNDER) * LN_2_PARTS[0] - (rounded - ROUNDER) * LN_2_PARTS[1];
                let series = SERIES[..$terms - 1].iter().rfold(SERIES[$terms - 1], |sum, term| sum * r + term);
                series * $T::from_bits(rounded.to_bits() << ($T::MANTISSA_DIGITS - 1))
            }
        }
    )*};
}

reals! {
    f32: 8;
    f64: 14;
}

#[inline(always)]
fn greater<T: Real>(greatest: T, value: T) -> T {
    if value > greatest { value } else { greatest }
}

/// Finds the greatest of each column of a slab, and subtracts it.
#[inline(always)]
pub(super) fn lower<T: Real>(slab: &mut [T], greatest: &mut [T]) {
    if let [greatest] = greatest {
        let (rows, rest) = slab.as_chunks::<LANES>();
        let mut top = rest.iter().copied().fold(T::LEAST, greater);
        if !rows.is_empty() {
            let mut lanes = [top; LANES];
            for row in rows {
                lanes.iter_mut().zip(row).for_each(|(lane, &value)| *lane = greater(*lane, value));
            }
            // Seeing how the lanes meet, the compiler would not vectorise the loop above.
            top = std::hint::black_box(lanes).into_iter().fold(top, greater);
        }
        *greatest = top;
        return slab.iter_mut().for_each(|value| *value = *value - top);
    }
    greatest.fill(T::LEAST);
    for row in slab.chunks_exact(greatest.len()) {
        greatest.iter_mut().zip(row).for_each(|(greatest, &value)| *greatest = greater(*greatest, value));
    }
    by_columns(slab, greatest, T::sub);
}

#[inline(always)]
pub(super) fn exponentiate<T: Real>(values: &mut [T]) {
    for value in values {
        *value = value.decay();
    }
}

/// The sum of each column of a slab.
#[inline(always)]
pub(super) fn add_up<T: Real>(slab: &[T], sums: &mut [f64]) {
    match sums {
        [sum] if slab.len() < LANES => *sum = slab.iter().map(|value| value.to_f64()).sum(),
        [sum] => {
            *sum = 0.0;
            for block in slab.chunks(BLOCK) {
                *sum += sum_of::<T, T, LANES>(block, |value| value);
            }
        }
        _ => {
            sums.fill(0.0);
            for row in slab.chunks_exact(sums.len()) {
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value.to_f64());
            }
        }
    }
}

/// Combines each element of a slab with the operand of its column.
#[inline(always)]
pub(super) fn by_columns<T: Real>(slab: &mut [T], operands: &[T], combine: impl Fn(T, T) -> T) {
    if let &[operand] = operands {
        return slab.iter_mut().for_each(|value| *value = combine(*value, operand));
    }
    for row in slab.chunks_mut(operands.len()) {
        row.iter_mut().zip(operands).for_each(|(value, &operand)| *value = combine(*value, operand));
    }
}

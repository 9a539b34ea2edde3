//! The whole-array reductions on the CPU.

use std::cmp::Reverse;
use std::ops::Range;

use super::partial::{Best, Kind, Partial, Reduction, Scaled};
use crate::cpu::vectorised;
use crate::exec::CpuSource;
use crate::numeric::{Number, with_number};

/// Independent running results, to hide the latency of floating-point arithmetic.
const LANES: usize = 32;

pub(super) fn partial(source: &CpuSource<'_>, range: Range<usize>, reduction: Reduction) -> Partial {
    with_number!(source.dtype(0), T => partial_of::<T>(source, range, reduction))
}

fn partial_of<T: Number>(source: &CpuSource<'_>, range: Range<usize>, reduction: Reduction) -> Partial {
    let (float, skip_nan) = (T::DTYPE.is_float(), reduction.skip_nan);
    let mut total = Partial::IDENTITY;
    let mut reader = source.reader(range);
    while let Some(block) = reader.advance() {
        let values = reader.values::<T>(0);
        match reduction.kind {
            // Sums of f64 are exact, and do not come here.
            Kind::Sum if float => {
                let values = reader.values(0);
                total.float_sum += vectorised!(f32, f32_sum(values, skip_nan));
            }
            Kind::Sum => total.integer_sum += vectorised!(T, integer_sum(values)),
            Kind::NonZero => total.integer_sum += i128::from(vectorised!(T, non_zeros(values))),
            Kind::Product if float => {
                total.float_product = total.float_product.times(vectorised!(T, float_product(values, skip_nan)))
            }
            Kind::Product => {
                let times = |product: u64, value: &T| product.wrapping_mul(value.to_i128() as u64);
                total.integer_product = vectorised!(T, values.iter().fold(total.integer_product, times));
            }
            Kind::Extreme { minimum, indexed } => {
                let Some(extreme) = vectorised!(T, extreme(values, minimum, skip_nan)) else { continue };
                let rank = reduction.rank(extreme.into());
                if total.best.is_none_or(|best| rank > best.rank) {
                    let matches = |&value: &T| value == extreme || (value.is_nan() && extreme.is_nan());
                    let offset = if indexed { values.iter().position(matches).unwrap_or(0) } else { 0 };
                    total.best = Some(Best { rank, index: Reverse((block.start + offset) as u64) });
                }
            }
        }
    }
    total
}

#[inline(always)]
fn f32_sum(values: &[f32], skip_nan: bool) -> f64 {
    let term = |value: f32| if skip_nan & value.is_nan() { 0.0 } else { value };
    let (rows, rest) = values.as_chunks::<LANES>();
    let mut sums = [0.0f32; LANES];
    for row in rows {
        for (sum, &value) in sums.iter_mut().zip(row) {
            *sum += term(value);
        }
    }
    let quarters: [f64; 4] =
        std::array::from_fn(|lane| sums[lane..].iter().step_by(4).map(|&sum| f64::from(sum)).sum());
    quarters.into_iter().chain(rest.iter().map(|&value| term(value).into())).sum()
}

#[inline(always)]
fn integer_sum<T: Number>(values: &[T]) -> i128 {
    match size_of::<T>() {
        1 | 2 => values.iter().fold(0i32, |sum, value| sum.wrapping_add(value.to_i128() as i32)).into(),
        4 => values.iter().fold(0i64, |sum, value| sum.wrapping_add(value.to_i128() as i64)).into(),
        _ => values.iter().map(|value| value.to_i128()).sum(),
    }
}

#[inline(always)]
fn non_zeros<T: Number>(values: &[T]) -> u32 {
    values.iter().fold(0u32, |count, &value| count.wrapping_add((value != T::default()).into()))
}

#[inline(always)]
fn float_product<T: Number>(values: &[T], skip_nan: bool) -> Scaled {
    const FIELD: u64 = 0x7ff << 52;
    // A block's significands, each below 2, cannot overflow a lane.
    let mut significands = [1.0f64; LANES];
    let mut exponents = [0i64; LANES];
    let mut all_normal = true;
    for row in values.chunks(LANES) {
        for ((significand, exponent), value) in significands.iter_mut().zip(&mut exponents).zip(row) {
            let bits = value.to_f64().to_bits();
            all_normal &= (bits & FIELD != 0) & (bits & FIELD != FIELD);
            *significand *= f64::from_bits(bits & !FIELD | 1023 << 52);
            *exponent += ((bits & FIELD) >> 52) as i64 - 1023;
        }
    }
    let one = Scaled::new(1.0, 0);
    if all_normal {
        return significands
            .into_iter()
            .zip(exponents)
            .fold(one, |product, (value, exponent)| product.times(Scaled::new(value, exponent)));
    }
    let factors = values.iter().filter(|value| !(skip_nan && value.is_nan()));
    factors.fold(one, |product, value| product.times(Scaled::new(value.to_f64(), 0)))
}

/// The block's extreme, a NaN if it has one that is not skipped, or `None` if it has no value.
#[inline(always)]
fn extreme<T: Number>(values: &[T], minimum: bool, skip_nan: bool) -> Option<T> {
    let (mut least, mut greatest, mut has_nan) = (T::LAST, T::FIRST, false);
    for &value in values {
        least = least.min(if value.is_nan() { T::LAST } else { value.order() });
        greatest = greatest.max(if value.is_nan() { T::FIRST } else { value.order() });
        has_nan |= value.is_nan();
    }
    if has_nan && !skip_nan {
        return values.iter().copied().find(|value| value.is_nan());
    }
    (least <= greatest).then(|| T::from_order(if minimum { least } else { greatest }))
}

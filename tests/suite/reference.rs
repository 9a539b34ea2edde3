//! Exact statistics in big-integer arithmetic, to hold the kernels to.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Float, ToPrimitive, Zero};
use treefold::{Element, Scalar, Summary};

/// Every finite value is a whole number of these units, 2^-1074.
pub const UNIT_BITS: usize = 1074;

pub fn units(value: Scalar) -> BigInt {
    if let Some(integer) = value.to_integer() {
        return BigInt::from(integer) << UNIT_BITS;
    }
    let (significand, exponent, sign) = value.to_f64().integer_decode();
    (BigInt::from(significand) << (i32::from(exponent) + 1075) as usize >> 1) * sign
}

/// `units^power / divisor`, rounded once.
pub fn rounded(total: &BigInt, power: usize, divisor: u128) -> f64 {
    BigRational::new_raw(total.clone(), BigInt::from(divisor) << (power * UNIT_BITS)).to_f64().unwrap()
}

pub fn is_finite<T: Element>(value: &T) -> bool {
    (*value).into().to_f64().is_finite()
}

pub fn exact_sum<T: Element>(values: &[T]) -> f64 {
    rounded(&values.iter().map(|&value| units(value.into())).sum(), 1, 1)
}

/// Checks every statistic of a summary of finite `values`.
#[track_caller]
pub fn assert_summarises<T: Element>(summary: &Summary, values: &[T]) {
    let what = format!("{} values of {}", values.len(), T::DTYPE);
    let n = values.len() as u128;
    assert_eq!(u128::from(summary.count()), n, "{what}");
    let (mut sum, mut squares) = (BigInt::zero(), BigInt::zero());
    for value in values.iter().map(|&value| units(value.into())) {
        squares += &value * &value;
        sum += value;
    }
    assert_eq!(summary.sum(), rounded(&sum, 1, 1), "sum of {what}");
    if values.is_empty() {
        return assert_eq!((summary.min(), summary.max(), summary.mean(), summary.std(0)), (None, None, None, None));
    }
    let extreme = |better: fn(&T, &T) -> bool| values.iter().copied().reduce(|a, b| if better(&b, &a) { b } else { a });
    assert_eq!(summary.min().map(Scalar::cast), extreme(T::lt), "min of {what}");
    assert_eq!(summary.max().map(Scalar::cast), extreme(T::gt), "max of {what}");
    assert_eq!(summary.mean(), Some(rounded(&sum, 1, n)), "mean of {what}");
    let scatter = squares * n - &sum * &sum;
    for ddof in 0..n.min(2) {
        let divisor = n * (n - ddof);
        assert_eq!(summary.variance(ddof as u64), Some(rounded(&scatter, 2, divisor)), "variance of {what}");
        // 200 bits beyond the unit decide the rounding of any root that is not exact anyway.
        let root = ((&scatter << 400usize) / divisor).sqrt();
        let std = BigRational::new_raw(root, BigInt::from(1) << (UNIT_BITS + 200)).to_f64();
        assert_eq!(summary.std(ddof as u64), std, "std of {what}");
    }
}

//! Values of any type as integers that sort alike. They number the zones of labels, and store percentiles.

use treefold::{DType, Scalar};

const SIGN: u64 = 1 << 63;

/// An integer that sorts as the values of one type do. The two zeros are one value.
#[inline]
pub(super) fn ordered_key(value: Scalar) -> u64 {
    match value {
        Scalar::UInt(value) => value,
        Scalar::Int(value) => value.cast_unsigned() ^ SIGN,
        _ => match (value.to_f64() + 0.0).to_bits() {
            negative if negative >= SIGN => !negative,
            positive => positive | SIGN,
        },
    }
}

pub(super) fn value_of_key(key: u64, dtype: DType) -> Scalar {
    if dtype.is_float() {
        Scalar::Float(f64::from_bits(if key >= SIGN { key ^ SIGN } else { !key }))
    } else if dtype.is_signed_integer() {
        Scalar::Int((key ^ SIGN).cast_signed())
    } else {
        Scalar::UInt(key)
    }
}

/// Whether some value of `dtype` other than NaN has this key.
pub(super) fn is_key_of(key: u64, dtype: DType) -> bool {
    let (value, spare_bits) = (value_of_key(key, dtype), 64 - 8 * dtype.size());
    let is_held = match (value, dtype) {
        (Scalar::UInt(value), DType::Bool) => value <= 1,
        (Scalar::UInt(value), _) => value << spare_bits >> spare_bits == value,
        (Scalar::Int(value), _) => value << spare_bits >> spare_bits == value,
        (_, DType::F16) => half::f16::from_f64(value.to_f64()).to_f64() == value.to_f64(),
        (_, DType::BF16) => half::bf16::from_f64(value.to_f64()).to_f64() == value.to_f64(),
        (_, DType::F32) => f64::from(value.to_f64() as f32) == value.to_f64(),
        _ => !value.to_f64().is_nan(),
    };
    is_held && ordered_key(value) == key
}

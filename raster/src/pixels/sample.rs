//! The types that a pixel can have.

use bytemuck::Pod;
use half::{bf16, f16};
use treefold::Scalar;

/// A numeric sample type.
pub(crate) trait Sample: Pod + PartialOrd {
    /// The least and greatest values, between which lie all but NaN.
    const ALL: [Self; 2];

    /// The value that stands for `scalar`: exactly for an integer, rounded for a float, and none if out of range.
    fn holding(scalar: Scalar) -> Option<Self>;
    fn to_scalar(self) -> Scalar;
    fn as_f64(self) -> f64;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

fn whole(scalar: Scalar) -> Option<i128> {
    scalar.to_integer().or_else(|| (scalar.to_f64().fract() == 0.0).then(|| scalar.to_f64() as i128))
}

macro_rules! integer_samples {
    ($variant:ident: $($ty:ty),*) => {$(
        impl Sample for $ty {
            const ALL: [Self; 2] = [Self::MIN, Self::MAX];

            fn holding(scalar: Scalar) -> Option<Self> {
                whole(scalar)?.try_into().ok()
            }

            fn to_scalar(self) -> Scalar {
                Scalar::$variant(self.into())
            }

            #[inline(always)]
            fn as_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
integer_samples!(UInt: u8, u16, u32, u64);
integer_samples!(Int: i8, i16, i32, i64);

macro_rules! float_samples {
    ($($ty:ty: $narrow:expr),*) => {$(
        impl Sample for $ty {
            const ALL: [Self; 2] = [Self::NEG_INFINITY, Self::INFINITY];

            fn holding(scalar: Scalar) -> Option<Self> {
                let wide = scalar.to_f64();
                let value: Self = $narrow(wide);
                let vanished = value.as_f64() == 0.0 && wide != 0.0;
                (value.is_finite() == wide.is_finite() && !vanished).then_some(value)
            }

            fn to_scalar(self) -> Scalar {
                Scalar::Float(self.as_f64())
            }

            #[inline(always)]
            fn as_f64(self) -> f64 {
                self.into()
            }
        }
    )*};
}
float_samples!(f16: f16::from_f64, bf16: bf16::from_f64, f32: |wide| wide as f32, f64: std::convert::identity);

/// Evaluates `$body` with `$sample` naming the Rust type of `$dtype`. Booleans are bytes.
macro_rules! with_sample {
    ($dtype:expr, $sample:ident => $body:expr) => {
        with_sample!(@arms $dtype, $sample, $body, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, U64 u64, I64 i64,
            F16 half::f16, BF16 half::bf16, F32 f32, F64 f64)
    };
    (@arms $dtype:expr, $sample:ident, $body:expr, $($variant:ident $ty:ty),*) => {
        match $dtype {
            $(treefold::DType::$variant => {
                type $sample = $ty;
                $body
            })*
            _ => {
                type $sample = u8;
                $body
            }
        }
    };
}
pub(crate) use with_sample;

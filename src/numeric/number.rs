//! The types that the CPU twins compute on.

use std::ops::Not;

use super::Element;

/// An element as the CPU twins see it: `bool` is `u8`, and `f16` and `bf16` are widened to `f32`.
#[cfg_attr(not(feature = "reduce"), expect(dead_code))]
pub(crate) trait Number: Element + bytemuck::Pod + Default {
    /// An integer of the same width that sorts as the values do, with -0 below +0 and NaNs beyond the infinities.
    /// Unlike a shader's key it is signed for floats, since that is what vector units compare.
    type Order: Copy + Ord + Not<Output = Self::Order> + Send + Sync;
    const FIRST: Self::Order;
    const LAST: Self::Order;

    fn order(self) -> Self::Order;
    fn from_order(order: Self::Order) -> Self;
    fn is_nan(self) -> bool;
    fn to_f64(self) -> f64;
    /// The value of an integer.
    fn to_i128(self) -> i128;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            type Order = Self;
            const FIRST: Self = Self::MIN;
            const LAST: Self = Self::MAX;

            #[inline(always)]
            fn order(self) -> Self {
                self
            }

            #[inline(always)]
            fn from_order(order: Self) -> Self {
                order
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                false
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn to_i128(self) -> i128 {
                self as i128
            }
        }
    )*};
}

macro_rules! floats {
    ($($type:ty: $order:ty),*) => {$(
        impl Number for $type {
            type Order = $order;
            const FIRST: $order = <$order>::MIN;
            const LAST: $order = <$order>::MAX;

            #[inline(always)]
            fn order(self) -> $order {
                let bits = self.to_bits().cast_signed();
                if bits < 0 { bits ^ <$order>::MAX } else { bits }
            }

            #[inline(always)]
            fn from_order(order: $order) -> Self {
                Self::from_bits((if order < 0 { order ^ <$order>::MAX } else { order }).cast_unsigned())
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                <$type>::is_nan(self)
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn to_i128(self) -> i128 {
                self as i128
            }
        }
    )*};
}

integers!(u8, i8, u16, i16, u32, i32, u64, i64);
floats!(f32: i32, f64: i64);

/// Evaluates `$body` with `$T` as the [`Number`] of a [`DType`](super::DType).
macro_rules! with_number {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::numeric::with_number!(@match $dtype, $T, $body;
            Bool | U8 => u8, I8 => i8, U16 => u16, I16 => i16, U32 => u32, I32 => i32, U64 => u64, I64 => i64,
            F16 | BF16 | F32 => f32, F64 => f64)
    };
    (@match $dtype:expr, $T:ident, $body:expr; $($($variant:ident)|+ => $type:ty),*) => {
        match $dtype {
            $($($crate::DType::$variant)|+ => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_number;

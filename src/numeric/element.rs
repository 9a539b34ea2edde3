//! Element types, known at compile time.

use std::fmt::Debug;

use half::{bf16, f16};

pub(crate) use self::sealed::ScalarFor;
use super::{DType, Scalar};

/// A type that an [`Array`](crate::Array) can hold: `bool`, the integers of 8 to 64 bits, `f16`, `bf16`, `f32`, `f64`.
#[diagnostic::on_unimplemented(
    message = "an array cannot hold `{Self}`",
    note = "elements are `bool`, the integers of 8 to 64 bits, `f16`, `bf16`, `f32` and `f64`"
)]
pub trait Element:
    Copy + Debug + PartialOrd + Into<Scalar> + ScalarFor<Self> + Send + Sync + Unpin + sealed::Stored + 'static
{
    /// The same type as a value.
    const DTYPE: DType;
    /// The type of a whole-array reduction read by the host: `f64`, `i64` or `u64`.
    type Wide: Element;
    /// The type of a whole-array reduction left on the device: as `Wide`, but `f32` for floats of up to 32 bits.
    type Total: Element;
    /// NumPy's type of a sum or product along axes: the type itself for floats, and `i64` or `u64` for the others.
    type Sum: Element;
    /// NumPy's type of a mean or norm along axes: the type itself for floats, and `f64` for the others.
    type Real: Element;
}

/// The floating-point element types: `f16`, `bf16`, `f32` and `f64`. Generic code needs no other bound.
///
/// ```
/// use treefold::{Array, Context, Device, Float, Result, Wait};
///
/// fn shares<T: Float>(x: &Array<T>) -> Result<Array<T>> {
///     let squares = x.pow(2.0)?;
///     Ok(&squares / squares.sum_axis(-1)?.unsqueeze(-1)?)
/// }
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// assert_eq!(shares(&ctx.array(&[3.0f32, 3.0])?)?.to_vec().wait()?, [0.5, 0.5]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs an array of floats, not of `{Self}`",
    note = "convert it with `.cast::<f32>()?`; integers divide with `floor_div`"
)]
pub trait Float: Element<Sum = Self, Real = Self, Wide = f64> {}

impl Float for f16 {}
impl Float for bf16 {}
impl Float for f32 {}
impl Float for f64 {}

impl<T: Float> ScalarFor<T> for f64 {}

macro_rules! scalars_for_themselves {
    ($($type:ty),*) => {$(impl ScalarFor<$type> for $type {})*};
}

scalars_for_themselves!(bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32);

mod sealed {
    /// A scalar that operations on an array of `T` take.
    pub trait ScalarFor<T> {}

    pub trait Stored: bytemuck::NoUninit {
        /// The type itself, but `u8` for `bool`, of which not every byte is a value.
        type Plain: bytemuck::Pod + Send + Sync;

        fn from_plain(values: Vec<Self::Plain>) -> Vec<Self>;

        fn into_plain(values: Vec<Self>) -> Vec<Self::Plain>;

        /// Converts as Rust's `as` does.
        fn from_scalar(value: super::Scalar) -> Self;
    }
}

macro_rules! elements {
    ($($type:ty: $dtype:ident, $wide:ty, $total:ty, $sum:ty, $real:ty, $from_scalar:expr;)*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
            type Wide = $wide;
            type Total = $total;
            type Sum = $sum;
            type Real = $real;
        }

        impl sealed::Stored for $type {
            type Plain = Self;

            fn from_plain(values: Vec<Self>) -> Vec<Self> {
                values
            }

            fn into_plain(values: Vec<Self>) -> Vec<Self> {
                values
            }

            fn from_scalar(value: Scalar) -> Self {
                $from_scalar(value)
            }
        }
    )*};
}

macro_rules! cast {
    ($type:ty) => {
        |value| match value {
            Scalar::Bool(value) => u8::from(value) as $type,
            Scalar::Int(value) => value as $type,
            Scalar::UInt(value) => value as $type,
            Scalar::Float(value) => value as $type,
        }
    };
}

elements! {
    u8: U8, u64, u64, u64, f64, cast!(u8);
    i8: I8, i64, i64, i64, f64, cast!(i8);
    u16: U16, u64, u64, u64, f64, cast!(u16);
    i16: I16, i64, i64, i64, f64, cast!(i16);
    u32: U32, u64, u64, u64, f64, cast!(u32);
    i32: I32, i64, i64, i64, f64, cast!(i32);
    u64: U64, u64, u64, u64, f64, cast!(u64);
    i64: I64, i64, i64, i64, f64, cast!(i64);
    f16: F16, f64, f32, f16, f16, |value: Scalar| f16::from_f32(round_to_odd(value.to_f64()));
    bf16: BF16, f64, f32, bf16, bf16, |value: Scalar| bf16::from_f32(round_to_odd(value.to_f64()));
    f32: F32, f64, f32, f32, f32, cast!(f32);
    f64: F64, f64, f64, f64, f64, cast!(f64);
}

/// Narrows so that a second rounding, to a still narrower type, gives what a single rounding would.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

impl Element for bool {
    const DTYPE: DType = DType::Bool;
    type Wide = u64;
    type Total = u64;
    type Sum = u64;
    type Real = f64;
}

impl sealed::Stored for bool {
    type Plain = u8;

    fn from_plain(values: Vec<u8>) -> Vec<bool> {
        values.into_iter().map(|byte| byte != 0).collect()
    }

    fn into_plain(values: Vec<bool>) -> Vec<u8> {
        values.into_iter().map(u8::from).collect()
    }

    fn from_scalar(value: Scalar) -> bool {
        value.to_f64() != 0.0
    }
}

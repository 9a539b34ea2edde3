//! The operands of element-wise operations, and NumPy 2's rules for their types.

use super::{Array, DynArray};
use crate::numeric::ScalarFor;
use crate::{DType, Element, Error, Result, Scalar};

/// An array or a scalar, as untyped operations take them: pass any array, reference to one, number or [`Scalar`].
///
/// A scalar is weak, as Python's numbers are in NumPy 2. It takes the array's type unless it is of a higher kind.
#[derive(Debug, Clone)]
pub struct Operand(pub(crate) Value);

#[derive(Debug, Clone)]
pub(crate) enum Value {
    Array(DynArray),
    Scalar(Scalar),
}

/// What typed operations take: an `Array<T>`, a reference to one, or a `T`. Arrays of floats also take an `f64`, which is
/// rounded to their type, so that `x * 0.5` works for any [`Float`](crate::Float).
///
/// Nothing else is converted unasked:
///
/// ```compile_fail,E0277
/// fn sum(x: &treefold::Array<f32>, y: &treefold::Array<f64>) -> treefold::Array<f32> { x + y }
/// ```
///
/// ```compile_fail,E0277
/// fn half(x: &treefold::Array<u8>) -> treefold::Array<u8> { x * 0.5 }
/// ```
///
/// ```compile_fail,E0277
/// fn half<T: treefold::Element>(x: &treefold::Array<T>) -> treefold::Array<T> { x * 0.5 }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand for an `Array<{T}>`",
    label = "expected `Array<{T}>`, `&Array<{T}>` or `{T}`",
    note = "an array of floats also takes an `f64`, such as `2.0`, but no integer",
    note = "convert an array with `.cast::<{T}>()?`, or work on `DynArray`s, whose types are promoted"
)]
pub trait OperandOf<T: Element>: sealed::Typed<T> {}

/// An `Array<T>`, a reference to one, or a `T`: an [operand](OperandOf) that tells what `T` is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an `Array<{T}>`, a reference to one, or a `{T}`",
    note = "this operand gives the result its type; convert an array with `.cast::<{T}>()?`"
)]
pub trait ExactOperandOf<T: Element>: Into<Operand> + sealed::Typed<T> {}

mod sealed {
    pub trait Typed<T> {
        fn operand(self) -> super::Operand;
    }
}

macro_rules! operands {
    ($($type:ty $(where $T:ident)?: |$value:ident| $body:expr;)*) => {$(
        impl$(<$T: Element>)? From<$type> for Operand {
            fn from($value: $type) -> Operand {
                Operand($body)
            }
        }

        operands!(@exact $type $(, $T)?);
    )*};
    (@exact $type:ty) => {};
    (@exact $type:ty, $T:ident) => {
        impl<$T: Element> ExactOperandOf<$T> for $type {}
    };
}

operands! {
    DynArray: |array| Value::Array(array);
    &DynArray: |array| Value::Array(array.clone());
    Scalar: |value| Value::Scalar(value);
    Array<T> where T: |array| Value::Array(array.untyped);
    &Array<T> where T: |array| Value::Array(array.untyped.clone());
    T where T: |value| Value::Scalar(value.into());
}

macro_rules! typed_operands {
    ($($(#[$attribute:meta])* [$($generics:tt)*] $type:ty;)*) => {$(
        $(#[$attribute])*
        impl<T: Element, $($generics)*> OperandOf<T> for $type {}

        impl<T: Element, $($generics)*> sealed::Typed<T> for $type {
            fn operand(self) -> Operand {
                Operand::from(self)
            }
        }
    )*};
}

typed_operands! {
    [] Array<T>;
    [] &Array<T>;
    #[diagnostic::do_not_recommend]
    [S: Element + ScalarFor<T>] S;
}

impl Operand {
    pub(crate) fn array(&self) -> Option<&DynArray> {
        match &self.0 {
            Value::Array(array) => Some(array),
            Value::Scalar(_) => None,
        }
    }

    pub(crate) fn scalar(&self) -> Option<Scalar> {
        match self.0 {
            Value::Array(_) => None,
            Value::Scalar(value) => Some(value),
        }
    }

    /// An array's type, or the one that a scalar has when no array gives it another.
    pub(crate) fn dtype(&self) -> DType {
        match &self.0 {
            Value::Array(array) => array.dtype(),
            Value::Scalar(Scalar::Bool(_)) => DType::Bool,
            Value::Scalar(Scalar::Float(_)) => DType::F64,
            Value::Scalar(_) => DType::I64,
        }
    }

    /// The type in which two operands meet.
    pub(crate) fn common_type(&self, other: &Operand) -> DType {
        let kind = |dtype: DType| u8::from(dtype != DType::Bool) + u8::from(dtype.is_float());
        match (&self.0, &other.0) {
            (Value::Array(array), Value::Scalar(_)) if kind(array.dtype()) >= kind(other.dtype()) => array.dtype(),
            (Value::Scalar(_), Value::Array(_)) => other.common_type(self),
            _ => self.dtype().promote(other.dtype()),
        }
    }
}

impl DType {
    /// The type that NumPy gives to an operation on arrays of these two. `bf16` goes as `f16`; the two make `f32`.
    pub fn promote(self, other: DType) -> DType {
        let wider = |a: DType, b: DType| if a.size() >= b.size() { a } else { b };
        let (signed, unsigned) = if self.is_signed_integer() { (self, other) } else { (other, self) };
        match (self, other) {
            (DType::Bool, only) | (only, DType::Bool) => only,
            (DType::F16, DType::BF16) | (DType::BF16, DType::F16) => DType::F32,
            _ if self.is_float() => wider(self, other.real()),
            _ if other.is_float() => wider(other, self.real()),
            _ if self.is_signed_integer() == other.is_signed_integer() => wider(self, other),
            _ => match unsigned {
                DType::U8 => wider(signed, DType::I16),
                DType::U16 => wider(signed, DType::I32),
                DType::U32 => DType::I64,
                _ => DType::F64,
            },
        }
    }

    /// The type that real functions such as `sqrt` give for this one.
    pub(crate) fn real(self) -> DType {
        match self.size() {
            _ if self.is_float() => self,
            1 => DType::F16,
            2 => DType::F32,
            _ => DType::F64,
        }
    }

    /// NumPy's `same_kind` rule: whether elements of this type may be written to an array of `target` unasked.
    pub(crate) fn is_assignable_to(self, target: DType) -> bool {
        let kind = |dtype: DType| match dtype {
            DType::Bool => 0,
            _ if dtype.is_unsigned_integer() => 1,
            _ if dtype.is_signed_integer() => 2,
            _ => 3,
        };
        kind(self) <= kind(target)
    }

    /// `value` as an element. A float type rounds it; any other must hold it exactly.
    pub(crate) fn admit(self, value: Scalar) -> Result<Scalar> {
        if self.is_float() {
            return Ok(value.cast_to(self));
        }
        let (least, greatest) = self.integer_range();
        let whole = value.to_f64().fract() == 0.0;
        match value.to_integer().or(whole.then(|| value.to_f64() as i128)) {
            Some(integer) if (least..=greatest).contains(&integer) => Ok(value.cast_to(self)),
            Some(_) => Err(Error::Overflow(format!("{value} is outside the range of {self}, {least} to {greatest}"))),
            None => Err(Error::Type(format!("{value} is not a whole number, so it is no value of {self}"))),
        }
    }
}

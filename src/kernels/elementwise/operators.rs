//! The element-wise operations as operators. An operator cannot return an error, so its result carries it.

use std::ops;

use crate::{Array, BinaryOp, DynArray, Element, Error, Float, Operand, OperandOf, Result, UnaryOp, bf16, f16};

impl DynArray {
    /// As [`DynArray::carrying`], for an outcome that must have this array's type.
    pub(crate) fn carrying_alike(&self, outcome: Result<DynArray>) -> DynArray {
        self.carrying(outcome.and_then(|result| match result.dtype() == self.dtype() {
            true => Ok(result),
            false => Err(Error::Type(format!("this operator turns {} into {}", self.dtype(), result.dtype()))),
        }))
    }

    fn operate_in_place(&mut self, op: BinaryOp, other: Operand) {
        match self.view_mut().update(|old| op.apply(old, other)) {
            Err(error) if self.context().is_recording() => crate::exec::fail_recording(error),
            Err(error) => {
                self.fail_runs(&error);
                *self = self.carrying(Err(error));
            }
            Ok(()) => {}
        }
    }
}

macro_rules! binary_operators {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident: $op:ident, $bound:ident, $scalars:tt;)*) => {$(
        binary_operators!(@arrays $trait $method $op $bound, DynArray, Array<T>);
        binary_operators!(@arrays $trait $method $op $bound, &DynArray, &Array<T>);
        binary_operators!(@scalars $trait $method $op $scalars);
        binary_operators!(@left $trait $method $op, i64, DynArray, carrying, std::convert::identity);
        binary_operators!(@left $trait $method $op, f64, DynArray, carrying, std::convert::identity);

        impl<R: Into<Operand>> ops::$assign<R> for DynArray {
            fn $assign_method(&mut self, other: R) {
                self.operate_in_place(BinaryOp::$op, other.into());
            }
        }

        impl<T: $bound, R: OperandOf<T>> ops::$assign<R> for Array<T> {
            fn $assign_method(&mut self, other: R) {
                self.untyped.operate_in_place(BinaryOp::$op, other.operand());
            }
        }
    )*};
    (@arrays $trait:ident $method:ident $op:ident $bound:ident, $untyped:ty, $typed:ty) => {
        impl<R: Into<Operand>> ops::$trait<R> for $untyped {
            type Output = DynArray;

            fn $method(self, other: R) -> DynArray {
                self.carrying(BinaryOp::$op.apply(self.clone(), other))
            }
        }

        impl<T: $bound, R: OperandOf<T>> ops::$trait<R> for $typed {
            type Output = Array<T>;

            fn $method(self, other: R) -> Array<T> {
                Array::wrap(self.carrying_alike(BinaryOp::$op.apply(&self.untyped, other.operand())))
            }
        }
    };
    (@scalars $trait:ident $method:ident $op:ident [$($scalar:ty),*]) => {$(
        binary_operators!(@left $trait $method $op, $scalar, Array<$scalar>, carrying_alike, Array::wrap);
    )*};
    (@left $trait:ident $method:ident $op:ident, $scalar:ty, $array:ty, $carrying:ident, $wrap:path) => {
        impl ops::$trait<&$array> for $scalar {
            type Output = $array;

            #[inline]
            fn $method(self, array: &$array) -> $array {
                $wrap(array.$carrying(BinaryOp::$op.apply(self, array)))
            }
        }

        impl ops::$trait<$array> for $scalar {
            type Output = $array;

            #[inline]
            fn $method(self, array: $array) -> $array {
                ops::$trait::$method(self, &array)
            }
        }
    };
}

binary_operators! {
    Add add, AddAssign add_assign: Add, Element, [u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64];
    Sub sub, SubAssign sub_assign: Subtract, Element, [u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64];
    Mul mul, MulAssign mul_assign: Multiply, Element, [u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64];
    Div div, DivAssign div_assign: Divide, Float, [f16, bf16, f32, f64];
    Rem rem, RemAssign rem_assign: Remainder, Element, [u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64];
    BitAnd bitand, BitAndAssign bitand_assign: BitAnd, Element, [bool, u8, i8, u16, i16, u32, i32, u64, i64];
    BitOr bitor, BitOrAssign bitor_assign: BitOr, Element, [bool, u8, i8, u16, i16, u32, i32, u64, i64];
    BitXor bitxor, BitXorAssign bitxor_assign: BitXor, Element, [bool, u8, i8, u16, i16, u32, i32, u64, i64];
    Shl shl, ShlAssign shl_assign: ShiftLeft, Element, [u8, i8, u16, i16, u32, i32, u64, i64];
    Shr shr, ShrAssign shr_assign: ShiftRight, Element, [u8, i8, u16, i16, u32, i32, u64, i64];
}

macro_rules! unary_operators {
    ($($trait:ident $method:ident: $op:ident;)*) => {$(
        unary_operators!(@arrays $trait $method $op, DynArray, Array<T>);
        unary_operators!(@arrays $trait $method $op, &DynArray, &Array<T>);
    )*};
    (@arrays $trait:ident $method:ident $op:ident, $untyped:ty, $typed:ty) => {
        impl ops::$trait for $untyped {
            type Output = DynArray;

            fn $method(self) -> DynArray {
                self.carrying(UnaryOp::$op.apply(&self))
            }
        }

        impl<T: Element> ops::$trait for $typed {
            type Output = Array<T>;

            fn $method(self) -> Array<T> {
                Array::wrap(ops::$trait::$method(&self.untyped))
            }
        }
    };
}

unary_operators! {
    Neg neg: Negate;
    Not not: Invert;
}

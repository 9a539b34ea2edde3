//! The element-wise operations as methods.

use super::combine;
use crate::array::{Input, Op};
use crate::{
    Array, BinaryOp, DType, DynArray, Element, Error, ExactOperandOf, Float, Operand, OperandOf, Result, UnaryOp,
};

/// Each line: the method, its operation, the bound of the typed form, and the element type that the typed form gives.
macro_rules! unary_methods {
    ($($name:ident: $op:ident, $bound:ident -> $result:ty;)*) => {$(
        impl DynArray {
            #[doc = concat!("[`UnaryOp::", stringify!($op), "`] of each element.")]
            pub fn $name(&self) -> Result<DynArray> {
                UnaryOp::$op.apply(self)
            }
        }

        impl<T: $bound> Array<T> {
            #[doc = concat!("[`UnaryOp::", stringify!($op), "`] of each element.")]
            pub fn $name(&self) -> Result<Array<$result>> {
                self.untyped.$name()?.typed()
            }
        }
    )*};
}

unary_methods! {
    abs: Abs, Element -> T;
    sign: Sign, Element -> T;
    floor: Floor, Element -> T;
    ceil: Ceil, Element -> T;
    trunc: Trunc, Element -> T;
    round: Round, Element -> T;
    sqrt: Sqrt, Float -> T;
    exp: Exp, Float -> T;
    exp2: Exp2, Float -> T;
    exp_m1: ExpM1, Float -> T;
    ln: Ln, Float -> T;
    log2: Log2, Float -> T;
    log10: Log10, Float -> T;
    ln_1p: Ln1p, Float -> T;
    sin: Sin, Float -> T;
    cos: Cos, Float -> T;
    tan: Tan, Float -> T;
    asin: Asin, Float -> T;
    acos: Acos, Float -> T;
    atan: Atan, Float -> T;
    sinh: Sinh, Float -> T;
    cosh: Cosh, Float -> T;
    tanh: Tanh, Float -> T;
    asinh: Asinh, Float -> T;
    acosh: Acosh, Float -> T;
    atanh: Atanh, Float -> T;
    erf: Erf, Float -> T;
    gelu: Gelu, Float -> T;
    sigmoid: Sigmoid, Float -> T;
    is_nan: IsNan, Element -> bool;
    is_inf: IsInf, Element -> bool;
    is_finite: IsFinite, Element -> bool;
    logical_not: Not, Element -> bool;
}

macro_rules! binary_methods {
    ($($name:ident: $op:ident, $bound:ident -> $result:ty;)*) => {$(
        impl DynArray {
            #[doc = concat!("[`BinaryOp::", stringify!($op), "`] of each element and `other`.")]
            pub fn $name(&self, other: impl Into<Operand>) -> Result<DynArray> {
                BinaryOp::$op.apply(self, other)
            }
        }

        impl<T: $bound> Array<T> {
            #[doc = concat!("[`BinaryOp::", stringify!($op), "`] of each element and `other`.")]
            pub fn $name(&self, other: impl OperandOf<T>) -> Result<Array<$result>> {
                self.untyped.$name(other.operand())?.typed()
            }
        }
    )*};
}

binary_methods! {
    floor_div: FloorDivide, Element -> T;
    pow: Power, Element -> T;
    minimum: Minimum, Element -> T;
    maximum: Maximum, Element -> T;
    atan2: Atan2, Float -> T;
    hypot: Hypot, Float -> T;
    equal: Equal, Element -> bool;
    not_equal: NotEqual, Element -> bool;
    less: Less, Element -> bool;
    less_equal: LessEqual, Element -> bool;
    greater: Greater, Element -> bool;
    greater_equal: GreaterEqual, Element -> bool;
    logical_and: And, Element -> bool;
    logical_or: Or, Element -> bool;
    logical_xor: Xor, Element -> bool;
}

impl DynArray {
    /// [`DynArray::cast_to`] a static type.
    pub fn cast<U: Element>(&self) -> Result<Array<U>> {
        self.cast_to(U::DTYPE).map(Array::wrap)
    }

    /// The same bits as elements of another type of their size: NumPy's `view`. As `bool`, all but zero is true.
    ///
    /// It copies nothing and fuses, but that an expression is evaluated first if either type is `f16` or `bf16`.
    pub fn bitcast_to(&self, dtype: DType) -> Result<DynArray> {
        let from = self.dtype();
        if dtype.size() != from.size() {
            return Err(Error::Type(format!("{from} has {} bytes and {dtype} {}", from.size(), dtype.size())));
        }
        if dtype == from || dtype == DType::Bool {
            return self.cast_to(dtype);
        }
        self.map_values(&|values| match values.program()?.as_load() {
            None if !from.is_float() && !dtype.is_float() => values.cast_to(dtype),
            None if dtype.size() >= 4 => combine(Op::Bitcast, dtype, &[(&values.into(), from)]),
            // Kernels hold half-precision values as `f32`, which need not keep the bits of a NaN.
            _ => {
                let values = values.in_memory()?;
                let Input { storage, layout, .. } = values.stored()?.clone();
                Ok(DynArray::on_storage(self.context(), dtype, layout, storage).viewing(&values))
            }
        })
    }

    /// [`DynArray::bitcast_to`] a static type.
    pub fn bitcast<U: Element>(&self) -> Result<Array<U>> {
        self.bitcast_to(U::DTYPE).map(Array::wrap)
    }

    /// Limits each element to `low..=high`. Where `low` is above `high`, that gives `high`; a NaN gives NaN.
    pub fn clamp(&self, low: impl Into<Operand>, high: impl Into<Operand>) -> Result<DynArray> {
        self.maximum(low)?.minimum(high)
    }

    /// The logarithm of each element to any base.
    pub fn log(&self, base: impl Into<Operand>) -> Result<DynArray> {
        let base = base.into();
        let divisor = match base.array() {
            Some(bases) => Operand::from(bases.log2()?),
            None => base.scalar().map_or(f64::NAN, |base| base.to_f64().log2()).into(),
        };
        BinaryOp::Divide.apply(self.log2()?, divisor)
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::clamp`].
    pub fn clamp(&self, low: impl OperandOf<T>, high: impl OperandOf<T>) -> Result<Array<T>> {
        self.maximum(low)?.minimum(high)
    }

    /// See [`DynArray::select`].
    pub fn select<U: Element>(&self, chosen: impl ExactOperandOf<U>, otherwise: impl OperandOf<U>) -> Result<Array<U>> {
        self.select_as(U::DTYPE, &chosen.into(), &otherwise.operand()).map(Array::wrap)
    }
}

impl<T: Float> Array<T> {
    /// See [`DynArray::log`].
    pub fn log(&self, base: impl OperandOf<T>) -> Result<Array<T>> {
        self.untyped.log(base.operand())?.typed()
    }
}

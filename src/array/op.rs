//! The element-wise operations, as values.

use crate::names::names;

/// Declares an enum of operations, each with NumPy's name and roughly its instructions on a GPU.
macro_rules! operations {
    ($(#[$doc:meta])* $enum:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal, $cost:literal;)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $enum {
            $($(#[$variant_doc])* $variant,)*
        }

        names!($enum, Argument, "operation" { $($variant = $name),* });

        impl $enum {
            /// Roughly its instructions for each element, as a [`Workload`](crate::Workload) counts them.
            pub const fn cost(self) -> u64 {
                match self {
                    $($enum::$variant => $cost,)*
                }
            }
        }
    };
}

operations! {
    /// An element-wise function of one array, chosen at run time by NumPy's name. Arrays also have a method or
    /// an operator for each.
    UnaryOp {
        /// `-x`. Integers wrap.
        Negate = "negative", 1;
        /// The magnitude. That of the least signed integer wraps to itself.
        Abs = "absolute", 1;
        /// -1, 0 or 1; NaN for NaN.
        Sign = "sign", 4;
        /// Rounds down.
        Floor = "floor", 4;
        /// Rounds up.
        Ceil = "ceil", 4;
        /// Rounds toward zero.
        Trunc = "trunc", 4;
        /// Rounds to the nearest whole number, and ties to the even one.
        Round = "round", 4;
        /// The square root; NaN below zero.
        Sqrt = "sqrt", 8;
        /// e to the power `x`.
        Exp = "exp", 30;
        /// 2 to the power `x`.
        Exp2 = "exp2", 30;
        /// `exp(x) - 1`, accurate near 0.
        ExpM1 = "expm1", 40;
        /// The natural logarithm; -∞ at zero and NaN below.
        Ln = "log", 30;
        /// The logarithm to base 2.
        Log2 = "log2", 30;
        /// The logarithm to base 10.
        Log10 = "log10", 30;
        /// `ln(1 + x)`, accurate near 0.
        Ln1p = "log1p", 40;
        /// The sine of radians.
        Sin = "sin", 100;
        /// The cosine of radians.
        Cos = "cos", 100;
        /// The tangent of radians.
        Tan = "tan", 100;
        /// The inverse sine; NaN beyond ±1.
        Asin = "arcsin", 60;
        /// The inverse cosine; NaN beyond ±1.
        Acos = "arccos", 60;
        /// The inverse tangent.
        Atan = "arctan", 50;
        /// The hyperbolic sine.
        Sinh = "sinh", 50;
        /// The hyperbolic cosine.
        Cosh = "cosh", 40;
        /// The hyperbolic tangent.
        Tanh = "tanh", 50;
        /// The inverse hyperbolic sine.
        Asinh = "arcsinh", 60;
        /// The inverse hyperbolic cosine; NaN below 1.
        Acosh = "arccosh", 60;
        /// The inverse hyperbolic tangent; ±∞ at ±1 and NaN beyond.
        Atanh = "arctanh", 60;
        /// Whether `x` is NaN.
        IsNan = "isnan", 2;
        /// Whether `x` is ±∞.
        IsInf = "isinf", 2;
        /// Whether `x` is neither NaN nor ±∞.
        IsFinite = "isfinite", 2;
        /// Whether `x` is zero.
        Not = "logical_not", 1;
        /// Inverts the bits of an integer, or a truth value.
        Invert = "invert", 1;
        /// The error function.
        Erf = "erf", 80;
        /// `x × (1 + erf(x / √2)) / 2`, accurate far below zero too, where it tends to -0.
        Gelu = "gelu", 80;
        /// The logistic function, `1 / (1 + exp(-x))`: SciPy's `expit`.
        Sigmoid = "sigmoid", 40;
    }
}

operations! {
    /// An element-wise function of two operands, chosen at run time by NumPy's name. Arrays also have a method or
    /// an operator for each.
    BinaryOp {
        /// `a + b`. Integers wrap.
        Add = "add", 1;
        /// `a - b`. Integers wrap.
        Subtract = "subtract", 1;
        /// `a * b`. Integers wrap.
        Multiply = "multiply", 1;
        /// `a / b` in floating point: integers give `f64`.
        Divide = "divide", 8;
        /// `a / b`, rounded down. An integer divided by 0 gives 0.
        FloorDivide = "floor_divide", 80;
        /// What `FloorDivide` leaves, with the sign of `b`. By zero it is 0 for integers and NaN for floats.
        Remainder = "remainder", 70;
        /// `a` to the power `b`. Integers wrap.
        Power = "power", 120;
        /// The lesser of the two; NaN if either is.
        Minimum = "minimum", 4;
        /// The greater of the two; NaN if either is.
        Maximum = "maximum", 4;
        /// The angle of the point with y = `a` and x = `b`.
        Atan2 = "arctan2", 50;
        /// `sqrt(a² + b²)`, with no overflow on the way.
        Hypot = "hypot", 20;
        /// `a == b`
        Equal = "equal", 4;
        /// `a != b`
        NotEqual = "not_equal", 4;
        /// `a < b`
        Less = "less", 4;
        /// `a <= b`
        LessEqual = "less_equal", 4;
        /// `a > b`
        Greater = "greater", 4;
        /// `a >= b`
        GreaterEqual = "greater_equal", 4;
        /// Whether neither is zero.
        And = "logical_and", 1;
        /// Whether either is not zero.
        Or = "logical_or", 1;
        /// Whether exactly one is zero.
        Xor = "logical_xor", 1;
        /// `a & b`
        BitAnd = "bitwise_and", 1;
        /// `a | b`
        BitOr = "bitwise_or", 1;
        /// `a ^ b`
        BitXor = "bitwise_xor", 1;
        /// `a << b`. A negative shift, or one by the width or more, gives 0.
        ShiftLeft = "left_shift", 2;
        /// `a >> b`. A negative shift, or one by the width or more, leaves only the sign.
        ShiftRight = "right_shift", 2;
    }
}

impl UnaryOp {
    /// Whether only floats can hold the result.
    pub(crate) fn is_real_function(self) -> bool {
        use UnaryOp::*;
        !matches!(self, Negate | Abs | Sign | Floor | Ceil | Trunc | Round | IsNan | IsInf | IsFinite | Not | Invert)
    }
}

impl BinaryOp {
    pub(crate) fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
    }

    /// Whether signed and unsigned integers of one width give the same bits.
    pub(crate) fn ignores_sign(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Subtract | Multiply | Equal | NotEqual | BitAnd | BitOr | BitXor | ShiftLeft)
    }
}

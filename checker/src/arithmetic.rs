//! WGSL's operations on scalars. Floats follow IEEE 754, with subnormals, and only `fma` is fused.

use half::f16;
use naga::{BinaryOperator as B, MathFunction as M, Scalar, UnaryOperator as U};

/// Applies an operation to each lane of up to three operands.
pub(crate) type Lanes = fn(&mut [u64], [&[u64]; 3]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Unary(U),
    Binary(B),
    Math(M),
    Convert(Scalar),
    /// With the operands of WGSL's `select`.
    Select,
}
use Operation::*;

pub(crate) fn once(lanes: Lanes, [a, b, c]: [u64; 3]) -> u64 {
    let mut result = [0];
    lanes(&mut result, [&[a], &[b], &[c]]);
    result[0]
}

/// A scalar as a register holds it.
pub(crate) trait Word {
    fn read(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! words {
    ($($type:ty: |$bits:ident| $read:expr, |$value:ident| $write:expr;)*) => {$(
        impl Word for $type {
            fn read($bits: u64) -> Self {
                $read
            }
            fn bits(self) -> u64 {
                let $value = self;
                $write
            }
        }
    )*};
}

words! {
    bool: |bits| bits != 0, |value| value.into();
    u32: |bits| bits as u32, |value| value.into();
    i32: |bits| bits as i32, |value| value.cast_unsigned().into();
    u64: |bits| bits, |value| value;
    i64: |bits| bits.cast_signed(), |value| value.cast_unsigned();
    f16: |bits| f16::from_bits(bits as u16), |value| value.to_bits().into();
    f32: |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    f64: |bits| f64::from_bits(bits), |value| value.to_bits();
}

fn apply<T: Word, R: Word>(results: &mut [u64], [a, b, c]: [&[u64]; 3], operation: impl Fn(T, T, T) -> R) {
    for (result, ((&a, &b), &c)) in results.iter_mut().zip(a.iter().zip(b).zip(c)) {
        *result = operation(T::read(a), T::read(b), T::read(c)).bits();
    }
}

/// Matches `$operation`, on operands `$a`, `$b` and `$c` of one type.
macro_rules! table {
    ($operation:expr, |$a:ident, $b:ident, $c:ident: $type:ty| { $($pattern:pat => $result:expr,)* }) => {
        match $operation {
            $($pattern => Some((|results, operands| {
                apply(results, operands, |$a: $type, $b: $type, $c: $type| {
                    let _ = ($a, $b, $c);
                    $result
                })
            }) as Lanes),)*
            _ => None,
        }
    };
}

macro_rules! number {
    ($operation:expr, $type:ty) => {
        table!($operation, |a, b, c: $type| {
            Binary(B::Equal) => a == b,
            Binary(B::NotEqual) => a != b,
            Binary(B::Less) => a < b,
            Binary(B::LessEqual) => a <= b,
            Binary(B::Greater) => a > b,
            Binary(B::GreaterEqual) => a >= b,
            Math(M::Min) => a.min(b),
            Math(M::Max) => a.max(b),
            Math(M::Clamp) => a.max(b).min(c),
            Convert(Scalar::BOOL) => a != <$type>::default(),
            Convert(Scalar::F16) => f16::from_f64(a as f64),
            Convert(Scalar::F32) => a as f32,
            Convert(Scalar::F64) => a as f64,
        })
    };
}

macro_rules! integer {
    ($operation:expr, $type:ty) => {
        number!($operation, $type).or(table!($operation, |a, b, c: $type| {
            Unary(U::Negate) => a.wrapping_neg(),
            Unary(U::BitwiseNot) => !a,
            Binary(B::Add) => a.wrapping_add(b),
            Binary(B::Subtract) => a.wrapping_sub(b),
            Binary(B::Multiply) => a.wrapping_mul(b),
            Binary(B::Divide) => a.checked_div(b).unwrap_or(a),
            Binary(B::Modulo) => a.checked_rem(b).unwrap_or(0),
            Binary(B::And) => a & b,
            Binary(B::InclusiveOr) => a | b,
            Binary(B::ExclusiveOr) => a ^ b,
            Binary(B::ShiftLeft) => a.wrapping_shl(b as u32),
            Binary(B::ShiftRight) => a.wrapping_shr(b as u32),
            Math(M::Abs) => a.abs_diff(0) as $type,
            Math(M::Sign) => a.cmp(&0) as $type,
            Math(M::CountLeadingZeros) => a.leading_zeros() as $type,
            Math(M::CountTrailingZeros) => a.trailing_zeros() as $type,
            Math(M::CountOneBits) => a.count_ones() as $type,
            Math(M::ReverseBits) => a.reverse_bits(),
            Math(M::FirstTrailingBit) => if a == 0 { !0 } else { a.trailing_zeros() as $type },
            Math(M::FirstLeadingBit) => {
                (if a.cmp(&0).is_lt() { !a } else { a }).checked_ilog2().map_or(!0, |place| place as $type)
            },
            Math(M::ExtractBits) => {
                let offset = (b as u32).min(<$type>::BITS);
                let count = (c as u32).min(<$type>::BITS - offset);
                if count == 0 { 0 } else { a << (<$type>::BITS - offset - count) >> (<$type>::BITS - count) }
            },
            Convert(Scalar::U32) => a as u32,
            Convert(Scalar::I32) => a as i32,
            Convert(Scalar::U64) => a as u64,
            Convert(Scalar::I64) => a as i64,
        }))
    };
}

/// A conversion saturates at the greatest integer that the float holds too.
macro_rules! saturated {
    ($value:expr, $float:ty, $integer:ty) => {{
        let beyond = (<$integer>::MAX as u128 + 1) as $float;
        $value.clamp(<$float>::MIN, beyond.next_down()) as $integer
    }};
}

macro_rules! float {
    ($operation:expr, $type:ty) => {
        number!($operation, $type).or(table!($operation, |a, b, c: $type| {
            Unary(U::Negate) => -a,
            Binary(B::Add) => a + b,
            Binary(B::Subtract) => a - b,
            Binary(B::Multiply) => a * b,
            Binary(B::Divide) => a / b,
            Binary(B::Modulo) => a - b * (a / b).trunc(),
            Math(M::Fma) => a.mul_add(b, c),
            Math(M::Abs) => a.abs(),
            Math(M::Sign) => if a == 0.0 { 0.0 } else { a.signum() },
            Math(M::Floor) => a.floor(),
            Math(M::Ceil) => a.ceil(),
            Math(M::Round) => a.round_ties_even(),
            Math(M::Trunc) => a.trunc(),
            Math(M::Fract) => a - a.floor(),
            Math(M::Sqrt) => a.sqrt(),
            Math(M::InverseSqrt) => a.sqrt().recip(),
            Math(M::Exp) => a.exp(),
            Math(M::Exp2) => a.exp2(),
            Math(M::Log) => a.ln(),
            Math(M::Log2) => a.log2(),
            Math(M::Pow) => a.powf(b),
            Math(M::Ldexp) => (f64::from(a) * f64::from(i32::read(b.bits())).exp2()) as $type,
            Math(M::Sin) => a.sin(),
            Math(M::Cos) => a.cos(),
            Math(M::Tan) => a.tan(),
            Math(M::Atan2) => a.atan2(b),
            Convert(Scalar::U32) => saturated!(a, $type, u32),
            Convert(Scalar::I32) => saturated!(a, $type, i32),
            Convert(Scalar::U64) => saturated!(a, $type, u64),
            Convert(Scalar::I64) => saturated!(a, $type, i64),
        }))
    };
}

/// The operation for a first operand of this type.
pub(crate) fn lanes(operation: Operation, scalar: Scalar) -> Option<Lanes> {
    match scalar {
        _ if operation == Select => table!(operation, |a, b, c: u64| { Select => if c != 0 { b } else { a }, }),
        Scalar::U32 => integer!(operation, u32).or(table!(operation, |a, b, c: u32| {
            Math(M::Dot4U8Packed) => (0..4).map(|byte| (a >> (8 * byte) & 255) * (b >> (8 * byte) & 255)).sum::<u32>(),
            Math(M::Dot4I8Packed) => {
                (0..4).map(|byte| i32::from((a >> (8 * byte)) as i8) * i32::from((b >> (8 * byte)) as i8)).sum::<i32>()
            },
        })),
        Scalar::I32 => integer!(operation, i32),
        Scalar::U64 => integer!(operation, u64),
        Scalar::I64 => integer!(operation, i64),
        Scalar::F32 => float!(operation, f32),
        Scalar::F64 => float!(operation, f64),
        Scalar::F16 => table!(operation, |a, b, c: f16| { Convert(Scalar::F32) => a.to_f32(), }),
        Scalar::BOOL => table!(operation, |a, b, c: bool| {
            Unary(U::LogicalNot) => !a,
            Binary(B::And | B::LogicalAnd) => a & b,
            Binary(B::InclusiveOr | B::LogicalOr) => a | b,
            Binary(B::Equal) => a == b,
            Binary(B::NotEqual) => a != b,
            Convert(Scalar::U32 | Scalar::I32 | Scalar::U64 | Scalar::I64) => a,
            Convert(Scalar::F32) => f32::from(a),
            Convert(Scalar::F64) => f64::from(a),
        }),
        _ => None,
    }
}

//! One operation over one block. Operands and results are the aligned bytes of their [`Number`]s.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::functions::{self, real_function};
use crate::cpu::{simd, simd_on};
use crate::numeric::{Number, with_number};
use crate::{BinaryOp, DType, Element, Scalar, UnaryOp, bf16, f16};

#[inline(always)]
fn map<A: Number, R: Pod>(a: &[u8], out: &mut [u8], function: impl Fn(A) -> R) {
    zip(
        a,
        a,
        out,
        #[inline(always)]
        |a, _| function(a),
    );
}

#[inline(always)]
fn zip<A: Number, R: Pod>(a: &[u8], b: &[u8], out: &mut [u8], function: impl Fn(A, A) -> R) {
    let (a, b, out) = typed(a, b, out);
    simd_on(
        A::DTYPE,
        #[inline(always)]
        move || zip_slices(a, b, out, function),
    );
}

/// For what no vector instruction does, and so needs no copy for each instruction set.
#[inline(always)]
fn zip_scalar<A: Pod, R: Pod>(a: &[u8], b: &[u8], out: &mut [u8], function: impl Fn(A, A) -> R) {
    let (a, b, out) = typed(a, b, out);
    zip_slices(a, b, out, function);
}

/// Hundreds of operations share this.
fn typed<'a, A: Pod, R: Pod>(a: &'a [u8], b: &'a [u8], out: &'a mut [u8]) -> (&'a [A], &'a [A], &'a mut [R]) {
    (cast_slice(a), cast_slice(b), cast_slice_mut(out))
}

#[inline(always)]
fn zip_slices<A: Copy, R>(a: &[A], b: &[A], out: &mut [R], function: impl Fn(A, A) -> R) {
    let (a, b) = (&a[..out.len()], &b[..out.len()]);
    for at in 0..out.len() {
        out[at] = function(a[at], b[at]);
    }
}

/// Programs are built only of operations that their types have.
fn absent(name: &str, dtype: &str) -> ! {
    unreachable!("a program has `{name}` of {dtype}")
}

/// What signed and unsigned integers do alike, on the unsigned type of each width.
macro_rules! words {
    ($($module:ident: $T:ty),*) => {$(
        mod $module {
            use super::*;

            pub(super) fn binary(op: BinaryOp, a: &[u8], b: &[u8], out: &mut [u8]) {
                match op {
                    BinaryOp::Add => zip(a, b, out, <$T>::wrapping_add),
                    BinaryOp::Subtract => zip(a, b, out, <$T>::wrapping_sub),
                    BinaryOp::Multiply => zip(a, b, out, <$T>::wrapping_mul),
                    BinaryOp::Equal => zip(a, b, out, |a: $T, b| u8::from(a == b)),
                    BinaryOp::NotEqual => zip(a, b, out, |a: $T, b| u8::from(a != b)),
                    BinaryOp::ShiftLeft => zip(a, b, out, |a: $T, b| if b < <$T>::BITS as $T { a << b } else { 0 }),
                    _ => absent(op.name(), stringify!($T)),
                }
            }

            pub(super) fn negate(a: &[u8], out: &mut [u8]) {
                map(a, out, <$T>::wrapping_neg);
            }

            pub(super) fn select(condition: &[u8], a: &[u8], b: &[u8], out: &mut [u8]) {
                let (a, b, out): (&[$T], &[$T], &mut [$T]) = (cast_slice(a), cast_slice(b), cast_slice_mut(out));
                simd_on(<$T>::DTYPE, #[inline(always)] || {
                    for (((out, &condition), &a), &b) in out.iter_mut().zip(condition).zip(a).zip(b) {
                        *out = std::hint::select_unpredictable(condition != 0, a, b);
                    }
                });
            }
        }
    )*};
}

words!(word8: u8, word16: u16, word32: u32, word64: u64);

macro_rules! by_size {
    ($size:expr, $function:ident($($argument:expr),*)) => {
        match $size {
            1 => word8::$function($($argument),*),
            2 => word16::$function($($argument),*),
            4 => word32::$function($($argument),*),
            _ => word64::$function($($argument),*),
        }
    };
}

trait Arithmetic: Number {
    fn unary(op: UnaryOp, a: &[u8], out: &mut [u8]);
    fn binary(op: BinaryOp, a: &[u8], b: &[u8], out: &mut [u8]);
    /// Converts to `target` as `as` does.
    fn convert(target: DType, a: &[u8], out: &mut [u8]);
}

macro_rules! integers {
    ($($T:ty),*) => {$(
        impl Arithmetic for $T {
            fn unary(op: UnaryOp, a: &[u8], out: &mut [u8]) {
                let zero = <$T>::default();
                match op {
                    UnaryOp::Abs if Self::DTYPE.is_signed_integer() => map(a, out, |a: $T| a.max(a.wrapping_neg())),
                    UnaryOp::Sign => map(a, out, |a: $T| <$T>::from(a > zero).wrapping_sub((a < zero).into())),
                    _ => absent(op.name(), stringify!($T)),
                }
            }

            fn binary(op: BinaryOp, a: &[u8], b: &[u8], out: &mut [u8]) {
                let is_negative = |a: $T| a < <$T>::default();
                // The quotient, rounded down, and what it leaves.
                let divide = |a: $T, b: $T| match (b != 0).then(|| (a.wrapping_div(b), a.wrapping_rem(b))) {
                    Some((quotient, rest)) if rest != 0 && is_negative(rest ^ b) => (quotient - 1, rest + b),
                    result => result.unwrap_or_default(),
                };
                match op {
                    BinaryOp::Minimum => zip(a, b, out, <$T>::min),
                    BinaryOp::Maximum => zip(a, b, out, <$T>::max),
                    BinaryOp::Less => zip(a, b, out, |a: $T, b| u8::from(a < b)),
                    BinaryOp::LessEqual => zip(a, b, out, |a: $T, b| u8::from(a <= b)),
                    BinaryOp::ShiftRight => zip(a, b, out, |a: $T, b| match is_negative(b) || b >= <$T>::BITS as $T {
                        true => <$T>::from(is_negative(a)).wrapping_neg(),
                        false => a >> b,
                    }),
                    BinaryOp::FloorDivide => zip_scalar(a, b, out, |a, b| divide(a, b).0),
                    BinaryOp::Remainder => zip_scalar(a, b, out, |a, b| divide(a, b).1),
                    BinaryOp::Power => zip_scalar(a, b, out, |a: $T, b| match is_negative(b) && a.abs_diff(0) != 1 {
                        true => 0,
                        false => functions::wrapping_power(a as u64, b as u64) as $T,
                    }),
                    _ => absent(op.name(), stringify!($T)),
                }
            }

            fn convert(target: DType, a: &[u8], out: &mut [u8]) {
                match (target.is_float(), super::number_size(target)) {
                    (true, 8) => map(a, out, |a: $T| a as f64),
                    (true, _) => map(a, out, |a: $T| a as f32),
                    _ if target == DType::Bool => map(a, out, |a: $T| u8::from(a != 0)),
                    (_, size) if size == size_of::<$T>() => out.copy_from_slice(a),
                    (_, 1) => map(a, out, |a: $T| a as u8),
                    (_, 2) => map(a, out, |a: $T| a as u16),
                    (_, 4) => map(a, out, |a: $T| a as u32),
                    _ => map(a, out, |a: $T| a as u64),
                }
            }
        }
    )*};
}

integers!(u8, i8, u16, i16, u32, i32, u64, i64);

macro_rules! floats {
    ($($T:ident),*) => {$(
        impl Arithmetic for $T {
            fn unary(op: UnaryOp, a: &[u8], out: &mut [u8]) {
                match op {
                    UnaryOp::Negate => map(a, out, |a: $T| -a),
                    UnaryOp::Abs => map(a, out, $T::abs),
                    UnaryOp::Sign => map(a, out, |a: $T| if a == 0.0 { 0.0 } else { a.signum() }),
                    UnaryOp::Floor => map(a, out, $T::floor),
                    UnaryOp::Ceil => map(a, out, $T::ceil),
                    UnaryOp::Trunc => map(a, out, $T::trunc),
                    UnaryOp::Round => map(a, out, $T::round_ties_even),
                    UnaryOp::Sqrt => map(a, out, $T::sqrt),
                    UnaryOp::IsNan => map(a, out, |a: $T| u8::from(a.is_nan())),
                    UnaryOp::IsInf => map(a, out, |a: $T| u8::from(a.is_infinite())),
                    UnaryOp::IsFinite => map(a, out, |a: $T| u8::from(a.is_finite())),
                    _ if Self::DTYPE == DType::F32 && vector_function(op, a, out) => {}
                    _ => {
                        let function = real_function(op).unwrap_or_else(|| absent(op.name(), stringify!($T)));
                        zip_scalar(a, a, out, |a: $T, _| function(a.into()) as $T);
                    }
                }
            }

            fn binary(op: BinaryOp, a: &[u8], b: &[u8], out: &mut [u8]) {
                let in_f64 = |out, function: fn(f64, f64) -> f64| {
                    zip_scalar(a, b, out, |a: $T, b| function(a.into(), b.into()) as $T);
                };
                let is_square = || cast_slice::<_, $T>(b).iter().fold(true, |all, &power| all & (power == 2.0));
                match op {
                    BinaryOp::Add => zip(a, b, out, |a: $T, b| a + b),
                    BinaryOp::Subtract => zip(a, b, out, |a: $T, b| a - b),
                    BinaryOp::Multiply => zip(a, b, out, |a: $T, b| a * b),
                    BinaryOp::Divide => zip(a, b, out, |a: $T, b| a / b),
                    BinaryOp::Equal => zip(a, b, out, |a: $T, b| u8::from(a == b)),
                    BinaryOp::NotEqual => zip(a, b, out, |a: $T, b| u8::from(a != b)),
                    BinaryOp::Less => zip(a, b, out, |a: $T, b| u8::from(a < b)),
                    BinaryOp::LessEqual => zip(a, b, out, |a: $T, b| u8::from(a <= b)),
                    BinaryOp::Minimum => zip(a, b, out, |a: $T, b: $T| {
                        if a.is_nan() | ((a.order() < b.order()) & !b.is_nan()) { a } else { b }
                    }),
                    BinaryOp::Maximum => zip(a, b, out, |a: $T, b: $T| {
                        if a.is_nan() | ((a.order() > b.order()) & !b.is_nan()) { a } else { b }
                    }),
                    BinaryOp::FloorDivide => in_f64(out, functions::floor_divide),
                    BinaryOp::Remainder => in_f64(out, functions::remainder),
                    BinaryOp::Power if is_square() => Self::binary(BinaryOp::Multiply, a, a, out),
                    BinaryOp::Power => in_f64(out, f64::powf),
                    BinaryOp::Atan2 => in_f64(out, f64::atan2),
                    BinaryOp::Hypot => in_f64(out, f64::hypot),
                    _ => absent(op.name(), stringify!($T)),
                }
            }

            fn convert(target: DType, a: &[u8], out: &mut [u8]) {
                match target {
                    DType::Bool => map(a, out, |a: $T| u8::from(a != 0.0)),
                    _ => with_number!(target, U => map(a, out, |a: $T| a as U)),
                }
            }
        }
    )*};
}

floats!(f32, f64);

/// Computes a function of `f32` with vector instructions, if there is such a form of it for these arguments.
fn vector_function(op: UnaryOp, a: &[u8], out: &mut [u8]) -> bool {
    use std::f64::consts::{LN_2, LOG2_E, LOG10_E};
    let is_moderate = || {
        let magnitudes = cast_slice::<_, f32>(a).iter().map(|a| a.abs());
        !magnitudes.fold(false, |any, magnitude| any | (magnitude > functions::MAX_ANGLE))
    };
    match op {
        UnaryOp::Exp | UnaryOp::Exp2 => {
            let scale = if op == UnaryOp::Exp { 1.0 } else { LN_2 };
            map(
                a,
                out,
                #[inline(always)]
                move |a: f32| (functions::exp(f64::from(a) * scale)) as f32,
            );
        }
        UnaryOp::Ln | UnaryOp::Log2 | UnaryOp::Log10 => {
            let scale = match op {
                UnaryOp::Ln => 1.0,
                UnaryOp::Log2 => LOG2_E,
                _ => LOG10_E,
            };
            map(
                a,
                out,
                #[inline(always)]
                move |a: f32| (functions::ln(a) * scale) as f32,
            );
        }
        UnaryOp::Sin | UnaryOp::Cos if is_moderate() => {
            let quarters = if op == UnaryOp::Sin { 0.0 } else { 1.0 };
            map(
                a,
                out,
                #[inline(always)]
                move |a| functions::turned_sine(a, quarters),
            );
        }
        UnaryOp::Tanh => map(a, out, functions::tanh),
        UnaryOp::Erf => map(a, out, functions::erf),
        UnaryOp::Gelu => map(a, out, functions::gelu),
        UnaryOp::Sigmoid => map(a, out, functions::sigmoid),
        _ => return false,
    }
    true
}

pub(super) fn unary(op: UnaryOp, dtype: DType, a: &[u8], out: &mut [u8]) {
    match op {
        UnaryOp::Invert => map(a, out, |a: u8| !a),
        UnaryOp::Negate if !dtype.is_float() => by_size!(dtype.size(), negate(a, out)),
        _ => with_number!(dtype, T => T::unary(op, a, out)),
    }
}

pub(super) fn binary(op: BinaryOp, dtype: DType, a: &[u8], b: &[u8], out: &mut [u8]) {
    match op {
        BinaryOp::BitAnd => zip(a, b, out, |a: u8, b| a & b),
        BinaryOp::BitOr => zip(a, b, out, |a: u8, b| a | b),
        BinaryOp::BitXor => zip(a, b, out, |a: u8, b| a ^ b),
        _ if op.ignores_sign() && !dtype.is_float() => by_size!(dtype.size(), binary(op, a, b, out)),
        _ => with_number!(dtype, T => T::binary(op, a, b, out)),
    }
}

pub(super) fn select(condition: &[u8], a: &[u8], b: &[u8], out: &mut [u8]) {
    by_size!(out.len() / condition.len(), select(condition, a, b, out));
}

#[expect(clippy::redundant_closure, reason = "only a closure is sure to be inlined, and so vectorised")]
pub(super) fn scramble(counters: &[u8], keys: &[u8], out: &mut [u8]) {
    let (counters, keys, out) = typed(counters, keys, out);
    simd(
        #[inline(always)]
        || {
            zip_slices(
                counters,
                keys,
                out,
                #[inline(always)]
                |counter, key| functions::threefry(counter, key),
            )
        },
    );
}

/// A half-precision result is still to be rounded.
pub(super) fn cast(from: DType, to: DType, a: &[u8], out: &mut [u8]) {
    // Through f32 these would be rounded twice.
    let round: fn(Scalar) -> f32 = match to {
        DType::F16 if from == DType::F64 => |value| value.cast::<f16>().into(),
        DType::BF16 if from.size() >= 4 && from != DType::F32 => |value| value.cast::<bf16>().into(),
        _ => return with_number!(from, T => T::convert(to, a, out)),
    };
    with_number!(from, T => zip_scalar(a, a, out, |a: T, _| round(a.into())));
}

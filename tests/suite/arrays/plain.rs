//! The reference: arrays as lists of `i128` or `f64`, with every operation done one element at a time.

use rand::Rng;
use rand::rngs::StdRng;
use treefold::{BinaryOp, Context, DType, DynArray, UnaryOp, Wait, bf16, f16};

#[derive(Debug, Clone, Copy)]
pub enum Value {
    Int(i128),
    Real(f64),
}

/// NaNs are equal, and so are the zeros.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (*self, *other) {
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Real(a), Value::Real(b)) => a == b || (a.is_nan() && b.is_nan()),
            _ => false,
        }
    }
}

pub fn integer_range(dtype: DType) -> (i128, i128) {
    let count = 1i128 << (8 * dtype.size());
    match dtype {
        DType::Bool => (0, 1),
        _ if dtype.is_signed_integer() => (-count / 2, count / 2 - 1),
        _ => (0, count - 1),
    }
}

/// The digits of a float type, the exponent of its least normal number, and its greatest value.
pub fn format_of(dtype: DType) -> (i32, i32, f64) {
    match dtype {
        DType::F16 => (11, -14, f16::MAX.into()),
        DType::BF16 => (8, -126, bf16::MAX.into()),
        DType::F32 => (24, -126, f32::MAX.into()),
        _ => (53, -1022, f64::MAX),
    }
}

/// The distance between neighbouring values of a float type at `x`.
pub fn spacing(dtype: DType, x: f64) -> f64 {
    let (digits, least_exponent, _) = format_of(dtype);
    let exponent = ((x.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(least_exponent);
    2f64.powi(exponent) / 2f64.powi(digits - 1)
}

impl Value {
    pub fn real(self) -> f64 {
        match self {
            Value::Int(value) => value as f64,
            Value::Real(value) => value,
        }
    }

    pub fn cast(self, dtype: DType) -> Value {
        match self {
            _ if dtype == DType::Bool => Value::Int((self.real() != 0.0).into()),
            Value::Int(value) if dtype == DType::F32 => Value::Real((value as f32).into()),
            _ if dtype.is_float() => {
                let x = self.real();
                let rounded =
                    if x.is_finite() { (x / spacing(dtype, x)).round_ties_even() * spacing(dtype, x) } else { x };
                Value::Real(if rounded.abs() > format_of(dtype).2 { f64::INFINITY.copysign(x) } else { rounded })
            }
            Value::Real(value) => Value::Int((value as i128).clamp(integer_range(dtype).0, integer_range(dtype).1)),
            Value::Int(value) => {
                let (least, greatest) = integer_range(dtype);
                Value::Int(value.wrapping_sub(least).rem_euclid(greatest - least + 1) + least)
            }
        }
    }

    fn bytes(self, dtype: DType) -> Vec<u8> {
        match (self, dtype) {
            (Value::Int(value), _) => value.to_le_bytes()[..dtype.size()].to_vec(),
            (Value::Real(value), DType::F16) => f16::from_f64(value).to_le_bytes().to_vec(),
            (Value::Real(value), DType::BF16) => bf16::from_f64(value).to_le_bytes().to_vec(),
            (Value::Real(value), DType::F32) => (value as f32).to_le_bytes().to_vec(),
            (Value::Real(value), _) => value.to_le_bytes().to_vec(),
        }
    }

    pub fn from_bits(bits: u64, dtype: DType) -> Value {
        match dtype {
            DType::F16 => Value::Real(f16::from_bits(bits as u16).into()),
            DType::BF16 => Value::Real(bf16::from_bits(bits as u16).into()),
            DType::F32 => Value::Real(f32::from_bits(bits as u32).into()),
            DType::F64 => Value::Real(f64::from_bits(bits)),
            // A stored truth value must be exactly 0 or 1.
            DType::Bool => Value::Int((bits as u8).into()),
            _ => Value::Int(bits.into()).cast(dtype),
        }
    }
}

/// The result before it is cast to the result's type.
pub fn unary(op: UnaryOp, value: Value) -> Value {
    use UnaryOp::*;
    let x = value.real();
    let truth = |holds: bool| Value::Int(holds.into());
    Value::Real(match (op, value) {
        (IsNan, _) => return truth(x.is_nan()),
        (IsInf, _) => return truth(x.is_infinite()),
        (IsFinite, _) => return truth(x.is_finite()),
        (Not, _) => return truth(x == 0.0),
        (Negate, Value::Int(a)) => return Value::Int(-a),
        (Abs, Value::Int(a)) => return Value::Int(a.abs()),
        (Sign, Value::Int(a)) => return Value::Int(a.signum()),
        (Invert, Value::Int(a)) => return Value::Int(!a),
        (Floor | Ceil | Trunc | Round, Value::Int(_)) => return value,
        (Negate, _) => -x,
        (Abs, _) => x.abs(),
        (Sign, _) if x == 0.0 => 0.0,
        (Sign, _) => x.signum(),
        (Floor, _) => x.floor(),
        (Ceil, _) => x.ceil(),
        (Trunc, _) => x.trunc(),
        (Round, _) => x.round_ties_even(),
        (Sqrt, _) => x.sqrt(),
        (Exp, _) => x.exp(),
        (Exp2, _) => x.exp2(),
        (ExpM1, _) => x.exp_m1(),
        (Ln, _) => x.ln(),
        (Log2, _) => x.log2(),
        (Log10, _) => x.log10(),
        (Ln1p, _) => x.ln_1p(),
        (Sin, _) => x.sin(),
        (Cos, _) => x.cos(),
        (Tan, _) => x.tan(),
        (Asin, _) => x.asin(),
        (Acos, _) => x.acos(),
        (Atan, _) => x.atan(),
        (Sinh, _) => x.sinh(),
        (Cosh, _) => x.cosh(),
        (Tanh, _) => x.tanh(),
        (Asinh, _) if x.abs() > 1e100 => (x.abs().ln() + 2f64.ln()).copysign(x),
        (Asinh, _) => x.asinh(),
        (Acosh, _) if x > 1e100 => x.ln() + 2f64.ln(),
        (Acosh, _) => 2.0 * ((x - 1.0) / 2.0).sqrt().asinh(),
        (Atanh, _) => (x.ln_1p() - (-x).ln_1p()) / 2.0,
        (Erf, _) => erf(x),
        (Gelu, _) => gelu(x),
        (Sigmoid, _) if x < -40.0 => x.exp(),
        (Sigmoid, _) => 1.0 / (1.0 + (-x).exp()),
        _ => panic!("{op} of {value:?} has no reference"),
    })
}

// The C library's.
#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
}

/// Far below zero a rounded argument would cost hundreds of units, so each is corrected by the slope there.
fn gelu(x: f64) -> f64 {
    use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};
    match x {
        ..-40.0 => -0.0,
        40.0.. => x,
        // The asymptotic series, since `erfc` is subnormal before the result is.
        ..-30.0 => {
            let series = (1..12).rev().fold(0.0, |rest, n| -f64::from(2 * n - 1) / (x * x) * (1.0 + rest));
            -0.398_942_280_401_432_7
                * (1.0 + (series - 0.5 * x.mul_add(x, -x * x) * (1.0 + series)))
                * (-0.5 * x * x).exp()
        }
        _ => {
            let y = -x * FRAC_1_SQRT_2;
            let lost = (-x).mul_add(FRAC_1_SQRT_2, -y) + x * 4.833_646_656_726_457e-17;
            0.5 * x * (erfc(y) - lost * FRAC_2_SQRT_PI * (-y * y).exp())
        }
    }
}

/// Both operands are integers, or both are floats. The result is still to be cast to its type.
pub fn binary(op: BinaryOp, left: Value, right: Value) -> Value {
    use BinaryOp::*;
    use std::cmp::Ordering;
    let (x, y) = (left.real(), right.real());
    let order = match (left, right) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(&b)),
        _ => x.partial_cmp(&y),
    };
    let truth = match op {
        Equal => order.is_some_and(Ordering::is_eq),
        NotEqual => !order.is_some_and(Ordering::is_eq),
        Less => order.is_some_and(Ordering::is_lt),
        LessEqual => order.is_some_and(Ordering::is_le),
        Greater => order.is_some_and(Ordering::is_gt),
        GreaterEqual => order.is_some_and(Ordering::is_ge),
        And => x != 0.0 && y != 0.0,
        Or => x != 0.0 || y != 0.0,
        Xor => (x != 0.0) != (y != 0.0),
        _ => {
            return match (left, right) {
                (Value::Int(a), Value::Int(b)) => Value::Int(integer_binary(op, a, b)),
                _ => Value::Real(real_binary(op, x, y)),
            };
        }
    };
    Value::Int(truth.into())
}

fn integer_binary(op: BinaryOp, a: i128, b: i128) -> i128 {
    use BinaryOp::*;
    let floored = || if b > 0 { a.div_euclid(b) } else { (-a).div_euclid(-b) };
    match op {
        Add => a + b,
        Subtract => a - b,
        Multiply => a.wrapping_mul(b),
        FloorDivide | Remainder if b == 0 => 0,
        FloorDivide => floored(),
        Remainder => a - floored() * b,
        Power if b < 0 => {
            if a.abs() == 1 {
                a.pow((b & 1) as u32)
            } else {
                0
            }
        }
        Power => a
            .wrapping_pow(b as u32)
            .wrapping_mul(a.wrapping_pow(1 << 16).wrapping_pow(1 << 16).wrapping_pow((b >> 32) as u32)),
        Minimum => a.min(b),
        Maximum => a.max(b),
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        ShiftLeft => {
            if (0..64).contains(&b) {
                a << b
            } else {
                0
            }
        }
        ShiftRight => a >> if (0..64).contains(&b) { b } else { 127 },
        _ => panic!("{op} of integers has no reference"),
    }
}

fn real_binary(op: BinaryOp, x: f64, y: f64) -> f64 {
    use BinaryOp::*;
    let rest = x % y;
    let wraps = rest != 0.0 && (rest < 0.0) != (y < 0.0);
    match op {
        Add => x + y,
        Subtract => x - y,
        Multiply => x * y,
        Divide => x / y,
        FloorDivide if y == 0.0 => x / y,
        // As in NumPy, a quotient that rounding has left half way goes down.
        FloorDivide => {
            let quotient = (x - rest) / y - f64::from(wraps);
            if quotient.fract().abs() == 0.5 { quotient.floor() } else { quotient.round() }
        }
        Remainder => {
            if wraps {
                rest + y
            } else {
                rest
            }
        }
        Power => x.powf(y),
        Minimum | Maximum if x.is_nan() || y.is_nan() => f64::NAN,
        Minimum => x.min(y),
        Maximum => x.max(y),
        Atan2 => x.atan2(y),
        Hypot => x.hypot(y),
        _ => panic!("{op} of floats has no reference"),
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Plain {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub values: Vec<Value>,
}

impl Plain {
    pub fn from_fn(dtype: DType, shape: &[usize], mut element: impl FnMut(&[usize]) -> Value) -> Plain {
        let mut index = vec![0; shape.len()];
        let values = (0..shape.iter().product()).map(|mut flat: usize| {
            for axis in (0..shape.len()).rev() {
                (index[axis], flat) = (flat % shape[axis], flat / shape[axis]);
            }
            element(&index).cast(dtype)
        });
        Plain { dtype, shape: shape.to_vec(), values: values.collect() }
    }

    /// Whole numbers from `-limit` to `limit`, wrapped to the type.
    pub fn random(rng: &mut StdRng, dtype: DType, shape: &[usize], limit: i128) -> Plain {
        Plain::from_fn(dtype, shape, |_| Value::Int(rng.random_range(-limit..=limit)))
    }

    /// The row-major position of an index into a shape that this one broadcasts to.
    pub fn position(&self, index: &[usize]) -> usize {
        let own = self.shape.iter().zip(&index[index.len() - self.shape.len()..]);
        own.fold(0, |flat, (&extent, &at)| flat * extent + if extent == 1 { 0 } else { at })
    }

    pub fn at(&self, index: &[usize]) -> Value {
        self.values[self.position(index)]
    }

    pub fn on(&self, ctx: &Context) -> DynArray {
        let bytes: Vec<u8> = self.values.iter().flat_map(|value| value.bytes(self.dtype)).collect();
        ctx.array_from_bytes(self.dtype, &self.shape, &bytes).unwrap()
    }

    #[track_caller]
    pub fn read(array: &DynArray) -> Plain {
        let dtype = array.dtype();
        let value =
            |bytes: &[u8]| Value::from_bits(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)), dtype);
        let values = array.to_bytes().wait().unwrap().chunks(dtype.size()).map(value).collect();
        Plain { dtype, shape: array.shape().to_vec(), values }
    }

    /// Asserts that `array` has exactly this type, shape and elements.
    #[track_caller]
    pub fn assert_is(&self, array: &DynArray, case: &str) {
        let (found, device) = (Plain::read(array), array.context().device());
        assert_eq!((found.dtype, &found.shape), (self.dtype, &self.shape), "{case} on {device}");
        if let Some(at) = (0..self.values.len()).find(|&at| found.values[at] != self.values[at]) {
            let (found, expected) = (found.values[at], self.values[at]);
            panic!("{case} on {device}: element {at} of {array:?} is {found:?}, not {expected:?}");
        }
    }
}

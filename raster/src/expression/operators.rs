//! The types and the validity of what operators give.

use treefold::{BinaryOp, DType, UnaryOp};

use super::graph::{Bounds, Graph, Step, Value, ValueKind, float_type};

/// Integer powers up to this are multiplied out, which is exact.
const LARGEST_EXACT_POWER: i128 = 8;

/// A value, or why the operands do not suit the operation.
pub(super) type Typed = Result<Value, &'static str>;

impl Graph {
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Typed {
        use BinaryOp::*;
        Ok(match op {
            BitAnd | BitOr | BitXor => self.bitwise(op, a, b)?,
            ShiftLeft | ShiftRight => self.shift(op, a, b)?,
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => self.compare(op, a, b),
            Power => self.power(a, b),
            _ => self.arithmetic(op, a, b),
        })
    }

    pub fn arithmetic(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        if let Some((left, right)) = a.bounds().zip(b.bounds())
            && let Some(bounds) = result_bounds(op, left, right)
        {
            return self.on_integers(op, a, b, bounds);
        }
        match a.constant().zip(b.constant()).and_then(|(a, b)| fold(op, a, b)) {
            Some(value) => self.literal(value),
            None => {
                let chooses = matches!(op, BinaryOp::Minimum | BinaryOp::Maximum);
                let dtype =
                    if chooses && (would_round(a) || would_round(b)) { DType::F64 } else { float_type(&[a, b]) };
                self.apply(op, a, b, dtype, ValueKind::Float(dtype))
            }
        }
    }

    /// Computes in a type that holds the operands and the result, or in f64 if no integer type does.
    fn on_integers(&mut self, op: BinaryOp, a: Value, b: Value, bounds: Bounds) -> Value {
        if bounds.low == bounds.high && a.whole_constant().and(b.whole_constant()).is_some() {
            return self.integer(bounds.low);
        }
        let mut value = match [a, b].iter().filter_map(Value::bounds).fold(bounds, Bounds::union).dtype() {
            Some(dtype) => self.apply(op, a, b, dtype, ValueKind::Integer(bounds)),
            None => self.apply(op, a, b, DType::F64, ValueKind::Float(DType::F64)),
        };
        if matches!(op, BinaryOp::FloorDivide | BinaryOp::Remainder)
            && b.constant().is_none_or(|divisor| divisor == 0.0)
        {
            let divisible = self.truth(b.bare());
            value.valid = self.both(value.valid, Some(divisible.step));
        }
        value
    }

    fn apply(&mut self, op: BinaryOp, a: Value, b: Value, dtype: DType, kind: ValueKind) -> Value {
        let step = Step::Binary(op, self.cast(a, dtype), self.cast(b, dtype));
        let step = self.push(step, if kind == ValueKind::Bool { DType::Bool } else { dtype });
        Value { step, kind, valid: self.both(a.valid, b.valid) }
    }

    /// A comparison with NaN has no value.
    pub fn compare(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let (dtype, _) = common_type(a, b);
        let [a, b] = [a, b].map(|value| Value { valid: self.present(value), ..value });
        self.apply(op, a, b, dtype, ValueKind::Bool)
    }

    /// Whether a value is other than 0.
    pub fn truth(&mut self, value: Value) -> Value {
        if value.kind == ValueKind::Bool {
            return value;
        }
        let zero = self.integer(0);
        self.compare(BinaryOp::NotEqual, value, zero)
    }

    pub fn logic(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let (a, b) = (self.truth(a), self.truth(b));
        self.apply(op, a, b, DType::Bool, ValueKind::Bool)
    }

    pub fn not(&mut self, value: Value) -> Value {
        let value = self.truth(value);
        Value { step: self.push(Step::Unary(UnaryOp::Not, value.step), DType::Bool), ..value }
    }

    fn bitwise(&mut self, op: BinaryOp, a: Value, b: Value) -> Typed {
        if (a.kind, b.kind) == (ValueKind::Bool, ValueKind::Bool) {
            return Ok(self.logic(op, a, b));
        }
        let (left, right) = a.bounds().zip(b.bounds()).ok_or(
            "bit operations need integers or conditions; put comparisons in parentheses, as in (a > 1) & (b < 2)",
        )?;
        let both = left.union(right);
        let dtype = both.dtype().ok_or("no integer type holds both operands")?;
        let all_bits = ((both.high.max(-1 - both.low) + 1) as u128).next_power_of_two() as i128 - 1;
        let least_unsigned = [left, right].iter().filter(|side| side.low >= 0).map(|side| side.high).min();
        let bounds = match least_unsigned {
            Some(high) if op == BinaryOp::BitAnd => [0, high],
            _ if both.low >= 0 => [0, all_bits],
            _ => [-1 - all_bits, all_bits],
        };
        Ok(self.apply(op, a, b, dtype, ValueKind::Integer(Bounds::around(bounds))))
    }

    fn shift(&mut self, op: BinaryOp, value: Value, count: Value) -> Typed {
        let bounds = value.bounds().ok_or("only integers have bits")?;
        let bits = count.whole_constant().filter(|bits| (0..64).contains(bits));
        let bits = bits.ok_or("a bit position must be a whole number from 0 to 63")?;
        if op == BinaryOp::ShiftLeft {
            let factor = self.integer(1 << bits);
            return Ok(self.arithmetic(BinaryOp::Multiply, value, factor));
        }
        let dtype = bounds.dtype().ok_or("no integer type holds the operand")?;
        let dtype = if bits >= 32 && dtype.size() == 4 { DType::I64 } else { dtype };
        Ok(self.apply(
            op,
            value,
            count,
            dtype,
            ValueKind::Integer(Bounds::around([bounds.low >> bits, bounds.high >> bits])),
        ))
    }

    fn power(&mut self, base: Value, exponent: Value) -> Value {
        let multiplied_out = if base.bounds().is_some() { LARGEST_EXACT_POWER } else { 2 };
        match (base.whole_constant(), exponent.whole_constant()) {
            (Some(base), Some(count @ 0..128)) if let Some(power) = base.checked_pow(count as u32) => {
                self.integer(power)
            }
            (_, Some(count)) if (1..=multiplied_out).contains(&count) => {
                (1..count).fold(base, |power, _| self.arithmetic(BinaryOp::Multiply, power, base))
            }
            _ => {
                // NaN to the power of 0 is 1, but what has no value must not gain one.
                let [base, exponent] = [base, exponent].map(|value| Value { valid: self.present(value), ..value });
                self.arithmetic(BinaryOp::Power, base, exponent)
            }
        }
    }

    /// `~`: the opposite of a condition, or all bits of an integer flipped.
    pub fn invert(&mut self, value: Value) -> Typed {
        match value.kind {
            ValueKind::Bool => Ok(self.not(value)),
            ValueKind::Integer(_) => {
                let minus_one = self.integer(-1);
                Ok(self.arithmetic(BinaryOp::Subtract, minus_one, value))
            }
            _ => Err("~ needs an integer or a condition; put a comparison in parentheses"),
        }
    }

    pub fn unary(&mut self, op: UnaryOp, value: Value) -> Value {
        match (op, value.bounds(), value.constant()) {
            (UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Round | UnaryOp::Trunc, Some(_), _) => value,
            (UnaryOp::Negate, Some(_), _) => {
                let zero = self.integer(0);
                self.arithmetic(BinaryOp::Subtract, zero, value)
            }
            (UnaryOp::Abs, Some(_), _) => {
                let negated = self.unary(UnaryOp::Negate, value);
                self.arithmetic(BinaryOp::Maximum, value, negated)
            }
            (UnaryOp::Negate, None, Some(constant)) => self.literal(-constant),
            (UnaryOp::Sqrt, _, Some(constant)) => self.literal(constant.sqrt()),
            (UnaryOp::Ln, _, Some(constant)) => self.literal(constant.ln()),
            (UnaryOp::Exp, _, Some(constant)) => self.literal(constant.exp()),
            _ => {
                let value = self.float(value, float_type(&[value]));
                Value { step: self.push(Step::Unary(op, value.step), self.dtype(value.step)), ..value }
            }
        }
    }

    pub fn float(&mut self, value: Value, dtype: DType) -> Value {
        Value { step: self.cast(value, dtype), kind: ValueKind::Float(dtype), valid: value.valid }
    }

    /// Only the chosen side must have a value.
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let (dtype, kind) = match common_type(a, b) {
            (DType::F32, _) if would_round(a) || would_round(b) => (DType::F64, ValueKind::Float(DType::F64)),
            common => common,
        };
        let condition = self.truth(condition);
        let step = Step::Select(condition.step, self.cast(a, dtype), self.cast(b, dtype));
        let chosen_valid = if a.valid == b.valid {
            a.valid
        } else {
            let step = Step::Select(condition.step, self.holds(a.valid).step, self.holds(b.valid).step);
            Some(self.push(step, DType::Bool))
        };
        Value { step: self.push(step, dtype), kind, valid: self.both(condition.valid, chosen_valid) }
    }

    pub fn is_among(&mut self, value: Value, members: &[Value]) -> Value {
        let tests: Vec<_> = members.iter().map(|&member| self.compare(BinaryOp::Equal, value, member)).collect();
        tests
            .into_iter()
            .reduce(|any, test| self.logic(BinaryOp::BitOr, any, test))
            .unwrap_or_else(|| self.boolean(false))
    }
}

/// Whether it is a whole number in the text, such as a date, that f32 would change. Chosen, it comes out as it went in.
fn would_round(value: Value) -> bool {
    value.constant().is_some_and(is_whole_beyond_f32)
}

/// Numbers beyond any integer type, such as 3.4e38, stand for the nearest f32.
pub(super) fn is_whole_beyond_f32(number: f64) -> bool {
    number.abs() <= u64::MAX as f64 && number.fract() == 0.0 && f64::from(number as f32) != number
}

/// The type and kind that hold both values.
fn common_type(a: Value, b: Value) -> (DType, ValueKind) {
    match a.bounds().zip(b.bounds()).map(|(a, b)| a.union(b)) {
        Some(bounds) => bounds
            .dtype()
            .map_or((DType::F64, ValueKind::Float(DType::F64)), |dtype| (dtype, ValueKind::Integer(bounds))),
        None => (float_type(&[a, b]), ValueKind::Float(float_type(&[a, b]))),
    }
}

/// The bounds of an operation that gives integers for integers.
fn result_bounds(op: BinaryOp, a: Bounds, b: Bounds) -> Option<Bounds> {
    let corners = |op: fn(i128, i128) -> i128| {
        Bounds::around([op(a.low, b.low), op(a.low, b.high), op(a.high, b.low), op(a.high, b.high)])
    };
    Some(match op {
        BinaryOp::Add => corners(i128::saturating_add),
        BinaryOp::Subtract => corners(i128::saturating_sub),
        BinaryOp::Multiply => corners(i128::saturating_mul),
        BinaryOp::Minimum => corners(i128::min),
        BinaryOp::Maximum => corners(i128::max),
        BinaryOp::FloorDivide if b.low > 0 => corners(i128::div_euclid),
        BinaryOp::FloorDivide if b.low == 0 => a.union(Bounds::around([0, 1])),
        BinaryOp::FloorDivide => Bounds::around([-a.magnitude() - 1, a.magnitude()]),
        BinaryOp::Remainder => b.union(Bounds::around([0, 1])),
        _ => return None,
    })
}

fn fold(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => a / b,
        BinaryOp::Power => a.powf(b),
        _ => return None,
    })
}

//! Typed steps, most of which are one element-wise operation of the kernels.

use std::collections::{HashMap, HashSet};

use treefold::{BinaryOp, DType, Scalar, UnaryOp};

use super::Operand;
use super::error::Fault;
use super::neighbourhood::Neighbourhood;
use super::place::Place;
use super::units::Units;

/// The position of a step. Steps refer only to earlier ones.
pub(super) type Id = usize;

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// A window of an input, as a masked array.
    Input(usize),
    /// The result of one of the graph's neighbourhoods, as a masked array.
    Neighbourhood(usize),
    Place(Place),
    /// The stored values of a masked array.
    Samples(Id),
    /// Where it has a value. The text's own rules for that, and their shortcuts, are further steps.
    Present(Id),
    Constant(Scalar, DType),
    Cast(Id, DType),
    Unary(UnaryOp, Id),
    /// Both operands have one type.
    Binary(BinaryOp, Id, Id),
    Select(Id, Id, Id),
}

impl Step {
    pub fn cost(self) -> u64 {
        match self {
            Self::Input(_) | Self::Neighbourhood(_) | Self::Place(_) | Self::Samples(_) | Self::Constant(..) => 0,
            Self::Present(_) => BinaryOp::NotEqual.cost(),
            Self::Unary(op, _) => op.cost(),
            Self::Binary(op, ..) => op.cost(),
            Self::Cast(..) | Self::Select(..) => 2,
        }
    }

    pub fn operands(self) -> impl Iterator<Item = Id> {
        let operands = match self {
            Self::Input(_) | Self::Neighbourhood(_) | Self::Place(_) | Self::Constant(..) => [None; 3],
            Self::Samples(a) | Self::Present(a) | Self::Cast(a, _) | Self::Unary(_, a) => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) => [Some(a), Some(b), Some(c)],
        };
        operands.into_iter().flatten()
    }
}

/// What is known of a value before any pixel is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ValueKind {
    Bool,
    /// An integer within these bounds, which choose a type in which it cannot wrap.
    Integer(Bounds),
    Float(DType),
    /// A real number in the text. It takes the precision of what it meets.
    Literal(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bounds {
    pub low: i128,
    pub high: i128,
}

impl Bounds {
    /// The integers that f32 holds without gaps.
    const F32: Self = Self { low: -(1 << 24), high: 1 << 24 };

    /// The least bounds that hold all of `values`.
    pub fn around<const N: usize>(values: [i128; N]) -> Self {
        Self { low: values.into_iter().min().unwrap_or(0), high: values.into_iter().max().unwrap_or(0) }
    }

    /// The range of an integer type.
    pub fn of(dtype: DType) -> Self {
        let bits = 8 * dtype.size();
        match dtype {
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => {
                Self::around([-(1 << (bits - 1)), (1 << (bits - 1)) - 1])
            }
            _ => Self::around([0, (1 << bits) - 1]),
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self::around([self.low, self.high, other.low, other.high])
    }

    pub fn holds(self, other: Self) -> bool {
        self.union(other) == self
    }

    pub fn magnitude(self) -> i128 {
        self.low.saturating_abs().max(self.high.saturating_abs())
    }

    /// The narrowest type for arithmetic that holds them, if any does.
    pub fn dtype(self) -> Option<DType> {
        [DType::I32, DType::U32, DType::I64, DType::U64].into_iter().find(|&dtype| Self::of(dtype).holds(self))
    }
}

/// A number for each pixel, and where it has one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub step: Id,
    pub kind: ValueKind,
    /// Where no input is nodata. `None` stands for everywhere. A float may be NaN besides.
    pub valid: Option<Id>,
}

impl Value {
    pub fn bounds(&self) -> Option<Bounds> {
        match self.kind {
            ValueKind::Bool => Some(Bounds::around([0, 1])),
            ValueKind::Integer(bounds) => Some(bounds),
            _ => None,
        }
    }

    /// The integer that it is for all pixels.
    pub fn whole_constant(&self) -> Option<i128> {
        self.bounds().filter(|bounds| bounds.low == bounds.high && self.valid.is_none()).map(|bounds| bounds.low)
    }

    /// The number that it is for all pixels.
    pub fn constant(&self) -> Option<f64> {
        match self.kind {
            ValueKind::Literal(value) if self.valid.is_none() => Some(value),
            _ => self.whole_constant().map(|value| value as f64),
        }
    }

    /// The same numbers, taken as valid everywhere.
    pub fn bare(self) -> Self {
        Self { valid: None, ..self }
    }

    /// Whether arithmetic in f32 would lose some of it.
    fn needs_f64(&self) -> bool {
        match (self.constant(), self.kind) {
            (Some(value), _) => value.is_normal() && !(value as f32).is_normal(),
            (None, ValueKind::Integer(bounds)) => !Bounds::F32.holds(bounds),
            (None, kind) => kind == ValueKind::Float(DType::F64),
        }
    }
}

/// The float type in which `values` meet.
pub(super) fn float_type(values: &[Value]) -> DType {
    if values.iter().any(Value::needs_f64) { DType::F64 } else { DType::F32 }
}

/// Steps with their types.
#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    pub steps: Vec<Step>,
    dtypes: Vec<DType>,
    pub operands: Vec<Operand>,
    pub neighbourhoods: Vec<Neighbourhood>,
    /// Whether the text that is being read sees its inputs divided, as a condition does not.
    pub divides: bool,
    /// Those of the steps that are not plain.
    pub units: HashMap<Id, Units>,
    /// Whether the inputs come with their scales and offsets applied.
    pub unscales: bool,
    /// Whether a stored value is compared or limited, which the units of the result do not show.
    pub tests_stored: bool,
    /// The steps that an index or a function of terrain has taken as arguments.
    pub physical_arguments: HashSet<Id>,
    /// A mistake in the text that unscaling the inputs would mend.
    pub doubt: Option<Fault>,
}

impl Graph {
    pub fn push(&mut self, step: Step, dtype: DType) -> Id {
        self.steps.push(step);
        self.dtypes.push(dtype);
        self.steps.len() - 1
    }

    pub fn dtype(&self, step: Id) -> DType {
        self.dtypes[step]
    }

    pub fn integer(&mut self, value: i128) -> Value {
        let bounds = Bounds::around([value]);
        let Some(dtype) = bounds.dtype() else { return self.literal(value as f64) };
        let scalar = i64::try_from(value).map_or(Scalar::UInt(value as u64), Scalar::Int);
        Value { step: self.push(Step::Constant(scalar, dtype), dtype), kind: ValueKind::Integer(bounds), valid: None }
    }

    pub fn literal(&mut self, value: f64) -> Value {
        let step = self.push(Step::Constant(Scalar::Float(value), DType::F64), DType::F64);
        Value { step, kind: ValueKind::Literal(value), valid: None }
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        condition(self.push(Step::Constant(Scalar::Bool(value), DType::Bool), DType::Bool))
    }

    /// The numbers of `value` in another type. A constant is converted on the host, so that a GPU without f64 can
    /// use it.
    pub fn cast(&mut self, value: Value, dtype: DType) -> Id {
        match self.steps[value.step] {
            _ if self.dtype(value.step) == dtype => value.step,
            Step::Constant(scalar, from) if dtype.is_float() || !from.is_float() => {
                self.push(Step::Constant(scalar, dtype), dtype)
            }
            _ => self.push(Step::Cast(value.step, dtype), dtype),
        }
    }

    /// Where both hold.
    pub fn both(&mut self, a: Option<Id>, b: Option<Id>) -> Option<Id> {
        match (a, b) {
            (Some(a), Some(b)) if a == b || self.implies(a, b) => Some(a),
            (Some(a), Some(b)) if self.implies(b, a) => Some(b),
            (Some(a), Some(b)) => Some(self.push(Step::Binary(BinaryOp::BitAnd, a.min(b), a.max(b)), DType::Bool)),
            _ => a.or(b),
        }
    }

    /// Sees the simple cases, which spare the usual indices most of their logic.
    fn implies(&self, a: Id, b: Id) -> bool {
        match (self.steps[a], self.steps[b]) {
            (Step::Binary(BinaryOp::BitAnd, left, right), _) if left == b || right == b => true,
            (Step::Binary(BinaryOp::BitAnd, a1, a2), Step::Binary(BinaryOp::BitAnd, b1, b2)) => (a1, a2) == (b1, b2),
            _ => false,
        }
    }

    /// Where `value` is valid and not NaN.
    pub fn present(&mut self, value: Value) -> Option<Id> {
        if value.bounds().is_some() || value.constant().is_some_and(|constant| !constant.is_nan()) {
            return value.valid;
        }
        let float = self.cast(value, float_type(&[value]));
        let is_nan = self.push(Step::Unary(UnaryOp::IsNan, float), DType::Bool);
        let is_number = self.push(Step::Unary(UnaryOp::Not, is_nan), DType::Bool);
        self.both(value.valid, Some(is_number))
    }

    /// A validity as a condition.
    pub fn holds(&mut self, valid: Option<Id>) -> Value {
        valid.map_or_else(|| self.boolean(true), condition)
    }
}

fn condition(step: Id) -> Value {
    Value { step, kind: ValueKind::Bool, valid: None }
}

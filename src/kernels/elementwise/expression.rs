//! Building expressions: types, broadcasting, and cutting what grows too large for one kernel.

use super::missing::both;
use crate::array::{MAX_OPERANDS, Node, Op, Program, Value, broadcast_shapes, element_count};
use crate::exec::{KERNEL_BINDINGS, evaluate_largest, max_inputs, suits_no_side};
use crate::{BinaryOp, Context, DType, DynArray, Error, Operand, Result, Scalar, UnaryOp};

/// These two bound the time that a shader takes to compile.
pub(in crate::kernels) const MAX_NODES: usize = 96;
const MAX_COST: u64 = 1000;
/// An operand of this cost is evaluated first if broadcasting would compute each of its elements `MIN_REPEATS` times,
/// in a result long enough to pay for another dispatch.
const COSTLY: u64 = 16;
const MIN_REPEATS: usize = 16;
const MIN_LEN: usize = 1 << 16;

/// One node over operands, each converted to the type beside it. At least one is an array.
pub(crate) fn combine(op: Op, dtype: DType, operands: &[(&Operand, DType)]) -> Result<DynArray> {
    combine_with(&|_| op, dtype, operands)
}

/// What a node does, in the program that it is to join.
type OpIn<'a> = &'a dyn Fn(&mut Program) -> Op;

pub(super) fn combine_with(op: OpIn<'_>, dtype: DType, operands: &[(&Operand, DType)]) -> Result<DynArray> {
    let own: [_; MAX_OPERANDS] =
        std::array::from_fn(|at| operands.get(at)?.0.array()?.for_remembering().map(Operand::from));
    if own.iter().all(Option::is_none) {
        return combine_own(op, dtype, operands);
    }
    let operands = operands.iter().zip(&own).map(|(&(operand, dtype), own)| (own.as_ref().unwrap_or(operand), dtype));
    combine_own(op, dtype, &Vec::from_iter(operands))
}

fn combine_own(op: OpIn<'_>, dtype: DType, operands: &[(&Operand, DType)]) -> Result<DynArray> {
    let arrays: Vec<_> = operands.iter().filter_map(|(operand, _)| operand.array()).collect();
    let first =
        arrays.first().ok_or_else(|| Error::Argument("an operation needs an array, not only scalars".into()))?;
    arrays.iter().try_for_each(|array| array.check())?;
    first.check_context(&arrays)?;
    let shape = arrays.iter().try_fold(Vec::new(), |shape, array| broadcast_shapes(&shape, array.shape()))?;
    let len = element_count(&shape, dtype)?;
    for array in &arrays {
        let program = array.program()?;
        let pays = len >= MIN_LEN && len / MIN_REPEATS >= array.len() && program.cost() >= COSTLY;
        // What reads volatile storage must go on doing so, unless every run evaluates it anew.
        if pays && !program.pinned && (!array.is_volatile() || array.context().is_recording()) {
            array.remember()?;
        }
    }
    loop {
        let mut program = Program::default();
        let positions = operands.iter().map(|&(operand, dtype)| append(&mut program, operand, dtype, &shape));
        let positions = positions.collect::<Result<Vec<_>>>()?;
        let node = Node::new(op(&mut program), dtype, &positions);
        program.push(node);
        let has_cut = if program.pinned {
            false
        } else if program.inputs.len() > max_inputs(first.context(), KERNEL_BINDINGS) {
            evaluate_largest(&arrays, |program| program.inputs.len())?
        } else if is_too_long(first.context(), &program) {
            evaluate_largest(&arrays, |program| program.nodes.len())?
        } else {
            false
        };
        if !has_cut {
            return Ok(DynArray::new(first.context(), dtype, shape, Ok(program)));
        }
    }
}

/// Whether a program has to be cut for its nodes.
pub(in crate::kernels) fn is_too_long(context: &Context, program: &Program) -> bool {
    program.nodes.len() > MAX_NODES || program.cost() > MAX_COST || suits_no_side(context, program)
}

fn append(program: &mut Program, operand: &Operand, dtype: DType, shape: &[usize]) -> Result<usize> {
    let array = match &operand.0 {
        Value::Scalar(value) if dtype == DType::Bool => {
            return Ok(program.append(&Program::constant(dtype, value.cast_to(dtype))));
        }
        Value::Scalar(value) => return Ok(program.append(&Program::constant(dtype, dtype.admit(*value)?))),
        Value::Array(array) => array,
    };
    let position = match array.shape() == shape {
        true => program.append(array.program()?),
        false => program.append(array.broadcast_to(shape)?.program()?),
    };
    Ok(if array.dtype() == dtype { position } else { program.push(Node::new(Op::Cast, dtype, &[position])) })
}

impl Context {
    /// The expression of each element's row-major index. Whatever uses it must be evaluated before any view is taken.
    pub(crate) fn indices(&self, shape: &[usize]) -> Result<DynArray> {
        element_count(shape, DType::U64)?;
        let program = Program { nodes: vec![Node::new(Op::Index, DType::U64, &[])], ..Program::default() };
        Ok(DynArray::new(self, DType::U64, shape.to_vec(), Ok(program)))
    }

    /// An expression that reads nothing and gives `value` for every element.
    pub(crate) fn constant(&self, dtype: DType, shape: &[usize], value: Scalar) -> Result<DynArray> {
        element_count(shape, dtype)?;
        Ok(DynArray::new(self, dtype, shape.to_vec(), Ok(Program::constant(dtype, dtype.admit(value)?))))
    }
}

impl UnaryOp {
    /// The expression that applies this to each element. Real functions turn integers into floats, as in NumPy.
    pub fn apply(self, array: impl AsRef<DynArray>) -> Result<DynArray> {
        array.as_ref().map_values(&|values| self.build(values))
    }

    fn build(self, array: &DynArray) -> Result<DynArray> {
        use UnaryOp::*;
        array.check()?;
        let dtype = array.dtype();
        let node = |from, to| combine(Op::Unary(self), to, &[(&array.into(), from)]);
        match self {
            _ if self.is_real_function() => node(dtype.real(), dtype.real()),
            Not => BinaryOp::Xor.apply(array, true),
            Invert if dtype == DType::Bool => Not.build(array),
            Invert if dtype.is_float() => Err(undefined(self.name(), dtype)),
            Negate | Sign if dtype == DType::Bool => Err(undefined(self.name(), dtype)),
            IsNan | IsInf | IsFinite if dtype.is_float() => node(dtype, DType::Bool),
            IsNan | IsInf | IsFinite => array.context().constant(DType::Bool, array.shape(), (self == IsFinite).into()),
            Floor | Ceil | Trunc | Round if !dtype.is_float() => Ok(array.clone()),
            Abs if !dtype.is_float() && !dtype.is_signed_integer() => Ok(array.clone()),
            _ => node(dtype, dtype),
        }
    }
}

impl BinaryOp {
    /// The expression that applies this to each pair of elements, with NumPy 2's broadcasting and type promotion.
    ///
    /// # Errors
    /// Shapes that do not broadcast, types that the operation lacks, two scalars, or an integer scalar that the
    /// array's type cannot hold.
    ///
    /// ```
    /// use treefold::{BinaryOp, Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let op: BinaryOp = "maximum".parse()?;
    /// let raised = op.apply(ctx.array(&[-1i8, 5])?, 0)?;
    /// assert_eq!(raised.typed::<i8>()?.to_vec().wait()?, [0, 5]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn apply(self, left: impl Into<Operand>, right: impl Into<Operand>) -> Result<DynArray> {
        self.build(&left.into(), &right.into())
    }

    fn build(self, left: &Operand, right: &Operand) -> Result<DynArray> {
        let ((left, left_mask), (right, right_mask)) = (left.unpacked()?, right.unpacked()?);
        self.of_values(&left, &right)?.with_joint_mask(both(left_mask, right_mask)?)
    }

    fn of_values(self, left: &Operand, right: &Operand) -> Result<DynArray> {
        use BinaryOp::*;
        [left, right].into_iter().filter_map(Operand::array).try_for_each(DynArray::check)?;
        let common = left.common_type(right);
        let node = |op, dtype| combine(Op::Binary(op), dtype, &[(left, dtype), (right, dtype)]);
        let truths = common == DType::Bool;
        match self {
            Greater => compare(Less, right, left),
            GreaterEqual => compare(LessEqual, right, left),
            _ if self.is_comparison() => compare(self, left, right),
            And => node(BitAnd, DType::Bool),
            Or => node(BitOr, DType::Bool),
            Xor => node(BitXor, DType::Bool),
            Add | Maximum if truths => node(BitOr, common),
            Multiply | Minimum if truths => node(BitAnd, common),
            Subtract if truths => Err(undefined(self.name(), common)),
            FloorDivide | Remainder | Power | ShiftLeft | ShiftRight if truths => node(self, DType::I8),
            BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight if common.is_float() => {
                Err(undefined(self.name(), common))
            }
            Divide if !common.is_float() => node(self, DType::F64),
            Atan2 | Hypot if !common.is_float() => match (left.array(), right.array()) {
                (Some(left), Some(right)) => node(self, left.dtype().real().promote(right.dtype().real())),
                _ => node(self, common.real()),
            },
            Power if !common.is_float() && right.scalar().is_some_and(|exponent| exponent.to_f64() < 0.0) => {
                Err(Error::Argument(format!("{common} cannot be raised to a negative power; cast it to a float first")))
            }
            _ => node(self, common),
        }
    }
}

/// `op` is `Equal`, `NotEqual`, `Less` or `LessEqual`. Integers compare exactly, whatever their types.
fn compare(op: BinaryOp, left: &Operand, right: &Operand) -> Result<DynArray> {
    let common = left.common_type(right);
    let node = |dtype| combine(Op::Binary(op), DType::Bool, &[(left, dtype), (right, dtype)]);
    if left.dtype().is_float() || right.dtype().is_float() {
        return node(common);
    }
    let when_unequal = |left_is_less: bool| op == BinaryOp::NotEqual || (op != BinaryOp::Equal && left_is_less);
    let constant = |array: &DynArray, left_is_less: bool| {
        array.context().constant(DType::Bool, array.shape(), when_unequal(left_is_less).into())
    };
    match (&left.0, &right.0) {
        (Value::Array(array), Value::Scalar(value)) if common.admit(*value).is_err() => {
            constant(array, value.to_f64() > 0.0)
        }
        (Value::Scalar(value), Value::Array(array)) if common.admit(*value).is_err() => {
            constant(array, value.to_f64() < 0.0)
        }
        // No type holds both `u64` and a signed integer.
        _ if common.is_float() => {
            let left_is_signed = left.dtype().is_signed_integer();
            let negative = BinaryOp::Less.build(if left_is_signed { left } else { right }, &0.into())?;
            negative.select(when_unequal(left_is_signed), node(DType::U64)?)
        }
        _ => node(common),
    }
}

fn undefined(name: &str, dtype: DType) -> Error {
    Error::Type(format!("`{name}` is not defined for {dtype}"))
}

impl DynArray {
    /// The elements converted to another type, as Rust's `as` does: integers wrap, floats round to nearest, and floats
    /// saturate to integers, with 0 for NaN. To `bool`, all but zero is true.
    pub fn cast_to(&self, dtype: DType) -> Result<DynArray> {
        match dtype == self.dtype() {
            true => self.check().map(|()| self.clone()),
            false => self.map_values(&|values| combine(Op::Cast, dtype, &[(&values.into(), self.dtype())])),
        }
    }

    /// An element-wise function of the values, which has a value where they have.
    pub(crate) fn map_values(&self, map: &dyn Fn(&DynArray) -> Result<DynArray>) -> Result<DynArray> {
        map(&self.unmasked())?.with_joint_mask(self.joint_mask()?)
    }

    /// `chosen` where this array is not zero, and `otherwise` elsewhere: NumPy's `where`. An element has a value if the
    /// condition and the one that it picks have.
    pub fn select(&self, chosen: impl Into<Operand>, otherwise: impl Into<Operand>) -> Result<DynArray> {
        let (chosen, otherwise) = (chosen.into(), otherwise.into());
        self.select_as(chosen.common_type(&otherwise), &chosen, &otherwise)
    }

    pub(super) fn select_as(&self, dtype: DType, chosen: &Operand, otherwise: &Operand) -> Result<DynArray> {
        let pick = |dtype, chosen: &Operand, otherwise: &Operand| {
            combine(Op::Select, dtype, &[(&self.unmasked().into(), DType::Bool), (chosen, dtype), (otherwise, dtype)])
        };
        let ((chosen, chosen_mask), (otherwise, otherwise_mask)) = (chosen.unpacked()?, otherwise.unpacked()?);
        let or_true = |mask: Option<DynArray>| mask.map_or(true.into(), Operand::from);
        let picked_mask = match (chosen_mask, otherwise_mask) {
            (None, None) => None,
            (chosen, otherwise) => Some(pick(DType::Bool, &or_true(chosen), &or_true(otherwise))?),
        };
        pick(dtype, &chosen, &otherwise)?.with_joint_mask(both(self.joint_mask()?, picked_mask)?)
    }
}

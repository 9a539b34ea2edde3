//! Expressions, taken apart into operations on scalars.

use naga::{BinaryOperator as B, Expression, Handle, Literal, MathFunction as M, RelationalFunction, Scalar};

use super::place::Place;
use super::texture::Texel;
use super::{Call, Lowering, Value};
use crate::arithmetic::{Operation, Word};
use crate::code::Register;
use crate::finding::{Fault, Finding, Result};

fn bits_of(literal: Literal) -> Result<u64> {
    Ok(match literal {
        Literal::Bool(value) => value.bits(),
        Literal::U32(value) => value.bits(),
        Literal::I32(value) => value.bits(),
        Literal::U64(value) => value.bits(),
        Literal::I64(value) => value.bits(),
        Literal::F16(value) => value.bits(),
        Literal::F32(value) => value.bits(),
        Literal::F64(value) => value.bits(),
        other => return Err(Finding::unsupported(other)),
    })
}

impl<'a> Lowering<'a> {
    /// An expression of the module, which naga has evaluated.
    pub(super) fn constant(&mut self, handle: Handle<Expression>) -> Result<Vec<Register>> {
        let expression = &self.module.global_expressions[handle];
        self.construct(expression, |lowering, part| lowering.constant(part))
    }

    /// The expressions that only put values together.
    fn construct(
        &mut self,
        expression: &Expression,
        mut part: impl FnMut(&mut Self, Handle<Expression>) -> Result<Vec<Register>>,
    ) -> Result<Vec<Register>> {
        Ok(match *expression {
            Expression::Literal(literal) => vec![self.code.constant(bits_of(literal)?)],
            Expression::Constant(constant) => self.constant(self.module.constants[constant].init)?,
            Expression::ZeroValue(ty) => self.zero(self.inner(ty)),
            Expression::Splat { size, value } => part(self, value)?.repeat(size as usize),
            Expression::Compose { ref components, .. } => {
                components.iter().map(|&component| part(self, component)).collect::<Result<Vec<_>>>()?.concat()
            }
            ref other => return Err(Finding::unsupported(other)),
        })
    }

    /// Evaluates an expression, unless that is done.
    pub(super) fn value(&mut self, call: &mut Call<'a>, handle: Handle<Expression>) -> Result<Value> {
        if let Some(value) = &call.values[handle.index()] {
            return Ok(value.clone());
        }
        let value = match call.function.expressions[handle] {
            Expression::FunctionArgument(index) => call.arguments[index as usize].clone(),
            Expression::GlobalVariable(global) => Value::Pointer(self.globals[global.index()].clone()),
            Expression::LocalVariable(local) => Value::Pointer(call.locals[local.index()].clone()),
            Expression::Access { base, index } => {
                let index = self.scalar(call, index)?;
                self.access(call, handle, base, index)?
            }
            Expression::AccessIndex { base, index } => {
                let index = self.code.constant(index.into());
                self.access(call, handle, base, index)?
            }
            _ => Value::Scalars(self.evaluate(call, handle)?),
        };
        call.values[handle.index()] = Some(value.clone());
        Ok(value)
    }

    pub(super) fn scalars(&mut self, call: &mut Call<'a>, handle: Handle<Expression>) -> Result<Vec<Register>> {
        match self.value(call, handle)? {
            Value::Scalars(scalars) => Ok(scalars),
            Value::Pointer(_) => Err(Finding::unsupported("a pointer as a value")),
        }
    }

    pub(super) fn scalar(&mut self, call: &mut Call<'a>, handle: Handle<Expression>) -> Result<Register> {
        Ok(self.scalars(call, handle)?[0])
    }

    /// Where a pointer points, and the type that is there.
    pub(super) fn place(
        &mut self,
        call: &mut Call<'a>,
        handle: Handle<Expression>,
    ) -> Result<(Place, naga::TypeInner)> {
        Ok((self.value(call, handle)?.into_place()?, self.pointee(self.type_of(call, handle))))
    }

    fn access(
        &mut self,
        call: &mut Call<'a>,
        handle: Handle<Expression>,
        base: Handle<Expression>,
        index: Register,
    ) -> Result<Value> {
        let (whole_type, part_type) = (self.type_of(call, base), self.type_of(call, handle));
        let whole = match self.value(call, base)? {
            Value::Pointer(place) => return self.part(place, &self.pointee(whole_type), index).map(Value::Pointer),
            Value::Scalars(whole) => whole,
        };
        if let Some(index) = self.code.value_of(index) {
            let start = self.scalars_before(whole_type, index as usize)?;
            if let Some(part) = whole.get(start..start + self.scalars_in(part_type).len()) {
                return Ok(Value::Scalars(part.to_vec()));
            }
        }
        let copy = self.new_variable(whole_type, Some(whole));
        let part = self.part(copy, whole_type, index)?;
        Ok(Value::Scalars(self.load(&part, part_type)))
    }

    fn evaluate(&mut self, call: &mut Call<'a>, handle: Handle<Expression>) -> Result<Vec<Register>> {
        let expression = &call.function.expressions[handle];
        match *expression {
            Expression::Load { pointer } => {
                let (place, ty) = self.place(call, pointer)?;
                Ok(self.load(&place, &ty))
            }
            Expression::ImageLoad { image, coordinate, array_index, sample: None, level } => {
                self.load_texel(call, Texel { image, coordinate, array_index, level })
            }
            Expression::ArrayLength(array) => {
                let (place, ty) = self.place(call, array)?;
                Ok(vec![self.length(&place, &ty)?])
            }
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.scalars(call, vector)?;
                Ok(pattern[..size as usize].iter().map(|&component| vector[component as usize]).collect())
            }
            Expression::Unary { op, expr } => self.each(call, Operation::Unary(op), &[expr]),
            Expression::Binary { op, left, right } => {
                if matches!(op, B::ShiftLeft | B::ShiftRight) {
                    let width = self.code.constant(8 * u64::from(self.scalar_of(call, left)?.width));
                    for count in self.scalars(call, right)? {
                        self.code.require(count, width, Fault::WideShift);
                    }
                }
                self.each(call, Operation::Binary(op), &[left, right])
            }
            Expression::Select { condition, accept, reject } => {
                self.each(call, Operation::Select, &[reject, accept, condition])
            }
            Expression::As { expr, target } => self.each(call, Operation::Convert(target), &[expr]),
            Expression::Bitcast { expr, .. } => {
                let (from, to) = (self.scalar_of(call, expr)?, self.scalar_of(call, handle)?);
                let scalars = self.scalars(call, expr)?;
                self.regroup(&scalars, from.width, to.width)
            }
            Expression::Relational { fun: fun @ (RelationalFunction::All | RelationalFunction::Any), argument } => {
                let scalars = self.scalars(call, argument)?;
                self.fold(if fun == RelationalFunction::All { B::And } else { B::InclusiveOr }, Scalar::BOOL, &scalars)
            }
            Expression::Math { fun, arg, arg1, arg2, arg3: None } => {
                self.math(call, fun, &[Some(arg), arg1, arg2].into_iter().flatten().collect::<Vec<_>>())
            }
            Expression::CooperativeLoad { .. } | Expression::CooperativeMultiplyAdd { .. } => {
                self.matrix_expression(call, handle).map(|matrix| vec![matrix])
            }
            _ => self.construct(expression, |lowering, part| lowering.scalars(call, part)),
        }
    }

    fn math(&mut self, call: &mut Call<'a>, function: M, arguments: &[Handle<Expression>]) -> Result<Vec<Register>> {
        match function {
            M::Dot => {
                let products = self.each(call, Operation::Binary(B::Multiply), arguments)?;
                self.fold(B::Add, self.scalar_of(call, arguments[0])?, &products)
            }
            M::Pack2x16float => {
                let halves = self.each(call, Operation::Convert(Scalar::F16), arguments)?;
                self.regroup(&halves, 2, 4)
            }
            M::Unpack2x16float => {
                let word = self.scalars(call, arguments[0])?;
                let halves = self.regroup(&word, 4, 2)?.into_iter();
                halves.map(|half| self.code.compute(Operation::Convert(Scalar::F32), Scalar::F16, &[half])).collect()
            }
            M::Unpack4xU8 => {
                let word = self.scalars(call, arguments[0])?;
                self.regroup(&word, 4, 1)
            }
            _ => self.each(call, Operation::Math(function), arguments),
        }
    }

    /// Applies an operation to each component. A scalar operand serves them all.
    fn each(
        &mut self,
        call: &mut Call<'a>,
        operation: Operation,
        operands: &[Handle<Expression>],
    ) -> Result<Vec<Register>> {
        let scalar = self.scalar_of(call, operands[0])?;
        let operands = operands.iter().map(|&operand| self.scalars(call, operand)).collect::<Result<Vec<_>>>()?;
        let component = |index: usize| {
            let scalars: Vec<_> = operands.iter().map(|operand| operand[index % operand.len()]).collect();
            self.code.compute(operation, scalar, &scalars)
        };
        (0..operands.iter().map(Vec::len).max().unwrap_or(0)).map(component).collect()
    }

    fn fold(&mut self, operator: B, scalar: Scalar, terms: &[Register]) -> Result<Vec<Register>> {
        let total =
            terms[1..].iter().try_fold(terms[0], |total, &term| self.code.binary(operator, scalar, total, term));
        Ok(vec![total?])
    }

    /// The same bits in scalars of `to` bytes.
    fn regroup(&mut self, scalars: &[Register], from: u8, to: u8) -> Result<Vec<Register>> {
        if from == to {
            return Ok(scalars.to_vec());
        }
        let mut regrouped = Vec::new();
        let bits = 8 * u64::from(from.min(to));
        let places: Vec<_> =
            (0..from.max(to) / from.min(to)).map(|index| self.code.constant(u64::from(index) * bits)).collect();
        if from > to {
            let (count, extract) = (self.code.constant(bits), Operation::Math(M::ExtractBits));
            for &whole in scalars {
                for &place in &places {
                    regrouped.push(self.code.compute(extract, Scalar::U64, &[whole, place, count])?);
                }
            }
        } else {
            for parts in scalars.chunks(places.len()) {
                let shift = |(&part, &place)| self.code.binary(B::ShiftLeft, Scalar::U64, part, place);
                let shifted = parts.iter().zip(&places).map(shift).collect::<Result<Vec<_>>>()?;
                regrouped.extend(self.fold(B::InclusiveOr, Scalar::U64, &shifted)?);
            }
        }
        Ok(regrouped)
    }
}

//! Statements. All control flow becomes blocks that some invocations leave early.

use naga::{
    AtomicFunction, Barrier, BinaryOperator as B, Block, Expression, Handle, MathFunction, Scalar, Statement,
    SwitchCase, SwitchValue,
};

use super::texture::Texel;
use super::{Call, Lowering, Value};
use crate::arithmetic::{self, Operation, Word};
use crate::code::{Action, Instruction, Register};
use crate::finding::{Finding, Result};

/// Whether any invocation can get past a statement.
#[derive(PartialEq)]
pub(super) enum Flow {
    Continues,
    Ends,
}

impl<'a> Lowering<'a> {
    pub(super) fn block(&mut self, call: &mut Call<'a>, block: &'a Block) -> Result<Flow> {
        for (statement, &span) in block.span_iter() {
            self.code.span = span;
            if self.statement(call, statement)? == Flow::Ends {
                return Ok(Flow::Ends);
            }
        }
        Ok(Flow::Continues)
    }

    fn statement(&mut self, call: &mut Call<'a>, statement: &'a Statement) -> Result<Flow> {
        match *statement {
            Statement::Block(ref block) => return self.block(call, block),
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.scalar(call, condition)?;
                if let Some(known) = self.code.value_of(condition) {
                    return self.block(call, if known != 0 { accept } else { reject });
                }
                self.choose(call, &[(condition, accept)], reject)?;
            }
            Statement::Switch { selector, ref cases } => self.switch(call, selector, cases)?,
            Statement::Loop { ref body, ref continuing, break_if } => {
                let whole = self.code.enter_loop();
                call.breaks.push(whole);
                call.continues.push(self.code.enter());
                self.block(call, body)?;
                self.code.exit();
                self.block(call, continuing)?;
                if let Some(condition) = break_if {
                    let condition = self.scalar(call, condition)?;
                    self.code.leave_if(whole, condition, true);
                }
                self.code.push(Instruction::Repeat);
                self.code.exit();
                call.breaks.pop();
                call.continues.pop();
            }
            Statement::Break | Statement::Continue => {
                let labels = if matches!(statement, Statement::Break) { &call.breaks } else { &call.continues };
                self.code.leave(*labels.last().expect("naga has validated it"));
                return Ok(Flow::Ends);
            }
            Statement::Return { value } => {
                let value = value.map(|value| self.scalars(call, value)).transpose()?.unwrap_or_default();
                if self.code.is_straight(call.body) {
                    call.result = Some(value);
                } else {
                    call.returned.clone().zip(value).for_each(|(to, from)| self.code.store(to, from));
                    self.code.leave(call.body);
                }
                return Ok(Flow::Ends);
            }
            _ => self.effect(call, statement)?,
        }
        Ok(Flow::Continues)
    }

    /// Runs the first of the branches whose condition holds.
    fn choose(&mut self, call: &mut Call<'a>, branches: &[(Register, &'a Block)], otherwise: &'a Block) -> Result<()> {
        let whole = self.code.enter();
        for (index, &(condition, body)) in branches.iter().enumerate() {
            let branch = self.code.enter();
            self.code.leave_if(branch, condition, false);
            let is_last = index + 1 == branches.len() && otherwise.is_empty();
            if self.block(call, body)? == Flow::Continues && !is_last {
                self.code.leave(whole);
            }
            self.code.exit();
        }
        self.block(call, otherwise)?;
        self.code.exit();
        Ok(())
    }

    fn switch(&mut self, call: &mut Call<'a>, selector: Handle<Expression>, cases: &'a [SwitchCase]) -> Result<()> {
        let selector = self.scalar(call, selector)?;
        let (mut branches, mut otherwise) = (Vec::new(), None);
        // In WGSL only the empty cases that naga makes of a list of selectors fall through.
        for list in cases.split_inclusive(|case| !case.fall_through) {
            let (body, mut is_chosen) = (&list[list.len() - 1].body, self.code.constant(0));
            for case in list {
                let value = match case.value {
                    SwitchValue::U32(value) => self.code.constant(value.bits()),
                    SwitchValue::I32(value) => self.code.constant(value.bits()),
                    SwitchValue::Default => {
                        otherwise = Some(body);
                        continue;
                    }
                };
                let matches = self.code.binary(B::Equal, Scalar::U32, selector, value)?;
                is_chosen = self.code.binary(B::InclusiveOr, Scalar::BOOL, is_chosen, matches)?;
            }
            if !otherwise.is_some_and(|default| std::ptr::eq(default, body)) {
                branches.push((is_chosen, body));
            }
        }
        call.breaks.push(self.code.enter());
        self.choose(call, &branches, otherwise.expect("naga has validated it"))?;
        call.breaks.pop();
        self.code.exit();
        Ok(())
    }

    /// The statements that are not control flow.
    fn effect(&mut self, call: &mut Call<'a>, statement: &'a Statement) -> Result<()> {
        let (result, value) = match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    self.code.span = call.function.expressions.get_span(handle);
                    self.value(call, handle)?;
                }
                return Ok(());
            }
            Statement::Store { pointer, value } => {
                let ((place, ty), value) = (self.place(call, pointer)?, self.scalars(call, value)?);
                self.store(&place, &ty, &value);
                return Ok(());
            }
            Statement::ControlBarrier(barrier) if !barrier.contains(Barrier::SUB_GROUP) => {
                self.code.push(Instruction::Barrier(barrier));
                return Ok(());
            }
            Statement::ImageStore { image, coordinate, array_index, value } => {
                return self.store_texel(call, Texel { image, coordinate, array_index, level: None }, value);
            }
            Statement::CooperativeStore { target, data } => return self.store_matrix(call, target, data),
            Statement::Call { function, ref arguments, result } => {
                let arguments = arguments.iter().map(|&argument| self.value(call, argument)).collect::<Result<_>>()?;
                (result, self.inline(&self.module.functions[function], &self.info[function], arguments)?)
            }
            Statement::Atomic { pointer, fun, value, result } => {
                (result, Value::Scalars(self.atomic(call, pointer, fun, value)?))
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let (place, ty) = self.place(call, pointer)?;
                self.code.push(Instruction::Barrier(Barrier::WORK_GROUP));
                let value = self.load(&place, &ty);
                self.code.push(Instruction::Barrier(Barrier::WORK_GROUP));
                (Some(result), Value::Scalars(value))
            }
            Statement::SubgroupBallot { result, predicate } => {
                (Some(result), Value::Scalars(self.ballot(call, predicate)?))
            }
            Statement::SubgroupGather { mode, argument, result } => {
                (Some(result), Value::Scalars(self.shuffle(call, mode, argument)?))
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                (Some(result), Value::Scalars(self.fold_subgroup(call, op, collective_op, argument)?))
            }
            ref other => return Err(Finding::unsupported(other)),
        };
        if let Some(result) = result {
            call.values[result.index()] = Some(value);
        }
        Ok(())
    }

    fn atomic(
        &mut self,
        call: &mut Call<'a>,
        pointer: Handle<Expression>,
        function: AtomicFunction,
        value: Handle<Expression>,
    ) -> Result<Vec<Register>> {
        let (address, scalar) = (self.place(call, pointer)?.0.address()?, self.scalar_of(call, value)?);
        let (from, old) = (self.scalar(call, value)?, self.code.register());
        let update = |operation| Action::Update { combine: arithmetic::lanes(operation, scalar), from, old };
        let mut result = vec![old];
        let action = match function {
            AtomicFunction::Add => update(Operation::Binary(B::Add)),
            AtomicFunction::Subtract => update(Operation::Binary(B::Subtract)),
            AtomicFunction::And => update(Operation::Binary(B::And)),
            AtomicFunction::InclusiveOr => update(Operation::Binary(B::InclusiveOr)),
            AtomicFunction::ExclusiveOr => update(Operation::Binary(B::ExclusiveOr)),
            AtomicFunction::Min => update(Operation::Math(MathFunction::Min)),
            AtomicFunction::Max => update(Operation::Math(MathFunction::Max)),
            AtomicFunction::Exchange { compare: None } => Action::Update { combine: None, from, old },
            AtomicFunction::Exchange { compare: Some(expected) } => {
                let (expected, exchanged) = (self.scalar(call, expected)?, self.code.register());
                result.push(exchanged);
                Action::CompareExchange { expected, from, old, exchanged }
            }
        };
        self.code.push(Instruction::Access { address, bytes: scalar.width.into(), action });
        Ok(result)
    }
}

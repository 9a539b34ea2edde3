//! Writes code, and on the way does what any compiler would: folds constants, and drops what is repeated or unused.

use std::collections::HashMap;
use std::ops::Range;

use naga::{BinaryOperator as B, Scalar, ScalarKind, Span};

use crate::arithmetic::{self, Operation};
use crate::code::{Code, Input, Instruction, Label, Register};
use crate::finding::{Fault, Finding, Result};

type Computation = (Operation, Scalar, [Register; 3]);

/// A block that is being written.
struct Open {
    label: Label,
    is_left: bool,
    /// The state of the builder at its start.
    held: HashMap<Register, Register>,
    stores: usize,
    computations: usize,
}

#[derive(Default)]
pub(super) struct Builder {
    /// Of the instructions that come next.
    pub(super) span: Span,
    /// `None` where a block turned out to be needless.
    code: Vec<Option<(Instruction, Span)>>,
    /// For each register, its value if that is a constant.
    constants: Vec<Option<u64>>,
    inputs: HashMap<Input, Register>,
    /// What is already computed on every way to here, and the same in order.
    computed: HashMap<Computation, Register>,
    computations: Vec<Computation>,
    /// The registers of variables whose present value is in another register too.
    held: HashMap<Register, Register>,
    stores: Vec<Range<Register>>,
    blocks: Vec<Open>,
}

impl Builder {
    pub(super) fn push(&mut self, instruction: Instruction) {
        self.code.push(Some((instruction, self.span)));
    }

    pub(super) fn register(&mut self) -> Register {
        self.variable(1).start
    }

    pub(super) fn variable(&mut self, len: usize) -> Range<Register> {
        let start = self.constants.len();
        self.constants.resize(start + len, None);
        start..start + len
    }

    pub(super) fn input(&mut self, input: Input) -> Register {
        *self.inputs.entry(input).or_insert_with(|| {
            self.constants.push(if let Input::Constant(bits) = input { Some(bits) } else { None });
            self.constants.len() - 1
        })
    }

    pub(super) fn constant(&mut self, bits: u64) -> Register {
        self.input(Input::Constant(bits))
    }

    pub(super) fn value_of(&self, register: Register) -> Option<u64> {
        self.constants[register]
    }

    pub(super) fn compute(&mut self, operation: Operation, scalar: Scalar, operands: &[Register]) -> Result<Register> {
        if operation == Operation::Convert(scalar) {
            return Ok(operands[0]);
        }
        let lanes = arithmetic::lanes(operation, scalar).ok_or_else(|| Finding::unsupported((operation, scalar)))?;
        let from = [0, 1, 2].map(|index| *operands.get(index).unwrap_or(&operands[0]));
        if let [Some(a), Some(b), Some(c)] = from.map(|register| self.constants[register]) {
            return Ok(self.constant(arithmetic::once(lanes, [a, b, c])));
        }
        let computation = (operation, scalar, from);
        if let Some(known) = self.operand_that_is(computation).or_else(|| self.computed.get(&computation).copied()) {
            return Ok(known);
        }
        let to = self.register();
        self.push(Instruction::Compute { to, from, lanes });
        self.computed.insert(computation, to);
        self.computations.push(computation);
        Ok(to)
    }

    pub(super) fn binary(&mut self, operator: B, scalar: Scalar, a: Register, b: Register) -> Result<Register> {
        self.compute(Operation::Binary(operator), scalar, &[a, b])
    }

    /// The operand that equals the result, as in `x + 0`.
    fn operand_that_is(&self, (operation, scalar, [a, b, c]): Computation) -> Option<Register> {
        let operator = match operation {
            Operation::Select if a == b => return Some(a),
            Operation::Select => return self.constants[c].map(|condition| if condition == 0 { a } else { b }),
            Operation::Binary(operator) if scalar.kind != ScalarKind::Float => operator,
            _ => return None,
        };
        let ones = if scalar == Scalar::BOOL { 1 } else { u64::MAX >> (64 - 8 * scalar.width) };
        let (neutral, absorbing, commutes) = match operator {
            B::Add | B::ExclusiveOr => (0, None, true),
            B::Subtract | B::ShiftLeft | B::ShiftRight => (0, None, false),
            B::Multiply => (1, Some(0), true),
            B::Divide => (1, None, false),
            B::And | B::LogicalAnd => (ones, Some(0), true),
            B::InclusiveOr | B::LogicalOr => (0, Some(ones), true),
            _ => return None,
        };
        let with = |other: Register, fixed: Register| match self.constants[fixed]? {
            bits if bits == neutral => Some(other),
            bits => (Some(bits) == absorbing).then_some(fixed),
        };
        with(a, b).or_else(|| with(b, a).filter(|_| commutes))
    }

    pub(super) fn require(&mut self, value: Register, limit: Register, fault: Fault) {
        if !matches!((self.constants[value], self.constants[limit]), (Some(value), Some(limit)) if value < limit) {
            self.push(Instruction::Require { value, limit, fault });
        }
    }

    pub(super) fn load(&mut self, from: Register) -> Register {
        if let Some(&value) = self.held.get(&from) {
            return value;
        }
        let to = self.register();
        self.push(Instruction::Copy { to, from });
        self.held.insert(from, to);
        to
    }

    pub(super) fn store(&mut self, to: Register, from: Register) {
        self.push(Instruction::Copy { to, from });
        self.held.insert(to, from);
        self.stores.push(to..to + 1);
    }

    pub(super) fn scatter(&mut self, variable: Range<Register>, index: Register, from: Register) {
        self.held.retain(|register, _| !variable.contains(register));
        self.stores.push(variable.clone());
        self.push(Instruction::Scatter { from, variable, index });
    }

    pub(super) fn enter(&mut self) -> Label {
        let (label, stores, computations) = (self.code.len(), self.stores.len(), self.computations.len());
        self.push(Instruction::Enter { label, exit: 0 });
        self.blocks.push(Open { label, is_left: false, held: self.held.clone(), stores, computations });
        label
    }

    /// Opens a block that ends with `Repeat`.
    pub(super) fn enter_loop(&mut self) -> Label {
        let label = self.enter();
        self.mark_left(label);
        self.held.clear();
        label
    }

    pub(super) fn leave_if(&mut self, label: Label, condition: Register, when: bool) {
        self.push(Instruction::Leave { label, condition, when });
        self.mark_left(label);
    }

    pub(super) fn leave(&mut self, label: Label) {
        let always = self.constant(1);
        self.leave_if(label, always, true);
    }

    fn mark_left(&mut self, label: Label) {
        self.blocks.iter_mut().filter(|block| block.label == label).for_each(|block| block.is_left = true);
    }

    /// Whether all who entered this block are here.
    pub(super) fn is_straight(&self, label: Label) -> bool {
        self.blocks.last().is_some_and(|block| block.label == label && !block.is_left)
    }

    pub(super) fn exit(&mut self) {
        let block = self.blocks.pop().expect("a block is open");
        if !block.is_left {
            self.code[block.label] = None;
            return;
        }
        self.push(Instruction::Exit);
        self.held = block.held;
        self.stores[block.stores..].iter().cloned().flatten().for_each(|register| _ = self.held.remove(&register));
        self.computations.drain(block.computations..).for_each(|computation| _ = self.computed.remove(&computation));
    }

    /// The code, the number of its registers, and its inputs.
    pub(super) fn finish(mut self) -> (Code, usize, Vec<(Register, Input)>) {
        let readers = self.drop_unused();
        let mut code: Vec<_> = self.code.into_iter().flatten().collect();
        let mut exits = Vec::new();
        for (at, (instruction, _)) in code.iter_mut().enumerate().rev() {
            match instruction {
                Instruction::Exit => exits.push(at),
                Instruction::Enter { exit, .. } => *exit = exits.pop().expect("every block is closed"),
                _ => {}
            }
        }
        let inputs = self.inputs.into_iter().map(|(input, register)| (register, input));
        (code, readers.len(), inputs.filter(|&(register, _)| readers[register] > 0).collect())
    }

    /// Returns how many read each register. Checks and accesses stay, since not every driver would drop them.
    fn drop_unused(&mut self) -> Vec<usize> {
        let mut readers = vec![0; self.constants.len()];
        self.code.iter().flatten().flat_map(|(instruction, _)| instruction.reads()).for_each(|read| readers[read] += 1);
        let mut dropped_any = true;
        while std::mem::take(&mut dropped_any) {
            for slot in self.code.iter_mut().rev() {
                let is_unused = |(instruction, _): &mut (Instruction, Span)| match *instruction {
                    Instruction::Compute { to, .. } | Instruction::Copy { to, .. } => readers[to] == 0,
                    _ => false,
                };
                if let Some((instruction, _)) = slot.take_if(is_unused) {
                    instruction.reads().into_iter().for_each(|read| readers[read] -= 1);
                    dropped_any = true;
                }
            }
        }
        readers
    }
}

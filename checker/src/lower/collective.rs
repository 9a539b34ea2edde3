//! Subgroup operations and cooperative matrices.

use naga::{
    BinaryOperator as B, BuiltIn, CollectiveOperation, CooperativeData, Expression, GatherMode, Handle, MathFunction,
    Scalar, SubgroupOperation, TypeInner,
};

use super::{Call, Lowering};
use crate::arithmetic::{self, Operation};
use crate::code::{Collective, Input, Instruction, MatrixPlace, Register};
use crate::finding::{Finding, Result};

const LANE: Input = Input::BuiltIn { name: BuiltIn::SubgroupInvocationId, axis: 0 };

impl<'a> Lowering<'a> {
    fn collective(&mut self, instruction: impl FnOnce(Register) -> Collective) -> Register {
        let to = self.code.register();
        self.code.push(Instruction::Collective(instruction(to)));
        to
    }

    fn fold_scalar(
        &mut self,
        operation: SubgroupOperation,
        kind: CollectiveOperation,
        scalar: Scalar,
        from: Register,
    ) -> Result<Register> {
        let operator = match operation {
            SubgroupOperation::Add => Operation::Binary(B::Add),
            SubgroupOperation::Mul => Operation::Binary(B::Multiply),
            SubgroupOperation::All | SubgroupOperation::And => Operation::Binary(B::And),
            SubgroupOperation::Any | SubgroupOperation::Or => Operation::Binary(B::InclusiveOr),
            SubgroupOperation::Xor => Operation::Binary(B::ExclusiveOr),
            SubgroupOperation::Min => Operation::Math(MathFunction::Min),
            SubgroupOperation::Max => Operation::Math(MathFunction::Max),
        };
        let lanes = |operation, scalar| arithmetic::lanes(operation, scalar).ok_or(Finding::unsupported(scalar));
        // Only sums and products have exclusive scans.
        let identity = match operation {
            SubgroupOperation::Mul => arithmetic::once(lanes(Operation::Convert(scalar), Scalar::U32)?, [1; 3]),
            _ => 0,
        };
        let combine = lanes(operator, scalar)?;
        Ok(self.collective(|to| Collective::Fold { to, from, combine, kind, identity }))
    }

    pub(super) fn fold_subgroup(
        &mut self,
        call: &mut Call<'a>,
        operation: SubgroupOperation,
        kind: CollectiveOperation,
        argument: Handle<Expression>,
    ) -> Result<Vec<Register>> {
        let scalar = self.scalar_of(call, argument)?;
        self.scalars(call, argument)?.into_iter().map(|from| self.fold_scalar(operation, kind, scalar, from)).collect()
    }

    pub(super) fn ballot(&mut self, call: &mut Call<'a>, vote: Option<Handle<Expression>>) -> Result<Vec<Register>> {
        let vote = vote.map(|vote| self.scalar(call, vote)).transpose()?.unwrap_or_else(|| self.code.constant(1));
        let (lane, word_bits, zero) = (self.code.input(LANE), self.code.constant(32), self.code.constant(0));
        let own_word = self.code.binary(B::Divide, Scalar::U32, lane, word_bits)?;
        let place = self.code.binary(B::Modulo, Scalar::U32, lane, word_bits)?;
        let bit = self.code.binary(B::ShiftLeft, Scalar::U32, vote, place)?;
        let word = |index| {
            let index = self.code.constant(index);
            let is_own = self.code.binary(B::Equal, Scalar::U32, own_word, index)?;
            let bits = self.code.compute(Operation::Select, Scalar::U32, &[zero, bit, is_own])?;
            self.fold_scalar(SubgroupOperation::Or, CollectiveOperation::Reduce, Scalar::U32, bits)
        };
        (0..4).map(word).collect()
    }

    pub(super) fn shuffle(
        &mut self,
        call: &mut Call<'a>,
        mode: GatherMode,
        argument: Handle<Expression>,
    ) -> Result<Vec<Register>> {
        let own = self.code.input(LANE);
        let mut relative = |operator, distance| {
            let distance = self.scalar(call, distance)?;
            self.code.binary(operator, Scalar::U32, own, distance)
        };
        let lane = match mode {
            GatherMode::ShuffleDown(distance) => relative(B::Add, distance)?,
            GatherMode::ShuffleUp(distance) => relative(B::Subtract, distance)?,
            GatherMode::ShuffleXor(mask) => relative(B::ExclusiveOr, mask)?,
            GatherMode::Broadcast(lane) | GatherMode::Shuffle(lane) => self.scalar(call, lane)?,
            GatherMode::BroadcastFirst => {
                self.fold_scalar(SubgroupOperation::Min, CollectiveOperation::Reduce, Scalar::U32, own)?
            }
            other => return Err(Finding::unsupported(other)),
        };
        let scalars = self.scalars(call, argument)?.into_iter();
        Ok(scalars.map(|from| self.collective(|to| Collective::Shuffle { to, from, lane })).collect())
    }

    /// The side and the scalar of a square cooperative matrix.
    fn matrix_type(&self, call: &Call<'a>, matrix: Handle<Expression>) -> Result<(usize, Scalar)> {
        match *self.type_of(call, matrix) {
            TypeInner::CooperativeMatrix { columns, rows, scalar, .. } if columns == rows => {
                Ok((rows as usize, scalar))
            }
            ref other => Err(Finding::unsupported(other)),
        }
    }

    fn matrix_place(
        &mut self,
        call: &mut Call<'a>,
        matrix: Handle<Expression>,
        CooperativeData { pointer, stride, row_major }: CooperativeData,
    ) -> Result<MatrixPlace> {
        let ((size, scalar), address) = (self.matrix_type(call, matrix)?, self.place(call, pointer)?.0.address()?);
        Ok(MatrixPlace { address, stride: self.scalar(call, stride)?, row_major, size, scalar })
    }

    pub(super) fn matrix_expression(&mut self, call: &mut Call<'a>, handle: Handle<Expression>) -> Result<Register> {
        match (&call.function.expressions[handle], self.matrix_type(call, handle)?) {
            (&Expression::CooperativeLoad { data, .. }, _) => {
                let place = self.matrix_place(call, handle, data)?;
                Ok(self.collective(|to| Collective::LoadMatrix { to, place }))
            }
            (&Expression::CooperativeMultiplyAdd { a, b, c }, (size, Scalar::F32)) => {
                let from = [self.scalar(call, a)?, self.scalar(call, b)?, self.scalar(call, c)?];
                Ok(self.collective(|to| Collective::MultiplyAdd { to, from, size }))
            }
            other => Err(Finding::unsupported(other)),
        }
    }

    pub(super) fn store_matrix(
        &mut self,
        call: &mut Call<'a>,
        matrix: Handle<Expression>,
        data: CooperativeData,
    ) -> Result<()> {
        let (from, place) = (self.scalar(call, matrix)?, self.matrix_place(call, matrix, data)?);
        self.code.push(Instruction::Collective(Collective::StoreMatrix { from, place }));
        Ok(())
    }
}

//! Element-wise operations.

use super::*;
use crate::BinaryOp::{self, *};
use crate::UnaryOp::{self, *};
use crate::{DType, DynArray, Result};

const LEN: usize = 1101;
const COMPARISONS: [BinaryOp; 6] = [Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual];

/// Joins several results in one shader, since a driver takes longer to compile one than to run it.
fn joined(dtype: DType, results: impl Iterator<Item = Result<DynArray>>) -> Figures {
    let results = results.map(|result| result?.cast_to(dtype)).collect::<Result<Vec<_>>>()?;
    elements(Ok(results.into_iter().reduce(|total, next| total * 3 + next).expect("there are results")))
}

fn each_binary(dtype: DType, a: &DynArray, b: &DynArray, operations: &[BinaryOp]) -> Figures {
    joined(dtype, operations.iter().map(|operation| operation.apply(a, b)))
}

pub(in crate::replay) fn integers(jobs: &mut Jobs) {
    for dtype in [I8, U16, U32, I32, U64, I64] {
        jobs.exact(format!("arithmetic on {dtype}"), move |ctx| {
            let mut data = Data::new(ctx);
            let (a, b) = (data.bits(dtype, &[LEN])?, data.bits(dtype, &[LEN])?);
            let counts = data.uniform(dtype, &[LEN], -3.0..70.0)?;
            let results = [
                each_binary(dtype, &a, &b, &[Subtract, Multiply, Minimum, Maximum, BitAnd, BitOr, BitXor])?,
                each_binary(U32, &a, &b, &[&COMPARISONS[..], &[And, Or, Xor]].concat())?,
                each_binary(dtype, &a, &counts, &[ShiftLeft, ShiftRight])?,
                joined(dtype, [Abs, Negate, Sign, Invert, Not].iter().map(|operation| operation.apply(&a)))?,
            ];
            Ok(results.concat())
        })
        .on(&[Plain]);
        jobs.exact(format!("division of {dtype}"), move |ctx| {
            let mut data = Data::new(ctx);
            let (a, b) = (data.bits(dtype, &[LEN])?, data.uniform(dtype, &[LEN], -50.0..50.0)?);
            let operations = [FloorDivide, Remainder, Power];
            each_binary(dtype, &a, &b, &operations[..if dtype.size() == 8 { 2 } else { 3 }])
        })
        .on(&[Discrete]);
    }
    jobs.exact("a range", |ctx| elements(ctx.range_dyn(I32, -5, 3000, 3)));
    jobs.exact("uniform random numbers", |ctx| elements(ctx.uniform_dyn(F32, &[LEN], 5)));
}

/// The results for ordinary values. Those for random bits are only computed: a driver may flush the subnormals there.
fn on_floats(ctx: &Context, dtype: DType, operation: impl Fn(&DynArray, &DynArray) -> Result<DynArray>) -> Figures {
    let mut data = Data::new(ctx);
    elements(operation(&data.bits(dtype, &[LEN])?, &data.bits(dtype, &[LEN])?))?;
    elements(operation(&data.uniform(dtype, &[LEN], -3.0..3.0)?, &data.uniform(dtype, &[LEN], -3.0..3.0)?))
}

pub(in crate::replay) fn floats(jobs: &mut Jobs) {
    let on_bits = [Abs, Negate, Sign, Floor, Ceil, Round, Trunc, IsNan, IsInf, IsFinite, Not];
    for dtype in [F32, F64] {
        jobs.exact(format!("order and rounding of {dtype}"), move |ctx| {
            let mut data = Data::new(ctx);
            let (a, b) = (data.bits(dtype, &[LEN])?, data.bits(dtype, &[LEN])?);
            let mut results = vec![each_binary(U32, &a, &b, &COMPARISONS)?];
            results.push(elements(a.less(&b)?.select(a.maximum(&b)?, a.minimum(&b)?))?);
            for operation in on_bits {
                results.push(elements(operation.apply(&a))?);
            }
            Ok(results.concat())
        })
        .on(&[Plain]);
    }
    for dtype in [F32, F64] {
        jobs.exact(format!("quotients and roots of {dtype}"), move |ctx| {
            let mut data = Data::new(ctx);
            let (a, b) = (data.bits(dtype, &[LEN])?, data.bits(dtype, &[LEN])?);
            Ok([elements(Divide.apply(&a, &b))?, elements(Sqrt.apply(&a))?].concat())
        })
        .on(&[Discrete]);
    }
    let is_left = |operation: &&UnaryOp| !on_bits.contains(operation) && !matches!(operation, Invert | Sqrt);
    for &operation in UnaryOp::ALL.iter().filter(is_left) {
        jobs.rounded(format!("{operation} of float32"), 1e-4, move |ctx| {
            on_floats(ctx, F32, |a, _| operation.apply(a))
        })
        .on(&[Discrete]);
    }
    let binary = [Add, Subtract, Multiply, FloorDivide, Remainder, Power, Atan2, Hypot];
    for (dtype, operations) in [(F32, &binary[..]), (F64, &binary[..3])] {
        for &operation in operations {
            let call = move |ctx: &Context| on_floats(ctx, dtype, |a, b| operation.apply(a, b));
            jobs.rounded(format!("{operation} of {dtype}"), 1e-4, call).on(&[Discrete]);
        }
    }
    jobs.rounded("normal random numbers", 1e-4, |ctx| elements(ctx.normal_dyn(F32, &[LEN], 5))).on(&[Discrete]);
}

pub(in crate::replay) fn casts(jobs: &mut Jobs) {
    let types = [Bool, I8, U32, I32, U64, I64, F16, BF16, F32, F64];
    for (from, to) in types[1..].iter().flat_map(|&from| types.map(|to| (from, to))).filter(|(from, to)| from != to) {
        jobs.exact(format!("{from} to {to}"), move |ctx| elements(Data::new(ctx).bits(from, &[LEN])?.cast_to(to)))
            .on(&[Plain]);
    }
}

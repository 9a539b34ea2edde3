//! What becomes of a product's sums: an element-wise program over them, whose results go to a view of the output.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::factor::write_as;
use super::product::Types;
use crate::array::{Input, Layout, Node, Op, Program};
use crate::exec::Target;
use crate::{BinaryOp, Context, Result, Scalar};

#[derive(Clone)]
pub(super) struct Sink {
    pub(super) types: Types,
    /// It has the sums as `Op::Given` and C as `Op::Previous`. Its inputs have the view's shape. It gives the
    /// [finishing type](Types::finishing), which storing rounds to that of the output.
    pub(super) program: Program,
    pub(super) view: Layout,
    /// Alpha and beta, if all that happens is alpha × sums + beta × C, with no rounding to a narrower type. Ranges of
    /// the depth can then be added to the output one after another, and the CPU's kernels need no program.
    pub(super) scale: Option<[Scalar; 2]>,
}

/// Where the sums are, for a sink that runs by itself.
pub(super) enum Sums {
    Zero,
    InOutput,
    Apart(Input),
}

impl Sink {
    pub(super) const UNSCALED: [Scalar; 2] = [Scalar::Int(1), Scalar::Int(0)];

    /// C = sums.
    pub(super) fn plain(types: Types, view: Layout) -> Sink {
        Sink::scaled(types, view, Sink::UNSCALED)
    }

    /// C = alpha × sums + beta × C. With a beta of 0, C is not read.
    pub(super) fn scaled(types: Types, view: Layout, [alpha, beta]: [Scalar; 2]) -> Sink {
        let (mut program, dtype, reads_output) = (Program::default(), types.finishing(), beta.to_f64() != 0.0);
        let times = |program: &mut Program, coefficient: Scalar, operand: usize| {
            let coefficient = program.append(&Program::constant(dtype, coefficient.cast_to(dtype)));
            program.push(Node::new(Op::Binary(BinaryOp::Multiply), dtype, &[coefficient, operand]))
        };
        let mut sums = program.push(Node::new(Op::Given, types.sums(), &[]));
        if dtype != types.sums() {
            sums = program.push(Node::new(Op::Cast, dtype, &[sums]));
        }
        if reads_output || alpha.to_f64() != 1.0 {
            sums = times(&mut program, alpha, sums);
        }
        if reads_output {
            let mut previous = program.push(Node::new(Op::Previous, types.output, &[]));
            if types.output != dtype {
                previous = program.push(Node::new(Op::Cast, dtype, &[previous]));
            }
            let previous = times(&mut program, beta, previous);
            program.push(Node::new(Op::Binary(BinaryOp::Add), dtype, &[sums, previous]));
        }
        Sink { types, program, view, scale: (types.output == types.sums()).then_some([alpha, beta]) }
    }

    /// Whether the sums can wait in the output for the program.
    pub(super) fn can_hold_sums(&self) -> bool {
        self.types.output == self.types.sums() && self.program.nodes.iter().all(|node| node.op != Op::Previous)
    }

    /// Runs the program by itself.
    pub(super) fn write<'a>(self, target: Target<'a>, context: &Context, sums: Sums) -> BoxFuture<'a, Result<()>> {
        let mut program = self.program;
        let stand_in = match sums {
            Sums::InOutput => Op::Previous,
            Sums::Apart(sums) => {
                program.inputs.push(sums);
                Op::Load(program.inputs.len() - 1)
            }
            Sums::Zero => {
                program.constants.push(Arc::new(Scalar::Int(0).cast_to(self.types.sums())));
                Op::Constant(program.constants.len() - 1)
            }
        };
        program.replace_given(stand_in);
        write_as(target, context, self.view, program, self.types.output)
    }
}

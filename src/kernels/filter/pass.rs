//! One pass over planes: what both sides are told, and the call that runs it.

use super::{cpu, gpu};
use crate::exec::{Call, Target, fit_together};
use crate::kernels::reduce::Operator;
use crate::kernels::reduce::operators::{extreme, sum};
use crate::{BinaryOp, DType, DynArray, Edge, Result, Scalar};

/// Where the windows lie on a plane. Each pair is for its rows and its columns.
#[derive(Debug, Clone, Copy)]
pub(super) struct Frame {
    pub(super) size: [usize; 2],
    /// The first element of the first window. Each further result's is one on.
    pub(super) start: [isize; 2],
    pub(super) output: [usize; 2],
    pub(super) edge: Edge,
    /// What a constant edge has, unless that is nothing.
    pub(super) fill: Option<Scalar>,
}

impl Frame {
    /// For windows that reach no edge.
    pub(super) fn inside(size: [usize; 2], output: [usize; 2]) -> Frame {
        Frame { size, start: [0, 0], output, edge: Edge::Clamp, fill: Some(0.into()) }
    }

    pub(super) fn filled_with(self, value: impl Into<Scalar>) -> Frame {
        Frame { fill: Some(value.into()), ..self }
    }

    pub(super) fn area(&self) -> u64 {
        self.size[0] as u64 * self.size[1] as u64
    }
}

/// The operators whose state is an element, so that a result can be made from those of the window's parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Combiner {
    /// Integers wrap at their width.
    Sum,
    Min,
    Max,
}

impl Combiner {
    pub(super) fn binary_op(self) -> BinaryOp {
        match self {
            Combiner::Sum => BinaryOp::Add,
            Combiner::Min => BinaryOp::Minimum,
            Combiner::Max => BinaryOp::Maximum,
        }
    }

    /// The value that changes no result.
    pub(super) fn identity(self, dtype: DType) -> Scalar {
        let (least, greatest) = dtype.integer_range();
        match self {
            Combiner::Sum => 0.into(),
            Combiner::Min if dtype.is_float() => f64::INFINITY.into(),
            Combiner::Max if dtype.is_float() => f64::NEG_INFINITY.into(),
            Combiner::Min => (greatest as u64).into(),
            Combiner::Max => (least as i64).into(),
        }
    }

    /// What sorts after every other element.
    pub(super) fn last(dtype: DType) -> Scalar {
        if dtype.is_float() { f64::NAN.into() } else { Combiner::Min.identity(dtype) }
    }

    /// Its row of the table of reductions, on the elements of `array`.
    pub(super) fn operator(self, array: &DynArray) -> Result<Operator> {
        let reduction = match self {
            Combiner::Sum => sum::wrapping(sum::sum(array, Default::default())?, false),
            Combiner::Min => extreme::min(array, Default::default())?,
            Combiner::Max => extreme::max(array, Default::default())?,
        };
        Ok(reduction.operator)
    }
}

#[derive(Clone)]
pub(super) enum Task {
    /// Of an array that is not masked.
    Fold(Combiner),
    Reduce(Operator),
    /// Missing elements hold the greatest value of their type, or NaN, and no other is NaN. Of an even number it takes
    /// the upper middle, or else gives floats, and the mean of both.
    Median {
        averages: bool,
    },
    /// Of such elements too.
    Majority,
}

/// Which elements of the window count, and how much. The arrays have two axes, and the type of the elements.
#[derive(Clone)]
pub(super) enum Taps<A = DynArray> {
    Box,
    /// Of `u32`s instead, which are 0 for the elements to leave out.
    Footprint(A),
    /// For a sum of floats. A weight of 0 leaves its element out.
    Weights(A),
    /// The same as a column times a row.
    Separable([A; 2]),
}

impl<A> Taps<A> {
    pub(super) fn arrays(&self) -> &[A] {
        match self {
            Taps::Box => &[],
            Taps::Footprint(array) | Taps::Weights(array) => std::slice::from_ref(array),
            Taps::Separable(arrays) => arrays,
        }
    }

    /// The same kind, with the array that `array` gives for each position.
    fn with<B>(&self, array: impl Fn(usize) -> B) -> Taps<B> {
        match self {
            Taps::Box => Taps::Box,
            Taps::Footprint(_) => Taps::Footprint(array(0)),
            Taps::Weights(_) => Taps::Weights(array(0)),
            Taps::Separable(_) => Taps::Separable([array(0), array(1)]),
        }
    }
}

/// The planes hold neither `bool` nor half-precision floats, and the frame's fill is a value of their type.
#[derive(Clone)]
pub(super) struct Pass {
    pub(super) planes: DynArray,
    pub(super) frame: Frame,
    pub(super) task: Task,
    pub(super) taps: Taps,
}

impl Pass {
    /// The type of what the task gives.
    pub(super) fn result_type(&self) -> DType {
        match &self.task {
            Task::Reduce(operator) => operator.result,
            Task::Median { averages: true } => super::real_type(self.planes.dtype()),
            _ => self.planes.dtype(),
        }
    }

    pub(super) fn result_shape(&self) -> [usize; 3] {
        [self.planes.shape()[0], self.frame.output[0], self.frame.output[1]]
    }

    /// The same as a pass along the rows and one down the columns, if it can be that. The second is to get the results of
    /// the first as its planes.
    pub(super) fn by_axes(&self) -> Option<[Pass; 2]> {
        let Frame { size, start, output, edge, .. } = self.frame;
        let [column, row] = match (&self.task, &self.taps) {
            (Task::Fold(_), Taps::Box) if !size.contains(&1) => [Taps::Box, Taps::Box],
            (_, Taps::Separable(factors)) => factors.clone().map(Taps::Weights),
            _ => return None,
        };
        // The first takes the rows that the windows cover. If those are more than there are, it takes each once, and
        // one of the constant at either end.
        let (covered, ends) = (output[0] + size[0] - 1, usize::from(edge == Edge::Constant));
        let (first_row, rows, edge) = match self.planes.shape()[1] + 2 * ends {
            rows if rows >= covered => (start[0], covered, Edge::Clamp),
            rows => (-(ends as isize), rows, if edge == Edge::Constant { Edge::Clamp } else { edge }),
        };
        // A GPU stores whole quads fastest.
        let between = [rows, output[1].next_multiple_of(4)];
        let along = Frame { size: [1, size[1]], start: [first_row, start[1]], output: between, ..self.frame };
        let down = Frame { size: [size[0], 1], start: [start[0] - first_row, 0], edge, ..self.frame };
        Some([(along, row), (down, column)].map(|(frame, taps)| Pass { frame, taps, ..self.clone() }))
    }

    /// Roughly, for each result.
    pub(super) fn operations(&self) -> u64 {
        let (area, sides) = (self.frame.area(), self.frame.size.map(|side| side as u64));
        match (&self.task, &self.taps) {
            (Task::Fold(_), Taps::Box) => sides.iter().map(|side| 3 * u64::from(side.ilog2()) + 2).sum(),
            (Task::Fold(_), Taps::Separable(_)) => 2 * (sides[0] + sides[1]),
            (Task::Fold(_), _) => 2 * area,
            (Task::Reduce(operator), _) => operator.text.operations * area,
            (Task::Median { .. } | Task::Majority, _) => area * u64::from(area.ilog2() + 1).pow(2),
        }
    }

    /// The elements of `sink`, a pinned program of the results' shape that has them as `Op::Given`.
    pub(super) fn run(&self, sink: &DynArray) -> Result<DynArray> {
        let mut parts = Vec::from_iter([self.planes.unmasked()].into_iter().chain(self.planes.joint_mask()?));
        fit_together(&mut parts)?;
        let inputs = Vec::from_iter([sink].into_iter().chain(self.taps.arrays()).chain(&parts));
        let (frame, task, kind) = (self.frame, self.task.clone(), self.taps.with(|_| ()));
        Call::new("filter", &inputs)
            .read_apart()
            .operations(self.operations().saturating_mul(sink.len() as u64))
            .gpu_can(&|gpu| gpu::check(gpu, self))
            .create(self.planes.context(), sink.dtype(), sink.shape(), move |target, inputs| {
                let (task, taps) = (task.clone(), kind.with(|position| inputs[1 + position].clone()));
                Box::pin(async move {
                    let (sink, parts) = (&inputs[0], &inputs[1 + taps.arrays().len()..]);
                    let planes = DynArray::from_parts(parts)?;
                    let pass = Pass { planes, frame, task, taps };
                    match target {
                        _ if sink.is_empty() => Ok(()),
                        Target::Gpu(gpu, out) => gpu::run(gpu, &pass, sink, out).await,
                        Target::Cpu(cpu, out) => cpu::run(cpu, &pass, sink, out).await,
                    }
                })
            })
    }
}

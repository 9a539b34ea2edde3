//! Band math. Text is parsed once into typed steps, which become a lazy array of the kernels for each window.

mod composite;
mod conversion;
mod error;
mod evaluate;
mod functions;
mod graph;
mod operators;
mod parser;
mod token;

use treefold::{BinaryOp, DType};

use self::error::Fault;
pub use self::error::SyntaxError;
pub(crate) use self::evaluate::Lazy;
use self::graph::{Bounds, Graph, Id, Kind, Step, Value, float_type};
use crate::raster::Scaling;

/// What is known of an input before it is read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub dtype: DType,
    pub scaling: Scaling,
    /// Whether it has nodata, a mask or alpha.
    pub has_gaps: bool,
}

/// A compiled expression.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    graph: Graph,
    result: Value,
    /// For each step, the last that needs it, unless the result does not depend on it.
    last_use: Vec<Option<Id>>,
    /// For each input, whether the result depends on it.
    reads: Vec<bool>,
}

impl Program {
    pub fn compile(
        names: &[String],
        operands: &[Operand],
        expression: &str,
        condition: Option<&str>,
    ) -> Result<Self, SyntaxError> {
        let (mut graph, mut scope) = (Graph::default(), Vec::<(&str, Value)>::new());
        for (index, (name, &operand)) in names.iter().zip(operands).enumerate() {
            let refuse = |message| Fault::at(&(0..name.len()), message).map_err(|fault| fault.of(name));
            if !token::is_name(name) {
                return refuse("an input's name is a letter followed by letters, digits and _, and is no keyword");
            }
            if scope.iter().any(|(earlier, _)| earlier == name) {
                return refuse("two inputs have this name");
            }
            scope.push((name, graph.input(index, operand)));
        }
        let mut parse = |text| parser::parse(&mut graph, &scope, text).map_err(|fault| fault.of(text));
        let (mut result, condition) = (parse(expression)?, condition.map(parse).transpose()?);
        if let Some(condition) = condition {
            let condition = graph.truth(condition);
            let holds = graph.both(condition.valid, Some(condition.step));
            result.valid = graph.both(result.valid, holds);
        }
        Ok(Self::new(graph, result, operands.len()))
    }

    /// The program that gives its one input.
    pub fn identity(operand: Operand) -> Self {
        let mut graph = Graph::default();
        let result = graph.input(0, operand);
        Self::new(graph, result, 1)
    }

    fn new(mut graph: Graph, mut result: Value, inputs: usize) -> Self {
        match result.kind {
            Kind::Literal(_) => result = graph.float(result, float_type(&[result])),
            _ if graph.dtype(result.step) == DType::Bool => result.step = graph.cast(result, DType::U8),
            _ => {}
        }
        let (mut last_use, mut reads) = (vec![None; graph.steps.len()], vec![false; inputs]);
        for output in [result.step].into_iter().chain(result.valid) {
            last_use[output] = Some(Id::MAX);
        }
        for (id, &step) in graph.steps.iter().enumerate().rev() {
            match step {
                _ if last_use[id].is_none() => {}
                Step::Samples(input) | Step::Present(input) => reads[input] = true,
                _ => step.operands().for_each(|operand| last_use[operand] = last_use[operand].or(Some(id))),
            }
        }
        Self { graph, result, last_use, reads }
    }

    /// The type of the result.
    pub fn dtype(&self) -> DType {
        self.graph.dtype(self.result.step)
    }

    pub fn reads(&self, input: usize) -> bool {
        self.reads[input]
    }
}

impl Graph {
    fn input(&mut self, index: usize, Operand { dtype, scaling, has_gaps }: Operand) -> Value {
        let step = self.push(Step::Samples(index), dtype);
        let valid = has_gaps.then(|| self.push(Step::Present(index), DType::Bool));
        let stored = Value { step, kind: kind_of(dtype), valid };
        if scaling == Scaling::NONE {
            return stored;
        }
        let (wide, scale, offset) =
            (self.float(stored, DType::F64), self.literal(scaling.scale), self.literal(scaling.offset));
        let scaled = self.arithmetic(BinaryOp::Multiply, wide, scale);
        self.arithmetic(BinaryOp::Add, scaled, offset)
    }
}

fn kind_of(dtype: DType) -> Kind {
    if dtype.is_float() { Kind::Float(dtype) } else { Kind::Integer(Bounds::of(dtype)) }
}

//! Band math. Text is parsed once into typed steps, which become a lazy array of the kernels for each window.

mod composite;
mod conversion;
mod error;
mod evaluate;
mod focal;
mod frame;
mod functions;
mod graph;
mod lengths;
mod neighbourhood;
mod operators;
mod parser;
mod place;
mod reach;
mod schedule;
mod terrain;
mod token;
mod units;

use treefold::{BinaryOp, DType};

use self::error::Fault;
pub use self::error::SyntaxError;
pub(crate) use self::frame::{Frame, Resolution, Site, part_of};
use self::graph::{Bounds, Graph, Step, Value, ValueKind, float_type};
pub(crate) use self::lengths::Unit;
pub(crate) use self::reach::{Reach, Stage};
use self::schedule::Schedule;
use self::units::Units;
use crate::sources::raster::Scaling;

/// What is known of an input before it is read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub dtype: DType,
    pub scaling: Scaling,
    /// Whether it has nodata, a mask or alpha.
    pub has_gaps: bool,
    /// What the expression divides it by, so that the finer pixels of one of its own add up to that.
    pub divisor: usize,
    /// The metres in a unit of its physical values, if it says that they are lengths.
    pub height_unit: Option<f64>,
    /// Whether it names a unit that is not known, in place of that.
    pub has_unknown_unit: bool,
}

/// Where an input is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Unused,
    /// In the condition alone.
    Condition,
    Value,
}

/// A compiled expression.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    graph: Graph,
    schedule: Schedule,
    roles: Vec<Role>,
    /// Those of the result, and of the condition.
    units: [Units; 2],
    /// Why it must not run. Compiling succeeds all the same, as the inputs may yet be unscaled.
    doubt: Option<SyntaxError>,
}

impl Program {
    /// With `unscale`, the inputs stand for their values with scale and offset applied.
    pub fn compile(
        names: &[String],
        operands: &[Operand],
        unscale: bool,
        expression: &str,
        condition: Option<&str>,
    ) -> Result<Self, SyntaxError> {
        let (mut graph, mut scope) = (Graph::default(), Vec::<(&str, Value)>::new());
        graph.unscales = unscale;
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
        let divided = scope.iter().zip(operands).map(|(&(name, value), it)| (name, graph.divided(value, it.divisor)));
        let divided: Vec<_> = divided.collect();

        let (mut roles, mut doubt) = (vec![Role::Unused; scope.len()], None);
        let mut parse = |text, scope: &[(&str, Value)], role| {
            graph.divides = role == Role::Value;
            let (value, named) = parser::parse(&mut graph, scope, text).map_err(|fault| fault.of(text))?;
            doubt = doubt.take().or(graph.doubt.take().map(|fault| fault.of(text)));
            for input in named {
                if roles[input] == Role::Unused {
                    roles[input] = role;
                }
            }
            Ok::<_, SyntaxError>(value)
        };
        let mut result = parse(expression, &divided, Role::Value)?;
        let condition = condition.map(|text| parse(text, &scope, Role::Condition)).transpose()?;
        let units = [Some(result), condition].map(|value| value.map_or(Units::Plain, |value| graph.units_of(value)));
        if let Some(condition) = condition {
            let condition = graph.truth(condition);
            let holds = graph.both(condition.valid, Some(condition.step));
            result.valid = graph.both(result.valid, holds);
        }
        let units = if unscale { [Units::Plain; 2] } else { units };
        Ok(Self { roles, units, doubt, ..Self::new(graph, result) })
    }

    /// The program that gives its one input.
    pub fn identity(operand: Operand, unscale: bool) -> Self {
        let mut graph = Graph::default();
        graph.unscales = unscale;
        let result = graph.input(0, operand);
        let units = [if unscale { Units::Plain } else { graph.units_of(result) }, Units::Plain];
        Self { units, ..Self::new(graph, result) }
    }

    fn new(mut graph: Graph, mut result: Value) -> Self {
        match result.kind {
            ValueKind::Literal(_) => result = graph.float(result, float_type(&[result])),
            _ if graph.dtype(result.step) == DType::Bool => result.step = graph.cast(result, DType::U8),
            _ => {}
        }
        let (schedule, roles) = (Schedule::new(&graph, result), vec![Role::Value; graph.operands.len()]);
        Self { graph, schedule, roles, units: [Units::Plain; 2], doubt: None }
    }

    /// The type of the result.
    pub fn dtype(&self) -> DType {
        self.graph.dtype(self.schedule.result.step)
    }

    /// Roughly the arithmetic for each pixel.
    pub fn cost(&self) -> u64 {
        self.schedule.cost
    }

    pub fn reads(&self, input: usize) -> bool {
        self.schedule.inputs.binary_search(&input).is_ok()
    }

    pub fn check(&self) -> Result<(), SyntaxError> {
        self.doubt.clone().map_or(Ok(()), Err)
    }

    pub fn role(&self, input: usize) -> Role {
        self.roles[input]
    }

    /// Whether the input goes into an index or a function of terrain, which apply its scale and offset.
    pub fn takes_physical_values_of(&self, input: usize) -> bool {
        let mut ingredients = self.graph.ingredients(self.graph.physical_arguments.iter().copied());
        ingredients.any(|step| matches!(step, Step::Input(index) if index == input))
    }

    /// The scale and offset that the result lacks, where it is in the stored units of its bands.
    pub fn unapplied_scaling(&self) -> Option<Scaling> {
        match self.units[0] {
            Units::Band { scaling, by_hand: Scaling::NONE } => Some(scaling),
            _ => None,
        }
    }

    /// The unit of the result, if it is in that of its bands or has been converted from that.
    pub fn unit(&self, crs_unit: Option<f64>) -> Option<Unit> {
        let scaling = self.unapplied_scaling().unwrap_or(Scaling::NONE);
        self.graph.length_of(self.schedule.result.step)?.unit_of_file(scaling, crs_unit)
    }

    /// Whether it works on stored values in a way that [`Self::unapplied_scaling`] does not tell.
    pub fn hides_a_scaling(&self) -> bool {
        let tests_stored = self.graph.tests_stored && !self.graph.unscales;
        tests_stored || self.unapplied_scaling().is_none() && self.units != [Units::Plain; 2]
    }
}

impl Graph {
    fn input(&mut self, index: usize, operand: Operand) -> Value {
        let Operand { dtype, scaling, has_gaps, .. } = operand;
        self.operands.push(operand);
        let window = self.push(Step::Input(index), dtype);
        let step = self.push(Step::Samples(window), dtype);
        let valid = has_gaps.then(|| self.push(Step::Present(window), DType::Bool));
        let mut value = Value { step, kind: kind_of(dtype), valid };
        if scaling == Scaling::NONE {
            return value;
        }
        if self.unscales {
            let (wide, scale, offset) =
                (self.float(value, DType::F64), self.literal(scaling.scale), self.literal(scaling.offset));
            // A factor of 1 would declare heights to be metres.
            let scaled = if scaling.scale == 1.0 { wide } else { self.arithmetic(BinaryOp::Multiply, wide, scale) };
            value = self.arithmetic(BinaryOp::Add, scaled, offset);
        }
        self.in_units(value, Units::Band { scaling, by_hand: Scaling::NONE })
    }

    /// An even part of an input. Unless the division is exact it takes f64, so that the parts keep the total.
    fn divided(&mut self, input: Value, divisor: usize) -> Value {
        if divisor == 1 {
            return input;
        }
        let wide = if divisor.is_power_of_two() { input } else { self.float(input, DType::F64) };
        let parts = self.literal(divisor as f64);
        let part = self.arithmetic(BinaryOp::Divide, wide, parts);
        let mut units = self.units_of(input);
        if let Units::Band { scaling, .. } = &mut units {
            scaling.offset /= divisor as f64;
        }
        self.in_units(part, units)
    }
}

fn kind_of(dtype: DType) -> ValueKind {
    if dtype.is_float() { ValueKind::Float(dtype) } else { ValueKind::Integer(Bounds::of(dtype)) }
}

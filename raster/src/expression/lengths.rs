//! The unit of length of a value, followed from its bands through the arithmetic.

use std::collections::{BTreeSet, HashMap};

use treefold::{BinaryOp, DType, UnaryOp};

use super::graph::{Graph, Id, Step};
use crate::geo::lengths::FOOT;
use crate::sources::raster::Scaling;

/// A larger factor is more likely to convert kilometres.
const MOST_EXAGGERATION: f64 = 999.0;

/// The unit of a result.
pub(crate) enum Unit {
    Metres(f64),
    /// Whichever this input names.
    OfInput(usize),
}

/// What is known of a value that is made of bands.
#[derive(Clone, Copy, Debug)]
pub(super) struct Length {
    /// The metres in the unit that the bands name.
    stated: Option<f64>,
    /// An input among the bands that names a unit which is not known.
    of_unknown_unit: Option<usize>,
    /// What their physical values have been multiplied by.
    factor: f64,
    /// The same of all the terms of a sum together, which is 1 for an average.
    total: f64,
    /// Whether one of the factors so far brought them to metres.
    is_converted: bool,
    /// Whether nothing else was done to them than adding, choosing and averaging.
    is_linear: bool,
    is_mixed: bool,
    /// What has been added to their multiplied physical values, or NaN if that is not known.
    shift: f64,
}

fn is_near(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() < 1e-3
}

impl Length {
    fn has_factor(self, wanted: f64) -> bool {
        is_near(self.factor.abs(), wanted) || is_near(self.total.abs(), wanted)
    }

    fn times(self, by: f64) -> Self {
        let (scaled, metres) = (
            Self { factor: self.factor * by, total: self.total * by, shift: self.shift * by, ..self },
            self.stated.unwrap_or(FOOT),
        );
        if self.of_unknown_unit.is_some() {
            // A factor of 1 has no other use than to say that they are metres.
            return Self { is_converted: self.is_converted || by == 1.0, ..scaled };
        }
        // Factors that together only give the physical values convert nothing, whatever their sizes.
        let converts = self.is_converted || scaled.has_factor(metres) || is_near(by.abs(), metres);
        Self { is_converted: converts && (metres == 1.0 || !scaled.has_factor(1.0)), ..scaled }
    }

    /// An input whose unit is not known, unless the text has a factor for it, which is taken to give metres.
    pub fn unconverted_input(self) -> Option<usize> {
        self.of_unknown_unit.filter(|_| !self.is_converted && self.has_factor(1.0))
    }

    /// The metres in its unit, if the bands or the text say. Any factor but that to metres exaggerates the heights.
    pub fn unit(self) -> Result<Option<f64>, &'static str> {
        match self.is_mixed {
            true => Err("these heights are in different units; convert each to metres, as feet by * 0.3048"),
            false if self.of_unknown_unit.is_some() => Ok(self.unconverted_input().is_none().then_some(1.0)),
            false => Ok(if self.is_converted { Some(1.0) } else { self.stated }),
        }
    }

    /// The same, unless a factor could be an exaggeration alone, or one that was multiplied into the conversion.
    pub fn unit_of_heights(self) -> Result<Option<f64>, &'static str> {
        let is_whole = |factor: f64| factor.abs() < MOST_EXAGGERATION && is_near(factor, factor.round());
        let is_plain = self.is_converted || is_whole(self.factor) || is_whole(self.total);
        match self.stated {
            Some(metres) if metres != 1.0 && !is_plain && !self.is_mixed => {
                Err("it is unclear whether this factor converts the heights to metres; convert them first, as feet by \
                 d * 0.3048 * 1.5")
            }
            _ => self.unit(),
        }
    }

    /// The unit that a file names if it holds the value with this scaling. One that names none has that of its CRS, so
    /// a `crs_unit` asks for more.
    pub fn unit_of_file(self, Scaling { scale, offset }: Scaling, crs_unit: Option<f64>) -> Option<Unit> {
        let (physical, is_same) = (self.times(scale), self.is_linear && !self.is_mixed);
        if let Some(input) = self.of_unknown_unit {
            // An added number may change the unit, as from kelvins to degrees Celsius.
            let is_unshifted = (physical.shift + offset).abs() < 1e-6;
            return (is_same && is_unshifted && physical.has_factor(1.0)).then_some(Unit::OfInput(input));
        }
        let stated = self.stated.filter(|_| is_same || crs_unit.is_some())?;
        let exact = [stated, 1.0].into_iter().chain(crs_unit).find(|metres| physical.has_factor(stated / metres));
        exact.or(crs_unit.map(|_| if self.is_converted { 1.0 } else { stated })).map(Unit::Metres)
    }

    /// Of a sum whose terms together have the factor `total`.
    fn summed(self, total: f64, shift: f64) -> Self {
        let sum = Self { total, shift, ..self };
        if self.of_unknown_unit.is_some() { sum } else { sum.times(1.0) }
    }

    fn beside(self, other: Self) -> Self {
        let (is_linear, is_mixed) = (self.is_linear && other.is_linear, self.is_mixed || other.is_mixed);
        let (lead, differs) = match (self.unit(), other.unit()) {
            _ if self.unconverted_input().is_some() => (self, false),
            _ if other.unconverted_input().is_some() => (other, false),
            (Ok(Some(ours)), Ok(Some(theirs))) => (self, !is_near(ours, theirs)),
            (_, Ok(Some(_))) => (other, false),
            _ => (self, false),
        };
        Self {
            is_linear,
            is_mixed: is_mixed || differs,
            shift: if self.shift == other.shift { self.shift } else { f64::NAN },
            ..lead
        }
    }
}

impl Graph {
    /// None if `root` is made of no band, or is no length.
    pub fn length_of(&self, root: Id) -> Option<Length> {
        let (mut waiting, mut reached) = (BTreeSet::from([root]), Vec::new());
        while let Some(id) = waiting.pop_last() {
            waiting.extend(self.measured_operands(id));
            reached.push(id);
        }
        let mut lengths = HashMap::<Id, Length>::new();
        for &id in reached.iter().rev() {
            let operands = self.measured_operands(id).into_iter().filter_map(|it| lengths.get(&it).copied());
            let joint = operands.reduce(Length::beside);
            let number = |id: Id| if let Step::Constant(it, _) = self.steps[id] { Some(it.to_f64()) } else { None };
            let times = |factor: f64| joint.map(|length: Length| length.times(factor));
            let length = match self.steps[id] {
                Step::Input(input) => {
                    let (stated, factor) = (self.operands[input].height_unit, 1.0 / self.operands[input].scaling.scale);
                    Some(Length {
                        stated,
                        of_unknown_unit: self.operands[input].has_unknown_unit.then_some(input),
                        factor,
                        total: factor,
                        is_converted: false,
                        is_linear: true,
                        is_mixed: false,
                        shift: -self.operands[input].scaling.offset * factor,
                    })
                }
                Step::Binary(BinaryOp::Multiply, a, b) if let Some(factor) = number(a).or(number(b)) => times(factor),
                Step::Binary(BinaryOp::Multiply, a, b) if self.is_condition(a) || self.is_condition(b) => joint,
                Step::Binary(BinaryOp::Divide, _, b) if let Some(divisor) = number(b) => times(1.0 / divisor),
                Step::Binary(BinaryOp::Add, a, b) if let Some((a, b)) = lengths.get(&a).zip(lengths.get(&b)) => {
                    joint.map(|length| length.summed(a.total + b.total, a.shift + b.shift))
                }
                Step::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), a, b)
                    if !(lengths.contains_key(&a) && lengths.contains_key(&b)) =>
                {
                    let added = if op == BinaryOp::Add { number(a).or(number(b)) } else { number(b).map(|it| -it) };
                    joint.map(|length| Length { shift: length.shift + added.unwrap_or(f64::NAN), ..length })
                }
                Step::Binary(BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Minimum | BinaryOp::Maximum, ..)
                | Step::Unary(UnaryOp::Negate | UnaryOp::Abs | UnaryOp::Round, _) => joint,
                Step::Binary(..) | Step::Unary(..) => joint.map(|length| Length { is_linear: false, ..length }),
                _ => joint,
            };
            lengths.extend(length.map(|length| (id, length)));
        }
        lengths.get(&root).copied()
    }

    /// Whether a step is a truth value, as that or as a number.
    fn is_condition(&self, id: Id) -> bool {
        self.dtype(id) == DType::Bool || matches!(self.steps[id], Step::Cast(inner, _) if self.is_condition(inner))
    }

    /// The operands whose unit a step can have. A condition has none.
    fn measured_operands(&self, id: Id) -> Vec<Id> {
        match self.steps[id] {
            _ if self.dtype(id) == DType::Bool => Vec::new(),
            Step::Neighbourhood(index) => {
                let call = &self.neighbourhoods[index];
                Vec::from_iter((!call.operator.measures()).then_some(call.argument.result.step))
            }
            step => step.operands().collect(),
        }
    }
}

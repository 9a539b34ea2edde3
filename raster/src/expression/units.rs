//! What numbers stand for where bands have a scale and an offset, so that a physical formula applies those exactly once.

use treefold::BinaryOp;

use super::graph::{Graph, Value, ValueKind};
use super::operators::Typed;
use crate::sources::raster::Scaling;

/// A scale that a file keeps as an f32 is still the one that its user types.
const TOLERANCE: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Units {
    /// No scale is left to apply.
    Plain,
    /// The values of a band that has `scaling`, to which the expression has applied `by_hand`.
    Band { scaling: Scaling, by_hand: Scaling },
    /// Made of such values in a way that no scale and offset describe.
    Mixed,
}

impl Graph {
    pub fn units_of(&self, value: Value) -> Units {
        self.units.get(&value.step).copied().unwrap_or(Units::Plain)
    }

    pub fn in_units(&mut self, value: Value, units: Units) -> Value {
        match units {
            Units::Plain => {}
            Units::Band { scaling, by_hand } if !self.unscales && is_alike(by_hand, scaling) => {}
            // An operation that does nothing gives back the step of its operand, whose units stand.
            _ => drop(self.units.entry(value.step).or_insert(units)),
        }
        value
    }

    /// Notes that `result` is some function of `operands`.
    pub fn computed_from(&mut self, result: Value, operands: &[Value]) -> Value {
        let is_plain = operands.iter().all(|&operand| self.units_of(operand) == Units::Plain);
        self.tests_stored |= !is_plain && result.kind == ValueKind::Bool;
        self.in_units(result, if is_plain { Units::Plain } else { Units::Mixed })
    }

    /// Notes that `result` is one of `operands`, or lies between them.
    pub fn chosen_from(&mut self, result: Value, operands: &[Value]) -> Value {
        let varying = operands.iter().filter(|operand| operand.constant().is_none());
        let units = varying.map(|&operand| self.units_of(operand)).reduce(|a, b| if a == b { a } else { Units::Mixed });
        self.in_units(result, units.unwrap_or(Units::Plain))
    }

    /// As [`Self::binary`], and notes the units of the result.
    pub fn binary_in_units(&mut self, op: BinaryOp, a: Value, b: Value) -> Typed {
        use BinaryOp::*;
        let result = self.binary(op, a, b)?;
        let is_stored = [a, b].iter().any(|&operand| self.units_of(operand) != Units::Plain);
        let is_limit = matches!(op, Minimum | Maximum) && a.constant().or(b.constant()).is_some();
        self.tests_stored |= is_stored && (is_limit || result.kind == ValueKind::Bool);
        let (a, b) = if matches!(op, Add | Multiply) && a.constant().is_some() { (b, a) } else { (a, b) };
        let Units::Band { scaling, by_hand: Scaling { scale, offset } } = self.units_of(a) else {
            return Ok(match op {
                Minimum | Maximum => self.chosen_from(result, &[a, b]),
                _ => self.computed_from(result, &[a, b]),
            });
        };
        let (scale, offset) = match (op, b.constant(), self.units_of(b)) {
            (Minimum | Maximum, ..) => return Ok(self.chosen_from(result, &[a, b])),
            (Add, Some(number), _) => (scale, offset + number),
            (Subtract, Some(number), _) => (scale, offset - number),
            (Multiply, Some(number), _) => (scale * number, offset * number),
            (Divide, Some(number), _) => (scale / number, offset / number),
            // A multiple of a mean of the two, as in (a + b) / 2.
            (Add, _, Units::Band { scaling: theirs, by_hand }) if theirs == scaling => {
                (scale + by_hand.scale, offset + by_hand.offset)
            }
            _ => return Ok(self.in_units(result, Units::Mixed)),
        };
        Ok(self.in_units(result, Units::Band { scaling, by_hand: Scaling { scale, offset } }))
    }

    /// What an argument of a physical formula stands for. Of a band's scale and offset, only what is missing is applied.
    pub fn physical(&mut self, value: Value) -> Typed {
        match self.units_of(value) {
            Units::Band { scaling, by_hand } if is_part_of(by_hand, scaling) => {
                let wanted = if self.unscales { Scaling::NONE } else { scaling };
                let scale = wanted.scale / by_hand.scale;
                Ok(self.rescaled(value, Scaling { scale, offset: wanted.offset - by_hand.offset * scale }))
            }
            Units::Plain => Ok(value),
            _ if self.unscales => Ok(value),
            _ => Err("this function applies the scale and offset of its bands, and cannot tell what is left of them \
                      in these arguments; give it the bands themselves, or unscale the inputs"),
        }
    }

    /// In f32 where the value allows it. The offset goes first, in stored units, so that little cancels.
    fn rescaled(&mut self, value: Value, Scaling { scale, offset }: Scaling) -> Value {
        let steps = match offset / scale {
            shift if shift.is_finite() => [(BinaryOp::Add, shift), (BinaryOp::Multiply, scale)],
            _ => [(BinaryOp::Multiply, scale), (BinaryOp::Add, offset)],
        };
        let needed = steps.into_iter().filter(|step| ![(BinaryOp::Add, 0.0), (BinaryOp::Multiply, 1.0)].contains(step));
        needed.fold(value, |value, (op, number)| {
            let number = self.literal(number);
            self.arithmetic(op, value, number)
        })
    }
}

/// Whether `by_hand` applies the scale of `scaling`, its offset, both or neither.
fn is_part_of(by_hand: Scaling, Scaling { scale, offset }: Scaling) -> bool {
    let parts = [(1.0, 0.0), (scale, 0.0), (1.0, offset / scale), (scale, offset)];
    parts.into_iter().any(|(scale, offset)| is_alike(by_hand, Scaling { scale, offset }))
}

fn is_alike(a: Scaling, b: Scaling) -> bool {
    let near = |a: f64, b: f64| (a - b).abs() <= TOLERANCE * a.abs().min(b.abs());
    near(a.scale, b.scale) && near(a.offset, b.offset)
}

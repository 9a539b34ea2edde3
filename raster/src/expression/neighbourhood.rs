//! Calls whose result at a pixel depends on the pixels around it: their arguments, types and units.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use treefold::{BinaryOp, DType};

use super::graph::{Bounds, Graph, Id, Step, Value, ValueKind, float_type};
use super::schedule::Schedule;
use super::terrain::Terrain;
use crate::geo::crs::FOOT;

/// A function of the pixels around each, as the text names it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Around {
    Terrain(Terrain),
}

/// One with its parameters.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operator {
    Terrain(Terrain),
}

#[derive(Clone, Debug)]
pub(super) struct Neighbourhood {
    pub operator: Operator,
    pub argument: Schedule,
    pub dtype: DType,
    /// The metres in a unit of the argument, where a file or the text says what that is.
    pub height_unit: Option<f64>,
    /// Whether it sees its inputs divided.
    pub divides: bool,
}

impl Around {
    pub fn named(name: &str) -> Option<Self> {
        Terrain::ALL.into_iter().find(|terrain| terrain.name() == name).map(Self::Terrain)
    }

    pub fn arity(self) -> RangeInclusive<usize> {
        match self {
            Self::Terrain(Terrain::Hillshade { .. }) => 1..=3,
            Self::Terrain(_) => 1..=1,
        }
    }

    /// The operator of a call that has these arguments after its first.
    pub fn with(self, parameters: &[Value]) -> Result<Operator, String> {
        let number = |index: usize| parameters.get(index).map(|value| value.constant().unwrap_or(f64::NAN));
        match self {
            Self::Terrain(Terrain::Hillshade { azimuth, altitude }) => {
                let (azimuth, altitude) = (number(0).unwrap_or(azimuth), number(1).unwrap_or(altitude));
                if !(azimuth.is_finite() && (0.0..=90.0).contains(&altitude)) {
                    return Err("the sun's azimuth is a number of degrees, and its altitude one from 0 to 90".into());
                }
                Ok(Operator::Terrain(Terrain::Hillshade { azimuth, altitude }))
            }
            Self::Terrain(terrain) => Ok(Operator::Terrain(terrain)),
        }
    }
}

impl Operator {
    pub fn name(self) -> &'static str {
        match self {
            Self::Terrain(terrain) => terrain.name(),
        }
    }

    /// How many pixels it looks to each side.
    pub fn radius(self) -> usize {
        match self {
            Self::Terrain(_) => 1,
        }
    }

    pub fn cost(self) -> u64 {
        match self {
            Self::Terrain(_) => 60,
        }
    }

    /// Whether its argument stands for physical heights.
    pub fn takes_heights(self) -> bool {
        matches!(self, Self::Terrain(terrain) if !matches!(terrain, Terrain::Sobel))
    }

    /// Whether it needs the size of pixels.
    pub fn measures(self) -> bool {
        matches!(self, Self::Terrain(terrain) if terrain.measures())
    }
}

impl Graph {
    pub fn neighbourhood(&mut self, operator: Operator, argument: Value) -> Result<Value, String> {
        let Operator::Terrain(terrain) = operator;
        let heights = self.float(argument, float_type(&[argument]));
        let (dtype, kind) = match terrain {
            Terrain::Hillshade { .. } => (DType::U8, ValueKind::Integer(Bounds::around([1, 255]))),
            _ if terrain.measures() => (DType::F32, ValueKind::Float(DType::F32)),
            _ => (self.dtype(heights.step), heights.kind),
        };
        let height_unit = if terrain.measures() { self.height_unit(heights.step)? } else { None };
        let argument = Schedule::new(self, heights);
        if argument.inputs.is_empty() {
            return Err(format!("{} needs an input in its argument, on whose pixels it works", operator.name()));
        }
        self.neighbourhoods.push(Neighbourhood { operator, argument, dtype, height_unit, divides: self.divides });
        let array = self.push(Step::Neighbourhood(self.neighbourhoods.len() - 1), dtype);
        let step = self.push(Step::Samples(array), dtype);
        Ok(Value { step, kind, valid: Some(self.push(Step::Present(array), DType::Bool)) })
    }

    /// The steps that the numbers of `roots` are made of, through neighbourhoods too.
    pub fn ingredients(&self, roots: impl IntoIterator<Item = Id>) -> impl Iterator<Item = Step> {
        let mut reached = BTreeSet::from_iter(roots);
        std::iter::from_fn(move || {
            let step = self.steps[reached.pop_last()?];
            match step {
                Step::Present(_) => {}
                Step::Neighbourhood(index) => _ = reached.insert(self.neighbourhoods[index].argument.result.step),
                _ => reached.extend(step.operands()),
            }
            Some(step)
        })
    }

    /// That of the bands that state one, unless the text turns feet into metres itself.
    fn height_unit(&self, heights: Id) -> Result<Option<f64>, &'static str> {
        let is_near = |a: f64, b: f64| (a / b - 1.0).abs() < 1e-3;
        let mut stated = Vec::new();
        for step in self.ingredients([heights]) {
            match step {
                Step::Input(input) => stated.extend(self.operands[input].height_unit),
                Step::Binary(op, a, b) => {
                    let converts = |id: Id| match (op, self.steps[id]) {
                        (BinaryOp::Multiply, Step::Constant(factor, _)) => is_near(factor.to_f64(), FOOT),
                        (BinaryOp::Divide, Step::Constant(divisor, _)) => is_near(1.0 / divisor.to_f64(), FOOT),
                        _ => false,
                    };
                    if converts(a) || converts(b) {
                        return Ok(Some(1.0));
                    }
                }
                _ => {}
            }
        }
        match stated.iter().all(|&unit| is_near(unit, stated[0])) {
            true => Ok(stated.first().copied()),
            false => Err("these heights are in different units; multiply those in feet by 0.3048"),
        }
    }
}

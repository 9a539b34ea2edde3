//! Calls whose result at a pixel depends on the pixels around it: their arguments, types and units.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use treefold::DType;

use super::focal::Statistic;
use super::graph::{Bounds, Graph, Id, Step, Value, ValueKind, float_type};
use super::lengths::Length;
use super::schedule::Schedule;
use super::terrain::Terrain;

const LONGEST_SIDE: usize = 2049;
/// For a statistic that looks at every pixel of each square.
const LONGEST_VISITED_SIDE: usize = 101;
const LARGEST_SIGMA: f64 = 256.0;

/// A function of the pixels around each. As its name gives it, it has placeholders for its parameters.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operator {
    Terrain(Terrain),
    /// With the side of its square.
    Focal(Statistic, usize),
    /// With its standard deviation in pixels.
    Gaussian(f64),
}

#[derive(Clone, Debug)]
pub(super) struct Neighbourhood {
    pub operator: Operator,
    pub argument: Schedule,
    /// The inputs in the text of the argument. They decide its grid, even where it turns out not to depend on them.
    pub named_inputs: Vec<usize>,
    pub dtype: DType,
    /// The metres in a unit of the argument, where a file or the text says what that is.
    pub height_unit: Option<f64>,
    /// An input of those heights whose unit is not known, and that the text does not convert.
    pub unconverted_input: Option<usize>,
    /// Whether it sees its inputs divided.
    pub divides: bool,
}

impl Operator {
    pub fn named(name: &str) -> Option<Self> {
        let focal = Statistic::ALL.map(|statistic| Self::Focal(statistic, 1));
        let mut all = Terrain::ALL.map(Self::Terrain).into_iter().chain(focal).chain([Self::Gaussian(1.0)]);
        all.find(|operator| operator.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Terrain(terrain) => terrain.name(),
            Self::Focal(statistic, _) => statistic.name(),
            Self::Gaussian(_) => "gaussian",
        }
    }

    pub fn arity(self) -> RangeInclusive<usize> {
        match self {
            Self::Terrain(Terrain::Hillshade { .. }) => 1..=3,
            Self::Terrain(_) => 1..=1,
            Self::Focal(..) | Self::Gaussian(_) => 2..=2,
        }
    }

    /// That of a call which has these arguments after its first.
    pub fn with(self, parameters: &[Value]) -> Result<Self, String> {
        let number =
            |index: usize, default| parameters.get(index).map_or(default, |it| it.constant().unwrap_or(f64::NAN));
        match self {
            Self::Terrain(Terrain::Hillshade { azimuth, altitude }) => {
                match (number(0, azimuth), number(1, altitude)) {
                    (azimuth, altitude @ 0.0..=90.0) if azimuth.is_finite() => {
                        Ok(Self::Terrain(Terrain::Hillshade { azimuth, altitude }))
                    }
                    _ => Err("the sun's azimuth is a number of degrees, and its altitude one from 0 to 90".to_owned()),
                }
            }
            Self::Terrain(_) => Ok(self),
            Self::Focal(statistic, _) => {
                let longest = if statistic.visits_all() { LONGEST_VISITED_SIDE } else { LONGEST_SIDE };
                match number(0, f64::NAN) {
                    side if side % 2.0 == 1.0 && side <= longest as f64 => Ok(Self::Focal(statistic, side as usize)),
                    _ => Err(format!("the side of the square of {} is an odd number from 1 to {longest}", self.name())),
                }
            }
            Self::Gaussian(_) => match number(0, f64::NAN) {
                sigma @ 0.0..=LARGEST_SIGMA => Ok(Self::Gaussian(sigma)),
                _ => Err(format!("the sigma of gaussian is a number of pixels from 0 to {LARGEST_SIGMA}")),
            },
        }
    }

    /// How many pixels it looks to each side.
    pub fn radius(self) -> usize {
        match self {
            Self::Terrain(_) => 1,
            Self::Focal(_, side) => side / 2,
            Self::Gaussian(sigma) => (4.0 * sigma + 0.5) as usize,
        }
    }

    /// Roughly its arithmetic for each pixel.
    pub fn cost(self) -> u64 {
        let side = 2 * self.radius() as u64 + 1;
        match self {
            Self::Terrain(_) => 60,
            Self::Focal(statistic, _) if statistic.visits_all() => 8 * side * side,
            Self::Focal(..) => 30,
            Self::Gaussian(_) => 4 * side,
        }
    }

    /// Whether its result is one of the values of its argument, or lies between them.
    pub fn keeps_units(self) -> bool {
        !matches!(self, Self::Terrain(_) | Self::Focal(Statistic::Sum | Statistic::Std, _))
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
    pub fn neighbourhood(&mut self, operator: Operator, argument: Value, named: &[usize]) -> Result<Value, String> {
        if named.is_empty() {
            return Err(format!("{} needs an input in its argument, on whose pixels it works", operator.name()));
        }
        let argument = match operator {
            Operator::Terrain(_) => self.float(argument, float_type(&[argument])),
            _ => self.filter_input(argument),
        };
        let real = float_type(&[argument]);
        let (argument, dtype, kind) = match (operator, argument.bounds()) {
            (Operator::Terrain(Terrain::Hillshade { .. }), _) => {
                (argument, DType::U8, ValueKind::Integer(Bounds::around([1, 255])))
            }
            _ if operator.measures() => (argument, DType::F32, ValueKind::Float(DType::F32)),
            (Operator::Focal(Statistic::Min | Statistic::Max | Statistic::Majority, _), _) => {
                (argument, self.dtype(argument.step), argument.kind)
            }
            (Operator::Focal(Statistic::Sum, side), Some(Bounds { low, high })) => {
                let count = (side * side) as i128;
                let bounds = Bounds::around([low, high, low * count, high * count]);
                match bounds.dtype() {
                    Some(dtype) => (argument, dtype, ValueKind::Integer(bounds)),
                    None => (self.float(argument, DType::F64), DType::F64, ValueKind::Float(DType::F64)),
                }
            }
            _ => (argument, real, ValueKind::Float(real)),
        };
        let has_gaps = argument.valid.is_some() || matches!(operator, Operator::Terrain(_));
        let length = operator.measures().then(|| self.length_of(argument.step)).flatten();
        // Stored values that await unscaling have factors that the text does not.
        let unit = if self.doubt.is_some() { Length::unit } else { Length::unit_of_heights };
        self.neighbourhoods.push(Neighbourhood {
            operator,
            argument: Schedule::new(self, argument),
            named_inputs: Vec::from_iter(BTreeSet::from_iter(named.iter().copied())),
            dtype,
            height_unit: length.map_or(Ok(None), unit)?,
            unconverted_input: length.and_then(Length::unconverted_input),
            divides: self.divides,
        });
        let array = self.push(Step::Neighbourhood(self.neighbourhoods.len() - 1), dtype);
        let step = self.push(Step::Samples(array), dtype);
        Ok(Value { step, kind, valid: has_gaps.then(|| self.push(Step::Present(array), DType::Bool)) })
    }

    /// In the narrowest type that holds it, where filters are fastest, and with no value where it is NaN.
    fn filter_input(&mut self, value: Value) -> Value {
        let value = match value.kind {
            ValueKind::Bool => value,
            ValueKind::Integer(bounds) => {
                let narrow = [DType::U8, DType::I8, DType::U16, DType::I16].into_iter();
                let dtype = narrow.chain(bounds.dtype()).find(|&dtype| Bounds::of(dtype).holds(bounds));
                Value { step: dtype.map_or(value.step, |dtype| self.cast(value, dtype)), ..value }
            }
            _ => self.float(value, float_type(&[value])),
        };
        Value { valid: self.present(value), ..value }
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
}

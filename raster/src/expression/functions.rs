//! The functions, constants and indices that an expression can name.

use std::ops::{Range, RangeInclusive};

use treefold::{BinaryOp, DType, UnaryOp};

use super::composite::Composite;
use super::error::{Fault, Parsed};
use super::graph::{Graph, Step, Value, ValueKind};
use super::neighbourhood::Operator;
use super::parser::{blame, parse};
use super::place::Place;

/// The most arguments of a call, and members of a list.
pub(super) const MOST_ARGUMENTS: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Function {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Composite(Composite),
    Float(DType),
    Where,
    IsIn,
    Valid,
    Reclass,
    Neighbourhood(Operator),
    /// Defined by an expression over its parameters.
    Formula(&'static [&'static str], &'static str),
    /// A formula of physical values.
    Index(&'static [&'static str], &'static str),
}

/// Without arguments, an index takes the inputs that are named as its parameters.
const INDICES: &[(&str, &[&str], &str)] = &[
    ("ndvi", &["nir", "red"], "(nir - red) / (nir + red)"),
    ("gndvi", &["nir", "green"], "(nir - green) / (nir + green)"),
    ("ndre", &["nir", "rededge"], "(nir - rededge) / (nir + rededge)"),
    ("evi", &["nir", "red", "blue"], "2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1)"),
    ("evi2", &["nir", "red"], "2.5 * (nir - red) / (nir + 2.4 * red + 1)"),
    ("savi", &["nir", "red"], "1.5 * (nir - red) / (nir + red + 0.5)"),
    ("ndwi", &["green", "nir"], "(green - nir) / (green + nir)"),
    ("mndwi", &["green", "swir1"], "(green - swir1) / (green + swir1)"),
    ("ndmi", &["nir", "swir1"], "(nir - swir1) / (nir + swir1)"),
    ("ndsi", &["green", "swir1"], "(green - swir1) / (green + swir1)"),
    ("ndbi", &["swir1", "nir"], "(swir1 - nir) / (swir1 + nir)"),
    ("nbr", &["nir", "swir2"], "(nir - swir2) / (nir + swir2)"),
    ("nbr2", &["swir1", "swir2"], "(swir1 - swir2) / (swir1 + swir2)"),
];

/// The parameters and the formula of an index.
pub(super) fn index(name: &str) -> Option<(&'static [&'static str], &'static str)> {
    INDICES
        .iter()
        .find(|index| index.0.eq_ignore_ascii_case(name))
        .map(|&(_, parameters, formula)| (parameters, formula))
}

pub(super) fn constant(graph: &mut Graph, name: &str) -> Option<Value> {
    Some(match name {
        "pi" => graph.literal(std::f64::consts::PI),
        "e" => graph.literal(std::f64::consts::E),
        "inf" => graph.literal(f64::INFINITY),
        "nan" | "NaN" => graph.literal(f64::NAN),
        "True" | "true" => graph.boolean(true),
        "False" | "false" => graph.boolean(false),
        _ => {
            let step = graph.push(Step::Place(Place::named(name)?), DType::F64);
            Value { step, kind: ValueKind::Float(DType::F64), valid: None }
        }
    })
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "abs" | "absolute" => Self::Unary(UnaryOp::Abs),
            "sign" => Self::Unary(UnaryOp::Sign),
            "floor" => Self::Unary(UnaryOp::Floor),
            "ceil" => Self::Unary(UnaryOp::Ceil),
            "round" | "rint" => Self::Unary(UnaryOp::Round),
            "trunc" => Self::Unary(UnaryOp::Trunc),
            "sqrt" => Self::Unary(UnaryOp::Sqrt),
            "exp" => Self::Unary(UnaryOp::Exp),
            "log" => Self::Unary(UnaryOp::Ln),
            "log1p" => Self::Unary(UnaryOp::Ln1p),
            "expm1" => Self::Unary(UnaryOp::ExpM1),
            "log2" => Self::Unary(UnaryOp::Log2),
            "log10" => Self::Unary(UnaryOp::Log10),
            "sin" => Self::Unary(UnaryOp::Sin),
            "cos" => Self::Unary(UnaryOp::Cos),
            "tan" => Self::Unary(UnaryOp::Tan),
            "arcsin" | "asin" => Self::Unary(UnaryOp::Asin),
            "arccos" | "acos" => Self::Unary(UnaryOp::Acos),
            "arctan" | "atan" => Self::Unary(UnaryOp::Atan),
            "sinh" => Self::Unary(UnaryOp::Sinh),
            "cosh" => Self::Unary(UnaryOp::Cosh),
            "tanh" => Self::Unary(UnaryOp::Tanh),
            "arctan2" | "atan2" => Self::Binary(BinaryOp::Atan2),
            "hypot" => Self::Binary(BinaryOp::Hypot),
            "power" | "pow" => Self::Binary(BinaryOp::Power),
            "mod" | "remainder" => Self::Binary(BinaryOp::Remainder),
            "minimum" => Self::Binary(BinaryOp::Minimum),
            "maximum" => Self::Binary(BinaryOp::Maximum),
            "bitwise_and" => Self::Binary(BinaryOp::BitAnd),
            "bitwise_or" => Self::Binary(BinaryOp::BitOr),
            "bitwise_xor" => Self::Binary(BinaryOp::BitXor),
            "count" => Self::Composite(Composite::Count),
            "sum" | "nansum" => Self::Composite(Composite::Sum),
            "mean" | "nanmean" => Self::Composite(Composite::Mean),
            "min" | "nanmin" => Self::Composite(Composite::Min),
            "max" | "nanmax" => Self::Composite(Composite::Max),
            "median" | "nanmedian" => Self::Composite(Composite::Median),
            "first" => Self::Composite(Composite::First),
            "float32" => Self::Float(DType::F32),
            "float64" => Self::Float(DType::F64),
            "where" => Self::Where,
            "isin" => Self::IsIn,
            "valid" => Self::Valid,
            "reclass" => Self::Reclass,
            "isnan" => Self::Formula(&["x"], "not valid(x)"),
            "isinf" => Self::Formula(&["x"], "abs(x) == inf"),
            "isfinite" => Self::Formula(&["x"], "first(abs(x) < inf, 0) != 0"),
            "square" => Self::Formula(&["x"], "x * x"),
            "clip" => Self::Formula(&["x", "low", "high"], "minimum(maximum(x, low), high)"),
            "degrees" | "rad2deg" => Self::Formula(&["x"], "x * (180 / pi)"),
            "radians" | "deg2rad" => Self::Formula(&["x"], "x * (pi / 180)"),
            "logical_and" => Self::Formula(&["a", "b"], "a and b"),
            "logical_or" => Self::Formula(&["a", "b"], "a or b"),
            "logical_xor" => Self::Formula(&["a", "b"], "(a != 0) ^ (b != 0)"),
            "logical_not" => Self::Formula(&["x"], "not x"),
            "bit" => Self::Formula(&["x", "n"], "((x >> n) & 1) != 0"),
            "bits" => Self::Formula(&["x", "first", "last"], "(x >> first) & ((2 << (last - first)) - 1)"),
            lower if let Some(operator) = Operator::named(lower) => Self::Neighbourhood(operator),
            _ => return index(name).map(|(parameters, formula)| Self::Index(parameters, formula)),
        })
    }

    pub fn arity(self) -> RangeInclusive<usize> {
        match self {
            Self::Unary(_) | Self::Float(_) | Self::Valid => 1..=1,
            Self::Binary(_) => 2..=2,
            Self::Where => 3..=3,
            Self::Neighbourhood(operator) => operator.arity(),
            Self::Formula(parameters, _) | Self::Index(parameters, _) => parameters.len()..=parameters.len(),
            // Of one input, NumPy would give the statistic of the whole raster.
            Self::Composite(Composite::Count) => 1..=MOST_ARGUMENTS,
            Self::Composite(_) | Self::IsIn | Self::Reclass => 2..=MOST_ARGUMENTS,
        }
    }

    /// Whether its arguments may be given in a list, as in `mean([a, b])` and `isin(x, [1, 2])`.
    pub fn takes_lists(self) -> bool {
        matches!(self, Self::Composite(_) | Self::IsIn | Self::Reclass)
    }

    /// Refuses lists where their members would be taken for other arguments than was meant.
    pub fn check_lists(self, are_lists: &[bool]) -> Result<(), &'static str> {
        match (self, are_lists) {
            (Self::Reclass, [false, true]) => Ok(()),
            (Self::Reclass, _) => Err("reclass takes a value and one list of edges, as in reclass(x, [0, 10, 100])"),
            (Self::IsIn, [true, ..]) => Err("isin tests one value, as in isin(x, [4, 5])"),
            _ => Ok(()),
        }
    }
}

impl Graph {
    /// The value of a call, whose mistakes are blamed on `span`. It has as many arguments as the function takes, and the
    /// first has the inputs `named` in its text.
    pub fn call(
        &mut self,
        function: Function,
        arguments: &[Value],
        named: &[usize],
        span: &Range<usize>,
    ) -> Parsed<Value> {
        let expand = |graph: &mut Self, parameters: &[&str], formula, arguments: &[Value]| {
            let scope: Vec<_> = parameters.iter().copied().zip(arguments.iter().copied()).collect();
            parse(graph, &scope, formula).map(|(value, _)| value).map_err(|fault| fault.moved(span))
        };
        let result = match function {
            Function::Unary(op) => self.unary(op, arguments[0]),
            Function::Composite(statistic) => self.composite(statistic, arguments),
            Function::Float(dtype) => self.float(arguments[0], dtype),
            Function::Where => self.select(arguments[0], arguments[1], arguments[2]),
            Function::IsIn => self.is_among(arguments[0], &arguments[1..]),
            Function::Valid => self.has_value(arguments[0]),
            Function::Reclass => blame(self.class_among(arguments[0], &arguments[1..]), span)?,
            Function::Neighbourhood(operator) => {
                let operator = operator.with(&arguments[1..]).or_else(|message| Fault::at(span, message))?;
                let takes_heights = operator.takes_heights();
                let argument = if takes_heights { self.physical_all(&arguments[..1], span)[0] } else { arguments[0] };
                let result =
                    self.neighbourhood(operator, argument, named).or_else(|message| Fault::at(span, message))?;
                return Ok(match operator.keeps_units() {
                    _ if takes_heights => result,
                    true => self.chosen_from(result, &[argument]),
                    false => self.computed_from(result, &[argument]),
                });
            }
            Function::Binary(op) => return blame(self.binary_in_units(op, arguments[0], arguments[1]), span),
            Function::Formula(parameters, formula) => return expand(self, parameters, formula, arguments),
            Function::Index(parameters, formula) => {
                let physical = self.physical_all(arguments, span);
                let index = expand(self, parameters, formula, &physical)?;
                self.units.remove(&index.step);
                return Ok(index);
            }
        };
        Ok(match function {
            Function::Valid | Function::Composite(Composite::Count) => result,
            Function::Unary(_) | Function::IsIn | Function::Reclass | Function::Composite(Composite::Sum) => {
                self.computed_from(result, arguments)
            }
            Function::Where => {
                // The condition decides the units only where the two sides have none.
                self.chosen_from(result, &arguments[1..]);
                self.computed_from(result, &arguments[..1])
            }
            _ => self.chosen_from(result, arguments),
        })
    }

    /// What the arguments of a physical formula stand for.
    fn physical_all(&mut self, arguments: &[Value], span: &Range<usize>) -> Vec<Value> {
        self.physical_arguments.extend(arguments.iter().map(|argument| argument.step));
        let physical = arguments.iter().map(|&argument| blame(self.physical(argument), span));
        physical.collect::<Parsed<Vec<_>>>().unwrap_or_else(|fault| {
            self.doubt.get_or_insert(fault);
            arguments.to_vec()
        })
    }
}

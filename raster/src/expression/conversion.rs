//! From the result of an expression to the samples of a file.

use std::sync::Arc;

use treefold::{BinaryOp, DType, Scalar, UnaryOp};

use super::Program;
use super::graph::{Bounds, Graph, Id, Step, Value};
use super::operators::is_whole_beyond_f32;
use crate::pixels::nodata::Nodata;

impl Program {
    /// Whether some pixel may have no value.
    pub fn has_gaps(&self) -> bool {
        self.schedule.result.valid.is_some() || self.schedule.result.bounds().is_none()
    }

    /// The type that holds every result of all `programs` and `nodata`, if any does. It is f32 where that will do.
    pub fn type_for(programs: &[Arc<Self>], nodata: Option<Scalar>) -> Option<DType> {
        let bounds = programs.iter().filter_map(|program| program.schedule.result.bounds()).reduce(Bounds::union);
        let fits = |range: Bounds| bounds.is_none_or(|bounds| range.holds(bounds));
        let are_integers = programs.iter().all(|program| program.schedule.result.bounds().is_some());
        let holds_results = |dtype: DType| match dtype {
            DType::F32 => fits(whole_numbers_of(dtype)) && programs.iter().all(|program| program.dtype() != DType::F64),
            DType::F64 => fits(whole_numbers_of(dtype)),
            _ => are_integers && fits(Bounds::of(dtype)),
        };
        let would_round = |nodata: Scalar, dtype| {
            // An f64 has rounded the largest integers already.
            let is_beyond_f64 = nodata.to_integer().is_some_and(|whole| whole as f64 as i128 != whole);
            dtype == DType::F32 && (is_beyond_f64 || is_whole_beyond_f32(nodata.to_f64()))
        };
        let holds_nodata =
            |dtype| nodata.is_none_or(|nodata| Nodata::new(nodata, dtype).is_some() && !would_round(nodata, dtype));
        let types = [DType::F32, DType::I32, DType::U32, DType::I64, DType::U64, DType::F64];
        types.into_iter().find(|&dtype| holds_results(dtype) && holds_nodata(dtype))
    }

    /// The program that gives the result as `dtype`, rounded and clipped.
    pub fn converted_to(&self, dtype: DType) -> Self {
        let mut graph = self.graph.clone();
        let (step, valid) = (graph.convert(self.schedule.result.bare(), dtype).0, graph.present(self.schedule.result));
        Self::new(graph, Value { step, kind: super::kind_of(dtype), valid })
    }

    /// The program that gives the result as `dtype`, rounded and clipped, with `nodata` where there is none.
    ///
    /// Its validity tells another story than ours: it is false where a value did not fit or came out as `nodata`.
    pub fn stored_as(&self, dtype: DType, nodata: Option<Scalar>) -> Self {
        let (mut graph, value) = (self.graph.clone(), self.schedule.result);
        let (mut step, mut faithful) = graph.convert(value.bare(), dtype);
        if let Some(nodata) = nodata {
            let filler = graph.push(Step::Constant(nodata, dtype), dtype);
            let is_nan = matches!(nodata, Scalar::Float(nodata) if nodata.is_nan());
            // Readers take the floats next to nodata for it too.
            if let Some([low, high]) = Nodata::new(nodata, dtype).and_then(|nodata| nodata.range) {
                let mut compare = |op, end| {
                    let end = graph.push(Step::Constant(end, dtype), dtype);
                    graph.push(Step::Binary(op, step, end), DType::Bool)
                };
                let distinct = if low == high {
                    compare(BinaryOp::NotEqual, low)
                } else {
                    let outside =
                        Step::Binary(BinaryOp::BitOr, compare(BinaryOp::Less, low), compare(BinaryOp::Greater, high));
                    graph.push(outside, DType::Bool)
                };
                faithful = graph.both(faithful, Some(distinct));
            }
            if let Some(present) = if is_nan { value.valid } else { graph.present(value) } {
                let always = graph.boolean(true).step;
                step = graph.push(Step::Select(present, step, filler), dtype);
                faithful = faithful.map(|faithful| graph.push(Step::Select(present, faithful, always), DType::Bool));
            }
        }
        let kind = super::kind_of(dtype);
        Self::new(graph, Value { step, kind, valid: faithful })
    }
}

impl Graph {
    /// The nearest value of `dtype`, and where the value fits.
    fn convert(&mut self, value: Value, dtype: DType) -> (Id, Option<Id>) {
        if dtype.is_float() {
            return self.convert_to_float(value, dtype);
        }
        if value.bounds().is_some_and(|bounds| Bounds::of(dtype).holds(bounds)) {
            return (self.cast(value, dtype), None);
        }
        let (range, rounded) = (Bounds::of(dtype), self.unary(UnaryOp::Round, value));
        if let Some(bounds) = value.bounds() {
            let limits = [bounds.low, bounds.high].map(|bound| bound.clamp(range.low, range.high));
            let [low, high] = limits.map(|limit| self.integer(limit));
            let raised = self.arithmetic(BinaryOp::Maximum, value, low);
            let clipped = self.arithmetic(BinaryOp::Minimum, raised, high);
            return (self.cast(clipped, dtype), Some(self.compare(BinaryOp::Equal, clipped, value).step));
        }
        // Casts from floats saturate. The integer past the range is a power of two, which floats hold.
        let [low, beyond] = [range.low, range.high + 1].map(|limit| self.integer(limit));
        let above = self.compare(BinaryOp::GreaterEqual, rounded, low);
        let below = self.compare(BinaryOp::Less, rounded, beyond);
        (self.cast(rounded, dtype), self.both(Some(above.step), Some(below.step)))
    }

    /// An integer fits if it is kept exactly, and a real number unless it overflows.
    fn convert_to_float(&mut self, value: Value, dtype: DType) -> (Id, Option<Id>) {
        let (own, step) = (self.dtype(value.step), self.cast(value, dtype));
        if value.bounds().map_or(dtype.size() >= own.size(), |bounds| whole_numbers_of(dtype).holds(bounds)) {
            return (step, None);
        }
        let mut pair = [value.step, self.push(Step::Cast(step, own), own)];
        if own.is_float() {
            pair = pair.map(|step| self.push(Step::Unary(UnaryOp::IsInf, step), DType::Bool));
        }
        let is_kept = self.push(Step::Binary(BinaryOp::Equal, pair[0], pair[1]), DType::Bool);
        // The cast back saturates, which would hide a value that was rounded past the end of its type.
        let is_within = (!own.is_float()).then(|| {
            let rounded = Value { step, kind: super::kind_of(dtype), valid: None };
            let beyond = self.literal((Bounds::of(own).high + 1) as f64);
            self.compare(BinaryOp::Less, rounded, beyond).step
        });
        (step, self.both(Some(is_kept), is_within))
    }
}

/// The integers that a float type holds without gaps.
fn whole_numbers_of(dtype: DType) -> Bounds {
    let digits = match dtype {
        DType::F64 => f64::MANTISSA_DIGITS,
        DType::F32 => f32::MANTISSA_DIGITS,
        _ => half::f16::MANTISSA_DIGITS,
    };
    Bounds::around([-(1 << digits), 1 << digits])
}

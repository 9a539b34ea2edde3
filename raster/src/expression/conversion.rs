//! From the result of an expression to the samples of a file.

use treefold::{BinaryOp, DType, Scalar, UnaryOp};

use super::Program;
use super::graph::{Bounds, Graph, Id, Step, Value};

impl Program {
    /// Whether some pixel may have no value.
    pub fn has_gaps(&self) -> bool {
        self.result.valid.is_some() || self.result.bounds().is_none()
    }

    /// The program that gives the result as `dtype`, rounded and clipped, with `nodata` where there is none.
    ///
    /// Its validity tells another story than ours: it is false where a value was clipped or came out as `nodata`.
    pub fn stored_as(&self, dtype: DType, nodata: Option<Scalar>) -> Self {
        let (mut graph, value) = (self.graph.clone(), self.result);
        let (mut step, mut faithful) = graph.convert(value.bare(), dtype);
        if let Some(nodata) = nodata {
            let filler = graph.push(Step::Constant(nodata, dtype), dtype);
            let is_nan = matches!(nodata, Scalar::Float(nodata) if nodata.is_nan());
            if !is_nan {
                let distinct = graph.push(Step::Binary(BinaryOp::NotEqual, step, filler), DType::Bool);
                faithful = graph.both(faithful, Some(distinct));
            }
            if let Some(present) = if is_nan { value.valid } else { graph.present(value) } {
                let always = graph.boolean(true).step;
                step = graph.push(Step::Select(present, step, filler), dtype);
                faithful = faithful.map(|faithful| graph.push(Step::Select(present, faithful, always), DType::Bool));
            }
        }
        let kind = super::kind_of(dtype);
        Self::new(graph, Value { step, kind, valid: faithful }, self.reads.len())
    }
}

impl Graph {
    /// The nearest value of `dtype`, and where that needed no clipping.
    fn convert(&mut self, value: Value, dtype: DType) -> (Id, Option<Id>) {
        if dtype.is_float() || value.bounds().is_some_and(|bounds| Bounds::of(dtype).holds(bounds)) {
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
}

//! Statistics of each pixel across inputs, which skip those that have no value there.

use treefold::BinaryOp;

use super::graph::{Bounds, Graph, Value, ValueKind};
use super::operators::Typed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Composite {
    Count,
    Sum,
    Mean,
    Min,
    Max,
    Median,
    /// The first that has a value.
    First,
}

impl Graph {
    /// `values` is not empty.
    pub fn composite(&mut self, statistic: Composite, values: &[Value]) -> Value {
        let present: Vec<_> = values.iter().map(|&value| self.has_value(value)).collect();
        let count = self.combine(BinaryOp::Add, &present);
        let bounds = values.iter().map(Value::bounds).reduce(|a, b| Some(a?.union(b?))).flatten();
        let [least, greatest] = match bounds {
            Some(Bounds { low, high }) => [low, high].map(|bound| self.integer(bound)),
            None => [f64::NEG_INFINITY, f64::INFINITY].map(|bound| self.literal(bound)),
        };
        let filler = match statistic {
            Composite::Count => return count,
            Composite::Sum | Composite::Mean | Composite::First => self.integer(0),
            Composite::Min | Composite::Median => greatest,
            Composite::Max => least,
        };
        let pairs = present.iter().copied().zip(values.iter().map(|value| value.bare()));
        let filled = |graph: &mut Self| -> Vec<_> {
            pairs.clone().map(|(present, value)| graph.select(present, value, filler)).collect()
        };
        let result = if statistic == Composite::First {
            pairs.clone().rev().fold(filler, |later, (present, value)| self.select(present, value, later))
        } else {
            let filled = filled(self);
            match statistic {
                Composite::Min => self.combine(BinaryOp::Minimum, &filled),
                Composite::Max => self.combine(BinaryOp::Maximum, &filled),
                Composite::Median => self.median(filled, count),
                _ => self.combine(BinaryOp::Add, &filled),
            }
        };
        let result =
            if statistic == Composite::Mean { self.arithmetic(BinaryOp::Divide, result, count) } else { result };
        Value { valid: Some(self.truth(count).step), ..result }
    }

    /// How many of the ascending `edges` are not above `value`: NumPy's `digitize`.
    pub fn class_among(&mut self, value: Value, edges: &[Value]) -> Typed {
        let numbers = edges.iter().map(|edge| edge.constant().filter(|edge| !edge.is_nan()));
        if !numbers.collect::<Option<Vec<_>>>().is_some_and(|numbers| numbers.is_sorted_by(|a, b| a < b)) {
            return Err("the edges of classes are numbers in ascending order, as in reclass(x, [0, 10, 100])");
        }
        let valid = self.present(value);
        let reached = |&edge| self.compare(BinaryOp::GreaterEqual, value, edge).bare();
        let reached: Vec<_> = edges.iter().map(reached).collect();
        Ok(Value { valid, ..self.combine(BinaryOp::Add, &reached) })
    }

    /// Whether a value is neither nodata nor NaN. The answer is valid everywhere.
    pub fn has_value(&mut self, value: Value) -> Value {
        let present = self.present(value);
        self.holds(present)
    }

    /// Joins values in a balanced tree, which keeps the rounding of sums small.
    fn combine(&mut self, op: BinaryOp, values: &[Value]) -> Value {
        match values {
            [value] if value.kind == ValueKind::Bool => {
                Value { kind: ValueKind::Integer(Bounds::around([0, 1])), ..*value }
            }
            [value] => *value,
            _ => {
                let (left, right) = values.split_at(values.len() / 2);
                let (left, right) = (self.combine(op, left), self.combine(op, right));
                self.arithmetic(op, left, right)
            }
        }
    }

    /// The median of the `count` least of `values`.
    fn median(&mut self, mut values: Vec<Value>, count: Value) -> Value {
        for (low, high) in sorting_network(values.len()) {
            let (a, b) = (values[low], values[high]);
            values[low] = self.arithmetic(BinaryOp::Minimum, a, b);
            values[high] = self.arithmetic(BinaryOp::Maximum, a, b);
        }
        let half = self.literal(0.5);
        // The lower middle is at (count - 1) / 2, and the upper at count / 2.
        let [lower, upper] = [1, 0].map(|extra| {
            let middle = (1..=values.len() / 2).fold(values[0], |earlier, index| {
                let needed = self.integer(2 * index as i128 + extra);
                let reached = self.compare(BinaryOp::GreaterEqual, count, needed);
                self.select(reached, values[index], earlier)
            });
            // Halving first cannot overflow.
            self.arithmetic(BinaryOp::Multiply, middle, half)
        });
        self.arithmetic(BinaryOp::Add, lower, upper)
    }
}

/// The exchanges of Batcher's odd-even merge sort.
fn sorting_network(len: usize) -> Vec<(usize, usize)> {
    let mut exchanges = Vec::new();
    for run in std::iter::successors(Some(1), |run| Some(run * 2)).take_while(|&run| run < len) {
        for gap in std::iter::successors(Some(run), |gap| Some(gap / 2)).take_while(|&gap| gap > 0) {
            for start in (gap % run..len - gap).step_by(2 * gap) {
                let pairs = (start..(start + gap).min(len - gap)).map(|low| (low, low + gap));
                exchanges.extend(pairs.filter(|(low, high)| low / (2 * run) == high / (2 * run)));
            }
        }
    }
    exchanges
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that sorts all sequences of zeros and ones sorts everything.
    #[test]
    fn the_network_sorts() {
        for len in 1..=13 {
            let network = sorting_network(len);
            for bits in 0..1u32 << len {
                let mut values: Vec<_> = (0..len).map(|index| bits >> index & 1).collect();
                for &(low, high) in &network {
                    (values[low], values[high]) = (values[low].min(values[high]), values[low].max(values[high]));
                }
                assert!(values.is_sorted(), "{len} values, {bits:b}");
            }
        }
    }
}

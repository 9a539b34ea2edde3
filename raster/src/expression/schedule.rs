//! The order in which steps run on one area.

use std::collections::BTreeMap;

use super::graph::{Graph, Id, Step, Value};

/// The steps that a value depends on. Those within the argument of a neighbourhood run on a wider area, and so have a
/// schedule of their own.
#[derive(Clone, Debug)]
pub(super) struct Schedule {
    pub result: Value,
    /// Each step, with the last that needs it.
    pub last_use: BTreeMap<Id, Id>,
    /// Roughly the arithmetic for each pixel, that of neighbourhoods included.
    pub cost: u64,
    /// The inputs that it reads, also through neighbourhoods, in ascending order.
    pub inputs: Vec<usize>,
}

impl Schedule {
    pub fn new(graph: &Graph, result: Value) -> Self {
        let mut schedule = Self { result, last_use: BTreeMap::new(), cost: 0, inputs: Vec::new() };
        let mut needed: BTreeMap<_, _> =
            [result.step].into_iter().chain(result.valid).map(|id| (id, Id::MAX)).collect();
        while let Some((id, last_use)) = needed.pop_last() {
            let step = graph.steps[id];
            schedule.last_use.insert(id, last_use);
            schedule.cost += step.cost();
            step.operands().for_each(|operand| _ = needed.entry(operand).or_insert(id));
            match step {
                Step::Input(input) => schedule.inputs.push(input),
                Step::Neighbourhood(index) => {
                    let neighbourhood = &graph.neighbourhoods[index];
                    schedule.cost += neighbourhood.operator.cost() + neighbourhood.argument.cost;
                    schedule.inputs.extend(&neighbourhood.argument.inputs);
                }
                _ => {}
            }
        }
        schedule.inputs.sort_unstable();
        schedule.inputs.dedup();
        schedule
    }

    pub fn steps<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Step> {
        self.last_use.keys().map(|&id| graph.steps[id])
    }
}

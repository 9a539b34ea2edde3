//! How an array's elements come from stored ones: a flat list of nodes, each after those that it uses.

use std::sync::Arc;

use super::{Layout, Storage};
use crate::DType;

/// Stored elements, seen in the shape of the program's array.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) storage: Arc<Storage>,
    pub(crate) layout: Layout,
    pub(crate) dtype: DType,
}

impl Input {
    fn is(&self, other: &Input) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage) && self.layout == other.layout && self.dtype == other.dtype
    }
}

/// One value for each element. Nodes hold no sizes or scalars, so they can be part of a pipeline's key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    /// The elements of `inputs[input]`.
    Load { input: usize, dtype: DType },
}

impl Node {
    pub(crate) fn dtype(self) -> DType {
        match self {
            Node::Load { dtype, .. } => dtype,
        }
    }
}

/// The last node of an array's program gives its elements. That of a stored array has one node, which loads them.
#[derive(Clone, Default)]
pub(crate) struct Program {
    pub(crate) inputs: Vec<Input>,
    pub(crate) nodes: Vec<Node>,
}

impl Program {
    pub(crate) fn load(input: Input) -> Program {
        Program { nodes: vec![Node::Load { input: 0, dtype: input.dtype }], inputs: vec![input] }
    }

    /// The input, if the program does nothing but load it.
    pub(crate) fn as_load(&self) -> Option<&Input> {
        matches!(self.nodes[..], [Node::Load { .. }]).then(|| &self.inputs[0])
    }

    /// Adds another program of the same shape, sharing what both have, and returns the position of its result.
    pub(crate) fn append(&mut self, other: &Program) -> usize {
        let mut positions = Vec::with_capacity(other.nodes.len());
        for &node in &other.nodes {
            let node = match node {
                Node::Load { input, dtype } => {
                    Node::Load { input: intern(&mut self.inputs, &other.inputs[input], Input::is), dtype }
                }
            };
            positions.push(intern(&mut self.nodes, &node, Node::eq));
        }
        positions.last().copied().unwrap_or_default()
    }
}

fn intern<T: Clone>(items: &mut Vec<T>, item: &T, same: fn(&T, &T) -> bool) -> usize {
    items.iter().position(|known| same(known, item)).unwrap_or_else(|| {
        items.push(item.clone());
        items.len() - 1
    })
}

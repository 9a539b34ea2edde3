//! How an array's elements come from stored ones: a flat list of nodes, each after those that it uses.

use std::sync::Arc;

use super::{BinaryOp, Function, FunctionShader, Layout, Storage, UnaryOp};
use crate::{DType, Result, Scalar};

/// Stored elements, seen in the shape of the program's array.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) storage: Arc<Storage>,
    pub(crate) layout: Layout,
    pub(crate) dtype: DType,
}

impl Input {
    fn is(&self, other: &Input) -> bool {
        let mut axes = self.layout.axes().zip(other.layout.axes());
        Arc::ptr_eq(&self.storage, &other.storage)
            && (self.dtype, self.layout.offset) == (other.dtype, other.layout.offset)
            && self.layout.shape == other.layout.shape
            && axes.all(|((extent, stride), (_, other_stride))| extent == 1 || stride == other_stride)
    }
}

/// An axis of stored elements that is no axis of the program's array, since data picks the place on it. It is not empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PickedAxis {
    pub(crate) extent: usize,
    pub(crate) stride: isize,
}

impl PickedAxis {
    /// How many positions before and after its first element it goes.
    pub(crate) fn reach(self) -> [usize; 2] {
        [-self.stride, self.stride].map(|step| (self.extent - 1) * step.max(0) as usize)
    }
}

/// What a node does with its operands, which have one type unless it says otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// The elements of `inputs[_]`.
    Load(usize),
    /// The elements that lie so many steps of `picked_axes[axis]` from those of `inputs[input]`. The operand is a `u32`,
    /// or on the CPU a `u64`; beyond the axis it stands for the last step.
    Gather {
        input: usize,
        axis: usize,
    },
    /// `constants[_]`, for every element.
    Constant(usize),
    /// Each element's row-major index, as `u64`. No view can be taken of it, so its program is evaluated at once.
    Index,
    /// What the elements being written held before. Only a write in place has it.
    Previous,
    /// What a kernel has computed for the elements that it stores. Only the program of its sink has it.
    Given,
    Cast,
    /// The same bits in another type of 4 or 8 bytes.
    Bitcast,
    /// Never `Not`; of floats only, apart from `Negate`, `Abs`, `Sign` and `Invert`.
    Unary(UnaryOp),
    /// Never `Greater`, `GreaterEqual` or a logical one; of `bool`, only comparisons and bit operations.
    Binary(BinaryOp),
    /// The second operand where the first, a `bool`, is true, and the third elsewhere.
    Select,
    /// Threefry-2x32-20 of a `u64` counter under a `u64` key.
    Scramble,
    /// The user's `functions[_]`, whose operands have the types of its parameters. One more is a mask, of `bool`.
    Call {
        function: usize,
        cost: u32,
    },
}

pub(crate) const MAX_OPERANDS: usize = 7;

/// One value for each element. Nodes hold no sizes or scalars, so they can be part of a pipeline's key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub(crate) op: Op,
    pub(crate) dtype: DType,
    count: u8,
    operands: [u16; MAX_OPERANDS],
}

impl Node {
    pub(crate) fn new(op: Op, dtype: DType, positions: &[usize]) -> Node {
        let operands = std::array::from_fn(|at| positions.get(at).map_or(0, |&position| position as u16));
        Node { op, dtype, count: positions.len() as u8, operands }
    }

    /// The positions of the nodes that it uses.
    pub(crate) fn operands(&self) -> impl ExactSizeIterator<Item = usize> {
        self.operands[..self.count.into()].iter().map(|&position| position.into())
    }

    pub(crate) fn operand(&self, which: usize) -> usize {
        self.operands[which].into()
    }

    /// Whether it has no operands.
    pub(crate) fn is_leaf(&self) -> bool {
        self.count == 0
    }

    /// Roughly its instructions for each element.
    pub(crate) fn cost(&self) -> u64 {
        match self.op {
            Op::Load(_) | Op::Constant(_) | Op::Index | Op::Previous | Op::Given => 0,
            Op::Bitcast => 1,
            Op::Cast | Op::Select => 2,
            Op::Gather { .. } => 8,
            Op::Unary(op) => op.cost(),
            Op::Binary(op) => op.cost(),
            Op::Scramble => 80,
            Op::Call { cost, .. } => cost.into(),
        }
    }
}

/// The last node of an array's program gives its elements. That of a stored array has one node, which loads them.
#[derive(Clone, Default)]
pub(crate) struct Program {
    pub(crate) inputs: Vec<Input>,
    /// Shared by identity. Were equal values shared, a change of one could change the nodes and cause a compile.
    pub(crate) constants: Vec<Arc<Scalar>>,
    pub(crate) functions: Vec<Arc<Function>>,
    pub(crate) picked_axes: Vec<PickedAxis>,
    pub(crate) nodes: Vec<Node>,
    /// Its inputs have been made ready for one side, so expressions on it must not evaluate anything to stay small.
    pub(crate) pinned: bool,
}

impl Program {
    pub(crate) fn load(input: Input) -> Program {
        Program { nodes: vec![Node::new(Op::Load(0), input.dtype, &[])], inputs: vec![input], ..Program::default() }
    }

    /// `value` is one of `dtype`.
    pub(crate) fn constant(dtype: DType, value: Scalar) -> Program {
        let nodes = vec![Node::new(Op::Constant(0), dtype, &[])];
        Program { nodes, constants: vec![Arc::new(value)], ..Program::default() }
    }

    /// The input, if the program does nothing but load it from plain memory. To load from a texture is to decode it, so
    /// whatever needs elements in memory evaluates that first.
    pub(crate) fn as_load(&self) -> Option<&Input> {
        matches!(self.nodes[..], [Node { op: Op::Load(_), .. }])
            .then(|| &self.inputs[0])
            .filter(|input| input.storage.texture().is_none())
    }

    /// If it gathers from an input, the [reach](PickedAxis::reach) of all those axes together.
    pub(crate) fn reach(&self, wanted: usize) -> Option<[usize; 2]> {
        let reaches = self.nodes.iter().filter_map(|node| match node.op {
            Op::Gather { input, axis } if input == wanted => Some(self.picked_axes[axis].reach()),
            _ => None,
        });
        reaches.reduce(|a, b| [a[0].max(b[0]), a[1].max(b[1])])
    }

    /// The operation that gathers from `input` in this program.
    pub(crate) fn gathering(&mut self, input: &Input, axis: PickedAxis) -> Op {
        let axis = intern(&mut self.picked_axes, &axis, PickedAxis::eq);
        Op::Gather { input: intern(&mut self.inputs, input, Input::is), axis }
    }

    /// Roughly the arithmetic for each element.
    pub(crate) fn cost(&self) -> u64 {
        self.nodes.iter().map(Node::cost).sum()
    }

    /// Says which of its functions the CPU lacks, if it lacks one.
    pub(crate) fn check_cpu(&self) -> Result<()> {
        self.functions.iter().try_for_each(|function| function.closure().map(drop))
    }

    /// Whether a driver may round it differently in different kernels, as by fusing a product and a sum in only one.
    #[cfg(any(feature = "histogram", feature = "vectors"))]
    pub(crate) fn may_round_differently(&self) -> bool {
        use {BinaryOp::*, UnaryOp::*};
        let roundings = |node: &Node| match node.op {
            Op::Unary(Negate | Abs | Sign | Floor | Ceil | Trunc | Round) | Op::Binary(Minimum | Maximum) => 0,
            Op::Unary(Sqrt) | Op::Binary(Add | Subtract | Multiply | Divide) => 1,
            Op::Unary(_) | Op::Binary(_) => 2,
            _ => 0,
        };
        let floats = self.nodes.iter().filter(|node| node.dtype.is_float());
        !self.functions.is_empty() || floats.map(roundings).sum::<usize>() > 1
    }

    /// Those of its functions.
    pub(crate) fn shaders(&self) -> Vec<Arc<FunctionShader>> {
        self.functions.iter().map(|function| function.shader.clone()).collect()
    }

    /// Adds a node, unless the program has it already, and returns its position.
    pub(crate) fn push(&mut self, node: Node) -> usize {
        intern(&mut self.nodes, &node, Node::eq)
    }

    /// The operation that calls `function` in this program.
    pub(crate) fn calling(&mut self, function: &Arc<Function>) -> Op {
        Op::Call { function: intern(&mut self.functions, function, Arc::ptr_eq), cost: function.cost }
    }

    /// Adds another program of the same shape, sharing what both have, and returns the position of its result.
    pub(crate) fn append(&mut self, other: &Program) -> usize {
        self.append_over(other, &mut |_, _| None)
    }

    /// The same program for a write to `written`, which it then reads through the write's own binding.
    pub(crate) fn in_place_over(&self, written: &Input) -> Program {
        let mut program = Program::default();
        program.append_over(self, &mut |_, input| written.is(input).then(|| Node::new(Op::Previous, input.dtype, &[])));
        program
    }

    /// Lets the program of a sink run by itself, with this in place of what its kernel would give it.
    #[cfg(any(feature = "gemm", feature = "filter"))]
    pub(crate) fn replace_given(&mut self, stand_in: Op) {
        self.nodes.iter_mut().filter(|node| node.op == Op::Given).for_each(|node| node.op = stand_in);
    }

    /// As [`Program::append`], with any node that `instead` gives in place of the load of an input.
    pub(crate) fn append_over(
        &mut self,
        other: &Program,
        instead: &mut dyn FnMut(&mut Program, &Input) -> Option<Node>,
    ) -> usize {
        self.pinned |= other.pinned;
        let mut positions = Vec::with_capacity(other.nodes.len());
        for node in &other.nodes {
            let op = match node.op {
                Op::Load(input) if let Some(node) = instead(self, &other.inputs[input]) => {
                    positions.push(self.push(node));
                    continue;
                }
                Op::Gather { input, axis } => self.gathering(&other.inputs[input], other.picked_axes[axis]),
                Op::Load(input) => Op::Load(intern(&mut self.inputs, &other.inputs[input], Input::is)),
                Op::Constant(index) => Op::Constant(intern(&mut self.constants, &other.constants[index], Arc::ptr_eq)),
                Op::Call { function, .. } => self.calling(&other.functions[function]),
                op => op,
            };
            let mut moved = Node { op, ..*node };
            for (operand, before) in moved.operands.iter_mut().zip(node.operands()) {
                *operand = positions[before] as u16;
            }
            positions.push(self.push(moved));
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

//! The code that the interpreter runs: scalar instructions on registers, with every call inlined.

use std::collections::BTreeSet;
use std::ops::Range;

use naga::{AddressSpace, Barrier, BuiltIn, CollectiveOperation, Scalar, Span};

use crate::Fault;
use crate::arithmetic::Lanes;

/// Holds the bits of one scalar for each invocation, extended with zeros. A *variable* is a run of registers that are
/// written many times. Any other register is written by one instruction, and comes after those that it is made from.
pub(crate) type Register = usize;

/// Names a block.
pub(crate) type Label = usize;

/// What a register holds from the start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Constant(u64),
    BuiltIn {
        name: BuiltIn,
        axis: usize,
    },
    /// The elements of the array that fills a binding from `offset`.
    Length {
        memory: usize,
        offset: usize,
        stride: usize,
    },
}

/// `base + offset` bytes into a memory.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) memory: usize,
    pub(crate) base: Register,
    pub(crate) offset: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Load {
        to: Register,
    },
    Store {
        from: Register,
    },
    /// Counts as a write, and changes nothing: a store to one component of a vector may rewrite the others.
    Claim,
    /// An atomic operation. With no `combine` it is an exchange.
    Update {
        combine: Option<Lanes>,
        from: Register,
        old: Register,
    },
    CompareExchange {
        expected: Register,
        from: Register,
        old: Register,
        exchanged: Register,
    },
}

/// Where a cooperative matrix lies. In a register it is a number in its subgroup's list of matrices.
#[derive(Clone, Copy)]
pub(crate) struct MatrixPlace {
    pub(crate) address: Address,
    pub(crate) stride: Register,
    pub(crate) row_major: bool,
    pub(crate) size: usize,
    pub(crate) scalar: Scalar,
}

/// What the invocations of a subgroup do together.
#[derive(Clone, Copy)]
pub(crate) enum Collective {
    Fold { to: Register, from: Register, combine: Lanes, kind: CollectiveOperation, identity: u64 },
    Shuffle { to: Register, from: Register, lane: Register },
    LoadMatrix { to: Register, place: MatrixPlace },
    StoreMatrix { from: Register, place: MatrixPlace },
    MultiplyAdd { to: Register, from: [Register; 3], size: usize },
}

#[derive(Clone)]
pub(crate) enum Instruction {
    Compute {
        to: Register,
        from: [Register; 3],
        lanes: Lanes,
    },
    /// To or from a variable.
    Copy {
        to: Register,
        from: Register,
    },
    /// From the register of a variable that `index` picks.
    Gather {
        to: Register,
        variable: Range<Register>,
        index: Register,
    },
    Scatter {
        from: Register,
        variable: Range<Register>,
        index: Register,
    },
    /// Fails unless `value < limit`.
    Require {
        value: Register,
        limit: Register,
        fault: Fault,
    },
    Access {
        address: Address,
        bytes: usize,
        action: Action,
    },
    Collective(Collective),
    Barrier(Barrier),
    /// Opens a block, whose `Exit` is at `exit`.
    Enter {
        label: Label,
        exit: usize,
    },
    /// The invocations whose `condition` is `when` wait at the end of a block that they are in.
    Leave {
        label: Label,
        condition: Register,
        when: bool,
    },
    /// Goes back to the start of the innermost block.
    Repeat,
    Exit,
}

/// Each instruction, and where in the text it comes from.
pub(crate) type Code = Vec<(Instruction, Span)>;

/// Allows a pair of unordered accesses that a shader makes on purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exemption {
    /// An `atomicLoad` while others update the word. An `atomicStore` still races with both.
    LoadDuringUpdate,
    /// Two writes of the same bits.
    RepeatedWrite,
}

/// A variable in a buffer or in workgroup memory.
pub(crate) struct Declaration {
    pub(crate) name: String,
    pub(crate) space: AddressSpace,
    /// Its position among the bindings, if it is one.
    pub(crate) binding: Option<usize>,
    /// Its size, if it is in workgroup memory.
    pub(crate) bytes: usize,
    /// The size of its smallest scalar.
    pub(crate) grain: usize,
    pub(crate) exemptions: Vec<Exemption>,
}

/// A compute shader, ready to run.
pub struct Program {
    pub(crate) text: String,
    pub(crate) code: Code,
    pub(crate) registers: usize,
    pub(crate) inputs: Vec<(Register, Input)>,
    pub(crate) memories: Vec<Declaration>,
    pub(crate) workgroup_size: [u32; 3],
    pub(crate) functions: BTreeSet<String>,
}

impl Program {
    /// Allows a kind of race on the variable of this name, if there is one.
    pub fn exempt(&mut self, variable: &str, exemption: Exemption) {
        let named = self.memories.iter_mut().filter(|memory| memory.name == variable);
        named.for_each(|memory| memory.exemptions.push(exemption));
    }

    /// The entry point and the functions that it calls, other than in branches that constants rule out.
    pub fn functions(&self) -> &BTreeSet<String> {
        &self.functions
    }

    /// Whether the shader can tell how its invocations are grouped.
    pub fn uses_subgroups(&self) -> bool {
        use BuiltIn::{NumSubgroups, SubgroupId, SubgroupInvocationId, SubgroupSize};
        let tells = |input: &Input| {
            matches!(
                input,
                Input::BuiltIn { name: NumSubgroups | SubgroupId | SubgroupInvocationId | SubgroupSize, .. }
            )
        };
        self.inputs.iter().any(|(_, input)| tells(input))
            || self.code.iter().any(|(instruction, _)| matches!(instruction, Instruction::Collective(_)))
    }
}

impl Instruction {
    /// The registers whose values it needs.
    pub(crate) fn reads(&self) -> Vec<Register> {
        use Instruction::*;
        match *self {
            Compute { from, .. } | Collective(self::Collective::MultiplyAdd { from, .. }) => from.to_vec(),
            Copy { from, .. } | Collective(self::Collective::Fold { from, .. }) => vec![from],
            Gather { ref variable, index, .. } => variable.clone().chain([index]).collect(),
            Scatter { from, index, .. } => vec![from, index],
            Require { value, limit, .. } => vec![value, limit],
            Access { address, action, .. } => match action {
                Action::Load { .. } | Action::Claim => vec![address.base],
                Action::Store { from } | Action::Update { from, .. } => vec![address.base, from],
                Action::CompareExchange { expected, from, .. } => vec![address.base, expected, from],
            },
            Collective(self::Collective::Shuffle { from, lane, .. }) => vec![from, lane],
            Collective(self::Collective::LoadMatrix { place, .. }) => vec![place.address.base, place.stride],
            Collective(self::Collective::StoreMatrix { from, place }) => vec![from, place.address.base, place.stride],
            Leave { condition, .. } => vec![condition],
            Barrier(_) | Enter { .. } | Repeat | Exit => Vec::new(),
        }
    }
}

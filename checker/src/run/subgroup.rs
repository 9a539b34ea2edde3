//! One subgroup, whose lanes take each instruction together. Those that part at a branch meet again at its end.

use naga::{AddressSpace, Barrier};

use super::Device;
use super::memory::{Use, User, Who};
use crate::arithmetic;
use crate::code::{Action, Address, Instruction, Label, Program, Register};
use crate::finding::{Fault, Finding, Result};

/// Mesa 22.3 ends every loop once a subgroup has made this many turns in all.
const MAX_TURNS: u32 = 65_535;

/// A bit for each lane.
type Mask = u128;

/// A block that the subgroup is in.
struct Frame {
    label: Label,
    start: usize,
    exit: usize,
    /// The lanes that go on after it.
    lanes: Mask,
    turns: u32,
}

pub(super) enum Stop {
    /// To let another subgroup come between two atomics.
    Paused,
    Barrier(Barrier),
    Done,
}

pub(super) struct Subgroup {
    pub(super) width: usize,
    /// Register by register, a value for each lane.
    registers: Vec<u64>,
    /// Cooperative matrices, row by row. The first is empty, and stands for zeros.
    pub(super) matrices: Vec<Vec<f32>>,
    /// Each lane's `local_invocation_index`.
    invocations: Vec<u32>,
    /// The order in which the lanes use memory.
    order: Vec<u32>,
    mask: Mask,
    /// The lanes of `mask`, in `order`.
    pub(super) active: Vec<usize>,
    frames: Vec<Frame>,
    /// The instruction after the present one.
    pub(super) next: usize,
    turns: u32,
    is_done: bool,
}

impl Subgroup {
    pub(super) fn new(program: &Program, width: usize) -> Subgroup {
        Subgroup {
            width,
            registers: vec![0; program.registers * width],
            matrices: Vec::new(),
            invocations: Vec::new(),
            order: Vec::new(),
            mask: 0,
            active: Vec::new(),
            frames: Vec::new(),
            next: 0,
            turns: 0,
            is_done: false,
        }
    }

    /// Starts again, for another workgroup.
    pub(super) fn start(&mut self, invocations: &[u32], order: Vec<u32>) {
        (self.invocations, self.order, self.matrices) = (invocations.to_vec(), order, vec![Vec::new()]);
        (self.mask, self.next, self.turns, self.is_done) = (0, 0, 0, false);
        self.activate(Mask::MAX >> (128 - self.width));
    }

    pub(super) fn fill(&mut self, register: Register, value: impl Fn(usize) -> u64) {
        let lanes = &mut self.registers[register * self.width..][..self.width];
        lanes.iter_mut().enumerate().for_each(|(lane, bits)| *bits = value(lane));
    }

    pub(super) fn get(&self, register: Register, lane: usize) -> u64 {
        self.registers[register * self.width + lane]
    }

    pub(super) fn set(&mut self, register: Register, lane: usize, bits: u64) {
        self.registers[register * self.width + lane] = bits;
    }

    /// Whether both wait at the same instruction, in the same turn of every loop.
    pub(super) fn is_level_with(&self, other: &Subgroup) -> bool {
        let turns = |frame: &Frame| frame.turns;
        (self.next, self.is_done) == (other.next, other.is_done)
            && self.frames.iter().map(turns).eq(other.frames.iter().map(turns))
    }

    /// Adds the line of the present instruction.
    pub(super) fn locate(&self, program: &Program, finding: Finding) -> Finding {
        finding.at(&program.text, program.code[self.next - 1].1)
    }

    pub(super) fn require_all_lanes(&self) -> Result<()> {
        match self.active.len() == self.width {
            true => Ok(()),
            false => Err(Finding::new(Fault::Divergence, "some invocations of a subgroup do not get here")),
        }
    }

    /// With no lanes, goes on to the end of the innermost block.
    fn activate(&mut self, mask: Mask) {
        if mask == 0 {
            self.next = self.frames.last().expect("lanes only leave for the end of a block").exit;
        } else if mask != self.mask {
            self.mask = mask;
            self.active.clear();
            self.active.extend(self.order.iter().map(|&lane| lane as usize).filter(|lane| mask >> lane & 1 != 0));
        }
    }

    pub(super) fn run(&mut self, device: &mut Device<'_>) -> Result<Stop> {
        let program = device.program;
        while let Some((instruction, _)) = program.code.get(self.next) {
            self.next += 1;
            if let Some(stop) = self.step(instruction, device).map_err(|finding| self.locate(program, finding))? {
                return Ok(stop);
            }
        }
        self.is_done = true;
        Ok(Stop::Done)
    }

    #[inline(always)]
    fn step(&mut self, instruction: &Instruction, device: &mut Device<'_>) -> Result<Option<Stop>> {
        let width = self.width;
        match *instruction {
            // Idle lanes compute too, which is faster; none of them can come to read the result.
            Instruction::Compute { to, from, lanes } => {
                let (earlier, result) = self.registers.split_at_mut(to * width);
                lanes(&mut result[..width], from.map(|register| &earlier[register * width..][..width]));
                device.counts.operations += width as u64;
            }
            Instruction::Copy { to, from } if self.active.len() == width => {
                self.registers.copy_within(from * width..(from + 1) * width, to * width);
            }
            Instruction::Copy { to, from } => self.copy(|_, _| (to, from)),
            Instruction::Gather { to, ref variable, index } => {
                self.copy(|own, lane| (to, variable.start + own.get(index, lane) as usize));
            }
            Instruction::Scatter { from, ref variable, index } => {
                self.copy(|own, lane| (variable.start + own.get(index, lane) as usize, from));
            }
            Instruction::Require { value, limit, fault } => {
                if let Some(&lane) = self.active.iter().find(|&&lane| self.get(value, lane) >= self.get(limit, lane)) {
                    let (invocation, value, limit) =
                        (self.invocations[lane], self.get(value, lane), self.get(limit, lane));
                    let what = if fault == Fault::WideShift { "shift count" } else { "index" };
                    let message = format!("invocation {invocation} has the {what} {value}, which is not below {limit}");
                    return Err(Finding::new(fault, message));
                }
            }
            Instruction::Access { address, bytes, action } => {
                self.access(device, address, bytes, action)?;
                let is_atomic = matches!(action, Action::Update { .. } | Action::CompareExchange { .. });
                return Ok((is_atomic && device.one_in(2)).then_some(Stop::Paused));
            }
            Instruction::Collective(collective) => self.collective(device, collective)?,
            Instruction::Barrier(memories) => return self.require_all_lanes().map(|()| Some(Stop::Barrier(memories))),
            Instruction::Enter { label, exit } => {
                self.frames.push(Frame { label, start: self.next, exit, lanes: self.mask, turns: 0 });
            }
            Instruction::Leave { label, condition, when } => {
                let leavers = self.active.iter().filter(|&&lane| (self.get(condition, lane) != 0) == when);
                let leaving: Mask = leavers.fold(0, |mask, lane| mask | 1 << lane);
                let skipped = self.frames.iter_mut().rev().take_while(|frame| frame.label != label);
                skipped.for_each(|frame| frame.lanes &= !leaving);
                self.activate(self.mask & !leaving);
            }
            Instruction::Repeat => {
                self.turns += 1;
                if self.turns >= MAX_TURNS {
                    return Err(Finding::new(Fault::LongLoop, format!("a subgroup makes {MAX_TURNS} loop turns")));
                }
                let frame = self.frames.last_mut().expect("a loop is a block");
                frame.turns += 1;
                self.next = frame.start;
            }
            Instruction::Exit => {
                let frame = self.frames.pop().expect("a block was entered");
                self.activate(frame.lanes);
            }
        }
        Ok(None)
    }

    /// `registers` gives each active lane's destination and source.
    fn copy(&mut self, registers: impl Fn(&Subgroup, usize) -> (Register, Register)) {
        for index in 0..self.active.len() {
            let lane = self.active[index];
            let (to, from) = registers(self, lane);
            self.set(to, lane, self.get(from, lane));
        }
    }

    fn access(&mut self, device: &mut Device<'_>, address: Address, bytes: usize, action: Action) -> Result<()> {
        for index in 0..self.active.len() {
            let lane = self.active[index];
            let user = User { who: self.invocations[lane] as Who + 1, at: self.next - 1 };
            let start = self.get(address.base, lane) as usize + address.offset;
            // The only exchange that WGSL has is a weak one, which may fail for no reason.
            let fails = matches!(action, Action::CompareExchange { .. }) && device.one_in(8);
            let memory = &mut device.memories[address.memory];
            match action {
                Action::Load { to } => self.set(to, lane, memory.read(user, Use::Read, start, bytes)?),
                Action::Store { from } => memory.write(user, start, bytes, self.get(from, lane))?,
                Action::Claim => memory.claim(user, start, bytes)?,
                Action::Update { combine, from, old } => {
                    let (before, operand) = (memory.read(user, Use::Update, start, bytes)?, self.get(from, lane));
                    let after = combine.map_or(operand, |combine| arithmetic::once(combine, [before, operand, 0]));
                    memory.poke(start, bytes, after);
                    self.set(old, lane, before);
                }
                Action::CompareExchange { expected, from, old, exchanged } => {
                    let before = memory.read(user, Use::Update, start, bytes)?;
                    let succeeds = before == self.get(expected, lane) && !fails;
                    memory.poke(start, bytes, if succeeds { self.get(from, lane) } else { before });
                    self.set(old, lane, before);
                    self.set(exchanged, lane, succeeds.into());
                }
            }
        }
        device.count_access(address.memory, action, self.active.len(), bytes);
        Ok(())
    }
}

impl Device<'_> {
    pub(super) fn count_access(&mut self, memory: usize, action: Action, times: usize, bytes: usize) {
        let bytes = (times * bytes) as u64;
        match (action, self.memories[memory].declaration.space) {
            (Action::Claim, _) | (_, AddressSpace::Uniform) => {}
            (Action::Update { .. } | Action::CompareExchange { .. }, _) => self.counts.atomics += times as u64,
            (_, AddressSpace::WorkGroup) => self.counts.workgroup_bytes += bytes,
            (Action::Load { .. }, _) => self.counts.bytes_read += bytes,
            (Action::Store { .. }, _) => self.counts.bytes_written += bytes,
        }
    }
}

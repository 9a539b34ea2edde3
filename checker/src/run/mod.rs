//! Running a dispatch: its workgroups one after another, and their subgroups in turns from barrier to barrier.

mod collective;
mod memory;
mod subgroup;

use naga::{Barrier, BuiltIn};
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use self::memory::Memory;
use self::subgroup::{Stop, Subgroup};
use crate::code::{Input, Program};
use crate::finding::{Fault, Finding, Result};

/// The choices that WebGPU leaves to a device.
#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    /// Invocations in a subgroup: a power of two from 4 to 128.
    pub width: usize,
    /// Seeds the order of workgroups, who shares a subgroup, the turns that subgroups take, and the order of their
    /// lanes. With none, all go by index.
    pub shuffle: Option<u64>,
}

/// What a dispatch did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// Scalar operations, those on addresses and across a subgroup included. As on a GPU, an invocation that sits out
    /// a branch of its subgroup pays for it too.
    pub operations: u64,
    /// Bytes read from storage buffers.
    pub bytes_read: u64,
    /// Bytes written to storage buffers.
    pub bytes_written: u64,
    /// Bytes read from or written to workgroup memory.
    pub workgroup_bytes: u64,
    /// Atomic updates, in either memory. Their bytes are in none of the above.
    pub atomics: u64,
}

/// What the subgroups of a dispatch share.
struct Device<'a> {
    program: &'a Program,
    memories: Vec<Memory<'a>>,
    chance: Option<SmallRng>,
    counts: &'a mut Counts,
}

impl Program {
    /// Runs a dispatch on `bindings`, which are in the order of their numbers, and adds what it does to `counts`.
    pub fn run(
        &self,
        workgroups: [u32; 3],
        bindings: &mut [Vec<u8>],
        schedule: Schedule,
        counts: &mut Counts,
    ) -> Result<()> {
        assert!(schedule.width.is_power_of_two() && (4..=128).contains(&schedule.width), "{schedule:?}");
        let declared = self.memories.iter().filter(|declaration| declaration.binding.is_some()).count();
        if declared != bindings.len() {
            return Err(Finding::new(Fault::Invalid, format!("{declared} bindings were given {}", bindings.len())));
        }
        let memories = self.memories.iter().map(|declaration| {
            let bytes = declaration.binding.map_or_else(|| vec![0; declaration.bytes], |index| bindings[index].clone());
            Memory::new(self, declaration, bytes)
        });
        let chance = schedule.shuffle.map(SmallRng::seed_from_u64);
        let mut device = Device { program: self, memories: memories.collect(), chance, counts };
        device.dispatch(workgroups, schedule.width)?;
        for memory in device.memories {
            if let Some(index) = memory.declaration.binding {
                bindings[index] = memory.bytes;
            }
        }
        Ok(())
    }
}

/// The position of the `index`th point of a grid.
fn position(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}

impl Device<'_> {
    /// The numbers below `len`, in this schedule's order.
    fn order(&mut self, len: u32) -> Vec<u32> {
        let mut numbers: Vec<_> = (0..len).collect();
        self.chance.iter_mut().for_each(|chance| numbers.shuffle(chance));
        numbers
    }

    /// Never true without a shuffle.
    fn one_in(&mut self, cases: u32) -> bool {
        self.chance.as_mut().is_some_and(|chance| chance.random_ratio(1, cases))
    }

    fn dispatch(&mut self, workgroups: [u32; 3], width: usize) -> Result<()> {
        let (program, size) = (self.program, self.program.workgroup_size);
        let invocations: u32 = size.iter().product();
        let count = (invocations as usize).div_ceil(width);
        let lanes = |index: usize| width.min(invocations as usize - index * width);
        let mut subgroups: Vec<_> = (0..count).map(|index| Subgroup::new(program, lanes(index))).collect();
        for workgroup in self.order(workgroups.iter().product()) {
            let workgroup = position(workgroup, workgroups);
            let members = self.order(invocations);
            for (index, (subgroup, members)) in subgroups.iter_mut().zip(members.chunks(width)).enumerate() {
                subgroup.start(members, self.order(members.len() as u32));
                let built_in = |name, axis: usize, lane: usize| match name {
                    BuiltIn::LocalInvocationIndex => members[lane],
                    BuiltIn::LocalInvocationId => position(members[lane], size)[axis],
                    BuiltIn::GlobalInvocationId => workgroup[axis] * size[axis] + position(members[lane], size)[axis],
                    BuiltIn::WorkGroupId => workgroup[axis],
                    BuiltIn::NumWorkGroups => workgroups[axis],
                    BuiltIn::SubgroupInvocationId => lane as u32,
                    BuiltIn::SubgroupId => index as u32,
                    BuiltIn::SubgroupSize => width as u32,
                    BuiltIn::NumSubgroups => count as u32,
                    other => unreachable!("a compute shader has no {other:?}"),
                };
                for &(register, input) in &program.inputs {
                    subgroup.fill(register, |lane| match input {
                        Input::Constant(bits) => bits,
                        Input::BuiltIn { name, axis } => built_in(name, axis, lane).into(),
                        Input::Length { memory, offset, stride } => {
                            (self.memories[memory].bytes.len().saturating_sub(offset) / stride) as u64
                        }
                    });
                }
            }
            self.workgroup(&mut subgroups).map_err(|finding| {
                Finding::new(finding.fault, format!("in workgroup {workgroup:?}, {}", finding.message))
            })?;
        }
        Ok(())
    }

    fn workgroup(&mut self, subgroups: &mut [Subgroup]) -> Result<()> {
        self.memories.iter_mut().for_each(Memory::start_workgroup);
        loop {
            let mut running: Vec<_> = (0..subgroups.len()).rev().collect();
            let mut barrier = None;
            while !running.is_empty() {
                let last = running.len() - 1;
                let turn = self.chance.as_mut().map_or(last, |chance| chance.random_range(0..=last));
                let index = running[turn];
                match subgroups[index].run(self)? {
                    Stop::Paused => continue,
                    Stop::Barrier(memories) => barrier = Some((index, memories)),
                    Stop::Done => {}
                }
                running.swap_remove(turn);
            }
            let Some((index, memories)) = barrier else { return Ok(()) };
            if !subgroups.iter().all(|subgroup| subgroup.is_level_with(&subgroups[index])) {
                let finding = Finding::new(Fault::Divergence, "some subgroups do not reach this barrier");
                return Err(subgroups[index].locate(self.program, finding));
            }
            for memory in &mut self.memories {
                if memories.contains(if memory.is_workgroup() { Barrier::WORK_GROUP } else { Barrier::STORAGE }) {
                    memory.pass_barrier();
                }
            }
        }
    }
}

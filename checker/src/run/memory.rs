//! Buffers and workgroup memory, with a record of who used each location since the last barrier.
//!
//! A barrier starts a new *epoch*. Two accesses are unordered if different workgroups make them, or different
//! invocations in one epoch. So a race shows in whichever order the two happen to run.

use naga::{AddressSpace, StorageAccess};

use crate::code::{Declaration, Exemption, Program};
use crate::finding::{Fault, Finding, Result};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    Write,
    /// An atomic read, change and write.
    Update,
}

/// An invocation's index plus one, or one of the two below.
pub(super) type Who = u16;
const NOBODY: Who = 0;
pub(super) const SEVERAL: Who = Who::MAX;

/// Who makes an access, and at which instruction.
#[derive(Clone, Copy)]
pub(super) struct User {
    pub(super) who: Who,
    pub(super) at: usize,
}

/// The uses of one location. The arrays have an entry for each `Use`.
#[derive(Clone, Copy, Default)]
struct History {
    epoch: u32,
    in_epoch: [Who; 3],
    in_workgroup: [bool; 3],
    in_earlier_workgroups: [bool; 3],
    last_at: [u32; 3],
}

pub(super) struct Memory<'a> {
    program: &'a Program,
    pub(super) declaration: &'a Declaration,
    pub(super) bytes: Vec<u8>,
    /// Empty if nothing can write here.
    histories: Vec<History>,
    epoch: u32,
    /// The first epoch of the present workgroup.
    workgroup_epoch: u32,
}

impl<'a> Memory<'a> {
    pub(super) fn new(program: &'a Program, declaration: &'a Declaration, bytes: Vec<u8>) -> Memory<'a> {
        let is_written = declaration.space.access().contains(StorageAccess::STORE);
        let histories = vec![History::default(); if is_written { bytes.len() / declaration.grain } else { 0 }];
        Memory { program, declaration, bytes, histories, epoch: 0, workgroup_epoch: 0 }
    }

    pub(super) fn is_workgroup(&self) -> bool {
        self.declaration.space == AddressSpace::WorkGroup
    }

    pub(super) fn start_workgroup(&mut self) {
        self.epoch += 1;
        self.workgroup_epoch = self.epoch;
    }

    pub(super) fn pass_barrier(&mut self) {
        self.epoch += 1;
    }

    pub(super) fn read(&mut self, user: User, kind: Use, start: usize, len: usize) -> Result<u64> {
        self.note(user, kind, start, len, None)?;
        Ok(self.peek(start, len))
    }

    pub(super) fn write(&mut self, user: User, start: usize, len: usize, bits: u64) -> Result<()> {
        self.note(user, Use::Write, start, len, Some(bits))?;
        self.poke(start, len, bits);
        Ok(())
    }

    /// Races as a write would, and leaves the bytes as they are.
    pub(super) fn claim(&mut self, user: User, start: usize, len: usize) -> Result<()> {
        self.note(user, Use::Write, start, len, None)
    }

    fn peek(&self, start: usize, len: usize) -> u64 {
        self.bytes[start..start + len].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    /// Completes an update, which `read` has noted.
    pub(super) fn poke(&mut self, start: usize, len: usize, bits: u64) {
        self.bytes[start..start + len].copy_from_slice(&bits.to_le_bytes()[..len]);
    }

    fn note(&mut self, user: User, kind: Use, start: usize, len: usize, written: Option<u64>) -> Result<()> {
        let Declaration { name, grain, exemptions, .. } = self.declaration;
        if start + len > self.bytes.len() {
            let message = format!("byte {} of `{name}`, which has {}", start + len - 1, self.bytes.len());
            return Err(Finding::new(Fault::OutOfBounds, message));
        }
        if self.histories.is_empty() {
            return Ok(());
        }
        let (is_workgroup, shift) = (self.is_workgroup(), grain.trailing_zeros());
        for location in start >> shift..(start + len) >> shift {
            let history = self.histories[location].brought_to(self.epoch, self.workgroup_epoch, is_workgroup);
            let is_allowed = |other: Use| match (kind, other) {
                (Use::Read, Use::Read) | (Use::Update, Use::Update) => true,
                (Use::Read, Use::Update) | (Use::Update, Use::Read) => {
                    exemptions.contains(&Exemption::LoadDuringUpdate)
                }
                (Use::Write, Use::Write) => {
                    exemptions.contains(&Exemption::RepeatedWrite)
                        && written.is_some_and(|bits| bits == self.peek(start, len))
                }
                _ => false,
            };
            for other in [Use::Read, Use::Write, Use::Update] {
                if history.is_unordered(other, user.who) && !is_allowed(other) {
                    return Err(self.race(start, kind, other, &history));
                }
            }
            if is_workgroup && kind != Use::Write && !history.in_workgroup[Use::Write as usize] {
                let message = format!("a read of byte {start} of `{name}`, which nothing has written");
                return Err(Finding::new(Fault::Uninitialised, message));
            }
            let is_claim = kind == Use::Write && written.is_none();
            self.histories[location] = history.after(user, kind, !(is_claim && is_workgroup));
        }
        Ok(())
    }

    #[cold]
    fn race(&self, start: usize, kind: Use, other: Use, history: &History) -> Finding {
        let whose = if history.in_earlier_workgroups[other as usize] { "workgroup" } else { "invocation" };
        let name = &self.declaration.name;
        let message =
            format!("another {whose}'s {other:?} and this {kind:?} of byte {start} of `{name}` are unordered");
        let (_, span) = self.program.code[history.last_at[other as usize] as usize];
        Finding::new(Fault::Race, message).at(&self.program.text, span)
    }
}

impl History {
    fn brought_to(mut self, epoch: u32, workgroup_epoch: u32, is_workgroup_memory: bool) -> History {
        if self.epoch < workgroup_epoch {
            let used = std::mem::take(&mut self.in_workgroup);
            for (earlier, used) in self.in_earlier_workgroups.iter_mut().zip(used) {
                *earlier |= used && !is_workgroup_memory;
            }
        }
        if self.epoch != epoch {
            (self.epoch, self.in_epoch) = (epoch, [NOBODY; 3]);
        }
        self
    }

    fn is_unordered(&self, kind: Use, who: Who) -> bool {
        let other = self.in_epoch[kind as usize];
        self.in_earlier_workgroups[kind as usize] || other == SEVERAL || (other != NOBODY && other != who)
    }

    /// A use that is not `lasting` is forgotten at the next barrier.
    fn after(mut self, User { who, at }: User, kind: Use, lasting: bool) -> History {
        let users = &mut self.in_epoch[kind as usize];
        *users = if *users == NOBODY || *users == who { who } else { SEVERAL };
        self.in_workgroup[kind as usize] |= lasting;
        self.last_at[kind as usize] = at as u32;
        self
    }
}

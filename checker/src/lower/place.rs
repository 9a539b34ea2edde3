//! Pointers: the layout of types, indexing, loads and stores.

use std::ops::Range;

use naga::{ArraySize, BinaryOperator, Scalar, TypeInner};

use super::Lowering;
use crate::code::{Action, Address, Input, Instruction, Register};
use crate::finding::{Fault, Finding, Result};

#[derive(Clone)]
enum Root {
    Variable(Range<Register>),
    Memory(usize),
}

/// What a pointer points to: `base + offset` registers into a variable, or as many bytes into a memory.
#[derive(Clone)]
pub(super) struct Place {
    root: Root,
    base: Register,
    offset: usize,
    /// For a component of a vector in memory, the vector and its size.
    vector: Option<(Address, usize)>,
}

impl Place {
    pub(super) fn address(&self) -> Result<Address> {
        match self.root {
            Root::Memory(memory) => Ok(Address { memory, base: self.base, offset: self.offset }),
            Root::Variable(_) => Err(Finding::unsupported("the address of a private variable")),
        }
    }
}

impl Lowering<'_> {
    /// The offset and the size of each scalar in a type. An array without a length counts as one element.
    pub(super) fn scalars_in(&self, ty: &TypeInner) -> Vec<(usize, usize)> {
        let moved = |ty, by: u32| self.scalars_in(ty).into_iter().map(move |(at, bytes)| (at + by as usize, bytes));
        match *ty {
            TypeInner::Vector { size, scalar } => {
                (0..size as usize).map(|index| (index * scalar.width as usize, scalar.width as usize)).collect()
            }
            TypeInner::Array { base, size, stride } => {
                let len = if let ArraySize::Constant(len) = size { len.get() } else { 1 };
                (0..len).flat_map(|index| moved(self.inner(base), index * stride)).collect()
            }
            TypeInner::Struct { ref members, .. } => {
                members.iter().flat_map(|member| moved(self.inner(member.ty), member.offset)).collect()
            }
            _ => vec![(0, ty.size(self.module.to_ctx()) as usize)],
        }
    }

    /// The type behind a pointer.
    pub(super) fn pointee(&self, pointer: &TypeInner) -> TypeInner {
        pointer.pointer_base_type().expect("naga has validated it").inner_with(&self.module.types).clone()
    }

    pub(super) fn zero(&mut self, ty: &TypeInner) -> Vec<Register> {
        vec![self.code.constant(0); self.scalars_in(ty).len()]
    }

    pub(super) fn new_variable(&mut self, ty: &TypeInner, initial: Option<Vec<Register>>) -> Place {
        let initial = initial.unwrap_or_else(|| self.zero(ty));
        let variable = self.code.variable(initial.len());
        variable.clone().zip(initial).for_each(|(to, from)| self.code.store(to, from));
        Place { root: Root::Variable(variable), base: self.code.constant(0), offset: 0, vector: None }
    }

    pub(super) fn in_memory(&mut self, memory: usize) -> Place {
        Place { root: Root::Memory(memory), base: self.code.constant(0), offset: 0, vector: None }
    }

    /// The number of elements of the array or vector at `place`.
    pub(super) fn length(&mut self, place: &Place, ty: &TypeInner) -> Result<Register> {
        Ok(self.code.input(match *ty {
            TypeInner::Vector { size, .. } => Input::Constant(size as u64),
            TypeInner::Array { size: ArraySize::Constant(len), .. } => Input::Constant(len.get().into()),
            TypeInner::Array { size: ArraySize::Dynamic, stride, .. } => {
                Input::Length { memory: place.address()?.memory, offset: place.offset, stride: stride as usize }
            }
            _ => return Err(Finding::unsupported(ty)),
        }))
    }

    /// The scalars before a part of a value, whose index is known.
    pub(super) fn scalars_before(&self, ty: &TypeInner, index: usize) -> Result<usize> {
        match *ty {
            TypeInner::Vector { .. } => Ok(index),
            TypeInner::Array { base, .. } => Ok(index * self.scalars_in(self.inner(base)).len()),
            TypeInner::Struct { ref members, .. } => {
                Ok(members[..index].iter().map(|member| self.scalars_in(self.inner(member.ty)).len()).sum())
            }
            _ => Err(Finding::unsupported(ty)),
        }
    }

    /// The member or element of the `ty` at `place`.
    pub(super) fn part(&mut self, mut place: Place, ty: &TypeInner, index: Register) -> Result<Place> {
        let (known, in_memory) = (self.code.value_of(index), matches!(place.root, Root::Memory(_)));
        if let (TypeInner::Struct { members, .. }, Some(index)) = (ty, known) {
            let index = index as usize;
            place.offset += if in_memory { members[index].offset as usize } else { self.scalars_before(ty, index)? };
            return Ok(place);
        }
        let length = self.length(&place, ty)?;
        self.code.require(index, length, Fault::OutOfBounds);
        let stride = match *ty {
            TypeInner::Array { stride, .. } if in_memory => stride as usize,
            TypeInner::Vector { size, scalar } if in_memory => {
                place.vector = Some((place.address()?, size as usize * scalar.width as usize));
                scalar.width as usize
            }
            _ => self.scalars_before(ty, 1)?,
        };
        match known.zip(self.code.value_of(length)) {
            Some((index, length)) if index < length => place.offset += index as usize * stride,
            _ => {
                let stride = self.code.constant(stride as u64);
                let distance = self.code.binary(BinaryOperator::Multiply, Scalar::U32, index, stride)?;
                place.base = self.code.binary(BinaryOperator::Add, Scalar::U32, place.base, distance)?;
            }
        }
        Ok(place)
    }

    pub(super) fn load(&mut self, place: &Place, ty: &TypeInner) -> Vec<Register> {
        let scalars = self.scalars_in(ty).into_iter().enumerate();
        let load = |(index, (offset, bytes))| match place.root {
            Root::Variable(ref variable) if self.code.value_of(place.base) == Some(0) => {
                self.code.load(variable.start + place.offset + index)
            }
            Root::Variable(ref variable) => {
                let (to, variable) = (self.code.register(), variable.start + place.offset + index..variable.end);
                self.code.push(Instruction::Gather { to, variable, index: place.base });
                to
            }
            Root::Memory(memory) => {
                let address = Address { memory, base: place.base, offset: place.offset + offset };
                let to = self.code.register();
                self.code.push(Instruction::Access { address, bytes, action: Action::Load { to } });
                to
            }
        };
        scalars.map(load).collect()
    }

    pub(super) fn store(&mut self, place: &Place, ty: &TypeInner, value: &[Register]) {
        if let Some((address, bytes)) = place.vector {
            self.code.push(Instruction::Access { address, bytes, action: Action::Claim });
        }
        for (index, ((offset, bytes), &from)) in self.scalars_in(ty).into_iter().zip(value).enumerate() {
            match place.root {
                Root::Variable(ref variable) if self.code.value_of(place.base) == Some(0) => {
                    self.code.store(variable.start + place.offset + index, from);
                }
                Root::Variable(ref variable) => {
                    self.code.scatter(variable.start + place.offset + index..variable.end, place.base, from);
                }
                Root::Memory(memory) => {
                    let address = Address { memory, base: place.base, offset: place.offset + offset };
                    self.code.push(Instruction::Access { address, bytes, action: Action::Store { from } });
                }
            }
        }
    }
}

//! What the lanes of a subgroup do together: folds, shuffles and products of matrices.

use half::f16;
use naga::{CollectiveOperation, Scalar};
use rand::Rng;

use super::Device;
use super::memory::{SEVERAL, Use, User};
use super::subgroup::Subgroup;
use crate::arithmetic::{self, Word};
use crate::code::{Action, Collective, MatrixPlace, Register};
use crate::finding::{Fault, Finding, Result};

impl Subgroup {
    pub(super) fn collective(&mut self, device: &mut Device<'_>, collective: Collective) -> Result<()> {
        device.counts.operations += self.width as u64;
        let mut lanes = self.active.clone();
        lanes.sort_unstable();
        // A matrix's elements have no fixed owners.
        let user = User { who: SEVERAL, at: self.next - 1 };
        match collective {
            Collective::Fold { to, from, combine, kind, identity } => {
                let mut total = None;
                for &lane in &lanes {
                    let (before, own) = (total, self.get(from, lane));
                    let after = before.map_or(own, |before| arithmetic::once(combine, [before, own, 0]));
                    total = Some(after);
                    let is_exclusive = kind == CollectiveOperation::ExclusiveScan;
                    self.set(to, lane, if is_exclusive { before.unwrap_or(identity) } else { after });
                }
                if let (CollectiveOperation::Reduce, Some(total)) = (kind, total) {
                    self.fill(to, |_| total);
                }
            }
            Collective::Shuffle { to, from, lane: source } => {
                for &lane in &lanes {
                    // What comes from an idle or missing lane is arbitrary, and a shader may discard it.
                    let bits = match lanes.binary_search(&(self.get(source, lane) as usize)) {
                        Ok(index) => self.get(from, lanes[index]),
                        Err(_) => device.chance.as_mut().map_or(0, |chance| chance.random::<u32>().into()),
                    };
                    self.set(to, lane, bits);
                }
            }
            Collective::LoadMatrix { to, place } => {
                let (memory, bytes) = (&mut device.memories[place.address.memory], place.scalar.width.into());
                let element = |start| {
                    let bits = memory.read(user, Use::Read, start, bytes)?;
                    Ok(if place.scalar == Scalar::F16 { f16::read(bits).to_f32() } else { f32::read(bits) })
                };
                let matrix = self.starts(place)?.map(element).collect::<Result<_>>()?;
                self.keep_matrix(to, matrix);
                device.count_access(place.address.memory, Action::Load { to }, place.size.pow(2), bytes);
            }
            Collective::StoreMatrix { from, place } => {
                let (memory, bytes) = (&mut device.memories[place.address.memory], place.scalar.width.into());
                for (start, value) in self.starts(place)?.zip(self.matrix(from, place.size)?) {
                    let bits = if place.scalar == Scalar::F16 { f16::from_f32(value).bits() } else { value.bits() };
                    memory.write(user, start, bytes, bits)?;
                }
                device.count_access(place.address.memory, Action::Store { from }, place.size.pow(2), bytes);
            }
            Collective::MultiplyAdd { to, from: [a, b, c], size } => {
                let (a, b, mut sums) = (self.matrix(a, size)?, self.matrix(b, size)?, self.matrix(c, size)?);
                for (sums, row) in sums.chunks_mut(size).zip(a.chunks(size)) {
                    for (factor, line) in row.iter().zip(b.chunks(size)) {
                        sums.iter_mut().zip(line).for_each(|(sum, other)| *sum += factor * other);
                    }
                }
                self.keep_matrix(to, sums);
            }
        }
        Ok(())
    }

    /// An operand of an operation on matrices, which all lanes must reach with the same value.
    fn shared(&self, register: Register) -> Result<usize> {
        self.require_all_lanes()?;
        let value = self.get(register, 0);
        match (1..self.width).all(|lane| self.get(register, lane) == value) {
            true => Ok(value as usize),
            false => Err(Finding::new(Fault::Divergence, "the invocations of a subgroup name different matrices")),
        }
    }

    /// The first byte of each element, row by row.
    fn starts(&self, place: MatrixPlace) -> Result<impl Iterator<Item = usize> + use<>> {
        let (first, stride) = (self.shared(place.address.base)? + place.address.offset, self.shared(place.stride)?);
        let (down, across) = if place.row_major { (stride, 1) } else { (1, stride) };
        let (size, bytes) = (place.size, usize::from(place.scalar.width));
        Ok((0..size * size).map(move |index| first + (index / size * down + index % size * across) * bytes))
    }

    fn matrix(&self, register: Register, size: usize) -> Result<Vec<f32>> {
        let mut elements = self.matrices[self.shared(register)?].clone();
        elements.resize(size * size, 0.0);
        Ok(elements)
    }

    fn keep_matrix(&mut self, to: Register, elements: Vec<f32>) {
        let number = self.matrices.len() as u64;
        self.matrices.push(elements);
        self.fill(to, |_| number);
    }
}

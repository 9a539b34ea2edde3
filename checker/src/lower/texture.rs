//! Textures of one mip level. As a memory, one has a word each for its width, height, layers and mip levels, and then
//! the four words that a shader sees of each texel.

use naga::{BinaryOperator as B, Expression, Handle, Scalar};

use super::{Call, Lowering};
use crate::code::{Action, Address, Instruction, Register};
use crate::finding::{Fault, Result};

const TEXEL_BYTES: usize = 16;

/// The operands that name a texel.
pub(super) struct Texel {
    pub(super) image: Handle<Expression>,
    pub(super) coordinate: Handle<Expression>,
    pub(super) array_index: Option<Handle<Expression>>,
    pub(super) level: Option<Handle<Expression>>,
}

impl<'a> Lowering<'a> {
    pub(super) fn load_texel(&mut self, call: &mut Call<'a>, texel: Texel) -> Result<Vec<Register>> {
        let address = self.texel_address(call, texel)?;
        Ok(self.load_words(address).to_vec())
    }

    pub(super) fn store_texel(&mut self, call: &mut Call<'a>, texel: Texel, value: Handle<Expression>) -> Result<()> {
        let address = self.texel_address(call, texel)?;
        for (word, from) in self.scalars(call, value)?.into_iter().enumerate() {
            self.access_word(address, word, Action::Store { from });
        }
        Ok(())
    }

    fn access_word(&mut self, address: Address, word: usize, action: Action) {
        let address = Address { offset: address.offset + 4 * word, ..address };
        self.code.push(Instruction::Access { address, bytes: 4, action });
    }

    fn load_words(&mut self, address: Address) -> [Register; 4] {
        std::array::from_fn(|word| {
            let to = self.code.register();
            self.access_word(address, word, Action::Load { to });
            to
        })
    }

    /// Checks each coordinate against its own extent.
    fn texel_address(&mut self, call: &mut Call<'a>, texel: Texel) -> Result<Address> {
        let start = self.value(call, texel.image)?.into_place()?.address()?;
        let extents = self.load_words(start);
        let mut coordinates = self.scalars(call, texel.coordinate)?;
        coordinates.extend(texel.array_index.map(|layer| self.scalar(call, layer)).transpose()?);
        if let Some(level) = texel.level {
            let level = self.scalar(call, level)?;
            self.code.require(level, extents[3], Fault::OutOfBounds);
        }
        let mut index = self.code.constant(0);
        for (&coordinate, extent) in coordinates.iter().zip(extents).rev() {
            self.code.require(coordinate, extent, Fault::OutOfBounds);
            let before = self.code.binary(B::Multiply, Scalar::U32, index, extent)?;
            index = self.code.binary(B::Add, Scalar::U32, before, coordinate)?;
        }
        let stride = self.code.constant(TEXEL_BYTES as u64);
        Ok(Address { base: self.code.binary(B::Multiply, Scalar::U32, index, stride)?, offset: TEXEL_BYTES, ..start })
    }
}

//! From decompressed bytes to samples: byte order, predictors and packed bits.

use bytemuck::cast_slice_mut;

use super::running_sum::{Word, accumulate};
use crate::pixels::buffer::{vectorized, with_word};

/// What a block holds in place of its samples, so that it compresses better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Predictor {
    None = 1,
    /// The difference of each sample from that of the pixel before.
    Horizontal = 2,
    /// Each row split into planes of bytes, the most significant first, then differenced as bytes.
    Float = 3,
}

/// The rows of a block.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    /// Samples in a row.
    pub len: usize,
    /// Samples in a pixel.
    pub stride: usize,
    /// Bytes in a sample.
    pub size: usize,
}

pub(super) fn swap_bytes(block: &mut [u8], size: usize) {
    with_word!(size, W => cast_slice_mut::<u8, W>(block).iter_mut().for_each(|word| *word = word.swap_bytes()));
}

pub(super) fn undo_horizontal(block: &mut [u8], rows: Rows) {
    with_word!(rows.size, W => {
        for row in cast_slice_mut::<u8, W>(block).chunks_exact_mut(rows.len) {
            accumulate(row, rows.stride);
        }
    });
}

pub(super) fn undo_float(block: &mut [u8], rows: Rows, planes: &mut Vec<u8>) {
    for row in block.chunks_exact_mut(rows.len * rows.size) {
        planes.clear();
        planes.extend_from_slice(row);
        accumulate(planes, rows.stride);
        match rows.size {
            2 => join_planes::<u16, 2>(planes, cast_slice_mut(row)),
            4 => join_planes::<u32, 4>(planes, cast_slice_mut(row)),
            _ => join_planes::<u64, 8>(planes, cast_slice_mut(row)),
        }
    }
}

fn join_planes<W: Word, const SIZE: usize>(planes: &[u8], row: &mut [W]) {
    vectorized(
        #[inline(always)]
        || {
            let len = row.len();
            let planes: [&[u8]; SIZE] = std::array::from_fn(|plane| &planes[plane * len..][..len]);
            for (index, word) in row.iter_mut().enumerate() {
                *word = W::from_be_slice(&std::array::from_fn::<u8, SIZE, _>(|plane| planes[plane][index]));
            }
        },
    );
}

/// Widens samples of `bits` bits, most significant first, in rows that start on a byte.
pub(super) fn unpack_bits(packed: &[u8], bits: usize, rows: Rows, block: &mut [u8]) {
    let packed = packed.chunks_exact((rows.len * bits).div_ceil(8));
    if bits == 1 {
        // Masks are stored so, and are as large as their image.
        for (packed, row) in packed.zip(block.chunks_exact_mut(rows.len)) {
            let spread = |byte: u8| (u64::from(byte).wrapping_mul(0x8040_2010_0804_0201) >> 7) & 0x0101_0101_0101_0101;
            let (eights, rest) = row.as_chunks_mut::<8>();
            eights.iter_mut().zip(packed).for_each(|(eight, &byte)| *eight = spread(byte).to_le_bytes());
            rest.copy_from_slice(&spread(packed[packed.len() - 1]).to_le_bytes()[..rest.len()]);
        }
        return;
    }
    with_word!(rows.size, W => {
        for (packed, row) in packed.zip(cast_slice_mut::<u8, W>(block).chunks_exact_mut(rows.len)) {
            let (mut bytes, mut held, mut count) = (packed.iter(), 0u64, 0);
            for sample in row {
                while count < bits {
                    held = held << 8 | bytes.next().map_or(0, |&byte| u64::from(byte));
                    count += 8;
                }
                count -= bits;
                *sample = (held >> count & ((1 << bits) - 1)) as W;
            }
        }
    });
}

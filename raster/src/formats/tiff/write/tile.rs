//! From the samples of a window to a compressed tile.

use bytemuck::{cast_slice, cast_slice_mut};
use libdeflater::{CompressionLvl, Compressor};
use treefold::DType;

use crate::pixels::buffer::{Buffer, vectorized, with_word};

/// The next level takes a sixth longer, and saves nothing on imagery and 5% on a map of classes.
const LEVEL: i32 = 1;

/// Applies the predictor that suits the type, then Deflate.
pub(crate) struct TileEncoder {
    dtype: DType,
    tile: [usize; 2],
    compressor: Compressor,
    row: Buffer,
    planes: Buffer,
    predicted: Buffer,
}

impl TileEncoder {
    pub fn new(dtype: DType, tile: [usize; 2]) -> Self {
        let compressor = Compressor::new(CompressionLvl::new(LEVEL).unwrap_or_default());
        Self {
            dtype,
            tile,
            compressor,
            row: Buffer::default(),
            planes: Buffer::default(),
            predicted: Buffer::default(),
        }
    }

    /// `samples` are rows of `width`. The rest of the tile is padded.
    pub fn encode(&mut self, samples: &[u8], width: usize) -> Vec<u8> {
        let size = self.dtype.size();
        let row = self.row.resized::<u8>(self.tile[0] * size);
        let planes = self.planes.resized::<u8>(row.len());
        let predicted = self.predicted.resized::<u8>(self.tile[1] * row.len());
        row.fill(0);
        predicted.fill(0);
        for (samples, out) in samples.chunks_exact(width * size).zip(predicted.chunks_exact_mut(row.len())) {
            row[..samples.len()].copy_from_slice(samples);
            if self.dtype.is_float() {
                vectorized(
                    #[inline(always)]
                    || split_planes(row, size, planes),
                );
                write_differences(planes, 1, out);
            } else {
                write_differences(row, size, out);
            }
        }
        let mut tile = vec![0; self.compressor.zlib_compress_bound(predicted.len())];
        let len = self.compressor.zlib_compress(predicted, &mut tile).expect("the bound leaves room for any data");
        tile.truncate(len);
        tile
    }
}

/// Each word of `size` bytes less the one before it, little-endian.
fn write_differences(row: &[u8], size: usize, out: &mut [u8]) {
    with_word!(size, W => {
        let (row, out) = (cast_slice::<u8, W>(row), cast_slice_mut::<u8, W>(out));
        out[0] = row[0].to_le();
        for ((out, word), before) in out[1..].iter_mut().zip(&row[1..]).zip(row) {
            *out = word.wrapping_sub(*before).to_le();
        }
    });
}

/// Gathers the most significant byte of each sample, then the next, and so on.
#[inline(always)]
fn split_planes(row: &[u8], size: usize, planes: &mut [u8]) {
    with_word!(size, W => {
        let row = cast_slice::<u8, W>(row);
        for (index, plane) in planes.chunks_exact_mut(row.len()).enumerate() {
            let shift = 8 * (size - 1 - index);
            plane.iter_mut().zip(row).for_each(|(byte, word)| *byte = (word >> shift).to_le_bytes()[0]);
        }
    });
}

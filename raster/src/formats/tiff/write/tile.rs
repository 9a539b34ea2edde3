//! From the samples of a window to a compressed tile.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Description;
use super::compression::Compressor;
use crate::formats::tiff::predictor::Predictor;
use crate::pixels::buffer::{Buffer, vectorized, with_word};

/// Applies the predictor that suits the type, then the compression.
pub(crate) struct TileEncoder<'a> {
    description: &'a Description,
    compressor: Compressor,
    row: Buffer,
    planes: Buffer,
    predicted: Buffer,
}

impl<'a> TileEncoder<'a> {
    pub fn new(description: &'a Description) -> Self {
        let [row, planes, predicted] = Default::default();
        Self { description, compressor: Compressor::default(), row, planes, predicted }
    }

    /// `samples` are rows of `width`, aligned for their type. The rest of the tile is padded.
    pub fn encode(&mut self, samples: &[u8], width: usize) -> Vec<u8> {
        let &Description { dtype, tile, compression, .. } = self.description;
        let (size, predictor) = (dtype.size(), self.description.predictor());
        let row_bytes = tile[0] * size;
        if predictor == Predictor::None && samples.len() == tile[1] * row_bytes && cfg!(target_endian = "little") {
            return self.compressor.run(compression, samples, row_bytes);
        }
        let (padded, planes) = (self.row.resized::<u8>(row_bytes), self.planes.resized::<u8>(row_bytes));
        let predicted = self.predicted.resized::<u8>(tile[1] * row_bytes);
        padded.fill(0);
        predicted[samples.len() / (width * size) * row_bytes..].fill(0);
        vectorized(
            #[inline(always)]
            || {
                for (mut row, out) in samples.chunks_exact(width * size).zip(predicted.chunks_exact_mut(row_bytes)) {
                    if row.len() < row_bytes {
                        padded[..row.len()].copy_from_slice(row);
                        row = padded;
                    }
                    match predictor {
                        Predictor::None => write_words(row, size, out),
                        Predictor::Horizontal => write_differences(row, size, out),
                        Predictor::Float => {
                            split_planes(row, size, planes);
                            write_differences(planes, 1, out);
                        }
                    }
                }
            },
        );
        self.compressor.run(compression, predicted, row_bytes)
    }
}

/// Each word of `size` bytes, little-endian.
#[inline(always)]
fn write_words(row: &[u8], size: usize, out: &mut [u8]) {
    with_word!(size, W => {
        cast_slice_mut::<u8, W>(out).iter_mut().zip(cast_slice::<u8, W>(row)).for_each(|(out, word)| *out = word.to_le());
    });
}

/// Each word of `size` bytes less the one before it, little-endian.
#[inline(always)]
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

//! From the stored bytes of a block to its samples.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::blocks::TiffImage;
use super::codec::{Codec, Decompressor};
use super::encoding::Compression;
use super::long_strip::Strip;
use super::picture::{self, Frame};
use super::predictor::{self, Predictor};
use crate::Problem;
use crate::formats::image::Decoder;
use crate::pixels::buffer::Buffer;

/// Room for the headers and tables of a codec that fails to compress a block.
const CODEC_OVERHEAD: usize = 1 << 20;

pub(super) struct TiffDecoder {
    image: Arc<TiffImage>,
    decompressor: Decompressor,
    /// A block as stored.
    input: Buffer,
    /// A block half-way decoded.
    spare: Buffer,
    row: Vec<u8>,
}

impl Decoder for TiffDecoder {
    fn decode(&mut self, block: usize, out: &mut Buffer) -> Result<bool, Problem> {
        without_panics(|| self.decode_block(block, out)).map_err(|problem| match problem {
            Problem::Damaged(cause) => Problem::Damaged(format!("block {block}: {cause}")),
            other => other,
        })
    }
}

impl TiffDecoder {
    pub fn new(image: Arc<TiffImage>) -> Self {
        let [input, spare] = Default::default();
        Self { image, decompressor: Decompressor::default(), input, spare, row: Vec::new() }
    }

    fn decode_block(&mut self, block: usize, out: &mut Buffer) -> Result<bool, Problem> {
        let image = self.image.clone();
        if image.is_sparse(block) {
            return Ok(false);
        }
        let frame = Frame { layout: &image.layout, rows: image.layout.rows_in(block) };
        match &image.encoding.compression {
            &Compression::Bytes(codec, predictor) => {
                self.decompress(block, codec, out)?;
                self.restore(predictor, frame.rows, out);
            }
            Compression::Jpeg { tables, ycbcr } => {
                load(&image, block, &mut self.input)?;
                picture::jpeg(&self.input, tables, *ycbcr, frame, out)?;
            }
            Compression::WebP => {
                load(&image, block, &mut self.input)?;
                picture::webp(&self.input, frame, &mut self.spare, out)?;
            }
            &Compression::Lerc(codec) => {
                load(&image, block, &mut self.input)?;
                let room = self.spare.resized(largest_input(&image));
                let len = self.decompressor.run(codec, &self.input, room)?;
                picture::lerc(&room[..len], frame, out)?;
                // libtiff hands LERC the samples in the byte order of the file.
                if image.encoding.swapped_bytes {
                    predictor::swap_bytes(out, image.layout.dtype.size());
                }
            }
        }
        out.resize(frame.rows * image.layout.row_bytes());
        Ok(true)
    }

    /// Fills `out` with the stored rows of a block that lie within the image.
    fn decompress(&mut self, block: usize, codec: Codec, out: &mut Buffer) -> Result<(), Problem> {
        let image = &*self.image;
        let needed = image.layout.rows_in(block) * image.stored_row_bytes();
        if codec == Codec::None || image.cut_strips.is_some() {
            return read_rows(image, block, codec, out.resized(needed));
        }
        load(image, block, &mut self.input)?;
        // With room for the rows past the image's edge, the block is decoded to its end and its checksum.
        let room = out.resized(image.layout.block[1] * image.stored_row_bytes());
        let len = self.decompressor.run(codec, &self.input, room)?;
        if len < needed {
            return Err(Problem::damaged(format!("it holds {len} of its {needed} bytes")));
        }
        out.resize(needed);
        Ok(())
    }

    /// Turns `height` stored rows into samples.
    fn restore(&mut self, predictor: Predictor, height: usize, block: &mut Buffer) {
        let (encoding, rows) = (&self.image.encoding, self.image.rows());
        if encoding.is_packed() {
            std::mem::swap(block, &mut self.spare);
            let samples = block.resized(height * self.image.layout.row_bytes());
            return predictor::unpack_bits(&self.spare, encoding.bits, rows, samples);
        }
        if encoding.swapped_bytes && predictor != Predictor::Float {
            predictor::swap_bytes(block, rows.size);
        }
        match predictor {
            Predictor::None => {}
            Predictor::Horizontal => predictor::undo_horizontal(block, rows),
            Predictor::Float => predictor::undo_float(block, rows, &mut self.row),
        }
    }
}

/// More bytes than any codec needs for a block.
fn largest_input(image: &TiffImage) -> usize {
    image.layout.block_bytes() / 2 * 3 + CODEC_OVERHEAD
}

/// Reads a compressed block.
fn load(image: &TiffImage, block: usize, input: &mut Buffer) -> Result<(), Problem> {
    let extent = &image.extents[block];
    let len = (extent.end - extent.start).min(largest_input(image) as u64);
    image.storage.read(extent.start, input.resized(len as usize))?;
    order_bits(image, input);
    Ok(())
}

/// Reads a block that is not compressed, or is a piece of longer strips, straight into `out`.
fn read_rows(image: &TiffImage, block: usize, codec: Codec, out: &mut [u8]) -> Result<(), Problem> {
    let Some(strip_rows) = image.cut_strips else {
        image.storage.read(image.extents[block].start, out)?;
        order_bits(image, out);
        return Ok(());
    };
    let mut rest = &mut *out;
    for (extent, size, part) in image.pieces(block, strip_rows) {
        let piece;
        (piece, rest) = rest.split_at_mut((part.end - part.start) as usize);
        match codec {
            Codec::None => image.storage.read(extent.start + part.start, piece)?,
            _ => {
                let strip = Strip { storage: image.storage.clone(), codec, extent: extent.clone(), size };
                image.long_strips.read(&strip, part.start, piece)?;
            }
        }
    }
    order_bits(image, out);
    Ok(())
}

fn order_bits(image: &TiffImage, bytes: &mut [u8]) {
    if image.encoding.reversed_bits {
        bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
    }
}

/// Decoding libraries have been known to panic on damaged data.
fn without_panics<T>(decode: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Problem::damaged(format!("its decoder gave up: {}", message.unwrap_or("no reason given"))))
    })
}

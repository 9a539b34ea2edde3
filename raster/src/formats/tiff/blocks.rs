//! The tiles or strips of one TIFF image.

use std::ops::Range;
use std::sync::Arc;

use super::codec::Codec;
use super::decoder::TiffDecoder;
use super::directory::Directory;
use super::encoding::{Compression, Encoding};
use super::long_strip::LongStrips;
use super::predictor::Rows;
use super::tag;
use crate::Problem;
use crate::formats::image::{Decoder, Image, Layout};
use crate::storage::SharedStorage;

/// A block that must be decoded whole may be this large.
const LARGEST_BLOCK: u64 = 256 << 20;
/// A compressed strip larger than this is decoded piece by piece, which only one thread can do at a time.
const LONGEST_WHOLE_STRIP: u64 = 16 << 20;
/// No codec for plain bytes compresses this well. Zstandard, the best on a constant, reaches half of it.
const BEST_RATIO: u64 = 1 << 16;

pub(super) struct TiffImage {
    pub storage: SharedStorage,
    pub layout: Layout,
    pub encoding: Encoding,
    /// Where each stored block lies. Sparse ones are empty.
    pub extents: Vec<Range<u64>>,
    /// The height of the stored strips, where `layout` presents them in shorter pieces.
    pub cut_strips: Option<usize>,
    pub long_strips: LongStrips,
}

impl TiffImage {
    pub fn new(directory: &Directory) -> Result<Self, Problem> {
        let count = |tag, name: &str, default: Option<u64>| match directory.integer(tag)?.or(default) {
            Some(value @ 1..0x8000_0000) => Ok(value as usize),
            Some(value) => Err(Problem::damaged(format!("its {name} is {value}"))),
            None => Err(Problem::damaged(format!("it has no {name}"))),
        };
        let size = [count(tag::WIDTH, "width", None)?, count(tag::HEIGHT, "height", None)?];
        if !Layout::allows(size) {
            return Err(Problem::damaged(format!("it claims {} x {} pixels", size[0], size[1])));
        }
        let bands = count(tag::SAMPLES_PER_PIXEL, "number of bands", Some(1))?;
        if bands > u16::MAX.into() {
            return Err(Problem::damaged(format!("it claims {bands} bands")));
        }
        let planar = bands > 1 && directory.integer(tag::PLANAR_CONFIGURATION)? == Some(2);
        let encoding = Encoding::read(directory, planar)?;
        let tiled = directory.integer(tag::TILE_WIDTH)?.is_some();
        let block = if tiled {
            [count(tag::TILE_WIDTH, "tile width", None)?, count(tag::TILE_HEIGHT, "tile height", None)?]
        } else {
            let rows = directory.integer(tag::ROWS_PER_STRIP)?.filter(|&rows| rows > 0);
            [size[0], rows.unwrap_or(u64::MAX).min(size[1] as u64) as usize]
        };
        let layout = Layout { size, bands, dtype: encoding.dtype, block, planar };

        let row_bytes = block[0] as u64 * (layout.samples() * layout.dtype.size()) as u64;
        let block_bytes = row_bytes.saturating_mul(block[1] as u64);
        let cut = match encoding.compression {
            _ if tiled => false,
            Compression::Bytes(Codec::None, _) => block_bytes > LONGEST_WHOLE_STRIP / 8,
            Compression::Bytes(..) => block_bytes > LONGEST_WHOLE_STRIP && !encoding.reversed_bits,
            _ => false,
        };
        let too_large = || {
            let [width, height] = block;
            Problem::Unsupported(format!("a block of {width} x {height} pixels, above {} MiB,", LARGEST_BLOCK >> 20))
        };
        if (if cut { row_bytes } else { block_bytes }) > LARGEST_BLOCK {
            return Err(too_large());
        }

        let storage = directory.container.storage.clone();
        let long_strips = LongStrips::new(bands / layout.samples());
        let mut image = Self { storage, layout, encoding, extents: Vec::new(), cut_strips: None, long_strips };
        image.extents = image.read_extents(directory)?;
        // A piece cannot be partly sparse, so such strips stay whole.
        if cut && !image.extents.iter().any(Range::is_empty) {
            image.cut_strips = Some(block[1]);
            image.layout.block[1] = layout.strip_rows();
        } else if block_bytes > LARGEST_BLOCK {
            return Err(too_large());
        }
        Ok(image)
    }

    /// Every block is checked against the end of the file here, so that a truncated file fails before any work.
    fn read_extents(&self, directory: &Directory) -> Result<Vec<Range<u64>>, Problem> {
        let either = |tile_tag, strip_tag| match directory.integers(tile_tag)? {
            values if values.is_empty() => directory.integers(strip_tag),
            values => Ok(values),
        };
        let offsets = either(tag::TILE_OFFSETS, tag::STRIP_OFFSETS)?;
        let lengths = either(tag::TILE_BYTE_COUNTS, tag::STRIP_BYTE_COUNTS)?;
        let tiling = self.layout.tiling();
        let planes = self.layout.bands / self.layout.samples();
        let count = (tiling.columns() as u64 * tiling.rows() as u64).saturating_mul(planes as u64);
        let listed = offsets.len().min(lengths.len());
        if (listed as u64) < count {
            return Err(Problem::damaged(format!("it lists {listed} of its {count} blocks")));
        }
        let extent = |(block, (offset, mut len)): (usize, (u64, u64))| {
            if offset == 0 || len == 0 {
                return Ok(0..0);
            }
            let needed = self.layout.rows_in(block) as u64 * self.stored_row_bytes() as u64;
            match self.encoding.compression {
                Compression::Bytes(Codec::None, _) if len < needed => {
                    return Err(Problem::damaged(format!("block {block} has {len} of its {needed} bytes")));
                }
                Compression::Bytes(Codec::None, _) => len = needed,
                Compression::Bytes(..) if len < needed / BEST_RATIO => {
                    return Err(Problem::damaged(format!("block {block} has {len} bytes, which cannot hold {needed}")));
                }
                _ => {}
            }
            self.storage.check(offset, len).map(|()| offset..offset + len)
        };
        offsets.into_iter().zip(lengths).take(count as usize).enumerate().map(extent).collect()
    }

    pub fn is_sparse(&self, block: usize) -> bool {
        self.cut_strips.is_none() && self.extents[block].is_empty()
    }

    pub fn rows(&self) -> Rows {
        let stride = self.layout.samples();
        Rows { len: self.layout.block[0] * stride, stride, size: self.layout.dtype.size() }
    }

    pub fn stored_row_bytes(&self) -> usize {
        (self.rows().len as u64 * self.encoding.bits as u64).div_ceil(8) as usize
    }

    /// The stored strips that make up a block of cut strips, each with its size and the wanted bytes once it is
    /// decompressed.
    pub fn pieces(&self, block: usize, strip_rows: usize) -> impl Iterator<Item = (&Range<u64>, u64, Range<u64>)> {
        let (tiling, row_bytes) = (self.layout.tiling(), self.stored_row_bytes() as u64);
        let (plane, window) = (block / tiling.len(), tiling.window(block % tiling.len()));
        let strips = &self.extents[plane * self.layout.size[1].div_ceil(strip_rows)..];
        (window.y / strip_rows..window.bottom().div_ceil(strip_rows)).map(move |strip| {
            let top = strip * strip_rows;
            let [start, end] = [window.y.max(top) - top, (window.bottom() - top).min(strip_rows)];
            let size = (self.layout.size[1] - top).min(strip_rows) as u64 * row_bytes;
            (&strips[strip], size, start as u64 * row_bytes..end as u64 * row_bytes)
        })
    }
}

impl Image for TiffImage {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn decoder(self: Arc<Self>) -> Box<dyn Decoder> {
        Box::new(TiffDecoder::new(self))
    }

    #[cfg(feature = "threads")]
    fn expect(&self, blocks: &mut dyn Iterator<Item = usize>) {
        match (self.cut_strips, &self.encoding.compression) {
            (None, _) => self.storage.expect(&mut blocks.map(|block| self.extents[block].clone())),
            (Some(rows), Compression::Bytes(Codec::None, _)) => {
                let pieces = blocks.flat_map(|block| self.pieces(block, rows));
                self.storage
                    .expect(&mut pieces.map(|(strip, _, part)| strip.start + part.start..strip.start + part.end));
            }
            _ => {}
        }
    }

    fn verify(&self) -> Result<(), Problem> {
        let checksums = self.long_strips.verify();
        self.storage.verify().and(checksums)
    }

    fn rest(&self) {
        self.long_strips.clear();
        self.storage.rest();
    }
}

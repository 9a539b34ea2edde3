//! From the blocks of an image to the bands of a window.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::formats::image::{Decoder, Image};
use crate::pixels::buffer::{Buffer, vectorized, with_word};
use crate::pixels::cache::Cache;
use crate::{Plane, Problem, Window};

/// Decoded blocks that more than one window needs, by image and block number. Sparse ones are `None`.
pub(crate) type BlockCache = Arc<Cache<(usize, usize), Option<Buffer>>>;

/// Reads windows of one image on one thread.
pub(crate) struct Assembler {
    image: Arc<dyn Image>,
    decoder: Box<dyn Decoder>,
    cache: BlockCache,
    block: Buffer,
    /// For each band that is read, the sample that sparse blocks are made of.
    fills: Vec<[u8; 8]>,
}

impl Assembler {
    pub fn new(image: &Arc<dyn Image>, cache: &BlockCache, fills: Vec<[u8; 8]>) -> Self {
        let decoder = image.clone().decoder();
        Self { image: image.clone(), decoder, cache: cache.clone(), block: Buffer::default(), fills }
    }

    /// Reads `bands` (from 0) into the samples of as many `planes`.
    pub fn read(&mut self, window: Window, bands: &[usize], planes: &mut [Plane]) -> Result<(), Problem> {
        let layout = *self.image.layout();
        let tiling = layout.tiling();
        for plane in planes.iter_mut() {
            plane.samples_mut().resize(window.len() * layout.dtype.size());
        }
        let mut tiles: Vec<_> = tiling.touching(window).collect();
        if tiling.columns() > 1 && !window.x.is_multiple_of(layout.block[0]) {
            // Windows share blocks, and the last is this one's own to decode. So threads do not all wait for one.
            tiles.reverse();
        }
        for tile in tiles {
            let area = tiling.window(tile);
            if layout.planar {
                for (index, (band, plane)) in bands.iter().zip(planes.iter_mut()).enumerate() {
                    self.paste(band * tiling.len() + tile, area, window, &[0], index, std::slice::from_mut(plane))?;
                }
            } else {
                self.paste(tile, area, window, bands, 0, planes)?;
            }
        }
        Ok(())
    }

    /// Copies `samples` of each pixel of a block, which covers `area`, into `planes`, which cover `window` and are
    /// those of the read from `first` on.
    fn paste(
        &mut self,
        block: usize,
        area: Window,
        window: Window,
        samples: &[usize],
        first: usize,
        planes: &mut [Plane],
    ) -> Result<(), Problem> {
        let layout = *self.image.layout();
        let part = area.intersection(&window);
        let shared;
        let pixels = if part == area {
            let stored = self.decoder.decode(block, &mut self.block)?;
            if let [plane] = planes
                && stored
                && area == window
                && self.block.len() == plane.samples.len()
            {
                // The block is the plane: one band, and no padding.
                std::mem::swap(&mut self.block, plane.samples_mut());
                return Ok(());
            }
            stored.then_some(&self.block)
        } else {
            let key = (Arc::as_ptr(&self.image).addr(), block);
            shared = self.cache.get(key, area.height * layout.row_bytes(), || {
                let mut pixels = Buffer::default();
                self.decoder.decode(block, &mut pixels).map(|stored| stored.then_some(pixels))
            })?;
            shared.as_ref().as_ref()
        };

        let (stride, pitch) = (layout.samples(), layout.block[0] * layout.samples());
        let from = (part.y - area.y) * pitch + (part.x - area.x) * stride;
        let to = (part.y - window.y) * window.width + (part.x - window.x);
        with_word!(layout.dtype.size(), W => {
            for ((&sample, plane), fill) in samples.iter().zip(planes).zip(&self.fills[first..]) {
                let rows = cast_slice_mut::<u8, W>(plane.samples_mut())[to..].chunks_mut(window.width);
                let rows = rows.take(part.height).map(|row| &mut row[..part.width]);
                match pixels {
                    Some(pixels) => copy_rows(&cast_slice(pixels)[from + sample..], pitch, stride, rows),
                    None => rows.for_each(|row| row.fill(bytemuck::pod_read_unaligned(&fill[..size_of::<W>()]))),
                }
            }
        });
        Ok(())
    }
}

/// Fills each of `rows` with every `stride`th value from a row of `source`, whose rows lie `pitch` apart.
fn copy_rows<'a, W: Pod>(source: &[W], pitch: usize, stride: usize, rows: impl Iterator<Item = &'a mut [W]>) {
    vectorized(
        #[inline(always)]
        || {
            for (row, source) in rows.zip(source.chunks(pitch)) {
                match stride {
                    1 => row.copy_from_slice(&source[..row.len()]),
                    2 => gather::<W, 2>(source, row),
                    3 => gather::<W, 3>(source, row),
                    4 => gather::<W, 4>(source, row),
                    _ => row.iter_mut().zip(source.iter().step_by(stride)).for_each(|(to, from)| *to = *from),
                }
            }
        },
    );
}

/// A constant stride lets the compiler use shuffles.
#[inline(always)]
fn gather<W: Pod, const STRIDE: usize>(source: &[W], row: &mut [W]) {
    for (to, pixel) in row.iter_mut().zip(source.as_chunks::<STRIDE>().0) {
        *to = pixel[0];
    }
    // The source may end with the last wanted value, inside a pixel.
    let last = row.len() - 1;
    row[last] = source[last * STRIDE];
}

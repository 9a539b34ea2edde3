//! The windows and batches in which a source is read.

use super::{Feed, Layer, Source};
use crate::sources::raster::{WINDOW_BYTES, WINDOW_PIXELS};
use crate::{Tiling, Window};

impl Source {
    /// Windows that follow the stored blocks, in the pixels of the finest raster that is used.
    pub fn tiling(&self) -> Tiling {
        self.blocks_grouped(WINDOW_PIXELS.min(WINDOW_BYTES / self.pixel_bytes()))
    }

    /// The stored blocks, joined into windows of up to about `pixels`.
    pub(crate) fn blocks_grouped(&self, pixels: usize) -> Tiling {
        let feeds = self.feeds();
        // Following the largest blocks of the finest raster leaves the least to the cache.
        let lead = feeds
            .iter()
            .max_by_key(|feed| (feed.factors == [1, 1], feed.raster.0.image.layout().tiling().max_pixels()));
        let Window { width, height, .. } = self.whole.extent().scaled(self.split);
        let block = lead.map_or([width, 1], |feed| feed.raster.0.image.layout().block);
        Tiling::new([width, height], block).grouped(pixels).crop(self.crop.unrolled().scaled(self.split))
    }

    /// The pixels of the finest grid, across and down, in one of the values.
    #[cfg(feature = "zones")]
    pub(crate) fn split(&self) -> [usize; 2] {
        self.split
    }

    /// The windows of the finest grid that the box keeps, in the order in which they lie side by side.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Window> + Clone {
        self.crop.windows().map(|piece| piece.scaled(self.split))
    }

    /// Whether the pieces meet on the map, so that one transform places them all.
    pub(crate) fn is_continuous(&self) -> bool {
        self.crop.is_continuous()
    }

    /// The windows of the finest grid that, side by side, make `window` of ours.
    pub(crate) fn pieces_of(&self, window: Window) -> impl Iterator<Item = Window> + Clone {
        let parts = self.pieces().scan(0, move |start, piece| {
            let part = window.intersection(&Window { x: *start, y: 0, ..piece });
            let part = Window { x: part.x - *start + piece.x, y: part.y + piece.y, ..part };
            *start += piece.width;
            Some(part)
        });
        parts.filter(|part| !part.is_empty())
    }

    pub(crate) fn feeds(&self) -> Vec<Feed> {
        let mut feeds: Vec<Feed> = Vec::new();
        for (_, tap) in self.layers.iter().flat_map(Layer::used_taps) {
            match feeds.iter_mut().find(|feed| feed.serves(tap)) {
                Some(feed) if feed.bands.contains(&tap.band) => {}
                Some(feed) => feed.bands.push(tap.band),
                None => feeds.push(Feed { raster: tap.raster.clone(), bands: vec![tap.band], factors: tap.factors }),
            }
        }
        feeds
    }

    /// The size of one pixel in all the bands that are read.
    pub(crate) fn pixel_bytes(&self) -> usize {
        let taps = self.layers.iter().flat_map(Layer::used_taps);
        taps.map(|(_, tap)| tap.raster.dtype().size()).sum::<usize>().max(1)
    }

    /// The layers in groups that are best read one after the other: bands that have blocks of their own need not
    /// all be held at once.
    pub(crate) fn batches(&self, most_layers: usize) -> Vec<Self> {
        let apart = |layer: &Layer| layer.taps.len() == 1 && layer.taps[0].raster.0.image.layout().planar;
        let window_bytes = self.tiling().max_pixels().saturating_mul(self.pixel_bytes());
        let count = if self.layers.iter().all(apart) { window_bytes.div_ceil(2 * WINDOW_BYTES) } else { 1 };
        let batch = |layers: &[Layer]| {
            let batch =
                Self { finest: self.finest.clone(), split: self.split, ..Self::new(&self.whole, layers.to_vec()) };
            batch.cropped(self.crop.clone())
        };
        self.layers.chunks(self.layers.len().div_ceil(count).min(most_layers).max(1)).map(batch).collect()
    }
}

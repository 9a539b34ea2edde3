//! The windows and batches in which a source is read.

use std::collections::BTreeMap;

use super::{Feed, Layer, Source};
use crate::expression::Reach;
use crate::sources::raster::{WINDOW_BYTES, WINDOW_PIXELS};
use crate::{Tiling, Window};

/// The sides of a window are at least so many times its halo, which is read and computed again for each.
const HALOS: usize = 8;
/// Past this length, a side grows only to twice the halo.
const LONG_SIDE: usize = 1024;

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
        let block = widened(block, self.halo(), pixels);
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

    /// Those of one raster follow each other.
    pub(crate) fn feeds(&self) -> Vec<Feed> {
        let mut feeds: Vec<Feed> = Vec::new();
        for layer in &self.layers {
            for (input, reach) in layer.reads() {
                let tap = &layer.taps[input];
                let position = feeds.iter().position(|feed| feed.serves(tap, reach.pixel)).unwrap_or_else(|| {
                    let position = feeds.iter().position(|feed| feed.reads(&tap.raster)).unwrap_or(feeds.len());
                    feeds.insert(position, Feed::new(tap, reach));
                    position
                });
                feeds[position].add(tap.band, reach.halo);
            }
        }
        for feed in feeds.iter_mut().filter(|feed| feed.reach.halo != [0, 0]) {
            feed.period = self.ground().period(feed.reach.pixel[0]);
        }
        feeds
    }

    /// The most pixels, across and down, that are needed on each side of a window. Those of a coarser grid count as
    /// one each, since they cost no more.
    pub(crate) fn halo(&self) -> [usize; 2] {
        let halos = self.layers.iter().flat_map(Layer::stages).map(|stage| stage.reach.halo);
        halos.fold([0, 0], |most, halo| [most[0].max(halo[0]), most[1].max(halo[1])])
    }

    /// The bytes that a thread holds for a window: what it reads, and what it computes from that.
    pub(crate) fn window_bytes(&self) -> impl Fn(Window) -> usize + use<> {
        let mut bytes = BTreeMap::<Reach, usize>::new();
        // Layers are computed one after the other.
        for layer in &self.layers {
            let mut own = BTreeMap::<Reach, usize>::new();
            for stage in layer.stages() {
                let (sum, most) = (own.entry(stage.reach).or_default(), bytes.entry(stage.reach).or_default());
                *sum += stage.scratch_bytes;
                *most = (*most).max(*sum);
            }
        }
        let copies = if self.layers.iter().any(|layer| layer.program.is_some()) { 2 } else { 1 };
        for feed in self.feeds() {
            *bytes.entry(feed.reach).or_default() += copies * feed.bands.len() * feed.raster.dtype().size();
        }
        move |window| {
            let of_reach = |(reach, &bytes): (&Reach, &usize)| {
                reach.around(window).shape().into_iter().fold(bytes, usize::saturating_mul)
            };
            bytes.iter().map(of_reach).fold(0, usize::saturating_add)
        }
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

/// Blocks joined until a halo is small beside them. Strips that become tall are cut across, to about `pixels`.
fn widened(block: [usize; 2], halo: [usize; 2], pixels: usize) -> [usize; 2] {
    let least = halo.map(|halo| (HALOS * halo).min(LONG_SIDE).max(2 * halo));
    let [width, height] = [0, 1].map(|axis| least[axis].max(1).next_multiple_of(block[axis]));
    if height == block[1] { [width, height] } else { [width.min((pixels / height).max(least[0]).max(height)), height] }
}

//! The size of the tiles that a source is written in.

use crate::Source;
use crate::sources::source::Feed;

const SIDE: usize = 512;
/// TIFF wants both sides of a tile to be multiples of this.
const GRAIN: usize = 16;

/// Squares, unless an input is in strips so wide that `memory` cannot keep them for a row of squares. Each tile would
/// then decode them again, so the tiles are made lower, and as much wider.
pub(super) fn size_for(source: &Source, memory: usize) -> [usize; 2] {
    let [width, height] = [source.grid().width(), source.grid().height()].map(|side| side.next_multiple_of(GRAIN));
    let side = width.max(height).min(SIDE);
    let feeds = source.feeds();
    let strips = feeds
        .iter()
        .flat_map(Feed::images)
        .filter(|(layout, _)| layout.block[0] >= layout.size[0] && layout.block[1] < SIDE);
    // The cache has half of the memory, and threads may be in two rows of tiles at once.
    let rows = memory / 4 / strips.map(|(_, row_bytes)| row_bytes).sum::<usize>().max(1);
    if width <= side || rows >= side.min(height) {
        return [side; 2];
    }
    let rows = 1 << rows.max(GRAIN).ilog2();
    [width.min(SIDE * SIDE / rows), rows]
}

//! The size of the tiles that a source is written in. Each is also a window, which is read and computed with its halo.

use std::iter::successors;

use crate::sources::source::Feed;
use crate::{Source, Window};

pub(super) const SIDE: usize = 512;
const LONGEST_SIDE: usize = 2048;
/// TIFF wants both sides of a tile to be multiples of this.
const GRAIN: usize = 16;
/// About how many bytes of a window are computed in the time that one is decoded.
const DECODING: f64 = 4.0;

/// Squares, which grow with a wide halo. If an input is in strips so wide that `memory` cannot keep them for a row of
/// squares, each would decode them again, so the tiles take the lower shape that costs least.
pub(super) fn size_for(source: &Source, memory: usize) -> [usize; 2] {
    let (width, height) = (source.grid().width(), source.grid().height());
    let (feeds, window_bytes) = (source.feeds(), source.window_bytes());
    let bytes = |[width, height]: [usize; 2]| window_bytes(Window { x: 0, y: 0, width, height });
    // The cache has half of the memory, and windows the rest.
    let fits = |tile: &[usize; 2]| bytes(*tile) <= bytes([SIDE; 2]).max(memory / 2);
    // Threads may be in two rows of tiles at once. A strip that one tile takes whole passes the cache by.
    let are_strips_kept =
        |[columns, rows]: [usize; 2]| columns < width && strip_bytes(&feeds, 2 * rows.min(height)) <= memory / 2;

    let halo = source.halo().into_iter().fold(0, usize::max);
    let side = halves((2 * halo).next_power_of_two().min(LONGEST_SIDE), SIDE).find(|&side| fits(&[side; 2]));
    let side = side.unwrap_or(SIDE).min(width.max(height).next_multiple_of(GRAIN));
    if width <= side || are_strips_kept([side; 2]) {
        return [side; 2];
    }

    let cost_of_pixel = |tile: &[usize; 2]| {
        let [columns, rows] = [tile[0].min(width), tile[1].min(height)];
        let passes = if are_strips_kept(*tile) { 0 } else { width.div_ceil(columns) };
        let decoded = passes as f64 * strip_bytes(&feeds, rows) as f64 / (width * rows) as f64;
        bytes([columns, rows]) as f64 / (columns * rows) as f64 + DECODING * decoded
    };
    let shapes = halves(side, GRAIN).flat_map(|rows| {
        halves(side * side / rows, side).map(move |columns| [columns.min(width.next_multiple_of(GRAIN)), rows])
    });
    shapes.filter(fits).min_by(|a, b| cost_of_pixel(a).total_cmp(&cost_of_pixel(b))).unwrap_or([side; 2])
}

/// From `most` down to `least`.
fn halves(most: usize, least: usize) -> impl Iterator<Item = usize> {
    successors(Some(most), |len| Some(len / 2)).take_while(move |&len| len >= least)
}

/// The size of the strips that are read for so many rows. Lower tiles would not help with those as tall as a square.
fn strip_bytes(feeds: &[Feed], rows: usize) -> usize {
    let of_feed = |feed: &Feed| {
        let strips = feed.images().filter(|(layout, _)| layout.block[0] >= layout.size[0] && layout.block[1] < SIDE);
        let bytes = strips.map(|(layout, row_bytes)| feed.rows_read(rows, &layout).saturating_mul(row_bytes));
        bytes.fold(0, usize::saturating_add)
    };
    feeds.iter().map(of_feed).fold(0, usize::saturating_add)
}

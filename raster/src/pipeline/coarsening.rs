//! The windows that bring a source onto a coarser grid of the same extent.

use treefold::{DynArray, Resampling};

use super::job::Windows;
use crate::{Grid, Tiling, Window};

/// For each tile of the coarser grid, the pixels of the source whose centres lie in it. No two windows share a pixel.
pub(crate) struct Coarsening {
    from: [usize; 2],
    to: [usize; 2],
    tiles: Tiling,
}

impl Coarsening {
    /// Neither side of `to` is longer than that of `from`.
    pub fn new(from: &Grid, to: [usize; 2], tile: [usize; 2]) -> Self {
        Self { from: [from.width, from.height], to, tiles: Tiling::new(to, tile) }
    }

    pub fn tile(&self, index: usize) -> Window {
        self.tiles.window(index)
    }

    fn edge(&self, axis: usize, coarse: usize) -> usize {
        let (from, to) = (self.from[axis] as u128, self.to[axis] as u128);
        ((2 * coarse as u128 * from + to) / (2 * to)) as usize
    }
}

impl Windows for Coarsening {
    fn len(&self) -> usize {
        self.tiles.len()
    }

    fn get(&self, index: usize) -> Window {
        let tile = self.tile(index);
        let (x, y) = (self.edge(0, tile.x), self.edge(1, tile.y));
        Window { x, y, width: self.edge(0, tile.right()) - x, height: self.edge(1, tile.bottom()) - y }
    }

    fn pixels(&self) -> (usize, u64) {
        let largest = (0..self.len()).map(|index| self.get(index).len()).max();
        (largest.unwrap_or(0), self.from[0] as u64 * self.from[1] as u64)
    }
}

/// The pixels of a window at the size of its tile. NaN counts as no value.
pub(crate) fn shrunk(window: &DynArray, tile: Window, method: Resampling) -> treefold::Result<DynArray> {
    let window = if window.dtype().is_float() { window.with_nodata(f64::NAN)? } else { window.clone() };
    window.resize([tile.height, tile.width], method).to_array()
}

//! Memory for the last few rows of a strip.

use crate::Result;
use crate::array::Host;

/// What a loop takes of a row at once. Each row has room for so much more, so that no loop has a tail.
pub(super) const BLOCK_BYTES: usize = 256;
const CACHE_LINE: usize = 64;

/// Where some rows lie among [`Rings`], in elements.
#[derive(Clone, Copy, Default)]
pub(super) struct Ring {
    start: usize,
    pitch: usize,
    depth: usize,
}

impl Ring {
    /// Each row takes the place of the one that came `depth` before it.
    #[inline]
    pub(super) fn position(&self, row: usize) -> usize {
        self.start + row % self.depth * self.pitch
    }
}

/// Rings that follow each other in memory.
pub(super) struct Rings {
    pub(super) each: Vec<Ring>,
    words: Vec<u64>,
    size: usize,
}

impl Rings {
    /// A ring for each pair of rows and columns, of elements of `size` bytes.
    pub(super) fn new(size: usize, shapes: impl Iterator<Item = [usize; 2]>) -> Result<Rings> {
        let mut end = 0usize;
        let each = Vec::from_iter(shapes.map(|[depth, columns]| {
            // An odd number of lines keeps the rows in different sets of the cache.
            let (start, pitch) = (end, ((columns * size + BLOCK_BYTES).div_ceil(CACHE_LINE) | 1) * CACHE_LINE / size);
            end = end.saturating_add(depth.saturating_mul(pitch));
            Ring { start, pitch, depth }
        }));
        Ok(Rings { each, words: Host::zeroed_vec(end.saturating_mul(size) / 8 + CACHE_LINE / 8)?, size })
    }

    pub(super) fn bytes(&mut self) -> &mut [u8] {
        let skipped = self.words.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        &mut bytemuck::cast_slice_mut(&mut self.words)[skipped..]
    }

    /// The bytes from the start of a row on.
    pub(super) fn row(&mut self, ring: usize, row: usize) -> &mut [u8] {
        let start = self.each[ring].position(row) * self.size;
        &mut self.bytes()[start..]
    }
}

/// The rows that a row of windows covers, for a task that looks at each of their elements.
pub(super) struct Neighbours {
    pub(super) values: Rings,
    /// Empty if the planes have no mask.
    pub(super) mask: Rings,
    rows: usize,
}

impl Neighbours {
    pub(super) fn new(size: usize, window: [usize; 2], columns: usize, is_masked: bool) -> Result<Neighbours> {
        let shape = [window[0], columns + window[1] - 1];
        let mask = Rings::new(1, [if is_masked { shape } else { [1, 0] }].into_iter())?;
        Ok(Neighbours { values: Rings::new(size, [shape].into_iter())?, mask, rows: window[0] })
    }

    pub(super) fn room(&mut self, row: usize) -> (&mut [u8], &mut [u8]) {
        (self.values.row(0, row), self.mask.row(0, row))
    }

    /// If `row` is the last of a window, where each member of the first one lies among the values and in the mask.
    pub(super) fn positions(&self, row: usize, members: &[[usize; 2]]) -> Option<Vec<[usize; 2]>> {
        let (first, rings) = ((row + 1).checked_sub(self.rows)?, [self.values.each[0], self.mask.each[0]]);
        let starts = Vec::from_iter((first..=row).map(|row| rings.map(|ring| ring.position(row))));
        Some(members.iter().map(|&[row, column]| starts[row].map(|start| start + column)).collect())
    }
}

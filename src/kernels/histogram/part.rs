//! The buffer that a pass on the GPU counts into, and the counters on the way to it.

use std::ops::Range;

use super::pass::key_words;
use super::tuning::{Tuning, tuning};
use crate::gpu::{Buffer, Gpu};
use crate::numeric::Lane;
use crate::{Error, Result};

/// Words of the shader's `Table` before its cells.
pub(super) const HEADER: usize = 2;
/// One copy of a counter for each bank of workgroup memory.
const MAX_COPIES: u32 = 32;
/// Copies of a table fill at most 8 MiB.
const MAX_COPIED_WORDS: usize = 1 << 21;

/// The file that gives `count_quad`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Counters {
    Private,
    Shared,
    Cached,
    Direct,
    Collect,
}

/// The buffer that counts some of a rule's cells, and how it is filled.
pub(crate) struct Part {
    pub(super) cells: Range<usize>,
    pub(super) counters: Counters,
    /// Of each counter, wherever the counters keep them.
    pub(super) copies: u32,
    /// The keys that it has room for, after its counts.
    pub(super) room: usize,
    pub(crate) buffer: Buffer,
}

impl Part {
    /// For about `len` elements.
    pub(crate) fn counting(gpu: &Gpu, cells: Range<usize>, len: usize) -> Result<Part> {
        let (counters, copies) = choose_counters(gpu, &tuning(gpu), cells.len(), len);
        let buffer = gpu.zeroed(4 * (HEADER + cells.len() * stored_copies(counters, copies) as usize) as u64)?;
        Ok(Part { cells, counters, copies, room: 0, buffer })
    }

    /// Its one cell counts the keys that it is given.
    pub(crate) fn collecting(gpu: &Gpu, room: usize, lane: Lane) -> Result<Part> {
        let buffer = gpu.zeroed(4 * (HEADER + 1 + room * key_words(lane)) as u64)?;
        Ok(Part { cells: 0..1, counters: Counters::Collect, copies: 1, room, buffer })
    }

    /// The copies of the cells that are in the buffer.
    pub(crate) fn stored_copies(&self) -> u32 {
        stored_copies(self.counters, self.copies)
    }
}

fn stored_copies(counters: Counters, copies: u32) -> u32 {
    if counters == Counters::Direct { copies } else { 1 }
}

/// The words of one binding that are left for cells and keys.
pub(crate) fn max_words(gpu: &Gpu) -> usize {
    gpu.caps.max_binding as usize / 4 - HEADER
}

/// The most keys that a part can collect.
pub(crate) fn max_room(gpu: &Gpu, lane: Lane) -> usize {
    (max_words(gpu) - 1) / key_words(lane)
}

/// Checks that one part can see all of an array, as it must if no count goes to the host.
pub(crate) fn check_len(len: usize) -> Result<()> {
    u32::try_from(len).map(drop).map_err(|_| {
        Error::TooLarge(format!(
            "counts that stay on the device have 32 bits, too few for {len} elements; await the request"
        ))
    })
}

/// The counters for this many cells and about `len` elements, and the copies of each.
fn choose_counters(gpu: &Gpu, tuning: &Tuning, cells: usize, len: usize) -> (Counters, u32) {
    if cells < tuning.private_words as usize {
        (Counters::Private, 1)
    } else if cells <= tuning.shared_words as usize {
        let copies = (tuning.shared_words / cells as u32).min(MAX_COPIES).min(tuning.sweep.workgroup_size);
        (Counters::Shared, 1 << copies.ilog2())
    } else if tuning.table_copies == 0 {
        (Counters::Cached, 1)
    } else {
        // Every copy is read in the end, which must stay little beside the counting.
        let words = (len / 4).min(MAX_COPIED_WORDS).min(max_words(gpu));
        (Counters::Direct, ((words / cells) as u32).clamp(1, tuning.table_copies))
    }
}

/// The words that the counters declare in private or workgroup memory.
pub(super) fn declared_words(tuning: &Tuning, counters: Counters) -> u32 {
    match counters {
        Counters::Private => tuning.private_words,
        Counters::Shared => tuning.shared_words,
        Counters::Cached => 1 << tuning.shared_words.ilog2(),
        Counters::Direct | Counters::Collect => 0,
    }
}

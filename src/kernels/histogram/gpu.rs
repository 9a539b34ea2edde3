//! Counting on the GPU for the host. The table stays there from one source to the next.

use super::part::{HEADER, Part, max_room, max_words};
use super::pass::{Pass, key_of, key_words};
use super::rule::{Rule, Tally};
use crate::Result;
use crate::cpu::split;
use crate::exec::Source;
use crate::gpu::Gpu;
use crate::numeric::{KeyRange, Lane};

/// Counts on the GPU.
pub(super) struct Table {
    lane: Lane,
    pass: Pass,
    cells: usize,
    /// The keys that a part has room for, if the rule collects.
    room: Option<usize>,
    /// There are several only if the cells exceed a binding; each then takes its own dispatches.
    open: Vec<Part>,
    full: Vec<Part>,
    /// The elements that a part can see before a counter may overflow or a key find no room.
    capacity: u64,
    /// Those that the open parts have seen.
    seen: u64,
}

impl Table {
    pub(super) fn new(gpu: &Gpu, rule: &Rule, lane: Lane, nodata: KeyRange) -> Result<Table> {
        let (pass, max_room) = (Pass::new(gpu, rule, lane, nodata)?, max_room(gpu, lane));
        // Tying this to the size of a submit lets a device with tiny limits reach it.
        let countable = gpu.caps.work_per_submit.min(u32::MAX.into());
        let (room, capacity) = match *rule {
            Rule::Collect { room, .. } if room > max_room => (Some(max_room), max_room as u64),
            Rule::Collect { room, .. } => (Some(room), countable),
            _ => (None, countable),
        };
        Ok(Table { lane, pass, cells: rule.cells(), room, open: Vec::new(), full: Vec::new(), capacity, seen: 0 })
    }

    /// Records the counting of a source.
    pub(super) fn count(&mut self, gpu: &Gpu, source: &Source) -> Result<()> {
        for window in self.pass.windows(gpu, source, self.capacity)? {
            self.make_room(gpu, window.indices.len())?;
            self.open.iter().try_for_each(|part| self.pass.count(gpu, &window, part))?;
        }
        Ok(())
    }

    /// Opens new parts unless the open ones can see `len` more elements.
    fn make_room(&mut self, gpu: &Gpu, len: usize) -> Result<()> {
        if self.open.is_empty() || self.seen + len as u64 > self.capacity {
            self.full.append(&mut self.open);
            for cells in split(0..self.cells, max_words(gpu)) {
                self.open.push(match self.room {
                    Some(room) => Part::collecting(gpu, room, self.lane)?,
                    None => Part::counting(gpu, cells, len)?,
                });
            }
            self.seen = 0;
        }
        self.seen += len as u64;
        Ok(())
    }

    /// Adds the counts to `tally`, all but those of nodata.
    pub(super) async fn read_into(&self, gpu: &Gpu, tally: &mut Tally) -> Result<()> {
        for part @ Part { cells, room, buffer, .. } in self.full.iter().chain(&self.open) {
            let stored = cells.len() * part.stored_copies() as usize;
            let words: Vec<u32> = gpu.read(buffer, HEADER + stored + room * key_words(self.lane)).await?;
            let (counts, keys) = words[HEADER..].split_at(stored);
            if cells.start == 0 {
                tally.values += u64::from(words[0]);
                tally.nans += u64::from(words[1]);
            }
            for copy in counts.chunks(cells.len()) {
                tally.counts[cells.clone()].iter_mut().zip(copy).for_each(|(count, &more)| *count += u64::from(more));
            }
            tally.keys.extend(keys.chunks(key_words(self.lane)).take(counts[0] as usize).map(key_of));
        }
        Ok(())
    }
}

//! One thread's way through some lines, and its scratch memory.

use std::ops::Range;

use super::twin::{Block, Flag, Slots, State, Values, Wanted};
use super::words::{store, words_of};
use super::{FOLDED_WIDTH, Tile};
use crate::cpu::split;
use crate::exec::{BLOCK, CpuSource, Reader};
use crate::kernels::reduce::{Extents, Operator};

static ALL_LIVE: [Flag; BLOCK] = [1; BLOCK];

/// Room for a block in wider types.
#[derive(Default)]
struct Widened {
    words: Vec<u64>,
    #[cfg(target_arch = "wasm32")]
    flags: Vec<Flag>,
}

pub(super) struct Walk<'a> {
    operator: &'a Operator,
    reader: Reader<'a>,
    pub(super) slots: Slots,
    widened: Widened,
    results: Vec<u64>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(source: &'a CpuSource<'a>, operator: &'a Operator) -> Walk<'a> {
        Walk {
            operator,
            reader: source.reader(0..0),
            slots: Slots::default(),
            widened: Widened::default(),
            results: Vec::new(),
        }
    }

    /// The state of some runs of consecutive elements, whose positions count from `origin`. A whole array, a row and a
    /// segment all come here.
    pub(super) fn line(&mut self, runs: &mut dyn Iterator<Item = Range<usize>>, origin: usize) -> State {
        let Operator { twin, dtype, skip_nan, .. } = self.operator;
        let (mut state, mut has_slots) = (twin.identity(), false);
        while let Some(run) = runs.next() {
            // Merging slots that no element reaches would outweigh a short line.
            let width =
                if runs.size_hint().1 == Some(0) { (run.len() / 16).max(8).next_power_of_two() } else { FOLDED_WIDTH };
            self.reader.seek(run);
            while let Some(range) = self.reader.advance() {
                let first_position = (range.start - origin) as u64;
                let block = Block { reader: &self.reader, dtype: *dtype, skip_nan: *skip_nan, first_position };
                if self.reader.mask().is_none() && twin.take(&mut state, &block) {
                    continue;
                }
                if !std::mem::replace(&mut has_slots, true) {
                    self.slots.reset(&**twin, width.min(FOLDED_WIDTH));
                }
                self.add_block(first_position);
            }
        }
        if !has_slots {
            return state;
        }
        self.narrow_to(1);
        twin.merge(state, self.slots.first())
    }

    /// Sets the slots to the states of some rows of a tile, one for each column.
    pub(super) fn rows(
        &mut self,
        Extents { reduced, inner, .. }: Extents,
        folds: usize,
        tile: Tile,
        rows: Range<usize>,
    ) {
        let (width, slab_start) = (folds * tile.columns, tile.slab * reduced * inner);
        let rows_at_once = if tile.columns == inner { BLOCK / width * folds } else { 1 };
        self.slots.reset(&*self.operator.twin, width);
        for rows in split(rows, rows_at_once) {
            let first = rows.start * inner + tile.column;
            self.read(slab_start + first, rows.len() * tile.columns);
            self.add_block(first as u64);
        }
        self.narrow_to(tile.columns);
    }

    /// Computes the results of whole slabs, several at once: the same row of each goes side by side.
    pub(super) fn small_slabs(
        &mut self,
        Extents { reduced, inner, .. }: Extents,
        results: Range<usize>,
        out: &mut [u8],
    ) {
        let Operator { twin, skip_nan, .. } = self.operator;
        let width = (BLOCK / (reduced * inner) / 8 * 8 * inner).min(results.len());
        let element = |row: usize, slot: usize| ((slot / inner * reduced + row) * inner + slot % inner) as u16;
        let order: Vec<_> = (0..reduced).flat_map(|row| (0..width).map(move |slot| element(row, slot))).collect();
        let (mut words, mut mask) = (Vec::new(), Vec::new());
        #[cfg(not(target_arch = "wasm32"))]
        let mut floats = Vec::new();
        for (results, out) in split(results, width).zip(out.chunks_mut(width * self.operator.result_bytes())) {
            self.read(results.start * reduced, results.len() * reduced);
            let turned = match values(&self.reader, self.operator, &mut self.widened) {
                #[cfg(not(target_arch = "wasm32"))]
                Values::F32(values) => Values::F32(gather(values, &order, &mut floats)),
                Values::Words(values, flags) => Values::Words(
                    gather(values, &order, &mut words),
                    self.reader.mask().map_or(&ALL_LIVE, |_| gather(flags, &order, &mut mask)),
                ),
            };
            self.slots.reset(&**twin, width);
            twin.add_rows(&mut self.slots, turned, *skip_nan, 0);
            self.finish(width, out);
        }
    }

    /// Writes the results of the first slots, as many as `out` holds.
    pub(super) fn finish(&mut self, pitch: usize, out: &mut [u8]) {
        let (outputs, count) = (self.operator.text.outputs, self.slots.count());
        self.results.resize(count * outputs, 0);
        for (output, results) in self.results.chunks_mut(count).enumerate() {
            self.operator.twin.finish_slots(&self.slots, Wanted { output, pitch: pitch as u64 }, results);
        }
        if outputs > 1 {
            self.results = (0..count * outputs).map(|at| self.results[at % outputs * count + at / outputs]).collect();
        }
        store(self.operator.result, &self.results[..out.len() / self.operator.result.size()], out);
    }

    /// At most a block of elements.
    fn read(&mut self, start: usize, len: usize) {
        self.reader.seek(start..start + len);
        self.reader.advance();
    }

    fn add_block(&mut self, first_position: u64) {
        let values = values(&self.reader, self.operator, &mut self.widened);
        self.operator.twin.add_rows(&mut self.slots, values, self.operator.skip_nan, first_position);
    }

    fn narrow_to(&mut self, count: usize) {
        while self.slots.count() > count {
            self.operator.twin.halve(&mut self.slots);
        }
    }
}

fn values<'a>(reader: &'a Reader<'_>, operator: &Operator, widened: &'a mut Widened) -> Values<'a> {
    #[cfg(not(target_arch = "wasm32"))]
    if operator.dtype.lane() == crate::numeric::Lane::F32 && reader.mask().is_none() {
        return Values::F32(reader.values(0));
    }
    let flags = reader.mask();
    #[cfg(target_arch = "wasm32")]
    let flags = flags.map(|mask| {
        widened.flags.resize(mask.len(), 0);
        super::words::convert(mask, &mut widened.flags, Flag::from);
        &widened.flags[..]
    });
    Values::Words(words_of(reader, operator.dtype, &mut widened.words), flags.unwrap_or(&ALL_LIVE))
}

/// The last block may lack some slabs; the slots of those repeat its last element.
fn gather<'a, V: Copy>(values: &[V], order: &[u16], turned: &'a mut Vec<V>) -> &'a [V] {
    turned.clear();
    turned.extend(order.iter().map(|&index| values[usize::from(index).min(values.len() - 1)]));
    turned
}

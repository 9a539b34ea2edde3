//! Columns whose rows another kernel brings, one at a time.

use super::twin::{Flag, Slots, Values, Wanted};
use super::words::{convert, store};
use crate::exec::BLOCK;
use crate::kernels::reduce::Operator;

/// The states of at most a block of columns, for an operator with one output.
#[derive(Default)]
pub(crate) struct Columns {
    slots: Slots,
    flags: Vec<Flag>,
    results: Vec<u64>,
}

impl Columns {
    pub(crate) fn reset(&mut self, operator: &Operator, count: usize) {
        self.slots.reset(&*operator.twin, count);
        self.flags.clear();
        self.flags.resize(count, 1);
    }

    /// Either all rows have a mask, or none has.
    pub(crate) fn add_row(&mut self, operator: &Operator, row: usize, words: &[u64], mask: Option<&[u8]>) {
        convert(mask.unwrap_or_default(), &mut self.flags, Flag::from);
        operator.twin.add_rows(
            &mut self.slots,
            Values::Words(words, &self.flags),
            operator.skip_nan,
            (row * BLOCK) as u64,
        );
    }

    /// Writes a result for each column to the start of `out`.
    pub(crate) fn finish(&mut self, operator: &Operator, out: &mut [u8]) {
        self.results.resize(self.slots.count(), 0);
        operator.twin.finish_slots(&self.slots, Wanted { output: 0, pitch: BLOCK as u64 }, &mut self.results);
        store(operator.result, &self.results, out);
    }
}

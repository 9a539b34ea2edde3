//! The counting pass on the CPU. A block goes through vector loops, from elements to keys to cells, and then through
//! the only scalar one, which increments counters.
//!
//! No vector loop updates its output in place. That would compile to masked stores, which are very slow on AMD.

use std::hint::{black_box, select_unpredictable};
use std::ops::Range;

use bytemuck::Pod;

use super::estimate::{Coordinate, Estimate};
use super::rule::{Digits, NO_KEYS, Rule, Tally};
use crate::cpu::simd;
use crate::exec::{BLOCK, CpuSource, Reader};
use crate::numeric::{DType, KeyRange, Lane};

/// The cell of an element that is not counted.
const NO_CELL: u32 = u32::MAX;
/// Marks an estimated cell that a comparison must confirm.
const UNSURE: u32 = 1 << 31;
/// Elements that share one test for a shortcut.
const STRETCH: usize = 32;
/// Increments of one counter wait for each other, so a small table has this many copies of each.
const COPIES: usize = 4;
/// With its copies, a table of this many cells fills half of an L1 cache.
const SMALL_TABLE: usize = 512;
/// Up to this many ranges, trying each in a vector loop beats a search.
const FEW_RANGES: usize = 8;
/// Keys that take each step of a search together, so that their loads overlap.
const SEARCHES: usize = 8;

/// A key of 32 or 64 bits.
trait Key: Pod + Ord + Into<u64> {
    fn narrow(key: u64) -> Self;
    /// `(self - first) >> shift`, where that fits.
    fn digit(self, first: Self, shift: u32) -> u32;
    /// The key of the float with these bits.
    fn of_float(bits: Self) -> Self;
    /// The float that has this key.
    fn approximate(self) -> f32;
}

macro_rules! keys {
    ($($key:ty: $signed:ty, $float:ty;)*) => {$(
        impl Key for $key {
            #[inline(always)]
            fn narrow(key: u64) -> Self {
                key as $key
            }

            #[inline(always)]
            fn digit(self, first: Self, shift: u32) -> u32 {
                self.wrapping_sub(first).wrapping_shr(shift) as u32
            }

            #[inline(always)]
            fn of_float(bits: Self) -> Self {
                bits ^ ((bits.cast_signed() >> (Self::BITS - 1)) | <$signed>::MIN).cast_unsigned()
            }

            #[inline(always)]
            fn approximate(self) -> f32 {
                let flip = (!self.cast_signed() >> (Self::BITS - 1)) | <$signed>::MIN;
                <$float>::from_bits(self ^ flip.cast_unsigned()) as f32
            }
        }
    )*};
}

keys! {
    u32: i32, f32;
    u64: i64, f64;
}

/// One thread's counters.
pub(super) struct Table {
    /// `1 << copy_bits` for each cell, and then spares that take what is not counted.
    counters: Vec<u64>,
    copy_bits: u32,
    keys: Vec<u64>,
    values: u64,
    nans: u64,
}

impl Table {
    pub(super) fn new(rule: &Rule) -> Table {
        let copy_bits = if rule.cells() <= SMALL_TABLE { COPIES.ilog2() } else { 0 };
        let counters = vec![0; (rule.cells() << copy_bits) + STRETCH];
        Table { counters, copy_bits, keys: Vec::new(), values: 0, nans: 0 }
    }

    pub(super) fn count(&mut self, source: &CpuSource<'_>, range: Range<usize>, rule: &Rule, nodata: KeyRange) {
        let (dtype, reader) = (source.dtype(0), source.reader(range));
        match dtype.lane().is_wide() {
            true => self.count_blocks(reader, rule, nodata, dtype, wide_keys),
            false => self.count_blocks(reader, rule, nodata, dtype, narrow_keys),
        }
    }

    /// Adds the counts to `tally`, all but those of nodata.
    pub(super) fn empty_into(mut self, tally: &mut Tally) {
        let first = tally.values == 0 && self.copy_bits == 0;
        if first {
            // A large table is mostly pages that nothing has touched, and it is cheapest to leave them so.
            self.counters.truncate(tally.counts.len());
            tally.counts = self.counters;
        } else {
            let cells = tally.counts.iter_mut().zip(self.counters.chunks(1 << self.copy_bits));
            cells.for_each(|(count, copies)| *count += copies.iter().sum::<u64>());
        }
        tally.keys.append(&mut self.keys);
        tally.values += self.values;
        tally.nans += self.nans;
    }

    fn count_blocks<K: Key>(
        &mut self,
        mut reader: Reader<'_>,
        rule: &Rule,
        nodata: KeyRange,
        dtype: DType,
        load_keys: fn(&Reader<'_>, DType, &mut [K]),
    ) {
        let (mut keys, mut found, mut cells) = ([K::zeroed(); BLOCK], [0; BLOCK], [0; BLOCK]);
        let ranges = [numbers(dtype.lane()), nodata];
        while let Some(block) = reader.advance() {
            let (len, padded) = (block.len(), block.len().next_multiple_of(STRETCH));
            let (keys, found, cells) = (&mut keys[..padded], &mut found[..padded], &mut cells[..padded]);
            load_keys(&reader, dtype, &mut keys[..len]);
            cells[len..].fill(NO_CELL);
            simd(
                #[inline(always)]
                || {
                    find_cells(rule, keys, found);
                    match reader.mask() {
                        Some(mask) => {
                            self.leave_out(keys, found, &mut cells[..len], ranges, mask.iter().map(|&live| live != 0))
                        }
                        None => self.leave_out(keys, found, &mut cells[..len], ranges, (0..len).map(|_| true)),
                    }
                    match *rule {
                        Rule::Collect { room, .. } => self.collect(keys, cells, room),
                        _ => self.increment(cells),
                    }
                },
            );
        }
    }

    /// Copies the cells that were `found`, but for the elements that are masked, NaN or nodata, and counts the kinds.
    #[inline(always)]
    fn leave_out<K: Key>(
        &mut self,
        keys: &[K],
        found: &[u32],
        cells: &mut [u32],
        [numbers, nodata]: [KeyRange; 2],
        mask: impl Iterator<Item = bool>,
    ) {
        let (is_number, is_nodata) = (holds::<K>(numbers), holds::<K>(nodata));
        let (mut values, mut nans) = (0u32, 0u32);
        for (((&key, &found), cell), live) in keys.iter().zip(found).zip(cells).zip(mask) {
            let counts = live & is_number(key) & !is_nodata(key);
            values += u32::from(counts);
            nans += u32::from(live & !is_number(key));
            *cell = if counts { found } else { NO_CELL };
        }
        self.values += u64::from(values);
        self.nans += u64::from(nans);
    }

    #[inline(always)]
    fn increment(&mut self, cells: &[u32]) {
        let (counters, copy_bits) = (&mut self.counters[..], self.copy_bits);
        let spare = (counters.len() - STRETCH) as u32;
        let counter_of = |cell: u32, lane: usize| {
            let lane = lane as u32;
            (cell.wrapping_shl(copy_bits) | (lane & ((1 << copy_bits) - 1))).min(spare + lane)
        };
        for stretch in cells.as_chunks::<STRETCH>().0 {
            if stretch.iter().fold(0, |differences, cell| differences | (cell ^ stretch[0])) == 0 {
                counters[counter_of(stretch[0], 0) as usize] += STRETCH as u64;
                continue;
            }
            let mut chosen = [0; STRETCH];
            for lane in 0..STRETCH {
                chosen[lane] = counter_of(stretch[lane], lane);
            }
            // Left in vector registers, they would be taken out one by one, which is slower than loading them.
            for &counter in black_box(&chosen) {
                counters[counter as usize] += 1;
            }
        }
    }

    #[inline(always)]
    fn collect<K: Key>(&mut self, keys: &[K], cells: &[u32], room: usize) {
        for (keys, cells) in keys.as_chunks::<STRETCH>().0.iter().zip(cells.as_chunks::<STRETCH>().0) {
            if cells.iter().fold(NO_CELL, |common, cell| common & cell) == NO_CELL {
                continue;
            }
            let (mut kept, mut count) = ([0; STRETCH], 0);
            for (&key, &cell) in keys.iter().zip(cells) {
                kept[count % STRETCH] = key.into();
                count += usize::from(cell != NO_CELL);
            }
            self.counters[0] += count as u64;
            self.keys.extend(&kept[..count.min(room - self.keys.len())]);
        }
    }
}

/// The keys that are not NaN.
pub(crate) fn numbers(lane: Lane) -> KeyRange {
    match lane.is_float() {
        true => KeyRange { first: lane.key(f64::NEG_INFINITY.into()), last: lane.key(f64::INFINITY.into()) },
        false => KeyRange { first: 0, last: lane.all_ones() },
    }
}

#[inline(always)]
fn holds<K: Key>(range: KeyRange) -> impl Fn(K) -> bool {
    let (first, last) = (K::narrow(range.first), K::narrow(range.last));
    move |key| (first <= key) & (key <= last)
}

#[inline(always)]
fn convert<T: Copy, K>(values: &[T], keys: &mut [K], key_of: impl Fn(T) -> K) {
    for (key, &value) in keys.iter_mut().zip(values) {
        *key = key_of(value);
    }
}

fn narrow_keys(reader: &Reader<'_>, dtype: DType, keys: &mut [u32]) {
    let signed = |value: i32| (value ^ i32::MIN).cast_unsigned();
    simd(
        #[inline(always)]
        || match dtype {
            DType::Bool | DType::U8 => convert(reader.values::<u8>(0), keys, u32::from),
            DType::U16 => convert(reader.values::<u16>(0), keys, u32::from),
            DType::U32 => keys.copy_from_slice(reader.values(0)),
            DType::I8 => convert(reader.values::<i8>(0), keys, |value| signed(value.into())),
            DType::I16 => convert(reader.values::<i16>(0), keys, |value| signed(value.into())),
            DType::I32 => convert(reader.values(0), keys, signed),
            _ => convert(reader.values(0), keys, u32::of_float),
        },
    );
}

fn wide_keys(reader: &Reader<'_>, dtype: DType, keys: &mut [u64]) {
    simd(
        #[inline(always)]
        || match dtype {
            DType::U64 => keys.copy_from_slice(reader.values(0)),
            DType::I64 => convert(reader.values::<i64>(0), keys, |value| (value ^ i64::MIN).cast_unsigned()),
            _ => convert(reader.values(0), keys, u64::of_float),
        },
    );
}

#[inline(always)]
fn find_cells<K: Key>(rule: &Rule, keys: &[K], cells: &mut [u32]) {
    match rule {
        Rule::Edges { starts, estimate: Some(estimate) } => estimate_cells(estimate, starts, keys, cells),
        Rule::Edges { starts, .. } => search(starts, |&start| start, keys, cells),
        Rule::Digits(Digits { ranges, shift, cells_per_range }) => {
            digits(ranges, *shift, *cells_per_range as u32, keys, cells)
        }
        // Only whether an element has a cell matters, and this shift keeps every digit far from `NO_CELL`.
        Rule::Collect { ranges, .. } => digits(ranges, 8 * size_of::<K>() as u32 - 1, 0, keys, cells),
    }
}

/// The last of the bounds that does not exceed each key; 0 if all do.
#[inline(always)]
fn search<B, K: Key>(bounds: &[B], key_of: impl Fn(&B) -> u64, keys: &[K], found: &mut [u32]) {
    for (keys, found) in keys.as_chunks::<SEARCHES>().0.iter().zip(found.as_chunks_mut::<SEARCHES>().0) {
        let (mut at, mut left) = ([0; SEARCHES], bounds.len());
        while left > 1 {
            let half = left / 2;
            for (at, &key) in at.iter_mut().zip(keys) {
                *at = select_unpredictable(key_of(&bounds[*at + half]) <= key.into(), *at + half, *at);
            }
            left -= half;
        }
        *found = at.map(|at| at as u32);
    }
}

#[inline(always)]
fn digits<K: Key>(ranges: &[KeyRange], shift: u32, cells_per_range: u32, keys: &[K], cells: &mut [u32]) {
    match ranges.len() {
        0..=1 => digits_in_few::<K, 1>(ranges, shift, cells_per_range, keys, cells),
        2..=4 => digits_in_few::<K, 4>(ranges, shift, cells_per_range, keys, cells),
        5..=FEW_RANGES => digits_in_few::<K, FEW_RANGES>(ranges, shift, cells_per_range, keys, cells),
        _ => {
            search(ranges, |range| range.first, keys, cells);
            for (cell, &key) in cells.iter_mut().zip(keys) {
                *cell = cell_in(ranges[*cell as usize], *cell * cells_per_range, shift, key, NO_CELL);
            }
        }
    }
}

#[inline(always)]
fn digits_in_few<K: Key, const N: usize>(
    ranges: &[KeyRange],
    shift: u32,
    cells_per_range: u32,
    keys: &[K],
    cells: &mut [u32],
) {
    let ranges: [KeyRange; N] = std::array::from_fn(|index| ranges.get(index).copied().unwrap_or(NO_KEYS));
    for (cell, &key) in cells.iter_mut().zip(keys) {
        let mut found = NO_CELL;
        for (index, &range) in ranges.iter().enumerate() {
            found = cell_in(range, index as u32 * cells_per_range, shift, key, found);
        }
        *cell = found;
    }
}

#[inline(always)]
fn cell_in<K: Key>(range: KeyRange, first_cell: u32, shift: u32, key: K, otherwise: u32) -> u32 {
    let cell = first_cell.wrapping_add(key.digit(K::narrow(range.first), shift));
    select_unpredictable(holds(range)(key), cell, otherwise)
}

#[inline(always)]
fn estimate_cells<K: Key>(estimate: &Estimate, starts: &[u64], keys: &[K], cells: &mut [u32]) {
    /// Adding this to a smaller whole number leaves that number in the low bits.
    const UNITS: f32 = (1 << 23) as f32;
    let Estimate { scale, offset, margin, .. } = *estimate;
    let (first, last) = (K::narrow(estimate.keys.first), K::narrow(estimate.keys.last));
    let top = starts.len() as f32 - 0.5;
    let cell_at = |coordinate: f32| {
        let position = coordinate * scale + offset;
        let position = if position > 0.5 { position } else { 0.5 };
        let position = if position < top { position } else { top };
        let whole = position.floor();
        ((whole + UNITS).to_bits() - UNITS.to_bits()) | if position - whole < margin { UNSURE } else { 0 }
    };
    match estimate.coordinate {
        Coordinate::Value => convert(keys, cells, |key| cell_at(key.max(first).min(last).approximate())),
        Coordinate::Key { shift } => {
            convert(keys, cells, |key| cell_at(key.max(first).min(last).digit(first, shift).cast_signed() as f32));
        }
    }
    for (keys, cells) in keys.as_chunks::<STRETCH>().0.iter().zip(cells.as_chunks_mut::<STRETCH>().0) {
        if cells.iter().fold(0, |marks, cell| marks | cell) & UNSURE != 0 {
            confirm(starts, keys, cells);
        }
    }
}

fn confirm<K: Key>(starts: &[u64], keys: &[K], cells: &mut [u32]) {
    for (cell, &key) in cells.iter_mut().zip(keys) {
        let estimated = *cell & !UNSURE;
        *cell = estimated - u32::from(key.into() < starts[estimated as usize]);
    }
}

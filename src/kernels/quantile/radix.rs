//! Cutting ranges of keys by their leading digit, and reading the subranges back from a pass.

use crate::kernels::histogram::{Digits, Rule, Tally, numbers};
use crate::numeric::KeyRange;
use crate::{DType, Error, Result, Scalar};

/// The bits that a pass settles. Its table then fits an L2 cache, and 32-bit keys take two passes.
pub(super) const DIGIT_BITS: u32 = 16;
/// A table has up to `1 << TABLE_BITS` cells, so beyond 64 ranges a pass settles fewer bits of each.
const TABLE_BITS: u32 = 22;
/// But never fewer than this.
pub(super) const MIN_DIGIT_BITS: u32 = 4;
/// Sorting this many keys takes about as long as clearing and scanning a table.
pub(super) const FEW_KEYS: u64 = 1 << 13;

/// A range of keys, and how many values it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Subrange {
    pub(super) keys: KeyRange,
    pub(super) count: u64,
}

/// The keys of the values of a type.
///
/// Those of floats start at -∞, which puts -0 at the start of a cell and +0 beside it until the last digit.
pub(super) fn keys_of(dtype: DType) -> KeyRange {
    let lane = dtype.lane();
    if dtype.is_float() {
        return numbers(lane);
    }
    let (least, greatest) = dtype.integer_range();
    let key = |value: i128| lane.key(Scalar::from_lane_bits(value as u64, lane));
    KeyRange { first: key(least), last: key(greatest) }
}

/// The low bits of a key that say nothing, because its value was widened from 16 bits.
pub(super) fn idle_bits(dtype: DType) -> u32 {
    match dtype {
        DType::F16 => 13,
        DType::BF16 => 16,
        _ => 0,
    }
}

/// The bits that tell the keys of a range apart.
pub(super) fn bits_in(keys: KeyRange) -> u32 {
    u64::BITS - (keys.last - keys.first).leading_zeros()
}

pub(super) fn digit_bits(ranges: usize) -> u32 {
    TABLE_BITS.saturating_sub(ranges.next_power_of_two().ilog2()).clamp(MIN_DIGIT_BITS, DIGIT_BITS)
}

pub(super) fn digits(dtype: DType, ranges: Vec<KeyRange>) -> Digits {
    let widest = ranges.iter().map(|keys| keys.last - keys.first).max().unwrap_or(0);
    let shift = match dtype.size() {
        ..=2 => idle_bits(dtype),
        _ => bits_in(KeyRange { first: 0, last: widest }).saturating_sub(digit_bits(ranges.len())),
    };
    Digits { ranges, shift, cells_per_range: (widest >> shift) as usize + 1 }
}

/// The rule of the first pass, over `len` elements if that is known.
pub(super) fn first_rule(dtype: DType, len: Option<usize>) -> Rule {
    let ranges = vec![keys_of(dtype)];
    match len {
        Some(room) if room as u64 <= FEW_KEYS && dtype.size() > 1 => Rule::Collect { ranges, room },
        _ => Rule::Digits(digits(dtype, ranges)),
    }
}

/// Calls `visit` for the subranges of the rule's ranges that hold values, in ascending order.
pub(super) fn for_each_subrange(dtype: DType, rule: &Rule, tally: &Tally, visit: &mut dyn FnMut(Subrange)) {
    let Rule::Digits(Digits { ranges, shift, cells_per_range }) = rule else {
        for run in tally.keys.chunk_by(u64::eq) {
            visit(Subrange { keys: KeyRange { first: run[0], last: run[0] }, count: run.len() as u64 });
        }
        return;
    };
    let zero = dtype.lane().key(0.0.into());
    for (range, counts) in ranges.iter().zip(tally.counts.chunks(*cells_per_range)) {
        for (cell, &count) in (0u64..).zip(counts).filter(|&(_, &count)| count > 0) {
            let first = range.first.saturating_add(cell << shift);
            let keys = match idle_bits(dtype) {
                0 => KeyRange { first, last: first.saturating_add((1 << shift) - 1).min(range.last) },
                // The cell has one value. The idle bits of its key are ones if it is negative, and zeros if not.
                _ if first < zero => KeyRange { first, last: first },
                _ => KeyRange { first: first + 1, last: first + 1 },
            };
            visit(Subrange { keys, count });
        }
    }
}

/// Checks that a later pass found as many values, in all or in some range, as the passes before it.
pub(super) fn check_unchanged(found: u64, expected: u64) -> Result<()> {
    match found == expected {
        true => Ok(()),
        false => Err(Error::Argument(format!(
            "every pass must see the same data, but this one found {found} values where an earlier one found {expected}"
        ))),
    }
}

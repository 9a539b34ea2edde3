//! Stable radix sorts of words by their bits from `floor` up. Below it they ascend already where those are equal.

use std::ops::Range;

use crate::cpu::{CHUNK, Cpu, TOUCH, hot, simd};
use crate::kernels::sort::order::Word;

const DIGIT_BITS: u32 = 11;
const DIGITS: usize = 1 << DIGIT_BITS;
/// So few are sorted by comparison.
const FEW: usize = 2048;
/// Only leading bits are sorted by digits: so many more than tell the items apart if they are spread evenly. The few
/// that agree in them all are then sorted by themselves. Items that are not a bucket's may be crowded, as floats are.
const SPARE_BITS_OF_BUCKET: u32 = 5;
const SPARE_BITS: u32 = 13;
/// The leading bits from which a table tells an item's bucket, and the items that a bucket is meant to have.
const CELL_BITS: u32 = 16;
const BUCKET: usize = 1 << 13;
const SAMPLES_IN_BUCKET: u16 = 32;
/// The most that one thread sorts in one step, and within its caches.
pub(in crate::kernels::sort) const LONGEST_ALONE: usize = 4 * CHUNK;
/// Roughly, for each item.
pub(super) const OPERATIONS: u64 = 8 * TOUCH;

/// Counts of digits, and then the places of the next items that have them.
pub(super) type Places = [u32; DIGITS];

fn extremes<W: Word>(items: &[W]) -> (W, W) {
    simd(
        #[inline(always)]
        || items.iter().fold((items[0], items[0]), |(least, greatest), &item| (least.min(item), greatest.max(item))),
    )
}

/// Moves the items into the order of a digit below `digits`, and leaves where each digit's items end.
#[inline(never)]
fn spread<W: Word>(from: &[W], to: &mut [W], places: &mut Places, digits: usize, digit: impl Fn(W) -> usize) {
    places[..digits].fill(0);
    simd(
        #[inline(always)]
        move || {
            for &item in from {
                places[digit(item) % DIGITS] += 1;
            }
            places[..digits].iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
            for &item in from {
                let (digit, place) = (digit(item) % DIGITS, places[digit(item) % DIGITS]);
                places[digit] = place + 1;
                to[place as usize] = item;
            }
        },
    );
}

/// On one thread. `spare` is at least as long.
pub(super) fn sort<W: Word>(items: &mut [W], spare: &mut [W], floor: u32, places: &mut Places) {
    sort_by_leading_bits(items, spare, floor, places, SPARE_BITS);
}

fn sort_by_leading_bits<W: Word>(items: &mut [W], spare: &mut [W], floor: u32, places: &mut Places, spare_bits: u32) {
    if items.len() <= FEW {
        return items.sort_unstable();
    }
    let (least, greatest) = extremes(items);
    // Clearing the bits below the floor keeps them from borrowing.
    let least = least ^ (least & W::cut_from(((1u128 << floor) - 1) as u64));
    let (top, widest) = ((greatest - least).bit_length().max(floor), (items.len().ilog2() - 1).min(DIGIT_BITS));
    let passes = (top - floor).min(items.len().ilog2() + spare_bits).div_ceil(widest);
    let width = (top - floor).div_ceil(passes.max(1)).min(widest);
    let bottom = top.saturating_sub(passes * width).max(floor);
    let (mut from, mut to) = (&mut spare[..items.len()], &mut *items);
    match passes % 2 {
        0 => (from, to) = (to, from),
        _ => from.copy_from_slice(to),
    }
    for shift in (0..passes).map(|pass| bottom + pass * width) {
        let mask = (1 << width) - 1;
        spread(from, to, places, mask + 1, move |item| ((item - least) >> shift).low_bits() & mask);
        (from, to) = (to, from);
    }
    if bottom > floor {
        let ties = items.chunk_by_mut(|&a, &b| (a - least) >> bottom == (b - least) >> bottom);
        hot(|| ties.filter(|tie| tie.len() > 1).for_each(|tie| sort(tie, spare, floor, places)));
    }
}

/// On all threads. Each chunk is put in the order of its items' buckets; then each bucket's items are collected and sorted.
pub(super) async fn sort_long<W: Word>(cpu: &Cpu, items: &mut [W], spare: &mut [W], floor: u32) {
    let mut unsorted = Vec::from_iter(Some(0..items.len()));
    while let Some(range) = unsorted.pop() {
        let crowded = sort_buckets(cpu, &mut items[range.clone()], &mut spare[..range.len()], floor).await;
        unsorted.extend(crowded.into_iter().map(|bucket| range.start + bucket.start..range.start + bucket.end));
    }
}

/// The bucket of each cell up to the `last`, so that buckets are about equally full by a sample.
///
/// The first cell and the last have buckets of their own. So every bucket has a narrower range than all the items.
fn buckets_of_cells<W: Word>(items: &[W], last: usize, cell: impl Fn(W) -> usize) -> Vec<u16> {
    let (wanted, mut counts) = ((items.len() / BUCKET).clamp(1, DIGITS / 2 - 2), vec![0u16; last + 1]);
    let samples = wanted * usize::from(SAMPLES_IN_BUCKET);
    items.iter().step_by((items.len() / samples) | 1).take(samples).for_each(|&item| counts[cell(item)] += 1);
    let (mut bucket, mut filled) = (0, 0);
    for (cell, count) in counts.iter_mut().enumerate() {
        if cell > 0 && (cell == 1 || cell == last || (filled > 0 && filled + *count > SAMPLES_IN_BUCKET)) {
            (bucket, filled) = (bucket + 1, 0);
        }
        filled += std::mem::replace(count, bucket);
    }
    counts
}

/// Returns the buckets that are too long for one thread, and so still to be sorted.
async fn sort_buckets<W: Word>(cpu: &Cpu, mut items: &mut [W], spare: &mut [W], floor: u32) -> Vec<Range<usize>> {
    // Longer chunks leave the cache, but keep the pieces of a bucket from being very many.
    let chunk = (2 * CHUNK).max(items.len() / 1024);
    let (mut least, mut greatest) = (items[0], items[0]);
    let widen = |found: (W, W)| (least, greatest) = (least.min(found.0), greatest.max(found.1));
    cpu.run(items.chunks(chunk), chunk as u64, &extremes, widen).await;
    if (least ^ greatest) >> floor == W::zeroed() {
        return Vec::new();
    }
    let shift = (greatest - least).bit_length().saturating_sub(CELL_BITS).max(floor);
    let cell = move |item: W| ((item >> shift) - (least >> shift)).low_bits();
    let (buckets, mut ends) = (buckets_of_cells(items, cell(greatest), cell), Vec::<Box<Places>>::new());
    let order = |(from, to): (&[W], &mut [W])| {
        let (mut places, buckets) = (Box::new([0; DIGITS]), &buckets[..]);
        spread(from, to, &mut places, DIGITS, move |item| buckets[cell(item)].into());
        places
    };
    cpu.run(items.chunks(chunk).zip(spare.chunks_mut(chunk)), 2 * TOUCH * chunk as u64, &order, |places| {
        ends.push(places)
    })
    .await;

    let pieces = |bucket: usize| {
        let piece =
            move |ends: &Places| bucket.checked_sub(1).map_or(0, |before| ends[before] as usize)..ends[bucket] as usize;
        spare.chunks(chunk).zip(&ends).map(move |(chunk, ends)| &chunk[piece(ends)])
    };
    let (mut tasks, mut crowded, mut start) = (Vec::<Vec<(usize, &mut [W])>>::new(), Vec::new(), 0);
    let mut in_task = usize::MAX;
    for bucket in 0..DIGITS {
        let len = pieces(bucket).map(<[W]>::len).sum();
        if in_task >= CHUNK {
            in_task = 0;
            tasks.push(Vec::new());
        }
        tasks
            .last_mut()
            .into_iter()
            .for_each(|task| task.push((bucket, items.split_off_mut(..len).unwrap_or_default())));
        crowded.extend((len > LONGEST_ALONE).then_some(start..start + len));
        (start, in_task) = (start + len, in_task + len);
    }
    let finish = |task: Vec<(usize, &mut [W])>| {
        let (mut spare, mut places) = (Vec::new(), [0; DIGITS]);
        for (bucket, items) in task {
            pieces(bucket).fold(0, |start, piece| {
                items[start..start + piece.len()].copy_from_slice(piece);
                start + piece.len()
            });
            if items.len() <= LONGEST_ALONE {
                spare.resize(spare.len().max(items.len()), W::zeroed());
                sort_by_leading_bits(items, &mut spare, floor, &mut places, SPARE_BITS_OF_BUCKET);
            }
        }
    };
    cpu.run(tasks.into_iter(), OPERATIONS * CHUNK as u64, &finish, drop).await;
    crowded
}

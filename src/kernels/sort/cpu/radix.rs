//! Stable radix sorts of words by their bits from `floor` up. Below it they ascend already where those are equal.

use std::ops::Range;

use crate::cpu::{CHUNK, Cpu, TOUCH, hot, simd};
use crate::kernels::sort::order::Word;

const DIGIT_BITS: u32 = 11;
const DIGITS: usize = 1 << DIGIT_BITS;
/// So few are sorted by comparison.
const FEW: usize = 128;
/// The leading bits that are sorted by digits. Few items agree in them all, and those are then sorted by themselves.
const LEADING_BITS: u32 = 3 * DIGIT_BITS;
/// The most that one thread sorts in one step, and within its caches.
pub(super) const LONGEST_ALONE: usize = 4 * CHUNK;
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
#[inline(always)]
fn spread<W: Word>(from: &[W], to: &mut [W], places: &mut Places, digits: usize, digit: impl Fn(W) -> usize) {
    places[..digits].fill(0);
    from.iter().for_each(|&item| places[digit(item) % DIGITS] += 1);
    places[..digits].iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
    for &item in from {
        let place = &mut places[digit(item) % DIGITS];
        to[*place as usize] = item;
        *place += 1;
    }
}

/// On one thread. `spare` is at least as long.
pub(super) fn sort<W: Word>(items: &mut [W], spare: &mut [W], floor: u32, places: &mut Places) {
    if items.len() <= FEW {
        return items.sort_unstable();
    }
    let (least, greatest) = extremes(items);
    let top = (least ^ greatest).bit_length().max(floor);
    let bottom = top.saturating_sub(LEADING_BITS).max(floor);
    let passes = (top - bottom).div_ceil((items.len().ilog2() - 1).clamp(8, DIGIT_BITS));
    let width = (top - bottom).div_ceil(passes.max(1));
    let (mut from, mut to) = (&mut spare[..items.len()], &mut *items);
    match passes % 2 {
        0 => (from, to) = (to, from),
        _ => from.copy_from_slice(to),
    }
    for shift in (0..passes).map(|pass| bottom + pass * width) {
        simd(
            #[inline(always)]
            || spread(from, to, places, 1 << width, |item| (item >> shift).low_bits() & ((1 << width) - 1)),
        );
        (from, to) = (to, from);
    }
    if bottom > floor {
        let ties = items.chunk_by_mut(|&a, &b| (a ^ b) >> bottom == W::zeroed());
        hot(|| ties.filter(|tie| tie.len() > 1).for_each(|tie| sort(tie, spare, floor, places)));
    }
}

/// On all threads. Each chunk is put in the order of the leading digit; then each digit's items are collected and sorted.
pub(super) async fn sort_long<W: Word>(cpu: &Cpu, items: &mut [W], spare: &mut [W], floor: u32) {
    let mut unsorted = Vec::from_iter(Some(0..items.len()));
    while let Some(range) = unsorted.pop() {
        let crowded = sort_buckets(cpu, &mut items[range.clone()], &mut spare[..range.len()], floor).await;
        unsorted.extend(crowded.into_iter().map(|bucket| range.start + bucket.start..range.start + bucket.end));
    }
}

/// Returns the buckets that are too long for one thread, and so still to be sorted.
async fn sort_buckets<W: Word>(cpu: &Cpu, mut items: &mut [W], spare: &mut [W], floor: u32) -> Vec<Range<usize>> {
    // Longer chunks leave the cache, but keep the pieces of a bucket from being very many.
    let chunk = (2 * CHUNK).max(items.len() / 1024);
    let (mut least, mut greatest) = (items[0], items[0]);
    let widen = |found: (W, W)| (least, greatest) = (least.min(found.0), greatest.max(found.1));
    cpu.run(items.chunks(chunk), chunk as u64, &extremes, widen).await;
    let digit_at = |shift: u32| move |item: W| (item >> shift).low_bits().wrapping_sub((least >> shift).low_bits());
    let mut shift = (least ^ greatest).bit_length().saturating_sub(DIGIT_BITS).max(floor);
    while shift > floor && digit_at(shift - 1)(greatest) < DIGITS {
        shift -= 1;
    }
    let (digit, mut ends) = (digit_at(shift), Vec::<Box<Places>>::new());
    if digit(greatest) == 0 {
        return Vec::new();
    }
    let order = |(from, to): (&[W], &mut [W])| {
        let mut places = Box::new([0; DIGITS]);
        simd(
            #[inline(always)]
            || spread(from, to, &mut places, DIGITS, digit),
        );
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
        crowded.extend((len > LONGEST_ALONE && shift > floor).then_some(start..start + len));
        (start, in_task) = (start + len, in_task + len);
    }
    let finish = |task: Vec<(usize, &mut [W])>| {
        let (mut spare, mut places) = (Vec::new(), [0; DIGITS]);
        for (bucket, items) in task {
            pieces(bucket).fold(0, |start, piece| {
                items[start..start + piece.len()].copy_from_slice(piece);
                start + piece.len()
            });
            if items.len() <= LONGEST_ALONE && shift > floor {
                spare.resize(spare.len().max(items.len()), W::zeroed());
                sort(items, &mut spare, floor, &mut places);
            }
        }
    };
    cpu.run(tasks.into_iter(), OPERATIONS * CHUNK as u64, &finish, drop).await;
    crowded
}

//! The first pass over keys of 32 bits, on the CPU, in a form that can spare the second.
//!
//! The keys that share their leading digit form a page, and a page keeps the trailing digits too. Once that takes too
//! much memory, the pages furthest from the wanted ranks, as they stand so far, keep only their count. If a rank ends
//! up in one of those, the second pass runs as it otherwise would, so the order of the data never changes a result.

use std::ops::Range;

use super::page::{DIGITS, Page};
use crate::DType;
use crate::cpu::simd;
use crate::exec::{BLOCK, CpuSource};
use crate::kernels::histogram::Tally;
use crate::kernels::quantile::radix::keys_of;
use crate::numeric::KeyRange;

/// The leading digit given to the elements that are masked, NaN or nodata.
const LEFT_OUT: u32 = DIGITS as u32;
/// Stands for every page that has no key yet. It is always full, so the first key takes the slow path.
const UNOPENED: u32 = 0;

#[derive(Debug, Clone, PartialEq)]
pub(in crate::kernels::quantile) struct KeptKeys {
    dtype: DType,
    /// For each leading digit, its place among the pages.
    places: Vec<u32>,
    pages: Vec<Page>,
    nans: u64,
    /// The probabilities that are wanted, [`spread`] and in ascending order.
    targets: Vec<f64>,
    /// What the pages could give up, and the most that this may be.
    bytes: usize,
    budget: usize,
}

// No target is NaN.
impl Eq for KeptKeys {}

/// Maps probabilities to a scale on which the share of a sample below a value is equally uncertain everywhere.
fn spread(probability: f64) -> f64 {
    probability.sqrt().asin()
}

impl KeptKeys {
    /// `dtype` has 32 bits.
    pub(super) fn new(dtype: DType, probabilities: &[f64], budget: usize) -> KeptKeys {
        // Only u64 is sorted here and below: a sort of any other type adds a kilobyte or two to the wasm module.
        let mut targets: Vec<_> =
            probabilities.iter().map(|&probability| spread(probability).abs().to_bits()).collect();
        targets.sort_unstable();
        let targets = targets.into_iter().map(f64::from_bits).collect();
        let mut places = vec![UNOPENED; DIGITS + 1];
        places[LEFT_OUT as usize] = 1;
        let pages = vec![Page::default(), Page::forgotten()];
        KeptKeys { dtype, places, pages, nans: 0, targets, bytes: 0, budget }
    }

    pub(super) fn count(&mut self, source: &CpuSource<'_>, range: Range<usize>, nodata: Option<KeyRange>) {
        let (mut reader, mut leading, mut trailing) = (source.reader(range), [0; BLOCK], [0; BLOCK]);
        while let Some(block) = reader.advance() {
            let (leading, trailing) = (&mut leading[..block.len()], &mut trailing[..block.len()]);
            let mask = reader.mask().unwrap_or(&[1; BLOCK]);
            self.nans += u64::from(split_keys(self.dtype, nodata, reader.values(0), mask, leading, trailing));
            self.add(leading.iter().copied().zip(trailing.iter().copied()));
        }
    }

    /// Adds keys, each as its two digits.
    #[inline(always)]
    fn add(&mut self, mut keys: impl Iterator<Item = (u32, u16)>) {
        loop {
            let (places, pages) = (&self.places[..], &mut self.pages[..]);
            let refused = keys.find(|&(leading, trailing)| !pages[places[leading as usize] as usize].try_add(trailing));
            let Some((leading, trailing)) = refused else { return };
            self.change(leading as usize, &mut |page| page.add(trailing));
            self.keep_to_budget();
        }
    }

    /// Opens a page if need be, and changes it.
    fn change(&mut self, leading: usize, change: &mut dyn FnMut(&mut Page)) {
        if self.places[leading] == UNOPENED {
            self.places[leading] = self.pages.len() as u32;
            self.pages.push(Page::default());
        }
        let page = &mut self.pages[self.places[leading] as usize];
        // A clone has less room to spare than was accounted for, so this may overestimate.
        self.bytes = self.bytes.saturating_sub(page.bytes());
        change(page);
        self.bytes += page.bytes();
    }

    /// The leading digits that occur, in ascending order, and the places of their pages.
    fn opened(&self) -> impl Iterator<Item = (usize, usize)> {
        let places = self.places[..DIGITS].iter().enumerate();
        places.filter(|&(_, &place)| place != UNOPENED).map(|(leading, &place)| (leading, place as usize))
    }

    /// Forgets the pages furthest from the targets, if it must.
    fn keep_to_budget(&mut self) {
        if self.bytes <= self.budget {
            return;
        }
        let total = self.opened().map(|(_, place)| self.pages[place].count()).sum::<u64>() as f64;
        let (mut below, mut kept) = (0, Vec::new());
        for (_, place) in self.opened() {
            let page = &self.pages[place];
            if page.bytes() > 0 {
                let ends = [below, below + page.count()].map(|rank| spread(rank as f64 / total));
                // A distance is within ±π/2, or infinite.
                let remoteness = ((self.distance_to_a_target(ends) + 2.0) * 1e9) as u32;
                kept.push(u64::from(remoteness) << 32 | place as u64);
            }
            below += page.count();
        }
        kept.sort_unstable();
        let mut kept: Vec<_> = kept.into_iter().map(|key| key as u32 as usize).collect();
        self.bytes = kept.iter().map(|&place| self.pages[place].bytes()).sum();
        // Some room is made, so that this is seldom needed.
        while let Some(place) = kept.pop_if(|_| self.bytes > self.budget / 8 * 7) {
            self.bytes -= self.pages[place].bytes();
            self.pages[place].forget();
        }
    }

    fn distance_to_a_target(&self, [start, end]: [f64; 2]) -> f64 {
        let (before, after) = self.targets.split_at(self.targets.partition_point(|&target| target < start));
        let back = before.last().map_or(f64::INFINITY, |target| start - target);
        let ahead = after.first().map_or(f64::INFINITY, |target| target - end);
        back.min(ahead)
    }

    pub(super) fn merge(&mut self, other: &KeptKeys) {
        for (leading, place) in other.opened() {
            self.change(leading, &mut |page| page.merge(&other.pages[place]));
        }
        // Half-way, the low pages would weigh too much in the ranks.
        self.keep_to_budget();
    }

    /// Adds what the first pass counts, by leading digit, to `tally`. It is done once, before any merge.
    pub(super) fn add_counts_to(&self, tally: &mut Tally) {
        for (leading, place) in self.opened() {
            tally.counts[leading] += self.pages[place].count();
            tally.values += self.pages[place].count();
        }
        tally.nans += self.nans;
        tally.nodata += self.pages[self.places[LEFT_OUT as usize] as usize].count() - self.nans;
    }

    /// How often each key of a page occurs, from its `first` on, if all `count` of them were kept.
    pub(super) fn counts_from(&self, first: u64, count: u64) -> Option<Vec<u64>> {
        let leading = (first - keys_of(self.dtype).first) as usize / DIGITS;
        let page = &self.pages[self.places[leading] as usize];
        if page.count() == count { page.counts() } else { None }
    }
}

/// Writes the two digits of each element's key, and gives the number of NaNs that are not masked.
fn split_keys(
    dtype: DType,
    nodata: Option<KeyRange>,
    elements: &[u32],
    mask: &[u8],
    leading: &mut [u32],
    trailing: &mut [u16],
) -> u32 {
    const SIGN: u32 = 1 << 31;
    let (if_negative, always) = match dtype {
        DType::F32 => (u32::MAX, SIGN),
        DType::I32 => (0, SIGN),
        _ => (0, 0),
    };
    let ends = |keys: KeyRange| (keys.first as u32, keys.last as u32);
    let ((first, last), (first_nodata, last_nodata)) = (ends(keys_of(dtype)), nodata.map_or((1, 0), ends));
    simd(
        #[inline(always)]
        || {
            let mut nans = 0;
            for (((&bits, &live), leading), trailing) in elements.iter().zip(mask).zip(leading).zip(trailing) {
                let key = bits ^ (((bits.cast_signed() >> 31).cast_unsigned() & if_negative) | always);
                let is_number = (first <= key) & (key <= last);
                let is_nodata = (first_nodata <= key) & (key <= last_nodata);
                let offset = key.wrapping_sub(first);
                nans += u32::from((live != 0) & !is_number);
                *leading = if (live != 0) & is_number & !is_nodata { offset >> u16::BITS } else { LEFT_OUT };
                *trailing = offset as u16;
            }
            nans
        },
    )
}

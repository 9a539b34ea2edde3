//! The trailing digits of the keys that share a leading one: a list while they are few, and then a byte for each digit.

use std::collections::BTreeMap;

/// The values of a digit of 16 bits.
pub(super) const DIGITS: usize = 1 << u16::BITS;
/// A list of this length is as large as the counters.
const LONGEST_LIST: usize = DIGITS / size_of::<u16>();
/// Digits are counted this many at a time, while the counters are in the cache.
const BATCH: usize = 4096;
const SHORTEST_LIST: usize = 32;
/// A forgotten page that gets many keys drops them so many at a time.
const DROPPED: usize = 256;
/// With its share of the tree.
const CARRY_BYTES: usize = 24;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Page {
    /// The digits that are not in the store.
    list: Vec<u16>,
    /// How many have gone there.
    stored: u64,
    store: Store,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
enum Store {
    #[default]
    Unused,
    Counted(Box<Counters>),
    Forgotten,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Counters {
    low_bytes: Vec<u8>,
    /// The rest of the counts that have passed a byte.
    carries: BTreeMap<u16, u64>,
}

impl Counters {
    fn add(&mut self, digits: &[u16]) {
        let low_bytes = &mut self.low_bytes[..DIGITS];
        for &digit in digits {
            let count = &mut low_bytes[usize::from(digit)];
            *count = count.wrapping_add(1);
            if *count == 0 {
                *self.carries.entry(digit).or_default() += 256;
            }
        }
    }

    fn merge(&mut self, other: &Counters) {
        let mut carried = false;
        for (count, &more) in self.low_bytes.iter_mut().zip(&other.low_bytes) {
            *count = count.wrapping_add(more);
            carried |= *count < more;
        }
        if carried {
            let pairs = (0..=u16::MAX).zip(self.low_bytes.iter().zip(&other.low_bytes));
            for (digit, _) in pairs.filter(|(_, (sum, more))| sum < more) {
                *self.carries.entry(digit).or_default() += 256;
            }
        }
        for (&digit, carry) in &other.carries {
            *self.carries.entry(digit).or_default() += carry;
        }
    }
}

impl Page {
    pub(super) fn forgotten() -> Page {
        Page { store: Store::Forgotten, ..Page::default() }
    }

    pub(super) fn count(&self) -> u64 {
        self.stored + self.list.len() as u64
    }

    /// What forgetting it would free.
    pub(super) fn bytes(&self) -> usize {
        let list = self.list.capacity() * size_of::<u16>();
        match &self.store {
            Store::Unused => list,
            Store::Counted(counters) => list + DIGITS + CARRY_BYTES * counters.carries.len(),
            Store::Forgotten => 0,
        }
    }

    /// Adds a digit if there is room for it as the page is.
    #[inline(always)]
    pub(super) fn try_add(&mut self, digit: u16) -> bool {
        let has_room = self.list.len() != self.list.capacity();
        if has_room {
            self.list.push(digit);
        }
        has_room
    }

    pub(super) fn add(&mut self, digit: u16) {
        if !self.try_add(digit) {
            self.make_room();
            self.list.push(digit);
        }
    }

    fn make_room(&mut self) {
        let room = match self.store {
            Store::Unused if self.list.len() < LONGEST_LIST => self.list.len().max(SHORTEST_LIST),
            Store::Forgotten => {
                self.stored += self.list.drain(..).len() as u64;
                if self.stored > DROPPED as u64 * 16 { DROPPED } else { SHORTEST_LIST }
            }
            _ => {
                self.count_list();
                BATCH
            }
        };
        self.list.reserve_exact(room);
    }

    /// Moves the list into counters. The page is not forgotten.
    fn count_list(&mut self) {
        let is_first = matches!(self.store, Store::Unused);
        if is_first {
            self.store = Store::Counted(Box::new(Counters { low_bytes: vec![0; DIGITS], carries: BTreeMap::new() }));
        }
        if let Store::Counted(counters) = &mut self.store {
            counters.add(&self.list);
        }
        self.stored += self.list.drain(..).len() as u64;
        if is_first {
            // Shrinking it in place would leave a gap too small for the next list or counters.
            self.list = Vec::new();
        }
    }

    pub(super) fn forget(&mut self) {
        *self = Page { stored: self.count(), ..Page::forgotten() };
    }

    pub(super) fn merge(&mut self, other: &Page) {
        match (&self.store, &other.store) {
            (Store::Forgotten, _) | (_, Store::Forgotten) => {
                self.forget();
                self.stored += other.count();
                return;
            }
            (_, Store::Counted(theirs)) => {
                self.count_list();
                if let Store::Counted(ours) = &mut self.store {
                    ours.merge(theirs);
                }
                self.stored += other.stored;
            }
            (_, Store::Unused) => {}
        }
        other.list.iter().for_each(|&digit| self.add(digit));
    }

    /// How often each digit occurs, unless that is forgotten.
    pub(super) fn counts(&self) -> Option<Vec<u64>> {
        let mut counts = vec![0; DIGITS];
        match &self.store {
            Store::Unused => {}
            Store::Counted(counters) => {
                counts.iter_mut().zip(&counters.low_bytes).for_each(|(count, &low)| *count = low.into());
                counters.carries.iter().for_each(|(&digit, carry)| counts[usize::from(digit)] += carry);
            }
            Store::Forgotten => return None,
        }
        self.list.iter().for_each(|&digit| counts[usize::from(digit)] += 1);
        Some(counts)
    }
}

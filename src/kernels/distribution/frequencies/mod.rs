//! How much each value of a group weighs, in a form that merges.

mod cpu;
#[cfg(feature = "serde")]
mod format;
mod gpu;
mod key_list;
mod search;
mod segmented;

use std::borrow::Cow;
use std::cmp::Reverse;

use self::key_list::KeyList;
pub use self::search::FrequencySearch;

use crate::kernels::reduce::Run;
use crate::{DType, Error, Result, Scalar};

/// The weight of a whole element.
const WHOLE: u128 = 1 << 64;
/// Fewer keys are not worth looking through for whether they can be counted.
const LEAST_COUNTED: usize = 256;

fn fixed_weight(run: &Run) -> u128 {
    (run.weight() * WHOLE as f64).ceil() as u128
}

/// The values of a group and the total weight of each, from [`segmented_frequencies`](crate::DynArray::segmented_frequencies).
///
/// Weights are held as integers, in units of 2^-64, so [`Frequencies::merge`] is associative and commutative to the bit.
/// The two zeros are one value. It takes 4 or 8 bytes for each whole element, or 24 for each different value. With the
/// `serde` feature it serialises, with a format version.
#[derive(Debug, Clone)]
pub struct Frequencies {
    dtype: DType,
    /// The keys of whole elements, in any order. They are most, and bare keys sort fastest.
    whole: KeyList,
    /// In any order, and not always distinct.
    entries: Vec<Entry>,
    /// The total weight of the entries.
    entries_weight: Weight,
}

/// As two words it needs no padding.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Weight([u64; 2]);

impl Weight {
    fn new(weight: u128) -> Weight {
        Weight([weight as u64, (weight >> 64) as u64])
    }

    fn get(self) -> u128 {
        u128::from(self.0[1]) << 64 | u128::from(self.0[0])
    }

    fn add(&mut self, more: u128) {
        *self = Weight::new(self.get() + more);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Entry {
    key: u64,
    weight: Weight,
}

impl Entry {
    fn new(key: u64, weight: u128) -> Entry {
        Entry { key, weight: Weight::new(weight) }
    }

    fn weight(self) -> u128 {
        self.weight.get()
    }
}

impl Frequencies {
    /// Those of no values, which merge with any others of their type.
    pub fn empty(dtype: DType) -> Frequencies {
        Frequencies { dtype, whole: KeyList::new(dtype.lane()), entries: Vec::new(), entries_weight: Weight::default() }
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.whole.len() == 0 && self.entries.is_empty()
    }

    /// The number of different values.
    pub fn len(&self) -> usize {
        self.in_order().distinct().count()
    }

    /// The values in ascending order, each with its share of the total weight.
    pub fn shares(&self) -> Vec<(Scalar, f64)> {
        let (sorted, total) = (self.in_order(), self.weight() as f64);
        sorted.distinct().map(|entry| (self.value(entry.key), entry.weight() as f64 / total)).collect()
    }

    /// The value that weighs most; in a tie, the least.
    pub fn heaviest(&self) -> Option<Scalar> {
        self.in_order().distinct().min_by_key(|entry| Reverse(entry.weight())).map(|entry| self.value(entry.key))
    }

    /// The value that weighs least; in a tie, the least.
    pub fn lightest(&self) -> Option<Scalar> {
        self.in_order().distinct().min_by_key(|entry| entry.weight()).map(|entry| self.value(entry.key))
    }

    /// Adds the values of `other`.
    ///
    /// # Errors
    ///
    /// [`Error::Type`] if the element types differ, and [`Error::Overflow`] if the weights pass 2^64. Nothing changes then.
    pub fn merge(&mut self, other: &Frequencies) -> Result<()> {
        self.check_dtype(other)?;
        self.check_weight(other, 64)?;
        self.extend(other, Some);
        Ok(())
    }

    /// Both together must weigh less than `2^bits` whole elements.
    fn check_weight(&self, other: &Frequencies, bits: u32) -> Result<()> {
        match self.weight().checked_add(other.weight()).is_some_and(|both| both / WHOLE < 1 << bits) {
            true => Ok(()),
            false => Err(Error::Overflow(format!("frequencies that weigh 2^{bits} or more"))),
        }
    }

    fn check_dtype(&self, other: &Frequencies) -> Result<()> {
        match self.dtype == other.dtype {
            true => Ok(()),
            false => {
                Err(Error::Type(format!("frequencies of {} cannot merge with those of {}", self.dtype, other.dtype)))
            }
        }
    }

    /// What turns the key of -0 into that of +0.
    pub(super) fn with_one_zero(dtype: DType) -> impl Fn(u64) -> u64 {
        let [negative, positive] = [-0.0, 0.0].map(|zero: f64| dtype.lane().key(zero.into()));
        move |key| if key == negative { positive } else { key }
    }

    fn value(&self, key: u64) -> Scalar {
        self.dtype.lane().value(key)
    }

    fn weight(&self) -> u128 {
        self.whole.len() as u128 * WHOLE + self.entries_weight.get()
    }

    fn push_entries(&mut self, entries: impl IntoIterator<Item = Entry>) {
        self.entries.extend(entries.into_iter().inspect(|entry| self.entries_weight.add(entry.weight())));
    }

    /// Adds so many elements of one key and weight, in the form that takes less memory.
    #[inline]
    fn push_equal(&mut self, key: u64, count: usize, weight: u128) {
        if weight == WHOLE && count * size_of::<u64>() <= size_of::<Entry>() {
            (0..count).for_each(|_| self.whole.push(key));
        } else {
            self.make_room_for_entries(1);
            self.push_entries([Entry::new(key, count as u128 * weight)]);
        }
    }

    fn clear_entries(&mut self) {
        self.entries.clear();
        self.entries_weight = Weight::default();
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.whole.bytes() + self.entries.capacity() * size_of::<Entry>()
    }

    /// Adds those of the other's keys for which `map` gives one.
    fn extend(&mut self, other: &Frequencies, map: impl Fn(u64) -> Option<u64>) {
        self.make_room_for_whole(other.whole.len());
        self.make_room_for_entries(other.entries.len());
        other.whole.for_each(|key| map(key).into_iter().for_each(|key| self.whole.push(key)));
        self.push_entries(other.entries.iter().filter_map(|entry| Some(Entry { key: map(entry.key)?, ..*entry })));
    }

    /// Joins equal keys before the whole elements would need more memory, where that is quick.
    #[inline]
    fn make_room_for_whole(&mut self, more: usize) {
        if !self.whole.has_room(more) {
            self.count_if_dense();
        }
    }

    fn make_room_for_entries(&mut self, more: usize) {
        if self.entries.len() >= LEAST_COUNTED && self.entries.len() + more > self.entries.capacity() {
            self.join_entries();
            // As many again must come before the next time.
            self.entries.reserve(self.entries.len());
        }
    }

    /// Turns the whole elements into entries by counting, if they have much fewer keys than there are of them.
    fn count_if_dense(&mut self) {
        if self.whole.len() < LEAST_COUNTED {
            return;
        }
        let (mut least, mut most) = (u64::MAX, 0);
        self.whole.for_each(|key| (least, most) = (least.min(key), most.max(key)));
        if most - least < self.whole.len() as u64 / 4 {
            let mut counts = vec![0usize; (most - least) as usize + 1];
            self.whole.for_each(|key| counts[(key - least) as usize] += 1);
            self.whole.clear();
            self.make_room_for_entries(counts.len());
            let found = (least..=most).zip(counts).filter(|&(_, count)| count > 0);
            self.push_entries(found.map(|(key, count)| Entry::new(key, count as u128 * WHOLE)));
        }
    }

    fn join_entries(&mut self) {
        // The stable sort merges the stretches that are in order already.
        self.entries.sort_by_key(|entry| entry.key);
        self.entries.dedup_by(|next, kept| {
            let is_equal = next.key == kept.key;
            *kept = Entry::new(kept.key, kept.weight() + if is_equal { next.weight() } else { 0 });
            is_equal
        });
    }

    fn sort(&mut self) {
        self.count_if_dense();
        self.whole.sort();
        self.join_entries();
    }

    /// The same frequencies, sorted.
    fn in_order(&self) -> Cow<'_, Frequencies> {
        let mut sorted = Cow::Borrowed(self);
        if !(self.whole.is_sorted() && self.entries.is_sorted_by(|a, b| a.key < b.key)) {
            sorted.to_mut().sort();
        }
        sorted
    }

    /// An entry for each key, in ascending order, of frequencies that are sorted.
    fn distinct(&self) -> impl Iterator<Item = Entry> + Clone {
        let (mut at, mut entries) = (0, &self.entries[..]);
        std::iter::from_fn(move || {
            let key = self.whole.get(at).into_iter().chain(entries.first().map(|entry| entry.key)).min()?;
            let count = (at..self.whole.len()).take_while(|&at| self.whole.get(at) == Some(key)).count();
            let entry = entries.first().filter(|entry| entry.key == key);
            (at, entries) = (at + count, &entries[usize::from(entry.is_some())..]);
            Some(Entry::new(key, count as u128 * WHOLE + entry.map_or(0, |entry| entry.weight())))
        })
    }
}

impl PartialEq for Frequencies {
    fn eq(&self, other: &Frequencies) -> bool {
        self.dtype == other.dtype && self.in_order().distinct().eq(other.in_order().distinct())
    }
}

impl Eq for Frequencies {}

//! Exact quantiles of frequencies that may not fit in memory.
//!
//! The first pass keeps all values, and nearly always that settles it. Where memory runs short, neighbouring keys join
//! in buckets, which then only tell where a quantile lies. A further pass keeps the keys of those buckets alone.

use super::{Entry, Frequencies};
use crate::kernels::quantile::method::check_probabilities;
use crate::{DType, Error, Result, Scalar};

/// Probabilities count as decimals of this many steps, so that 0.1 of ten elements is exactly one.
const STEPS: u128 = 100_000_000_000;
/// For each quantile. Each pass so narrows a search by at least 2 bits of the keys.
const LEAST_BUCKETS: usize = 4;

/// A search for quantiles of one group's [`Frequencies`], which can give up memory at the price of further passes.
///
/// A quantile is the least value at or below which lies that share of the weight, as for
/// [`QuantileMethod::InvertedCdf`](crate::QuantileMethod::InvertedCdf). Unlike a
/// [`QuantileSearch`](crate::QuantileSearch) it takes weights and has no table, so there can be millions.
///
/// ```
/// use treefold::{Context, DType, Device, FrequencySearch, Scalar, Segments, Wait};
///
/// let values = Context::new(Device::Auto).wait()?.array(Vec::from_iter(1..=1000u32))?;
/// let (all, mut search) = (Segments::from_offsets(&[0, 1000])?, FrequencySearch::new(DType::U32));
/// while search.quantiles().is_none() {
///     search.add(values.segmented_frequencies(&all).wait()?.remove(0))?;
///     search.shrink(1024, 1);
///     search.advance(&[0.5])?;
/// }
/// assert_eq!(search.quantiles(), Some(vec![Some(Scalar::UInt(500))]));
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct FrequencySearch {
    /// Of this pass. The keys lack their lowest `shift` bits.
    found: Frequencies,
    shift: u8,
    /// The `shift` of the pass before, if there was one.
    earlier_shift: Option<u8>,
    /// For each probability: its bucket in the pass before, and the weight within that up to the quantile.
    /// There are none if the group has no values.
    targets: Box<[Entry]>,
    probabilities: u32,
}

impl FrequencySearch {
    /// A search among values of `dtype`, before its first pass.
    pub fn new(dtype: DType) -> FrequencySearch {
        let found = Frequencies::empty(dtype);
        FrequencySearch { found, shift: 0, earlier_shift: None, targets: Box::default(), probabilities: 0 }
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.found.dtype
    }

    /// The memory that it holds for the values of this pass.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.found.bytes()
    }

    /// Adds a part of the group to this pass.
    ///
    /// # Errors
    ///
    /// [`Error::Type`] if it is of another type, and [`Error::Overflow`] if the weights reach 2^63. Nothing changes then.
    pub fn add(&mut self, part: Frequencies) -> Result<()> {
        self.found.check_dtype(&part)?;
        // The last bit is room for whole elements, which come unchecked.
        self.found.check_weight(&part, 63)?;
        let FrequencySearch { found, shift, earlier_shift, targets, .. } = self;
        match *earlier_shift {
            None if *shift == 0 && found.is_empty() => *found = part,
            None => found.extend(&part, |key| Some(key >> *shift)),
            Some(0) => {}
            Some(earlier) => found.extend(&part, |key| is_sought(targets, key >> earlier).then_some(key >> *shift)),
        }
        Ok(())
    }

    /// Adds a whole element.
    #[inline(always)]
    pub(in crate::kernels::distribution) fn push(&mut self, key: u64) {
        if self.earlier_shift.is_none_or(|earlier| earlier > 0 && is_sought(&self.targets, key >> earlier)) {
            self.found.make_room_for_whole(1);
            self.found.whole.push(key >> self.shift);
        }
    }

    /// Joins equal values, and gives back the memory that this frees. It costs no further pass.
    pub fn compact(&mut self) {
        self.found.sort();
        if self.found.distinct().count() * size_of::<Entry>() < self.bytes() {
            self.join_into_buckets(0);
        }
    }

    /// Keeps to about so many `bytes`, or to some 100 for each of the `quantiles` that are sought, whichever is more.
    pub fn shrink(&mut self, bytes: usize, quantiles: usize) {
        let most = (bytes / size_of::<Entry>()).max(LEAST_BUCKETS * quantiles.max(self.targets.len()).max(1));
        if self.bytes() <= most.saturating_mul(size_of::<Entry>()) {
            return;
        }
        self.found.sort();
        // Two neighbours stay apart as long as the highest bit in which they differ is kept.
        let (mut apart_at, keys) = ([0; 64], self.found.distinct().map(|entry| entry.key));
        keys.reduce(|last, key| {
            apart_at[(last ^ key).ilog2() as usize] += 1;
            key
        });
        let mut buckets = 1 + apart_at.iter().sum::<usize>();
        let too_many = |apart: &&usize| {
            let is_too_many = buckets > most;
            buckets -= **apart;
            is_too_many
        };
        self.join_into_buckets(apart_at.iter().take_while(too_many).count() as u8);
    }

    /// Drops so many more bits of keys that are sorted.
    fn join_into_buckets(&mut self, bits: u8) {
        let mut entries: Vec<Entry> = Vec::new();
        for entry in self.found.distinct() {
            match entries.last_mut().filter(|last| last.key == entry.key >> bits) {
                Some(last) => *last = Entry::new(last.key, last.weight() + entry.weight()),
                None => entries.push(Entry { key: entry.key >> bits, ..entry }),
            }
        }
        self.found.whole.release();
        self.found.clear_entries();
        self.found.entries.shrink_to(entries.len());
        self.found.entries.reserve_exact(entries.len());
        self.found.push_entries(entries);
        self.shift += bits;
    }

    /// Ends a pass, and gives the group's frequencies if it was the first and has kept every value.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless the probabilities are from 0 to 1 and as many as before, or if this pass has seen less
    /// than the one before.
    pub fn advance(&mut self, probabilities: &[f64]) -> Result<Option<Frequencies>> {
        check_probabilities(probabilities)?;
        let is_first = self.earlier_shift.is_none();
        if !is_first && probabilities.len() != self.probabilities as usize {
            return Err(Error::Argument("every pass of a search has the same probabilities".into()));
        }
        if self.earlier_shift == Some(0) {
            return Ok(None);
        }
        if !probabilities.is_empty() {
            self.found.sort();
        }
        let (found, total) = (&self.found, self.found.weight());
        self.targets = match self.earlier_shift {
            None if total == 0 => Box::default(),
            None => probabilities.iter().filter_map(|&it| reaching(found.distinct(), share(total, it))).collect(),
            Some(earlier) => {
                let narrowed = |target: &Entry| {
                    let within = found.distinct().filter(|entry| entry.key >> (earlier - self.shift) == target.key);
                    reaching(within, target.weight())
                };
                let changed = || Error::Argument("every pass must see the same data, but this one found less".into());
                self.targets.iter().map(narrowed).collect::<Option<_>>().ok_or_else(changed)?
            }
        };
        let (shift, empty) = (std::mem::take(&mut self.shift), Frequencies::empty(self.dtype()));
        self.earlier_shift = Some(if self.targets.is_empty() { 0 } else { shift });
        self.probabilities = probabilities.len() as u32;
        Ok(Some(std::mem::replace(&mut self.found, empty)).filter(|_| is_first && shift == 0))
    }

    /// The quantile of each probability, once no more passes are needed. A group without values has none.
    pub fn quantiles(&self) -> Option<Vec<Option<Scalar>>> {
        let quantile = |at: usize| self.targets.get(at).map(|target| self.found.value(target.key));
        (self.earlier_shift == Some(0)).then(|| (0..self.probabilities as usize).map(quantile).collect())
    }
}

#[inline]
fn is_sought(targets: &[Entry], bucket: u64) -> bool {
    targets.iter().any(|target| target.key == bucket)
}

/// The key at which the weights, counted from the first, reach `weight`, and what is left of that for this key.
fn reaching(entries: impl Iterator<Item = Entry>, mut weight: u128) -> Option<Entry> {
    for entry in entries {
        if weight <= entry.weight() {
            return Some(Entry::new(entry.key, weight));
        }
        weight -= entry.weight();
    }
    None
}

/// That part of `total`, rounded up.
fn share(total: u128, probability: f64) -> u128 {
    let steps = (probability * STEPS as f64).round() as u128;
    total / STEPS * steps + (total % STEPS * steps).div_ceil(STEPS)
}

//! The slot of each zone. It is looked up for every pixel of scattered labels.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// Zones that differ from the first only in so many low bits are also in a plain table.
const NEAR_BITS: u32 = 20;
const NO_SLOT: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Slots {
    all: HashMap<u64, u32, BuildHasherDefault<ZoneHasher>>,
    /// By the zone less `base`. Labels are mostly small numbers, and this takes a fifth of the cache for them.
    near: Vec<u32>,
    base: u64,
}

impl Slots {
    pub fn zones(&self) -> impl ExactSizeIterator<Item = u64> {
        self.all.keys().copied()
    }

    #[inline]
    pub fn get(&self, zone: u64) -> Option<u32> {
        match self.near_place(zone).and_then(|place| self.near.get(place)) {
            Some(&slot) => (slot != NO_SLOT).then_some(slot),
            None => self.all.get(&zone).copied(),
        }
    }

    pub fn insert(&mut self, zone: u64, slot: u32) {
        if self.near.is_empty() {
            self.base = zone >> NEAR_BITS << NEAR_BITS;
        }
        if let Some(place) = self.near_place(zone) {
            self.near.resize(self.near.len().max(place + 1), NO_SLOT);
            self.near[place] = slot;
        }
        self.all.insert(zone, slot);
    }

    pub fn remove(&mut self, zone: u64) -> Option<u32> {
        let slot = self.all.remove(&zone)?;
        self.near_place(zone).into_iter().for_each(|place| self.near[place] = NO_SLOT);
        Some(slot)
    }

    #[inline]
    fn near_place(&self, zone: u64) -> Option<usize> {
        Some(zone.wrapping_sub(self.base)).filter(|place| place >> NEAR_BITS == 0).map(|place| place as usize)
    }
}

/// One multiplication, where the standard hash would take most of a pixel's time.
#[derive(Default)]
struct ZoneHasher(u64);

impl Hasher for ZoneHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline]
    fn write_u64(&mut self, zone: u64) {
        let product = u128::from(self.0 ^ zone) * 0x9e37_79b9_7f4a_7c15;
        self.0 = (product >> 64) as u64 ^ product as u64;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

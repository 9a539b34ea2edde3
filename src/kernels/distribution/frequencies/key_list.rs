//! A list of keys, in words as wide as their lane.

use crate::numeric::Lane;

const LEAST_STRETCH: usize = 256;

#[derive(Debug, Clone)]
pub(super) enum KeyList {
    Narrow(Vec<u32>),
    Wide(Vec<u64>),
}

/// Evaluates `$body` with the vector of either kind.
macro_rules! with_words {
    ($list:expr, $words:ident => $body:expr) => {
        match $list {
            KeyList::Narrow($words) => $body,
            KeyList::Wide($words) => $body,
        }
    };
}

impl KeyList {
    pub(super) fn new(lane: Lane) -> KeyList {
        if lane.is_wide() { KeyList::Wide(Vec::new()) } else { KeyList::Narrow(Vec::new()) }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        with_words!(self, words => words.len())
    }

    #[inline]
    pub(super) fn has_room(&self, more: usize) -> bool {
        with_words!(self, words => words.len() + more <= words.capacity())
    }

    #[inline]
    pub(super) fn bytes(&self) -> usize {
        match self {
            KeyList::Narrow(words) => words.capacity() * size_of::<u32>(),
            KeyList::Wide(words) => words.capacity() * size_of::<u64>(),
        }
    }

    #[inline]
    pub(super) fn get(&self, at: usize) -> Option<u64> {
        match self {
            KeyList::Narrow(words) => words.get(at).copied().map(u64::from),
            KeyList::Wide(words) => words.get(at).copied(),
        }
    }

    #[inline]
    pub(super) fn for_each(&self, mut visit: impl FnMut(u64)) {
        match self {
            KeyList::Narrow(words) => words.iter().for_each(|&word| visit(word.into())),
            KeyList::Wide(words) => words.iter().copied().for_each(visit),
        }
    }

    /// It grows by half and not twofold, since the lists of all groups grow at about the same time.
    #[inline]
    pub(super) fn push(&mut self, key: u64) {
        if !self.has_room(1) {
            with_words!(self, words => words.reserve_exact((words.len() / 2).max(6)));
        }
        match self {
            KeyList::Narrow(words) => words.push(key as u32),
            KeyList::Wide(words) => words.push(key),
        }
    }

    pub(super) fn is_sorted(&self) -> bool {
        with_words!(self, words => words.is_sorted())
    }

    pub(super) fn sort(&mut self) {
        with_words!(self, words => {
            // A GPU gives long stretches that are in order, which only the stable sort merges.
            let descents = words.windows(2).filter(|pair| pair[0] > pair[1]).count();
            if descents < words.len() / LEAST_STRETCH { words.sort() } else { words.sort_unstable() }
        });
    }

    pub(super) fn clear(&mut self) {
        with_words!(self, words => words.clear());
    }

    /// Empties it and gives back its memory but for a word. An allocation that is only ever resized stays in the heap of
    /// one thread, where new ones would come to fill the heaps of all.
    pub(super) fn release(&mut self) {
        self.clear();
        with_words!(self, words => words.shrink_to(1));
    }
}

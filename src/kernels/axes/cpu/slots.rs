//! Rows of states that take rows of elements, in vector arithmetic.

use super::folds::Fold;
use crate::cpu::{hot, simd};
use crate::exec::BLOCK;

/// One word of up to [`BLOCK`] states. The padding keeps the words of one state in different sets of the cache.
type Plane = [u64; BLOCK + 24];

/// The states of some slots, word by word. Only the [`Slots`] that made them know what they mean.
#[derive(Default)]
pub(super) struct States {
    planes: Vec<Plane>,
    count: usize,
}

/// Consecutive elements.
#[derive(Clone, Copy)]
pub(super) enum Values<'a> {
    /// WebAssembly widens them first, which halves the code of the folds.
    #[cfg(not(target_arch = "wasm32"))]
    F32(&'a [f32]),
    /// The bits of `f64`s, or integers.
    Words(&'a [u64]),
}

/// A [`Fold`] on many slots at once. It is a trait object, so that the walk over a box is compiled once.
pub(super) trait Slots: Sync {
    /// Makes `count` slots, at most a block, each the identity.
    fn reset(&self, states: &mut States, count: usize);
    /// Adds rows of one element for each slot. The last row may be short.
    fn add(&self, states: &mut States, values: Values<'_>, first_position: u64);
    /// Merges the slots of `other` into those of `states`.
    fn merge(&self, states: &mut States, other: &States);
    /// Merges the second half of the slots into the first, and drops it.
    fn halve(&self, states: &mut States);
    /// Replaces `results` by those of the slots.
    fn finish(&self, states: &States, pitch: u64, results: &mut Vec<u64>);
}

pub(super) struct SlotsOf<F, const N: usize> {
    fold: F,
    skip_nan: bool,
}

pub(super) fn slots_of<F: Fold<N> + 'static, const N: usize>(fold: F, skip_nan: bool) -> Box<dyn Slots> {
    Box::new(SlotsOf { fold, skip_nan })
}

impl States {
    #[inline(always)]
    fn planes<const N: usize>(&self) -> &[Plane; N] {
        &self.planes.as_chunks().0[0]
    }

    #[inline(always)]
    fn planes_mut<const N: usize>(&mut self) -> &mut [Plane; N] {
        &mut self.planes.as_chunks_mut().0[0]
    }

    /// The number of slots, in a form that shows the compiler that they are within a plane.
    #[inline(always)]
    fn count(&self) -> usize {
        self.count.min(BLOCK)
    }
}

#[inline(always)]
fn get<const N: usize>(planes: &[Plane; N], slot: usize) -> [u64; N] {
    let mut state = [0; N];
    for word in 0..N {
        state[word] = planes[word][slot];
    }
    state
}

impl<F: Fold<N>, const N: usize> SlotsOf<F, N> {
    #[inline(always)]
    fn merge_into(&self, planes: &mut [Plane; N], slot: usize, other: [u64; N]) {
        let merged = self.fold.merge(get(planes, slot), other);
        for word in 0..N {
            planes[word][slot] = merged[word];
        }
    }

    #[inline(always)]
    fn add_row<V: Copy>(&self, planes: &mut [Plane; N], row: &[V], first: u64, bits: &impl Fn(V) -> u64) {
        let (identity, skip_nan) = (self.fold.identity(), self.skip_nan);
        for (slot, &value) in row[..row.len().min(BLOCK)].iter().enumerate() {
            let mut lifted = self.fold.lift(bits(value), first + slot as u64);
            let skipped = skip_nan & f64::from_bits(bits(value)).is_nan();
            for word in 0..N {
                lifted[word] = if skipped { identity[word] } else { lifted[word] };
            }
            self.merge_into(planes, slot, lifted);
        }
    }

    #[inline(always)]
    fn add_rows<V: Copy>(&self, states: &mut States, values: &[V], mut first: u64, bits: impl Fn(V) -> u64) {
        let (width, planes) = (states.count(), states.planes_mut());
        for row in values.chunks(width) {
            self.add_row(planes, row, first, &bits);
            first += width as u64;
        }
    }
}

impl<F: Fold<N>, const N: usize> Slots for SlotsOf<F, N> {
    fn reset(&self, states: &mut States, count: usize) {
        states.planes.resize_with(N, bytemuck::Zeroable::zeroed);
        states.count = count;
        states.planes.iter_mut().zip(self.fold.identity()).for_each(|(plane, word)| plane[..count].fill(word));
    }

    fn add(&self, states: &mut States, values: Values<'_>, first: u64) {
        simd(
            #[inline(always)]
            || match values {
                #[cfg(not(target_arch = "wasm32"))]
                Values::F32(values) => self.add_rows(states, values, first, |value| f64::from(value).to_bits()),
                Values::Words(values) => self.add_rows(states, values, first, |value| value),
            },
        );
    }

    fn merge(&self, states: &mut States, other: &States) {
        let (planes, others) = (states.planes_mut(), other.planes());
        (0..other.count()).for_each(|slot| self.merge_into(planes, slot, get(others, slot)));
    }

    fn halve(&self, states: &mut States) {
        states.count /= 2;
        let (half, planes) = (states.count.min(BLOCK / 2), states.planes_mut());
        hot(|| (0..half).for_each(|slot| self.merge_into(planes, slot, get(planes, slot + half))));
    }

    fn finish(&self, states: &States, pitch: u64, results: &mut Vec<u64>) {
        results.resize(states.count(), 0);
        simd(
            #[inline(always)]
            || {
                let planes = states.planes();
                for (slot, result) in results[..states.count()].iter_mut().enumerate() {
                    *result = self.fold.finish(get(planes, slot), pitch);
                }
            },
        );
    }
}

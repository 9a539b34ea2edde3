//! An operator's twin on the CPU: a monoid, and the loops that apply it to rows of slots in vector arithmetic.

use std::sync::Arc;

use crate::cpu::{hot, simd};
use crate::exec::{BLOCK, Reader};

/// The words of any operator's state.
pub(crate) type State = [u64; 5];

/// A monoid whose state is `N` words. Elements and results are the bits of an `f64`, or a 64-bit integer.
///
/// `lift`, `merge` and `finish` are inlined into loops over many states, so they select and do not branch.
pub(crate) trait Monoid<const N: usize>: Send + Sync + Sized + 'static {
    const IDENTITY: [u64; N];

    /// `position` grows with the element's row.
    fn lift(&self, value: u64, position: u64) -> [u64; N];
    fn merge(&self, a: [u64; N], b: [u64; N]) -> [u64; N];
    fn finish(&self, state: [u64; N], wanted: Wanted) -> u64;
    /// The state from the fields of the shader's. Its `Real`s are `f64`s.
    #[expect(clippy::wrong_self_convention, reason = "it is the state that comes from the GPU")]
    fn from_gpu(&self, fields: &State) -> [u64; N];

    /// Stands for the constant, in an operator that is made at run time.
    #[inline(always)]
    fn identity(&self) -> [u64; N] {
        Self::IDENTITY
    }

    /// The identity if the element is `skipped`.
    #[inline(always)]
    fn lift_unless(&self, skipped: bool, value: u64, position: u64) -> [u64; N] {
        let mut lifted = self.lift(value, position);
        for (word, identity) in lifted.iter_mut().zip(Self::IDENTITY) {
            *word = if skipped { identity } else { *word };
        }
        lifted
    }

    /// `state` with a block of consecutive elements, where there is a faster way to that than one by one.
    fn take(&self, _state: [u64; N], _block: &Block<'_>) -> Option<[u64; N]> {
        None
    }

    fn twin(self) -> Arc<dyn Twin> {
        Arc::new(Looped::<Self, N>(self))
    }
}

/// Which result of a state is wanted.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub(crate) output: usize,
    /// The distance between the positions of one row and the next.
    pub(crate) pitch: u64,
}

/// Elements in their own type, none of them masked.
pub(crate) struct Block<'a> {
    pub(crate) reader: &'a Reader<'a>,
    pub(crate) dtype: crate::DType,
    pub(crate) skip_nan: bool,
    pub(crate) first_position: u64,
}

/// Elements for rows of slots.
#[derive(Clone, Copy)]
pub(crate) enum Values<'a> {
    /// WebAssembly widens them first, which halves the code of the loops.
    #[cfg(not(target_arch = "wasm32"))]
    F32(&'a [f32]),
    /// The bits of `f64`s, or integers; and a flag for each, 0 if it is masked.
    Words(&'a [u64], &'a [Flag]),
}

/// WebAssembly takes many instructions to widen two bytes to the lanes of a vector, so it does that in a pass of its own.
#[cfg(target_arch = "wasm32")]
pub(crate) type Flag = u64;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) type Flag = u8;

/// One word of up to [`BLOCK`] states. The padding keeps the words of one state in different sets of the cache.
type Plane = [u64; BLOCK + 24];

/// The states of some slots, word by word. Only the twin that made them knows what they mean.
#[derive(Default)]
pub(crate) struct Slots {
    planes: Vec<Plane>,
    count: usize,
}

/// A [`Monoid`] as a trait object, so that the walk over a domain is compiled once.
pub(crate) trait Twin: Send + Sync {
    fn words(&self) -> usize;
    fn identity(&self) -> State;
    fn merge(&self, a: State, b: State) -> State;
    fn finish(&self, state: State, output: usize) -> u64;
    #[expect(clippy::wrong_self_convention, reason = "it is the state that comes from the GPU")]
    fn from_gpu(&self, fields: &State) -> State;
    /// Says whether it has taken the block.
    fn take(&self, state: &mut State, block: &Block<'_>) -> bool;

    /// Adds rows of one element for each slot. The last row may be short.
    fn add_rows(&self, slots: &mut Slots, values: Values<'_>, skip_nan: bool, first_position: u64);
    /// Merges `other` into `slots`.
    fn merge_slots(&self, slots: &mut Slots, other: &Slots);
    /// Merges the second half of the slots into the first, and drops it.
    fn halve(&self, slots: &mut Slots);
    /// Writes a result for each slot.
    fn finish_slots(&self, slots: &Slots, wanted: Wanted, results: &mut [u64]);

    /// Adds rows to the states of their columns, which lie one after another, and writes results if there is room.
    #[cfg(feature = "scan")]
    fn scan(&self, states: &mut [u64], stretch: super::Stretch<'_>, results: &mut [u64]);
}

impl Slots {
    /// Makes `count` of them, at most a block, each the identity.
    pub(super) fn reset(&mut self, twin: &dyn Twin, count: usize) {
        self.planes.resize_with(twin.words(), bytemuck::Zeroable::zeroed);
        self.count = count;
        self.planes.iter_mut().zip(twin.identity()).for_each(|(plane, word)| plane[..count].fill(word));
    }

    pub(super) fn first(&self) -> State {
        std::array::from_fn(|word| self.planes.get(word).map_or(0, |plane| plane[0]))
    }

    /// The number of slots, in a form that shows the compiler that they are within a plane.
    #[inline(always)]
    pub(super) fn count(&self) -> usize {
        self.count.min(BLOCK)
    }

    #[inline(always)]
    fn planes<const N: usize>(&self) -> &[Plane; N] {
        &self.planes.as_chunks().0[0]
    }

    #[inline(always)]
    fn planes_mut<const N: usize>(&mut self) -> &mut [Plane; N] {
        &mut self.planes.as_chunks_mut().0[0]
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

#[inline(always)]
fn resized<const N: usize, const M: usize>(words: [u64; N]) -> [u64; M] {
    let mut resized = [0; M];
    resized[..N.min(M)].copy_from_slice(&words[..N.min(M)]);
    resized
}

struct Looped<M, const N: usize>(M);

impl<M: Monoid<N>, const N: usize> Looped<M, N> {
    #[inline(always)]
    fn merge_into(&self, planes: &mut [Plane; N], slot: usize, other: [u64; N]) {
        let merged = self.0.merge(get(planes, slot), other);
        for word in 0..N {
            planes[word][slot] = merged[word];
        }
    }

    /// `row` gives the bits of each element, and whether it is masked. The compiler must see that it fits a plane.
    #[inline(always)]
    fn add_row(&self, planes: &mut [Plane; N], row: impl Iterator<Item = (u64, bool)>, skip_nan: bool, first: u64) {
        for (slot, (value, is_masked)) in row.enumerate() {
            let skipped = is_masked | (skip_nan & f64::from_bits(value).is_nan());
            self.merge_into(planes, slot, self.0.lift_unless(skipped, value, first + slot as u64));
        }
    }
}

impl<M: Monoid<N>, const N: usize> Twin for Looped<M, N> {
    fn words(&self) -> usize {
        N
    }

    fn identity(&self) -> State {
        resized(self.0.identity())
    }

    fn merge(&self, a: State, b: State) -> State {
        resized(self.0.merge(resized(a), resized(b)))
    }

    fn finish(&self, state: State, output: usize) -> u64 {
        self.0.finish(resized(state), Wanted { output, pitch: 1 })
    }

    fn from_gpu(&self, fields: &State) -> State {
        resized(self.0.from_gpu(fields))
    }

    fn take(&self, state: &mut State, block: &Block<'_>) -> bool {
        self.0.take(resized(*state), block).map(|taken| state[..N].copy_from_slice(&taken)).is_some()
    }

    fn add_rows(&self, slots: &mut Slots, values: Values<'_>, skip_nan: bool, mut first: u64) {
        let (width, planes) = (slots.count(), slots.planes_mut());
        simd(
            #[inline(always)]
            || match values {
                #[cfg(not(target_arch = "wasm32"))]
                Values::F32(values) => {
                    for row in values.chunks(width) {
                        self.add_row(
                            planes,
                            row[..row.len().min(BLOCK)].iter().map(|&value| (f64::from(value).to_bits(), false)),
                            skip_nan,
                            first,
                        );
                        first += width as u64;
                    }
                }
                Values::Words(values, mask) => {
                    for (row, mask) in values.chunks(width).zip(mask.chunks(width)) {
                        self.add_row(
                            planes,
                            row[..row.len().min(BLOCK)].iter().zip(mask).map(|(&value, &mask)| (value, mask == 0)),
                            skip_nan,
                            first,
                        );
                        first += width as u64;
                    }
                }
            },
        );
    }

    fn merge_slots(&self, slots: &mut Slots, other: &Slots) {
        let (planes, others) = (slots.planes_mut(), other.planes());
        (0..other.count()).for_each(|slot| self.merge_into(planes, slot, get(others, slot)));
    }

    #[cfg(feature = "scan")]
    fn scan(&self, states: &mut [u64], stretch: super::Stretch<'_>, results: &mut [u64]) {
        super::running::scan(&self.0, states, stretch, results);
    }

    fn halve(&self, slots: &mut Slots) {
        slots.count /= 2;
        let (half, planes) = (slots.count.min(BLOCK / 2), slots.planes_mut());
        hot(|| (0..half).for_each(|slot| self.merge_into(planes, slot, get(planes, slot + half))));
    }

    fn finish_slots(&self, slots: &Slots, wanted: Wanted, results: &mut [u64]) {
        simd(
            #[inline(always)]
            || {
                let planes = slots.planes();
                for (slot, result) in results[..slots.count()].iter_mut().enumerate() {
                    *result = self.0.finish(get(planes, slot), wanted);
                }
            },
        );
    }
}

//! A user's closures as the twin of a reduction.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::{Pod, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};

use super::WgslReduction;
use crate::kernels::reduce::cpu::{Monoid, State, Twin, Wanted, word_of};
use crate::task::guarded;
use crate::{DType, Error, Result, Scalar, WgslScalar};

/// What the closure `finish` may give: a [`WgslScalar`], or an array of them for a vector.
pub trait WgslResult: sealed::Parts {}

impl<R: sealed::Parts> WgslResult for R {}

mod sealed {
    use crate::{DType, Scalar};

    pub trait Parts {
        /// How many, and of which type.
        const PARTS: (usize, DType);

        fn part(self, index: usize) -> Scalar;
    }
}

impl<T: WgslScalar> sealed::Parts for T {
    const PARTS: (usize, DType) = (1, T::DTYPE);

    fn part(self, _: usize) -> Scalar {
        self.into()
    }
}

impl<T: WgslScalar, const N: usize> sealed::Parts for [T; N] {
    const PARTS: (usize, DType) = (N, T::DTYPE);

    fn part(self, index: usize) -> Scalar {
        self[index].into()
    }
}

impl WgslReduction {
    /// The same reduction with closures for the CPU. `lift` takes and `finish` gives the types of the text.
    ///
    /// Their state need not be the shader's: it is any plain data of at most 40 bytes, such as `f64` or `[f32; 3]`. The
    /// rest is as for [`WgslFunction::with_cpu`](crate::WgslFunction::with_cpu).
    pub fn with_cpu<T: WgslScalar, S: Pod + Send + Sync, R: WgslResult>(
        &self,
        identity: S,
        lift: impl Fn(T) -> S + Send + Sync + 'static,
        merge: impl Fn(S, S) -> S + Send + Sync + 'static,
        finish: impl Fn(S) -> R + Send + Sync + 'static,
    ) -> Result<WgslReduction> {
        if (T::DTYPE, R::PARTS) != (self.element, (self.text.outputs, self.result)) {
            let (element, (count, result)) = (T::DTYPE, R::PARTS);
            return Err(Error::Type(format!("a {self:?} cannot have closures of {element} to {count} {result}")));
        }
        let finish = move |state, output| word_of(finish(state).part(output));
        let closures = Closures { identity, lift, merge, finish, element: PhantomData };
        let twin = match size_of::<S>() {
            ..=8 => Monoid::<1>::twin(closures),
            9..=16 => Monoid::<2>::twin(closures),
            size if size <= size_of::<State>() => Monoid::<5>::twin(closures),
            size => {
                let most = size_of::<State>();
                return Err(Error::Type(format!("the closures' state may have {most} bytes, not {size}")));
            }
        };
        Ok(WgslReduction { twin: Some(twin), ..self.clone() })
    }
}

struct Closures<T, S, L, M, F> {
    identity: S,
    lift: L,
    merge: M,
    finish: F,
    element: PhantomData<T>,
}

#[inline(always)]
fn to_words<S: Pod, const N: usize>(state: S) -> [u64; N] {
    let mut words = [0; N];
    cast_slice_mut(&mut words)[..size_of::<S>()].copy_from_slice(bytes_of(&state));
    words
}

#[inline(always)]
fn from_words<S: Pod, const N: usize>(words: [u64; N]) -> S {
    let mut state = S::zeroed();
    bytes_of_mut(&mut state).copy_from_slice(&cast_slice(&words)[..size_of::<S>()]);
    state
}

impl<T, S, L, M, F, const N: usize> Monoid<N> for Closures<T, S, L, M, F>
where
    T: WgslScalar,
    S: Pod + Send + Sync,
    L: Fn(T) -> S + Send + Sync + 'static,
    M: Fn(S, S) -> S + Send + Sync + 'static,
    F: Fn(S, usize) -> u64 + Send + Sync + 'static,
{
    const IDENTITY: [u64; N] = [0; N];

    #[inline(always)]
    fn identity(&self) -> [u64; N] {
        to_words(self.identity)
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; N] {
        to_words(guarded("lift", || (self.lift)(T::from_word(value))))
    }

    /// The closure may rely on what it is given.
    #[inline(always)]
    fn lift_unless(&self, skipped: bool, value: u64, position: u64) -> [u64; N] {
        if skipped { to_words(self.identity) } else { Monoid::lift(self, value, position) }
    }

    #[inline(always)]
    fn merge(&self, a: [u64; N], b: [u64; N]) -> [u64; N] {
        to_words(guarded("merge", || (self.merge)(from_words(a), from_words(b))))
    }

    #[inline(always)]
    fn finish(&self, state: [u64; N], wanted: Wanted) -> u64 {
        guarded("finish", || (self.finish)(from_words(state), wanted.output))
    }

    fn from_gpu(&self, _: &State) -> [u64; N] {
        unreachable!("a user's reduction is finished where it runs")
    }
}

/// Stands where there are no closures. [`Operator::check_cpu`](super::Operator::check_cpu) keeps every call from it.
pub(super) fn absent() -> Arc<dyn Twin> {
    fn never<R>() -> R {
        unreachable!("a reduction without closures is on the CPU")
    }
    let (lift, merge, finish) = (|_: u32| never(), |(), ()| never(), |(), _| never());
    Monoid::<1>::twin(Closures { identity: (), lift, merge, finish, element: PhantomData })
}

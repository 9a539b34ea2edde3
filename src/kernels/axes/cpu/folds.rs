//! The operators on the CPU. They are the monoids of `shaders/axes/`, on `f64`s and 64-bit integers.

use super::scaled::{ONE, SIGN, Squares, power_of_two, real, scale, split};

/// A monoid whose state is `N` words. Elements and results are the bits of an `f64`, or an integer.
///
/// Every method is inlined into loops over many states, so it chooses by selection and not by branching.
pub(super) trait Fold<const N: usize>: Sync {
    fn identity(&self) -> [u64; N];
    /// `position` grows with the element's row.
    fn lift(&self, value: u64, position: u64) -> [u64; N];
    fn merge(&self, a: [u64; N], b: [u64; N]) -> [u64; N];
    /// `pitch` is the distance between the positions of one row and the next.
    fn finish(&self, state: [u64; N], pitch: u64) -> u64;
}

/// The sum of floats.
pub(super) struct Sum;

impl Fold<1> for Sum {
    #[inline(always)]
    fn identity(&self) -> [u64; 1] {
        [0]
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 1] {
        [value]
    }

    #[inline(always)]
    fn merge(&self, [a]: [u64; 1], [b]: [u64; 1]) -> [u64; 1] {
        [(real(a) + real(b)).to_bits()]
    }

    #[inline(always)]
    fn finish(&self, [sum]: [u64; 1], _: u64) -> u64 {
        sum
    }
}

/// The wrapping sum or product of integers.
pub(super) struct Integer<const PRODUCT: bool>;

impl<const PRODUCT: bool> Fold<1> for Integer<PRODUCT> {
    #[inline(always)]
    fn identity(&self) -> [u64; 1] {
        [PRODUCT.into()]
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 1] {
        [value]
    }

    #[inline(always)]
    fn merge(&self, [a]: [u64; 1], [b]: [u64; 1]) -> [u64; 1] {
        [if PRODUCT { a.wrapping_mul(b) } else { a.wrapping_add(b) }]
    }

    #[inline(always)]
    fn finish(&self, [total]: [u64; 1], _: u64) -> u64 {
        total
    }
}

/// The product of floats, as a significand and an exponent.
pub(super) struct Product;

impl Fold<2> for Product {
    #[inline(always)]
    fn identity(&self) -> [u64; 2] {
        [ONE, 0]
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 2] {
        let (significand, exponent) = split(real(value));
        [significand.to_bits(), exponent as u64]
    }

    #[inline(always)]
    fn merge(&self, [a, a_exponent]: [u64; 2], [b, b_exponent]: [u64; 2]) -> [u64; 2] {
        let (significand, exponent) = split(real(a) * real(b));
        [significand.to_bits(), (a_exponent as i64 + b_exponent as i64 + exponent) as u64]
    }

    #[inline(always)]
    fn finish(&self, [significand, exponent]: [u64; 2], _: u64) -> u64 {
        scale(real(significand), exponent as i64).to_bits()
    }
}

/// The minimum or maximum, as a rank: an `i64` that is greatest for the wanted extreme, and for a NaN greater still.
pub(super) struct Extreme {
    /// The bits to invert in a negative element: all but the sign of a float, and none of an integer.
    if_negative: u64,
    /// The bits to invert in every element.
    always: u64,
}

impl Extreme {
    pub(super) fn new(dtype: crate::DType, least: bool) -> Extreme {
        let unsigned = if dtype == crate::DType::U64 { SIGN } else { 0 };
        Extreme { if_negative: if dtype.is_float() { !SIGN } else { 0 }, always: unsigned ^ if least { !0 } else { 0 } }
    }

    /// Turns a float's bits into an integer of the same order, and back.
    #[inline(always)]
    fn ordered(&self, bits: u64) -> u64 {
        bits ^ ((bits as i64 >> 63) as u64 & self.if_negative)
    }

    #[inline(always)]
    fn rank(&self, value: u64) -> u64 {
        (self.ordered(value) ^ self.always) & !self.nan_mask(value) | (self.nan_mask(value) >> 1)
    }

    #[inline(always)]
    fn nan_mask(&self, value: u64) -> u64 {
        if real(value & self.if_negative).is_nan() { !0 } else { 0 }
    }
}

impl Fold<1> for Extreme {
    #[inline(always)]
    fn identity(&self) -> [u64; 1] {
        [SIGN]
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 1] {
        [self.rank(value)]
    }

    #[inline(always)]
    fn merge(&self, [a]: [u64; 1], [b]: [u64; 1]) -> [u64; 1] {
        [(a as i64).max(b as i64) as u64]
    }

    #[inline(always)]
    fn finish(&self, [rank]: [u64; 1], _: u64) -> u64 {
        self.ordered(rank ^ self.always)
    }
}

/// The row of the first extreme, or -1.
pub(super) struct Position(pub(super) Extreme);

const NOWHERE: u64 = i64::MAX as u64;

impl Fold<2> for Position {
    #[inline(always)]
    fn identity(&self) -> [u64; 2] {
        [SIGN, NOWHERE]
    }

    #[inline(always)]
    fn lift(&self, value: u64, position: u64) -> [u64; 2] {
        // The two zeros tie.
        let negative_zero = (value == SIGN) & (self.0.if_negative != 0);
        [self.0.rank(if negative_zero { 0 } else { value }), position]
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 2], b: [u64; 2]) -> [u64; 2] {
        let better = (b[0] as i64 > a[0] as i64) | ((b[0] == a[0]) & ((b[1] as i64) < a[1] as i64));
        [if better { b[0] } else { a[0] }, if better { b[1] } else { a[1] }]
    }

    #[inline(always)]
    fn finish(&self, [_, position]: [u64; 2], pitch: u64) -> u64 {
        if position == NOWHERE { u64::MAX } else { position / pitch }
    }
}

/// The mean, from a sum, a shrunk sum that cannot overflow, and a count.
pub(super) struct Mean;

const SHRINK: i64 = 64;

impl Fold<3> for Mean {
    #[inline(always)]
    fn identity(&self) -> [u64; 3] {
        [0; 3]
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 3] {
        [value, (real(value) * power_of_two(-SHRINK)).to_bits(), ONE]
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 3], b: [u64; 3]) -> [u64; 3] {
        let add = |word: usize| (real(a[word]) + real(b[word])).to_bits();
        [add(0), add(1), add(2)]
    }

    #[inline(always)]
    fn finish(&self, [sum, shrunk, count]: [u64; 3], _: u64) -> u64 {
        let (total, factor) = if real(sum).is_finite() { (sum, 1.0) } else { (shrunk, power_of_two(SHRINK)) };
        (real(total) / real(count) * factor).to_bits()
    }
}

/// The variance or its root, as in `shaders/axes/moments.wgsl`: count, pivot, mean and squares.
pub(super) struct Moments {
    pub(super) ddof: f64,
    pub(super) root: bool,
}

impl Fold<5> for Moments {
    #[inline(always)]
    fn identity(&self) -> [u64; 5] {
        [0, 0, 0, Squares::NONE[0], Squares::NONE[1]]
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 5] {
        // A value that is not finite makes the sum NaN.
        [ONE, (real(value) * 0.25).to_bits(), 0, (real(value) * 0.0).to_bits(), Squares::NONE[1]]
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 5], b: [u64; 5]) -> [u64; 5] {
        let count = real(a[0]) + real(b[0]);
        let share = real(b[0]) / if count > 0.0 { count } else { 1.0 };
        let pivot = if a[0] == 0 { b[1] } else { a[1] };
        let gap = if b[0] == 0 { 0.0 } else { (real(b[1]) - real(pivot)) + (real(b[2]) - real(a[2])) };
        let Squares { sum, exponent } = Squares::of(if a[0] == 0 { 0.0 } else { gap });
        let between = Squares { sum: sum * real(a[0]) * share, exponent: exponent + 2 };
        let within = Squares::from_words([a[3], a[4]]).plus(Squares::from_words([b[3], b[4]]));
        let [sum, exponent] = within.plus(between).words();
        [count.to_bits(), pivot, (real(a[2]) + gap * share).to_bits(), sum, exponent]
    }

    #[inline(always)]
    fn finish(&self, [count, _, _, sum, exponent]: [u64; 5], _: u64) -> u64 {
        let freedom = if real(count) > self.ddof { real(count) - self.ddof } else { f64::NAN };
        let variance = Squares { sum: real(sum) / freedom, exponent: exponent as i64 };
        (if self.root { variance.root() } else { scale(variance.sum, 2 * variance.exponent) }).to_bits()
    }
}

/// The same of narrower floats: count, pivot, and the sums of the distances from it and of their squares.
///
/// An `f64` has the range for those, and the precision for their cancellation, since the pivot is one of the values.
pub(super) struct NarrowMoments(pub(super) Moments);

impl Fold<4> for NarrowMoments {
    #[inline(always)]
    fn identity(&self) -> [u64; 4] {
        [0; 4]
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 4] {
        [ONE, value, 0, 0]
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 4], b: [u64; 4]) -> [u64; 4] {
        let pivot = if a[0] == 0 { b[1] } else { a[1] };
        let gap = real(b[1]) - real(pivot);
        let moved = real(b[2]) + real(b[0]) * gap;
        let squares = real(a[3]) + (real(b[3]) + gap * (real(b[2]) + moved));
        [(real(a[0]) + real(b[0])).to_bits(), pivot, (real(a[2]) + moved).to_bits(), squares.to_bits()]
    }

    #[inline(always)]
    fn finish(&self, [count, _, sum, squares]: [u64; 4], _: u64) -> u64 {
        let scatter = real(squares) - real(sum) * real(sum) / real(count);
        let scatter = if scatter < 0.0 { 0.0 } else { scatter };
        self.0.finish([count, 0, 0, scatter.to_bits(), 0], 0)
    }
}

/// The Euclidean norm of `f64`s.
pub(super) struct Euclidean;

impl Fold<2> for Euclidean {
    #[inline(always)]
    fn identity(&self) -> [u64; 2] {
        Squares::NONE
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 2] {
        Squares::of(real(value)).words()
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 2], b: [u64; 2]) -> [u64; 2] {
        Squares::from_words(a).plus(Squares::from_words(b)).words()
    }

    #[inline(always)]
    fn finish(&self, state: [u64; 2], _: u64) -> u64 {
        Squares::from_words(state).root().to_bits()
    }
}

/// The Euclidean norm of narrower floats, whose squares an `f64` holds as they are.
pub(super) struct NarrowEuclidean;

impl Fold<1> for NarrowEuclidean {
    #[inline(always)]
    fn identity(&self) -> [u64; 1] {
        [0]
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 1] {
        [(real(value) * real(value)).to_bits()]
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 1], b: [u64; 1]) -> [u64; 1] {
        Sum.merge(a, b)
    }

    #[inline(always)]
    fn finish(&self, [sum]: [u64; 1], _: u64) -> u64 {
        real(sum).sqrt().to_bits()
    }
}

/// The p-norm, from the largest magnitude and the sum of `(|x| / largest)^p`.
pub(super) struct Powers(pub(super) f64);

impl Fold<2> for Powers {
    #[inline(always)]
    fn identity(&self) -> [u64; 2] {
        [0; 2]
    }

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 2] {
        [value & !SIGN, ONE]
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 2], b: [u64; 2]) -> [u64; 2] {
        let (small, large) = if a[0] < b[0] { (a, b) } else { (b, a) };
        if small[0] == 0 || !real(large[0]).is_finite() {
            return large;
        }
        [large[0], (real(large[1]) + real(small[1]) * (real(small[0]) / real(large[0])).powf(self.0)).to_bits()]
    }

    #[inline(always)]
    fn finish(&self, [largest, sum]: [u64; 2], _: u64) -> u64 {
        (real(largest) * real(sum).powf(self.0.recip())).to_bits()
    }
}

//! Minima and maxima, also of truth values.

use super::prelude::*;
use super::sum::truths;

static MIN: Text = text!("extreme" { rank: Quad } + "reduce/rank", flags: &[("LEAST", true)]);
static MAX: Text = Text { flags: &[("LEAST", false)], ..MIN };

pub(crate) fn min(x: &DynArray, options: Options) -> Result<Reduction> {
    Ok(Reduction::picking(x.clone(), &MIN, Extreme::new(x.dtype(), true).twin(), options))
}

pub(crate) fn max(x: &DynArray, options: Options) -> Result<Reduction> {
    Ok(Reduction::picking(x.clone(), &MAX, Extreme::new(x.dtype(), false).twin(), options))
}

pub(crate) fn all(x: &DynArray, options: Options) -> Result<Reduction> {
    let reduction = min(&truths(x, options)?.filled(true)?, options)?;
    Ok(Reduction { of_nothing: Some(true.into()), whole_result: DType::Bool, ..reduction })
}

pub(crate) fn any(x: &DynArray, options: Options) -> Result<Reduction> {
    let reduction = max(&truths(x, options)?.filled(false)?, options)?;
    Ok(Reduction { of_nothing: Some(false.into()), whole_result: DType::Bool, ..reduction })
}

/// The minimum or maximum, as a rank: an `i64` that is greatest for the wanted extreme, and for a NaN greater still.
pub(super) struct Extreme {
    lane: Lane,
    pub(super) least: bool,
    /// The bits to invert in a negative element: all but the sign of a float, and none of an integer.
    if_negative: u64,
    /// The bits to invert in every element.
    always: u64,
}

impl Extreme {
    pub(super) fn new(dtype: DType, least: bool) -> Extreme {
        let unsigned = if dtype == DType::U64 { SIGN } else { 0 };
        Extreme {
            lane: dtype.lane(),
            least,
            if_negative: if dtype.is_float() { !SIGN } else { 0 },
            always: unsigned ^ if least { !0 } else { 0 },
        }
    }

    #[inline(always)]
    pub(super) fn is_float(&self) -> bool {
        self.if_negative != 0
    }

    /// Turns a float's bits into an integer of the same order, and back.
    #[inline(always)]
    fn ordered(&self, bits: u64) -> u64 {
        bits ^ ((bits as i64 >> 63) as u64 & self.if_negative)
    }

    #[inline(always)]
    pub(super) fn rank(&self, value: u64) -> u64 {
        (self.ordered(value) ^ self.always) & !self.nan_mask(value) | (self.nan_mask(value) >> 1)
    }

    #[inline(always)]
    fn nan_mask(&self, value: u64) -> u64 {
        if real(value & self.if_negative).is_nan() { !0 } else { 0 }
    }
}

impl Monoid<1> for Extreme {
    const IDENTITY: [u64; 1] = [SIGN];

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 1] {
        [self.rank(value)]
    }

    #[inline(always)]
    fn merge(&self, [a]: [u64; 1], [b]: [u64; 1]) -> [u64; 1] {
        [(a as i64).max(b as i64) as u64]
    }

    #[inline(always)]
    fn finish(&self, [rank]: [u64; 1], _: Wanted) -> u64 {
        let value = self.ordered(rank ^ self.always);
        // Cut to 32 bits, the identity would be -1 or 0, and no longer beyond every element.
        if self.lane == Lane::I32 { (value as i64).clamp(i32::MIN.into(), i32::MAX.into()) as u64 } else { value }
    }

    fn from_gpu(&self, &[rank, ..]: &State) -> [u64; 1] {
        let value = self.lane.value(if self.least { rank ^ self.lane.all_ones() } else { rank });
        if rank == 0 && self.lane.is_float() { Self::IDENTITY } else { [self.rank(word_of(value))] }
    }

    fn take(&self, state: [u64; 1], block: &Block<'_>) -> Option<[u64; 1]> {
        Some(self.merge(state, [self.rank(extremes(block)?[usize::from(!self.least)])]))
    }
}

/// The least and the greatest of a block, unless it has a NaN that counts, or nothing else.
pub(super) fn extremes(block: &Block<'_>) -> Option<[u64; 2]> {
    with_number!(block.dtype, T => vectorised!(T, extremes_of::<T>(block.reader.values(0), block.skip_nan)))
}

#[inline(always)]
fn extremes_of<T: Number>(values: &[T], skip_nan: bool) -> Option<[u64; 2]> {
    let (mut least, mut greatest, mut has_nan) = (T::LAST, T::FIRST, false);
    for &value in values {
        least = least.min(if value.is_nan() { T::LAST } else { value.order() });
        greatest = greatest.max(if value.is_nan() { T::FIRST } else { value.order() });
        has_nan |= value.is_nan();
    }
    (least <= greatest && (skip_nan || !has_nan))
        .then(|| [least, greatest].map(|order| word_of(T::from_order(order).into())))
}

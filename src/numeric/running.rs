//! An exact summary that is small enough to keep one for each of very many groups.

use super::{Accumulator, DType, KeyRange, Lane, Summary, WeightedSummary, decompose};
use crate::Result;

/// A value has at most this many bits above the unit, so that [`MOST_VALUES`] and their squares fit the sums.
const VALUE_BITS: i32 = 95;
const MOST_VALUES: u32 = 1 << 31;
/// The bits that a new unit leaves above the value for which it is chosen.
const HEADROOM: i32 = 16;
/// The exponent of the least `f64`.
const LEAST_UNIT: i32 = -1074;

/// A [`WeightedSummary`] in the making, which takes single values quickly, from a [`Labelled`](crate::Labelled).
///
/// It has 80 bytes, and uses the heap only for summaries that are added to it and for values of very different sizes:
/// one that is some 2^16 times the first is enough.
#[derive(Debug, Clone)]
pub struct RunningSummary {
    /// In units of `2^unit`.
    sum: i128,
    /// The low and the high half, in the square of that unit.
    squares: [u128; 2],
    /// Meaningless while `count` is 0.
    extremes: KeyRange,
    count: u32,
    unit: i16,
    dtype: DType,
    /// All that is not in the fields above.
    rest: Option<Box<WeightedSummary>>,
}

impl RunningSummary {
    /// The summary of no values.
    pub fn new(dtype: DType) -> RunningSummary {
        let extremes = KeyRange { first: u64::MAX, last: 0 };
        RunningSummary { sum: 0, squares: [0; 2], extremes, count: 0, unit: 0, dtype, rest: None }
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Adds the values of a summary.
    ///
    /// # Errors
    ///
    /// As [`Summary::merge`].
    pub fn add(&mut self, summary: WeightedSummary) -> Result<()> {
        let rest = self.rest.get_or_insert_with(|| Box::new(WeightedSummary::empty(self.dtype)));
        if summary.dtype() == self.dtype { rest.absorb(summary) } else { rest.merge(&summary) }
    }

    /// The summary of all that was added.
    ///
    /// # Errors
    ///
    /// [`Error::Overflow`](crate::Error::Overflow) if the count passes 2^64.
    pub fn finish(self) -> Result<WeightedSummary> {
        let own = self.own();
        match self.rest {
            Some(mut rest) => own.map_or(Ok(()), |own| rest.merge(&own)).map(|()| *rest),
            None => Ok(own.unwrap_or_else(|| WeightedSummary::empty(self.dtype))),
        }
    }

    /// Adds the value that has this key in the lane of our type. It is no NaN.
    #[inline(always)]
    pub(crate) fn push(&mut self, lane: Lane, key: u64) -> Result<()> {
        let (magnitude, is_negative, exponent) = parts(lane, lane.bits_of_key(key));
        let top = exponent + (u64::BITS - magnitude.leading_zeros()) as i32;
        let fits = exponent >= self.unit.into() && top <= i32::from(self.unit) + VALUE_BITS;
        if (!fits && magnitude != 0) || self.count == MOST_VALUES {
            self.move_unit(top)?;
        }
        // A zero has any exponent.
        let value = u128::from(magnitude).wrapping_shl((exponent - i32::from(self.unit)) as u32);
        let (low, high) = (u128::from(value as u64), value >> 64);
        let across = 2 * low * high;
        let (square, first_carry) = (low * low).overflowing_add(across << 64);
        let (lower, second_carry) = self.squares[0].overflowing_add(square);
        let upper = high * high + (across >> 64) + u128::from(first_carry) + u128::from(second_carry);
        self.squares = [lower, self.squares[1] + upper];
        self.sum += if is_negative { -value.cast_signed() } else { value.cast_signed() };
        self.extremes = self.extremes.union(KeyRange { first: key, last: key });
        self.count += 1;
        Ok(())
    }

    /// Empties the sums, and chooses their unit for a value that is just below `2^top`.
    #[cold]
    fn move_unit(&mut self, top: i32) -> Result<()> {
        if self.squares != [0; 2] || self.count == MOST_VALUES {
            self.own().map_or(Ok(()), |own| self.add(own))?;
            *self = RunningSummary { rest: self.rest.take(), ..RunningSummary::new(self.dtype) };
        }
        self.unit = (top + HEADROOM - VALUE_BITS).max(LEAST_UNIT) as i16;
        Ok(())
    }

    /// What is not in `rest`, if there is anything.
    fn own(&self) -> Option<WeightedSummary> {
        let (count, unit) = (u64::from(self.count), i32::from(self.unit));
        (count > 0).then(|| {
            let (mut sum, mut squares) = (Accumulator::default(), Accumulator::default());
            sum.add(self.sum, unit);
            squares.add_magnitude(self.squares[0], false, 2 * unit);
            squares.add_magnitude(self.squares[1], false, 2 * unit + 128);
            let (extremes, sum, squares) = (Some(self.extremes), sum.total(), squares.total());
            Summary { count, extremes, sum, squares, ..Summary::empty(self.dtype) }.canonical().weighing_one()
        })
    }
}

/// The magnitude, sign and exponent of a value. An infinity passes for finite, as it voids the sums anyway.
#[inline(always)]
fn parts(lane: Lane, bits: u64) -> (u64, bool, i32) {
    let of_integer = |value: i64| (value.unsigned_abs(), value < 0, 0);
    let of_float = |value: f64| {
        let (significand, exponent) = decompose(value);
        let zeros = significand.trailing_zeros() % u64::BITS;
        (significand >> zeros, value.is_sign_negative(), exponent + zeros as i32)
    };
    match lane {
        Lane::U32 | Lane::U64 => (bits, false, 0),
        Lane::I32 => of_integer((bits as i32).into()),
        Lane::I64 => of_integer(bits.cast_signed()),
        Lane::F32 => of_float(f32::from_bits(bits as u32).into()),
        Lane::F64 => of_float(f64::from_bits(bits)),
    }
}

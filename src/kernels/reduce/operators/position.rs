//! Where the first minimum or maximum is.

use super::extreme::{Extreme, extremes};
use super::prelude::*;

static ARGMIN: Text =
    text!("position" { rank: Quad, row: Row } + "reduce/rank", flags: &[("LEAST", true)], sweeps_faster: true);
static ARGMAX: Text = Text { flags: &[("LEAST", false)], ..ARGMIN };

pub(crate) fn argmin(x: &DynArray, options: Options) -> Result<Reduction> {
    Ok(Reduction::picking(x.clone(), &ARGMIN, Position(Extreme::new(x.dtype(), true)).twin(), options)
        .giving(DType::I64))
}

pub(crate) fn argmax(x: &DynArray, options: Options) -> Result<Reduction> {
    Ok(Reduction::picking(x.clone(), &ARGMAX, Position(Extreme::new(x.dtype(), false)).twin(), options)
        .giving(DType::I64))
}

/// The row of the first extreme, or -1.
struct Position(Extreme);

impl Monoid<2> for Position {
    const IDENTITY: [u64; 2] = [SIGN, NOWHERE];

    #[inline(always)]
    fn lift(&self, value: u64, position: u64) -> [u64; 2] {
        // The two zeros tie.
        let negative_zero = (value == SIGN) & (self.0.is_float());
        [self.0.rank(if negative_zero { 0 } else { value }), position]
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 2], b: [u64; 2]) -> [u64; 2] {
        let better = (b[0] as i64 > a[0] as i64) | ((b[0] == a[0]) & ((b[1] as i64) < a[1] as i64));
        [if better { b[0] } else { a[0] }, if better { b[1] } else { a[1] }]
    }

    #[inline(always)]
    fn finish(&self, [_, position]: [u64; 2], wanted: Wanted) -> u64 {
        if position == NOWHERE { u64::MAX } else { position / wanted.pitch }
    }

    fn from_gpu(&self, fields: &State) -> [u64; 2] {
        if fields[1] == NOWHERE { Self::IDENTITY } else { [self.0.from_gpu(fields)[0], fields[1]] }
    }

    fn take(&self, state: [u64; 2], block: &Block<'_>) -> Option<[u64; 2]> {
        let extreme = extremes(block)?[usize::from(!self.0.least)];
        if self.merge(state, self.lift(extreme, block.first_position)) == state {
            return Some(state);
        }
        let wanted = scalar_of(extreme, block.dtype);
        let offset =
            with_number!(block.dtype, T => vectorised!(T, first_of::<T>(block.reader.values(0), wanted.cast())));
        Some(self.merge(state, self.lift(extreme, block.first_position + offset as u64)))
    }
}

/// Where `wanted` first is. Comparing whole stretches lets that be done in vectors.
#[inline(always)]
fn first_of<T: Number>(values: &[T], wanted: T) -> usize {
    const STRETCH: usize = 64;
    let has_it = |stretch: &[T]| stretch.iter().fold(false, |found, &value| found | (value == wanted));
    let start = STRETCH * values.chunks(STRETCH).position(has_it).unwrap_or_default();
    start + values[start..].iter().position(|&value| value == wanted).unwrap_or_default()
}

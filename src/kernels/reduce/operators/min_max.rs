//! The minimum and the maximum in one pass.

use super::extreme::{Extreme, extremes};
use super::prelude::*;

static TEXT: Text = text!("min_max" { least: Quad, greatest: Quad } + "reduce/rank", outputs: 2);

pub(crate) fn min_max(x: &DynArray, options: Options) -> Result<Reduction> {
    let twin = MinMax([true, false].map(|least| Extreme::new(x.dtype(), least))).twin();
    Ok(Reduction::picking(x.clone(), &TEXT, twin, options))
}

struct MinMax([Extreme; 2]);

impl Monoid<2> for MinMax {
    const IDENTITY: [u64; 2] = [Extreme::IDENTITY[0]; 2];

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 2] {
        [self.0[0].rank(value), self.0[1].rank(value)]
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 2], b: [u64; 2]) -> [u64; 2] {
        [self.0[0].merge([a[0]], [b[0]])[0], self.0[1].merge([a[1]], [b[1]])[0]]
    }

    #[inline(always)]
    fn finish(&self, ranks: [u64; 2], wanted: Wanted) -> u64 {
        self.0[wanted.output].finish([ranks[wanted.output]], wanted)
    }

    fn from_gpu(&self, fields: &State) -> [u64; 2] {
        [0, 1].map(|output| self.0[output].from_gpu(&[fields[output]; 5])[0])
    }

    fn take(&self, state: [u64; 2], block: &Block<'_>) -> Option<[u64; 2]> {
        let [least, greatest] = extremes(block)?;
        Some(self.merge(state, [self.0[0].rank(least), self.0[1].rank(greatest)]))
    }
}

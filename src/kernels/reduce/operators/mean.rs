//! Means.

use super::prelude::*;
use super::reals;
use super::sum::WIDE_SUM;

static TEXT: Text = text!("mean" { sum: Real, shrunk: Real, count: Count });

pub(crate) fn mean(x: &DynArray, options: Options) -> Result<Reduction> {
    let reduction = Reduction::picking(reals(x)?, &TEXT, Mean.twin(), options).computing(f64::NAN);
    Ok(reduction.exactly(x, Terms::Stats, Statistic::Mean))
}

/// The mean, from a sum, a shrunk sum that cannot overflow, and a count.
struct Mean;

const SHRINK: i64 = 64;
const GPU_SHRINK: i64 = 33;

impl Monoid<3> for Mean {
    const IDENTITY: [u64; 3] = [0; 3];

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
    fn finish(&self, [sum, shrunk, count]: [u64; 3], _: Wanted) -> u64 {
        let (total, factor) = if real(sum).is_finite() { (sum, 1.0) } else { (shrunk, power_of_two(SHRINK)) };
        (real(total) / real(count) * factor).to_bits()
    }

    fn from_gpu(&self, &[sum, shrunk, count, ..]: &State) -> [u64; 3] {
        [sum, (real(shrunk) * power_of_two(GPU_SHRINK - SHRINK)).to_bits(), (count as f64).to_bits()]
    }

    fn take(&self, state: [u64; 3], block: &Block<'_>) -> Option<[u64; 3]> {
        let [sum] = (!block.skip_nan).then(|| WIDE_SUM.take([0], block))??;
        Some(self.merge(state, [sum, self.lift(sum, 0)[1], (block.reader.values::<f32>(0).len() as f64).to_bits()]))
    }
}

//! Variances and their roots.

use super::prelude::*;
use super::reals;

static VARIANCE: Text = text!(
    "moments" { count: Count, pivot: Real, mean: Real, sum: Real, exponent: Signed },
    flags: &[("ROOT", false)],
    operations: 32
);
static STD: Text = Text { flags: &[("ROOT", true)], ..VARIANCE };

pub(crate) fn variance(x: &DynArray, options: Options) -> Result<Reduction> {
    Ok(spread(x, false, options)?.exactly(x, Terms::Stats, Statistic::Variance))
}

pub(crate) fn std(x: &DynArray, options: Options) -> Result<Reduction> {
    Ok(spread(x, true, options)?.exactly(x, Terms::Stats, Statistic::Std))
}

fn spread(x: &DynArray, root: bool, options: Options) -> Result<Reduction> {
    let (x, ddof) = (reals(x)?, options.parameter);
    if f64::from(ddof as u32) != ddof {
        let ddof = Scalar::from(ddof);
        return Err(Error::Argument(format!("ddof is a whole number from 0 to {}, not {ddof}", u32::MAX)));
    }
    let moments = Moments { ddof, root };
    let twin = if x.dtype() == DType::F64 { moments.twin() } else { NarrowMoments(moments).twin() };
    let mut reduction = Reduction::picking(x, if root { &STD } else { &VARIANCE }, twin, options).computing(f64::NAN);
    reduction.operator.parameter = ddof as u32;
    Ok(reduction)
}

/// The variance or its root, as in the shader: count, pivot, mean and squares.
struct Moments {
    ddof: f64,
    root: bool,
}

impl Monoid<5> for Moments {
    const IDENTITY: [u64; 5] = [0, 0, 0, Squares::NONE[0], Squares::NONE[1]];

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
    fn finish(&self, [count, _, _, sum, exponent]: [u64; 5], _: Wanted) -> u64 {
        let freedom = if real(count) > self.ddof { real(count) - self.ddof } else { f64::NAN };
        let variance = Squares { sum: real(sum) / freedom, exponent: exponent as i64 };
        (if self.root { variance.root() } else { scale(variance.sum, 2 * variance.exponent) }).to_bits()
    }

    fn from_gpu(&self, &[count, pivot, mean, sum, exponent]: &State) -> [u64; 5] {
        if count == 0 { Self::IDENTITY } else { [(count as f64).to_bits(), pivot, mean, sum, exponent] }
    }
}

/// The same of narrower floats: count, pivot, and the sums of the distances from it and of their squares.
///
/// An `f64` has the range for those, and the precision for their cancellation, since the pivot is one of the values.
struct NarrowMoments(Moments);

impl Monoid<4> for NarrowMoments {
    const IDENTITY: [u64; 4] = [0; 4];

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
    fn finish(&self, [count, _, sum, squares]: [u64; 4], wanted: Wanted) -> u64 {
        let scatter = real(squares) - real(sum) * real(sum) / real(count);
        let scatter = if scatter < 0.0 { 0.0 } else { scatter };
        self.0.finish([count, 0, 0, scatter.to_bits(), 0], wanted)
    }

    fn from_gpu(&self, &[count, pivot, mean, sum, exponent]: &State) -> [u64; 4] {
        let (count, mean) = (count as f64, 4.0 * real(mean));
        let squares = scale(real(sum), 2 * exponent as i64) + count * mean * mean;
        [count, 4.0 * real(pivot), count * mean, squares].map(f64::to_bits)
    }
}

//! Sums and counts.

use std::ops::AddAssign;

use super::prelude::*;

/// Independent running results, to hide the latency of floating-point arithmetic.
pub(super) const LANES: usize = 32;

static FLOATS: Text = text!("sum" { sum: Real }, without_f64: Some(&BITS));
static BITS: Text =
    text!("sum_of_bits" { sum: Quad } + "reduce/unpacked" + "lib/op/int32" + "lib/op/int64", operations: 80);
pub(super) static INTEGERS: Text =
    text!("integer" { lo: Unsigned, hi: Unsigned } + "lib/wide", flags: &[("PRODUCT", false)]);
static NARROW_INTEGERS: Text = Text { sweeps_faster: true, ..INTEGERS };

pub(crate) fn sum(x: &DynArray, options: Options) -> Result<Reduction> {
    let (text, twin) = match x.dtype().lane() {
        Lane::F32 | Lane::F64 => (&FLOATS, Sum { in_f32: options.for_host }.twin()),
        lane => (if lane.is_wide() { &INTEGERS } else { &NARROW_INTEGERS }, Integer::<false>.twin()),
    };
    let mut reduction = Reduction::picking(x.clone(), text, twin, options).computing(0);
    reduction.is_inexact |= 8 * x.dtype().size() as u32 + x.len().max(1).ilog2() >= 63;
    Ok(reduction.exactly(x, Terms::Values, Statistic::Sum))
}

/// A sum or `product` whose result has the type of its elements, which are not `bool`, and so wraps at their width.
#[cfg(feature = "scan")]
pub(crate) fn wrapping(mut reduction: Reduction, product: bool) -> Reduction {
    static SUM: Text = text!("wrapping" { total: Unsigned }, flags: &[("PRODUCT", false)]);
    static PRODUCT: Text = Text { flags: &[("PRODUCT", true)], ..SUM };
    let dtype = reduction.operator.dtype;
    if matches!(dtype.lane(), Lane::U32 | Lane::I32) {
        reduction.operator.text = if product { &PRODUCT } else { &SUM };
    }
    reduction.giving(dtype)
}

pub(crate) fn count_nonzero(x: &DynArray, options: Options) -> Result<Reduction> {
    Ok(Reduction { heeds_weights: false, ..sum(&truths(x, options)?, options)?.giving(DType::I64) })
}

/// Whether each element is not zero. NaNs that are to be skipped have no value.
pub(super) fn truths(x: &DynArray, options: Options) -> Result<DynArray> {
    if options.skip_nan { x.with_nodata(f64::NAN)?.cast_to(DType::Bool) } else { x.cast_to(DType::Bool) }
}

/// The sum of floats.
pub(super) struct Sum {
    /// Whether a block is summed in `f32`, which is faster. Only the host can redo a sum that overflows there.
    in_f32: bool,
}

pub(super) const WIDE_SUM: Sum = Sum { in_f32: false };

impl Monoid<1> for Sum {
    const IDENTITY: [u64; 1] = [0];

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 1] {
        [value]
    }

    #[inline(always)]
    fn merge(&self, [a]: [u64; 1], [b]: [u64; 1]) -> [u64; 1] {
        [(real(a) + real(b)).to_bits()]
    }

    #[inline(always)]
    fn finish(&self, [sum]: [u64; 1], _: Wanted) -> u64 {
        sum
    }

    fn from_gpu(&self, fields: &State) -> [u64; 1] {
        [fields[0]]
    }

    fn take(&self, state: [u64; 1], block: &Block<'_>) -> Option<[u64; 1]> {
        let values = (block.dtype != DType::F64).then(|| block.reader.values(0))?;
        let kept = |value: f32| if block.skip_nan & value.is_nan() { 0.0 } else { value };
        let sum = match (self.in_f32, block.skip_nan) {
            (true, _) => vectorised!(f32, sum_of::<_, f32, LANES>(values, kept)),
            (false, true) => vectorised!(f32, sum_of::<_, f64, LANES>(values, |value| kept(value).into())),
            (false, false) => vectorised!(f32, sum_of::<f32, f64, LANES>(values, f64::from)),
        };
        Some(self.merge(state, [sum.to_bits()]))
    }
}

/// The wrapping sum or product of integers.
pub(super) struct Integer<const PRODUCT: bool>;

impl<const PRODUCT: bool> Monoid<1> for Integer<PRODUCT> {
    const IDENTITY: [u64; 1] = [PRODUCT as u64];

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 1] {
        [value]
    }

    #[inline(always)]
    fn merge(&self, [a]: [u64; 1], [b]: [u64; 1]) -> [u64; 1] {
        [if PRODUCT { a.wrapping_mul(b) } else { a.wrapping_add(b) }]
    }

    #[inline(always)]
    fn finish(&self, [total]: [u64; 1], _: Wanted) -> u64 {
        total
    }

    fn from_gpu(&self, fields: &State) -> [u64; 1] {
        [fields[1] << 32 | fields[0]]
    }

    fn take(&self, state: [u64; 1], block: &Block<'_>) -> Option<[u64; 1]> {
        if PRODUCT {
            return None;
        }
        let sum = with_number!(block.dtype, T => match T::DTYPE.is_float() {
            true => return None,
            false => vectorised!(T, integer_sum::<T>(block.reader.values(0))),
        });
        Some(self.merge(state, [sum as u64]))
    }
}

/// The sum of some terms, in lanes of their type `S` that meet in `f64`.
#[inline(always)]
pub(crate) fn sum_of<T: Copy, S: Number + AddAssign, const LANES: usize>(values: &[T], term: impl Fn(T) -> S) -> f64 {
    let (rows, rest) = values.as_chunks::<LANES>();
    let mut sums = [S::default(); LANES];
    for row in rows {
        for (sum, &value) in sums.iter_mut().zip(row) {
            *sum += term(value);
        }
    }
    // Seeing how the lanes meet, the compiler would give the loop above vectors of two.
    let (mut sums, mut width) = (std::hint::black_box(sums).map(S::to_f64), LANES);
    while width > 1 {
        width /= 2;
        (0..width).for_each(|lane| sums[lane] += sums[lane + width]);
    }
    rest.iter().fold(sums[0], |sum, &value| sum + term(value).to_f64())
}

#[inline(always)]
fn integer_sum<T: Number>(values: &[T]) -> i64 {
    match size_of::<T>() {
        1 | 2 => values.iter().fold(0i32, |sum, value| sum.wrapping_add(value.to_i128() as i32)).into(),
        _ => values.iter().fold(0i64, |sum, value| sum.wrapping_add(value.to_i128() as i64)),
    }
}

//! Vector norms.

use super::extreme::max;
use super::prelude::*;
use super::reals;
use super::sum::{LANES, WIDE_SUM, sum, sum_of};

static SQUARES: Text = text!("squares" { sum: Real, exponent: Signed }, operations: 16, sweeps_faster: true);
static POWERS: Text = text!("powers" { largest: Quad, sum: Real }, operations: 32, refusal_of_f64: Some(NO_POWERS));
const NO_POWERS: &str = "no GPU has the float64 powers that a p-norm of float64 or integers needs; cast to float32";

pub(crate) fn norm(x: &DynArray, options: Options) -> Result<Reduction> {
    let (floats, p) = (reals(x)?, options.parameter);
    Ok(match p {
        1.0 => sum(&floats.abs()?, options)?.exactly(&magnitudes(x)?, Terms::Values, Statistic::Sum),
        2.0 => {
            let twin = if floats.dtype() == DType::F64 { Euclidean.twin() } else { NarrowEuclidean.twin() };
            let reduction = Reduction::picking(floats, &SQUARES, twin, options).computing(0);
            reduction.exactly(x, Terms::Squares, Statistic::Norm)
        }
        f64::INFINITY => Reduction { of_nothing: Some(0.into()), ..max(&floats.abs()?.filled(0)?, options)? },
        1.0.. => {
            let mut reduction = Reduction::picking(floats, &POWERS, Powers(p).twin(), options).computing(0);
            // Beyond this it is the maximum norm, and a shader's products stay finite.
            reduction.operator.parameter = (p.min(1e30) as f32).to_bits();
            reduction
        }
        _ => return Err(Error::Argument(format!("a norm's order is at least 1, not {}", Scalar::from(p)))),
    })
}

/// `|x|`, unsigned for integers, so that the most negative one has a magnitude too.
pub(crate) fn magnitudes(array: &DynArray) -> Result<DynArray> {
    match array.dtype() {
        DType::I8 => array.abs()?.cast_to(DType::U8),
        DType::I16 => array.abs()?.cast_to(DType::U16),
        DType::I32 => array.abs()?.cast_to(DType::U32),
        DType::I64 => array.abs()?.cast_to(DType::U64),
        dtype if dtype.is_float() => array.abs(),
        _ => Ok(array.clone()),
    }
}

/// The Euclidean norm of `f64`s.
struct Euclidean;

impl Monoid<2> for Euclidean {
    const IDENTITY: [u64; 2] = Squares::NONE;

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 2] {
        Squares::of(real(value)).words()
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 2], b: [u64; 2]) -> [u64; 2] {
        Squares::from_words(a).plus(Squares::from_words(b)).words()
    }

    #[inline(always)]
    fn finish(&self, state: [u64; 2], _: Wanted) -> u64 {
        Squares::from_words(state).root().to_bits()
    }

    fn from_gpu(&self, fields: &State) -> [u64; 2] {
        [fields[0], fields[1]]
    }
}

/// The Euclidean norm of narrower floats, whose squares an `f64` holds as they are.
struct NarrowEuclidean;

impl Monoid<1> for NarrowEuclidean {
    const IDENTITY: [u64; 1] = [0];

    #[inline(always)]
    fn lift(&self, value: u64, _: u64) -> [u64; 1] {
        [(real(value) * real(value)).to_bits()]
    }

    #[inline(always)]
    fn merge(&self, a: [u64; 1], b: [u64; 1]) -> [u64; 1] {
        WIDE_SUM.merge(a, b)
    }

    #[inline(always)]
    fn finish(&self, [sum]: [u64; 1], _: Wanted) -> u64 {
        real(sum).sqrt().to_bits()
    }

    fn from_gpu(&self, fields: &State) -> [u64; 1] {
        [scale(real(fields[0]), 2 * fields[1] as i64).to_bits()]
    }

    fn take(&self, state: [u64; 1], block: &Block<'_>) -> Option<[u64; 1]> {
        let sum = vectorised!(
            f32,
            sum_of::<f32, f64, LANES>(block.reader.values(0), |value| f64::from(value) * f64::from(value))
        );
        (!sum.is_nan()).then(|| self.merge(state, [sum.to_bits()]))
    }
}

/// The p-norm, from the largest magnitude and the sum of `(|x| / largest)^p`.
struct Powers(f64);

impl Monoid<2> for Powers {
    const IDENTITY: [u64; 2] = [0; 2];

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
    fn finish(&self, [largest, sum]: [u64; 2], _: Wanted) -> u64 {
        (real(largest) * real(sum).powf(self.0.recip())).to_bits()
    }

    fn from_gpu(&self, &[largest, sum, ..]: &State) -> [u64; 2] {
        [f64::from(f32::from_bits(largest as u32)).to_bits(), sum]
    }
}

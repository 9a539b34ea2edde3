//! Products.

use super::prelude::*;
use super::sum::{Integer, LANES};

static FLOATS: Text = text!(
    "product" { lo: Unsigned, hi: Unsigned, exponent: Signed, flags: Unsigned }
        + "lib/wide" + "reduce/unpacked" + "lib/op/int32" + "lib/op/int64",
    operations: 16,
    sweeps_faster: true
);
static INTEGERS: Text = Text { flags: &[("PRODUCT", true)], ..super::sum::INTEGERS };

pub(crate) fn product(x: &DynArray, options: Options) -> Result<Reduction> {
    let (text, twin) =
        if x.dtype().is_float() { (&FLOATS, Product.twin()) } else { (&INTEGERS, Integer::<true>.twin()) };
    Ok(Reduction::picking(x.clone(), text, twin, options).computing(1))
}

/// The product of floats, as a significand and an exponent.
struct Product;

impl Monoid<2> for Product {
    const IDENTITY: [u64; 2] = [ONE, 0];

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
    fn finish(&self, [significand, exponent]: [u64; 2], _: Wanted) -> u64 {
        scale(real(significand), exponent as i64).to_bits()
    }

    fn from_gpu(&self, &[lo, hi, exponent, flags, _]: &State) -> [u64; 2] {
        let magnitude = match flags & 7 {
            0 => (hi << 32 | lo) as f64,
            1 => 0.0,
            2 => f64::INFINITY,
            _ => f64::NAN,
        };
        self.merge([(flags >> 31) << 63 | magnitude.to_bits(), exponent], [ONE, -63i64 as u64])
    }

    fn take(&self, state: [u64; 2], block: &Block<'_>) -> Option<[u64; 2]> {
        let (significands, exponent) = match block.dtype {
            DType::F64 => vectorised!(f64, of_normal_numbers::<f64>(block.reader.values(0))),
            _ => vectorised!(f32, of_normal_numbers::<f32>(block.reader.values(0))),
        }?;
        let state = self.merge(state, [ONE, exponent as u64]);
        Some(significands.into_iter().fold(state, |state, significand| self.merge(state, [significand.to_bits(), 0])))
    }
}

/// Some factors of a block's product, and its power of two, if all its elements are normal numbers.
#[inline(always)]
fn of_normal_numbers<T: Number>(values: &[T]) -> Option<([f64; LANES], i64)> {
    const FIELD: u64 = 0x7ff << 52;
    // A block's significands, each below 2, cannot overflow a lane.
    let mut significands = [1.0f64; LANES];
    let mut exponents = [0i64; LANES];
    let mut all_normal = true;
    for row in values.chunks(LANES) {
        for ((significand, exponent), value) in significands.iter_mut().zip(&mut exponents).zip(row) {
            let bits = value.to_f64().to_bits();
            all_normal &= (bits & FIELD != 0) & (bits & FIELD != FIELD);
            *significand *= f64::from_bits(bits & !FIELD | 1023 << 52);
            *exponent += ((bits & FIELD) >> 52) as i64 - 1023;
        }
    }
    all_normal.then(|| (significands, exponents.iter().sum()))
}

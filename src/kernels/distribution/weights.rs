//! Weights as integers of 128 bits, in four limbs, so that their sums do not depend on the order of addition.
//!
//! The unit is 2^-75 of the last place of a group's greatest weight. What a weight has below that sets its lowest bit.

use super::formula::{evaluate, formula};
use crate::kernels::index::{Meaning, positions_of};
use crate::kernels::reduce::cpu::scaled::scale;
use crate::kernels::visitor::Visitor;
use crate::{DType, DynArray, Result};

static PRODUCT: Visitor = formula!("product"; 200);
static QUOTIENT: Visitor = formula!("quotient", "lib/double_divide"; 2000);
static LIMB: Visitor = formula!("limb"; 60);
static TOTAL: Visitor = formula!("total"; 150);

const SPARE_BITS: i32 = 75;

/// Weights as `f64`, with 0 for missing ones. They carry an error if any is negative or not finite.
pub(super) fn checked(weights: &DynArray) -> Result<DynArray> {
    let weights = weights.cast_to(DType::F64)?.filled(0.0)?;
    let is_wrong = weights.greater_equal(0.0)?.logical_and(weights.is_finite()?)?.logical_not()?.any().to_array()?;
    let verdict = positions_of(&is_wrong.cast_to(DType::U32)?, 1, Meaning::WrongWeight)?;
    verdict.select(0.0, weights.abs()?)
}

pub(super) fn product(a: &DynArray, b: &DynArray) -> Result<DynArray> {
    evaluate(&PRODUCT, [0; 3], |[a, b]| (f64::from_bits(a) * f64::from_bits(b)).to_bits(), [a, b], DType::F64)
}

pub(super) fn quotient(a: &DynArray, b: &DynArray) -> Result<DynArray> {
    evaluate(&QUOTIENT, [0; 3], |[a, b]| (f64::from_bits(a) / f64::from_bits(b)).to_bits(), [a, b], DType::F64)
}

/// What `sum` makes of each limb of the weights, as `u64`.
pub(super) fn summed_limbs(
    weights: &DynArray,
    greatest: &DynArray,
    sum: &dyn Fn(&DynArray) -> Result<DynArray>,
) -> Result<[DynArray; 4]> {
    let of = |number: u32| {
        let twin = move |[weight, greatest]: [u64; 2]| u64::from((fixed(weight, greatest) >> (32 * number)) as u32);
        sum(&evaluate(&LIMB, [number, 0, 0], twin, [weights, greatest], DType::U64)?)
    };
    Ok([of(0)?, of(1)?, of(2)?, of(3)?])
}

/// The correctly rounded totals that sums of limbs stand for.
pub(super) fn totals([s0, s1, s2, s3]: &[DynArray; 4], greatest: &DynArray) -> Result<DynArray> {
    evaluate(&TOTAL, [0; 3], total, [s0, s1, s2, s3, greatest], DType::F64)
}

/// The biased exponent of a float's last place.
fn field(bits: u64) -> i32 {
    (bits >> 52).max(1) as i32
}

fn fixed(weight: u64, greatest: u64) -> u128 {
    let significand = u128::from(weight & ((1 << 52) - 1) | (weight >> 52).min(1) << 52);
    let places = SPARE_BITS - (field(greatest) - field(weight)).max(0);
    let kept = significand >> (-places).clamp(0, 63);
    (kept | u128::from(kept << (-places).clamp(0, 63) != significand)) << places.max(0)
}

fn total([s0, s1, s2, s3, greatest]: [u64; 5]) -> u64 {
    let upper = u128::from(s0 >> 32) + u128::from(s1) + (u128::from(s2) << 32) + (u128::from(s3) << 64);
    let (value, exponent) = match upper >> 96 {
        0 => (upper << 32 | u128::from(s0 as u32), 0),
        _ => (upper | u128::from(s0 as u32 != 0), 32),
    };
    // A total too small for all 53 bits has no more than fit, so nothing is rounded twice.
    scale(value as f64, (exponent + field(greatest) - 1075 - SPARE_BITS).into()).to_bits()
}

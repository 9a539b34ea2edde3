//! Functions of one element. Those of `f32` have no branches, so they compile to vector code, and they compute in
//! `f64`, so they are within one unit in the last place.

use std::f64::consts::{FRAC_1_PI, FRAC_2_SQRT_PI, LN_2, LOG2_E, SQRT_2};

use crate::UnaryOp;

/// Adding this rounds a moderate value to a whole number, which the lowest bits of the sum then hold.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
/// Up to here, two terms of π/2 reduce an angle well enough.
pub(super) const MAX_ANGLE: f32 = 1e6;

/// The coefficients start with the highest power's.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    coefficients[1..].iter().fold(coefficients[0], |sum, coefficient| sum * x + coefficient)
}

/// `exp(x)` is `scale × (1 + rest)`.
#[inline(always)]
fn exp_parts(x: f64) -> (f64, f64) {
    let x = x.clamp(-200.0, 200.0);
    let rounded = x * LOG2_E + ROUNDER;
    let r = x - (rounded - ROUNDER) * LN_2;
    let series = [1.0 / 40320.0, 1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0];
    (f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52), r * polynomial(r, series))
}

/// To the precision and within the range of `f32`.
#[inline(always)]
pub(super) fn exp(x: f64) -> f64 {
    let (scale, rest) = exp_parts(x);
    scale + scale * rest
}

#[inline(always)]
pub(super) fn tanh(x: f32) -> f32 {
    let (scale, rest) = exp_parts(2.0 * f64::from(x.abs()));
    let less_one = scale * rest + (scale - 1.0);
    ((less_one / (less_one + 2.0)) as f32).copysign(x)
}

#[inline(always)]
pub(super) fn sigmoid(x: f32) -> f32 {
    (1.0 / (1.0 + exp(-f64::from(x)))) as f32
}

/// Φ(-a), the normal distribution's tail, for `a` from 0 to 15. The quotient is a fit, within 8e-9 of its own value.
#[inline(always)]
fn normal_tail(a: f64) -> f64 {
    let above = [0.004_088_084_875_42, 0.040_467_727_753_1, 0.182_782_456_822, 0.437_744_891_495, 0.5];
    let below = [0.010_247_190_845, 0.101_443_979_992, 0.468_264_728_557, 1.200_720_884_86, 1.673_374_617_08, 1.0];
    exp(-0.5 * a * a) * polynomial(a, above) / polynomial(a, below)
}

#[inline(always)]
pub(super) fn erf(x: f32) -> f32 {
    let a = f64::from(x.abs()).clamp(0.0, 5.0);
    let near = FRAC_2_SQRT_PI * a * polynomial(a * a, [1.0 / 216.0, -1.0 / 42.0, 0.1, -1.0 / 3.0, 1.0]);
    let far = 1.0 - 2.0 * normal_tail(SQRT_2 * a);
    (if a < 0.3 { near } else { far } as f32).copysign(x)
}

#[inline(always)]
pub(super) fn gelu(x: f32) -> f32 {
    let a = f64::from(x.abs()).clamp(0.0, 15.0);
    ((f64::from(if x > 0.0 { x } else { 0.0 }) - a * normal_tail(a)) as f32).copysign(x)
}

#[inline(always)]
pub(super) fn ln(x: f32) -> f64 {
    const ROOT_HALF: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    let shifted = f64::from(x).to_bits().wrapping_add(1f64.to_bits() - ROOT_HALF);
    let whole = f64::from_bits(ROUNDER.to_bits() | (shifted >> 52)) - (ROUNDER + 1023.0);
    let near_one = f64::from_bits((shifted & ((1 << 52) - 1)) + ROOT_HALF);
    let s = (near_one - 1.0) / (near_one + 1.0);
    let result = whole * LN_2 + s * polynomial(s * s, [2.0 / 11.0, 2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    let beyond = if x > 0.0 { f64::INFINITY } else { f64::NAN };
    let special = if x == 0.0 { f64::NEG_INFINITY } else { beyond };
    if (x > 0.0) & (x < f32::INFINITY) { result } else { special }
}

/// The sine of `x` and 0 or 1 right angles, for `x` up to [`MAX_ANGLE`].
#[inline(always)]
pub(super) fn turned_sine(x: f32, quarters: f64) -> f32 {
    // The first has 33 bits, so its product is exact.
    const HALF_PI: [f64; 2] = [1.570_796_326_734_125_6, 6.077_100_506_506_192e-11];
    let x = f64::from(x);
    let half_turns = x * FRAC_1_PI + 0.5 * quarters + ROUNDER;
    let right_angles = 2.0 * (half_turns - ROUNDER) - quarters;
    let r = x - right_angles * HALF_PI[0] - right_angles * HALF_PI[1];
    let series =
        [1.0 / 6_227_020_800.0, -1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    f64::from_bits((r * polynomial(r * r, series)).to_bits() ^ (half_turns.to_bits() << 63)) as f32
}

/// The function in `f64`, for an operation that is a real function.
pub(super) fn real_function(op: UnaryOp) -> Option<fn(f64) -> f64> {
    Some(match op {
        UnaryOp::Exp => f64::exp,
        UnaryOp::Exp2 => f64::exp2,
        UnaryOp::ExpM1 => f64::exp_m1,
        UnaryOp::Ln => f64::ln,
        UnaryOp::Log2 => f64::log2,
        UnaryOp::Log10 => f64::log10,
        UnaryOp::Ln1p => f64::ln_1p,
        UnaryOp::Sin => f64::sin,
        UnaryOp::Cos => f64::cos,
        UnaryOp::Tan => f64::tan,
        UnaryOp::Asin => f64::asin,
        UnaryOp::Acos => f64::acos,
        UnaryOp::Atan => f64::atan,
        UnaryOp::Sinh => f64::sinh,
        UnaryOp::Cosh => f64::cosh,
        UnaryOp::Tanh => f64::tanh,
        UnaryOp::Asinh => asinh,
        UnaryOp::Acosh => acosh,
        UnaryOp::Atanh => atanh,
        UnaryOp::Erf => wide_erf,
        UnaryOp::Gelu => wide_gelu,
        UnaryOp::Sigmoid => wide_sigmoid,
        _ => return None,
    })
}

// The next four are the twins, for `f64`, of `shaders/lib/op/activations.wgsl`.

/// `erf(x) / x - 1` for `|x|` up to 0.75, from `z` = x², by its series.
fn small_erf(z: f64) -> f64 {
    let series = (1..16).rev().map(f64::from).fold(0.0, |rest, n| -z / n * (1.0 / (2.0 * n + 1.0) + rest));
    0.128_379_167_095_512_57 + FRAC_2_SQRT_PI * series
}

/// `a` × Φ(-a) for `a` from 0.75 to 40, where a² / 2 is `scale` × x².
fn wide_normal_tail(a: f64, x: f64, scale: f64) -> f64 {
    // A Chebyshev fit of ln(4a Φ(-a)) + a² / 2.
    static FIT: [f64; 30] = [
        -0.09215666147986329,
        0.18515282702910538,
        0.3005485144120287,
        -0.31600656241408026,
        -0.4181251719336397,
        0.15680663011719187,
        0.25638170679580247,
        -0.004997036084031821,
        -0.03526324014087957,
        0.031812292622642756,
        0.005794349040558167,
        -0.03866118542116841,
        -0.04372244451952445,
        -0.02675350502867956,
        0.0004035098613314587,
        0.024506417809158087,
        0.039355434072783586,
        0.028818731850363443,
        0.008174144209303244,
        -0.029142579493654647,
        -0.03693848968724502,
        -0.04518220047852461,
        0.015519679595717444,
        0.022399565602386935,
        0.11338200216387982,
        -0.031379417765979946,
        0.04941038864954959,
        -0.5117947345539603,
        0.5276124231385414,
        0.3191332744400178,
    ];
    let s = (a - 1.0) / (a + 1.0) - 0.375;
    let fitted = FIT.iter().fold(0.0, |sum, coefficient| sum * s + coefficient);
    let upper = f64::from_bits(x.to_bits() >> 27 << 27);
    0.25 * (fitted - scale * (x - upper) * (x + upper)).exp() * (-scale * upper * upper).exp()
}

fn wide_erf(x: f64) -> f64 {
    let a = x.abs().clamp(0.0, 7.0);
    let deviations = SQRT_2 * a;
    if a < 0.75 { a + a * small_erf(a * a) } else { 1.0 - 2.0 * wide_normal_tail(deviations, a, 1.0) / deviations }
        .copysign(x)
}

fn wide_gelu(x: f64) -> f64 {
    let a = x.abs().clamp(0.0, 40.0);
    let tail = match a < 0.75 {
        true => 0.5 * a - a * a * (0.25 * SQRT_2 + 0.25 * SQRT_2 * small_erf(0.5 * a * a)),
        false => wide_normal_tail(a, a, 0.5),
    };
    (x.max(0.0) - tail).copysign(x)
}

fn wide_sigmoid(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

// The standard library's forms of the next three overflow for large arguments, or lose digits near ±1.

fn asinh(x: f64) -> f64 {
    let a = x.abs();
    if a > 1e9 { a.ln() + LN_2 } else { (a + a * a / (1.0 + (1.0 + a * a).sqrt())).ln_1p() }.copysign(x)
}

fn acosh(x: f64) -> f64 {
    let t = x - 1.0;
    match x {
        1e9.. => x.ln() + LN_2,
        1.0.. => (t + (t * (t + 2.0)).sqrt()).ln_1p(),
        _ => f64::NAN,
    }
}

fn atanh(x: f64) -> f64 {
    let a = x.abs();
    if a <= 1.0 { (0.5 * (2.0 * a / (1.0 - a)).ln_1p()).copysign(x) } else { f64::NAN }
}

/// Whether rounding the quotient down is one less than rounding it toward zero, which leaves `rest`.
fn steps_down(rest: f64, divisor: f64) -> bool {
    rest != 0.0 && (rest < 0.0) != (divisor < 0.0)
}

pub(super) fn remainder(a: f64, b: f64) -> f64 {
    let rest = a % b;
    if steps_down(rest, b) { rest + b } else { rest.copysign(b) }
}

pub(super) fn floor_divide(a: f64, b: f64) -> f64 {
    if b == 0.0 {
        return a / b;
    }
    let rest = a % b;
    // NumPy's steps. The quotient is whole but for rounding.
    let quotient = (a - rest) / b - f64::from(steps_down(rest, b));
    (quotient.floor() + f64::from(quotient - quotient.floor() > 0.5)).copysign(a / b)
}

pub(super) fn wrapping_power(mut base: u64, mut exponent: u64) -> u64 {
    let mut product: u64 = 1;
    while exponent != 0 {
        product = product.wrapping_mul(if exponent & 1 == 1 { base } else { 1 });
        (base, exponent) = (base.wrapping_mul(base), exponent >> 1);
    }
    product
}

/// The twin of `shaders/lib/op/random.wgsl`.
#[inline(always)]
pub(super) fn threefry(counter: u64, key: u64) -> u64 {
    let (key_lo, key_hi) = (key as u32, (key >> 32) as u32);
    let parity = key_lo ^ key_hi ^ 0x1bd1_1bda;
    let (odd, even) = ([13, 15, 26, 6], [17, 29, 16, 24]);
    let x = ((counter as u32).wrapping_add(key_lo), ((counter >> 32) as u32).wrapping_add(key_hi));
    let x = four_rounds(x, odd, key_hi, parity.wrapping_add(1));
    let x = four_rounds(x, even, parity, key_lo.wrapping_add(2));
    let x = four_rounds(x, odd, key_lo, key_hi.wrapping_add(3));
    let x = four_rounds(x, even, key_hi, parity.wrapping_add(4));
    let (lo, hi) = four_rounds(x, odd, parity, key_lo.wrapping_add(5));
    u64::from(hi) << 32 | u64::from(lo)
}

#[inline(always)]
fn four_rounds((mut lo, mut hi): (u32, u32), rotations: [u32; 4], key_lo: u32, key_hi: u32) -> (u32, u32) {
    for rotation in rotations {
        lo = lo.wrapping_add(hi);
        hi = hi.rotate_left(rotation) ^ lo;
    }
    (lo.wrapping_add(key_lo), hi.wrapping_add(key_hi))
}

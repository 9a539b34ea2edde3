// The real functions of f32. WGSL's own may be off by 2^-11 and promise nothing outside a small domain, so these are
// built from + × ÷ and integers, and are within a few units in the last place everywhere.

const OP_LN_2 = 0.6931471805599453;
const OP_LOG2_E = 1.4426950408889634;
const OP_PI = 3.141592653589793;

// The value, with its magnitude at most `limit`. That also makes it finite.
fn op_limited(a: OpBits, limit: f32) -> OpReal {
    return op_real(op_with_sign(min(op_absolute_f32(a), vec4(bitcast<u32>(limit))), a));
}

// The same moderate value, by way of its bits, so that a compiler cannot merge it with the terms added to it next.
fn op_settled(x: OpReal) -> OpReal { return op_limited(op_bits(x), 1e30); }

fn op_keep_nan(result: OpBits, a: OpBits) -> OpBits { return select(result, a, op_isnan_f32(a)); }

// exp(r) - 1 for |r| up to 0.35.
fn op_small_expm1(r: OpReal) -> OpReal {
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    return r + r * r * (0.5 + r * (1.0 / 6.0 + r * tail));
}

// exp(r) × 2^whole for |r| up to 0.35.
fn op_scaled_exp(r: OpReal, whole: OpReal) -> OpBits {
    let near_one = op_bits(1.0 + op_small_expm1(r));
    let exponent = op_signed(op_exponent(near_one)) + vec4<i32>(whole);
    let normal = min(op_significand(near_one) + (op_unsigned(min(exponent, vec4(255)) - 1) << vec4(23u)), vec4(OP_INFINITY));
    let subnormal = shift_rounding(op_significand(near_one), op_unsigned(clamp(1 - exponent, vec4(1), vec4(25))));
    return select(normal, subnormal, exponent < vec4(1));
}

// exp(a) × 2^shift. The first part of ln 2 has so few bits that its product is exact.
fn op_shifted_exp(a: OpBits, shift: f32) -> OpBits {
    let x = op_limited(a, 128.0);
    let whole = round(x * OP_LOG2_E);
    let r = op_settled(x - whole * 0.693359375) + whole * 2.12194440e-4;
    return op_keep_nan(op_scaled_exp(r, whole + shift), a);
}

fn op_exp_f32(a: OpBits) -> OpBits { return op_shifted_exp(a, 0.0); }

fn op_exp2_f32(a: OpBits) -> OpBits {
    let x = op_limited(a, 256.0);
    return op_keep_nan(op_scaled_exp((x - round(x)) * OP_LN_2, round(x)), a);
}

fn op_is_below(a: OpBits, limit: f32) -> OpTruth { return op_absolute_f32(a) < vec4(bitcast<u32>(limit)); }

fn op_expm1_f32(a: OpBits) -> OpBits {
    return op_bits(select(op_real(op_exp_f32(a)) - 1.0, op_small_expm1(op_real(a)), op_is_below(a, 0.35)));
}

// ln(1 + f) for f from -0.3 to 0.42, by the series of atanh.
fn op_small_log1p(f: OpReal) -> OpReal {
    let s = f / (2.0 + f);
    let z = s * s;
    return f - s * (f - z * (2.0 / 3.0 + z * (2.0 / 5.0 + z * (2.0 / 7.0 + z * (2.0 / 9.0)))));
}

// A magnitude is 2^whole × exp(rest), with the second factor between √½ and √2.
struct OpLogarithm {
    whole: OpReal,
    rest: OpReal,
}

fn op_logarithm(a: OpBits) -> OpLogarithm {
    let root_half = 0x3f3504f3u;
    let magnitude = op_absolute_f32(a);
    let subnormal = magnitude < vec4(OP_LEAST_NORMAL);
    let shifted = select(magnitude, op_bits(OpReal(magnitude)), subnormal) + (OP_ONE - root_half);
    let whole = op_signed(shifted >> vec4(23u)) - select(vec4(127), vec4(127 + 149), subnormal);
    return OpLogarithm(OpReal(whole), op_small_log1p(op_real((shifted & vec4(0x7fffffu)) + root_half) - 1.0));
}

fn op_scaled_log(a: OpBits, of_two: f32, of_e: f32) -> OpBits {
    let parts = op_logarithm(a);
    let result = select(a, op_bits(parts.whole * of_two + parts.rest * of_e), op_isfinite_f32(a));
    return select(op_nan_where(result, op_is_negative(a)), vec4(SIGN | OP_INFINITY), op_is_zero_f32(a));
}

fn op_log_f32(a: OpBits) -> OpBits { return op_scaled_log(a, OP_LN_2, 1.0); }
fn op_log2_f32(a: OpBits) -> OpBits { return op_scaled_log(a, 1.0, OP_LOG2_E); }
fn op_log10_f32(a: OpBits) -> OpBits { return op_scaled_log(a, 0.3010299956639812, 0.4342944819032518); }

fn op_log1p_f32(a: OpBits) -> OpBits {
    return select(op_log_f32(op_bits(1.0 + op_real(a))), op_bits(op_small_log1p(op_real(a))), op_is_below(a, 0.3));
}

// |a| to a power below 32, by multiplying, so that 3² is exactly 9.
fn op_whole_power(a: OpBits, power: OpBits) -> OpBits {
    let x1 = op_real(op_absolute_f32(a));
    let x2 = x1 * x1;
    let x4 = x2 * x2;
    let x8 = x4 * x4;
    let low = op_factor(x1, power, 1u) * op_factor(x2, power, 2u) * op_factor(x4, power, 4u);
    return op_bits(low * op_factor(x8, power, 8u) * op_factor(x8 * x8, power, 16u));
}

fn op_factor(x: OpReal, power: OpBits, bit: u32) -> OpReal { return select(vec4(1.0), x, (power & vec4(bit)) != vec4(0u)); }

// |a| to any power, for a finite a that is not zero.
fn op_real_power(a: OpBits, b: OpBits) -> OpBits {
    let parts = op_logarithm(a);
    let y = op_limited(b, 1e12);
    let whole = round(clamp(y * (parts.whole + parts.rest * OP_LOG2_E), vec4(-256.0), vec4(256.0)));
    // The upper half of y has an exact product with the exponent of a.
    let upper = op_real(op_bits(y) & vec4(0xfffff000u));
    let r = (op_settled(upper * parts.whole - whole) + op_settled(y - upper) * parts.whole) * OP_LN_2 + y * parts.rest;
    return op_scaled_exp(clamp(r, vec4(-0.5), vec4(0.5)), whole);
}

fn op_power_f32(a: OpBits, b: OpBits) -> OpBits {
    let is_whole = op_trunc_f32(b) == b;
    let count = OpBits(abs(op_limited(b, 16777216.0)));
    var magnitude = op_whole_power(a, count);
    let is_simple = is_whole & (b < vec4(bitcast<u32>(32.0f)));
    if !all(is_simple) {
        let at_limit = select(vec4(0u), vec4(OP_INFINITY), op_isinf_f32(a) != op_is_negative(b));
        magnitude = select(select(op_real_power(a, b), at_limit, op_is_zero_f32(a) | op_isinf_f32(a)), magnitude, is_simple);
    }
    let result = op_with_sign(magnitude, a & ((count & OpBits(is_whole)) << vec4(31u)));
    let is_complex = !is_whole & (a > vec4(SIGN)) & op_isfinite_f32(a);
    return select(op_nan_where(result, is_complex | !op_ordered(a, b)), vec4(OP_ONE), op_is_zero_f32(b) | (a == vec4(OP_ONE)));
}

// A magnitude is `quarters` right angles and a rest within ±π/4, whose sine and cosine these are.
struct OpAngle {
    quarters: OpBits,
    sine: OpReal,
    cosine: OpReal,
}

// The 32 bits from bit `offset`, below 160, of the six words `head` and `tail`.
fn op_window(head: vec4<u32>, tail: vec2<u32>, offset: OpBits) -> OpBits {
    let word = offset >> vec4(5u);
    let upper = op_pick(head, tail.x, word);
    let lower = op_pick(vec4(head.yzw, tail.x), tail.y, word);
    let places = offset & vec4(31u);
    return (upper << places) | ((lower >> vec4(1u)) >> (31u - places));
}

fn op_pick(head: vec4<u32>, fifth: u32, index: OpBits) -> OpBits {
    let odd = (index & vec4(1u)) != vec4(0u);
    let of_four = select(select(head.xxxx, head.yyyy, odd), select(head.zzzz, head.wwww, odd), index >= vec4(2u));
    return select(of_four, vec4(fifth), index >= vec4(4u));
}

// Reduces in integers, which is exact for any magnitude and which no compiler rearranges: the fraction of a turn is the
// significand times those bits of 1/2π that the exponent brings after the point.
fn op_angle(a: OpBits) -> OpAngle {
    let head = vec4(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u);
    let tail = vec4(0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau);
    let offset = max(op_exponent(a), vec4(118u)) - 118u;
    let first = op_window(head, tail.xy, offset);
    let second = op_window(vec4(head.yzw, tail.x), tail.yz, offset);
    let third = op_window(vec4(head.zw, tail.xy), tail.zw, offset);
    let m = op_significand(a);
    let turn = op_add_64(op_multiply_64(op_widen_u32(m), Quad64(second, first)), op_widen_u32(op_multiply_high(m, third)));
    let quarters = (turn.hi + (1u << 29u)) >> vec4(30u);
    let rest = Quad64(turn.lo, turn.hi - (quarters << vec4(30u)));
    let size = op_absolute_i64(rest);
    let radians = (OpReal(size.hi) + OpReal(size.lo) * 0x1p-32f) * (OP_PI * 0x1p-31);

    let is_small = op_is_below(a, 0.785);
    let x = op_real(select(op_with_sign(op_bits(radians), rest.hi), op_absolute_f32(a), is_small));
    let z = x * x;
    let sine = x + x * z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0))));
    let cosine = 1.0 + z * (-0.5 + z * (1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 - z * (1.0 / 3628800.0)))));
    return OpAngle(select(quarters, vec4(0u), is_small), sine, cosine);
}

// The sine of the angle and `more` right angles.
fn op_turned_sine(angle: OpAngle, more: u32) -> OpBits {
    let quarters = angle.quarters + more;
    let value = select(angle.sine, angle.cosine, (quarters & vec4(1u)) != vec4(0u));
    return op_bits(value) ^ ((quarters << vec4(30u)) & vec4(SIGN));
}

fn op_sin_f32(a: OpBits) -> OpBits {
    return op_nan_where(op_turned_sine(op_angle(a), 0u) ^ (a & vec4(SIGN)), !op_isfinite_f32(a));
}

fn op_cos_f32(a: OpBits) -> OpBits { return op_nan_where(op_turned_sine(op_angle(a), 1u), !op_isfinite_f32(a)); }

fn op_tan_f32(a: OpBits) -> OpBits {
    let angle = op_angle(a);
    let tangent = op_bits(op_real(op_turned_sine(angle, 0u)) / op_real(op_turned_sine(angle, 1u)));
    return op_nan_where(tangent ^ (a & vec4(SIGN)), !op_isfinite_f32(a));
}

// The lesser magnitude over the greater: 0 for two zeros, and 1 for two infinities.
fn op_ratio(a: OpBits, b: OpBits) -> OpReal {
    let lesser = min(op_absolute_f32(a), op_absolute_f32(b));
    let ratio = op_divide_f32(lesser, max(op_absolute_f32(a), op_absolute_f32(b)));
    return op_real(select(select(ratio, vec4(OP_ONE), op_isinf_f32(lesser)), lesser, lesser == vec4(0u)));
}

fn op_arctan2_f32(y: OpBits, x: OpBits) -> OpBits {
    let ratio = op_ratio(y, x);
    let is_upper = !op_is_below(op_bits(ratio), 0.41421356);
    let t = select(ratio, (ratio - 1.0) / (ratio + 1.0), is_upper);
    let z = t * t;
    let tail = 1.0 / 9.0 + z * (-1.0 / 11.0 + z * (1.0 / 13.0 + z * (-1.0 / 15.0 + z * (1.0 / 17.0))));
    var angle = t + t * z * (-1.0 / 3.0 + z * (1.0 / 5.0 + z * (-1.0 / 7.0 + z * tail)));
    angle = select(angle, angle + OP_PI / 4.0, is_upper);
    angle = select(angle, OP_PI / 2.0 - angle, op_absolute_f32(y) > op_absolute_f32(x));
    angle = select(angle, OP_PI - angle, op_is_negative(x));
    return op_nan_where(op_with_sign(op_bits(angle), y), !op_ordered(y, x));
}

// sqrt(1 - a²)
fn op_other_leg(a: OpBits) -> OpBits {
    let below_one = op_bits(1.0 - op_real(op_absolute_f32(a)));
    return op_sqrt_f32(op_multiply_f32(below_one, op_bits(1.0 + op_real(op_absolute_f32(a)))));
}

fn op_arctan_f32(a: OpBits) -> OpBits { return op_arctan2_f32(a, vec4(OP_ONE)); }
fn op_arcsin_f32(a: OpBits) -> OpBits { return op_arctan2_f32(a, op_other_leg(a)); }
fn op_arccos_f32(a: OpBits) -> OpBits { return op_arctan2_f32(op_other_leg(a), a); }

fn op_hypot_f32(a: OpBits, b: OpBits) -> OpBits {
    let ratio = op_ratio(a, b);
    let length = op_multiply_f32(max(op_absolute_f32(a), op_absolute_f32(b)), op_sqrt_f32(op_bits(1.0 + ratio * ratio)));
    return select(op_nan_where(length, !op_ordered(a, b)), vec4(OP_INFINITY), op_isinf_f32(a) | op_isinf_f32(b));
}

// (exp |a| + sign × exp -|a|) / 2
fn op_half_exps(a: OpBits, sign: f32) -> OpBits {
    let half = op_shifted_exp(op_absolute_f32(a), -1.0);
    return select(half, op_bits(op_real(half) + 0.25 * sign / op_real(half)), op_is_below(a, 16.0));
}

fn op_cosh_f32(a: OpBits) -> OpBits { return op_half_exps(a, 1.0); }

fn op_sinh_f32(a: OpBits) -> OpBits {
    let x = op_real(a);
    let z = x * x;
    let series = x + x * z * (1.0 / 6.0 + z * (1.0 / 120.0 + z * (1.0 / 5040.0 + z * (1.0 / 362880.0))));
    return op_with_sign(select(op_half_exps(a, -1.0), op_bits(series), op_is_below(a, 1.0)), a);
}

fn op_tanh_f32(a: OpBits) -> OpBits {
    let t = op_real(op_expm1_f32(op_bits(2.0 * abs(op_limited(a, 10.0)))));
    let magnitude = select(vec4(OP_ONE), min(op_bits(t / (t + 2.0)), vec4(OP_ONE)), op_is_below(a, 9.0));
    return op_keep_nan(op_with_sign(magnitude, a), a);
}

// ln(1 + t) while |a| is moderate, and beyond that ln 2|a|.
fn op_inverse_hyperbolic(a: OpBits, t: OpReal) -> OpBits {
    let is_moderate = op_is_below(a, 16777216.0);
    let logarithm = op_real(op_log1p_f32(select(op_absolute_f32(a), op_bits(t), is_moderate)));
    return op_bits(select(logarithm + OP_LN_2, logarithm, is_moderate));
}

fn op_arcsinh_f32(a: OpBits) -> OpBits {
    let x = op_real(op_absolute_f32(a));
    return op_with_sign(op_inverse_hyperbolic(a, x + x * x / (1.0 + sqrt(1.0 + x * x))), a);
}

fn op_arccosh_f32(a: OpBits) -> OpBits {
    let t = op_real(a) - 1.0;
    let root = op_real(op_sqrt_f32(op_bits(t * (t + 2.0))));
    return op_nan_where(op_inverse_hyperbolic(a, t + root), op_less_i32(a, vec4(OP_ONE)));
}

fn op_arctanh_f32(a: OpBits) -> OpBits {
    let x = op_real(op_absolute_f32(a));
    let magnitude = op_bits(0.5 * op_real(op_log1p_f32(op_divide_f32(op_bits(x + x), op_bits(1.0 - x)))));
    return op_nan_where(op_with_sign(magnitude, a), op_absolute_f32(a) > vec4(OP_ONE));
}

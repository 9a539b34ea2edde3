// Element-wise operations on f32. WGSL leaves division by zero and arguments out of domain open, so those are settled
// on bits, as IEEE 754 has them.

alias OpReal = vec4<f32>;

const OP_INFINITY = 0x7f800000u;
const OP_NAN = 0x7fc00000u;
const OP_ONE = 0x3f800000u;
const OP_LEAST_NORMAL = 0x800000u;

fn op_real(a: OpBits) -> OpReal { return bitcast<OpReal>(a); }
fn op_bits(x: OpReal) -> OpBits { return bitcast<OpBits>(x); }
fn op_with_sign(magnitude: OpBits, signed: OpBits) -> OpBits { return (magnitude & vec4(~SIGN)) | (signed & vec4(SIGN)); }
fn op_nan_where(a: OpBits, condition: OpTruth) -> OpBits { return select(a, vec4(OP_NAN), condition); }

fn op_negative_f32(a: OpBits) -> OpBits { return a ^ vec4(SIGN); }
fn op_absolute_f32(a: OpBits) -> OpBits { return a & vec4(~SIGN); }

fn op_is_zero_f32(a: OpBits) -> OpTruth { return op_absolute_f32(a) == vec4(0u); }
fn op_isnan_f32(a: OpBits) -> OpTruth { return op_absolute_f32(a) > vec4(OP_INFINITY); }
fn op_isinf_f32(a: OpBits) -> OpTruth { return op_absolute_f32(a) == vec4(OP_INFINITY); }
fn op_isfinite_f32(a: OpBits) -> OpTruth { return op_absolute_f32(a) < vec4(OP_INFINITY); }

fn op_sign_f32(a: OpBits) -> OpBits {
    return select(select(op_with_sign(vec4(OP_ONE), a), vec4(0u), op_is_zero_f32(a)), a, op_isnan_f32(a));
}

// Integers that sort as the values do, with the zeros equal.
fn op_rank(a: OpBits) -> vec4<i32> { return op_signed(op_negate_where(op_absolute_f32(a), op_is_negative(a))); }
fn op_ordered(a: OpBits, b: OpBits) -> OpTruth { return max(op_absolute_f32(a), op_absolute_f32(b)) <= vec4(OP_INFINITY); }

fn op_equal_f32(a: OpBits, b: OpBits) -> OpTruth { return (op_rank(a) == op_rank(b)) & op_ordered(a, b); }
fn op_less_f32(a: OpBits, b: OpBits) -> OpTruth { return (op_rank(a) < op_rank(b)) & op_ordered(a, b); }
fn op_less_equal_f32(a: OpBits, b: OpBits) -> OpTruth { return (op_rank(a) <= op_rank(b)) & op_ordered(a, b); }

// With -0 below +0.
fn op_precedes(a: OpBits, b: OpBits) -> OpTruth { return op_less_i32(a, b) != op_is_negative(a & b); }

fn op_minimum_f32(a: OpBits, b: OpBits) -> OpBits { return op_nan_where(select(b, a, op_precedes(a, b)), !op_ordered(a, b)); }
fn op_maximum_f32(a: OpBits, b: OpBits) -> OpBits { return op_nan_where(select(a, b, op_precedes(a, b)), !op_ordered(a, b)); }

// From 2^23 every value is whole.
fn op_whole(a: OpBits, rounded: OpReal) -> OpBits {
    return select(a, op_with_sign(op_bits(rounded), a), op_absolute_f32(a) < vec4(0x4b000000u));
}

// A subnormal becomes a normal number, which rounds the same way and is not flushed.
fn op_unflushed(a: OpBits) -> OpReal {
    return op_real(select(a, a | vec4(OP_LEAST_NORMAL), op_absolute_f32(a) - 1u < vec4(OP_LEAST_NORMAL)));
}

fn op_floor_f32(a: OpBits) -> OpBits { return op_whole(a, floor(op_unflushed(a))); }
fn op_ceil_f32(a: OpBits) -> OpBits { return op_whole(a, ceil(op_unflushed(a))); }
fn op_trunc_f32(a: OpBits) -> OpBits { return op_whole(a, trunc(op_real(a))); }
fn op_round_f32(a: OpBits) -> OpBits { return op_whole(a, round(op_real(a))); }

fn op_add_f32(a: OpBits, b: OpBits) -> OpBits { return op_bits(op_real(a) + op_real(b)); }
fn op_subtract_f32(a: OpBits, b: OpBits) -> OpBits { return op_bits(op_real(a) - op_real(b)); }
fn op_multiply_f32(a: OpBits, b: OpBits) -> OpBits { return op_bits(op_real(a) * op_real(b)); }
fn op_divide_f32(a: OpBits, b: OpBits) -> OpBits { return divide_32(a, b); }
fn op_sqrt_f32(a: OpBits) -> OpBits { return square_root_32(a); }

// A finite magnitude is its significand × 2^(exponent - 150).
fn op_exponent(a: OpBits) -> OpBits { return max(op_absolute_f32(a) >> vec4(23u), vec4(1u)); }
fn op_significand(a: OpBits) -> OpBits { return op_absolute_f32(a) - ((op_exponent(a) - 1u) << vec4(23u)); }

// a × b × 2^doubling modulo d, for a < d < 2^24, b < 2^24. The float quotient is within 40 of the true one.
fn op_multiply_modulo(a: OpBits, b: OpBits, doubling: OpBits, d: OpBits) -> OpBits {
    let quotient = OpBits(estimate_quotient_32(OpReal(a) * OpReal(b), OpReal(d)));
    return ((a * b - (quotient - 40u) * d) << (doubling & vec4(1u))) % d;
}

// C's fmod, which is exact: the significand of a, times 2 to the gap between the exponents, modulo that of b.
fn op_fmod(a: OpBits, b: OpBits) -> OpBits {
    let exponent = op_exponent(b);
    let gap = op_exponent(a) - exponent;
    let d = max(op_significand(b), vec4(1u));
    var power = (vec4(1u) << ((gap >> vec4(3u)) & vec4(31u))) % d;
    power = op_multiply_modulo(power, power, gap >> vec4(2u), d);
    power = op_multiply_modulo(power, power, gap >> vec4(1u), d);
    power = op_multiply_modulo(power, power, gap, d);
    let rest = op_multiply_modulo(power, op_significand(a), vec4(0u), d);
    let whole = op_bits(OpReal(rest));
    let is_normal = ((whole >> vec4(23u)) + exponent > vec4(150u)) & (rest != vec4(0u));
    let magnitude = select(rest << ((exponent - 1u) & vec4(31u)), whole + ((exponent - 150u) << vec4(23u)), is_normal);
    let result = select(op_with_sign(magnitude, a), a, op_absolute_f32(a) < op_absolute_f32(b));
    return op_nan_where(result, !op_isfinite_f32(a) | op_isnan_f32(b) | op_is_zero_f32(b));
}

// Whether rounding the quotient down is one less than rounding it toward zero.
fn op_steps_down(rest: OpBits, b: OpBits) -> OpTruth { return op_is_negative(rest ^ b) & !op_is_zero_f32(rest); }

fn op_remainder_f32(a: OpBits, b: OpBits) -> OpBits {
    let rest = op_fmod(a, b);
    return op_with_sign(select(rest, op_add_f32(rest, b), op_steps_down(rest, b) & !op_isnan_f32(rest)), b);
}

fn op_floor_divide_f32(a: OpBits, b: OpBits) -> OpBits {
    let rest = op_fmod(a, b);
    let quotient = op_divide_f32(a, b);
    let whole = op_absolute_f32(op_trunc_f32(quotient));
    // A quotient that is whole has been rounded up to that if the rest is more than half of the divisor.
    let twice_rest = op_absolute_f32(rest) + min(op_absolute_f32(rest), vec4(OP_LEAST_NORMAL));
    let rounded_up = (whole == op_absolute_f32(quotient)) & (whole != vec4(0u)) & (twice_rest > op_absolute_f32(b));
    let floored = op_bits(op_real(whole) + OpReal(vec4<i32>(op_steps_down(rest, b)) - vec4<i32>(rounded_up)));
    return select(op_nan_where(op_with_sign(floored, a ^ b), op_isnan_f32(rest)), quotient, op_is_zero_f32(b));
}

// Conversions between lanes, on bits: floats round to nearest and ties to even, and saturate to integers.

fn op_u32_to_f32(a: OpBits) -> OpBits { return op_bits(OpReal(a)); }
fn op_i32_to_f32(a: OpBits) -> OpBits { return op_bits(OpReal(op_signed(a))); }

// The whole part of the magnitude, at most all ones. NaN gives 0.
fn op_whole_magnitude_f32(a: OpBits) -> OpBits {
    let exponent = op_exponent(a);
    let whole = op_right_shift_u32((a << vec4(8u)) | vec4(SIGN), 158u - exponent);
    return select(whole, vec4(ALL_ONES), (exponent > vec4(158u)) & !op_isnan_f32(a));
}

fn op_f32_to_u32(a: OpBits) -> OpBits { return op_whole_magnitude_f32(a) & ~sign_mask(a); }

fn op_f32_to_i32(a: OpBits) -> OpBits {
    return op_negate_where(min(op_whole_magnitude_f32(a), ~SIGN + (a >> vec4(31u))), op_is_negative(a));
}

fn op_whole_magnitude_f64(a: Quad64) -> Quad64 {
    let exponent = op_exponent_f64(a);
    let significand = op_shift_up(a, vec4(11u));
    let whole = op_shift_down(Quad64(significand.lo, significand.hi | vec4(SIGN)), 1086u - exponent);
    return op_choose_64(whole, op_splat_64(ALL_ONES, ALL_ONES), (exponent > vec4(1086u)) & !op_isnan_f64(a));
}

fn op_f64_to_u64(a: Quad64) -> Quad64 { return op_choose_64(op_whole_magnitude_f64(a), Quad64(), op_is_negative(a.hi)); }

fn op_f64_to_i64(a: Quad64) -> Quad64 {
    let limit = op_add_64(op_splat_64(ALL_ONES, ~SIGN), op_widen_u32(a.hi >> vec4(31u)));
    return op_negate_where_64(op_minimum_u64(op_whole_magnitude_f64(a), limit), op_is_negative(a.hi));
}

fn op_leading_zeros_64(a: Quad64) -> OpBits {
    return select(countLeadingZeros(a.hi), 32u + countLeadingZeros(a.lo), a.hi == vec4(0u));
}

fn op_u64_to_f32(a: Quad64) -> OpBits {
    let zeros = op_leading_zeros_64(a);
    let top = op_shift_up(a, zeros);
    let significand = (top.hi >> vec4(1u)) | min((top.hi & vec4(1u)) | top.lo, vec4(1u));
    // The leading bit adds 1 to the exponent, and a carry out of the rounding another.
    return select(shift_rounding(significand, vec4(7u)) + ((189u - zeros) << vec4(23u)), vec4(0u), op_is_zero_64(a));
}

fn op_u64_to_f64(a: Quad64) -> Quad64 {
    let zeros = op_leading_zeros_64(a);
    let top = op_shift_up(a, zeros);
    let significand = op_shift_down(top, vec4(11u));
    let rounding = ((top.lo & vec4(0x7ffu)) + (significand.lo & vec4(1u)) + 0x3ffu) >> vec4(11u);
    return op_choose_64(op_add_64(significand, Quad64(rounding, (1085u - zeros) << vec4(20u))), a, op_is_zero_64(a));
}

fn op_i64_to_f32(a: Quad64) -> OpBits { return op_with_sign(op_u64_to_f32(op_absolute_i64(a)), a.hi); }

fn op_i64_to_f64(a: Quad64) -> Quad64 {
    let magnitude = op_u64_to_f64(op_absolute_i64(a));
    return Quad64(magnitude.lo, op_with_sign(magnitude.hi, a.hi));
}

fn op_f32_to_f64(a: OpBits) -> Quad64 {
    let magnitude = op_absolute_f32(a);
    let subnormal = magnitude < vec4(OP_LEAST_NORMAL);
    let normal = select(magnitude, op_u32_to_f32(magnitude), subnormal);
    let rebias = select(select(vec4(1792u), vec4(896u), op_isfinite_f32(a)), vec4(896u - 149u), subnormal);
    let hi = select((normal >> vec4(3u)) + (rebias << vec4(20u)), vec4(0u), op_is_zero_f32(a));
    return Quad64(normal << vec4(29u), op_with_sign(hi, a));
}

// Rounding to odd instead lets a second rounding, to a half-precision type, give what a single one would.
fn op_narrow_f64(a: Quad64, to_odd: bool) -> OpBits {
    let exponent = op_exponent_f64(a);
    let sticky = min(a.lo << vec4(10u), vec4(1u));
    let significand = vec4(1u << 30u) | ((a.hi & vec4(0xfffffu)) << vec4(10u)) | (a.lo >> vec4(22u)) | sticky;
    let places = 904u - clamp(exponent, vec4(873u), vec4(897u));
    let odd = (significand >> places) | min(significand << (32u - places), vec4(1u));
    let rounded = select(shift_rounding(significand, places), odd, to_odd);
    let finite = rounded + ((clamp(exponent, vec4(897u), vec4(1151u)) - 897u) << vec4(23u));
    let magnitude = select(min(finite, vec4(OP_INFINITY)), vec4(0u), exponent < vec4(873u));
    return op_with_sign(op_nan_where(magnitude, op_isnan_f64(a)), a.hi);
}

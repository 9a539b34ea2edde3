// What every GPU can do with f64: all that works on its bits.

const OP_INFINITY_64 = 0x7ff00000u;
const OP_ONE_64 = 0x3ff00000u;

// The upper word of the magnitude, odd if the lower word is not zero.
fn op_rough_f64(a: Quad64) -> OpBits { return (a.hi & vec4(~SIGN)) | min(a.lo, vec4(1u)); }
fn op_exponent_f64(a: Quad64) -> OpBits { return (a.hi >> vec4(20u)) & vec4(0x7ffu); }

fn op_is_zero_f64(a: Quad64) -> OpTruth { return op_rough_f64(a) == vec4(0u); }
fn op_isnan_f64(a: Quad64) -> OpTruth { return op_rough_f64(a) > vec4(OP_INFINITY_64); }
fn op_isinf_f64(a: Quad64) -> OpTruth { return op_rough_f64(a) == vec4(OP_INFINITY_64); }
fn op_isfinite_f64(a: Quad64) -> OpTruth { return op_rough_f64(a) < vec4(OP_INFINITY_64); }

fn op_negative_f64(a: Quad64) -> Quad64 { return op_flip_sign_64(a); }
fn op_absolute_f64(a: Quad64) -> Quad64 { return Quad64(a.lo, a.hi & vec4(~SIGN)); }

fn op_sign_f64(a: Quad64) -> Quad64 {
    let one = select((a.hi & vec4(SIGN)) | vec4(OP_ONE_64), vec4(0u), op_is_zero_f64(a));
    return op_choose_64(Quad64(vec4(0u), one), a, op_isnan_f64(a));
}

// Integers that sort as the values do, with the zeros equal.
fn op_rank_f64(a: Quad64) -> Quad64 { return op_negate_where_64(op_absolute_f64(a), op_is_negative(a.hi)); }
fn op_ordered_f64(a: Quad64, b: Quad64) -> OpTruth { return !(op_isnan_f64(a) | op_isnan_f64(b)); }

fn op_equal_f64(a: Quad64, b: Quad64) -> OpTruth {
    return op_equal_64(op_rank_f64(a), op_rank_f64(b)) & op_ordered_f64(a, b);
}

fn op_less_f64(a: Quad64, b: Quad64) -> OpTruth {
    return op_less_i64(op_rank_f64(a), op_rank_f64(b)) & op_ordered_f64(a, b);
}

fn op_less_equal_f64(a: Quad64, b: Quad64) -> OpTruth {
    return op_less_equal_i64(op_rank_f64(a), op_rank_f64(b)) & op_ordered_f64(a, b);
}

// With -0 below +0.
fn op_precedes_f64(a: Quad64, b: Quad64) -> OpTruth { return op_less_i64(a, b) != op_is_negative(a.hi & b.hi); }

fn op_minimum_f64(a: Quad64, b: Quad64) -> Quad64 {
    return op_choose_64(b, a, op_isnan_f64(a) | (op_precedes_f64(a, b) & !op_isnan_f64(b)));
}

fn op_maximum_f64(a: Quad64, b: Quad64) -> Quad64 {
    return op_choose_64(b, a, op_isnan_f64(a) | (op_precedes_f64(b, a) & !op_isnan_f64(b)));
}

// The bits of the significand that lie after the point, for magnitudes from 1.
fn op_fraction_mask(a: Quad64) -> Quad64 {
    return op_shift_down(op_splat_64(ALL_ONES, 0xfffffu), op_exponent_f64(a) - 1023u);
}

// Adds `bias` to the magnitude and drops the fraction. A magnitude below 1 becomes 1 where `up`, and else 0.
fn op_whole_f64(a: Quad64, bias: Quad64, up: OpTruth) -> Quad64 {
    let large = op_bitwise_and_64(op_add_64(a, bias), op_invert_64(op_fraction_mask(a)));
    let small = Quad64(vec4(0u), (a.hi & vec4(SIGN)) | select(vec4(0u), vec4(OP_ONE_64), up));
    return op_choose_64(large, small, op_exponent_f64(a) < vec4(1023u));
}

fn op_directed_f64(a: Quad64, away: OpTruth) -> Quad64 {
    return op_whole_f64(a, op_choose_64(Quad64(), op_fraction_mask(a), away), away & !op_is_zero_f64(a));
}

fn op_trunc_f64(a: Quad64) -> Quad64 { return op_directed_f64(a, vec4(false)); }
fn op_floor_f64(a: Quad64) -> Quad64 { return op_directed_f64(a, op_is_negative(a.hi)); }
fn op_ceil_f64(a: Quad64) -> Quad64 { return op_directed_f64(a, !op_is_negative(a.hi)); }

fn op_round_f64(a: Quad64) -> Quad64 {
    let mask = op_fraction_mask(a);
    // Between 1 and 2 the units' bit is the exponent's lowest, which is set there as it should be.
    let odd = !op_is_zero_64(op_bitwise_and_64(a, op_add_64(mask, op_splat_64(1u, 0u)))) & !op_is_zero_64(mask);
    let bias = op_add_64(op_shift_down(mask, vec4(1u)), op_widen_u32(OpBits(odd)));
    return op_whole_f64(a, bias, op_rough_f64(a) > vec4(0x3fe00000u));
}

// Element-wise operations on 64-bit integers, in 32-bit arithmetic.

fn op_widen_u32(a: OpBits) -> Quad64 { return Quad64(a, vec4(0u)); }
fn op_widen_i32(a: OpBits) -> Quad64 { return Quad64(a, sign_mask(a)); }
fn op_splat_64(lo: u32, hi: u32) -> Quad64 { return Quad64(vec4(lo), vec4(hi)); }
fn op_is_zero_64(a: Quad64) -> OpTruth { return (a.lo | a.hi) == vec4(0u); }

fn op_choose_64(otherwise: Quad64, chosen: Quad64, condition: OpTruth) -> Quad64 {
    return Quad64(select(otherwise.lo, chosen.lo, condition), select(otherwise.hi, chosen.hi, condition));
}

fn op_select_64(condition: OpBits, a: Quad64, b: Quad64) -> Quad64 { return op_choose_64(b, a, condition != vec4(0u)); }

fn op_add_64(a: Quad64, b: Quad64) -> Quad64 {
    let lo = a.lo + b.lo;
    return Quad64(lo, a.hi + b.hi + OpBits(lo < a.lo));
}

fn op_subtract_64(a: Quad64, b: Quad64) -> Quad64 { return Quad64(a.lo - b.lo, a.hi - b.hi - OpBits(a.lo < b.lo)); }

fn op_multiply_64(a: Quad64, b: Quad64) -> Quad64 {
    return Quad64(a.lo * b.lo, op_multiply_high(a.lo, b.lo) + a.lo * b.hi + a.hi * b.lo);
}

fn op_negative_64(a: Quad64) -> Quad64 { return op_subtract_64(Quad64(), a); }
fn op_negate_where_64(a: Quad64, condition: OpTruth) -> Quad64 { return op_choose_64(a, op_negative_64(a), condition); }
fn op_absolute_i64(a: Quad64) -> Quad64 { return op_negate_where_64(a, op_is_negative(a.hi)); }
fn op_sign_u64(a: Quad64) -> Quad64 { return op_widen_u32(OpBits(!op_is_zero_64(a))); }
fn op_sign_i64(a: Quad64) -> Quad64 { return op_widen_i32(sign_mask(a.hi) | OpBits(!op_is_zero_64(a))); }

fn op_invert_64(a: Quad64) -> Quad64 { return Quad64(~a.lo, ~a.hi); }
fn op_bitwise_and_64(a: Quad64, b: Quad64) -> Quad64 { return Quad64(a.lo & b.lo, a.hi & b.hi); }
fn op_bitwise_or_64(a: Quad64, b: Quad64) -> Quad64 { return Quad64(a.lo | b.lo, a.hi | b.hi); }
fn op_bitwise_xor_64(a: Quad64, b: Quad64) -> Quad64 { return Quad64(a.lo ^ b.lo, a.hi ^ b.hi); }

// A word shifted by 32 or more gives 0, and so does one shifted by a difference that has wrapped below zero.
fn op_shift_up(a: Quad64, by: OpBits) -> Quad64 {
    let places = min(by, vec4(64u));
    let carried = op_right_shift_u32(a.lo, 32u - places) | op_left_shift_32(a.lo, places - 32u);
    return Quad64(op_left_shift_32(a.lo, places), op_left_shift_32(a.hi, places) | carried);
}

fn op_shift_down(a: Quad64, by: OpBits) -> Quad64 {
    let places = min(by, vec4(64u));
    let carried = op_left_shift_32(a.hi, 32u - places) | op_right_shift_u32(a.hi, places - 32u);
    return Quad64(op_right_shift_u32(a.lo, places) | carried, op_right_shift_u32(a.hi, places));
}

fn op_saturate_u32(a: Quad64) -> OpBits { return select(vec4(ALL_ONES), a.lo, a.hi == vec4(0u)); }
fn op_saturate_i32(a: Quad64) -> OpBits { return select(sign_mask(a.hi) ^ vec4(~SIGN), a.lo, a.hi == sign_mask(a.lo)); }

fn op_left_shift_64(a: Quad64, b: Quad64) -> Quad64 { return op_shift_up(a, op_saturate_u32(b)); }
fn op_right_shift_u64(a: Quad64, b: Quad64) -> Quad64 { return op_shift_down(a, op_saturate_u32(b)); }

fn op_right_shift_i64(a: Quad64, b: Quad64) -> Quad64 {
    let signs = op_widen_i32(sign_mask(a.hi));
    return op_bitwise_xor_64(op_right_shift_u64(op_bitwise_xor_64(a, signs), b), signs);
}

fn op_flip_sign_64(a: Quad64) -> Quad64 { return Quad64(a.lo, a.hi ^ vec4(SIGN)); }

fn op_equal_64(a: Quad64, b: Quad64) -> OpTruth { return (a.lo == b.lo) & (a.hi == b.hi); }
fn op_less_u64(a: Quad64, b: Quad64) -> OpTruth { return (a.hi < b.hi) | ((a.hi == b.hi) & (a.lo < b.lo)); }
fn op_less_i64(a: Quad64, b: Quad64) -> OpTruth { return op_less_u64(op_flip_sign_64(a), op_flip_sign_64(b)); }
fn op_less_equal_u64(a: Quad64, b: Quad64) -> OpTruth { return !op_less_u64(b, a); }
fn op_less_equal_i64(a: Quad64, b: Quad64) -> OpTruth { return !op_less_i64(b, a); }

fn op_minimum_u64(a: Quad64, b: Quad64) -> Quad64 { return op_choose_64(a, b, op_less_u64(b, a)); }
fn op_maximum_u64(a: Quad64, b: Quad64) -> Quad64 { return op_choose_64(a, b, op_less_u64(a, b)); }
fn op_minimum_i64(a: Quad64, b: Quad64) -> Quad64 { return op_choose_64(a, b, op_less_i64(b, a)); }
fn op_maximum_i64(a: Quad64, b: Quad64) -> Quad64 { return op_choose_64(a, b, op_less_i64(a, b)); }

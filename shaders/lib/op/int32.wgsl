// Element-wise operations on integers of up to 32 bits, and what the other files here share.
// The generator calls op_NAME_LANE, where NAME is NumPy's and LANE is 32 or 64 if the sign makes no difference.

alias OpBits = vec4<u32>;
alias OpTruth = vec4<bool>;

fn op_signed(a: OpBits) -> vec4<i32> { return bitcast<vec4<i32>>(a); }
fn op_unsigned(a: vec4<i32>) -> OpBits { return bitcast<OpBits>(a); }
fn op_is_negative(a: OpBits) -> OpTruth { return a >= vec4(SIGN); }
fn op_negate_where(a: OpBits, condition: OpTruth) -> OpBits { return select(a, vec4(0u) - a, condition); }

// The upper word of a 64-bit product.
fn op_multiply_high(a: OpBits, b: OpBits) -> OpBits {
    let low = vec4(0xffffu);
    let half = vec4(16u);
    let first = (a >> half) * (b & low) + (((a & low) * (b & low)) >> half);
    let second = (a & low) * (b >> half) + (first & low);
    return (a >> half) * (b >> half) + (first >> half) + (second >> half);
}

fn op_negative_32(a: OpBits) -> OpBits { return vec4(0u) - a; }
fn op_invert_32(a: OpBits) -> OpBits { return ~a; }
fn op_absolute_i32(a: OpBits) -> OpBits { return op_negate_where(a, op_is_negative(a)); }
fn op_sign_u32(a: OpBits) -> OpBits { return min(a, vec4(1u)); }
fn op_sign_i32(a: OpBits) -> OpBits { return sign_mask(a) | min(a, vec4(1u)); }

fn op_add_32(a: OpBits, b: OpBits) -> OpBits { return a + b; }
fn op_subtract_32(a: OpBits, b: OpBits) -> OpBits { return a - b; }
fn op_multiply_32(a: OpBits, b: OpBits) -> OpBits { return a * b; }
fn op_bitwise_and_32(a: OpBits, b: OpBits) -> OpBits { return a & b; }
fn op_bitwise_or_32(a: OpBits, b: OpBits) -> OpBits { return a | b; }
fn op_bitwise_xor_32(a: OpBits, b: OpBits) -> OpBits { return a ^ b; }
fn op_select_32(condition: OpBits, a: OpBits, b: OpBits) -> OpBits { return select(b, a, condition != vec4(0u)); }

// A shift by 32 or more is undefined on some devices, even if its result is not chosen.
fn op_left_shift_32(a: OpBits, b: OpBits) -> OpBits { return select(vec4(0u), a << (b & vec4(31u)), b < vec4(32u)); }
fn op_right_shift_u32(a: OpBits, b: OpBits) -> OpBits { return select(vec4(0u), a >> (b & vec4(31u)), b < vec4(32u)); }
fn op_right_shift_i32(a: OpBits, b: OpBits) -> OpBits { return op_unsigned(op_signed(a) >> min(b, vec4(31u))); }

fn op_equal_32(a: OpBits, b: OpBits) -> OpTruth { return a == b; }
fn op_less_u32(a: OpBits, b: OpBits) -> OpTruth { return a < b; }
fn op_less_i32(a: OpBits, b: OpBits) -> OpTruth { return op_signed(a) < op_signed(b); }
fn op_less_equal_u32(a: OpBits, b: OpBits) -> OpTruth { return a <= b; }
fn op_less_equal_i32(a: OpBits, b: OpBits) -> OpTruth { return op_signed(a) <= op_signed(b); }

fn op_minimum_u32(a: OpBits, b: OpBits) -> OpBits { return min(a, b); }
fn op_maximum_u32(a: OpBits, b: OpBits) -> OpBits { return max(a, b); }
fn op_minimum_i32(a: OpBits, b: OpBits) -> OpBits { return op_unsigned(min(op_signed(a), op_signed(b))); }
fn op_maximum_i32(a: OpBits, b: OpBits) -> OpBits { return op_unsigned(max(op_signed(a), op_signed(b))); }

fn op_floor_divide_u32(a: OpBits, b: OpBits) -> OpBits { return select(a / max(b, vec4(1u)), b, b == vec4(0u)); }
fn op_remainder_u32(a: OpBits, b: OpBits) -> OpBits { return a % max(b, vec4(1u)); }

// On magnitudes, because drivers disagree on signed division. A negative quotient rounds away from zero.
fn op_floor_divide_i32(a: OpBits, b: OpBits) -> OpBits {
    let negative = op_is_negative(a ^ b);
    let divisor = op_absolute_i32(b);
    let dividend = op_absolute_i32(a) + select(vec4(0u), divisor - 1u, negative);
    return op_negate_where(op_floor_divide_u32(dividend, divisor), negative);
}

fn op_remainder_i32(a: OpBits, b: OpBits) -> OpBits {
    return select(a - op_floor_divide_i32(a, b) * b, b, b == vec4(0u));
}

// Squaring and multiplying, with no loop: Mesa 22.3 limits the turns of all of an invocation's loops together.
struct OpPower {
    product: OpBits,
    base: OpBits,
    exponent: OpBits,
}

fn op_power_bit(p: OpPower) -> OpPower {
    let factor = select(vec4(1u), p.base, (p.exponent & vec4(1u)) != vec4(0u));
    return OpPower(p.product * factor, p.base * p.base, p.exponent >> vec4(1u));
}

fn op_power_nibble(p: OpPower) -> OpPower { return op_power_bit(op_power_bit(op_power_bit(op_power_bit(p)))); }
fn op_power_byte(p: OpPower) -> OpPower { return op_power_nibble(op_power_nibble(p)); }

fn op_power_u32(a: OpBits, b: OpBits) -> OpBits {
    var p = op_power_nibble(OpPower(vec4(1u), a, b));
    if any(p.exponent != vec4(0u)) {
        p = op_power_byte(op_power_byte(op_power_byte(op_power_nibble(p))));
    }
    return p.product;
}

fn op_power_i32(a: OpBits, b: OpBits) -> OpBits {
    return select(op_power_u32(a, b), vec4(0u), op_is_negative(b) & (op_absolute_i32(a) != vec4(1u)));
}

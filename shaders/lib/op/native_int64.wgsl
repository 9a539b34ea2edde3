// What needs the device's own 64-bit integers: division.

fn op_pack_64(a: Quad64) -> vec4<u64> { return (vec4<u64>(a.hi) << vec4(32u)) | vec4<u64>(a.lo); }
fn op_unpack_64(a: vec4<u64>) -> Quad64 { return Quad64(OpBits(a), OpBits(a >> vec4(32u))); }

fn op_floor_divide_u64(a: Quad64, b: Quad64) -> Quad64 {
    let zero = op_is_zero_64(b);
    return op_choose_64(op_unpack_64(op_pack_64(a) / op_pack_64(Quad64(b.lo | OpBits(zero), b.hi))), b, zero);
}

fn op_floor_divide_i64(a: Quad64, b: Quad64) -> Quad64 {
    let negative = op_is_negative(a.hi ^ b.hi);
    let divisor = op_absolute_i64(b);
    let rounding = op_choose_64(Quad64(), op_subtract_64(divisor, op_splat_64(1u, 0u)), negative);
    return op_negate_where_64(op_floor_divide_u64(op_add_64(op_absolute_i64(a), rounding), divisor), negative);
}

fn op_left_over_64(a: Quad64, b: Quad64, quotient: Quad64) -> Quad64 {
    return op_choose_64(op_subtract_64(a, op_multiply_64(quotient, b)), b, op_is_zero_64(b));
}

fn op_remainder_u64(a: Quad64, b: Quad64) -> Quad64 { return op_left_over_64(a, b, op_floor_divide_u64(a, b)); }
fn op_remainder_i64(a: Quad64, b: Quad64) -> Quad64 { return op_left_over_64(a, b, op_floor_divide_i64(a, b)); }

// What needs the device's own f64: arithmetic.

fn op_double(a: Quad64) -> vec4<f64> { return bitcast<vec4<f64>>(op_pack_64(a)); }
fn op_double_bits(a: vec4<f64>) -> Quad64 { return op_unpack_64(bitcast<vec4<u64>>(a)); }

fn op_add_f64(a: Quad64, b: Quad64) -> Quad64 { return op_double_bits(op_double(a) + op_double(b)); }
fn op_subtract_f64(a: Quad64, b: Quad64) -> Quad64 { return op_double_bits(op_double(a) - op_double(b)); }
fn op_multiply_f64(a: Quad64, b: Quad64) -> Quad64 { return op_double_bits(op_double(a) * op_double(b)); }

fn op_divide_f64(a: Quad64, b: Quad64) -> Quad64 {
    let infinity = ((a.hi ^ b.hi) & vec4(SIGN)) | vec4(OP_INFINITY_64);
    let by_zero = Quad64(vec4(0u), select(infinity, vec4(OP_NAN_64), op_is_zero_f64(a) | op_isnan_f64(a)));
    return op_choose_64(op_double_bits(op_double(a) / op_double(b)), by_zero, op_is_zero_f64(b));
}

fn op_sqrt_f64(a: Quad64) -> Quad64 {
    let root = op_choose_64(a, op_double_bits(sqrt(op_double(a))), op_isfinite_f64(a));
    return op_choose_64(op_choose_64(root, op_splat_64(0u, OP_NAN_64), op_is_negative(a.hi)), a, op_is_zero_f64(a));
}

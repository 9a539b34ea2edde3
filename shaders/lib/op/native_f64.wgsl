// What needs the device's own f64: arithmetic.

fn op_double(a: Quad64) -> vec4<f64> { return bitcast<vec4<f64>>(op_pack_64(a)); }
fn op_double_bits(a: vec4<f64>) -> Quad64 { return op_unpack_64(bitcast<vec4<u64>>(a)); }

fn op_add_f64(a: Quad64, b: Quad64) -> Quad64 { return op_double_bits(op_double(a) + op_double(b)); }
fn op_subtract_f64(a: Quad64, b: Quad64) -> Quad64 { return op_double_bits(op_double(a) - op_double(b)); }
fn op_multiply_f64(a: Quad64, b: Quad64) -> Quad64 { return op_double_bits(op_double(a) * op_double(b)); }
fn op_divide_f64(a: Quad64, b: Quad64) -> Quad64 { return op_unpack_64(divide_64(op_pack_64(a), op_pack_64(b))); }
fn op_sqrt_f64(a: Quad64) -> Quad64 { return op_unpack_64(square_root_64(op_pack_64(a))); }

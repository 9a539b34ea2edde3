// The error function and the activations of f32, from the parts of functions.wgsl.

// erf(x) / x - 1 for |x| up to 0.75, from z = x². A Chebyshev fit.
fn op_small_erf(z: OpReal) -> OpReal {
    return 0.128379166 + z * (-0.376126195 + z * (0.112833865 + z * (-0.0268351146 + z * (0.00511533211 - z * 0.000675647957))));
}

// a × Φ(-a) for a from 0.75 to 15, where a² / 2 is `scale` × x². The square is taken in two parts, the first of them
// exact, since the exponential would magnify its rounding.
fn op_normal_tail(a: OpReal, x: OpReal, scale: f32) -> OpBits {
    // A Chebyshev fit of ln(4a Φ(-a)) + a² / 2.
    let s = (a - 1.0) / (a + 1.0);
    let tail = -0.15808228 + s * (0.17905562 + s * (-0.19167407 + s * (0.19981453 + s * (-0.12529089 + s * 0.029586893))));
    let fitted = 0.04527272 + s * (0.9497295 + s * (-0.6520771 + s * (0.25687775 + s * (-0.27045143 + s * (0.20458503 + s * tail)))));
    let upper = op_real(op_bits(x) & vec4(0xfffff000u));
    let large = -scale * upper * upper;
    let small = op_settled(fitted - scale * op_settled(x - upper) * (x + upper));
    let whole = round((large + small) * OP_LOG2_E);
    return op_scaled_exp(op_settled(op_settled(large - whole * 0.693359375) + small) + whole * 2.12194440e-4, whole - 2.0);
}

fn op_erf_f32(a: OpBits) -> OpBits {
    let x = abs(op_limited(a, 4.0));
    let deviations = max(x, vec4(0.75)) * 1.41421356;
    let far = 1.0 - 2.0 * op_real(op_normal_tail(deviations, x, 1.0)) / deviations;
    return op_keep_nan(op_with_sign(op_bits(select(far, x + x * op_small_erf(x * x), op_is_below(a, 0.75))), a), a);
}

fn op_gelu_f32(a: OpBits) -> OpBits {
    let x = abs(op_limited(a, 15.0));
    let near = op_bits(0.5 * x - x * x * (0.35355339 + 0.35355339 * op_small_erf(0.5 * x * x)));
    let tail = select(op_normal_tail(x, x, 0.5), near, op_is_below(a, 0.75));
    let positive = select(a, op_bits(x - op_real(tail)), op_is_below(a, 8.0));
    return op_keep_nan(select(positive, tail | vec4(SIGN), op_is_negative(a)), a);
}

fn op_sigmoid_f32(a: OpBits) -> OpBits {
    let small = op_exp_f32(a | vec4(SIGN));
    return op_keep_nan(op_divide_f32(select(vec4(OP_ONE), small, op_is_negative(a)), op_bits(1.0 + op_real(small))), a);
}

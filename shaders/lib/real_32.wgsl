// f32 as real.wgsl needs it; real_64.wgsl says the same of f64. The high word holds the sign and the exponent.

alias Real = vec4<f32>;

const BIAS = 127;
// The bits of the fraction that are in the high word.
const FRACTION_BITS = 23u;

fn real(q: Quad) -> Real {
    return bitcast<Real>(q);
}

fn bits_of(x: Real) -> Quad {
    return bitcast<Quad>(x);
}

fn high_word(q: Quad) -> vec4<u32> {
    return q;
}

fn with_high_word(q: Quad, high: vec4<u32>) -> Quad {
    return high;
}

fn quotient_of(a: Real, b: Real) -> Real {
    return real(divide_32(bits_of(a), bits_of(b)));
}

fn root_of(x: Real) -> Real {
    return real(square_root_32(bits_of(x)));
}

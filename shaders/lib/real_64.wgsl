// The definitions of real_32.wgsl for f64, on devices that have it.

alias Real = vec4<f64>;

const BIAS = 1023;
const FRACTION_BITS = 20u;

fn real(q: Quad) -> Real {
    return bitcast<Real>(vec4<u64>(q.lo) | (vec4<u64>(q.hi) << vec4(32u)));
}

fn bits_of(x: Real) -> Quad {
    let bits = bitcast<vec4<u64>>(x);
    return Quad(vec4<u32>(bits), vec4<u32>(bits >> vec4(32u)));
}

fn high_word(q: Quad) -> vec4<u32> {
    return q.hi;
}

fn with_high_word(q: Quad, high: vec4<u32>) -> Quad {
    return Quad(q.lo, high);
}

fn quotient_of(a: Real, b: Real) -> Real {
    return bitcast<Real>(divide_64(bitcast<vec4<u64>>(a), bitcast<vec4<u64>>(b)));
}

fn root_of(x: Real) -> Real {
    return bitcast<Real>(square_root_64(bitcast<vec4<u64>>(x)));
}

// What kernels ask of elements of up to 32 bits; lane_64.wgsl answers the same for wider ones.
// A key sorts as its element does, with -0 below +0 and NaNs beyond the infinities. A single one is a (lo, hi) pair.

alias Quad = vec4<u32>;

fn as_64(q: Quad) -> Quad64 {
    return Quad64(q, vec4(0u));
}

fn from_64(words: Quad64) -> Quad {
    return words.lo;
}

fn splat(bits: vec2<u32>) -> Quad {
    return vec4(bits.x);
}

fn choose(otherwise: Quad, chosen: Quad, condition: vec4<bool>) -> Quad {
    return select(otherwise, chosen, condition);
}

fn invert(q: Quad) -> Quad {
    return ~q;
}

fn is_nan(q: Quad) -> vec4<bool> {
    return vec4(FLOAT) & ((q & vec4(~SIGN)) > vec4(0x7f800000u));
}

fn is_zero(q: Quad) -> vec4<bool> {
    return (q & vec4(select(ALL_ONES, ~SIGN, FLOAT))) == vec4(0u);
}

fn key(q: Quad) -> Quad {
    return q ^ select(vec4(select(0u, SIGN, SIGNED_INTEGER)), sign_mask(q) | vec4(SIGN), FLOAT);
}

fn key_less(a: Quad, b: Quad) -> vec4<bool> {
    return a < b;
}

fn key_max(a: Quad, b: Quad) -> Quad {
    return max(a, b);
}

fn greatest_key(q: Quad) -> vec2<u32> {
    return vec2(lane_max(q), 0u);
}

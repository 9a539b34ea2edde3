// The functions of lane_32.wgsl for 64-bit elements, in 32-bit arithmetic.

alias Quad = Quad64;

fn as_64(q: Quad) -> Quad64 {
    return q;
}

fn from_64(words: Quad64) -> Quad {
    return words;
}

fn splat(bits: vec2<u32>) -> Quad {
    return Quad(vec4(bits.x), vec4(bits.y));
}

fn choose(otherwise: Quad, chosen: Quad, condition: vec4<bool>) -> Quad {
    return Quad(select(otherwise.lo, chosen.lo, condition), select(otherwise.hi, chosen.hi, condition));
}

fn invert(q: Quad) -> Quad {
    return Quad(~q.lo, ~q.hi);
}

fn is_nan(q: Quad) -> vec4<bool> {
    return vec4(FLOAT) & (((q.hi & vec4(~SIGN)) | min(q.lo, vec4(1u))) > vec4(0x7ff00000u));
}

fn is_zero(q: Quad) -> vec4<bool> {
    return (q.lo | (q.hi & vec4(select(ALL_ONES, ~SIGN, FLOAT)))) == vec4(0u);
}

fn key(q: Quad) -> Quad {
    let negative = select(vec4(0u), sign_mask(q.hi), FLOAT);
    return Quad(q.lo ^ negative, q.hi ^ (negative | vec4(select(0u, SIGN, FLOAT || SIGNED_INTEGER))));
}

fn key_less(a: Quad, b: Quad) -> vec4<bool> {
    return (a.hi < b.hi) | ((a.hi == b.hi) & (a.lo < b.lo));
}

fn key_max(a: Quad, b: Quad) -> Quad {
    return choose(a, b, key_less(a, b));
}

fn greatest_key(q: Quad) -> vec2<u32> {
    let hi = lane_max(q.hi);
    return vec2(lane_max(select(vec4(0u), q.lo, q.hi == vec4(hi))), hi);
}

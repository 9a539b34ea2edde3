// The sum of integers, or with NON_ZERO the count of elements that are not zero. State: 128 bits, two's complement.

// For the low and the high words of the elements; see recover_sum.
var<private> wrapped: Quad64;
var<private> coarse: Quad64;

const SIGNED_TERMS = SIGNED_INTEGER && !NON_ZERO;

fn upper_half(words: vec4<u32>, has_sign: bool) -> vec4<u32> {
    return select(words >> vec4(16u), bitcast<vec4<u32>>(bitcast<vec4<i32>>(words) >> vec4(16u)), has_sign);
}

fn visit(at: u32, live: vec4<bool>, q: Quad) {
    if NON_ZERO {
        wrapped.lo += select(vec4(0u), vec4(1u), live & !is_zero(q));
    } else {
        let terms = as_64(choose(Quad(), q, live));
        wrapped = Quad64(wrapped.lo + terms.lo, wrapped.hi + terms.hi);
        coarse.lo += upper_half(terms.lo, SIGNED_TERMS && !WIDE);
        coarse.hi += upper_half(terms.hi, SIGNED_TERMS);
    }
}

fn partial() -> State {
    let lo = recover_sum(lane_sum(wrapped.lo), bitcast<i32>(lane_sum(coarse.lo)));
    let hi = recover_sum(lane_sum(wrapped.hi), bitcast<i32>(lane_sum(coarse.hi)));
    let signs = sign_mask(vec4(lo.y, lo.y, hi.y, 0u));
    return add_128(vec4(lo, signs.xy), vec4(0u, hi, signs.z));
}

fn combine(a: State, b: State) -> State {
    return add_128(a, b);
}

fn result(state: State) -> vec2<u32> {
    return state.xy;
}

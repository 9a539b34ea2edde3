// The sum or PRODUCT of integers, wrapping at 64 bits. State: lo, hi.

fn identity() -> State {
    return State(vec4(u32(PRODUCT)), vec4(0u));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    let wide = as_64(value);
    return State(wide.lo, select(wide.hi, sign_mask(wide.lo), SIGNED_INTEGER && !WIDE));
}

fn merge(a: State, b: State) -> State {
    if PRODUCT {
        let low = mul_wide(a.lo, b.lo);
        return State(low.lo, low.hi + a.lo * b.hi + a.hi * b.lo);
    }
    let sum = add_64(Quad64(a.lo, a.hi), Quad64(b.lo, b.hi));
    return State(sum.lo, sum.hi);
}

fn finish(state: State) -> Quad64 {
    return Quad64(state.lo, state.hi);
}

// A sweep sums narrow integers without carries; see recover_sum.
var<private> wrapped: vec4<u32>;
var<private> coarse: vec4<i32>;

fn take_ascending(value: Quad, row: vec4<u32>, live: vec4<bool>) {
    let terms = as_64(choose(Quad(), value, live)).lo;
    wrapped += terms;
    coarse += select(vec4<i32>(terms >> vec4(16u)), bitcast<vec4<i32>>(terms) >> vec4(16u), SIGNED_INTEGER);
}

fn state_taken() -> State {
    let sum = recover_sum(lane_sum(wrapped), bitcast<i32>(lane_sum(bitcast<vec4<u32>>(coarse))));
    return State(vec4(sum.x, 0u, 0u, 0u), vec4(sum.y, 0u, 0u, 0u));
}

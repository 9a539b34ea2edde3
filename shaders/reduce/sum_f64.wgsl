// The sum in the device's own f64, for a result that stays there. State: xy are its bits.

var<private> sums: vec4<f64>;

fn visit(at: u32, live: vec4<bool>, q: Quad) {
    let kept = choose(Quad(), q, live & !(vec4(SKIP_NAN) & is_nan(q)));
    sums += bitcast<vec4<f64>>((vec4<u64>(kept.hi) << vec4(32u)) | vec4<u64>(kept.lo));
}

fn to_state(sum: f64) -> State {
    let bits = bitcast<u64>(sum);
    return State(u32(bits), u32(bits >> 32u), 0u, 0u);
}

fn from_state(state: State) -> f64 {
    return bitcast<f64>((u64(state.y) << 32u) | u64(state.x));
}

fn partial() -> State {
    return to_state((sums.x + sums.y) + (sums.z + sums.w));
}

fn combine(a: State, b: State) -> State {
    return to_state(from_state(a) + from_state(b));
}

fn result(state: State) -> vec2<u32> {
    return state.xy;
}

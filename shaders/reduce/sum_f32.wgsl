// The sum in f32. State: x is its bits.

var<private> sums: vec4<f32>;

fn visit(at: u32, live: vec4<bool>, q: Quad) {
    sums += bitcast<vec4<f32>>(select(vec4(0u), q, live & !(vec4(SKIP_NAN) & is_nan(q))));
}

fn partial() -> State {
    return State(bitcast<u32>((sums.x + sums.y) + (sums.z + sums.w)), 0u, 0u, 0u);
}

fn combine(a: State, b: State) -> State {
    return State(bitcast<u32>(bitcast<f32>(a.x) + bitcast<f32>(b.x)), 0u, 0u, 0u);
}

fn result(state: State) -> vec2<u32> {
    return state.xy;
}

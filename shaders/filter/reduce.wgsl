// Any operator over each window.

var<private> window_state: State;

fn visit(value: Quad, live: vec4<bool>, tap: u32) {
    window_state = merge(window_state, lift_where(value, vec4(tap), live));
}

fn store_result(place: vec2<u32>, cell: u32) {
    window_state = identity();
    visit_windows(cell);
    c_store(place, result_lanes(place), result_exists(place), finish(window_state));
}

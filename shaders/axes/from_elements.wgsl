// The first pass reads the source.
fn state_at(at: vec4<u32>, row: vec4<u32>, live: vec4<bool>) -> State {
    let value = load(at);
    return choose_state(identity(), lift(value, row), live & !(vec4(SKIP_NAN) & is_nan(value)));
}

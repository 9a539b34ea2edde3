// The first pass reads the source.

// If MASKED, `load` leaves the mask of its quad here.
var<private> op_mask: vec4<u32>;

fn state_at(at: vec4<u32>, row: vec4<u32>, live: vec4<bool>) -> State {
    let value = load(at);
    let skipped = (vec4(MASKED) & (op_mask == vec4(0u))) | (vec4(SKIP_NAN) & is_nan(value));
    // A slot outside the box may be past the last element, which only a user's operator minds.
    return lift_where(value, row, live & !skipped & (vec4(!USERS) | (at < vec4(source.len))));
}

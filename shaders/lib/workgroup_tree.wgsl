// Combines one State from each invocation, in a fixed order, without subgroups. Invocation 0 gets the result.

var<workgroup> sh_states: array<State, WG_SIZE>;

fn combine_workgroup(own: State, invocation: u32) -> State {
    var state = own;
    for (var width = WG_SIZE / 2u; width > 0u; width /= 2u) {
        // Each round writes a part of the array that no other round reads.
        if invocation >= width && invocation < 2u * width {
            sh_states[invocation] = state;
        }
        workgroupBarrier();
        if invocation < width {
            state = combine(state, sh_states[invocation + width]);
        }
    }
    return state;
}

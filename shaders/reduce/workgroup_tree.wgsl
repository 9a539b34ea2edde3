// Merges the first slot of each invocation, in a fixed order, without subgroups. Invocation 0 gets the result.

fn merge_workgroup(own: State, invocation: u32) -> State {
    var state = own;
    for (var width = WG_SIZE / 2u; width > 0u; width /= 2u) {
        // Each round writes a part of the array that no other round reads.
        if invocation >= width && invocation < 2u * width {
            write_shared(vec4(invocation), LANES == vec4(0u), state);
        }
        workgroupBarrier();
        if invocation < width {
            state = merge(state, read_shared(vec4(invocation + width)));
        }
    }
    return state;
}

// Merges the first slot of each invocation, in a fixed order, with one barrier. Invocation 0 gets the result.
// Subgroups have no set relation to invocation indices, so each of them rakes the whole array and one is heard.

fn merge_workgroup(own: State, invocation: u32) -> State {
    write_shared(vec4(invocation), LANES == vec4(0u), own);
    workgroupBarrier();
    // Counted, because the reported size may not be the real one.
    let width = subgroupAdd(1u);
    var state = identity();
    for (var index = subgroupExclusiveAdd(1u); index < WG_SIZE; index += width) {
        state = merge(state, read_shared(vec4(index)));
    }
    for (var distance = 1u; distance < width; distance *= 2u) {
        state = merge(state, shuffle(state, distance));
    }
    return state;
}

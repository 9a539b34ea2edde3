// Combines one State from each invocation, in a fixed order, with one barrier. Invocation 0 gets the result.
// Subgroups have no set relation to invocation indices, so each of them rakes the whole array and one is heard.

var<workgroup> sh_states: array<State, WG_SIZE>;

fn combine_workgroup(own: State, invocation: u32) -> State {
    sh_states[invocation] = own;
    workgroupBarrier();
    // Counted, because the reported size may not be the real one.
    let width = subgroupAdd(1u);
    var state = State();
    for (var index = subgroupExclusiveAdd(1u); index < WG_SIZE; index += width) {
        state = combine(state, sh_states[index]);
    }
    for (var distance = 1u; distance < width; distance *= 2u) {
        state = combine(state, subgroupShuffleXor(state, distance));
    }
    return state;
}

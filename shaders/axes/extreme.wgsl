// The minimum or maximum. State: rank.

fn identity() -> State {
    return State(Quad());
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    return State(rank_of(value));
}

fn merge(a: State, b: State) -> State {
    return State(key_max(a.rank, b.rank));
}

fn finish(state: State) -> Quad {
    // For integers `key` undoes itself. For floats it does so between two inversions.
    let keys = directed(state.rank);
    return choose(key(keys), invert(key(invert(keys))), vec4(FLOAT));
}

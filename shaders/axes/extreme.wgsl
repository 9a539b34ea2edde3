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
    // For integers `key` undoes itself. For floats it does so between two inversions, unless the value is negative.
    let keys = directed(state.rank);
    let negative = key_less(keys, key(Quad()));
    return choose(key(keys), choose(invert(key(invert(keys))), invert(keys), negative), vec4(FLOAT));
}

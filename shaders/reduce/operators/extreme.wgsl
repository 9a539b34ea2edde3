// The maximum, or with LEAST the minimum. State: rank.

fn identity() -> State {
    return State(Quad());
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    return State(rank_of(value, LEAST));
}

fn merge(a: State, b: State) -> State {
    return State(key_max(a.rank, b.rank));
}

fn finish(state: State) -> Quad {
    return value_of(state.rank, LEAST);
}

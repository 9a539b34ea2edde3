// The minimum and the maximum. State: the ranks least and greatest.

fn identity() -> State {
    return State(Quad(), Quad());
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    return State(rank_of(value, true), rank_of(value, false));
}

fn merge(a: State, b: State) -> State {
    return State(key_max(a.least, b.least), key_max(a.greatest, b.greatest));
}

fn finish(state: State) -> Quad {
    return value_of(state.least, true);
}

fn finish_2(state: State) -> Quad {
    return value_of(state.greatest, false);
}

// The row of the first minimum or maximum, or -1 if there is none. State: rank, row.

fn identity() -> State {
    return State(Quad(), vec4(ALL_ONES));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    // The two zeros tie.
    return State(rank_of(choose(value, Quad(), is_zero(value)), LEAST), row);
}

fn merge(a: State, b: State) -> State {
    return choose_state(a, b, key_less(a.rank, b.rank) | (!key_less(b.rank, a.rank) & (b.row < a.row)));
}

fn finish(state: State) -> Quad64 {
    return Quad64(state.row, select(vec4(0u), vec4(ALL_ONES), state.row == vec4(ALL_ONES)));
}

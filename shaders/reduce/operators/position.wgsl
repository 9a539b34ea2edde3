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

// In a sweep no later row wins a tie. The row is inverted, so that zero stands for none.
var<private> best: State;

fn take_ascending(value: Quad, row: vec4<u32>, live: vec4<bool>) {
    let next = lift(value, ~row);
    best = choose_state(best, next, live & (key_less(best.rank, next.rank) | (best.row == vec4(0u))));
}

fn state_taken() -> State {
    return State(best.rank, ~best.row);
}

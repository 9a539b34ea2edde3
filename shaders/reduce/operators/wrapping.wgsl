// The sum or PRODUCT of integers of up to 32 bits, wrapping at that width. State: total.

fn identity() -> State {
    return State(vec4(u32(PRODUCT)));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    return State(value);
}

fn merge(a: State, b: State) -> State {
    return State(select(a.total + b.total, a.total * b.total, PRODUCT));
}

fn finish(state: State) -> Quad {
    return state.total;
}

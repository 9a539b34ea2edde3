// The sum of floats. State: sum.

fn identity() -> State {
    return State(Real(0));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    return State(real(value));
}

fn merge(a: State, b: State) -> State {
    return State(a.sum + b.sum);
}

fn finish(state: State) -> Quad {
    return bits_of(state.sum);
}

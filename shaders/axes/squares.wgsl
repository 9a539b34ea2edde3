// The Euclidean norm. State: sum, exponent.

fn state_of(squares: Squares) -> State {
    return State(squares.sum, squares.exponent);
}

fn squares_of(state: State) -> Squares {
    return Squares(state.sum, state.exponent);
}

fn identity() -> State {
    return state_of(no_squares());
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    return state_of(square(value));
}

fn merge(a: State, b: State) -> State {
    return state_of(add_squares(squares_of(a), squares_of(b)));
}

fn finish(state: State) -> Quad {
    return root(squares_of(state));
}

// What the squares are taken of.
fn deviation(value: Quad, state: State) -> Split {
    return split(value);
}

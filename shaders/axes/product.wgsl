// The product of floats. State: significand, exponent.

// Two such exponents still add up within an i32, with room for a significand's own.
const MAX_EXPONENT = 0x3fff0000;

fn identity() -> State {
    return State(Real(1), vec4(0));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    let parts = split(value);
    return State(parts.significand, parts.exponent);
}

fn merge(a: State, b: State) -> State {
    let parts = split(bits_of(a.significand * b.significand));
    return State(parts.significand, clamp(a.exponent + b.exponent + parts.exponent, vec4(-MAX_EXPONENT), vec4(MAX_EXPONENT)));
}

fn finish(state: State) -> Quad {
    return scale(state.significand, state.exponent);
}

// The mean. State: sum, shrunk, count. The shrunk sum cannot overflow, and stands in if the other does.

const SHRINK = 33;

fn identity() -> State {
    return State(Real(0), Real(0), vec4(0u));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    // By way of its bits, or fast math could add the values first and shrink their sum.
    let shrunk = with_sign_of(bits_of(real(magnitude_of(value)) * power_of_two(vec4(-SHRINK))), value);
    return State(real(value), real(shrunk), vec4(1u));
}

fn merge(a: State, b: State) -> State {
    return State(a.sum + b.sum, a.shrunk + b.shrunk, a.count + b.count);
}

fn finish(state: State) -> Quad {
    let fits = is_finite(bits_of(state.sum));
    // With no values this is 0 / 0.
    let mean = quotient_of(select(state.shrunk, state.sum, fits), Real(state.count));
    return choose(scale(mean, vec4(SHRINK)), bits_of(mean), fits);
}

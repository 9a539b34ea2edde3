// The mean. State: sum, shrunk, count. The shrunk sum cannot overflow, and stands in if the other does.

const SHRINK = 33;

fn identity() -> State {
    return State(Real(0), Real(0), vec4(0u));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    return State(real(value), real(value) * power_of_two(vec4(-SHRINK)), vec4(1u));
}

fn merge(a: State, b: State) -> State {
    return State(a.sum + b.sum, a.shrunk + b.shrunk, a.count + b.count);
}

fn finish(state: State) -> Quad {
    let count = Real(max(state.count, vec4(1u)));
    let mean = choose(scale(state.shrunk / count, vec4(SHRINK)), bits_of(state.sum / count), is_finite(bits_of(state.sum)));
    return nan_where(mean, state.count == vec4(0u));
}

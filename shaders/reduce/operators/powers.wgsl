// The p-norm of f32s, with p in parameter(). State: largest, and the sum of (|x| / largest)^p.

fn identity() -> State {
    return State(Quad(), Real(0));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    return State(magnitude_of(value), Real(1));
}

// (small / large)^p, of magnitudes. Their quotient itself could be out of range.
fn relative_power(small: Quad, large: Quad) -> Real {
    let numerator = split_magnitude(small);
    let denominator = split_magnitude(large);
    let octaves = log2(numerator.significand / denominator.significand) + Real(numerator.exponent - denominator.exponent);
    let power = exp2(clamp(octaves * bitcast<f32>(parameter()), Real(-126), Real(0)));
    return select(select(power, Real(1), small == large), Real(0), is_zero(small) | !is_finite(large));
}

fn merge(a: State, b: State) -> State {
    let ascending = a.largest < b.largest;
    let large = choose_state(a, b, ascending);
    let small = choose_state(b, a, ascending);
    return State(large.largest, large.sum + small.sum * relative_power(small.largest, large.largest));
}

fn finish(state: State) -> Quad {
    let parts = split_magnitude(state.largest);
    let factor = exp2(log2(max(state.sum, Real(1))) / bitcast<f32>(parameter()));
    return scale(parts.significand * factor, parts.exponent);
}

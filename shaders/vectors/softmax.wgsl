// The softmax for rescale.wgsl, and its operator. State: level, sum.
//
// `level` is a quarter of the greatest element, so that no difference overflows, and `sum` that of the exponentials
// relative to it. -∞ has a level below all others and +∞ and NaN one above, so no arithmetic meets them.

// A quarter of any finite value is less.
fn extreme_level() -> Real {
    return power_of_two(vec4(BIAS - 1));
}

// exp(4 × gap) for a gap that is not positive; 0 below the normal range. WGSL's own exp2 is good to 3 + 2|y| units in
// the last place, which is about what rounding the gap costs anyway.
fn decay(gap: Real) -> Real {
    const LEAST = LEAST_EXPONENT * 0.17328679513998632;
    let y = max(gap, Real(LEAST)) * 5.770780163555854;
    if !WIDE {
        return select(Real(exp2(vec4<f32>(y))), Real(0), gap < Real(LEAST));
    }
    let r = (y - round(y)) * 0.6931471805599453;
    var series = Real(1.0 / 6227020800.0);
    series = 1.0 / 362880.0 + r * (1.0 / 3628800.0 + r * (1.0 / 39916800.0 + r * (1.0 / 479001600.0 + r * series)));
    series = 1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0 + r * (1.0 / 40320.0 + r * series)));
    series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * series))));
    return select(series * power_of_two(vec4<i32>(round(y))), Real(0), gap < Real(LEAST));
}

fn identity() -> State {
    return State(-extreme_level(), Real(0));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    let is_least = !is_nan(value) & (high_word(value) >= vec4(SIGN));
    return State(select(select(extreme_level(), -extreme_level(), is_least), real(value) * 0.25, is_finite(value)), Real(1));
}

fn merge(a: State, b: State) -> State {
    let rises = b.level > a.level;
    let sum = select(a.sum, b.sum, rises) + select(b.sum, a.sum, rises) * decay(-abs(a.level - b.level));
    return State(max(a.level, b.level), sum);
}

struct Scaling {
    level: Real,
    factor: Real,
    is_undefined: vec4<bool>,
}

fn scaling_of(state: State) -> Scaling {
    return Scaling(state.level, quotient_of(Real(1), state.sum), abs(state.level) == extreme_level());
}

fn rescaled(value: Quad, scaling: Scaling, row: vec4<u32>) -> Quad {
    let share = select(Real(0), decay(real(value) * 0.25 - scaling.level) * scaling.factor, is_finite(value));
    return nan_where(bits_of(share), scaling.is_undefined);
}

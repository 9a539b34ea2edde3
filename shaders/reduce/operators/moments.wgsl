// The variance, or its ROOT, with parameter() degrees of freedom taken off. State: count, pivot, mean, sum, exponent.
//
// This is Chan's pairwise update. The mean is held relative to a pivot, one of the values, so that it keeps its
// precision however far the data is from zero. Pivot and mean are quartered, so that no difference overflows.

const QUARTER = 2;

fn squares_of(state: State) -> Squares {
    return Squares(state.sum, state.exponent);
}

fn identity() -> State {
    return State(vec4(0u), Real(0), Real(0), Real(0), vec4(LEAST_EXPONENT));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    let finite = is_finite(value);
    let pivot = select(Real(0), real(value) * 0.25, finite);
    // The highest exponent keeps the NaN from being scaled.
    let exponent = select(vec4(BIAS + QUARTER), vec4(LEAST_EXPONENT), finite);
    return State(vec4(1u), pivot, Real(0), real(nan_where(Quad(), !finite)), exponent);
}

fn merge(a: State, b: State) -> State {
    let only_b = a.count == vec4(0u);
    let both = !only_b & (b.count != vec4(0u));
    let count = a.count + b.count;
    let share = Real(b.count) / Real(max(count, vec4(1u)));
    // Two selects, so that no compiler adds a pivot to a mean first.
    let gap = select(Real(0), b.pivot - a.pivot, both) + select(Real(0), b.mean - a.mean, both);
    let gap_squared = square(bits_of(gap));
    let between = Squares(gap_squared.sum * Real(a.count) * share, gap_squared.exponent + QUARTER);
    let squares = add_squares(add_squares(squares_of(a), squares_of(b)), between);
    let mean = select(a.mean + gap * share, b.mean, only_b);
    return State(count, select(a.pivot, b.pivot, only_b), mean, squares.sum, squares.exponent);
}

fn finish(state: State) -> Quad {
    let ddof = vec4(parameter());
    let undefined = state.count <= ddof;
    let variance = Squares(quotient_of(state.sum, Real(state.count - ddof)), state.exponent);
    if ROOT {
        return nan_where(root(variance), undefined);
    }
    return nan_where(scale(variance.sum, 2 * variance.exponent), undefined);
}

// What the squares are taken of.
fn deviation(value: Quad, state: State) -> Split {
    let from_pivot = select(real(value), real(value) * 0.25 - state.pivot, is_finite(value));
    let parts = split(bits_of(from_pivot - state.mean));
    return Split(parts.significand, parts.exponent + QUARTER);
}

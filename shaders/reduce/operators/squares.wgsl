// The Euclidean norm. State: sum, exponent.

fn state_of(squares: Squares) -> State {
    return State(squares.sum, squares.exponent);
}

fn squares_of(state: State) -> Squares {
    return Squares(state.sum, state.exponent);
}

fn identity() -> State {
    return State(Real(0), vec4(-2 * BIAS));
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

// A sweep goes by Blue's method, by quads: a quad's largest element decides which of three sums takes it. The
// scaling is done on the bits, where no compiler can move it past the squaring.

const EXPONENT_UNIT = 1u << FRACTION_BITS;
// The plain sum takes the quads whose largest element has a high word between these, or is 0.
const LOW = u32(11 * BIAS / 16) * EXPONENT_UNIT;
const HIGH = u32(23 * BIAS / 16) * EXPONENT_UNIT;
const SHRINK = 5 * BIAS / 8;
const GROW = 3 * BIAS / 4;

var<private> plain: Real;
var<private> shrunk: Real;
var<private> grown: Real;
// Of the elements in `shrunk`, among which are any infinities and NaNs.
var<private> largest: Quad;

fn take_ascending(value: Quad, row: vec4<u32>, live: vec4<bool>) {
    let q = choose(Quad(), magnitude_of(value), live);
    let high = high_word(q);
    let top = lane_max(select(high, high | min(as_64(q).lo, vec4(1u)), WIDE));
    let is_plain = (top - LOW < HIGH - LOW) | (top == 0u);
    let ordinary = select(Real(0), real(q), is_plain);
    plain += ordinary * ordinary;
    if !is_plain {
        add_scaled(q, top >= HIGH);
    }
}

fn add_scaled(q: Quad, is_large: bool) {
    let high = high_word(q);
    if is_large {
        let drop = u32(SHRINK) * EXPONENT_UNIT;
        let scaled = real(with_high_word(q, max(high, vec4(drop)) - drop));
        shrunk += scaled * scaled;
        largest = key_max(largest, q);
    } else {
        // A subnormal has the least normal exponent, and lacks the leading one.
        let leading_one = select(vec4(0u), vec4(u32(GROW + 1) * EXPONENT_UNIT), high < vec4(EXPONENT_UNIT));
        let raised = high + max(leading_one, vec4(u32(GROW) * EXPONENT_UNIT));
        let scaled = real(with_high_word(q, raised)) - real(from_high_word(leading_one));
        grown += scaled * scaled;
    }
}

// sum × 4^exponent, with the sum brought near 1.
fn normalised(sum: Real, exponent: i32) -> Squares {
    let own = split_magnitude(bits_of(sum)).exponent >> vec4(1u);
    return Squares(sum * power_of_two(-2 * own), select(own + exponent, vec4(-2 * BIAS), is_zero(bits_of(sum))));
}

fn state_taken() -> State {
    let sums = add_squares(normalised(plain, 0), add_squares(normalised(shrunk, SHRINK), normalised(grown, -GROW)));
    let finite = is_finite(largest);
    return State(select(real(largest), sums.sum, finite), select(vec4(2 * BIAS), sums.exponent, finite));
}

// The sum of squares, as an operator of reduce.wgsl that neither overflows nor underflows.
// State: xy are the bits of a `Squares`' sum, and z is its exponent plus EXPONENT_OFFSET.
//
// Every element is squared at three scales, with no test. The largest element then says which of the sums is sound.
// The scaling is done on the bits, where no compiler can move it past the squaring.

// The plain sum serves for a largest element between these exponents.
const LOW = -5 * BIAS / 16;
const HIGH = 7 * BIAS / 16;
const SHRINK = 5 * BIAS / 8;
const GROW = 3 * BIAS / 4;
const EXPONENT_OFFSET = 2 * BIAS;
const EXPONENT_UNIT = 1u << FRACTION_BITS;

var<private> largest: Quad;
var<private> plain: Real;
var<private> shrunk: Real;
var<private> grown: Real;

fn visit(at: u32, live: vec4<bool>, value: Quad) {
    let q = choose(Quad(), magnitude_of(value), live);
    let high = high_word(q);
    let small = real(with_high_word(q, max(high, vec4(u32(SHRINK) * EXPONENT_UNIT)) - u32(SHRINK) * EXPONENT_UNIT));
    // A subnormal has the least normal exponent, and lacks the leading one.
    let leading_one = select(vec4(0u), vec4(u32(GROW + 1) * EXPONENT_UNIT), high < vec4(EXPONENT_UNIT));
    let raised = high + max(leading_one, vec4(u32(GROW) * EXPONENT_UNIT));
    let large = real(with_high_word(q, raised)) - real(from_high_word(leading_one));
    largest = key_max(largest, q);
    plain += real(q) * real(q);
    shrunk += small * small;
    grown += large * large;
}

fn state_of(squares: Squares, lane: u32) -> State {
    let sum = as_64(bits_of(squares.sum));
    return State(sum.lo[lane], sum.hi[lane], u32(squares.exponent[lane] + EXPONENT_OFFSET), 0u);
}

fn squares_of(state: State) -> Squares {
    return Squares(real(splat(state.xy)), vec4(i32(state.z) - EXPONENT_OFFSET));
}

fn partial() -> State {
    let exponent = split_magnitude(largest).exponent;
    let low = exponent < vec4(LOW);
    let high = exponent > vec4(HIGH);
    let shift = select(select(vec4(0), vec4(GROW), low), vec4(-SHRINK), high);
    let sum = select(select(plain, grown, low), shrunk, high) * power_of_two(-2 * (exponent + shift));
    let lanes = Squares(real(choose(largest, bits_of(sum), is_finite(largest))), exponent);
    return combine(combine(state_of(lanes, 0u), state_of(lanes, 1u)), combine(state_of(lanes, 2u), state_of(lanes, 3u)));
}

fn combine(a: State, b: State) -> State {
    return state_of(add_squares(squares_of(a), squares_of(b)), 0u);
}

fn result(state: State) -> vec2<u32> {
    let norm = as_64(root(squares_of(state)));
    return vec2(norm.lo.x, norm.hi.x);
}

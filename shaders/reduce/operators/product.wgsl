// The product of floats, with the exponent kept apart so that nothing overflows or underflows on the way.
// State: lo and hi of the significand, with its leading one in the top bit; exponent; and the flags below.

const HAS_ZERO = 1u;
const HAS_INFINITY = 2u;
const HAS_NAN = 4u;
const NEGATIVE = SIGN;

const BIAS = MAX_FIELD / 2;
// Two such exponents still add up within an i32, with room for a significand's own.
const MAX_EXPONENT = 0x3fff0000;

fn identity() -> State {
    return State(vec4(0u), vec4(SIGN), vec4(0), vec4(0u));
}

fn lift(value: Quad, row: vec4<u32>) -> State {
    let x = normalise(unpack(value));
    let non_finite = select(vec4(HAS_INFINITY), vec4(HAS_NAN), is_nan(value));
    let kind = select(select(vec4(0u), vec4(HAS_ZERO), is_zero(value)), non_finite, x.field == vec4(MAX_FIELD));
    return State(x.significand.lo, x.significand.hi, x.field - BIAS, kind | (top_word(value) & vec4(NEGATIVE)));
}

fn merge(a: State, b: State) -> State {
    let flags = (a.flags | (b.flags & vec4(~NEGATIVE))) ^ (b.flags & vec4(NEGATIVE));
    let exponent = clamp(a.exponent + b.exponent, vec4(-MAX_EXPONENT), vec4(MAX_EXPONENT));
    let zero = vec4(0u);
    if !WIDE {
        let unit = vec4(0x3f000000u);
        let product = bitcast<vec4<f32>>((a.hi >> vec4(8u)) + unit) * bitcast<vec4<f32>>((b.hi >> vec4(8u)) + unit);
        let bits = bitcast<vec4<u32>>(product);
        return State(zero, (bits << vec4(8u)) | vec4(SIGN), exponent + vec4<i32>(bits >> vec4(23u)) - BIAS, flags);
    }
    let first = add_64(mul_wide(a.hi, b.lo), Quad64(mul_wide(a.lo, b.lo).hi, zero));
    let second = add_64(mul_wide(a.lo, b.hi), Quad64(first.lo, zero));
    let top = add_64(add_64(mul_wide(a.hi, b.hi), Quad64(first.hi, zero)), Quad64(second.hi, zero));
    let below_two = top.hi < vec4(SIGN);
    let lo = select(top.lo, (top.lo << vec4(1u)) | (second.lo >> vec4(31u)), below_two);
    let hi = select(top.hi, (top.hi << vec4(1u)) | (top.lo >> vec4(31u)), below_two);
    return State(lo, hi, exponent + vec4<i32>(!below_two), flags);
}

fn finish(state: State) -> Quad {
    let kinds = state.flags & vec4(~NEGATIVE);
    let field = select(state.exponent + BIAS, vec4(MAX_FIELD), kinds == vec4(HAS_INFINITY));
    let top_bits = (state.flags & vec4(NEGATIVE)) | select(vec4(0u), vec4(~SIGN), kinds > vec4(HAS_INFINITY));
    return pack(Unpacked(Quad64(state.lo, state.hi), field), kinds == vec4(HAS_ZERO), top_bits);
}

// In a sweep, a factor of 1 in place of a skipped element spares choosing between whole states.
var<private> factors: State = State(vec4(0u), vec4(SIGN), vec4(0), vec4(0u));

fn take_ascending(value: Quad, row: vec4<u32>, live: vec4<bool>) {
    let one = u32(BIAS) << FRACTION_BITS;
    factors = merge(factors, lift(choose(splat(select(vec2(one, 0u), vec2(0u, one), WIDE)), value, live), row));
}

fn state_taken() -> State {
    return factors;
}

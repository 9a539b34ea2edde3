// The product of floats, with the exponent kept apart so that nothing overflows or underflows on the way.
// State: xy are the significand in 64 bits less its leading one, z the exponent, and w the flags below.

const HAS_ZERO = 1u;
const HAS_INFINITY = 2u;
const HAS_NAN = 4u;
const NEGATIVE = SIGN;

const FRACTION_BITS = select(23u, 20u, WIDE);
const MAX_FIELD = select(0xffu, 0x7ffu, WIDE);
const BIAS = MAX_FIELD / 2u;
const ONE = Quad64(vec4(0u), vec4(SIGN));

// Significands in [1, 2), with the leading one in the top bit, and the exponents that go with them.
struct Scaled {
    significand: Quad64,
    exponent: vec4<u32>,
}

var<private> products: Scaled = Scaled(ONE, vec4(0u));
var<private> flags: vec4<u32>;

fn multiply(a: Scaled, b: Scaled) -> Scaled {
    let x = a.significand;
    let y = b.significand;
    if !WIDE {
        let unit = vec4(0x3f000000u);
        let product = bitcast<vec4<f32>>((x.hi >> vec4(8u)) + unit) * bitcast<vec4<f32>>((y.hi >> vec4(8u)) + unit);
        let bits = bitcast<vec4<u32>>(product);
        let exponent = a.exponent + b.exponent + (bits >> vec4(23u)) - 127u;
        return Scaled(Quad64(vec4(0u), (bits << vec4(8u)) | vec4(SIGN)), exponent);
    }
    let zero = vec4(0u);
    let first = add_64(mul_wide(x.hi, y.lo), Quad64(mul_wide(x.lo, y.lo).hi, zero));
    let second = add_64(mul_wide(x.lo, y.hi), Quad64(first.lo, zero));
    let top = add_64(add_64(mul_wide(x.hi, y.hi), Quad64(first.hi, zero)), Quad64(second.hi, zero));
    let below_two = top.hi < vec4(SIGN);
    let lo = select(top.lo, (top.lo << vec4(1u)) | (second.lo >> vec4(31u)), below_two);
    let hi = select(top.hi, (top.hi << vec4(1u)) | (top.lo >> vec4(31u)), below_two);
    return Scaled(Quad64(lo, hi), a.exponent + b.exponent + (top.hi >> vec4(31u)));
}

fn visit(at: u32, live: vec4<bool>, q: Quad) {
    let counted = live & !(vec4(SKIP_NAN) & is_nan(q));
    let words = as_64(q);
    let top = select(words.lo, words.hi, WIDE);
    let bottom = select(vec4(0u), words.lo, WIDE);
    let field = (top >> vec4(FRACTION_BITS)) & vec4(MAX_FIELD);
    let non_finite = select(vec4(HAS_INFINITY), vec4(HAS_NAN), is_nan(q));
    let kind = select(select(vec4(0u), vec4(HAS_ZERO), is_zero(q)), non_finite, field == vec4(MAX_FIELD));
    flags = select(flags, (flags | kind) ^ (top & vec4(SIGN)), counted);

    // Move the significand to the top, and a subnormal one further until its leading one is there.
    let fraction = ((top << vec4(31u - FRACTION_BITS)) & vec4(~SIGN)) | (bottom >> vec4(21u));
    var hi = fraction | (min(field, vec4(1u)) << vec4(31u));
    var lo = bottom << vec4(11u);
    let hi_is_empty = vec4(WIDE) & (hi == vec4(0u));
    hi = select(hi, lo, hi_is_empty);
    lo = select(lo, vec4(0u), hi_is_empty);
    let zeros = countLeadingZeros(hi | vec4(1u));
    hi = (hi << zeros) | ((lo >> vec4(1u)) >> (31u - zeros));
    let exponent = max(field, vec4(1u)) - BIAS - zeros - select(vec4(0u), vec4(32u), hi_is_empty);

    let ordinary = counted & (kind == vec4(0u));
    let significand = Quad64(select(ONE.lo, lo << zeros, ordinary), select(ONE.hi, hi, ordinary));
    products = multiply(products, Scaled(significand, select(vec4(0u), exponent, ordinary)));
}

fn lane_state(scaled: Scaled, lane: u32, lane_flags: u32) -> State {
    return State(scaled.significand.lo[lane], scaled.significand.hi[lane] ^ SIGN, scaled.exponent[lane], lane_flags);
}

fn partial() -> State {
    let first = combine(lane_state(products, 0u, flags.x), lane_state(products, 1u, flags.y));
    return combine(first, combine(lane_state(products, 2u, flags.z), lane_state(products, 3u, flags.w)));
}

fn from_state(state: State) -> Scaled {
    // No workgroup comes near these bounds. They keep a join of very many workgroups from wrapping around.
    let exponent = clamp(bitcast<i32>(state.z), -0x3fffffff, 0x3fffffff);
    return Scaled(Quad64(vec4(state.x), vec4(state.y ^ SIGN)), vec4(bitcast<u32>(exponent)));
}

fn combine(a: State, b: State) -> State {
    return lane_state(multiply(from_state(a), from_state(b)), 0u, (a.w | (b.w & ~NEGATIVE)) ^ (b.w & NEGATIVE));
}

// Truncates the significand, and gives zero for a subnormal.
fn result(state: State) -> vec2<u32> {
    let field = clamp(bitcast<i32>(state.z) + i32(BIAS), 0, i32(MAX_FIELD));
    let kinds = state.w & ~NEGATIVE;
    var magnitude = vec2((state.y << 21u) | (state.x >> 11u), state.y >> (31u - FRACTION_BITS));
    magnitude.y |= u32(field) << FRACTION_BITS;
    if kinds > HAS_INFINITY {
        magnitude = vec2(0u, ~SIGN);
    } else if kinds == HAS_ZERO || (kinds == 0u && field == 0) {
        magnitude = vec2(0u);
    } else if kinds == HAS_INFINITY || field == i32(MAX_FIELD) {
        magnitude = vec2(0u, MAX_FIELD << FRACTION_BITS);
    }
    magnitude.y |= state.w & NEGATIVE;
    return select(vec2(magnitude.y, 0u), magnitude, WIDE);
}

// f64 in 32-bit integers, correctly rounded: for the few figures that must have the host's bits on every GPU.
// A double is the (lo, hi) words of its bits. It needs lib/wide.wgsl.

const DOUBLE_INFINITY = vec2(0u, 0x7ff00000u);
const DOUBLE_NAN = vec2(0u, 0x7ff80000u);
const DOUBLE_ONE = vec2(0u, 0x3ff00000u);
const DOUBLE_HALF = vec2(0u, 0x3fe00000u);

// The magnitude significand × 2^exponent. The lowest bit may stand for bits beyond it that are not all zero.
struct Scaled {
    significand: vec2<u32>,
    exponent: i32,
}

fn sum_of_words(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return a + b + vec2(0u, u32(a.x + b.x < a.x));
}

fn negated_words(v: vec2<u32>) -> vec2<u32> {
    return sum_of_words(~v, vec2(1u, 0u));
}

fn words_less(a: vec2<u32>, b: vec2<u32>) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

// By 0 to 63 places, as is the next.
fn shifted_left(v: vec2<u32>, places: u32) -> vec2<u32> {
    let near = v << vec2(places & 31u);
    return select(vec2(near.x, near.y | ((v.x >> 1u) >> (~places & 31u))), vec2(0u, near.x), places >= 32u);
}

fn shifted_right(v: vec2<u32>, places: u32) -> vec2<u32> {
    let near = v >> vec2(places & 31u);
    return select(vec2(near.x | ((v.y << 1u) << (~places & 31u)), near.y), vec2(near.y, 0u), places >= 32u);
}

// Shifts right by any number of places, and sets the lowest bit if that loses any.
fn shifted_sticky(v: vec2<u32>, places: i32) -> vec2<u32> {
    let few = u32(min(places, 63));
    let kept = shifted_right(v, few);
    return kept | vec2(u32(any(shifted_left(kept, few) != v)), 0u);
}

// The same value with the top bit set, unless it is 0.
fn normalised(x: Scaled) -> Scaled {
    let zeros = countLeadingZeros(x.significand);
    let places = min(select(zeros.y, 32u + zeros.x, zeros.y == 32u), 63u);
    return Scaled(shifted_left(x.significand, places), x.exponent - i32(places));
}

// The bits of the nearest float of a format, ties to even.
fn nearest_float(value: Scaled, fraction_bits: u32, bias: i32) -> vec2<u32> {
    let x = normalised(value);
    let biased = x.exponent + 63 + bias;
    let quarters = shifted_sticky(x.significand, 61 - i32(fraction_bits) + max(1 - biased, 0));
    let rounded = shifted_right(sum_of_words(quarters, vec2(1u + ((quarters.x >> 2u) & 1u), 0u)), 2u);
    // The leading bit adds 1 to the exponent's field, and a carry one more.
    let field = shifted_left(vec2(u32(clamp(biased - 1, 0, 2 * bias + 1)), 0u), fraction_bits);
    let infinity = shifted_left(vec2(u32(2 * bias + 1), 0u), fraction_bits);
    let finite = select(sum_of_words(field, rounded), vec2(0u), x.significand.y == 0u);
    return select(finite, infinity, words_less(infinity, finite));
}

// `sign` is in the top bit.
fn nearest_double(value: Scaled, sign: u32) -> vec2<u32> {
    return nearest_float(value, 52u, 1023) | vec2(0u, sign & SIGN);
}

fn double_of_count(count: u32) -> vec2<u32> {
    return nearest_double(Scaled(vec2(count, 0u), 0), 0u);
}

fn scaled_of(x: vec2<u32>) -> Scaled {
    let field = (x.y >> 20u) & 0x7ffu;
    return normalised(Scaled(vec2(x.x, (x.y & 0xfffffu) | (min(field, 1u) << 20u)), i32(max(field, 1u)) - 1075));
}

fn double_abs(x: vec2<u32>) -> vec2<u32> {
    return vec2(x.x, x.y & ~SIGN);
}

fn double_negate(x: vec2<u32>) -> vec2<u32> {
    return vec2(x.x, x.y ^ SIGN);
}

fn double_is_finite(x: vec2<u32>) -> bool {
    return double_abs(x).y < DOUBLE_INFINITY.y;
}

fn double_add(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let swaps = words_less(double_abs(a), double_abs(b));
    let large = select(a, b, swaps);
    let small = select(b, a, swaps);
    let x = scaled_of(large);
    let y = scaled_of(small);
    let aligned = shifted_sticky(y.significand, x.exponent - y.exponent + 1);
    let addend = select(aligned, negated_words(aligned), (a.y ^ b.y) >= SIGN);
    let sum = sum_of_words(shifted_right(x.significand, 1u), addend);
    let cancels = all(a == double_negate(b));
    let finite = nearest_double(Scaled(sum, x.exponent + 1), select(large.y, 0u, cancels));
    return select(select(large, DOUBLE_NAN, cancels), finite, double_is_finite(large));
}

// `b` is finite, and above 0 unless `a` is finite too.
fn double_multiply(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let x = scaled_of(a);
    let y = scaled_of(b);
    let parts = mul_wide(x.significand.xyxy, y.significand.xxyy);
    let outer = vec4(parts.lo.x, parts.hi.x, parts.lo.w, parts.hi.w);
    let product = add_128(add_128(outer, vec4(0u, parts.lo.y, parts.hi.y, 0u)), vec4(0u, parts.lo.z, parts.hi.z, 0u));
    let upper = vec2(product.z | min(product.x | product.y, 1u), product.w);
    return select(a, nearest_double(Scaled(upper, x.exponent + y.exponent + 64), a.y ^ b.y), double_is_finite(a));
}

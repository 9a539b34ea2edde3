// Where a quantile lies and what it is, by the operations of `QuantileMethod::position` and of `interpolate`.

const TO_HALF = 1u;
const TO_NEXT = 2u;
const KEPT = 3u;

struct Position {
    lower: u32,
    upper: u32,
    weight: vec2<u32>,
}

// 0 for none, 1 below a half, 2 and 3 for a half after an even and an odd number, 4 above.
fn kind_of(fraction: vec2<u32>, whole: u32) -> u32 {
    let tie = select(4u, 2u + (whole & 1u), all(fraction == DOUBLE_HALF));
    return select(tie, u32(any(fraction != vec2(0u))), fraction.y < DOUBLE_HALF.y);
}

// A method is what it takes from the count, and two bits for each kind of fraction that say what becomes of it.
fn position_of(count: u32, probability: vec2<u32>, offset: vec2<u32>, method: vec2<u32>) -> Position {
    let last = max(count, 1u) - 1u;
    let product = double_multiply(double_of_count(last + 1u - method.x), probability);
    let index = double_add(double_add(product, offset), double_negate(DOUBLE_ONE) * (1u - method.x));

    let scaled = scaled_of(index);
    let whole = select(shifted_right(scaled.significand, u32(-scaled.exponent)).x, 0u, scaled.exponent < -63);
    let fraction = double_add(index, double_negate(double_of_count(whole)));
    let rounding = (method.y >> (2u * kind_of(fraction, whole))) & 3u;
    let weight = select(DOUBLE_HALF * u32(rounding == TO_HALF), fraction, rounding == KEPT);
    // Before the first rank and from the last on, both ranks are one.
    let is_inside = index.y < SIGN && whole < last;
    let lower = select(0u, min(whole, last), index.y < SIGN) + u32(is_inside && rounding == TO_NEXT);
    return Position(lower, lower + u32(is_inside && any(weight != vec2(0u))), weight);
}

// The median is that of `f64::midpoint`.
fn between(low: vec2<u32>, high: vec2<u32>, weight: vec2<u32>, is_median: bool) -> vec2<u32> {
    let span = double_add(high, select(double_negate(low), low, is_median));
    let rest = double_add(DOUBLE_ONE, double_negate(weight));
    // Every case is a sum of two products.
    var first = vec4(high, DOUBLE_ONE);
    var second = vec4(double_negate(span), rest);
    if !double_is_finite(span) {
        first = vec4(low, rest);
        second = vec4(high, weight);
    } else if is_median {
        first = vec4(span, DOUBLE_HALF);
        second = vec4(0u, SIGN, 0u, 0u);
    } else if weight.y < DOUBLE_HALF.y {
        first = vec4(low, DOUBLE_ONE);
        second = vec4(span, weight);
    }
    let sum = double_add(double_multiply(first.xy, first.zw), double_multiply(second.xy, second.zw));
    return select(sum, low, all(low == high));
}

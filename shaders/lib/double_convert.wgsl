// Conversions to and from the doubles of lib/double.wgsl, and their order.

// The element that has this key, as the host widens it. It is not NaN.
fn double_of_key(key_words: vec2<u32>) -> vec2<u32> {
    let top = select(key_words.x, key_words.y, WIDE);
    let sign = select(0u, ~top & SIGN, FLOAT || SIGNED_INTEGER);
    let negative = vec2(select(0u, ALL_ONES, sign != 0u));
    if FLOAT {
        let magnitude = (key_words ^ negative) & select(vec2(~SIGN, 0u), vec2(ALL_ONES, ~SIGN), WIDE);
        if WIDE {
            return magnitude | vec2(0u, sign);
        }
        let field = magnitude.x >> 23u;
        let significand = (magnitude.x & 0x7fffffu) | (min(field, 1u) << 23u);
        return nearest_double(Scaled(vec2(significand, 0u), select(i32(max(field, 1u)) - 150, 1024, field == 255u)), sign);
    }
    let zero = select(vec2(0u), select(vec2(SIGN, 0u), vec2(0u, SIGN), WIDE), SIGNED_INTEGER);
    let value = sum_of_words(key_words, negated_words(zero));
    return nearest_double(Scaled(select(value, negated_words(value), sign != 0u), 0), sign);
}

// The bits of the nearest f32.
fn single_of_double(x: vec2<u32>) -> u32 {
    let rounded = nearest_float(scaled_of(x), 23u, 127).x | (x.y & SIGN);
    return select(rounded, 0x7fc00000u, words_less(DOUBLE_INFINITY, double_abs(x)));
}

// Whether `a` is less than `b`, of which neither is NaN.
fn double_less(a: vec2<u32>, b: vec2<u32>) -> bool {
    let signed_a = select(a, negated_words(double_abs(a)), a.y >= SIGN);
    let signed_b = select(b, negated_words(double_abs(b)), b.y >= SIGN);
    return words_less(double_negate(signed_a), double_negate(signed_b));
}

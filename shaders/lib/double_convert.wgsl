// Conversions to and from the doubles of lib/double.wgsl, and their order.

// The sign of the element that has this key, in the top bit.
fn sign_of_key(key_words: vec2<u32>) -> u32 {
    return select(0u, ~select(key_words.x, key_words.y, WIDE) & SIGN, FLOAT || SIGNED_INTEGER);
}

// Its magnitude, which for an infinity is beyond every format. It is not NaN.
fn magnitude_of_key(key_words: vec2<u32>) -> Scaled {
    let negative = sign_of_key(key_words) != 0u;
    if FLOAT {
        let magnitude = select(key_words, ~key_words, negative) & select(vec2(~SIGN, 0u), vec2(ALL_ONES, ~SIGN), WIDE);
        if WIDE {
            return scaled_of(magnitude);
        }
        let field = magnitude.x >> 23u;
        let significand = (magnitude.x & 0x7fffffu) | (min(field, 1u) << 23u);
        return Scaled(vec2(significand, 0u), select(i32(max(field, 1u)) - 150, 1024, field == 255u));
    }
    let zero = select(vec2(0u), select(vec2(SIGN, 0u), vec2(0u, SIGN), WIDE), SIGNED_INTEGER);
    let value = sum_of_words(key_words, negated_words(zero));
    return Scaled(select(value, negated_words(value), negative), 0);
}

// The element, as the host widens it.
fn double_of_key(key_words: vec2<u32>) -> vec2<u32> {
    return nearest_double(magnitude_of_key(key_words), sign_of_key(key_words));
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

// Division of the doubles of lib/double.wgsl. Both are finite, and `b` is not 0.
fn double_divide(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let x = scaled_of(a);
    let y = scaled_of(b);
    let divisor = shifted_right(y.significand, 1u);
    var rest = shifted_right(x.significand, 1u);
    var quotient = vec2(0u);
    for (var bit = 0u; bit < 63u; bit++) {
        let fits = !words_less(rest, divisor);
        quotient = shifted_left(quotient, 1u) | vec2(u32(fits), 0u);
        rest = shifted_left(select(rest, sum_of_words(rest, negated_words(divisor)), fits), 1u);
    }
    quotient.x |= u32(any(rest != vec2(0u)));
    return nearest_double(Scaled(quotient, x.exponent - y.exponent - 62), a.y ^ b.y);
}

// Floats with their exponent held apart, so that products and sums of squares neither overflow nor underflow.
// Subnormals come and go as bits, since a GPU may flush them in arithmetic.

const EXPONENT_MASK = u32(2 * BIAS + 1) << FRACTION_BITS;
const ONE_HIGH = u32(BIAS) << FRACTION_BITS;
const QUIET_NAN = EXPONENT_MASK | (1u << (FRACTION_BITS - 1u));
const LEAST_EXPONENT = 1 - BIAS;

// significand × 2^exponent
struct Split {
    significand: Real,
    exponent: vec4<i32>,
}

// sum × 4^exponent
struct Squares {
    sum: Real,
    exponent: vec4<i32>,
}

fn from_high_word(high: vec4<u32>) -> Quad {
    return with_high_word(Quad(), high);
}

fn is_finite(q: Quad) -> vec4<bool> {
    return (high_word(q) & vec4(EXPONENT_MASK)) != vec4(EXPONENT_MASK);
}

fn nan_where(q: Quad, condition: vec4<bool>) -> Quad {
    return with_high_word(q, select(high_word(q), vec4(QUIET_NAN), condition));
}

fn magnitude_of(q: Quad) -> Quad {
    return with_high_word(q, high_word(q) & vec4(~SIGN));
}

fn with_sign_of(magnitude: Quad, signed: Quad) -> Quad {
    return with_high_word(magnitude, high_word(magnitude) | (high_word(signed) & vec4(SIGN)));
}

// 0 below the normal range. The exponent is at most BIAS.
fn power_of_two(exponent: vec4<i32>) -> Real {
    return real(from_high_word(vec4<u32>(max(exponent + BIAS, vec4(0))) << vec4(FRACTION_BITS)));
}

// Splits |q|. The significand is in [1, 2), below that for zero and subnormals, and q itself if that is not finite.
fn split_magnitude(q: Quad) -> Split {
    let high = high_word(q) & vec4(~SIGN);
    let field = high >> vec4(FRACTION_BITS);
    let unit = with_high_word(q, select(high, (high & vec4(~EXPONENT_MASK)) | vec4(ONE_HIGH), is_finite(q)));
    let missing_one = select(Real(0), Real(1), field == vec4(0u));
    return Split(real(unit) - missing_one, vec4<i32>(max(field, vec4(1u))) - BIAS);
}

fn split(q: Quad) -> Split {
    let parts = split_magnitude(q);
    return Split(real(with_sign_of(bits_of(parts.significand), q)), parts.exponent);
}

// The bits of x × 2^exponent, for an x that is not subnormal.
fn scale(x: Real, exponent: vec4<i32>) -> Quad {
    let q = bits_of(x);
    let parts = split_magnitude(q);
    let total = parts.exponent + exponent;
    let unit = bits_of(parts.significand);
    let normal = with_high_word(unit, high_word(unit) + (bitcast<vec4<u32>>(total) << vec4(FRACTION_BITS)));
    // Adding 1 rounds to a subnormal's last place, and leaves its bits in the fraction.
    let anchored = bits_of(parts.significand * power_of_two(min(total - LEAST_EXPONENT, vec4(0))) + Real(1));
    let subnormal = with_high_word(anchored, high_word(anchored) - ONE_HIGH);
    let finite = choose(normal, subnormal, total < vec4(LEAST_EXPONENT));
    let scaled = choose(finite, from_high_word(vec4(EXPONENT_MASK)), total > vec4(BIAS));
    return choose(q, with_sign_of(scaled, q), is_finite(q) & !is_zero(q));
}

fn square(q: Quad) -> Squares {
    let parts = split_magnitude(q);
    return Squares(parts.significand * parts.significand, parts.exponent);
}

// The sum as it is at an exponent no less than its own.
fn sum_at(squares: Squares, exponent: vec4<i32>) -> Real {
    return squares.sum * power_of_two(2 * (squares.exponent - exponent));
}

fn add_squares(a: Squares, b: Squares) -> Squares {
    let exponent = max(a.exponent, b.exponent);
    return Squares(sum_at(a, exponent) + sum_at(b, exponent), exponent);
}

fn root(squares: Squares) -> Quad {
    return scale(root_of(squares.sum), squares.exponent);
}

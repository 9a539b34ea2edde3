// Divides each row by the root of its squares, for rescale.wgsl. The operator is squares.wgsl or moments.wgsl.
// `weighted` and `shifted` are generated.

struct Normalization {
    // Epsilon as a `Squares`: the high and low word of its sum, and its exponent.
    epsilon_high: u32,
    epsilon_low: u32,
    epsilon_exponent: i32,
    // Of a whole row.
    len: u32,
    weight_start: u32,
    bias_start: u32,
}

@group(0) @binding(5) var<uniform> normalization: Normalization;

// The square of a row's divisor.
fn divisor_of(state: State) -> Squares {
    let own = squares_of(state);
    let epsilon_bits = with_high_word(splat(vec2(normalization.epsilon_low)), vec4(normalization.epsilon_high));
    let epsilon = Squares(real(epsilon_bits), vec4(normalization.epsilon_exponent));
    if AVERAGED {
        return add_squares(Squares(quotient_of(own.sum, Real(vec4(normalization.len))), own.exponent), epsilon);
    }
    let exponent = max(own.exponent, epsilon.exponent);
    let sum = sum_at(own, exponent);
    let least = sum_at(epsilon, exponent);
    return Squares(select(sum, least, is_finite(bits_of(sum)) & key_less(bits_of(sum), bits_of(least))), exponent);
}

struct Scaling {
    state: State,
    // The divisor is length × 2^exponent.
    length: Real,
    exponent: vec4<i32>,
    factor: Real,
    // Copies of uniforms, which Mesa would read anew at each step.
    last_place: u32,
    weight_start: u32,
    bias_start: u32,
}

fn scaling_of(state: State) -> Scaling {
    let divisor = divisor_of(state);
    // A row without spread gives zeros, even with no epsilon.
    let is_flat = is_zero(bits_of(divisor.sum));
    let length = select(root_of(divisor.sum), Real(1), is_flat);
    let factor = select(quotient_of(Real(1), length), Real(0), is_flat);
    return Scaling(state, length, divisor.exponent, factor, grid.reduced - 1u, normalization.weight_start, normalization.bias_start);
}

fn rescaled(value: Quad, scaling: Scaling, row: vec4<u32>) -> Quad {
    let parts = deviation(value, scaling.state);
    var share = parts.significand * scaling.factor;
    // No element of a unit vector may exceed 1, and a lone one is exactly that.
    if !AVERAGED {
        share = quotient_of(parts.significand, scaling.length);
    }
    let unit = share * power_of_two(min(parts.exponent - scaling.exponent, vec4(BIAS)));
    let place = min(row, vec4(scaling.last_place));
    return bits_of(shifted(weighted(unit, scaling.weight_start + place), scaling.bias_start + place));
}

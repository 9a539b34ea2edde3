// Divides each row of a box of shape [outer, reduced, 1] by the root of its squares, on the tiles of reduce/tile.wgsl.
//
// The operator is squares.wgsl or moments.wgsl. A tile reduces its rows and walks them again while they are in the
// cache. Only rows too long for that have their states GIVEN by an earlier pass. `row_states`, `weighted` and
// `shifted` are generated.

struct Normalization {
    // Epsilon as a `Squares`: the high and low word of its sum, and its exponent.
    epsilon_high: u32,
    epsilon_low: u32,
    epsilon_exponent: i32,
    // Of a whole row.
    len: u32,
    // The position of the box's first row in the given states.
    first_state: u32,
    weight_start: u32,
    bias_start: u32,
}

@group(0) @binding(5) var<uniform> normalization: Normalization;

// The state of each slot's whole row.
fn reduce_rows(tile: Tile, slots: Slots, invocation: u32) -> State {
    let own = accumulate(tile, slots);
    if !FOLDED {
        return own;
    }
    merge_folds(invocation, slots, own);
    workgroupBarrier();
    return read_shared(shared_position(4u * invocation + LANES - slots.fold));
}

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

fn process(tile: Tile, slots: Slots, invocation: u32) {
    let state = row_states(tile, slots, invocation);
    let divisor = divisor_of(state);
    // A row without spread gives zeros, even with no epsilon.
    let is_flat = is_zero(bits_of(divisor.sum));
    let length = select(root_of(divisor.sum), Real(1), is_flat);
    let factor = select(quotient_of(Real(1), length), Real(0), is_flat);
    let outputs = outputs_of(tile, slots);
    let inside = are_inside(tile, slots);
    let last_place = vec4(grid.reduced - 1u);
    let weight_start = normalization.weight_start;
    let bias_start = normalization.bias_start;
    for (var path = path_of(tile); path.row < path.end; path = advanced(path, 1u)) {
        let row = path.row + slots.fold;
        let parts = deviation(load(path.at + slots.element), state);
        var share = parts.significand * factor;
        // No element of a unit vector may exceed 1, and a lone one is exactly that.
        if !AVERAGED {
            share = quotient_of(parts.significand, length);
        }
        let unit = share * power_of_two(min(parts.exponent - divisor.exponent, vec4(BIAS)));
        let place = min(row, last_place);
        let result = shifted(weighted(unit, weight_start + place), bias_start + place);
        emit_result(outputs + row, inside & (row < vec4(path.end)), bits_of(result));
    }
}

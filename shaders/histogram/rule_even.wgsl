// The cell of a key among even edges. `bounds` holds the first key of each cell.
//
// One multiply-add estimates the cell. The host has proved that its floor is right unless its fraction is below the
// margin, and then at most 1 too high, however this device rounds; there an exact comparison of keys decides.

fn clamp_keys(keys: Quad64, first: Quad64, last: Quad64) -> Quad64 {
    if !WIDE {
        return Quad64(min(max(keys.lo, first.lo), last.lo), keys.hi);
    }
    return pick(pick(keys, first, precedes(keys, first)), last, precedes(last, keys));
}

fn cells_of(keys: Quad64) -> vec4<u32> {
    // Clamping the keys keeps infinities and NaNs out of the arithmetic.
    let first = spread(parameters.ranges[0].xy);
    let last = spread(parameters.ranges[0].zw);
    let clamped = clamp_keys(keys, first, last);
    var coordinate = vec4<f32>(bitcast<vec4<i32>>(digits_from(first, clamped)));
    if BY_VALUE {
        coordinate = approximate(clamped);
    }
    let top = f32(parameters.searched) - 0.5;
    let position = clamp(coordinate * parameters.scale + parameters.offset, vec4(0.5), vec4(top));
    let whole = floor(position);
    // Adding 2^23 leaves a whole number in the low bits. A conversion would saturate, which Mesa does lane by lane.
    var cells = bitcast<vec4<u32>>(whole + 0x1p23f) & vec4(0x7fffffu);
    let unsure = position - whole < vec4(parameters.margin);
    if any(unsure) {
        cells -= vec4<u32>(unsure & precedes(keys, bounds_at(cells)));
    }
    return cells;
}

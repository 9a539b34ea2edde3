// The `parameters.searched` + 1 even edges from the least value to the greatest, by the operations of `even_edges`.
// `bounds` has those two, which for no values are NaN or out of order. An infinite one makes every edge NaN.

@group(0) @binding(2) var<storage, read_write> edges: array<vec2<u32>>;

fn edge_at(index: u32, low: vec2<u32>, high: vec2<u32>) -> vec2<u32> {
    // Where the span overflows, all is done on halves.
    let overflows = !double_is_finite(double_add(high, double_negate(low)));
    let scale = select(DOUBLE_ONE, DOUBLE_HALF, overflows);
    let start = double_multiply(low, scale);
    let span = double_add(double_multiply(high, scale), double_negate(start));
    let bins = double_of_count(parameters.searched);
    var factors = vec4(double_of_count(index), double_divide(span, bins));
    if all(factors.zw == vec2(0u)) {
        factors = vec4(double_divide(factors.xy, bins), span);
    }
    let scaled = double_add(double_multiply(factors.xy, factors.zw), start);
    let edge = select(scaled, double_add(scaled, scaled), overflows);
    return select(edge, high, index == parameters.searched || double_less(high, edge));
}

fn run(workgroup: u32, invocation: u32) {
    let index = workgroup * WG_SIZE + invocation;
    if index > parameters.searched {
        return;
    }
    let extremes = from_64(bounds_at(vec4(0u, 1u, 0u, 1u)));
    let keys = as_64(key(extremes));
    var low = double_of_key(vec2(keys.lo.x, keys.hi.x));
    var high = double_of_key(vec2(keys.lo.y, keys.hi.y));
    if any(is_nan(extremes)) || double_less(high, low) {
        low = vec2(0u);
        high = DOUBLE_ONE;
    } else if !double_less(low, high) {
        low = double_add(low, double_negate(DOUBLE_HALF));
        high = double_add(high, DOUBLE_HALF);
    }
    edges[index] = select(DOUBLE_NAN, edge_at(index, low, high), double_is_finite(low) && double_is_finite(high));
}

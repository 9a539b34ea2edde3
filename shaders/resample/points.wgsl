// What the kernels that sample share: the taps of a point, from the bits of its f64 coordinates, in integers.

// Its reals, like those of `Params`, are the (lo, hi) words of their bits.
struct Axis {
    len: u32,
    taps: u32,
    // The radius in units of 2^-32.
    reach: vec2<u32>,
    radius: vec2<u32>,
    // By area the longest overlap, and otherwise what a distance is multiplied by.
    scale: vec2<u32>,
    // A weight up to this is only rounding.
    negligible: vec2<u32>,
    // In a uniform, a struct takes a multiple of 16 bytes.
    padding: vec2<u32>,
}

struct Params {
    steps: u32,
    edge: u32,
    // Without one, nothing beyond the array has a value.
    has_edge: u32,
    reads_missing: u32,
    part: u32,
    // The elements that are bound, and where they start in the table.
    first: u32,
    len: u32,
    start: u32,
    fill: vec2<u32>,
    least_share: vec2<u32>,
    missing: vec2<u32>,
    nothing: vec2<u32>,
    rows: Axis,
    columns: Axis,
}

struct Taps {
    // Whether the coordinate is less than 2^30 from 0.
    is_usable: vec4<bool>,
    // The coordinate, rounded down to a multiple of 2^-32: its whole part in `hi`.
    fixed: Quad64,
    first: vec4<i32>,
    last: vec4<i32>,
}

fn taps_of(coordinate: Quad64, axis: Axis) -> Taps {
    let exponent = (coordinate.hi >> vec4(20u)) & vec4(0x7ffu);
    let is_usable = exponent < vec4(1023u + 30u);
    let scaled = op_choose_64(Quad64(), Quad64(coordinate.lo, coordinate.hi + (32u << 20u)), is_usable & (exponent > vec4(0u)));
    let fixed = op_f64_to_i64(op_floor_f64(scaled));
    let reach = Quad64(vec4(axis.reach.x), vec4(axis.reach.y));
    let first = bitcast<vec4<i32>>(op_subtract_64(fixed, reach).hi) + 1;
    return Taps(is_usable, fixed, first, bitcast<vec4<i32>>(op_add_64(fixed, reach).hi));
}

// Whether the edge's constant, or nothing, stands at an index.
fn is_beyond(index: vec4<i32>, axis: Axis) -> vec4<bool> {
    return vec4(params.edge == EDGE_CONSTANT) & (bitcast<vec4<u32>>(index) >= vec4(axis.len));
}

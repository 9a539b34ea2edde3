// The `bounds` of rule_guess.wgsl, from the edges of `parameters.searched` bins, which are in `bounds` here.
// `ranges[0]` has the keys that are not NaN.

// It starts as zeros.
@group(0) @binding(2) var<storage, read_write> starts: array<atomic<u32>>;

fn edge_at(index: u32) -> vec2<u32> {
    return vec2(bounds[2u * index], bounds[2u * index + 1u]);
}

fn run(workgroup: u32, invocation: u32) {
    let bin = workgroup * WG_SIZE + invocation;
    let edge = edge_at(min(bin, parameters.searched));
    var start = parameters.ranges[0].zw;
    if bin >= parameters.searched || !double_is_finite(edge) || double_less(double_of_key(start), edge) {
        return;
    }
    // The least key that reaches the edge, a bit at a time.
    let least = parameters.ranges[0].xy;
    for (var bit = 32u * KEY_WORDS; bit > 0u; bit--) {
        let step = shifted_left(vec2(1u, 0u), bit - 1u);
        let lower = sum_of_words(start, negated_words(step));
        if !words_less(start, step) && !words_less(lower, least) && !double_less(double_of_key(lower), edge) {
            start = lower;
        }
    }
    atomicStore(&starts[bin * KEY_WORDS], start.x);
    if WIDE {
        atomicStore(&starts[bin * KEY_WORDS + 1u], start.y);
    }
    let after = parameters.searched * KEY_WORDS;
    atomicMax(&starts[after], bin + 1u);
    if bin == 0u {
        atomicStore(&starts[after + 1u], single_of_double(double_add(edge_at(parameters.searched), double_negate(edge))));
    }
}

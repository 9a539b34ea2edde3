// The last stage: each quantile from the keys of its two ranks. `ranges[0].x` is 1 for the median. The lowest `shift`
// bits of a key repeat its sign.

// The buckets that the first pass started, with the weights.
@group(0) @binding(2) var<storage> started: array<u32>;
// For each result, its place among the quantiles in ascending order.
@group(0) @binding(3) var<storage> places: array<u32>;
@group(0) @binding(4) var<storage, read_write> output: array<u32>;

fn value_in(bucket: u32) -> vec2<u32> {
    let first = first_key(bucket);
    let value = double_of_key(first | vec2(select(0u, (1u << parameters.shift) - 1u, first.x < SIGN), 0u));
    return select(value, vec2(0u), all(double_abs(value) == vec2(0u)));
}

fn run(workgroup: u32, invocation: u32) {
    let result = workgroup * WG_SIZE + invocation;
    if result >= parameters.searched {
        return;
    }
    let lower = places[result];
    let upper = lower + parameters.searched;
    let at = word_of(SUMMARY, WEIGHTS + 2u * lower);
    let has_values = min(bounds[word_of(SIZE, lower)], bounds[word_of(SIZE, upper)]) > 0u;
    let weight = vec2(started[at], started[at + 1u]);
    let found = between(value_in(lower), value_in(upper), weight, parameters.ranges[0].x == 1u);
    let value = select(DOUBLE_NAN, found, has_values);
    let position = parameters.first_cell + result;
    if FLOAT && !WIDE {
        output[position] = single_of_double(value);
    } else {
        output[2u * position] = value.x;
        output[2u * position + 1u] = value.y;
    }
}

// The last stage: each quantile from the keys of its two ranks, by the operations of `interpolate` or, for the median,
// of `f64::midpoint`. `ranges[0].x` says which. The lowest `shift` bits of a key repeat its sign.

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

fn between(low: vec2<u32>, high: vec2<u32>, weight: vec2<u32>) -> vec2<u32> {
    let is_median = parameters.ranges[0].x == 1u;
    let span = double_add(high, select(double_negate(low), low, is_median));
    let rest = double_add(DOUBLE_ONE, double_negate(weight));
    // Every case is a sum of two products.
    var first = vec4(high, DOUBLE_ONE);
    var second = vec4(double_negate(span), rest);
    if !double_is_finite(span) {
        first = vec4(low, rest);
        second = vec4(high, weight);
    } else if is_median {
        first = vec4(span, DOUBLE_HALF);
        second = vec4(0u, SIGN, 0u, 0u);
    } else if weight.y < DOUBLE_HALF.y {
        first = vec4(low, DOUBLE_ONE);
        second = vec4(span, weight);
    }
    let sum = double_add(double_multiply(first.xy, first.zw), double_multiply(second.xy, second.zw));
    return select(sum, low, all(low == high));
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
    let value = select(DOUBLE_NAN, between(value_in(lower), value_in(upper), weight), has_values);
    let position = parameters.first_cell + result;
    if FLOAT && !WIDE {
        output[position] = single_of_double(value);
    } else {
        output[2u * position] = value.x;
        output[2u * position + 1u] = value.y;
    }
}

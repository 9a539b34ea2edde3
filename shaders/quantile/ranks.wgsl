// The stage after the first pass: the ranks that each quantile needs, by the operations of `QuantileMethod::position`.
//
// `bounds` has each quantile's probability and offset, as doubles. `ranges[0]` has the least key, and `ranges[1]` the
// method: what it takes from the count, and two bits for each kind of fraction that say what becomes of it.

@group(0) @binding(3) var<storage, read_write> buckets: array<u32>;

const TO_HALF = 1u;
const TO_NEXT = 2u;
const KEPT = 3u;

fn start_bucket(bucket: u32, rank: u32, count: u32) {
    buckets[bucket * KEY_WORDS] = parameters.ranges[0].x;
    if WIDE {
        buckets[bucket * KEY_WORDS + 1u] = parameters.ranges[0].y;
    }
    buckets[word_of(RANK, bucket)] = rank;
    buckets[word_of(SIZE, bucket)] = count;
}

// 0 for none, 1 below a half, 2 and 3 for a half after an even and an odd number, 4 above.
fn kind_of(fraction: vec2<u32>, whole: u32) -> u32 {
    let tie = select(4u, 2u + (whole & 1u), all(fraction == DOUBLE_HALF));
    return select(tie, u32(any(fraction != vec2(0u))), fraction.y < DOUBLE_HALF.y);
}

fn run(workgroup: u32, invocation: u32) {
    let quantile = workgroup * WG_SIZE + invocation;
    if quantile >= parameters.searched {
        return;
    }
    let count = table[0];
    let last = max(count, 1u) - 1u;
    let fewer = parameters.ranges[1].x;
    let at = 4u * quantile;
    let product = double_multiply(double_of_count(last + 1u - fewer), vec2(bounds[at], bounds[at + 1u]));
    let position = double_add(product, vec2(bounds[at + 2u], bounds[at + 3u]));
    let index = double_add(position, double_negate(DOUBLE_ONE) * (1u - fewer));

    let scaled = scaled_of(index);
    let whole = select(shifted_right(scaled.significand, u32(-scaled.exponent)).x, 0u, scaled.exponent < -63);
    let fraction = double_add(index, double_negate(double_of_count(whole)));
    let rounding = (parameters.ranges[1].y >> (2u * kind_of(fraction, whole))) & 3u;
    let weight = select(DOUBLE_HALF * u32(rounding == TO_HALF), fraction, rounding == KEPT);
    // Before the first rank and from the last on, both ranks are one.
    let is_inside = index.y < SIGN && whole < last;
    let lower = select(0u, min(whole, last), index.y < SIGN) + u32(is_inside && rounding == TO_NEXT);
    start_bucket(quantile, lower, count);
    start_bucket(quantile + parameters.searched, lower + u32(is_inside && any(weight != vec2(0u))), count);

    buckets[word_of(SUMMARY, WEIGHTS + 2u * quantile)] = weight.x;
    buckets[word_of(SUMMARY, WEIGHTS + 2u * quantile + 1u)] = weight.y;
    if quantile == 0u {
        buckets[word_of(SUMMARY, LARGEST)] = ALL_ONES;
        buckets[word_of(SUMMARY, COUNT)] = count;
    }
}

// The stage after the first pass: the ranks that each quantile needs.
//
// `bounds` has each quantile's probability and offset, as doubles. `ranges[0]` has the least key, and `ranges[1]` the
// method.

@group(0) @binding(3) var<storage, read_write> buckets: array<u32>;

fn start_bucket(bucket: u32, rank: u32, count: u32) {
    buckets[bucket * KEY_WORDS] = parameters.ranges[0].x;
    if WIDE {
        buckets[bucket * KEY_WORDS + 1u] = parameters.ranges[0].y;
    }
    buckets[word_of(RANK, bucket)] = rank;
    buckets[word_of(SIZE, bucket)] = count;
}

fn run(workgroup: u32, invocation: u32) {
    let quantile = workgroup * WG_SIZE + invocation;
    if quantile >= parameters.searched {
        return;
    }
    let count = table[0];
    let at = 4u * quantile;
    let offset = vec2(bounds[at + 2u], bounds[at + 3u]);
    let position = position_of(count, vec2(bounds[at], bounds[at + 1u]), offset, parameters.ranges[1].xy);
    start_bucket(quantile, position.lower, count);
    start_bucket(quantile + parameters.searched, position.upper, count);

    buckets[word_of(SUMMARY, WEIGHTS + 2u * quantile)] = position.weight.x;
    buckets[word_of(SUMMARY, WEIGHTS + 2u * quantile + 1u)] = position.weight.y;
    if quantile == 0u {
        buckets[word_of(SUMMARY, LARGEST)] = ALL_ONES;
        buckets[word_of(SUMMARY, COUNT)] = count;
    }
}

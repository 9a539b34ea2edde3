// The cell of a key is its next digit within one of the buckets. Those of up to four quantiles, FEW, are tried in turn;
// if FEW is 0 they are searched.
//
// `ranges[0]` masks the bits that are settled. The pass runs only if the largest bucket has from `ranges[1].x` to
// `ranges[1].y` values, and had more than `ranges[1].z` a pass earlier.

var<private> few_firsts: array<vec4<u32>, 4>;

fn firsts_of(quantile: u32) -> vec4<u32> {
    let lower = min(quantile, parameters.searched - 1u);
    return vec4(first_key(lower), first_key(lower + parameters.searched));
}

fn load_rule() {
    let largest = bounds[word_of(SUMMARY, LARGEST)];
    let limits = parameters.ranges[1];
    if largest < limits.x || largest > limits.y || bounds[word_of(SUMMARY, LARGEST_BEFORE)] <= limits.z {
        parameters.steps = 0u;
    }
    few_firsts = array(firsts_of(0u), firsts_of(1u), firsts_of(2u), firsts_of(3u));
}

// Of equal buckets the last quantile's is counted, and its lower one, as in `buckets_at`.
fn try_quantile(quantile: u32, firsts: Quad64, otherwise: vec4<u32>) -> vec4<u32> {
    if quantile >= FEW {
        return otherwise;
    }
    let upper = select(otherwise, vec4(FEW + quantile), same(firsts, spread(few_firsts[quantile].zw)));
    return select(upper, vec4(quantile), same(firsts, spread(few_firsts[quantile].xy)));
}

fn cells_of(keys: Quad64) -> vec4<u32> {
    let settled = spread(parameters.ranges[0].xy);
    let firsts = Quad64(keys.lo & settled.lo, keys.hi & settled.hi);
    var buckets = try_quantile(1u, firsts, try_quantile(0u, firsts, vec4(2u * FEW)));
    buckets = try_quantile(3u, firsts, try_quantile(2u, firsts, buckets));
    if FEW == 0u {
        buckets = buckets_at(firsts);
    }
    return buckets * parameters.cells_per_range + digits_from(firsts, keys);
}

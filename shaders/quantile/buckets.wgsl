// The buckets of a radix selection: ranges of keys that share their leading bits, each of which holds a wanted rank.
//
// There are `parameters.searched` quantiles, in ascending order. `bounds` has a bucket for the lower rank of each, then
// one for the upper rank of each, as one field after another, and then a summary. Of equal buckets only one is counted.

const RANK = 2u;
const SIZE = 3u;
const SUMMARY = 4u;
// The words of the summary: the values in the largest bucket, the same a pass earlier, and those in all.
const LARGEST = 0u;
const LARGEST_BEFORE = 1u;
const COUNT = 2u;
// Before the first pass is read, each quantile's weight follows as a double.
const WEIGHTS = 3u;
// The cells that are summed together.
const BLOCK_CELLS = 256u;

fn bucket_count() -> u32 {
    return 2u * parameters.searched;
}

// The first field, of keys, has room for two words each. A rank counts from the start of its bucket.
fn word_of(field: u32, index: u32) -> u32 {
    return field * bucket_count() + index;
}

fn first_key(bucket: u32) -> vec2<u32> {
    return vec2(bounds[bucket * KEY_WORDS], select(0u, bounds[bucket * KEY_WORDS + 1u], WIDE));
}

fn same(a: Quad64, b: Quad64) -> vec4<bool> {
    return (a.lo == b.lo) & (a.hi == b.hi);
}

// The counted bucket that starts at each key, or `bucket_count()`. No lower rank lies between the two ranks of a
// quantile, so the search for the one finds the other too.
fn buckets_at(firsts: Quad64) -> vec4<u32> {
    let lower = search(firsts);
    let upper = lower + parameters.searched;
    let unless_lower = select(vec4(bucket_count()), upper, same(firsts, bounds_at(upper)));
    return select(unless_lower, lower, same(firsts, bounds_at(lower)));
}

// Which run of the table's cells counts this bucket. The first pass has only one.
fn counted_as(bucket: u32) -> u32 {
    return min(buckets_at(spread(first_key(bucket))).x, parameters.cells / parameters.cells_per_range - 1u);
}

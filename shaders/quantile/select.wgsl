// A whole selection among a few collected keys: a workgroup settles one bucket, a byte at a time.
// `table` has two totals, the number of keys, and the keys.

fn run(workgroup: u32, invocation: u32) {
    let bucket = min(workgroup, bucket_count() - 1u);
    let len = min(table[2], parameters.room);
    var place = Place(0u, bounds[word_of(RANK, bucket)], len, len);
    var first = vec2(0u);
    var settled = vec2(0u);
    for (var left = 32u * KEY_WORDS; left > 0u; left -= 8u) {
        let shift = left - 8u;
        for (var cell = invocation; cell < BLOCK_CELLS; cell += WG_SIZE) {
            atomicStore(&sh_counts[cell], 0u);
        }
        workgroupBarrier();
        for (var index = invocation; index < len; index += WG_SIZE) {
            let word = 3u + index * KEY_WORDS;
            let found = vec2(table[word], table[word + KEY_WORDS - 1u]);
            if all((found & settled) == first) {
                atomicAdd(&sh_counts[shifted_right(found, shift).x % BLOCK_CELLS], 1u);
            }
        }
        place = locate(place.rank, BLOCK_CELLS, invocation);
        first |= shifted_left(vec2(place.index, 0u), shift);
        settled |= shifted_left(vec2(BLOCK_CELLS - 1u, 0u), shift);
    }
    if invocation == 0u && workgroup == bucket {
        leave_bucket(bucket, first, place.rank, place.size);
    }
}

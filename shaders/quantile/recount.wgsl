// Counts the keys that have been collected, if any have, in place of a pass over all the elements.

// Two totals, the number of keys, and the keys.
@group(0) @binding(2) var<storage> collected: array<u32>;
@group(0) @binding(3) var<storage, read_write> table: array<atomic<u32>>;

fn run(workgroup: u32, invocation: u32) {
    let len = min(collected[2], parameters.room);
    for (var index = workgroup * WG_SIZE + invocation; index < len; index += parameters.workgroups * WG_SIZE) {
        let word = 3u + index * KEY_WORDS;
        let cell = cells_of(spread(vec2(collected[word], collected[word + KEY_WORDS - 1u]))).x;
        if cell < parameters.cells {
            atomicAdd(&table[2u + cell], 1u);
        }
    }
}

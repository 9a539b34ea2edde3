// Gives each invocation its own column of counters in workgroup memory: no atomics and no branches. It suits the
// narrow workgroups of a software driver, where an atomic is a locked instruction. A spare row takes what is not counted.

var<workgroup> sh_counts: array<u32, WORDS>;

fn begin() {
    for (var slot = 0u; slot <= parameters.slots; slot++) {
        sh_counts[slot * WG_SIZE + invocation] = 0u;
    }
}

fn tally(slots: vec4<u32>, keys: Quad64) {
    let words = slots * WG_SIZE + invocation;
    sh_counts[words.x] += 1u;
    sh_counts[words.y] += 1u;
    sh_counts[words.z] += 1u;
    sh_counts[words.w] += 1u;
}

fn end_run() {}

fn end() {
    for (var slot = invocation; slot < parameters.slots; slot += WG_SIZE) {
        var count = 0u;
        for (var column = 0u; column < WG_SIZE; column++) {
            count += sh_counts[slot * WG_SIZE + column];
        }
        if count > 0u {
            atomicAdd(&table.slots[slot], count);
        }
    }
}

// Gives each invocation counters of its own: no atomics and no branches. It suits a software driver, where private
// memory is the L1 cache and an atomic is a locked instruction. One spare counter takes what is not counted.

var<private> counts: array<u32, WORDS>;

fn begin() {}

fn tally(slots: vec4<u32>, keys: Quad64) {
    counts[slots.x] += 1u;
    counts[slots.y] += 1u;
    counts[slots.z] += 1u;
    counts[slots.w] += 1u;
}

fn end_run() {}

fn end() {
    for (var slot = 0u; slot < parameters.slots; slot++) {
        if counts[slot] > 0u {
            atomicAdd(&table.slots[slot], counts[slot]);
        }
    }
}

// Gives each invocation counters of its own: no atomics and no branches. It suits a software driver, where private
// memory is the L1 cache and an atomic is a locked instruction. One spare counter takes what is not counted.

var<private> counts: array<u32, WORDS>;

fn begin() {}

fn count_quad(cells: vec4<u32>, keys: Quad64) {
    counts[cells.x] += 1u;
    counts[cells.y] += 1u;
    counts[cells.z] += 1u;
    counts[cells.w] += 1u;
}

fn end_run() {}

fn end() {
    for (var cell = 0u; cell < parameters.cells; cell++) {
        if counts[cell] > 0u {
            atomicAdd(&table.cells[cell], counts[cell]);
        }
    }
}

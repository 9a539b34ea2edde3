// Keeps the keys themselves, in any order. The table's one cell counts them, and they follow it while there is room.

fn begin() {}

fn keep(position: u32, kept: u32, lo: u32, hi: u32) {
    if kept == 1u && position < parameters.room {
        let word = 1u + position * KEY_WORDS;
        atomicStore(&table.cells[word], lo);
        if WIDE {
            atomicStore(&table.cells[word + 1u], hi);
        }
    }
}

fn count_quad(cells: vec4<u32>, keys: Quad64) {
    let kept = vec4<u32>(cells < vec4(parameters.cells));
    if lane_sum(kept) > 0u {
        let first = atomicAdd(&table.cells[0], lane_sum(kept));
        keep(first, kept.x, keys.lo.x, keys.hi.x);
        keep(first + kept.x, kept.y, keys.lo.y, keys.hi.y);
        keep(first + kept.x + kept.y, kept.z, keys.lo.z, keys.hi.z);
        keep(first + kept.x + kept.y + kept.z, kept.w, keys.lo.w, keys.hi.w);
    }
}

fn end_run() {}

fn end() {}

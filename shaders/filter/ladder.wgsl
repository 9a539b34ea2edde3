// The fold of a box with one axis. Each rung turns the cells into the folds of windows twice as long, and a result takes
// one from each rung whose bit its own length has. The operator's results are elements again.

const LENGTH = WINDOW_ROWS * WINDOW_COLUMNS;
// The elements from one of a window's to the next.
const STEP = select(1u, 4u * PITCH, WINDOW_ROWS > 1u);
const ROUNDS = (CELLS + WG_SIZE - 1u) / WG_SIZE;

fn folded(a: Quad, b: Quad) -> Quad {
    return finish(merge(lift(a, vec4(0u)), lift(b, vec4(0u))));
}

// What lies beyond the tile goes into no result.
fn elements_after(cell: u32, distance: u32) -> Quad {
    let at = min(vec2(cell + distance / 4u) + vec2(0u, 1u), vec2(CELLS - 1u));
    if STEP > 1u && LEAD == 0u {
        return cells[at.x];
    }
    return slid(cells[at.x], cells[at.y], distance % 4u);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    stage_tile(workgroup.x, invocation);
    var totals: array<Quad, ROUNDS>;
    var doubled: array<Quad, ROUNDS>;
    for (var span = 1u; span <= LENGTH; span *= 2u) {
        let covered = LENGTH & (span - 1u);
        let is_last = 2u * span > LENGTH;
        workgroupBarrier();
        for (var round = 0u; round < ROUNDS; round++) {
            let cell = min(invocation + round * WG_SIZE, CELLS - 1u);
            if (LENGTH & span) != 0u {
                let part = elements_after(cell, LEAD + covered * STEP);
                totals[round] = choose(folded(totals[round], part), part, vec4(covered == 0u));
            }
            if !is_last {
                doubled[round] = folded(cells[cell], elements_after(cell, span * STEP));
            }
        }
        workgroupBarrier();
        for (var cell = invocation; cell < CELLS && !is_last; cell += WG_SIZE) {
            cells[cell] = doubled[cell / WG_SIZE];
        }
    }
    for (var round = 0u; round < ROUNDS; round++) {
        let cell = invocation + round * WG_SIZE;
        let place = result_place(cell / PITCH, cell % PITCH);
        if cell / PITCH < TILE_ROWS && cell % PITCH < TILE_QUADS && all(place < params.output) {
            c_store(place, result_lanes(place), result_exists(place), totals[round]);
        }
    }
}

// The fold of a long box with one axis. The cells become the folds of blocks, and a window is some of those after a
// rest of single elements. The operator's results are elements again.

const LENGTH = WINDOW_ROWS * WINDOW_COLUMNS;
const REST = LENGTH % BLOCK;
// The elements from one of a window's to the next.
const STEP = select(1u, 4u * PITCH, WINDOW_ROWS > 1u);
const ROUNDS = (CELLS + WG_SIZE - 1u) / WG_SIZE;

// What lies beyond the tile goes into no result.
fn state_after(cell: u32, distance: u32) -> State {
    let at = min(vec2(cell + distance / 4u) + vec2(0u, 1u), vec2(CELLS - 1u));
    return lift(slid(cells[at.x], cells[at.y], distance % 4u), vec4(0u));
}

// BLOCK is a multiple of 4, so that the compiler knows how each load lies in its cells.
fn block_from(first: u32) -> Quad {
    var state = identity();
    var cell = first;
    loop {
        let pair = merge(state_after(cell, 0u), state_after(cell, STEP));
        state = merge(state, merge(pair, merge(state_after(cell, 2u * STEP), state_after(cell, 3u * STEP))));
        cell += STEP;
        continuing { break if cell == first + BLOCK / 4u * STEP; }
    }
    return finish(state);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    stage_tile(workgroup.x, invocation);
    workgroupBarrier();
    var rests: array<State, ROUNDS>;
    var blocks: array<Quad, ROUNDS>;
    for (var cell = invocation; cell < CELLS; cell += WG_SIZE) {
        var rest = identity();
        for (var element = 0u; element < REST && cell < TILE_ROWS * PITCH; element++) {
            rest = merge(rest, state_after(cell, LEAD + element * STEP));
        }
        rests[cell / WG_SIZE] = rest;
        blocks[cell / WG_SIZE] = block_from(cell);
    }
    workgroupBarrier();
    for (var cell = invocation; cell < CELLS; cell += WG_SIZE) {
        cells[cell] = blocks[cell / WG_SIZE];
    }
    workgroupBarrier();
    for (var cell = invocation; cell < TILE_ROWS * PITCH; cell += WG_SIZE) {
        let place = result_place(cell / PITCH, cell % PITCH);
        if cell % PITCH < TILE_QUADS && all(place < params.output) {
            var state = rests[cell / WG_SIZE];
            for (var block = 0u; block < LENGTH / BLOCK; block++) {
                state = merge(state, state_after(cell + block * (BLOCK / 4u * STEP), LEAD + REST * STEP));
            }
            c_store(place, result_lanes(place), result_exists(place), finish(state));
        }
    }
}

// Rewrites each element of a box of shape [outer, reduced, inner] by the state of its line, on the tiles of
// reduce/tile.wgsl.
//
// A tile reduces its lines and walks them again while they are in the cache. Only lines too long for that have their
// states given by an earlier pass. The kernel gives `Scaling`, `scaling_of` and `rescaled`; `line_states` is generated.

struct Placement {
    // The position of the box's first line in the given states, and the states from one slab to the next.
    first_state: u32,
    state_stride: u32,
    // Outputs from one row to the next.
    output_pitch: u32,
}

@group(0) @binding(6) var<uniform> placement: Placement;

// The state of each slot's whole line.
fn reduce_lines(tile: Tile, slots: Slots, invocation: u32) -> State {
    let own = accumulate(tile, slots);
    if !FOLDED {
        return own;
    }
    merge_folds(invocation, slots, own);
    workgroupBarrier();
    return read_shared(shared_position(4u * invocation + LANES - slots.fold * grid.columns));
}

// Where an earlier pass has left it. Slots outside the box get any line's.
fn given_positions(tile: Tile, slots: Slots) -> vec4<u32> {
    let slab = min(tile.slab * grid.slabs + slots.slab, vec4(grid.outer - 1u));
    let column = min(tile.column * grid.columns + slots.column, vec4(grid.inner - 1u));
    return placement.first_state + slab * placement.state_stride + column;
}

fn process(tile: Tile, slots: Slots, invocation: u32) {
    let scaling = scaling_of(line_states(tile, slots, invocation));
    let pitch = placement.output_pitch;
    let outputs = outputs_of(tile, slots) + slots.fold * pitch;
    let inside = are_inside(tile, slots);
    var path = path_of(tile);
    loop {
        let row = path.row + slots.fold;
        let result = rescaled(load(path.at + slots.element), scaling, row);
        emit_result(outputs + path.row * pitch, inside & (row < vec4(path.end)), result);
        path = advanced(path, 1u);
        continuing { break if path.row >= path.end; }
    }
}

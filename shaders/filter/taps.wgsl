// The skeleton for windows that are taken element by element. It gives each member of four neighbouring windows to
// `visit`, from one load of workgroup memory for every four. The other file has
// `store_result(place, cell)`, which calls `visit_windows`.

fn visit_tap(row: u32, slot: u32, left: Quad, right: Quad, masks: u32) {
    // A slot before the window wraps to beyond it.
    let column = slot - LEAD;
    if column >= WINDOW_COLUMNS {
        return;
    }
    let tap = row * WINDOW_COLUMNS + column;
    let weight = weight_of(tap);
    if !is_zero(weight).x {
        let live = vec4(!MASKED) | (((vec4(masks >> (slot % 4u)) >> LANES) & vec4(1u)) == vec4(1u));
        visit(weighed(slid(left, right, slot % 4u), weight), live, tap);
    }
}

fn visit_cell(row: u32, first: u32, quad: u32) {
    let at = first + vec2(quad, min(quad + 1u, HALO));
    let left = cells[at.x];
    let right = cells[at.y];
    var masks = 0u;
    if MASKED {
        masks = cell_masks[at.x * u32(MASKED)] | (cell_masks[at.y * u32(MASKED)] << 4u);
    }
    visit_tap(row, 4u * quad, left, right, masks);
    visit_tap(row, 4u * quad + 1u, left, right, masks);
    visit_tap(row, 4u * quad + 2u, left, right, masks);
    visit_tap(row, 4u * quad + 3u, left, right, masks);
}

// The windows whose first row starts in this cell.
fn visit_windows(cell: u32) {
    const QUADS = (LEAD + WINDOW_COLUMNS + 3u) / 4u;
    var row = 0u;
    loop {
        let first = cell + row * PITCH;
        // In a narrow window, what is a member is then known to the compiler.
        visit_cell(row, first, 0u);
        if QUADS > 1u {
            visit_cell(row, first, 1u);
        }
        if QUADS == 3u {
            visit_cell(row, first, 2u);
        } else if QUADS > 3u {
            for (var quad = 2u; quad < QUADS; quad++) {
                visit_cell(row, first, quad);
            }
        }
        row++;
        continuing { break if row == WINDOW_ROWS; }
    }
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    stage_tile(workgroup.x, invocation);
    workgroupBarrier();
    for (var at = invocation; at < TILE_ROWS * TILE_QUADS; at += WG_SIZE) {
        let place = result_place(at / TILE_QUADS, at % TILE_QUADS);
        if all(place < params.output) {
            store_result(place, at / TILE_QUADS * PITCH + at % TILE_QUADS);
        }
    }
}

// A product in registers alone: each invocation sums ROWS x COLUMNS outputs straight from the operands. Its shapes
// serve software drivers, matrix-vector products, many small matrices, and small outputs of great depth.
//
// DEPTH_LANES neighbouring invocations share a tile, read neighbouring depths, and add their sums in a fixed order.
// `add_blocks` (DEPTH depths), `add_line` (one depth) and `all_sums` are generated, so that they are unrolled.

const WG_SIZE = TILE_LANES * DEPTH_LANES;
const ROW_QUADS = COLUMNS / 4u;
const QUADS = ROWS * ROW_QUADS;
const STEP = DEPTH * DEPTH_LANES;

var<workgroup> sh_sums: array<Quad, select(1u, QUADS * WG_SIZE, DEPTH_LANES > 1u)>;

struct Tile {
    part: u32,
    row: u32,
    column: u32,
}

fn find_tile(workgroup: u32, lane: u32) -> Tile {
    if SAME_ROWS {
        // A's addresses do not depend on the lane, so a software driver loads each element once for all lanes.
        // Consecutive workgroups go down the rows, and find their columns of B in the cache.
        let strips = (params.column_tiles + TILE_LANES - 1u) / TILE_LANES;
        let strip = workgroup / params.row_tiles;
        return Tile(strip / strips, workgroup % params.row_tiles * ROWS, (strip % strips * TILE_LANES + lane) * COLUMNS);
    }
    let index = workgroup * TILE_LANES + lane;
    let band = index / params.column_tiles;
    return Tile(band / params.row_tiles, band % params.row_tiles * ROWS, index % params.column_tiles * COLUMNS);
}

fn store_quad(tile: Tile, quad: u32, sums: Quad) {
    emit(tile.part, tile.row + quad / ROW_QUADS, tile.column + quad % ROW_QUADS * 4u, sums);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let depth_lane = invocation % DEPTH_LANES;
    let tile = find_tile(workgroup_index(workgroup), invocation / DEPTH_LANES);
    let part = enter_part(tile.part);

    let whole_steps_end = part.end - (part.end - part.begin) % STEP;
    for (var depth = part.begin; depth < whole_steps_end; depth += STEP) {
        add_blocks(tile, depth + 4u * depth_lane + LANES);
    }
    for (var depth = whole_steps_end + depth_lane; depth < part.end; depth += DEPTH_LANES) {
        add_line(tile, depth);
    }

    var sums = all_sums();
    if DEPTH_LANES == 1u {
        for (var quad = 0u; quad < QUADS; quad++) {
            store_quad(tile, quad, sums[quad]);
        }
        return;
    }
    for (var quad = 0u; quad < QUADS; quad++) {
        sh_sums[quad * WG_SIZE + invocation] = sums[quad];
    }
    workgroupBarrier();
    for (var quad = depth_lane; quad < QUADS; quad += DEPTH_LANES) {
        let first = quad * WG_SIZE + invocation - depth_lane;
        var total = Quad();
        for (var lane = 0u; lane < DEPTH_LANES; lane++) {
            total += sh_sums[first + lane];
        }
        store_quad(tile, quad, total);
    }
}

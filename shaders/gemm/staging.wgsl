// Brings slabs of A and B, TILE_DEPTH deep, into workgroup memory. An invocation moves whole 4 x 4 blocks, so it can
// transpose them in registers. It fetches the next slab before it multiplies the present one, which hides the latency.
// The kernel gives `keep_a` and `keep_b`.

const A_QUADS = TILE_ROWS / 4u;
const B_QUADS = TILE_COLUMNS / 4u;
const DEPTH_QUADS = TILE_DEPTH / 4u;
const A_BLOCKS = A_QUADS * DEPTH_QUADS;
const BLOCKS = A_BLOCKS + B_QUADS * DEPTH_QUADS;
// Consecutive workgroups cover a band this many tiles high, so that their operands stay in the L2 cache.
const BAND = 8u;

struct Tile {
    part: u32,
    row: u32,
    column: u32,
}

// BLOCKS is at most four times WG_SIZE.
var<private> fetched: array<Block, 4>;

fn find_tile(workgroup: u32) -> Tile {
    let tiles = params.row_tiles * params.column_tiles;
    let index = workgroup % tiles;
    let top = index / (BAND * params.column_tiles) * BAND;
    let height = min(BAND, params.row_tiles - top);
    let within = index - top * params.column_tiles;
    return Tile(workgroup / tiles, (top + within % height) * TILE_ROWS, within / height * TILE_COLUMNS);
}

// A block's place in its slab, in quads across and in depth. Neighbouring blocks are neighbours in memory.
fn block_place(index: u32, quads: u32, by_depth: bool) -> vec2<u32> {
    return select(vec2(index % quads, index / quads), vec2(index / DEPTH_QUADS, index % DEPTH_QUADS), by_depth);
}

fn a_place(index: u32) -> vec2<u32> {
    return block_place(index, A_QUADS, a_packed_by_depth || (!a_packed_across && params.runs_in_depth.x != 0u));
}

fn b_place(index: u32) -> vec2<u32> {
    return block_place(index - A_BLOCKS, B_QUADS, b_packed_by_depth || (!b_packed_across && params.runs_in_depth.y != 0u));
}

fn fetch_block(part: Part, tile: Tile, depth: u32, index: u32) -> Block {
    let last = vec4(part.end - 1u);
    if index < A_BLOCKS {
        let place = 4u * a_place(index);
        return a_block(tile.row + place.x, min(depth + place.y + LANES, last));
    }
    if index < BLOCKS {
        let place = 4u * b_place(index);
        return b_block(tile.column + place.x, min(depth + place.y + LANES, last));
    }
    return Block();
}

// Zeroes the lines from the `kept`th on. Both factors need it, since 0 times an infinity is not 0.
fn cut_off(block: Block, first_line: u32, kept: u32) -> Block {
    return Block(
        select(Quad(), block[0], first_line < kept),
        select(Quad(), block[1], first_line + 1u < kept),
        select(Quad(), block[2], first_line + 2u < kept),
        select(Quad(), block[3], first_line + 3u < kept),
    );
}

fn stage_block(block: Block, depths_left: u32, index: u32) {
    if index < A_BLOCKS {
        let place = a_place(index);
        keep_a(place, cut_off(block, 4u * place.y, depths_left));
    } else if index < BLOCKS {
        let place = b_place(index);
        keep_b(place, cut_off(block, 4u * place.y, depths_left));
    }
}

fn fetch(part: Part, tile: Tile, depth: u32, invocation: u32) {
    if depth < part.end {
        fetched[0] = fetch_block(part, tile, depth, invocation);
        if BLOCKS > WG_SIZE {
            fetched[1] = fetch_block(part, tile, depth, invocation + WG_SIZE);
        }
        if BLOCKS > 2u * WG_SIZE {
            fetched[2] = fetch_block(part, tile, depth, invocation + 2u * WG_SIZE);
            fetched[3] = fetch_block(part, tile, depth, invocation + 3u * WG_SIZE);
        }
    }
}

fn stage(depths_left: u32, invocation: u32) {
    stage_block(fetched[0], depths_left, invocation);
    if BLOCKS > WG_SIZE {
        stage_block(fetched[1], depths_left, invocation + WG_SIZE);
    }
    if BLOCKS > 2u * WG_SIZE {
        stage_block(fetched[2], depths_left, invocation + 2u * WG_SIZE);
        stage_block(fetched[3], depths_left, invocation + 3u * WG_SIZE);
    }
}

// Makes the fetched slab, which is that at `depth`, visible to the workgroup. A barrier must follow its use.
fn next_slab(part: Part, tile: Tile, depth: u32, invocation: u32) {
    stage(part.end - depth, invocation);
    workgroupBarrier();
    fetch(part, tile, depth + TILE_DEPTH, invocation);
}

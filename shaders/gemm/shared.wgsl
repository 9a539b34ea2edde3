// A product through workgroup memory, for GPUs: a workgroup owns TILE_ROWS x TILE_COLUMNS outputs and each of its
// invocations ROWS x COLUMNS of them, in 4 x 4 patches spread over the tile.
// `add_slab` and `store_sums` are generated, so that they are unrolled.

const DOWN = TILE_ROWS / ROWS;
const ACROSS = TILE_COLUMNS / COLUMNS;
const WG_SIZE = DOWN * ACROSS;

var<workgroup> sh_a: array<Quad, TILE_DEPTH * A_QUADS>;
var<workgroup> sh_b: array<Quad, TILE_DEPTH * B_QUADS>;

// Permutes the quads of a line, so that invocations that write one quad at different depths hit different banks.
fn swizzle(quad: u32, depth_quad: u32) -> u32 {
    return quad ^ (depth_quad * max(8u / DEPTH_QUADS, 1u) % 8u);
}

fn keep_a(place: vec2<u32>, block: Block) {
    let at = 4u * place.y * A_QUADS + swizzle(place.x, place.y);
    sh_a[at] = block[0];
    sh_a[at + A_QUADS] = block[1];
    sh_a[at + 2u * A_QUADS] = block[2];
    sh_a[at + 3u * A_QUADS] = block[3];
}

fn keep_b(place: vec2<u32>, block: Block) {
    let at = 4u * place.y * B_QUADS + swizzle(place.x, place.y);
    sh_b[at] = block[0];
    sh_b[at + B_QUADS] = block[1];
    sh_b[at + 2u * B_QUADS] = block[2];
    sh_b[at + 3u * B_QUADS] = block[3];
}

// DOWN and ACROSS are multiples of 8, so the swizzle is the same for every patch of an invocation.
fn kept_a(seat: vec2<u32>, patch_index: u32, depth: u32) -> Quad {
    return sh_a[depth * A_QUADS + patch_index * DOWN + swizzle(seat.y, depth / 4u)];
}

fn kept_b(seat: vec2<u32>, patch_index: u32, depth: u32) -> Quad {
    return sh_b[depth * B_QUADS + patch_index * ACROSS + swizzle(seat.x, depth / 4u)];
}

fn store_quad(tile: Tile, seat: vec2<u32>, row: u32, quad: u32, sums: Quad) {
    let tile_row = 4u * (row / 4u * DOWN + seat.y) + row % 4u;
    emit(tile.part, tile.row + tile_row, tile.column + 4u * (quad * ACROSS + seat.x), sums);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let tile = find_tile(workgroup_index(workgroup));
    let part = enter_part(tile.part);
    // 32 neighbours sit 8 across and 4 down: the fewest distinct quads that they can read at once.
    let seat = vec2(invocation / (8u * DOWN) * 8u + invocation % 8u, invocation / 8u % DOWN);

    fetch(part, tile, part.begin, invocation);
    for (var depth = part.begin; depth < part.end; depth += TILE_DEPTH) {
        next_slab(part, tile, depth, invocation);
        add_slab(seat);
        workgroupBarrier();
    }
    store_sums(tile, seat);
}

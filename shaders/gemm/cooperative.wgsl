// A product on the device's matrix units. A workgroup owns TILE_ROWS x TILE_COLUMNS outputs, cut into patches of
// ROWS x COLUMNS; a subgroup sums a patch as fragments of SIZE x SIZE, with factors of type `Stored` and f32 sums.
// `multiply`, which loops over the slabs and then stores each fragment, is generated, so that it is unrolled.

const ACROSS = TILE_COLUMNS / COLUMNS;
const PATCHES = TILE_ROWS / ROWS * ACROSS;
// The padding spreads the lines of a fragment over the banks, and keeps them aligned to 16 bytes.
const A_PITCH = TILE_ROWS + 8u;
const B_PITCH = TILE_COLUMNS + 8u;
const FRAGMENT = SIZE * SIZE;

var<workgroup> sh_a: array<Stored, TILE_DEPTH * A_PITCH>;
var<workgroup> sh_b: array<Stored, TILE_DEPTH * B_PITCH>;
// A fragment for each patch. Its elements have no fixed owners, so it passes through here to be scaled and clipped.
var<workgroup> sh_sums: array<f32, PATCHES * FRAGMENT>;

// The patches that the workgroup's subgroups take at once, and the one of this invocation's subgroup.
struct Round {
    first: u32,
    end: u32,
    own: u32,
}

fn keep_a_line(at: u32, line: Quad) {
    sh_a[at] = Stored(line.x);
    sh_a[at + 1u] = Stored(line.y);
    sh_a[at + 2u] = Stored(line.z);
    sh_a[at + 3u] = Stored(line.w);
}

fn keep_b_line(at: u32, line: Quad) {
    sh_b[at] = Stored(line.x);
    sh_b[at + 1u] = Stored(line.y);
    sh_b[at + 2u] = Stored(line.z);
    sh_b[at + 3u] = Stored(line.w);
}

fn keep_a(place: vec2<u32>, block: Block) {
    let at = 4u * (place.y * A_PITCH + place.x);
    keep_a_line(at, block[0]);
    keep_a_line(at + A_PITCH, block[1]);
    keep_a_line(at + 2u * A_PITCH, block[2]);
    keep_a_line(at + 3u * A_PITCH, block[3]);
}

fn keep_b(place: vec2<u32>, block: Block) {
    let at = 4u * (place.y * B_PITCH + place.x);
    keep_b_line(at, block[0]);
    keep_b_line(at + B_PITCH, block[1]);
    keep_b_line(at + 2u * B_PITCH, block[2]);
    keep_b_line(at + 3u * B_PITCH, block[3]);
}

fn kept_a(own: u32, fragment: u32, depth: u32) -> FragmentA {
    let at = depth * A_PITCH + own / ACROSS * ROWS + fragment * SIZE;
    let pitch = A_PITCH;
    return coopLoad<FragmentA>(&sh_a[at], pitch);
}

fn kept_b(own: u32, fragment: u32, depth: u32) -> FragmentB {
    let at = depth * B_PITCH + own % ACROSS * COLUMNS + fragment * SIZE;
    let pitch = B_PITCH;
    return coopLoadT<FragmentB>(&sh_b[at], pitch);
}

// No slab is overwritten while a subgroup still multiplies it.
fn end_slab() {
    workgroupBarrier();
}

// Stores the fragment that lies at `row` and `column` within each patch of the round.
fn store_fragment(tile: Tile, round: Round, invocation: u32, row: u32, column: u32, sums: FragmentC) {
    let own_start = round.own * FRAGMENT;
    let pitch = SIZE;
    coopStoreT(sums, &sh_sums[own_start], pitch);
    workgroupBarrier();
    for (var at = round.first * FRAGMENT + 4u * invocation; at < round.end * FRAGMENT; at += 4u * WG_SIZE) {
        let owner = at / FRAGMENT;
        emit(
            tile.part,
            tile.row + owner / ACROSS * ROWS + row + at % FRAGMENT / SIZE,
            tile.column + owner % ACROSS * COLUMNS + column + at % SIZE,
            Quad(sh_sums[at], sh_sums[at + 1u], sh_sums[at + 2u], sh_sums[at + 3u]),
        );
    }
    workgroupBarrier();
}

@compute @workgroup_size(WG_SIZE)
fn main(
    @builtin(workgroup_id) workgroup: vec3<u32>,
    @builtin(local_invocation_index) invocation: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
) {
    let tile = find_tile(workgroup_index(workgroup));
    let part = enter_part(tile.part);
    // One round at the expected subgroup width. Wider subgroups take more, and surplus ones repeat the last patch.
    for (var first = 0u; first < PATCHES; first += subgroups) {
        let round = Round(first, min(first + subgroups, PATCHES), min(first + subgroup, PATCHES - 1u));
        fetch(part, tile, part.begin, invocation);
        multiply(part, tile, round, invocation);
    }
}

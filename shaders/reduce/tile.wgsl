// Reduces the middle axis of a box of shape [outer, reduced, inner], one tile at a time.
//
// Each lane of each invocation is a slot with a state of its own. The slots of a workgroup form a tile of shape
// [slabs, folds, columns], which steps down the reduced axis `folds` rows at a time. So neighbouring slots read
// neighbouring elements, whether the inner axis has 1, 3 or a million of them. The folds are merged at the end.
//
// The operator gives `identity`, `lift`, `merge` and `finish`. The functions that move a `State` are generated.

struct Grid {
    // For the operator.
    parameter: u32,
    outer: u32,
    reduced: u32,
    inner: u32,
    // The place of the box's first row on the whole reduced axis.
    first_row: u32,
    slabs: u32,
    folds: u32,
    columns: u32,
    // A tile takes a chunk of this many steps. With several chunks, another pass merges their states.
    steps: u32,
    chunks: u32,
    column_tiles: u32,
    tiles: u32,
    tiles_per_workgroup: u32,
    // Workgroups along x.
    width: u32,
    output_start: u32,
    // Outputs from one slab to the next.
    output_stride: u32,
}

@group(0) @binding(0) var<uniform> grid: Grid;

fn parameter() -> u32 {
    return grid.parameter;
}

// The places of an invocation's four slots in any tile.
struct Slots {
    slab: vec4<u32>,
    fold: vec4<u32>,
    column: vec4<u32>,
    // Whether the tile has such a slot.
    used: vec4<bool>,
    // From the tile's first element, and from its first output, to the slot's.
    element: vec4<u32>,
    output: vec4<u32>,
}

struct Tile {
    slab: u32,
    chunk: u32,
    column: u32,
}

fn slots_of(invocation: u32) -> Slots {
    let slot = 4u * invocation + LANES;
    let line = slot / grid.columns;
    let slab = line / grid.folds;
    let fold = line - slab * grid.folds;
    let column = slot - line * grid.columns;
    let element = (slab * grid.reduced + fold) * grid.inner + column;
    return Slots(slab, fold, column, slab < vec4(grid.slabs), element, slab * grid.output_stride + column);
}

fn tile_at(index: u32) -> Tile {
    let line = index / grid.column_tiles;
    return Tile(line / grid.chunks, line % grid.chunks, index % grid.column_tiles);
}

// Counting spares the divisions of tile_at, which would outweigh a tile of three rows.
fn next_tile(tile: Tile) -> Tile {
    let column = select(tile.column + 1u, 0u, tile.column + 1u == grid.column_tiles);
    let chunk = tile.chunk + u32(column == 0u);
    return Tile(tile.slab + u32(chunk == grid.chunks), select(chunk, 0u, chunk == grid.chunks), column);
}

fn first_row_of(tile: Tile) -> u32 {
    return tile.chunk * grid.steps * grid.folds;
}

// Whether the slots' slabs and columns are in the box.
fn are_inside(tile: Tile, slots: Slots) -> vec4<bool> {
    let slabs = min(grid.slabs, grid.outer - tile.slab * grid.slabs);
    return (slots.slab < vec4(slabs)) & (slots.column < vec4(grid.inner - tile.column * grid.columns));
}

// The slots' outputs, for the first chunk.
fn outputs_of(tile: Tile, slots: Slots) -> vec4<u32> {
    return (grid.output_start + tile.slab * grid.slabs * grid.output_stride + tile.column * grid.columns) + slots.output;
}

// The slots' way down a tile. It counts for itself: Mesa reads a uniform anew in each turn of a loop, at twice the time.
struct Path {
    // The tile's first element at the next step, and its row in the box.
    at: u32,
    row: u32,
    // Just past the tile's rows.
    end: u32,
    folds: u32,
    pitch: u32,
}

fn path_of(tile: Tile) -> Path {
    let first = first_row_of(tile);
    let start = (tile.slab * grid.slabs * grid.reduced + first) * grid.inner + tile.column * grid.columns;
    return Path(start, first, min(first + grid.steps * grid.folds, grid.reduced), grid.folds, grid.folds * grid.inner);
}

fn advanced(path: Path, steps: u32) -> Path {
    return Path(path.at + steps * path.pitch, path.row + steps * path.folds, path.end, path.folds, path.pitch);
}

fn has_four_steps(path: Path) -> bool {
    return path.row + 4u * path.folds <= path.end;
}

// `whole` says that no fold is past the tile's rows. `rows` are the slots' first on the whole reduced axis.
fn take_step(state: State, path: Path, slots: Slots, rows: vec4<u32>, whole: bool) -> State {
    let live = vec4(whole || !FOLDED) | (path.row + slots.fold < vec4(path.end));
    return merge(state, state_at(path.at + slots.element, path.row + rows, live));
}

// Each slot's state over its rows of a tile. Slots outside the box read any elements: they merge only with each other.
fn accumulate(tile: Tile, slots: Slots) -> State {
    let rows = grid.first_row + slots.fold;
    var path = path_of(tile);
    var state = identity();
    // These loops test at their ends. Mesa would run a body once more, masked, to get past a test at its start.
    if UNROLLED && has_four_steps(path) {
        loop {
            state = take_step(state, path, slots, rows, true);
            state = take_step(state, advanced(path, 1u), slots, rows, true);
            state = take_step(state, advanced(path, 2u), slots, rows, true);
            state = take_step(state, advanced(path, 3u), slots, rows, true);
            path = advanced(path, 4u);
            continuing { break if !has_four_steps(path); }
        }
    }
    if !UNROLLED || path.row < path.end {
        loop {
            state = take_step(state, path, slots, rows, false);
            path = advanced(path, 1u);
            continuing { break if path.row >= path.end; }
        }
    }
    return state;
}

// Lane by lane, so that neighbouring invocations use neighbouring banks.
fn shared_position(slot: vec4<u32>) -> vec4<u32> {
    return slot % 4u * WG_SIZE + slot / 4u;
}

// Merges the folds in a tree. The slots of the first fold get the result, which also stays in workgroup memory.
fn merge_folds(invocation: u32, slots: Slots, state: State) -> State {
    let slot = 4u * invocation + LANES;
    var total = state;
    write_shared(shared_position(slot), vec4(true), total);
    for (var reach = 1u << firstLeadingBit(grid.folds - 1u); reach > 0u; reach /= 2u) {
        workgroupBarrier();
        let takes = slots.used & (slots.fold < vec4(reach)) & (slots.fold + reach < vec4(grid.folds));
        if any(takes) {
            let other = read_shared(shared_position(select(slot, slot + reach * grid.columns, takes)));
            total = merge(total, choose_state(identity(), other, takes));
            write_shared(shared_position(slot), takes, total);
        }
    }
    return total;
}

// The main shader gives `process`.
@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let slots = slots_of(invocation);
    let first = (workgroup.y * grid.width + workgroup.x) * grid.tiles_per_workgroup;
    if first >= grid.tiles {
        return;
    }
    var tile = tile_at(first);
    // A loop around the barriers would make Mesa's code five times slower, so folded tiles go one to a workgroup.
    if FOLDED {
        process(tile, slots, invocation);
        return;
    }
    for (var left = min(grid.tiles_per_workgroup, grid.tiles - first); left > 0u; left--) {
        process(tile, slots, invocation);
        tile = next_tile(tile);
    }
}

// A workgroup's tile of results, and the cells that their windows cover. A cell is an aligned quad of a plane's row.
// The window of the tile's first result starts LEAD elements into the first cell.

// Each pair is for rows and columns.
struct Params {
    input: vec2<u32>,
    output: vec2<u32>,
    // Where the first tile's first cell lies in the plane, or beyond its edges.
    start: vec2<i32>,
    tiles: vec2<u32>,
    fill: vec2<u32>,
    has_fill: u32,
    parameter: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

const PITCH = TILE_QUADS + HALO;
const CELLS = (TILE_ROWS + WINDOW_ROWS - 1u) * PITCH;

var<workgroup> cells: array<Quad, CELLS>;
// A bit for each element of a cell that has a value.
var<workgroup> cell_masks: array<u32, select(1u, CELLS, MASKED)>;
// The tile's first result.
var<private> corner: vec2<u32>;

struct Cell {
    value: Quad,
    live: vec4<bool>,
}

fn parameter() -> u32 {
    return params.parameter;
}

fn load_cell(row: u32, column: u32) -> Cell {
    let value = a_load(vec2(row, column), min(column + LANES, vec4(params.input.y - 1u)));
    return Cell(value, a_mask != vec4(0u));
}

fn fetch_cell(place: vec2<i32>) -> Cell {
    let wanted = place.y + vec4<i32>(LANES);
    let row = fold_edge(EDGE, vec4(place.x), params.input.x).x;
    let columns = fold_edge(EDGE, wanted, params.input.y);
    let is_within = vec4<i32>(columns) == wanted;
    var cell = Cell();
    if all(is_within) {
        cell = load_cell(row, columns.x);
    } else {
        for (var lane = 0u; lane < 4u; lane++) {
            let around = load_cell(row, columns[lane] & ~3u);
            let words = as_64(around.value);
            let at = columns[lane] & 3u;
            let is_lane = LANES == vec4(lane);
            cell.value = choose(cell.value, splat(vec2(words.lo[at], words.hi[at])), is_lane);
            cell.live = select(cell.live, vec4(vec4<u32>(around.live)[at] == 1u), is_lane);
        }
    }
    let is_own = vec4(EDGE != EDGE_CONSTANT) | (is_within & vec4(i32(row) == place.x));
    return Cell(choose(splat(params.fill), cell.value, is_own), select(vec4(params.has_fill == 1u), cell.live, is_own));
}

// Fills the cells. A barrier must follow.
fn stage_tile(workgroup: u32, invocation: u32) {
    let rows_before = workgroup / params.tiles.y;
    let plane = rows_before / params.tiles.x;
    corner = vec2(rows_before - plane * params.tiles.x, workgroup - rows_before * params.tiles.y) * vec2(TILE_ROWS, 4u * TILE_QUADS);
    a_seek(plane);
    c_seek(plane);
    for (var at = invocation; at < CELLS; at += WG_SIZE) {
        let cell = fetch_cell(params.start + vec2<i32>(corner + vec2(at / PITCH, at % PITCH * 4u)));
        cells[at] = cell.value;
        if MASKED {
            cell_masks[at * u32(MASKED)] = lane_sum(vec4<u32>(cell.live) << LANES);
        }
    }
}

// The four elements that start `by` elements into `left`.
fn slid(left: Quad, right: Quad, by: u32) -> Quad {
    let a = as_64(left);
    let b = as_64(right);
    return from_64(Quad64(slid_words(a.lo, b.lo, by), slid_words(a.hi, b.hi, by)));
}

fn slid_words(left: vec4<u32>, right: vec4<u32>, by: u32) -> vec4<u32> {
    let by_pairs = select(left, vec4(left.zw, right.xy), by >= 2u);
    return select(by_pairs, vec4(by_pairs.yzw, select(right.x, right.z, by >= 2u)), by % 2u == 1u);
}

// Where the results in a row and a quad of the tile start. That may be beyond those of the plane.
fn result_place(row: u32, quad: u32) -> vec2<u32> {
    return corner + vec2(row, 4u * quad);
}

fn result_lanes(place: vec2<u32>) -> vec4<u32> {
    return min(place.y + LANES, vec4(params.output.y - 1u));
}

fn result_exists(place: vec2<u32>) -> vec4<bool> {
    return place.y + LANES < vec4(params.output.y);
}

// Scans the middle axis of a box of shape [outer, reduced, inner], in chunks of `span` steps.
//
// One pass leaves the total of each chunk. Those are scanned in turn, which gives each chunk its carry, and another pass
// then writes the prefixes. So no workgroup waits for another, and states always meet in the order of their elements.
//
// A FLAT box has one column, and is taken as a single line. If it has MANY_LINES, that restarts with each of them.
// A shader is a schedule (slots or tile), an input (from_elements or from_totals) and an output (to_totals or to_prefixes).

struct Grid {
    // For the operator.
    parameter: u32,
    outer: u32,
    reduced: u32,
    inner: u32,
    // The place of the box's first row on the whole axis.
    first_row: u32,
    span: u32,
    // Of one line, and of the box.
    chunks: u32,
    all_chunks: u32,
    // Workgroups along x.
    width: u32,
    output_start: u32,
    // Outputs from one slab to the next, and from one row to the next.
    slab_stride: u32,
    row_stride: u32,
    carry_start: u32,
    // Carries from one chunk of a column to the next.
    carry_stride: u32,
    // Whether chunks start from their carries, and whether they replace those with the states at their ends.
    reads_carries: u32,
    leaves_carries: u32,
}

@group(0) @binding(0) var<uniform> grid: Grid;

fn parameter() -> u32 {
    return grid.parameter;
}

// A stretch of a line. If a segment starts in it, the state counts from the last one that does.
struct Item {
    state: State,
    restarts: vec4<bool>,
}

// The items of four consecutive steps.
struct Four {
    a: Item,
    b: Item,
    c: Item,
    d: Item,
}

// One for each slot. Those that are live come first.
struct Chunks {
    index: vec4<u32>,
    carry: vec4<u32>,
    live: vec4<bool>,
}

// The slots' way along their lines. It has copies of uniforms, which Mesa would read anew in each turn of a loop.
struct Path {
    at: vec4<u32>,
    output: vec4<u32>,
    // In the box.
    row: vec4<u32>,
    // The steps still to take.
    left: vec4<i32>,
    rows: u32,
    pitch: u32,
    output_pitch: u32,
}

fn nothing() -> Item {
    return Item(identity(), vec4(false));
}

fn joined(earlier: Item, later: Item) -> Item {
    let state = merge(earlier.state, later.state);
    if !RESTARTS {
        return Item(state, vec4(false));
    }
    return Item(choose_state(state, later.state, later.restarts), earlier.restarts | later.restarts);
}

// From the start of the first to the end of each.
fn accumulated(four: Four) -> Four {
    let b = joined(four.a, four.b);
    let c = joined(b, four.c);
    return Four(four.a, b, c, joined(c, four.d));
}

// From `offset` steps into chunks of a FLAT box.
fn flat_path(chunk: vec4<u32>, offset: vec4<u32>) -> Path {
    let at = chunk * grid.span + offset;
    let end = min((chunk + 1u) * grid.span, vec4(grid.outer * grid.reduced));
    let row = select(at, at % grid.reduced, MANY_LINES);
    return Path(at, grid.output_start + at, row, vec4<i32>(end) - vec4<i32>(at), grid.reduced, 1u, 1u);
}

fn next(path: Path) -> Path {
    let row = select(path.row + 1u, vec4(0u), vec4(MANY_LINES) & (path.row + 1u == vec4(path.rows)));
    return Path(path.at + path.pitch, path.output + path.output_pitch, row, path.left - 1, path.rows, path.pitch, path.output_pitch);
}

fn is_live(path: Path) -> vec4<bool> {
    return path.left > vec4(0);
}

// Memory moves in quads, and in a FLAT box a quad is four steps of one slot. This turns four of those into a quad for
// each step, and back. It only renames registers.
fn turned(a: vec4<u32>, b: vec4<u32>, c: vec4<u32>, d: vec4<u32>) -> array<vec4<u32>, 4> {
    if !FLAT {
        return array(a, b, c, d);
    }
    return array(vec4(a.x, b.x, c.x, d.x), vec4(a.y, b.y, c.y, d.y), vec4(a.z, b.z, c.z, d.z), vec4(a.w, b.w, c.w, d.w));
}

// What the passes of a sort share. A pass reads a piece of some lines, and moves each element to its place in them.
// With PAIRS, the position that an element first had in its line goes with it.

struct Params {
    order: Order,
    // Of a whole line.
    len: u32,
    // The elements of each line that the piece has, and the position of the first in the line.
    piece_len: u32,
    piece_start: u32,
    // The blocks of all lines, or for a merge their elements.
    units: u32,
    // A radix pass cuts each line of the piece into `blocks`. A merge joins so many sorted blocks into one.
    block_len: u32,
    blocks: u32,
    // Of the digit.
    shift: u32,
    is_first: u32,
    // The places that the outputs' bindings hold.
    window_start: u32,
    window_len: u32,
    grid_width: u32,
    // Where the data starts in each binding.
    elements_start: u32,
    positions_start: u32,
    moved_elements_start: u32,
    moved_positions_start: u32,
    table_start: u32,
    bases_start: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

fn number_of(workgroup: vec3<u32>) -> u32 {
    return workgroup.y * params.grid_width + workgroup.x;
}

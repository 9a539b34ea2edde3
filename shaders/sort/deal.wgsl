// Moves a piece that a pass has put in the order of its digits to its places in a line that no one binding holds.
// Those places ascend, so the ends of a block tell whether the bound window has any of them.

// For each digit, from a position in the piece to a place in the line.
@group(0) @binding(5) var<storage> shifts: array<u32>;

fn places_of(at: vec4<u32>, element: Quad) -> vec4<u32> {
    let digit = digits_of(element);
    return at + vec4(shifts[digit.x], shifts[digit.y], shifts[digit.z], shifts[digit.w]);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let block = block_of(number_of(workgroup));
    if block.len == 0u {
        return;
    }
    let ends = in_piece(block, LANES * block.len);
    let reach = places_of(ends, elements_at(params.elements_start + ends));
    if reach.y < params.window_start || reach.x >= params.window_start + params.window_len {
        return;
    }
    for (var first = invocation; first < block.len; first += 4u * WG_SIZE) {
        let offset = first + LANES * WG_SIZE;
        let at = in_piece(block, offset);
        let element = elements_at(params.elements_start + at);
        move_to(places_of(at, element), offset < vec4(block.len), as_64(element), positions_at(at, at));
    }
}

// Moves the elements of a block, in order, with one invocation.

var<workgroup> places: array<u32, DIGITS * WG_SIZE>;

fn next_place(own: u32) -> u32 {
    let place = places[own];
    places[own] = place + 1u;
    return place;
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let unit = number_of(workgroup) * WG_SIZE + invocation;
    let block = block_of(unit);
    if block.len == 0u {
        return;
    }
    for (var digit = 0u; digit < DIGITS; digit++) {
        places[digit * WG_SIZE + invocation] = first_place(unit, block, digit);
    }
    for (var first = 0u; first < block.len; first += 4u) {
        let offset = first + LANES;
        let at = in_piece(block, offset);
        let element = elements_at(params.elements_start + at);
        let own = digits_of(element) * WG_SIZE + invocation;
        let x = next_place(own.x);
        let y = next_place(own.y);
        let z = next_place(own.z);
        let place = vec4(x, y, z, next_place(own.w));
        move_to(place, offset < vec4(block.len), as_64(element), positions_at(at, block.in_line + offset));
    }
}

// Merges sorted blocks of short lines. An element's place is its own in its block, and the number that come before it in
// each other block. Blocks of one element make this a sort.

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let unit = (4u * number_of(workgroup) + LANES) * WG_SIZE + invocation;
    let at = min(unit, vec4(params.units - 1u));
    let element = elements_at(params.elements_start + at);
    let own_key = sort_key(element);
    let in_line = at % params.len;
    let line_start = at - in_line;
    let within = in_line % (params.blocks * params.block_len);
    let own_block = within / params.block_len;
    let top = 1u << firstLeadingBit(params.block_len);
    var first = in_line - within;
    var place = line_start + first + within - own_block * params.block_len;
    for (var block = 0u; block < params.blocks; block++) {
        let len = min(vec4(params.block_len), params.len - min(first, vec4(params.len)));
        let start = params.elements_start + line_start + min(first, vec4(params.len - 1u));
        let before = count_before(start, len, own_key, vec4(block) < own_block, top);
        place += select(before, vec4(0u), vec4(block) == own_block);
        first += params.block_len;
    }
    move_to(place, unit == at, as_64(element), positions_at(at, in_line));
}

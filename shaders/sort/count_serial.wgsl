// Counts the digits of a block with one invocation, which suits a driver that runs on a CPU.

@group(0) @binding(5) var<storage, read_write> table: array<u32>;

var<workgroup> counts: array<u32, DIGITS * WG_SIZE>;

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let unit = number_of(workgroup) * WG_SIZE + invocation;
    let block = block_of(unit);
    if block.len == 0u {
        return;
    }
    for (var digit = 0u; digit < DIGITS; digit++) {
        counts[digit * WG_SIZE + invocation] = 0u;
    }
    for (var first = 0u; first < block.len; first += 4u) {
        let element = elements_at(params.elements_start + in_piece(block, first + LANES));
        let own = digits_of(element) * WG_SIZE + invocation;
        let live = vec4<u32>(first + LANES < vec4(block.len));
        counts[own.x] += live.x;
        counts[own.y] += live.y;
        counts[own.z] += live.z;
        counts[own.w] += live.w;
    }
    for (var digit = 0u; digit < DIGITS; digit++) {
        table[cell(unit, digit)] = counts[digit * WG_SIZE + invocation];
    }
}

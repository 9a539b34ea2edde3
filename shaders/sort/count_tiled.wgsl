// Counts the digits of a block with one workgroup.

@group(0) @binding(5) var<storage, read_write> table: array<u32>;

var<workgroup> counts: array<atomic<u32>, DIGITS>;

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let unit = number_of(workgroup);
    let block = block_of(unit);
    for (var digit = invocation; digit < DIGITS; digit += WG_SIZE) {
        atomicStore(&counts[digit], 0u);
    }
    workgroupBarrier();
    for (var first = invocation; first < block.len; first += 4u * WG_SIZE) {
        let offset = first + LANES * WG_SIZE;
        let digit = digits_of(elements_at(params.elements_start + in_piece(block, offset)));
        let live = vec4<u32>(offset < vec4(block.len));
        atomicAdd(&counts[digit.x], live.x);
        atomicAdd(&counts[digit.y], live.y);
        atomicAdd(&counts[digit.z], live.z);
        atomicAdd(&counts[digit.w], live.w);
    }
    workgroupBarrier();
    for (var digit = invocation; digit < DIGITS && block.len > 0u; digit += WG_SIZE) {
        table[cell(unit, digit)] = atomicLoad(&counts[digit]);
    }
}

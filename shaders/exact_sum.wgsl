// An exact sum: of elements, of their magnitudes, of their squares, or of the products of two arrays.
// The host makes `visit` one of the two below, by the number of arrays.

struct Params {
    steps: u32,
    slots: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

fn visit_one(live: vec4<bool>, q: Quad) {
    var a = parts(q, live);
    if MAGNITUDES {
        a.negative = vec4(0u);
    }
    accumulate(a, a);
}

fn visit_two(live: vec4<bool>, first: Quad, second: Quad) {
    accumulate(parts(first, live), parts(second, live));
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    clear_counters(invocation);
    workgroupBarrier();
    sweep(workgroup.x, invocation, params.steps);
    flush();
    workgroupBarrier();
    publish_counters(invocation, params.slots);
}

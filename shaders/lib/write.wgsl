// Writes the elements of a source to a view: every copy, and the evaluation of every expression.

@group(0) @binding(0) var<uniform> steps: u32;

fn visit(at: u32, live: vec4<bool>, value: Quad) {
    store(live, value);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    sweep(workgroup.x, invocation, steps);
}

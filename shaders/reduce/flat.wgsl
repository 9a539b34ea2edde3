// The flat skeleton: each workgroup walks its share of a source, and leaves one state.
//
// The operator gives `identity`, `lift` and `merge`. If it has a faster way with the rows of a sweep, it also gives
// `take_ascending`, which adds a quad to private variables, and `state_taken`. The generated `take` and `taken` choose.

struct Params {
    steps: u32,
    parameter: u32,
    // What the rows count from.
    first_row: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

var<private> running: State;

fn parameter() -> u32 {
    return params.parameter;
}

fn take_plainly(value: Quad, row: vec4<u32>, live: vec4<bool>) {
    running = merge(running, lift_where(value, row, live));
}

fn visit(at: u32, live: vec4<bool>, value: Quad) {
    take(value, params.first_row + at + LANES, live & is_walked(at) & !(vec4(SKIP_NAN) & is_nan(value)));
}

// Weights are the exact kernel's business.
fn settle() {}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    running = identity();
    walk(workgroup.x, invocation, params.steps);
    let lanes = taken();
    let pairs = merge(lanes, swap_neighbours(lanes));
    let total = merge_workgroup(merge(pairs, swap_halves(pairs)), invocation);
    emit(vec4(workgroup.x), LANES + invocation == vec4(0u), total);
}
